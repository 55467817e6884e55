"""Did one group or condition learn faster, or better?"""

from functools import partial
from itertools import groupby

from lcfit.reporting.section import Section
from lcfit.reporting.sections import pooled_figures
from lcfit.reporting.sections.pooled_sections import comparisons, misfit_caveat, sides
from lcfit.reporting.sections.view import View, interval, p_is
from lcfit.reporting.wording import counted, listed, number, p_of
from lcfit.study.summaries import Row

_LEVEL = 0.05
_MEASURES = {"half_time": "speed of learning", "final": "final level", "initial": "starting level"}


def contrasts_answer(view: View) -> Section:
    section = Section("Did one group or condition learn faster, or better?")
    if not (rows := comparisons(view)):
        return section
    for family, members in groupby(rows, lambda row: row["family"]):
        section.findings.append(_differences(view, family, list(members)))
    section.findings += misfit_caveat(view, "those comparisons may be artefacts of the fit")
    caption = "Differences. Filled points are clear, allowing for the number of comparisons."
    if len(rows) > 3 * pooled_figures.MOST_COMPARISONS:
        caption += f" The {pooled_figures.MOST_COMPARISONS} clearest are drawn."
    section.figure("contrasts", caption, partial(pooled_figures.contrasts, view, rows, _LEVEL))
    return section


def _differences(view: View, family: str, rows: list[Row]) -> str:
    """The clearest difference in each measure, and then the measures that show none."""
    ranked = sorted(rows, key=lambda row: (row["p_adjusted"], row["p_value"]))
    best = {name: next(row for row in ranked if row["measure"] == name) for name in _MEASURES}
    clear = [row for row in best.values() if row["p_adjusted"] <= _LEVEL]
    unclear = listed(text for name, text in _MEASURES.items() if best[name] not in clear)
    unclear = unclear.replace(" and ", " or ")
    lack = f"The {family}s do not clearly differ in {unclear}"
    if family == "covariate":
        factors = listed(dict.fromkeys(row["factor"] for row in rows), 4).replace(" and ", " or ")
        lack = f"There is no clear effect of {factors} on {unclear}"
    sentences = [f"{_difference(view, row)}." for row in clear]
    count = sum(row["p_adjusted"] <= _LEVEL for row in rows)
    if count > len(clear):
        sentences.append(f"In all, {count:,} of {counted(len(rows), 'comparison')} are clear.")
    if family == "task" and any(row["measure"] != "half_time" for row in clear):
        sentences.append("Levels compare only if the tasks are scored alike.")
    if unclear and len(rows) > len(_MEASURES):
        sentences.append(f"{lack}, allowing for {len(rows):,} comparisons.")
    elif unclear:
        sentences.append(f"{lack}.")
        if not clear:
            sentences += [f"{_difference(view, best[name])}." for name in ("half_time", "final")]
    return " ".join(sentences)


def _difference(view: View, row: Row) -> str:
    level, against = sides(view, row)
    if row["family"] == "group":
        lead = f"Group {level}"
    elif row["family"] == "task":
        lead, against = f"In {level}, people", f"in {against}"
    else:
        lead = f"People with {level}" if against else f"With 1 more of {row['factor']}, people"
    value = row["value"]
    if row["measure"] == "half_time":
        size = partial(number, digits=2 if abs(value - 1) > 0.1 or against else 4)
        what = f"took {interval(row, size)} times as long"
        what += f" as {against} to get halfway" if against else " to get halfway"
    else:
        low, high = sorted(row[end] if value > 0 else -row[end] for end in ("low", "high"))
        size = partial(number, digits=2)
        what = "started" if row["measure"] == "initial" else "ended"
        gap = interval({"value": abs(value), "low": low, "high": high}, size)
        what += f" with {view.measured} {gap}"
        what += " higher" if value > 0 else " lower"
        what += f" than {against}" if against else ""
    chance = f", {p_is(p_of(row['p_adjusted']))}" if row["p_adjusted"] <= _LEVEL else ""
    return f"{lead} {what}{view.where(row['task'])}{chance}"

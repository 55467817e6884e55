"""Did one group or condition learn faster, or better?"""

from functools import partial
from itertools import groupby

from lcfit.reporting.section import Section
from lcfit.reporting.sections import pooled_figures
from lcfit.reporting.sections.pooled_sections import comparisons, sides
from lcfit.reporting.sections.view import View, interval, p_is
from lcfit.reporting.wording import counted, listed, number, p_of
from lcfit.study.summaries import Row

_LEVEL = 0.05
_MEASURES = {
    "half_time": "speed of learning",
    "final": "final level",
    "change": "amount of change",
    "initial": "starting level",
}


def contrasts_answer(view: View) -> Section:
    section = Section("Did one group or condition learn faster, or better?")
    if not (rows := comparisons(view)):
        return section
    for family, members in groupby(rows, lambda row: row["family"]):
        section.findings.append(_differences(view, family, list(members)))
    caption = "Differences. Filled points are clear, allowing for the number of comparisons."
    if view.unfit:
        caption += f" Levels{view.among(view.unfit)} are means of the first and last tenth."
    if len(rows) > 3 * pooled_figures.MOST_COMPARISONS:
        caption += f" The {pooled_figures.MOST_COMPARISONS} clearest are drawn."
    section.figure("contrasts", caption, partial(pooled_figures.contrasts, view, rows, _LEVEL))
    return section


def _differences(view: View, family: str, rows: list[Row]) -> str:
    """The clearest difference in the first measure that has one, and the measures with none."""
    ranked = sorted(rows, key=lambda row: (row["p_adjusted"], row["p_value"]))
    best = {row["measure"]: row for row in reversed(ranked)}
    measures = [name for name in _MEASURES if name in best]
    clear = [name for name in measures if best[name]["p_adjusted"] <= _LEVEL]
    unclear = listed(_MEASURES[name] for name in measures if name not in clear)
    unclear = unclear.replace(" and ", " or ")
    lack = f"the {family}s do not clearly differ in {unclear}"
    if family == "covariate":
        factors = listed(dict.fromkeys(row["factor"] for row in rows), 4).replace(" and ", " or ")
        lack = f"there is no clear effect of {factors} on {unclear}"
    single = len(rows) == len(measures)
    if not clear:
        sentences = [lack if single else f"{lack}, allowing for {len(rows):,} comparisons"]
        sentences += [_difference(view, best[measures[0]])] if single else []
    else:
        lead = _difference(view, best[clear[0]])
        if family == "task" and clear[0] != "half_time":
            lead += ", if the tasks are scored alike"
        count, rest = sum(row["p_adjusted"] <= _LEVEL for row in rows), []
        if count > 1:
            kinds = listed(_MEASURES[name] for name in clear)
            rest.append(
                f"in all, {count:,} of {counted(len(rows), 'comparison')} are clear, in {kinds}"
            )
        sentences = [lead, "; ".join([*rest, lack] if unclear else rest)]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)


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
        gap = interval({"value": abs(value), "low": low, "high": high}, size)
        if row["measure"] == "change":
            what = f"had a change in {view.measured}, from first tenth to last, {gap}"
        else:
            what = "started" if row["measure"] == "initial" else "ended"
            what += f" with {view.measured} {gap}"
        what += " higher" if value > 0 else " lower"
        what += f" than {against}" if against else ""
    if row.get("of") == "tenths" and row["measure"] != "change":
        what += f" over the {'first' if row['measure'] == 'initial' else 'last'} tenth"
    chance = f" ({p_is(p_of(row['p_adjusted']))})" if row["p_adjusted"] <= _LEVEL else ""
    return f"{lead} {what}{view.where(row['task'])}{chance}"

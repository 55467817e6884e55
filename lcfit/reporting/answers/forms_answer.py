"""Is learning a power law or an exponential?"""

from functools import partial

from lcfit.numerics.population.forms import STRONG_ODDS
from lcfit.reporting.section import Section
from lcfit.reporting.sections import pooled_figures
from lcfit.reporting.sections.pooled_sections import misfit_caveat
from lcfit.reporting.sections.view import View
from lcfit.reporting.wording import fixed, listed, odds
from lcfit.study.summaries import Row

_MOST_NAMED = 4
_LAWS = {
    "power": "a power law rather than an exponential",
    "exponential": "an exponential rather than a power law",
}


def forms_answer(view: View) -> Section:
    section = Section("Is learning a power law or an exponential?")
    if "forms" not in view:
        return section
    # A task's pieces come after its curves, and overrule them.
    rows = list({row["task"]: row for row in view.rows("forms")}.values())
    sentences = []
    for name, law in _LAWS.items():
        for of, subject in (("curves", "Learning"), ("pieces", "Between transitions, learning")):
            if own := [row for row in rows if (row["favours"], row["of"]) == (name, of)]:
                weakest = odds(min(abs(row["log10_odds"]) for row in own))
                least = "at least " if len(own) > 1 and not weakest.startswith("over") else ""
                where = _where(view, own, len(rows))
                sentences.append(f"{subject}{where} follows {law}, at odds of {least}{weakest}.")
    if own := [row for row in rows if row["favours"] == "neither"]:
        sentences.append(
            f"The data cannot tell{_where(view, own, len(rows))}: neither form reaches odds of "
            f"{STRONG_ODDS:g} to 1."
        )
    if len(rows) == 1 and (rows[0]["favours"], rows[0]["of"]) == ("power", "curves"):
        delay = view.rows("models", task=rows[0]["task"])[0]["d"]
        if delay is not None and delay >= 2:
            head_start = f"{fixed(float(f'{delay:.2g}'), 0)} {view.practice}"
            sentences.append(f"It runs as if after about {head_start} of earlier practice.")
    section.findings += [" ".join(sentences), *misfit_caveat(view, "neither form may hold")]
    caption = "The odds on each form. The grey band settles nothing."
    if any(row["of"] == "pieces" for row in rows):
        caption += " Where many curves change course, the verdict is that of their pieces."
    section.figure("forms", caption + view.shown_note, partial(pooled_figures.forms, view))
    return section


def _where(view: View, rows: list[Row], total: int) -> str:
    if len(rows) < total:
        return f" in {listed((view.task_names[row['task']] for row in rows), _MOST_NAMED)}"
    if total == 1:
        return ""
    return " in any task" if rows[0]["favours"] == "neither" else " in every task"

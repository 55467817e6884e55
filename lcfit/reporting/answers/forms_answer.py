"""Is learning a power law or an exponential?"""

from functools import partial

from lcfit.numerics.population.forms import STRONG_ODDS
from lcfit.reporting.section import Section
from lcfit.reporting.sections import pooled_figures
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
    # Pieces too long for the changes in a curve are as wrong a shape as one piece.
    sound = [
        row
        for row in view.rows("forms")
        if row["task"] not in view.unfit or (row["of"] == "pieces" and not view.cramped)
    ]
    # A task's pieces come after its curves, and overrule them.
    rows = list({row["task"]: row for row in sound}.values())
    unfit = [task for task in view.unfit if all(row["task"] != task for row in rows)]
    sentences, total = [], len(rows) + len(unfit)
    for name, law in _LAWS.items():
        if own := [row for row in rows if row["favours"] == name]:
            weakest = odds(min(abs(row["log10_odds"]) for row in own))
            least = "at least " if len(own) > 1 and not weakest.startswith("over") else ""
            split = any(row["of"] == "pieces" for row in own)
            subject = "Between transitions, learning" if split else "Learning"
            where = _where(view, own, total)
            sentences.append(f"{subject}{where} follows {law}, at odds of {least}{weakest}.")
    if own := [row for row in rows if row["favours"] == "neither"]:
        sentences.append(
            f"The data cannot tell{_where(view, own, total)}: neither form reaches odds of "
            f"{STRONG_ODDS:g} to 1."
        )
    if unfit:
        sentences.append(f"It is neither{view.among(unfit)}: no one smooth curve fits the scores.")
    elif len(rows) == 1 and (rows[0]["favours"], rows[0]["of"]) == ("power", "curves"):
        delay = view.rows("models", task=rows[0]["task"])[0]["d"]
        if delay is not None and delay >= 2:
            head_start = f"{fixed(float(f'{delay:.2g}'), 0)} {view.practice}"
            sentences.append(f"It runs as if after about {head_start} of earlier practice.")
    section.findings.append(" ".join(sentences))
    caption = "The odds on each form. The grey band settles nothing."
    if any(row["of"] == "pieces" for row in rows):
        caption += " Where many curves change course, the verdict is that of their pieces."
    if drawn := [row for row in sound if row["task"] in view.shown_tasks]:
        draw = partial(pooled_figures.forms, view, drawn)
        section.figure("forms", caption + view.shown_note, draw)
    return section


def _where(view: View, rows: list[Row], total: int) -> str:
    if len(rows) < total:
        return f" in {listed((view.task_names[row['task']] for row in rows), _MOST_NAMED)}"
    if total == 1:
        return ""
    return " in any task" if rows[0]["favours"] == "neither" else " in every task"

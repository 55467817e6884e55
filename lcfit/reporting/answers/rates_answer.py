"""How fast did people learn, and how far?"""

from functools import partial

from lcfit.findings.pooled_curves import MOST_DRAWN
from lcfit.reporting.section import Section
from lcfit.reporting.sections import pooled_figures
from lcfit.reporting.sections.pooled_sections import misfit_caveat
from lcfit.reporting.sections.view import View, interval
from lcfit.reporting.wording import number
from lcfit.study.summaries import Row

_MOST_WORDED = 4


def rates_answer(view: View) -> Section:
    section = Section(
        f"How fast did {'this learner' if view.lone else 'people'} learn, and how far?"
    )
    if "fitted_curves" not in view:
        return section
    models = view.rows("models")
    if len(models) <= _MOST_WORDED:
        sentences = [_course(view, model) for model in models]
    else:
        sentences = [_courses(view, models)]
    if view.often_split():
        which = "The curve has" if view.overall("sizes")["curves"] == 1 else "Many curves have"
        sentences[-1] += f" {which} transitions, which these figures smooth over."
    if view.rows("effects", measure="warm_up"):
        sentences[-1] += " Levels are those once warmed up."
    section.findings += sentences + misfit_caveat(
        view, "the fitted levels and half-time there may mislead"
    )
    caption = "The fitted curve (line)"
    if not view.alone:
        caption = f"The typical person's curve (thick), and up to {MOST_DRAWN} people's (thin)"
    if "mean_scores" in view:
        geometric = any(model["noise"] == "multiplicative" for model in models)
        caption += ". Dots are means of the scores"
        caption += ", geometric where noise grows with the level" if geometric else ""
    section.figure("rates", f"{caption}.{view.shown_note}", partial(pooled_figures.curves, view))
    return section


def _changed(rows: dict[str, Row]) -> bool:
    first, last, change = (rows[name] for name in ("initial", "final", "change"))
    if change["low"] is None:
        return first["high"] < last["low"] or last["high"] < first["low"]
    return not change["low"] <= 0 <= change["high"]


def _course(view: View, model: Row) -> str:
    found = view.rows("population", **view.everyone | {"task": model["task"]})
    rows = {row["measure"]: view.with_interval(row) for row in found}
    where, alone = view.where(model["task"]), model["curves"] == 1
    subject = view.the_measure if alone else f"the typical {view.measured}"
    levels = f"from {interval(rows['initial'])} to {interval(rows['final'])}"
    levels += f" over {number(model['horizon'])} {view.practice}"
    if not _changed(rows):
        return f"There was no clear overall change{where}: {subject} went {levels}."
    rose = rows["final"]["value"] > rows["initial"]["value"]
    course = f"{subject} {'rose' if rose else 'fell'} {levels}"
    half = interval(rows["half_time"], partial(number, digits=2))
    if view.better is None:
        return f"With practice{where}, {course}, half of that in the first {half}."
    verdict = "improved" if rose == (view.better == "higher") else "got worse"
    who = "The learner" if alone else "People"
    return f"{who} {verdict}{where}: {course}, half of that in the first {half}."


def _courses(view: View, models: list[Row]) -> str:
    tasks: dict[str, Row] = {}
    for row in view.rows("population", **{k: v for k, v in view.everyone.items() if k != "task"}):
        tasks.setdefault(row["task"], {})[row["measure"]] = row
    clear = [
        rows for rows in tasks.values() if rows["change"]["low"] is not None and _changed(rows)
    ]
    rose = sum(rows["change"]["value"] > 0 for rows in clear)
    lead = (
        f"Of {len(models):,} tasks, the typical {view.measured} clearly rose in {rose:,} and "
        f"clearly fell in {len(clear) - rose:,}."
    )
    if untold := sum(rows["change"]["low"] is None for rows in tasks.values()):
        lead += (
            f" That leaves out {untold:,} with one learner, whose figures are in the pooled table."
        )
    if len(clear) < 2:
        return lead
    halves = sorted((rows["half_time"] for rows in clear), key=lambda row: row["value"])
    first, last = (
        interval(row, partial(number, digits=2)) + view.where(row["task"])
        for row in (halves[0], halves[-1])
    )
    return f"{lead} The {view.practice} needed to get halfway ran from {first} to {last}."

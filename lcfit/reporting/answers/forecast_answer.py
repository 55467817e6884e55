"""Where will learners be after more practice?"""

from functools import partial

from lcfit.findings.traces import Trace
from lcfit.reporting.curve_panels import draw_traces
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import View, interval
from lcfit.reporting.wording import counted, number, percent
from lcfit.study.summaries import Row

MOST_WORDED = 3


def forecast_answer(view: View, shown: list[Trace]) -> Section:
    """`shown` are the curves that the sentences name, with their forecasts."""
    section = Section(
        f"Where will {'this learner' if view.lone else 'learners'} be after more practice?"
    )
    if "forecasts" not in view.inputs.tables:
        if view.inputs.study.chosen is not None:
            scores = "clean.parquet" if "clean" in view.inputs.facts else "FILE..."
            section.findings.append(
                "To see, make a forecast, and give its table to lcfit report too:"
            )
            section.command = f"lcfit forecast {scores} pieces.parquet -o forecasts.parquet"
        return section
    if not view.has("outlook", section, "Forecasts"):
        return section
    rows = told(view)
    section.findings += [_outlook(view, row) for row in rows]
    if len(rows) < len(view.found.tables["outlook"]) or rows[0]["curves"] > 1:
        section.findings[-1] += " The forecasts table has every curve."
    if view.settings.forecast.target is not None:
        section.findings.append(_target(view, view.rows("outlook")))
    if shown:
        caption = "The forecast allows for changes of course that are yet to come."
        section.figure(
            "forecasts", caption, partial(draw_traces, shown, view.task_names, view.column)
        )
    return section


def told(view: View) -> list[Row]:
    """The rows of `outlook` that get a sentence: those of the largest tasks."""
    return [row for row in view.rows("outlook") if row["task"] in view.tasks[:MOST_WORDED]]


def _outlook(view: View, row: Row) -> str:
    lead = f"After {row['ahead']:,} more {view.steps if row['ahead'] > 1 else view.steps[:-1]}"
    lead += view.where(row["task"])
    own = f"{interval(row)}, from {number(row['next'])} now"
    if row["curves"] == 1:
        return f"{lead}, expect {view.the_measure} to be around {own}."
    return (
        f"{lead}, the expected {view.measured} runs from {number(row['lowest'])} to "
        f"{number(row['highest'])} among learners. "
        f"The middle one, {row['participant']}, should be at {own}."
    )


def _target(view: View, rows: list[Row]) -> str:
    goal = f"{view.settings.forecast.target:g}".replace("-", "−")
    curves, likely = (sum(row[name] for row in rows) for name in ("curves", "likely_to_reach"))
    if curves == 1:
        chance = percent(rows[0]["probability"])
        return f"The chance that the level reaches {goal} by then is {chance}."
    return (
        f"The level is more likely than not to have reached {goal} by then in {likely:,} of "
        f"{counted(curves, 'curve')}."
    )

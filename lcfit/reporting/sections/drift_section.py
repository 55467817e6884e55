"""Are the pieces more than slow drift?"""

from lcfit.findings.pieces_or_drift import MOST_TASKS
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import View, interval
from lcfit.reporting.wording import fixed, listed, number

_VERDICTS = {
    "pieces": "Sudden changes describe the curves better than slow drift does{}.",
    "drift": "Slow drift describes the curves better than sudden changes do{}, so read these "
    "transitions as places where a gradual change shows.",
    "neither": "Whether the changes are sudden or a slow drift cannot be told{}.",
}


def drift_verdict(view: View, verdict: str) -> str:
    """The sentence on the tasks with this verdict, if there are any."""
    tasks = [view.task_names[row["task"]] for row in view.rows("drift", favours=verdict)]
    where = f" in {listed(tasks)}" if len(view.tasks) > len(tasks) else ""
    return _VERDICTS[verdict].format(where) if tasks else ""


def drift_section(view: View) -> Section:
    section = Section("Pieces, or slow drift?")
    if "piece_counts" not in view or not view.has("drift", section, "Pieces against slow drift"):
        return section
    rows = view.rows("drift")
    section.findings += filter(None, (drift_verdict(view, name) for name in _VERDICTS))
    section.paragraph(
        "A level that drifts slowly can look like a few changes of course. Both accounts were "
        "learned from some of a task's learners, and then predicted each score of the others from "
        "the scores before it.",
        f"Only the {MOST_TASKS} largest tasks are compared."
        if len(view.tasks) > MOST_TASKS
        else "",
    )
    section.table(
        "The gain in log evidence over one smooth piece, for each held-out curve, and the "
        "difference with its 95% interval.",
        [*view.task_header, "Curves", "Pieces", "Drift", "Pieces less drift"],
        (
            [
                *view.task_label(row),
                number(row["curves"]),
                *(fixed(row[name]) for name in ("gain_pieces", "gain_drift")),
                interval(row, fixed),
            ]
            for row in rows
        ),
        labels=len(view.task_header),
    )
    return section

"""How fast did people learn, and how far?"""

from functools import partial

from lcfit.findings.pooled_curves import MOST_DRAWN, MOST_TASKS
from lcfit.reporting.section import Section
from lcfit.reporting.sections import pooled_figures
from lcfit.reporting.sections.view import View, interval
from lcfit.reporting.wording import listed, number
from lcfit.study.summaries import Row

_rough = partial(number, digits=2)


def rates_answer(view: View) -> Section:
    section = Section(
        f"How fast did {'this learner' if view.lone else 'people'} learn, and how far?"
    )
    if "fitted_curves" not in view:
        return section
    tasks = _measures(view)
    sentences = [_courses(view, tasks)] if len(tasks) > 1 else []
    if tasks:
        # The largest task, of those with a half-time if there are any.
        told = max(tasks, key=lambda t: (_has_half_time(tasks[t]), tasks[t]["change"]["curves"]))
        sentences.append(_course(view, tasks[told], as_example=len(tasks) > 1))
    if view.unfit:
        sentences.append(
            f"No smooth curve fits the scores{view.among(view.unfit)}, so there is no half-time"
            + (" there, and the first and last tenth are compared." if len(tasks) > 1 else ".")
        )
    section.findings.append(" ".join(sentences))
    draw = partial(pooled_figures.curves, view)
    section.figure("rates", _caption(view) + view.shown_note, draw)
    return section


def _caption(view: View) -> str:
    models, sentences = view.rows("models"), []
    if len(view.unfit) < len(models):
        sentences.append(
            "The fitted curve (line)."
            if view.alone
            else f"The typical person's curve (thick), and up to {MOST_DRAWN} people's (thin)."
        )
        if view.often_split():
            sentences.append("The fit smooths over transitions.")
    if "mean_scores" in view:
        geometric = any(model["noise"] == "multiplicative" for model in models)
        how = ", geometric where noise grows with the level" if geometric else ""
        sentences.append(f"Dots are means of the scores{how}.")
    if view.rows("effects") and all(model["noise"] != "binomial" for model in models):
        sentences.append("Warm-ups and adjusted columns are taken out.")
    return " ".join(sentences)


def _measures(view: View) -> dict[str, dict[str, Row]]:
    """Each task's rows by measure: the typical person's or, where those miss, of the tenths."""
    horizons = {model["task"]: model["horizon"] for model in view.rows("models")}
    everyone = {name: value for name, value in view.everyone.items() if name != "task"}
    tasks: dict[str, dict[str, Row]] = {}
    for row in view.rows("population", **everyone):
        if row["task"] not in view.unfit:
            row["horizon"] = horizons[row["task"]]
            own = view.with_interval(row) if len(horizons) <= MOST_TASKS else row
            tasks.setdefault(row["task"], {})[row["measure"]] = own
    for row in view.rows("tenths", **everyone):
        tasks.setdefault(row["task"], {})[row["measure"]] = row
    return tasks


def _way(rows: dict[str, Row]) -> int | None:
    """1 for a clear rise, −1 for a clear fall, else 0; None with no interval to go by."""
    first, last, change = (rows[name] for name in ("initial", "final", "change"))
    if change["low"] is not None:
        return int(change["low"] > 0) - int(change["high"] < 0)
    if first["low"] is None or last["low"] is None:
        return None
    return int(first["high"] < last["low"]) - int(last["high"] < first["low"])


def _has_half_time(rows: dict[str, Row]) -> bool:
    return "half_time" in rows and bool(_way(rows))


def _verdict(view: View, way: int) -> str:
    return "improved" if (way > 0) == (view.better == "higher") else "got worse"


def _course(view: View, rows: dict[str, Row], as_example: bool) -> str:
    change, way = rows["change"], _way(rows)
    where, alone = view.where(change["task"]), change["curves"] == 1
    first, last = interval(rows["initial"]), interval(rows["final"])
    practice = f"{number(change['horizon'])} {view.practice}"
    verb = {1: "rose", -1: "fell"}.get(way or 0, "went")
    if "half_time" in rows:
        subject = view.the_measure if alone else f"the typical {view.measured}"
        subject += ", once warmed up," if view.rows("effects", measure="warm_up") else ""
        course = f"{subject} {verb} from {first} to {last} over {practice}"
    else:
        if view.settings.fit.time != "trial":
            practice = f"{number(change['horizon'])} usable scores"
        course = (
            f"the mean {view.measured} {verb} from {first} in the first tenth of {practice} to "
            f"{last} in the last"
        )
        for turn in rows.keys() & {"peak", "trough"}:
            course += f", by way of a {turn} of {interval(rows[turn])}"
    if as_example:
        return f"For example,{where} {course}."
    if _has_half_time(rows):
        course += f", half of that in the first {interval(rows['half_time'], _rough)}"
    if way == 0:
        return f"There was no clear change from start to end{where}: {course}."
    if way is None or view.better is None:
        return f"With practice{where}, {course}."
    return f"{'The learner' if alone else 'People'} {_verdict(view, way)}{where}: {course}."


def _courses(view: View, tasks: dict[str, dict[str, Row]]) -> str:
    """Which way each task went, and the range of their half-times."""
    ways: dict[int | None, list[str]] = {}
    for task, rows in tasks.items():
        ways.setdefault(_way(rows), []).append(task)
    if view.better:
        subject = "The learner" if view.lone else "People"
        verbs: dict[int | None, str] = {way: _verdict(view, way) for way in (1, -1)}
    else:
        subject, verbs = f"The {view.measured}", {1: "rose", -1: "fell"}
    verbs |= {0: "showed no clear change", None: "could not be tested for a change"}
    clauses = [
        verb + (view.among(own) if len(own) <= 3 else f" in {len(own):,} of {len(tasks):,} tasks")
        for way, verb in verbs.items()
        if (own := ways.get(way))
    ]
    lead = f"{subject} {listed(clauses)}"
    halves = [rows["half_time"] for rows in tasks.values() if _has_half_time(rows)]
    halves.sort(key=lambda row: row["value"])
    ends = [f"{interval(r, _rough)} {view.practice}{view.where(r['task'])}" for r in halves]
    if len(ends) > 1:
        return f"{lead}; getting halfway took from {ends[0]} to {ends[-1]}."
    return f"{lead}; getting halfway took {ends[0]}." if ends else f"{lead}."

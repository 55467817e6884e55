"""When did learners change, and is that real?"""

from collections.abc import Sequence
from functools import partial

from lcfit.findings.traces import Trace
from lcfit.reporting.curve_panels import draw_traces
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import CRITERION_NAMES, View, p_is, when
from lcfit.reporting.wording import counted, listed, number, p_of, percent, trial_number
from lcfit.study.summaries import Row

_MOST_TOLD = 4
_FEW_WINDOWS = 4  # in a shorter curve, over half the scores are too near an end for a transition


def changes_answer(view: View, shown: list[Trace], causes: Sequence[str]) -> Section:
    """`causes` are sentences on what else may explain the transitions."""
    section = Section(
        f"When did {'this learner' if view.lone else 'learners'} change, and is that real?"
    )
    if "piece_counts" in view:
        section.findings += filter(None, [_how_many(view), _when(view, shown), *causes])
    elif view.inputs.study.chosen is not None:
        why = view.found.missing["piece_counts"]
        section.findings += filter(
            None, [f"No change of course was looked for, as {why}.", *causes]
        )
    if shown:
        caption = "Each curve, with its fitted level."
        if len(shown) < len(view.inputs.study.curves):
            caption = "Curves drawn at random from those with each number of pieces."
        draw = partial(draw_traces, shown, view.task_names, view.column)
        section.figure("examples", caption, draw)
    return section


def _how_many(view: View) -> str:
    split, curves = (
        view.overall("estimates", measure="share_split"),
        view.overall("sizes")["curves"],
    )
    count, criterion = round(split["value"] * split["n"]), view.settings.select.criterion
    by = "" if criterion == "calibrated" else f", by {CRITERION_NAMES[criterion]}"
    if curves == 1:
        changes = len(view.inputs.study.pieces) - 1
        times = {1: "once", 2: "twice"}.get(changes, f"{changes} times")
        lead = (
            f"The curve changes course {times}"
            if count
            else "The curve shows no clear change of course"
        )
        chance = p_is(p_of(view.inputs.study.per_curve("p_value")[0]))
        sentences = [f"{lead}{by} ({chance} against one smooth curve)."]
    else:
        among = counted(split["n"], "curve")
        among += " long enough to tell" if split["n"] < curves else ""
        many = f"{count:,} ({percent(split['value'])})" if count else "none"
        sentences = [f"Of {among}, {many} changed course{by}.", _against_chance(view, count)]
    if short := curves - split["n"]:
        sentences.append(
            f"The other {short:,} had under {2 * view.settings.fit.min_window:,} scores; a smaller "
            "fit.min_window would let them be tested."
        )
    window = view.settings.fit.min_window
    if curves == 1 or 2 <= view.overall("sizes")["median_length"] / window < _FEW_WINDOWS:
        sentences.append(
            f"No change can be placed within {window:,} scores of another, or of a curve's "
            "start or end (fit.min_window)."
        )
    if limited := view.overall("estimates", measure="share_at_max_pieces").get("value"):
        sentences.append(
            f"{counted(round(limited * split['n']), 'curve')} reached fit.max_pieces "
            f"({view.settings.fit.max_pieces}), and may have more changes."
        )
    return " ".join(filter(None, sentences))


def _against_chance(view: View, count: int) -> str:
    if view.settings.select.criterion != "calibrated":
        one = view.overall("piece_counts", criterion="calibrated", n_pieces=1)
        return (
            "That criterion often splits smooth curves; the calibrated one, which allows for good "
            f"and bad days, splits {percent(1 - one['share'])}."
        )
    if not count:
        return "A faint change can be missed."
    smooth, gap = (
        view.overall("controls", measure="share_split", source=source)
        for source in ("smooth", "difference")
    )
    if not smooth:
        return f"Chance alone would give up to {percent(view.settings.select.alpha)}."
    lead = f"The same test flags {percent(smooth['value'])} of smooth curves with similar noise"
    if gap.get("low") is None:
        return f"{lead}."
    return f"{lead}, so {'this could be' if view.chance_splits else 'that is more than'} chance."


def _when(view: View, shown: list[Trace]) -> str:
    if not (rows := view.rows("transition_list")):
        return ""
    count = len(view.inputs.study.later())
    if count <= _MOST_TOLD or view.overall("sizes")["curves"] == 1:
        told, lead = rows[:_MOST_TOLD], ""
    else:
        drawn = {(trace.participant, trace.task) for trace in shown}
        seen = [row for row in rows if (row["participant"], row["task"]) in drawn]
        clearest = min(seen or rows, key=lambda r: (r["trial_high"] - r["trial_low"], r["p_value"]))
        told, lead = [clearest], "For example, "
    sentences = [lead + _transition(view, row, bool(lead)) for row in told]
    facts = view.inputs.facts["scores"]
    sought = facts["has_timestamps"] or facts.get("watched") or facts.get("counters")
    if sought and "coincides_with" in told[0] and not any(row["coincides_with"] for row in told):
        subject = "That is not" if len(told) == 1 else "None of these is"
        sentences.append(f"{subject} tied to a break, or to another column of the data.")
    if len(told) < count:
        where = "under “Transitions” in the report" if count == len(rows) else "in the pieces table"
        sentences.append(f"All {count:,} transitions are {where}.")
    return " ".join(sentences)


def _transition(view: View, row: Row, led: bool) -> str:
    subject = (
        view.the_measure if view.lone else f"participant {row['participant']}'s {view.measured}"
    )
    before, after, reached = (number(row[name]) for name in ("before", "after", "reached"))
    step = f"stood at {after}" if before == after else f"went from {before} to {after}"
    if reached != after:
        way = "rose" if row["reached"] > row["after"] else "fell"
        step += f", and then {way} to {reached} by trial {trial_number(row['last_trial'])}"
    if causes := row.get("coincides_with"):
        step += f"; this coincides with {listed(map(_cause, causes.split(', ')))}"
    return f"{'at' if led else 'At'} trial {when(row)}{view.where(row['task'])}, {subject} {step}."


def _cause(name: str) -> str:
    return "a pause" if name == "pause" else f"a change in “{name}”"

"""When did learners change, and is that real?"""

from collections.abc import Sequence
from functools import partial

from lcfit.findings.traces import Trace
from lcfit.reporting.curve_panels import draw_traces
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import CRITERION_NAMES, View, p_is, when
from lcfit.reporting.wording import counted, listed, number, p_of, percent, trial_number
from lcfit.study.summaries import Row

_MOST_TOLD = 2


def changes_answer(view: View, shown: list[Trace], causes: Sequence[str]) -> Section:
    """`causes` are sentences on what else may explain the transitions."""
    section = Section(
        f"When did {'this learner' if view.lone else 'learners'} change, and is that real?"
    )
    if "piece_counts" in view:
        told = [_transition(view, row) for row in transitions_told(view)]
        if len(told) < len(view.rows("transition_list")):
            told[:1] = [f"For example, {first[0].lower()}{first[1:]}" for first in told[:1]]
        elif told:
            causes = causes if len(view.inputs.study.curves) > 1 else []  # each names its own
        paragraphs = [_how_many(view), *told], [*causes, _cramped(view)]
        section.findings += filter(None, (" ".join(filter(None, own)) for own in paragraphs))
    elif view.inputs.study.chosen is not None:
        why = view.found.missing["piece_counts"]
        section.findings.append(f"No change of course was looked for, as {why}.")
    if shown:
        caption = "Each curve, with its fitted level."
        if len(shown) < len(view.inputs.study.curves):
            named = "Any curve named above, and others" if transitions_told(view) else "Curves"
            caption = f"{named} drawn at random from those with each number of pieces."
        draw = partial(draw_traces, shown, view.task_names, view.column)
        section.figure("examples", caption, draw)
    return section


def limits_section(view: View) -> Section:
    """The fine print of the answer."""
    section = Section("Changes that could not be found")
    if "piece_counts" not in view:
        return section
    split, fit = view.overall("estimates", measure="share_split"), view.settings.fit
    short = view.overall("sizes")["curves"] - split["n"]
    limited = view.overall("estimates", measure="share_at_max_pieces").get("value")
    section.paragraph(
        "A faint change can be missed.",
        f"None can be placed within {fit.min_window:,} scores of another, or of a curve's start or "
        "end (fit.min_window).",
        f"{counted(short, 'curve')} had under {2 * fit.min_window:,} scores, and a smaller "
        "fit.min_window would allow a test."
        if short
        else "",
        f"{counted(round(limited * split['n']), 'curve')} reached fit.max_pieces "
        f"({fit.max_pieces}), and may have more changes."
        if limited
        else "",
    )
    return section


def transitions_told(view: View) -> list[Row]:
    """All of a very few, or else one; none where the fit had little choice of place."""
    rows = view.rows("transition_list")
    if len(rows) <= _MOST_TOLD:
        return rows
    if view.cramped:
        return []
    # The sharpest of all is often a run of bad trials, so take one near it.
    rows.sort(key=lambda row: (row["trial_high"] - row["trial_low"], row["p_value"]))
    return [rows[len(rows) // 10]]


def _cramped(view: View) -> str:
    if not view.cramped:
        return ""
    return (
        f"A change within {view.settings.fit.min_window:,} scores of a curve's start or end is "
        "missed or misplaced, and that is most of a curve here: try a smaller fit.min_window."
    )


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
        lead += f"{by} ({chance} against one smooth curve)"
        if count and criterion == "calibrated" and _lax(view):
            return f"{lead}, but {_control(view)}, so that p overstates the evidence."
        return f"{lead}."
    among = counted(split["n"], "curve") + (" long enough to tell" if split["n"] < curves else "")
    many = f"{count:,} ({percent(split['value'])})" if count else "none"
    return f"Of {among}, {many} changed course{by}{_against_chance(view, count, split['n'])}."


def _lax(view: View) -> bool:
    """Whether the test clearly flags more of the smooth control than it promises."""
    smooth = view.overall("controls", measure="share_split", source="smooth")
    return bool((smooth.get("low") or 0) > view.settings.select.alpha)


def _control(view: View) -> str:
    share = view.overall("controls", measure="share_split", source="smooth")["value"]
    return f"the same test flags {percent(share)} of smooth curves with similar noise"


def _against_chance(view: View, count: int, tested: int) -> str:
    alpha = view.settings.select.alpha
    if view.settings.select.criterion != "calibrated":
        one = view.overall("piece_counts", criterion="calibrated", n_pieces=1)
        return (
            ", which often splits smooth curves; the calibrated criterion, which allows for good "
            f"and bad days, splits {percent(1 - one['share'])}"
        )
    if not count:
        return ", though a faint change can be missed"
    smooth, gap = (
        view.overall("controls", measure="share_split", source=source)
        for source in ("smooth", "difference")
    )
    if not smooth:
        return f", where chance alone would give about {percent(alpha)}"
    control = _control(view)
    if gap.get("low") is None:
        return f"; {control}"
    if view.chance_splits:
        return f", which could be chance: {control}"
    if _lax(view) and (false := round(smooth["value"] * tested)):
        control += f", so about {false:,} of the {count:,} may be false"
        return f". That is more than chance, but {control}"
    return f", which is more than chance: {control}"


def _transition(view: View, row: Row) -> str:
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
    elif "coincides_with" in row and _causes_sought(view):
        step += "; this is not tied to a break or another column"
    return f"At trial {when(row)}{view.where(row['task'])}, {subject} {step}."


def _causes_sought(view: View) -> bool:
    facts = view.inputs.facts["scores"]
    return bool(facts["has_timestamps"] or facts.get("watched") or facts.get("counters"))


def _cause(name: str) -> str:
    return "a pause" if name == "pause" else f"a change in “{name}”"

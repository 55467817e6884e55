"""What happens at transitions, beside the controls: Donner & Hardy's Fig. 2."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lcfit.findings.changes import FEWEST
from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import CRITERION_NAMES, View, interval, when
from lcfit.reporting.wording import MISSING, counted, fixed, number, p_of, p_value, percent
from lcfit.stages.transitions import GAIN_LAGS, SURPASS_WITHIN
from lcfit.stages.transitions.controls import MAX_LENGTH, NOISE_BLOCK

_LONGEST_WAIT = 1000
_QUARTILES = {1: "shortest quarter", 2: "second", 3: "third", 4: "longest quarter"}


def headlines(view: View) -> dict[str, str]:
    """What each headline measure is called."""
    return {
        "share_split": "Curves split",
        "share_drops": "Transitions that start with a drop",
        "share_surpassing": f"New piece ahead within {SURPASS_WITHIN} {view.steps}",
    }


def transitions_section(view: View) -> Section:
    section = Section("Transitions")
    table = view.inputs.tables.get("transitions")
    if "sizes" in view and "piece_counts" not in view and not (table and len(table)):
        return section  # the section on pieces says why
    if "transition_list" in view:
        _listing(view, section)
    if table is None:
        section.left_out("Transitions and durations", "no transitions table was given")
        return section
    if view.has("controls", section, "The smooth-curve control"):
        _controls(view, section)
    if "controls" in view and view.has("breaks", section, "Breaks in practice"):
        _breaks(view, section)
    if not len(table):
        section.left_out("Jumps, gains and durations", "no curve has a transition")
        return section
    if len(table) < FEWEST:
        section.left_out("Averages over transitions", f"there are fewer than {FEWEST}")
        return section
    if view.has("profile", section, "The average curve around a transition"):
        _profile(view, section)
    section.figure(
        "surpassing",
        f"The share of new pieces that have passed the old piece's extension, by {view.steps} "
        f"since the transition. Those that start above it count at 0.{view.shown_note}",
        partial(_draw_surpassing, view),
    )
    _gains(view, section)
    return section


def _drops_finding(view: View) -> list[str]:
    drops, ahead = (
        {
            source: view.overall("controls", measure=name, source=source)
            for source in ("observed", "smooth", "difference")
        }
        for name in ("share_drops", "share_surpassing")
    )
    if not drops["observed"]:
        return []
    count, shares = drops["observed"]["n"], [own["observed"]["value"] for own in (drops, ahead)]
    within = f"ahead of the old within {SURPASS_WITHIN} {view.steps}"
    if count == 1:
        return [
            f"The one transition {'began' if shares[0] else 'did not begin'} with a drop in "
            f"performance, and the new piece was {'' if shares[1] else 'not '}{within}."
        ]
    words = [percent(s) if count >= FEWEST else str(round(s * count) or "none") for s in shares]
    people = view.inputs.tables["transitions"].curves.keys["participant"].unique()
    whose = f" in {counted(len(people), 'learner')}" if not view.lone else ""
    text = (
        f"Of {count:,} transitions{whose}, {words[0]} began with a drop in performance, and "
        f"{words[1]} had the new piece {within}."
    )
    if min(count, drops["smooth"].get("n", 0)) >= FEWEST:
        text += (
            f" False transitions in smooth curves give {percent(drops['smooth']['value'])} and "
            f"{percent(ahead['smooth']['value'])}"
        )
        gaps = [own["difference"] for own in (drops, ahead)]
        alike = all(gap["low"] is not None and gap["low"] <= 0 <= gap["high"] for gap in gaps)
        text += ", which is not clearly different." if alike else "."
    return [text]


def _controls(view: View, section: Section) -> None:
    section.findings += _drops_finding(view)
    if view.settings.transitions.control_curves:
        section.paragraph(
            "Noise alone can make a smooth curve look piecewise, and such false transitions have "
            "drops and recoveries of their own. So each figure stands beside its value in a "
            "control: a learner's best single piece, plus that learner's own residuals drawn in "
            f"runs of {NOISE_BLOCK}, put through the same fit and selection.",
            (
                "The control cannot mimic drifts that last longer than those runs, so it "
                f"understates how often {CRITERION_NAMES[view.settings.select.criterion]} splits a "
                "drifting curve."
                if view.settings.select.criterion != "calibrated"
                else ""
            ),
            (
                f"Control curves stop at {MAX_LENGTH:,} scores, so they may understate false "
                "splits in the study's longer ones."
                if view.overall("sizes").get("longest", 0) > MAX_LENGTH
                else ""
            ),
            _above_level(view),
        )
    else:
        section.left_out("Both controls", "transitions.control_curves is 0")
    rows, names = [], headlines(view)
    for labels, found in view.pivot("controls", "measure", "source"):
        for source, name in (("observed", "study"), ("smooth", "smooth")):
            if split := found.get(("share_split", source)):
                cells = [interval(found.get((measure, source)), percent) for measure in names]
                changes = found.get(("share_drops", source), {}).get("n", 0)
                rows.append(
                    [*labels, name, number(split["n"]), cells[0], number(changes), *cells[1:]]
                )
    section.table(
        "The headline figures, with 95% intervals, among curves long enough to split."
        + (
            " A smooth row that pools tasks or groups weights each by its number of curves in the "
            "study. Its counts are not weighted, so its shares need not be fractions of them."
            if view.settings.transitions.control_curves and (len(view.tasks) > 1 or view.groups)
            else ""
        ),
        [*view.header, "Source", "Curves", "Split", "Transitions", *[*names.values()][1:]],
        rows,
        len(view.header) + 1,
    )


def _above_level(view: View) -> str:
    """A word on a smooth control that the calibrated criterion splits more often than promised."""
    smooth = view.overall("controls", measure="share_split", source="smooth")
    select = view.settings.select
    if select.criterion != "calibrated" or not smooth or smooth["value"] <= select.alpha:
        return ""
    lead = f"The control was split more often than the criterion's {number(100 * select.alpha)}%"
    if (smooth["low"] or 0) <= select.alpha:
        return f"{lead}, though within sampling error."
    return (
        f"{lead}, so judge the study against the control, and p-values near that level with care."
    )


def _breaks(view: View, section: Section) -> None:
    rows = []
    for kind in dict.fromkeys(view.columns("breaks")["kind"]):
        scores, found, change = (
            view.overall("breaks", kind=kind, measure=name)
            for name in ("share_of_scores", "share_of_transitions", "change")
        )
        share = scores.get("value", 0)
        rows.append([kind, percent(share, 1), interval(found, percent), interval(change)])
    section.table(
        "Breaks in practice, with 95% intervals. The change is from the score before a break to "
        f"the one after ({_unit(view)}); negative is worse.",
        ["Break", "Scores that follow one", "Transitions that follow one", "Mean change"],
        rows,
    )


def _listing(view: View, section: Section) -> None:
    def wait(trials: int | None) -> str:
        if trials is None:
            return "never"
        return number(trials) if trials <= _LONGEST_WAIT else f"over {_LONGEST_WAIT:,}"

    rows, count = view.rows("transition_list"), len(view.inputs.study.later())
    optional: dict[str, tuple[str, Callable[[Any], str]]] = {
        "before": ("Before", number),
        "after": ("After", number),
        "reached": ("At the piece's end", number),
        "p_value": ("The curve's p", p_of),
        "trials_to_surpass": (f"{view.steps.capitalize()} to surpass", wait),
        "coincides_with": ("Coincides with", lambda names: names or MISSING),
    }
    columns = {name: own for name, own in optional.items() if name in rows[0]}
    which = (
        "Every transition"
        if len(rows) == count
        else f"The first {len(rows)} of {count:,} transitions"
    )
    section.table(
        f"{which}, with the 95% interval of its trial, and the fitted level of {view.measured} on "
        "either side.",
        ["Participant", *view.task_header, "Trial", *(title for title, _ in columns.values())],
        (
            [row["participant"], *view.task_label(row), when(row)]
            + [word(row[name]) for name, (_, word) in columns.items()]
            for row in rows
        ),
        labels=1 + len(view.task_header),
    )


def _unit(view: View) -> str:
    return view.inputs.facts["transitions"]["unit"]


def _profile(view: View, section: Section) -> None:
    whole = view.columns("profile", quartile=None)
    # With no transition found in the shuffled control, there is nothing to subtract.
    controlled = not np.isnan(whole["value"]).all()
    quartiles = [
        (f"time: {name}", style.colour(at - 1), {"quartile": at})
        for at, name in _QUARTILES.items()
        if _enough(view, {"quartile": at})
    ]
    if not quartiles:
        timed = view.inputs.facts["scores"]["has_timestamps"]
        reason = "there are too few transitions" if timed else "there are no timestamps"
        section.left_out("Quartiles of time around transitions", reason)
    used, total = whole["transitions"][0], len(view.inputs.tables["transitions"])
    name = "all transitions" if used == total else f"{used:,} of {total:,} transitions"
    everything = [*quartiles, (name, style.INK, {})]
    panels = {}
    if controlled:
        panels["less the shuffled control"] = "value", everything
    if quartiles:
        panels["the study, by time"] = "observed", everything
    for name, wanted in {"task": len(view.tasks) > 1, "group": view.groups}.items():
        lines = [line for line in view.lines(name == "group") if _enough(view, line[2])]
        if wanted and lines:
            panels[f"the study, by {name}"] = "observed", lines
    section.figure(
        "transition_profile",
        f"Performance around {counted(used, 'transition')}, less that of curves "
        "with none at the same position; the mean before the transition is 0."
        + (
            f" That leaves out {total - used:,} of the study's {total:,}, for which no other curve "
            f"of the task{' and group' if view.groups else ''} has a window at that position free "
            "of transitions."
            if used < total
            else ""
        )
        + (
            " In the shuffled control, each curve's pieces are joined in random order, with no "
            "jumps, and fitted again. Donner and Hardy subtract it, as in (b). Joining turns each "
            "recovery from a drop into a lasting gain, so (b) can stay below 0 when learners do "
            "recover: read recovery from (a)."
            if controlled
            else ""
        )
        + (f" Time is that spanned by the five {view.steps} on either side." if quartiles else ""),
        partial(_draw_profile, view, panels),
    )


def _enough(view: View, where: dict) -> bool:
    """Whether this line of the profile rests on enough transitions to draw."""
    counts = view.columns("profile", **({"quartile": None} | where))["transitions"]
    return bool(len(counts) and counts[0] >= FEWEST / 2)


def _draw_profile(view: View, panels: dict[str, tuple[str, list]]) -> Figure:
    figure, grid = style.panels(1 + len(panels), 3 if len(panels) in (2, 4) else 2, 3, sharey=True)
    whole = view.columns("profile", quartile=None)
    for name, text, colour, height in (
        ("observed", "this study", style.INK, 3),
        ("shuffled", "shuffled control", style.PALETTE[0], 2),
        ("smooth", "smooth control", style.PALETTE[4], 2),
    ):
        if not np.isnan(whole[name]).all():
            grid[0].plot(whole["offset"], whole[name], color=colour, label=text, zorder=height)
    for axes, (column, lines) in zip(grid[1:], panels.values(), strict=True):
        for text, colour, where in lines:
            part = view.columns("profile", **({"quartile": None} | where))
            axes.plot(part["offset"], part[column], color=colour, label=text, linewidth=1.2)
    titles = ["the study and its controls", *panels]
    for axes, letter, title in zip(grid, "abcde", titles, strict=False):
        _zero_line(axes)
        style.inset_legend(axes, "lower left")
        axes.set(
            title=f"({letter}) {title}", xlabel=f"{view.steps.capitalize()} from the transition"
        )
    figure.supylabel(f"Performance ({_unit(view)})")
    return figure


def _zero_line(axes: Axes) -> None:
    axes.axhline(0, color=style.PALE, linewidth=0.8, zorder=0)


def _draw_surpassing(view: View) -> Figure:
    figure, grid = style.panels(1 + bool(view.groups), height=2.6, sharey=True)
    for axes, by_group in zip(grid, (False, True), strict=False):
        lines = list(view.lines(by_group)) if by_group or len(view.tasks) > 1 else []
        for text, colour, where in [*lines, ("all transitions", style.INK, {})]:
            if len((part := view.columns("surpassing", **where))["share"]):
                axes.step(part["trials"], part["share"], where="post", color=colour, label=text)
        axes.axvline(SURPASS_WITHIN, color=style.PALE, linewidth=0.8, zorder=0)
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set(xlabel=f"{view.steps.capitalize()} since the transition", ylim=(0, 1.02))
        style.inset_legend(axes, "lower right")
    grid[0].set_ylabel("New pieces that have surpassed")
    return figure


def _gains(view: View, section: Section) -> None:
    section.figure(
        "gains",
        "The new piece's lead over the old one's extension. (a) Against the jump at the "
        "transition: means of equally many transitions, and least-squares lines. (b) Its mean "
        "after transitions that did and did not start with a drop. A piece shorter than the lag "
        "is extended too.",
        partial(_draw_gains, view),
    )
    view.table(
        section,
        f"The gain some {view.steps} later, against the jump. A negative r means that larger drops "
        "go with larger gains.",
        ["Lag", "r", "Slope", "p", "Mean gain after a drop", "otherwise"],
        (
            [
                *view.labels(row),
                *(str(row["lag"]), fixed(row["r"]), fixed(row["slope"]), p_value(row["log10_p"])),
                *(number(row["mean_after_drop"]), number(row["mean_after_rise"])),
            ]
            for row in view.rows("gains", **({} if len(view.tasks) <= 2 else {"task": None}))
        ),
    )


def _draw_gains(view: View) -> Figure:
    figure, (left, right) = style.panels(2, height=2.8)
    bins, fits = view.found.tables["gain_bins"], view.columns("gains")
    jump = bins["jump"].to_numpy()
    for at, lag in enumerate(GAIN_LAGS):
        colour, gain = style.colour(at), bins[f"gain_{lag}"].to_numpy()
        left.plot(jump, gain, "osD^"[at], color=colour, label=f"after {lag} {view.steps}")
        left.plot(jump, fits["intercept"][at] + fits["slope"][at] * jump, color=colour, lw=1)
    right.plot(fits["lag"], fits["mean_after_drop"], "o-", color=style.INK, label="after a drop")
    right.plot(fits["lag"], fits["mean_after_rise"], "s--", color=style.GREY, label="after no drop")
    left.set(title="(a)", xlabel=f"Jump ({_unit(view)})", ylabel=f"Gain ({_unit(view)})")
    since = f"{view.steps.capitalize()} since the transition"
    right.set(title="(b)", xlabel=since, xticks=GAIN_LAGS, ylabel="Mean gain")
    for axes in (left, right):
        _zero_line(axes)
        style.inset_legend(axes, "best")
    return figure

"""What happens at transitions, beside the controls: Donner & Hardy's Fig. 2."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import View, interval
from lcfit.reporting.wording import counted, fixed, number, p_value, percent
from lcfit.stages.controls import MAX_LENGTH, NOISE_BLOCK
from lcfit.stages.findings.changes import FEWEST
from lcfit.stages.transitions import GAIN_LAGS, SURPASS_WITHIN

HEADLINES = {
    "share_split": "Curves split",
    "share_drops": "Transitions that start with a drop",
    "share_surpassing": f"New piece ahead within {SURPASS_WITHIN} trials",
}
_MOST_LISTED = 40
_QUARTILES = {1: "shortest quarter", 2: "second", 3: "third", 4: "longest quarter"}


def transitions_section(view: View) -> Section:
    section = Section("Transitions")
    table = view.inputs.tables.get("transitions")
    if "sizes" in view and "piece_counts" not in view and not table:
        return section  # the section on pieces says why
    if table is None:
        section.left_out("Transitions and durations", "no transitions table was given")
        return section
    if view.has("controls", section, "The smooth-curve control"):
        _controls(view, section)
    if not len(table):
        section.left_out("Jumps, gains and durations", "no curve has a transition")
        return section
    if view.has("breaks", section, "Transitions at the start of sessions"):
        _breaks(view, section)
    if len(table) <= _MOST_LISTED:
        _listing(view, section)
    if view.has("profile", section, "The average curve around a transition"):
        _profile(view, section)
    if len(table) >= FEWEST:
        section.figure(
            "surpassing",
            "The share of new pieces that have passed the old piece's extension, by trials since the "
            f"transition. Those that start above it count at 0.{view.shown_note}",
            partial(_draw_surpassing, view),
        )
    if view.has("gains", section, "Later gains against the jump"):
        _gains(view, section)
    return section


def _controls(view: View, section: Section) -> None:
    drops, ahead = (
        [view.overall("controls", measure=name, source=arm) for arm in ("observed", "smooth")]
        for name in ("share_drops", "share_surpassing")
    )
    if drops[0]:
        count = drops[0]["n"]
        words = [
            percent(row["value"]) if count >= FEWEST else str(round(row["value"] * count))
            for row in (drops[0], ahead[0])
        ]
        text = (
            f"Of {counted(count, 'transition')}, {words[0]} began with a drop in performance, and in "
            f"{words[1]} the new piece was ahead of the old within {SURPASS_WITHIN} trials."
        )
        if drops[1] and drops[1]["n"] >= FEWEST:
            text += (
                f" False transitions in smooth curves give {percent(drops[1]['value'])} and "
                f"{percent(ahead[1]['value'])}."
            )
        section.findings.append(text)
    if view.settings.transitions.control_curves:
        section.paragraph(
            "Noise alone can make a smooth curve look piecewise, and such false transitions have "
            "drops and recoveries of their own. So each figure stands beside its value in a control: "
            "each learner's best single piece, plus that learner's own residuals drawn in runs of "
            f"{NOISE_BLOCK}, put through the same fit and selection. The control cannot mimic drifts "
            "that last longer than those runs.",
            f"Control curves stop at {MAX_LENGTH:,} scores, so they understate false splits in the "
            "study's longer ones." * (view.overall("sizes").get("longest", 0) > MAX_LENGTH),
        )
    rows = []
    for labels, found in view.pivot("controls", "measure", "source"):
        for source, name in (("observed", "this study"), ("smooth", "smooth control")):
            if split := found.get(("share_split", source)):
                cells = [interval(found.get((measure, source)), percent) for measure in HEADLINES]
                changes = found.get(("share_drops", source), {}).get("n", 0)
                rows.append(
                    [*labels, name, number(split["n"]), cells[0], number(changes), *cells[1:]]
                )
    split, *others = HEADLINES.values()
    section.table(
        "The headline figures, with 95% intervals, among curves long enough to split.",
        [*view.header, "Source", "Curves", split, "Transitions", *others],
        rows,
        len(view.header) + 1,
    )


def _breaks(view: View, section: Section) -> None:
    rows = []
    for kind in dict.fromkeys(view.columns("breaks")["kind"]):
        scores, found, change = (
            view.overall("breaks", kind=kind, measure=name)
            for name in ("share_of_scores", "share_of_transitions", "change")
        )
        rows.append([kind, percent(scores["value"], 1), interval(found, percent), interval(change)])
        least = found["low"] or (found["value"] if found["n"] >= FEWEST / 2 else 0)
        if least > 2 * scores["value"]:
            section.findings.append(
                f"Transitions cluster at breaks in practice: {percent(found['value'])} fall on the "
                f"first score after a {kind}, as only {percent(scores['value'], 1)} of scores do. "
                "They may reflect the break (a reset, warm-up or forgetting) and not a new strategy."
            )
    section.table(
        "Breaks in practice, with 95% intervals. The change is from the score before a break to the "
        f"one after ({_unit(view)}); negative is worse.",
        ["Break", "Scores that follow one", "Transitions that follow one", "Mean change"],
        rows,
    )


def _listing(view: View, section: Section) -> None:
    section.table(
        "Every transition. The jump and the gain are the new piece less the old one's extension, on "
        "the fitted scale; negative is worse.",
        ["Participant", "Task", "Trial", "Jump", "Trials to surpass", "Gain after 50"],
        (
            [row["participant"], row["task"], number(row["trial"]), number(row["jump"])]
            + ["never" if row["trials_to_surpass"] is None else number(row["trials_to_surpass"])]
            + [number(row["gain_50"])]
            for row in view.inputs.tables["transitions"].to_arrow().to_pylist()
        ),
        labels=2,
    )


def _unit(view: View) -> str:
    return view.inputs.facts["transitions"]["unit"]


def _profile(view: View, section: Section) -> None:
    whole = view.columns("profile", quartile=None)
    # With no transition found in the shuffled control, there is nothing to subtract.
    column = "observed" if np.isnan(whole["value"]).all() else "value"
    timed = view.found.tables["profile"]["quartile"].null_count < len(view.found.tables["profile"])
    if not timed:
        reason = (
            "there are too few transitions" if view.inputs.facts["scores"]["has_timestamps"] else ""
        )
        section.left_out(
            "Quartiles of time around transitions", reason or "there are no timestamps"
        )
    section.figure(
        "transition_profile",
        f"Performance around {counted(whole['transitions'][0], 'transition')}, less that of curves "
        "with none at the same position; the mean before the transition is 0. (a) The study and both "
        "controls. In the shuffled one, each curve's pieces are joined in random order, with no jumps, "
        "and fitted again. (b) The study"
        + (" less the shuffled control" if column == "value" else " alone, for want of a control")
        + (", by the time spanned by the five trials on either side." if timed else "."),
        partial(_draw_profile, view, column, timed),
    )


def _draw_profile(view: View, column: str, timed: bool) -> Figure:
    splits = {"task": len(view.tasks) > 1, "group": bool(view.groups)}
    extra = [name for name, wanted in splits.items() if wanted]
    figure, grid = style.panels(2 + len(extra), 3 if len(extra) == 1 else 2, 3, sharey=True)
    whole = view.columns("profile", quartile=None)
    overall = ("all transitions", style.INK, {"quartile": None})
    quartiles = [
        (f"time: {name}", style.colour(at - 1), {"quartile": at}) for at, name in _QUARTILES.items()
    ]
    for name, text, colour in (
        ("observed", "this study", style.INK),
        ("shuffled", "shuffled control", style.PALETTE[0]),
        ("smooth", "smooth control", style.PALETTE[4]),
    ):
        if not np.isnan(whole[name]).all():
            grid[0].plot(
                whole["offset"],
                whole[name],
                color=colour,
                label=text,
                zorder=2 + (name == "observed"),
            )
    sets = [[*quartiles * timed, overall], *(list(view.lines(name == "group")) for name in extra)]
    for axes, lines in zip(grid[1:], sets, strict=True):
        for text, colour, where in lines:
            part = view.columns("profile", **({"quartile": None} | where))
            if len(part["offset"]):
                axes.plot(part["offset"], part[column], color=colour, label=text, linewidth=1.2)
    main = "less the shuffled control" if column == "value" else "the study"
    titles = ["with its controls", main, *(f"as (b), by {name}" for name in extra)]
    for axes, letter, title in zip(grid, "abcd", titles, strict=False):
        _zero_line(axes)
        style.inset_legend(axes, "lower left")
        axes.set(title=f"({letter}) {title}", xlabel="Trials from the transition")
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
        axes.set(xlabel="Trials since the transition", ylim=(0, 1.02))
        style.inset_legend(axes, "lower right")
    grid[0].set_ylabel("New pieces that have surpassed")
    return figure


def _gains(view: View, section: Section) -> None:
    section.figure(
        "gains",
        "The new piece's lead over the old one's extension. (a) Against the jump at the transition: "
        "means of equally many transitions, and least-squares lines. (b) Its mean after transitions "
        "that did and did not start with a drop. A piece shorter than the lag is extended too.",
        partial(_draw_gains, view),
    )
    view.table(
        section,
        "The later gain against the jump. A negative r means that larger drops precede larger gains.",
        ["Trials later", "r", "Slope", "p", "Mean gain after a drop", "otherwise"],
        (
            [*view.labels(row), str(row["lag"]), fixed(row["r"]), fixed(row["slope"])]
            + [
                p_value(row["log10_p"]),
                number(row["mean_after_drop"]),
                number(row["mean_after_rise"]),
            ]
            for row in view.rows("gains", **({} if len(view.tasks) <= 2 else {"task": None}))
        ),
    )


def _draw_gains(view: View) -> Figure:
    figure, (left, right) = style.panels(2, height=2.8)
    bins, fits = view.found.tables["gain_bins"], view.columns("gains")
    jump = bins["jump"].to_numpy()
    for at, lag in enumerate(GAIN_LAGS):
        look = {"color": style.colour(at), "marker": "osD^"[at], "linestyle": ""}
        left.plot(jump, bins[f"gain_{lag}"].to_numpy(), label=f"after {lag} trials", **look)
        left.plot(jump, fits["intercept"][at] + fits["slope"][at] * jump, color=look["color"], lw=1)
    right.plot(fits["lag"], fits["mean_after_drop"], "o-", color=style.INK, label="after a drop")
    right.plot(fits["lag"], fits["mean_after_rise"], "s--", color=style.GREY, label="after no drop")
    left.set(title="(a)", xlabel=f"Jump ({_unit(view)})", ylabel=f"Gain ({_unit(view)})")
    right.set(
        title="(b)", xlabel="Trials since the transition", xticks=GAIN_LAGS, ylabel="Mean gain"
    )
    for axes in (left, right):
        _zero_line(axes)
        style.inset_legend(axes, "best")
    return figure

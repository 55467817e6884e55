"""How long pieces last, and how they differ in turn: Donner & Hardy's Figs. 3 and 4."""

from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lcfit.findings.changes import FEWEST
from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import FORMULAS, View
from lcfit.reporting.wording import counted, number

_PARAMETERS = {
    "end_level": "Level at the piece's end",
    "u": "Asymptote u",
    "asinh(a)": "Slope, asinh a",
    "log10(-c)": "Power, log₁₀(−c)",
    "log10(d)": "Delay, log₁₀ d",
    "log10(r)": "Rate, log₁₀ r",
}


def durations_section(view: View) -> Section:
    section = Section("The pieces")
    if "first_pieces" in view:
        _durations(view, section)
    if "first_pieces" in view or "parameters" in view:
        _parameters(view, section)
    return section


def _durations(view: View, section: Section) -> None:
    trials, days = (view.overall("first_pieces", unit=u, quantile=0.5) for u in ("trials", "days"))
    if trials["curves"] >= FEWEST / 2 and not view.chance_splits:
        section.findings.append(
            f"In the {trials['curves']:,} curves with several pieces, the first lasted a median of "
            f"{number(trials['duration'])} {view.steps}"
            + (f" and {number(days['duration'])} days." if days else ".")
        )
    rows = []
    for labels, found in view.pivot("first_pieces", "unit", quantile=0.5):
        medians = [found.get((unit,), {}).get("duration") for unit in ("trials", "days")]
        rows.append(
            [*labels, number(found["trials",]["curves"]), *map(number, medians[: 1 + bool(days)])]
        )
    caption = "The median duration of the first piece, in curves with several."
    view.table(
        section, caption, ["Curves", view.steps.capitalize(), *(["Days"] if days else [])], rows
    )
    if not days:
        section.left_out("Durations in days", "there are no timestamps")
    if view.has("duration_changes", section, "Distributions of durations"):
        section.figure(
            "durations",
            f"Durations of the first piece in {counted(trials['curves'], 'curve')} with several, "
            "and (last panel) each later piece's length less that of the one before, where there "
            f"are {FEWEST} or more. No piece has under {view.settings.fit.min_window} scores, and "
            f"a curve's last piece ends only because the data do.{view.shown_note}",
            partial(_draw_durations, view, ["trials", "days"] if days else ["trials"]),
        )


def _draw_durations(view: View, units: list[str]) -> Figure:
    sets = [[*view.lines()] if len(view.tasks) > 1 else []]
    if view.groups:
        sets = [*filter(None, sets), [*view.lines(by_group=True)]]
    width = len(units) + 1
    figure, grid = style.panels(width * len(sets), width)
    for at, lines in enumerate(sets):
        *firsts, changes = grid[at * width : (at + 1) * width]
        for text, colour, where in [*lines, ("all curves", style.INK, {})]:
            for axes, unit in zip(firsts, units, strict=True):
                if len((part := view.columns("first_pieces", unit=unit, **where))["duration"]):
                    axes.plot(part["duration"], part["quantile"], color=colour, label=text)
            part = view.columns("duration_changes", **where)
            changes.plot(part["change"], part["density"], color=colour)
        for axes, unit in zip(firsts, units, strict=True):
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
            name = view.steps if unit == "trials" else unit
            axes.set(xlabel=f"First piece ({name})", ylabel="Cumulative share", xlim=(0, None))
        changes.set(xlabel=f"Change in length ({view.steps})", ylabel="Density", ylim=(0, None))
        if lines:
            style.inset_legend(firsts[0], "lower right")
    return figure


def _parameters(view: View, section: Section) -> None:
    if not view.has("parameters", section, "Parameters of the first, second... piece"):
        return
    row = view.found.tables["piece_means"].slice(0, 1).to_pylist()[0]
    task = f" in {view.task_label(row)[0]}" if row["task"] != view.everyone["task"] else ""
    section.figure(
        "parameters",
        f"The {row['curves']:,} curves{task} with exactly {row['n_pieces']} pieces: the level at "
        f"which each piece ends, the parameters of f(t) = {FORMULAS[view.settings.fit.model]}, and "
        "(last panel) the mean fitted piece. u and a mean nothing unless the asymptote is "
        f"identified, so they are drawn only for such pieces, where there are {FEWEST} or more. "
        "Peaks at the ends are fits on a bound; far tails are cut.",
        partial(_draw_parameters, view, row["n_pieces"]),
    )


def _draw_parameters(view: View, count: int) -> Figure:
    names = view.found.tables["parameters"]["parameter"].unique().to_pylist()
    figure, (*grid, means) = style.panels(len(names) + 1, 2 if len(names) == 3 else 3, 2.2)
    key = {}
    for piece in range(1, count + 1):
        colour = style.colour(piece - 1)
        for axes, name in zip(grid, names, strict=True):
            part = view.select("parameters", {"parameter": name, "piece": piece})
            axes.plot(part["x"], part["density"], color=colour)
        part = view.select("piece_means", {"piece": piece})
        (key[f"piece {piece}"],) = means.plot(part["t"], part["value"], color=colour)
    for axes, name in zip(grid, names, strict=True):
        axes.set(xlabel=_PARAMETERS[name], ylabel="Density", ylim=(0, None))
    means.set(xlabel=f"{view.steps.capitalize()} into the piece", ylabel="Mean fitted score")
    style.legend(figure, key)
    return figure

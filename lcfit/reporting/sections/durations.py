"""How long pieces last, and how they differ in turn: Donner & Hardy's Figs. 3 and 4."""

from functools import partial

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.sections.view import View
from lcfit.reporting.wording import counted, number
from lcfit.stages.findings.changes import FEWEST

_PARAMETERS = {
    "u": "Asymptote u",
    "a": "Slope a",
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
    if trials["curves"] > 1:
        section.findings.append(
            f"Where there were several pieces, the first lasted a median of "
            f"{number(trials['duration'])} trials"
            + (f" and {number(days['duration'])} days." if days else ".")
        )
    rows = []
    for labels, found in view.pivot("first_pieces", "unit", quantile=0.5):
        medians = [found.get((unit,), {}).get("duration") for unit in ("trials", "days")]
        rows.append(
            [*labels, number(found["trials",]["curves"]), *map(number, medians[: 1 + bool(days)])]
        )
    caption = "The median duration of the first piece, in curves with several."
    view.table(section, caption, ["Curves", "Trials", *["Days"] * bool(days)], rows)
    if not days:
        section.left_out("Durations in days", "there are no timestamps")
    if view.has("duration_changes", section, "Distributions of durations"):
        section.figure(
            "durations",
            f"Durations of the first piece in {counted(trials['curves'], 'curve')} with several, and "
            "(last panel) each later piece's length less that of the one before, where there are "
            f"{FEWEST} or more. No piece is shorter than {view.settings.fit.min_window} trials, and "
            f"a curve's last piece ends only because the data do.{view.shown_note}",
            partial(_draw_durations, view, ["trials", "days"] if days else ["trials"]),
        )


def _draw_durations(view: View, units: list[str]) -> Figure:
    figure, (*firsts, changes) = style.panels(len(units) + 1)
    lines = [*view.lines()] if len(view.tasks) > 1 else []
    key = {}
    for text, colour, where in [*lines, *[("all tasks", style.INK, {})]]:
        for axes, unit in zip(firsts, units, strict=True):
            part = view.columns("first_pieces", unit=unit, **where)
            (key[text],) = axes.plot(part["duration"], part["quantile"], color=colour)
        part = view.columns("duration_changes", **where)
        changes.plot(part["change"], part["density"], color=colour)
    for axes, unit in zip(firsts, units, strict=True):
        axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axes.set(xlabel=f"First piece ({unit})", ylabel="Cumulative share", xlim=(0, None))
    changes.set(xlabel="Change in length (trials)", ylabel="Density", ylim=(0, None))
    if lines:
        style.legend(figure, key, 5)
    return figure


def _parameters(view: View, section: Section) -> None:
    if not view.has("parameters", section, "Parameters of the first, second... piece"):
        return
    row = view.found.tables["piece_means"].slice(0, 1).to_pylist()[0]
    task = f" in {row['task']}" if row["task"] != view.everyone["task"] else ""
    identified = {part["pieces"] for part in view.rows("parameters", parameter="u")}
    section.figure(
        "parameters",
        f"The {row['curves']:,} curves{task} with exactly {row['n_pieces']} pieces: distributions of "
        "the parameters of f(t) = u − a·exp(−rt)·(t + d)^c, and (last panel) the mean fitted piece. "
        + (
            "u and a are shown only for pieces whose asymptote is identified "
            f"(at most {max(identified):,} in any line). "
            if identified
            else "Too few pieces have an identified asymptote to show u and a. "
        )
        + "Peaks at the ends are fits on a bound; far tails are cut.",
        partial(_draw_parameters, view, row["n_pieces"]),
    )


def _draw_parameters(view: View, count: int) -> Figure:
    names = view.found.tables["parameters"]["parameter"].unique().to_pylist()
    figure, (*grid, means) = style.panels(len(names) + 1, 2 if len(names) == 3 else 3, 2.2)
    key = {}
    for piece in range(1, count + 1):
        look = {"color": style.colour(piece - 1)}
        for axes, name in zip(grid, names, strict=True):
            part = view.select("parameters", {"parameter": name, "piece": piece})
            axes.plot(part["x"].to_numpy(), part["density"].to_numpy(), **look)
        part = view.select("piece_means", {"piece": piece})
        (key[f"piece {piece}"],) = means.plot(
            part["t"].to_numpy(), part["value"].to_numpy(), **look
        )
    for axes, name in zip(grid, names, strict=True):
        axes.set(xlabel=_PARAMETERS[name], ylabel="Density", ylim=(0, None))
    means.set(xlabel="Trial within the piece", ylabel="Mean fitted score")
    style.legend(figure, key)
    return figure

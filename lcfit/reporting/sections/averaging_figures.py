"""The figures on averaging. Each takes a row for each panel, with a list in each measure."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from lcfit.reporting.sections.averaging_verdicts import Row, cohort_name, kind_name
from lcfit.reporting.style import GREY, INK, PALE, colour, label, legend, log_scale, panels
from lcfit.stages.average.average_rows import ACROSS_PEOPLE, METHODS

Draw = Callable[[list[Row]], Figure]

_FORMS = {"exponential": colour(0), "power": colour(1)}
_THINNING = np.linspace(0, 1, 500) ** 2
_MOST_DOTS = 300


def shares(cohorts: list[Row]) -> Figure:
    figure, grid = _by_kind(cohorts)
    marks = {}
    for axes, place, row in grid:
        across, share = row["method"] in ACROSS_PEOPLE, row["share_exponential"]
        what = "Across people" if across else "Within curves" if row["size"] else "Not averaged"
        shade = colour(3) if across else colour(2) if row["size"] else INK
        if row["exponential"] + row["power"] > 1:
            axes.plot([row["share_low"], row["share_high"]], [place, place], color=shade)
        style: Row = {"marker": "X", "markersize": 8} if row["reverses"] else {"marker": "o"}
        axes.plot(share, place, color=shade, linestyle="", **style)
        marks[what] = Line2D([], [], color=shade, marker="o")
        if row["reverses"]:
            marks["Reversed"] = Line2D([], [], color=GREY, linestyle="", **style)
        if (chance := row["share_if_power"]) is not None:
            marks["If power"] = axes.plot(chance, place, "|", color=_FORMS["power"], mew=2, ms=9)[0]
    for axes in figure.axes:
        axes.axvline(0.5, color=PALE, zorder=0)
        axes.set(xlim=(-0.07, 1.07), xticks=[0, 0.5, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("Favour the exponential")
    legend(figure, marks, columns=5 if len(cohorts) > 1 else 3)
    return figure


def r_squared(cohorts: list[Row]) -> Figure:
    figure, grid = _by_kind(cohorts)
    marks = {}
    for axes, place, row in grid:
        for (form, shade), nudge, marker in zip(_FORMS.items(), (-0.15, 0.15), "os", strict=True):
            value = row[f"r_squared_{form}"]
            marks[form.capitalize()] = axes.plot(value, place + nudge, marker, color=shade)[0]
    for axes in figure.axes:
        axes.set_xlabel("Mean R²")
    legend(figure, marks)
    return figure


def _by_kind(cohorts: list[Row]) -> tuple[Figure, list[tuple[Axes, int, Row]]]:
    """Panels with a line for each kind of averaging, and each summary row with its place."""
    rows = [list(_unlisted(cohort)) for cohort in cohorts]
    ordered = sorted(
        (row for some in rows for row in some), key=lambda r: METHODS.index(r["method"])
    )
    kinds = list(dict.fromkeys(map(kind_name, ordered)))
    figure, grid = _titled(cohorts, height=0.9 + 0.18 * len(kinds), sharex=True, sharey=True)
    grid[0].set(yticks=range(len(kinds)), yticklabels=kinds, ylim=(len(kinds) - 0.4, -0.6))
    for axes in grid:
        axes.grid(axis="y", color=PALE, linewidth=0.3)
        axes.tick_params(labelbottom=True)
    placed = zip(grid, rows, strict=True)
    return figure, [(axes, kinds.index(kind_name(r)), r) for axes, some in placed for r in some]


def _unlisted(cohort: Row) -> Iterator[Row]:
    measures = {name: values for name, values in cohort.items() if isinstance(values, list)}
    for values in zip(*measures.values(), strict=True):
        yield dict(zip(measures, values, strict=True))


def _titled(cohorts: list[Row], **layout: Any) -> tuple[Figure, list[Axes]]:
    figure, grid = panels(len(cohorts), columns=3 if len(cohorts) in (5, 6) else 4, **layout)
    for axes, cohort in zip(grid, cohorts, strict=True):
        axes.set_title(label(cohort_name(cohort)))
    return figure, grid


def against_mean(measure: str, cohorts: list[Row]) -> Figure:
    figure, grid = _titled(cohorts, height=3)
    for axes, cohort in zip(grid, cohorts, strict=True):
        people = len(set(cohort["participant"]))
        mean, value, trend = (
            np.reshape(cohort[n], (people, -1)) for n in ("mean", "value", "trend")
        )
        order, shades = np.argsort(mean[0]), [colour(person) for person in range(people)]
        for person in range(0, people, -(-value.size // _MOST_DOTS)):
            axes.plot(mean[person], value[person], ".", color=shades[person], alpha=0.4, ms=3)
        lines = np.stack([mean[:, order], trend[:, order]], axis=-1)
        axes.add_collection(LineCollection(list(lines), colors=shades, linewidths=0.9, alpha=0.8))
        axes.autoscale_view()
    figure.supxlabel(f"Mean {label(measure)} across people")
    figure.supylabel(f"One person's {label(measure)}")
    return figure


def relative_rates(cohorts: list[Row]) -> Figure:
    figure, grid = _titled(cohorts)
    for axes, cohort in zip(grid, cohorts, strict=True):
        people, x, rates = (np.array(cohort[n]) for n in ("participant", "x", "relative_rate"))
        for index, person in enumerate(np.unique(people)):
            own = people == person
            axes.plot(x[own], rates[own], "o-", color=colour(index), linewidth=1, ms=2.5)
        log_scale(axes.xaxis)
        log_scale(axes.yaxis)
    figure.supxlabel("Practice")
    figure.supylabel("Relative learning rate")
    return figure


def mean_curves(cohorts: list[Row]) -> Figure:
    figure, grid = _titled(cohorts)
    marks = {}
    for axes, cohort in zip(grid, cohorts, strict=True):
        # The fits part most at the start, so points thin out with practice.
        shown = np.unique(np.rint(_THINNING * (len(cohort["x"]) - 1)).astype(int))
        x, mean = (np.take(cohort[name], shown) for name in ("x", "value"))
        marks["Mean"] = axes.plot(x, mean, color=GREY, linewidth=0.7)[0]
        for (form, shade), model, dashes in zip(
            _FORMS.items(), ("exponential", "power3"), ("-", "--"), strict=True
        ):
            fit = np.take(cohort[model], shown)
            marks[form.capitalize()] = axes.plot(x, fit, dashes, color=shade)[0]
        axes.set_xlabel("Practice")
    figure.supylabel("Mean raw value")
    legend(figure, marks)
    return figure

"""The figures of `pool`'s answers."""

import math
from itertools import groupby
from operator import itemgetter

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lcfit.numerics.population.forms import STRONG_ODDS
from lcfit.reporting import style
from lcfit.reporting.sections.view import View
from lcfit.study.summaries import Row

MOST_COMPARISONS = 16
_FARTHEST_ODDS = 6  # powers of ten


def curves(view: View) -> Figure:
    tasks = [task for task in view.shown_tasks if len(view.select("fitted_curves", {"task": task}))]
    figure, grid = style.panels(max(len(tasks), 1), height=3.0)
    lines = list(view.lines(by_group=True)) or [("", style.PALETTE[0], {})]
    for axes, task in zip(grid, tasks, strict=False):
        rising = True
        for name, colour, where in lines:
            if task in view.unfit:
                means = view.columns("mean_scores", task=task, **where)
                trial, value = means["trial"], means["value"]
                axes.plot(trial, value, "o-", color=colour, ms=3.5, lw=1, label=name or None)
                continue
            own = view.select("fitted_curves", {"task": task} | where).to_pylist()
            for person, rows in groupby(own, lambda row: row["participant"]):
                trial, value = np.array([(row["trial"], row["value"]) for row in rows]).T
                if person is None:
                    axes.plot(trial, value, color=colour, lw=2.2, zorder=3, label=name or None)
                    rising = value[-1] > value[0]
                else:
                    axes.plot(trial, value, color=colour, lw=0.6, alpha=0.25)
            if "mean_scores" in view:
                means = view.columns("mean_scores", task=task, **where)
                look: Row = {"color": colour, "mec": "white", "mew": 0.5, "zorder": 4}
                axes.plot(means["trial"], means["value"], "o", ms=4.5, **look)
        if view.groups:
            corner = "lower right" if rising else "upper right"
            style.inset_legend(axes, "best" if task in view.unfit else corner)
        column = style.label(view.column)
        axes.set(title=view.title(task), xlabel=view.practice.capitalize(), ylabel=column)
    return figure


def contrasts(view: View, rows: list[Row], level: float) -> Figure:
    sides = itemgetter("task", "factor", "level", "against")
    found = [list(own) for _, own in groupby(rows, sides)]
    clearest = sorted(range(len(found)), key=lambda at: min(r["p_adjusted"] for r in found[at]))
    shown = [found[at] for at in sorted(clearest[:MOST_COMPARISONS])]
    column = style.label(view.column)
    titles = {
        "initial": f"Initial {column}:\ndifference",
        "final": f"Final {column}:\ndifference",
        "change": "Change:\ndifference",
        "half_time": "Half-time:\nratio",
    }
    measures = [name for name in titles if any(r["measure"] == name for own in shown for r in own)]
    figure, grid = style.panels(len(measures), len(measures), 0.9 + 0.25 * len(shown), sharey=True)
    for axes, measure in zip(grid, measures, strict=True):
        for at, own in enumerate(shown):
            for row in (row for row in own if row["measure"] == measure):
                fill = style.PALETTE[0] if row["p_adjusted"] <= level else "white"
                axes.plot([row["low"], row["high"]], [at, at], color=style.PALETTE[0])
                axes.plot([row["value"]], [at], "o", color=style.PALETTE[0], mfc=fill, ms=6)
        axes.axvline(1 if measure == "half_time" else 0, color=style.GREY, lw=0.8)
        axes.set_yticks(range(len(shown)), [style.label(own[0]["label"]) for own in shown])
        axes.set(xlabel=titles[measure], ylim=(len(shown) - 0.4, -0.6))
        axes.xaxis.set_major_locator(MaxNLocator(3))
        if measure == "half_time":
            low, high = axes.dataLim.intervalx
            axes.set_xlim(min(low, 0.5) / 1.1, max(high, 2) * 1.1)
            style.log_scale(axes.xaxis)
    return figure


def forms(view: View, rows: list[Row]) -> Figure:
    figure, (axes,) = style.panels(1, height=0.6 + 0.28 * len(rows))
    band = math.log10(STRONG_ODDS)
    axes.axvspan(-band, band, color=style.PALE, alpha=0.5, lw=0)
    for at, row in enumerate(rows):
        place = max(-_FARTHEST_ODDS, min(row["log10_odds"], _FARTHEST_ODDS))
        mark = "o" if place == row["log10_odds"] else (">" if place > 0 else "<")
        axes.plot([0, place], [at, at], color=style.PALETTE[0])
        axes.plot([place], [at], mark, color=style.PALETTE[0], ms=7)
    names = [", ".join(filter(None, [view.title(r["task"]), r["of"]])) for r in rows]
    axes.set_yticks(range(len(rows)), names)
    powers = range(-_FARTHEST_ODDS, _FARTHEST_ODDS + 1, 2)
    axes.set_xticks(powers, [f"{10 ** abs(power):,}" for power in powers], fontsize=8)
    axes.set(xlim=(-_FARTHEST_ODDS - 0.5, _FARTHEST_ODDS + 0.5), ylim=(len(rows) - 0.4, -0.6))
    axes.set_xlabel("Odds on the exponential (left) or a power law (right)")
    return figure

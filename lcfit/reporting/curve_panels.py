"""Single curves, a panel for each: the figure of `plot`, and the report's examples."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lcfit.findings.traces import CHANCE_BINS, Trace
from lcfit.reporting import style
from lcfit.reporting.wording import counted

_LEVEL, _FUTURE, _EXPECTED, _CHANGE = (style.PALETTE[at] for at in (0, 2, 3, 4))
_CERTAIN = 0.15  # the height of a sure transition's bar, as a share of the panel's
_LEAST_CHANCE = 0.02
_FEW_BREAKS = 24
_FEW_DOTS = 120


def draw_traces(curves: Sequence[Trace], tasks: Mapping[str, str], measure: str) -> Figure:
    """`tasks` has the name of each task in the study, and `measure` that of the scores' column."""
    columns = 2 if len(curves) == 4 else 3
    figure, grid = style.panels(len(curves), columns, 2.3 if len(curves) > 2 else 3, wide=True)
    key: dict[str, Artist] = {}
    for at, (axes, trace) in enumerate(zip(grid, curves, strict=True)):
        low, high = trace.limits
        for draw in (_scores, _levels, _changes, _future):
            key |= draw(axes, trace)
        who = trace.participant + (f" ({trace.group})" if trace.group else "")
        about = [style.label(tasks[trace.task])] if len(tasks) > 1 else []
        about += [counted(len(trace.starts) + 1, "piece") if trace.levels else "not fitted"]
        about += [f"means of {trace.block:,}"] if trace.block > 1 else []
        axes.set(title=f"{style.label(who)}\n{', '.join(about)}", xlabel="Trial")
        axes.set_ylim(low - 0.08 * (high - low), high + 0.05 * (high - low))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        if at % columns == 0:
            axes.set_ylabel(style.label(measure))
    style.legend(figure, key, 4)
    return figure


def _scores(axes: Axes, trace: Trace) -> dict[str, Artist]:
    key: dict[str, Artist] = {}
    size = 5.5 if trace.scores.shape[1] <= _FEW_DOTS else 3.5
    dot = {"marker": ".", "ms": size, "mew": 0}
    cross = {"color": "black", "mew": 0.7, "ms": 3.5}
    (low, high), (trial, value) = trace.limits, trace.outliers
    pinned = np.stack([trial, value.clip(low, high)])
    for name, points, look in (
        ("block mean" if trace.block > 1 else "score", trace.scores, dot | {"color": "#666666"}),
        ("not used", trace.unused, dot | {"color": style.PALE}),
        ("removed as an outlier", pinned[:, pinned[1] == value], cross | {"marker": "x"}),
        (
            "outlier above the panel",
            pinned[:, value > high],
            cross | {"marker": "^", "mfc": "none"},
        ),
        ("outlier below the panel", pinned[:, value < low], cross | {"marker": "v", "mfc": "none"}),
    ):
        if points.size:
            dense = points.shape[1] > style.MOST_VECTOR_POINTS
            (key[name],) = axes.plot(
                *points, linestyle="", rasterized=dense, **cast(dict[str, Any], look)
            )
    if len(trace.breaks):
        start = 0 if len(trace.breaks) <= _FEW_BREAKS else 0.96
        place = axes.get_xaxis_transform()
        axes.vlines(trace.breaks, start, 1, "#BBBBBB", lw=0.6, transform=place, zorder=0.5)
        key["session break"] = Line2D([], [], color="#999999", marker="|", ms=9, linestyle="")
    return key


def _levels(axes: Axes, trace: Trace) -> dict[str, Artist]:
    key: dict[str, Artist] = {}
    if trace.expected.size:
        (key["with warm-ups and adjustments"],) = axes.plot(
            *trace.expected, color=_EXPECTED, lw=0.7
        )
    if trace.levels:
        apart = np.full((4, 1), np.nan)
        trial, value, low, high = np.hstack([part for own in trace.levels for part in (own, apart)])
        (key["fitted level"],) = axes.plot(trial, value, color=_LEVEL, lw=1.8, zorder=4)
        key["95% band of the level"] = axes.fill_between(
            trial, low, high, color=_LEVEL, alpha=0.25, lw=0, zorder=3
        )
    return key


def _changes(axes: Axes, trace: Trace) -> dict[str, Artist]:
    key: dict[str, Artist] = {}
    for _, low, high in trace.starts:
        key["95% interval of a transition"] = axes.axvspan(
            low, high, color=_CHANGE, alpha=0.25, linewidth=1, zorder=0
        )
    if trace.chances.max() >= _LEAST_CHANCE:
        key["chance of a transition"] = axes.fill_between(
            np.linspace(*trace.span, CHANCE_BINS + 1).repeat(2)[1:-1],
            _CERTAIN * trace.chances.repeat(2),
            color=style.PALETTE[1],
            lw=0,
            transform=axes.get_xaxis_transform(),
        )
    return key


def _future(axes: Axes, trace: Trace) -> dict[str, Artist]:
    if trace.future is None:
        return {}
    future = trace.future
    if future.shape[1] == 1:  # a band needs a width
        future = future.repeat(2, axis=1)
        future[0] += np.array([-0.5, 0.5]) * trace.step
    trial, value, low, high, *single = future
    key: dict[str, Artist] = {
        "forecast level": axes.plot(trial, value, "--", color=_FUTURE, lw=1.8)[0],
        "95% band of the forecast": axes.fill_between(
            trial, low, high, color=_FUTURE, alpha=0.3, lw=0
        ),
    }
    if trace.block == 1:
        key["95% of scores to come"] = axes.fill_between(
            trial, *single, color=_FUTURE, alpha=0.1, lw=0
        )
    return key

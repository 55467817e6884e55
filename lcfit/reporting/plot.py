"""`plot`: chosen learners' curves with their pieces, intervals and removed points."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lcfit.config import SettingsLike
from lcfit.errors import InputError
from lcfit.findings.traces import Trace, examples, traces
from lcfit.numerics.ragged import Array
from lcfit.reading import ScoresLike
from lcfit.reporting import style
from lcfit.reporting.wording import counted, listed, task_names
from lcfit.study.fitted import Study
from lcfit.study.scores import open_scores
from lcfit.tables.atomic import write_atomically
from lcfit.tables.table import TableLike, as_table

MAX_CURVES = 60
FORMATS = ("png", "svg", "pdf")

MOST_VECTOR_POINTS = 1500

_SAMPLE = 12


def plot(
    scores: ScoresLike,
    pieces: TableLike,
    output: str | Path,
    settings: SettingsLike = None,
    learners: Sequence[str] = (),
    tasks: Sequence[str] = (),
    sample: int | None = None,
) -> Path:
    """Draw every curve of `learners` in `tasks` (default: all), or a seeded `sample` of them.

    With no learner named, the sample has 12 curves. The output's suffix picks its format.
    """
    output = Path(output)
    form = output.suffix.lower().removeprefix(".")
    if form not in FORMATS:
        raise InputError(f"Cannot tell a format from {output}. End it in .png, .svg or .pdf.")
    chosen = as_table(pieces, "pieces")
    table, settings = open_scores(scores, settings, chosen)
    study = Study(table, chosen, settings)
    among = np.flatnonzero(_named(study, "participant", learners) & _named(study, "task", tasks))
    if not len(among):
        raise InputError("None of these learners has a curve in these tasks. Name others.")
    if sample is not None or not learners:
        among = examples(study, _SAMPLE if sample is None else sample, among)
    if not 0 < len(among) <= MAX_CURVES:
        raise InputError(
            f"That is {len(among):,} curves, and one figure holds 1 to {MAX_CURVES}. "
            "Choose fewer, or give --sample."
        )
    names = task_names(study.curves.tasks, settings.input.task)
    draw = partial(draw_traces, list(traces(study, among)), names)
    lost: set[str] = set()
    content = style.render(draw, form, lost=lost)[form]
    style.warn_of_lost(lost, "end the output's name in .svg")
    inputs = [source.path for source in (table, chosen) if source.path]
    given = [scores] if isinstance(scores, str) or not isinstance(scores, Sequence) else scores
    inputs += [Path(source) for source in given if isinstance(source, str | Path)]
    write_atomically({output: lambda path: path.write_bytes(content)}, inputs=inputs)
    return output


def _named(study: Study, column: str, names: Sequence[str]) -> Array:
    """A mask of the curves with one of these ids; all of them if there is none."""
    ids = study.curves.keys[column]
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    known = ids.unique().to_pylist()
    if absent := sorted(set(names) - set(known)):
        raise InputError(f"There is no {column} {absent[0]!r}. The study has {listed(known)}.")
    return pc.is_in(ids, pa.array(names or known)).to_numpy()


def draw_traces(curves: Sequence[Trace], tasks: Mapping[str, str]) -> Figure:
    """A panel for each curve. `tasks` has the name of each task in the study."""
    figure, grid = style.panels(len(curves), 2 if len(curves) == 4 else 3, 2.3)
    key: dict[str, Artist] = {}
    for axes, trace in zip(grid, curves, strict=True):
        for name, shown, look in (
            ("score", trace.kept, {"marker": ".", "ms": 3, "mew": 0, "color": "#666666"}),
            ("removed as an outlier", trace.outlier, {"marker": "x", "mew": 0.8, "color": "black"}),
            ("not used", ~(trace.kept | trace.outlier), {"marker": ".", "color": style.PALE}),
        ):
            if shown.any():
                dense = np.count_nonzero(shown) > MOST_VECTOR_POINTS
                points = trace.trial[shown], trace.value[shown]
                (key[name],) = axes.plot(*points, linestyle="", rasterized=dense, **look)
        for index, (trial, fitted) in enumerate(trace.pieces):
            pauses = np.flatnonzero(np.diff(trial) > trace.long_gap) + 1
            line = (np.insert(values.astype(float), pauses, np.nan) for values in (trial, fitted))
            axes.plot(*line, color=style.PALETTE[index % 4], linewidth=2)
            key["fitted piece"] = Line2D([], [], color=style.PALETTE[0], linewidth=2)
        for low, high in trace.intervals:
            band = axes.axvspan(low, high, color=style.PALETTE[4], alpha=0.2, linewidth=1, zorder=0)
            key["95% interval of a transition"] = band
        who = trace.participant + (f" ({trace.group})" if trace.group else "")
        fit = counted(len(trace.pieces), "piece") if trace.pieces else "not fitted"
        task = f"{style.label(tasks[trace.task])}, " if len(tasks) > 1 else ""
        title = f"{style.label(who)}\n{task}{fit}"
        axes.set(title=title, xlabel="Trial", ylabel=f"{trace.scale.capitalize()} score")
    style.legend(figure, key, 5 if len(curves) > 1 else 2)
    return figure

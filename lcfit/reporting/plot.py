"""`plot`: chosen learners' curves with their levels, transitions and forecasts."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config import SettingsLike
from lcfit.errors import InputError
from lcfit.findings.futures import made_afresh
from lcfit.findings.samples import examples
from lcfit.findings.traces import traces
from lcfit.numerics.ragged import Array
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike
from lcfit.reporting import style
from lcfit.reporting.curve_panels import draw_traces
from lcfit.reporting.wording import listed, task_names
from lcfit.study.fitted import Study
from lcfit.study.scores import open_scores
from lcfit.tables.atomic import write_atomically
from lcfit.tables.table import TableLike, as_table

MAX_CURVES = 60
FORMATS = ("png", "svg", "pdf")

_SAMPLE = 12


def plot(
    scores: ScoresLike,
    pieces: TableLike,
    output: str | Path,
    settings: SettingsLike = None,
    learners: Sequence[str] = (),
    tasks: Sequence[str] = (),
    sample: int | None = None,
    ahead: int | None = None,
    workers: WorkersLike = None,
) -> Path:
    """Draw every curve of `learners` in `tasks` (default: all), or a seeded `sample` of them.

    With no learner named, the sample has 12 curves. The output's suffix picks its format.
    Given `ahead`, each fitted curve goes on with its forecast for that many trials.
    """
    output = Path(output)
    form = output.suffix.lower().removeprefix(".")
    if form not in FORMATS:
        raise InputError(f"Cannot tell a format from {output}. End it in .png, .svg or .pdf.")
    chosen = as_table(pieces, "pieces")
    table, settings = open_scores(scores, settings, chosen)
    if ahead is not None:
        settings = settings.updated({"forecast.ahead": ahead})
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
    forecasts = None if ahead is None else made_afresh(study, among, as_workers(workers))
    measure = table.provenance.facts["scores"]["score_column"]
    draw = partial(draw_traces, list(traces(study, among, forecasts)), names, measure)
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

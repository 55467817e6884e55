"""`forecast`: each learner's level and scores over the next trials."""

import numpy as np
import pyarrow as pa

from lcfit.config import SettingsLike
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike
from lcfit.study.future import future_of
from lcfit.study.scores import Kept, open_scores, skipped, unfitted
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table, TableLike, as_table


def forecast(
    scores: ScoresLike,
    pieces: TableLike,
    settings: SettingsLike = None,
    workers: WorkersLike = None,
) -> Table:
    """A row for each curve and trial ahead, in the user's units, with 95% intervals.

    Beside it go `skipped` and, given `forecast.target`, `target`: the chance that the level gets
    there in time, and the median wait.
    """
    chosen = as_table(pieces, "pieces")
    table, settings = open_scores(scores, settings, chosen)
    kept, steps = Kept(table, settings, chosen), settings.forecast.ahead
    curves = kept.curves.locate(chosen.curves)
    columns = future_of(kept, curves, as_workers(workers))._asdict()
    reached, sides = columns.pop("reached"), {}
    if settings.forecast.target is not None:
        wait = pa.array((reached < 0.5).sum(axis=1) + 1, mask=reached[:, -1] < 0.5)
        sides["target"] = kept.curves.table(
            curves, {"probability": reached[:, -1].copy(), "trials": wait}
        )
    sides["skipped"] = skipped(table, unfitted(kept.curves.lengths, settings))
    ahead = {"ahead": np.tile(np.arange(1, steps + 1, dtype=np.int32), len(curves))}
    rows = kept.curves.table(
        curves.repeat(steps), ahead | {name: own.ravel() for name, own in columns.items()}
    )
    provenance = Provenance.derive("forecasts", settings, [table.provenance, chosen.provenance])
    return Table.of(rows, provenance, sides)

"""The accumulative prediction error against one piece: Donner & Hardy's Table 3."""

from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from lcfit.config.select_settings import PAPERS_FIRST
from lcfit.numerics.ragged import Array, sums
from lcfit.numerics.stats.estimates import ratio
from lcfit.stages.validate.next_scores import BASELINE
from lcfit.study.summaries import Row, Strata
from lcfit.tables.curves import Curves

SCHEMA = pa.schema(
    dict.fromkeys(("source", "task", "criterion"), pa.string())
    | dict.fromkeys(("curves", "predictions"), pa.int64())
    | dict.fromkeys(("one_piece_error", "error", "percent_change", "low", "high"), pa.float64())
)


def own_errors(forecasts: pa.Table) -> Iterator[Row]:
    """For each task and, if there are several, for all of them under a null task."""
    curves = _curves(forecasts)
    sets = Strata(curves).split(np.arange(len(curves)))
    for ids, members in sorted(sets, key=lambda found: found[0]["task"] is None):
        yield from _changes(forecasts, curves, members, {"source": "own"} | ids)


def simulated_errors(forecasts: pa.Table, truth: Curves) -> Iterator[Row]:
    """For the smooth curves (the paper's Sim1), and for the others (SimM)."""
    curves = _curves(forecasts)
    counts = truth.lengths[truth.locate(curves)]
    for source, among in {"sim1": counts == 1, "simm": counts > 1}.items():
        if among.any():
            yield from _changes(forecasts, curves, np.flatnonzero(among), {"source": source})


def _curves(forecasts: pa.Table) -> Curves:
    return Curves.find([forecasts.select(["participant", "task"])])


def _changes(forecasts: pa.Table, curves: Curves, members: Array, ids: Mapping) -> Iterator[Row]:
    """The change in the squared error summed over these curves, with its 95% interval.

    Tasks have their own units, so each counts by its number of predictions.
    """
    rows = np.repeat(np.isin(np.arange(len(curves)), members), curves.lengths)
    offsets, part = np.append(0, curves.lengths[members].cumsum()), forecasts.filter(rows)
    errors = {
        name: sums((part[name].to_numpy() - part["raw"].to_numpy()) ** 2, offsets)
        for name in (BASELINE, *PAPERS_FIRST)
    }
    baseline, lengths, strata = errors[BASELINE], np.diff(offsets), Strata(curves)
    person, task = strata.person[members], np.unique(strata.task[members], return_inverse=True)[1]
    units = (np.bincount(task, baseline) / np.bincount(task, lengths))[task]
    used = units > 0
    for name in PAPERS_FIRST:
        row = {**ids, "criterion": name, "curves": len(members), "predictions": lengths.sum()}
        if task.max() == 0:
            row |= {"one_piece_error": baseline.sum(), "error": errors[name].sum()}
        if used.any():
            excess, base = (errors[name] - baseline)[used], baseline[used]
            weights = np.ones(len(base))
            found = ratio(
                100 * excess / units[used], base / units[used], weights, person[used], False
            )
            row |= {"percent_change": found.value, "low": found.low, "high": found.high}
        yield row

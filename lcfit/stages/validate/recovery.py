"""The criteria against the truth: Donner & Hardy's Table 2 and Fig. 2c."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcfit.config import Settings
from lcfit.config.select_settings import PAPERS_FIRST
from lcfit.numerics.ragged import Array, offsets_of, ranges
from lcfit.parallel import Workers
from lcfit.stages.clean import clean
from lcfit.stages.normalize import normalize
from lcfit.study.core import analyse
from lcfit.study.scores import Kept
from lcfit.tables.table import Table

NEAR = 10
"""A fitted transition is near a true one within this many trials."""

_MEASURES = ("ll", "e1", "e2", "er", "fp", "fn", "median_distance", "near")


class Recovery(NamedTuple):
    """A row for each criterion; for each pair of true and chosen counts; for each distance."""

    measures: pa.Table
    counts: pa.Table
    distances: pa.Table


def recovery(scores: Table, truth: Table, settings: Settings, workers: Workers) -> Recovery:
    """Take simulated scores through normalize, clean, fit and select, and compare with `truth`."""
    kept = Kept(clean(normalize(scores, settings, workers), settings, workers), settings)
    selection = analyse(kept.practice(), settings, workers, intervals=False)
    choice, fitted = selection.choice, selection.fitted
    true_counts, true_starts = truth.curves.lengths, truth.column("start")
    true, trials = true_counts[fitted], kept.column("trial").astype(np.int64)
    measures, counts, distances = [], [], []
    for name in PAPERS_FIRST:
        pieces = selection.pieces_by(name)
        later = pieces[(pieces["piece"] > 1) & (true_counts[pieces["curve"]] > 1)]
        starts = trials[kept.curves.offsets[later["curve"]] + later["start"]]
        apart = distances_to_nearest(later["curve"], starts, true_counts, true_starts)
        row = count_measures(true, choice.counts[name])
        if name in choice.log_weights:
            row |= weight_measures(
                true, choice.log_weights[name], selection.candidates.most[fitted]
            )
        if len(apart):
            row["median_distance"] = float(np.median(abs(apart)))
            row["near"] = _mean(abs(apart) <= NEAR)
        measures.append({"criterion": name, "curves": len(true), "transitions": len(apart)} | row)
        counts.append(_tally(name, "curves", true_pieces=true, n_pieces=choice.counts[name]))
        distances.append(_tally(name, "transitions", distance=apart))
    schema = pa.schema(
        {"criterion": pa.string(), "curves": pa.int64(), "transitions": pa.int64()}
        | dict.fromkeys(_MEASURES, pa.float64())
    )
    return Recovery(
        pa.Table.from_pylist(measures, schema),
        pa.concat_tables(counts),
        pa.concat_tables(distances),
    )


def count_measures(true: Array, chosen: Array) -> dict[str, float | None]:
    """E1, ER, FP and FN. As in the paper's table, FP is a share of the smooth curves alone, and FN
    of the others.
    """
    return {
        "e1": _mean((true - chosen) ** 2),
        "er": _mean(true != chosen),
        "fp": _mean(chosen[true == 1] > 1),
        "fn": _mean(chosen[true > 1] == 1),
    }


def weight_measures(true: Array, log_weights: Array, most: Array) -> dict[str, float | None]:
    """LL and E2, from the log Akaike weights of each curve's fits with 1 to `most` pieces.

    LL leaves out a curve whose true count was not among its fits, and so has no weight.
    """
    counts, firsts = ranges(1, most), offsets_of(most)[:-1]
    curve = np.repeat(np.arange(len(most)), most)
    expected = np.bincount(curve, counts * np.exp(log_weights), len(most))
    return {
        "ll": _mean(-log_weights[(firsts + true - 1)[true <= most]]),
        "e2": _mean((true - expected) ** 2),
    }


def distances_to_nearest(curve: Array, start: Array, counts: Array, true_starts: Array) -> Array:
    """Each fitted `start` less the nearest true transition of its curve, which must have one.

    `true_starts` has the starts of every true piece, and `counts` how many each curve has.
    """
    later = np.arange(1, max(counts.max(), 2))
    rows = offsets_of(counts)[curve, None] + np.minimum(later, counts[curve, None] - 1)
    apart = start[:, None] - true_starts[rows]
    return apart[np.arange(len(apart)), abs(apart).argmin(axis=1)]


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None


def _tally(criterion: str, total: str, **keys: Array) -> pa.Table:
    """How often each combination of `keys` occurs, in the column `total`."""
    stacked = np.column_stack(list(keys.values())).astype(np.int64)
    distinct, times = np.unique(stacked, axis=0, return_counts=True)
    names = pa.array([criterion] * len(times), pa.string())
    return pa.table({"criterion": names, **dict(zip(keys, distinct.T, strict=True)), total: times})

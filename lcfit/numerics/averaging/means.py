"""Means across people, numbered and cut as in Heathcote & Brown's Appendix A."""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.ragged import Array, Ragged, batches

_BATCH_SCORES = 1 << 16


class GeometricMean(NamedTuple):
    """`values` is NaN wherever any curve has no logarithm; `unusable` counts those by curve."""

    values: Array
    unusable: Array


def best_cut(lengths: Array) -> int:
    """The length that maximizes people x length, for two people or more; of equals, the shorter."""
    ordered = np.sort(lengths)
    kept = ordered * np.arange(len(ordered), 0, -1)
    return int(ordered[np.argmax(kept[: max(len(ordered) - 1, 1)])])


def openings(series: Ragged, curves: Array, length: int) -> Array:
    """The first `length` scores of each of these curves, in rows."""
    if not len(curves):
        return np.empty((0, length))
    values = np.ascontiguousarray(series.values)
    windows = np.ndarray(
        (len(values) - length + 1, length), values.dtype, values, 0, 2 * values.strides
    )
    return windows[series.offsets[curves]]


def arithmetic_mean(series: Ragged, curves: Array, length: int) -> Array:
    parts = batches(np.full(len(curves), length), _BATCH_SCORES)
    totals = [openings(series, curves[part], length).sum(axis=0) for part in parts]
    return np.sum(totals, axis=0) / len(curves)


def geometric_mean(
    series: Ragged, curves: Array, length: int, asymptotes: Array | None = None, side: float = 1
) -> GeometricMean:
    """With `asymptotes`, the shifted mean: their mean, plus that of the distances from them.

    `side` is 1 for curves above their asymptotes and -1 for those below. No distance from an
    asymptote of NaN has a logarithm.
    """
    asymptotes = np.zeros(len(curves)) if asymptotes is None else asymptotes
    total, unusable = np.zeros(length), np.zeros(len(curves), np.int64)
    for part in batches(np.full(len(curves), length), _BATCH_SCORES):
        distances = side * (openings(series, curves[part], length) - asymptotes[part, None])
        usable = distances > 0
        unusable[part] = length - np.count_nonzero(usable, axis=1)
        total[~usable.all(axis=0)] = np.nan
        whole = ~np.isnan(total)
        total[whole] += np.log(distances[:, whole]).sum(axis=0)
    return GeometricMean(asymptotes.mean() + side * np.exp(total / len(curves)), unusable)

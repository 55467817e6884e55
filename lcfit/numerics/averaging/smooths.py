"""Averages within a curve: blocks and moving windows (Heathcote & Brown, Equations 2 to 5).

Only whole blocks and windows count, so each average of an exponential is an exponential.
"""

from functools import lru_cache

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.ragged import Array, Ragged, offsets_of


def block_means(series: Ragged, width: int) -> Ragged:
    """The mean of each whole block of `width` scores."""
    return _filtered(series, boxcar_weights(width), width)


def moving_sums(series: Ragged, weights: Array) -> Ragged:
    """The weighted sum of each whole window. The first belongs at x = 1 + `lead_in(width)`."""
    return _filtered(series, weights, 1)


def lead_in(width: int) -> int:
    """Scores of a window before its x. As in Equation 4, an even window has one more after."""
    return (width - 1) // 2


def boxcar_weights(width: int) -> Array:
    return np.full(width, 1 / width)


def triangular_weights(width: int) -> Array:
    """In the ratios 1, 2, 3, 2, 1."""
    rising = np.arange(1, width + 1)
    weights = np.minimum(rising, rising[::-1])
    return weights / weights.sum()


@lru_cache
def local_line_weights(width: int) -> Array:
    """Two rows, for the level at x and the slope of a window's triangularly weighted line."""
    design = np.vander(np.arange(width) - lead_in(width), 2, increasing=True)
    weighted = design.T * triangular_weights(width)
    return np.linalg.solve(weighted @ design, weighted)


def power_block_bias(scale: float, exponent: float, width: int, blocks: int) -> Array:
    """For scale x^exponent: each block's mean, less the function at that block's centre."""
    trials = np.arange(1.0, blocks * width + 1).reshape(blocks, width)
    return scale * ((trials**exponent).mean(axis=1) - trials.mean(axis=1) ** exponent)


def _filtered(series: Ragged, weights: Array, step: int) -> Ragged:
    offsets = offsets_of(np.maximum((series.lengths - len(weights)) // step + 1, 0))
    values = np.empty(offsets[-1])
    _filter(series.values, series.offsets, weights, step, offsets, values)
    return Ragged(values, offsets)


@kernel
def _filter(
    values: Array, offsets: Array, weights: Array, step: int, out_offsets: Array, out: Array
) -> None:
    for curve in range(len(offsets) - 1):
        for point in range(out_offsets[curve + 1] - out_offsets[curve]):
            window = values[offsets[curve] + point * step :]
            total = 0.0
            for at in range(len(weights)):
                total += weights[at] * window[at]
            out[out_offsets[curve] + point] = total

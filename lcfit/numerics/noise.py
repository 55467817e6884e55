"""The measurement noise of a set of curves, from second differences (Donner & Hardy)."""

import math
from typing import NamedTuple

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.ragged import Array, Ragged


class Noise(NamedTuple):
    """σ², and the likelihood-ratio test that second differences have mean zero."""

    variance: float
    differences: int
    chi_squared: float
    p_value: float


def pooled_noise(series: Ragged) -> Noise:
    """σ² is the mean squared second difference over 6. It is 0 if no curve has three scores."""
    count, total, squares = _second_differences(series.values, series.offsets, 1).sum(axis=0)
    if squares == 0:
        return Noise(0.0, int(count), 0.0, 1.0)
    unexplained = max(1 - total**2 / (count * squares), np.finfo(float).eps)
    chi_squared = -count * math.log(unexplained)
    p_value = math.erfc(math.sqrt(chi_squared / 2))
    return Noise(float(squares / count / 6), int(count), float(chi_squared), p_value)


def curve_noise(series: Ragged, lag: int = 1) -> Array:
    """Each curve's own σ², from scores `lag` apart; 0 for a curve too short to have three such."""
    count, _, squares = _second_differences(series.values, series.offsets, lag).T
    return squares / np.maximum(count, 1) / 6


@kernel
def _second_differences(values: Array, offsets: Array, lag: int) -> Array:
    """For each curve: how many there are, their sum, and their sum of squares."""
    moments = np.empty((len(offsets) - 1, 3))
    for curve in range(len(moments)):
        scores = values[offsets[curve] : offsets[curve + 1]]
        total = squares = 0.0
        middle, last = scores[lag:], scores[2 * lag :]
        for at in range(len(last)):
            difference = scores[at] - 2 * middle[at] + last[at]
            total += difference
            squares += difference * difference
        moments[curve, 0] = len(last)
        moments[curve, 1] = total
        moments[curve, 2] = squares
    return moments

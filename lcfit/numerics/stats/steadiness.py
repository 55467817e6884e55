"""How far a task's noise is from steady and symmetric, on a given scale."""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges, sums

_SIDE = 3  # neighbours on each side give a score's level
_WILD = 4.5  # in a curve's own standard deviations


class Unsteadiness(NamedTuple):
    """In nats a score: what a steady Gaussian model loses, and what chance alone would show."""

    loss: float
    chance: float


def unsteadiness(series: Ragged) -> Unsteadiness:
    """From each score's distance to its neighbours' mean, in units of its own curve's.

    Skewness γ costs γ²/12, and a variance that grows by the share b for each standard deviation
    of the curve's level costs b²/4. On Gaussian noise, 2n times their sum is about χ² with 2
    degrees of freedom, whose 99th percentile gives `chance`.
    """
    lengths = (series.lengths - 2 * _SIDE).clip(min=0)
    at, offsets = ranges(series.offsets[:-1] + _SIDE, lengths), offsets_of(lengths)
    steps = [step for step in range(-_SIDE, _SIDE + 1) if step]
    near = np.sort([series.values[at + step] for step in steps], axis=0)
    level = near[1:-1].mean(axis=0)  # a wild neighbour is left out
    error = series.values[at] - level

    def standard(values: Array, used: Array) -> Array:
        count = sums(used, offsets).clip(min=1)
        values = values - (sums(values * used, offsets) / count).repeat(lengths)
        size = np.sqrt(sums(values**2 * used, offsets) / count)
        return values / np.where(size > 0, size, np.inf).repeat(lengths)

    used = np.ones(len(at), bool)
    for _ in range(3):
        used = np.abs(standard(error, used)) < _WILD
    error, level = standard(error, used)[used], standard(level, used)[used]
    if not error.any():
        return Unsteadiness(0.0, np.inf)
    loss = np.mean(error**3) ** 2 / 12 + np.mean(error**2 * level) ** 2 / 4
    return Unsteadiness(float(loss), 9.2 / 2 / len(error))

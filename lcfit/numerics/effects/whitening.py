"""Take a wandering level out of curves, so that least squares can measure what is left.

The level is a random walk, with a larger step at each break. That stands in for learning, wander
and transitions alike, so an effect is measured against the scores near it and not against a fit.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from lcfit.numerics.ragged import Array, Ragged, sums

_STEPS = (1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 100)
_SHIFTS = (0, 0.03, 0.1, 0.3, 1, 3, 10, 100)
_WILD = 6.0  # mean distances from the running median, which is about 4σ


class Walk(NamedTuple):
    """The variances of the level's step at any score, and its extra one at a break, over σ²."""

    step: float = 0.003
    shift: float = 0.1


class Whitener:
    """Turns scores into their errors of prediction, which are independent and of one variance.

    The steps between scores have a tridiagonal covariance, and this divides by its Cholesky factor.
    A curve's first score cannot be predicted, and gives 0.
    """

    def __init__(self, firsts: Array, breaks: Array, walk: Walk) -> None:
        variances = np.where(breaks, 2 + walk.step + walk.shift, 2 + walk.step)
        links = np.full(len(breaks) + 1, -1.0)
        links[firsts] = links[firsts + 1] = 0
        variances[firsts] = 1
        self.variances, below, _ = lapack.dpttrf(variances, links[1:-1])
        self._band = np.zeros((2, len(breaks)), order="F")
        self._band[1, :-1] = below
        self._firsts, self._scale = firsts, self.variances**-0.5

    def __call__(self, values: Array) -> Array:
        """Scores are on the last axis."""
        steps: Array = np.empty(values.shape)
        np.subtract(values[..., 1:], values[..., :-1], out=steps[..., 1:])
        steps[..., self._firsts] = 0
        columns = steps.reshape(-1, steps.shape[-1]).T
        errors = lapack.dtbtrs(self._band, columns, uplo="L", diag="U", overwrite_b=True)[0]
        return errors.T.reshape(values.shape) * self._scale


def likeliest_walk(residuals: Array, firsts: Array, breaks: Array, walk: Walk) -> Walk:
    """Downhill on a grid from `walk`, for each variance in turn."""

    @cache
    def deviance(tried: Walk) -> float:
        whiten = Whitener(firsts, breaks, tried)
        errors = whiten(residuals)
        spread = np.log(errors @ errors + np.finfo(float).tiny)
        return (len(errors) - len(firsts)) * spread + np.log(whiten.variances).sum()

    def descend(tried: list[Walk], at: int) -> Walk:
        for way in (-1, 1):
            while 0 <= at + way < len(tried) and deviance(tried[at + way]) < deviance(tried[at]):
                at += way
        return tried[at]

    walk = descend([Walk(step, walk.shift) for step in _STEPS], _STEPS.index(walk.step))
    return descend([Walk(walk.step, shift) for shift in _SHIFTS], _SHIFTS.index(walk.shift))


def tamed(series: Ragged) -> Array:
    """The scores, with wild ones drawn in towards the median of the five about them.

    A median follows a step, so transitions are left as they are. Shorter curves are too.
    """
    values, lengths = series.values, series.lengths
    if not (long := lengths >= 5).any():
        return values
    low, high = np.minimum(values[:-1], values[1:]), np.maximum(values[:-1], values[1:])
    second, third = np.maximum(low[:-3], low[3:]), np.minimum(high[:-3], high[3:])
    medians = np.empty(len(values))
    medians[2:-2] = values[2:-2].clip(np.minimum(second, third), np.maximum(second, third))
    firsts, lasts = series.offsets[:-1][long], series.offsets[1:][long] - 1
    medians[firsts] = medians[firsts + 1] = medians[firsts + 2]
    medians[lasts] = medians[lasts - 1] = medians[lasts - 2]
    if not long.all():
        medians = np.where(long.repeat(lengths), medians, values)
    misses = values - medians
    distances = np.abs(misses)
    for _ in range(3):  # each turn takes most of a wild score's share out of the mean
        limits = (_WILD * sums(distances, series.offsets) / lengths).repeat(lengths)
        np.minimum(distances, limits, out=distances)
    return medians + np.copysign(distances, misses)

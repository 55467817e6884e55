"""Time from trial numbers, whatever their unit and origin."""

import numpy as np

from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.stats.variance import steps

_DECIMALS = 3  # so that steps such as 1/24 come out whole
_FINEST = 100  # a unit is at least the median step over this
_SMALL_STEP = 0.1  # a quantile


def time_unit(trials: Ragged) -> float:
    """The step in trial that counts as 1.

    It is the largest of which all steps are multiples, so 1 for ordinary trial numbers, with or
    without gaps. Irregular timestamps have none worth the name, and get one of their small steps.
    """
    gaps = _steps(trials)
    if not len(gaps := gaps[gaps > 0]):
        return 1.0
    distinct, finest = np.unique(gaps), np.median(gaps) / _FINEST
    for parts in range(1, int(distinct[0] / finest) + 1):
        multiples = distinct / distinct[0] * parts
        if np.allclose(multiples, multiples.round(), rtol=1e-5, atol=0):
            return float(distinct[0] / parts)
    return float(np.quantile(gaps, _SMALL_STEP, method="lower"))


def times_from(trials: Ragged, unit: float) -> Array:
    """In that unit, from 1 at each curve's first score."""
    gaps = _steps(trials) / unit
    gaps = np.where(gaps > 0, np.maximum(np.rint(gaps * 10**_DECIMALS), 1), 0)
    running = np.cumsum(gaps)
    starts = running[trials.offsets[:-1][trials.lengths > 0]]
    return 1 + (running - starts.repeat(trials.lengths[trials.lengths > 0])) / 10**_DECIMALS


def _steps(trials: Ragged) -> Array:
    return steps(trials.values, trials.offsets[:-1][trials.lengths > 0]).astype(np.float64)

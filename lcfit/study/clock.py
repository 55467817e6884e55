"""Time from trial numbers, whatever their unit and origin."""

import numpy as np

from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.stats.variance import steps

_SMALL_STEP = 0.1  # a quantile: the smallest step could be a fluke of timestamps
_DECIMALS = 3  # so that steps such as 1/24 come out whole


def time_unit(trials: Ragged) -> float:
    """The step that counts as 1: one of the smallest between a curve's neighbouring scores."""
    gaps = _steps(trials)
    gaps = gaps[gaps > 0]
    return float(np.quantile(gaps, _SMALL_STEP, method="lower")) if len(gaps) else 1.0


def times_from(trials: Ragged, unit: float) -> Array:
    """In that unit, from 1 at each curve's first score."""
    gaps = _steps(trials) / unit
    gaps = np.where(gaps > 0, np.maximum(np.rint(gaps * 10**_DECIMALS), 1), 0)
    running = np.cumsum(gaps)
    starts = running[trials.offsets[:-1][trials.lengths > 0]]
    return 1 + (running - starts.repeat(trials.lengths[trials.lengths > 0])) / 10**_DECIMALS


def _steps(trials: Ragged) -> Array:
    return steps(trials.values, trials.offsets[:-1][trials.lengths > 0]).astype(np.float64)

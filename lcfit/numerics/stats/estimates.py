"""Means and shares with 95% intervals, where people are the independent units."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from lcfit.numerics.ragged import Array

_NORMAL_95 = 1.959963984540054


class Estimate(NamedTuple):
    """A value and its interval, which needs two people whose values could differ."""

    value: float
    low: float | None = None
    high: float | None = None


def ratio(
    totals: Array,
    counts: Array,
    weights: Array,
    person: Array,
    share: bool,
    doubts: Array | None = None,
) -> Estimate:
    """The weighted Σ totals / Σ counts, over rows whose counts are positive.

    Its variance is the linearized one, clustered by person. A mean gets a t interval, and a share
    Wilson's at the sample size that would give this variance (Korn & Graubard).

    `doubts` are the totals' own squared errors. Many people's scatter includes those; a few may
    agree by chance, so a mean's variance is never less than they imply.
    """
    size = weights @ counts
    value = float(weights @ totals / size)
    _, person = np.unique(person, return_inverse=True)
    errors = np.bincount(person, weights * (totals - value * counts)) / size
    if len(errors) < 2:
        return Estimate(value)
    variance = errors @ errors * len(errors) / (len(errors) - 1)
    if not share:
        if doubts is not None:
            variance = max(variance, weights**2 @ doubts / size**2)
        reach = float(special.stdtrit(len(errors) - 1, 0.975)) * math.sqrt(variance)
        return Estimate(value, value - reach, value + reach) if reach else Estimate(value)
    effective = size**2 / (np.bincount(person, weights * counts) ** 2).sum()  # a case a person
    if 0 < value < 1:
        independent = size**2 / (weights**2 @ counts)
        measured = 1 / max(errors @ errors / (value * (1 - value)), 1 / independent)
        # A few people say little about how alike their own cases are.
        cases, people = special.stdtrit([counts.sum() - 1, len(errors) - 1], 0.975)
        effective = max(measured * (cases / people) ** 2, min(effective, measured))
    return Estimate(value, *wilson(value, effective))


def wilson(share: float, count: float) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` independent cases."""
    pull = _NORMAL_95**2 / count
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    centre = share + pull / 2
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return float(min(max(low, 0), share)), float(min(max(high, share), 1))


def holm(p_values: Array) -> Array:
    """Holm's adjusted p-values: the chance of any false alarm in the family is within the level."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """First less second, with Newcombe's interval, for estimates from different people."""
    value = first.value - second.value
    if first.low is None or first.high is None or second.low is None or second.high is None:
        return Estimate(value)
    below = math.hypot(first.value - first.low, second.high - second.value)
    above = math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - below, value + above)

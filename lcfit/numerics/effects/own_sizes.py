"""Each learner's own share of a task's effect, shrunk towards the task's."""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.ragged import Array

_SPREADS = np.append(0, 2.0 ** np.arange(-5, 2.1, 0.5))
_ODD = 3.5  # standard errors
_TURNS = 3
_LOWER_MIDDLE = 0.4  # a quantile; a little under a half, as some learners drop out


class Evidence(NamedTuple):
    """For each run of scores: its curve, and its precision about the factor that multiplies the
    task's effect there, with that precision times its own estimate of the factor less 1."""

    curve: Array
    precision: Array
    pull: Array

    def by_curve(self, weights: Array) -> tuple[Array, Array]:
        precision, pull = (np.bincount(self.curve, weights * own) for own in self[1:])
        return precision, pull


def evidence_of(
    effect: Array, misses: Array, variances: Array, starts: Array, curve: Array
) -> Evidence:
    """From the whitened effect and residuals, each curve's variance, and where each run starts."""
    squares, products = (np.add.reduceat(effect * own, starts) for own in (effect, misses))
    return Evidence(curve, squares / variances[curve], products / variances[curve])


def likeliest_spread(evidence: Evidence, weights: Array) -> float:
    """The standard deviation of learners' factors about 1."""
    precision, pull = evidence.by_curve(weights)
    variance = _SPREADS[:, None] ** 2
    growth = 1 + variance * precision
    return float(_SPREADS[np.argmax((variance * pull**2 / growth - np.log(growth)).sum(axis=1))])


def recurring(evidence: Evidence, ordinals: Array) -> Array:
    """A mask of the runs, less those at any n-th break where learners fall far more than at most.

    There the task itself has changed. Of two breaks, the one with the lesser fall is the usual.
    """
    precision, pull = (np.bincount(ordinals, own) for own in evidence[1:])
    if not len(known := np.flatnonzero((precision > 0) & (np.arange(len(pull)) > 0))):
        return np.ones(len(ordinals), bool)
    factors, errors = 1 + pull[known] / precision[known], precision[known] ** -0.5
    order = np.argsort(np.abs(factors))
    counts = np.cumsum(np.bincount(ordinals)[known][order])
    usual = order[np.searchsorted(counts, _LOWER_MIDDLE * counts[-1])]
    limits = np.maximum(_ODD * np.hypot(errors, errors[usual]), abs(factors[usual]))
    return ~np.isin(ordinals, known[np.abs(factors - factors[usual]) > limits])


def own_factors(evidence: Evidence, spread: float, scatter: float) -> tuple[Array, Array, Array]:
    """Each curve's factor, and each run's weight and its distance from that in standard errors.

    A run that is far from its learner's others, by the usual `scatter` of those distances, has
    little weight: it holds a transition or a lapse, which is no part of the effect.
    """
    weights, roots = np.ones(len(evidence.curve)), np.sqrt(evidence.precision).clip(min=1e-150)
    for _ in range(_TURNS):
        precision, pull = evidence.by_curve(weights)
        shifts = spread**2 * pull / (1 + spread**2 * precision)
        distances = evidence.pull / roots - shifts[evidence.curve] * roots
        weights = 1 / (1 + np.minimum((distances / (_ODD * scatter)) ** 2, 1e6) ** 4)
    return 1 + shifts, weights, distances

"""The population behind a task's curves, for one clock: a mean for each group, and one covariance.

A Gaussian is stored as four rows of three: its mean, then its covariance.
"""

import math
from typing import NamedTuple

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.population.blocks import TIME, UNSEEN, VALUE, WILD_SHARE, Blocks
from lcfit.numerics.population.clocks import ADDITIVE, BINOMIAL, MULTIPLICATIVE, Clock
from lcfit.numerics.population.days import Days, prepare
from lcfit.numerics.population.quadrature import NODES, integrate
from lcfit.numerics.population.triples import (
    ORIGIN,
    ZERO,
    Matrix,
    Vector,
    around,
    dot,
    inverted,
    matrix_at,
    plus,
    plus_square,
    shifted,
    store,
    times,
    vector_at,
)
from lcfit.numerics.ragged import Array

# The prior of a group's mean: levels around the task's median score (additive ones in its mean
# deviations), and a pace that covers 95% of the way to the asymptote within the span, give or take
# a factor of 150 in rate.
_MEAN = (0.0, 0.0, math.log(3))
_MEAN_SD = {ADDITIVE: (12, 12, 2.5), MULTIPLICATIVE: (3, 3, 2.5), BINOMIAL: (2.5, 2.5, 2.5)}
# That of the covariance between people is Wishart, with its mode at these SDs. It is broad, but
# vanishes where people would be all alike, which few people cannot show (Chung et al., 2015).
_SPREAD_SD = {ADDITIVE: (4, 4, 1.5), MULTIPLICATIVE: (1, 1, 1.5), BINOMIAL: (1.5, 1.5, 1.5)}
_FIRMNESS = 2.0  # the power of the SDs at which it vanishes

_MOST_ROUNDS = 200
# For another round to follow, one must gain this much log evidence, and this share of the gap.
_SETTLED, _ROUGH = 0.02, 0.005
# On very quiet curves the grids' own error is larger than that, so rounds can circle for ever.
_MOST_IDLE = 25  # rounds with no new height


def broad_prior(noise: int) -> Array:
    """The prior of each group's mean."""
    return np.vstack([_MEAN, np.diag(np.square(_MEAN_SD[noise]))])


_BELIEFS = {
    noise: np.stack([broad_prior(noise), np.vstack([_MEAN, np.diag(np.square(spread))])])
    for noise, spread in _SPREAD_SD.items()
}


class Fit(NamedTuple):
    """`priors` has each group's Gaussian, and `doubts[:, 1:]` the covariance of its mean.
    `posteriors`, `nodes` and `wild_first` have an entry for each curve."""

    clock: Clock
    priors: Array
    doubts: Array
    posteriors: Array
    nodes: Array
    wild_first: Array
    log_evidence: float


def fit_population(
    blocks: Blocks,
    group: Array,
    noise: int,
    clock: Clock,
    days: Days,
    near: Fit | None = None,
    rival: float = -math.inf,
) -> Fit:
    """Maximize the evidence over the covariance, with the groups' means integrated out.

    `group` numbers the curves' groups from 0. To save time, `near` is a like fit to start from, and
    one far below the log evidence of a `rival` is left rough.
    """
    if near is None:
        priors = np.repeat(_BELIEFS[noise][1:], group.max() + 1, axis=0)
        guesses = priors[group]
        guesses[:, 1:] *= 2
    else:
        priors, guesses = near.priors.copy(), near.posteriors.copy()
    return _run(blocks, group, noise, clock, days, priors, guesses, _MOST_ROUNDS, rival)


def fit_curves(
    blocks: Blocks, priors: Array, noise: int, clock: Clock, days: Days, guesses: Array
) -> Fit:
    """Each curve's posterior under its own prior. `log_evidence` is their sum."""
    return _run(blocks, np.arange(len(priors)), noise, clock, days, priors, guesses.copy(), 0)


def _run(
    blocks: Blocks,
    group: Array,
    noise: int,
    clock: Clock,
    days: Days,
    priors: Array,
    posteriors: Array,
    rounds: int,
    rival: float = -math.inf,
) -> Fit:
    count, doubts = len(group), np.empty_like(priors)
    nodes, wild_first = np.empty((count + 1, NODES, 7)), np.zeros(count, bool)
    shares = clock.share(blocks.table[TIME])
    settings = np.array([*days.terms(noise == BINOMIAL), noise, clock.power, rounds, rival])
    work = np.zeros((2, 4, np.diff(blocks.offsets).max()))
    evidence = _fit(
        *(*blocks[:4], shares, group, settings, _BELIEFS[noise], work),
        *(priors, doubts, posteriors, nodes, wild_first),
    )
    return Fit(clock, priors, doubts, posteriors, nodes[:-1], wild_first, evidence)


@kernel
def _fit(
    table: Array,
    offsets: Array,
    variances: Array,
    doubted: Array,
    shares: Array,
    group: Array,
    settings: Array,
    beliefs: Array,
    work: Array,
    priors: Array,
    doubts: Array,
    posteriors: Array,
    nodes: Array,
    wild_first: Array,
) -> float:
    form, rounds, rival = (int(settings[3]), settings[4]), int(settings[5]), settings[6]
    # A wild first score is as likely anywhere as a level is before any data.
    wild_odds = math.log(WILD_SHARE) + math.log(UNSEEN / beliefs[0, 1, 0]) / 2
    evidence, before, boldness = 0.0, -math.inf, 1.0
    highest, last = -math.inf, rounds
    for round_ in range(rounds + 1):
        evidence = 0.0
        for curve in range(len(group)):
            first, stop = offsets[curve], offsets[curve + 1]
            terms = settings[0], settings[1] * variances[curve], settings[2] * variances[curve]
            prior = vector_at(priors, group[curve], 0), matrix_at(priors, group[curve])
            guess = vector_at(posteriors, curve, 0), matrix_at(posteriors, curve)
            best = -math.inf
            for wild in range(2 if doubted[curve] else 1):
                volume = prepare(table, first, stop - first, terms, wild == 1, work[0])
                mean, covariance, own = integrate(
                    table[VALUE][first:stop],
                    shares[first:stop],
                    form,
                    prior,
                    guess if wild_first[curve] == (wild == 1) else prior,
                    work[0],
                    work[1],
                    nodes[len(group) if wild else curve],
                )
                own += wild * wild_odds - volume / 2
                if own > best:
                    best = own
                    store(posteriors, curve, mean, covariance)
                    for node in range(wild * NODES):
                        for column in range(7):
                            nodes[curve, node, column] = nodes[len(group), node, column]
                    chosen = wild == 1
            wild_first[curve] = chosen
            evidence += best
        if rounds == 0:
            break
        evidence += _weigh(group, posteriors, priors, beliefs, doubts)
        height = evidence + _log_prior(matrix_at(priors, 0), matrix_at(beliefs, 1))
        if height > highest + _SETTLED:
            highest, last = height, min(round_ + _MOST_IDLE, rounds)
        if abs(height - before) < max(_SETTLED, _ROUGH * (rival - evidence)) or round_ == last:
            break
        boldness = boldness / 2 if height < before else min(1.0, 1.5 * boldness)
        before = height
        _improve(group, posteriors, priors, beliefs, doubts, boldness)
    return evidence


@helper
def _log_prior(spread: Matrix, mode: Matrix) -> float:
    """It steadies the estimate, but is no part of the evidence: it would side with a form whose
    pace says so little that any spread will do."""
    usual = inverted(mode)[0]
    trace = dot(usual[0], spread[0]) + dot(usual[1], spread[1]) + dot(usual[2], spread[2])
    return _FIRMNESS * (math.log(inverted(spread)[1]) - trace) / 2


@helper
def _derivatives(
    posteriors: Array, curve: int, centre: Vector, precision: Matrix
) -> tuple[Vector, Matrix]:
    """The slope of a curve's log evidence in its group's mean, and minus its curvature."""
    score = times(precision, shifted(vector_at(posteriors, curve, 0), centre, -1.0))
    return score, plus(precision, around(precision, matrix_at(posteriors, curve)), -1.0)


@helper
def _definite(matrix: Matrix, remedy: Matrix) -> float:
    """About the least multiple of `remedy` that makes `matrix` positive definite, doubled."""
    size = 0.0
    while inverted(plus(matrix, remedy, size / 2))[1] == 0 and size < 1e9:
        size = max(2 * size, 0.01)
    return size


@helper
def _weigh(group: Array, posteriors: Array, priors: Array, beliefs: Array, doubts: Array) -> float:
    """Fill `doubts` with each group's Newton step and the covariance of its mean. Give what
    integrating over the means adds to the log evidence."""
    precision = inverted(matrix_at(priors, 0))[0]
    broad, broad_volume = inverted(matrix_at(beliefs, 0))
    evidence = 0.0
    for own in range(len(priors)):
        centre = vector_at(priors, own, 0)
        away = shifted(vector_at(beliefs, 0, 0), centre, -1.0)
        slope, curvature = times(broad, away), ZERO
        evidence -= dot(slope, away) / 2
        for curve in range(len(group)):
            if group[curve] == own:
                score, information = _derivatives(posteriors, curve, centre, precision)
                slope, curvature = shifted(slope, score, 1.0), plus(curvature, information, 1.0)
        lift = _definite(plus(curvature, broad, 0.5), broad)
        doubt, determinant = inverted(plus(curvature, broad, 1 + lift))
        store(doubts, own, times(doubt, slope), doubt)
        evidence -= math.log(determinant * broad_volume) / 2
    return evidence


@helper
def _improve(
    group: Array, posteriors: Array, priors: Array, beliefs: Array, doubts: Array, boldness: float
) -> None:
    """Newton's step for the means. For the covariance, that of Zhou et al. (2019), which needs far
    fewer rounds than EM where each curve says little: it scales by √(scatter / expected)."""
    spread = matrix_at(priors, 0)
    precision = inverted(spread)[0]
    for own in range(len(priors)):  # a step of over two SDs would outrun the quadratic
        step = vector_at(doubts, own, 0)
        size = boldness * min(1.0, 2 / math.sqrt(dot(step, times(precision, step)) + 1e-12))
        store(doubts, own, shifted(ORIGIN, step, size), matrix_at(doubts, own))
    scatter = plus(ZERO, precision, _FIRMNESS)
    expected = plus(ZERO, inverted(matrix_at(beliefs, 1))[0], _FIRMNESS)
    for curve in range(len(group)):
        own = group[curve]
        score, information = _derivatives(posteriors, curve, vector_at(priors, own, 0), precision)
        score = shifted(score, times(information, vector_at(doubts, own, 0)), -1.0)
        scatter = plus_square(scatter, score, 1.0)
        expected = plus(expected, information, 1.0)
        expected = plus(expected, around(information, matrix_at(doubts, own)), -1.0)
    lift = _definite(expected, precision)  # on both sides, it moves no fixed point
    upper = around(spread, plus(scatter, precision, lift))
    lower = inverted(plus(expected, precision, lift))[0]
    for _ in range(12):  # their arithmetic and harmonic means meet at the geometric one
        harmonic = inverted(plus(inverted(upper)[0], inverted(lower)[0], 1.0))[0]
        upper, lower = plus(ZERO, plus(upper, lower, 1.0), 0.5), plus(ZERO, harmonic, 2.0)
    spread = plus(spread, plus(upper, spread, -1.0), boldness)
    for own in range(len(priors)):
        store(
            priors, own, shifted(vector_at(priors, own, 0), vector_at(doubts, own, 0), 1.0), spread
        )

"""Heathcote & Brown's polynomial interaction test: do curves differ only in level and scale?

Each curve loses its own level and its own multiple of the shared shape. If the curves differ only
linearly, what is left is noise, and the square and cube of the mean curve explain no more of it
than chance allows. "Chance" comes from a noise model that is fitted to all the curves together:
each has its own variance, which may follow its level and the stage of practice, neighbouring
scores may be correlated, and the level may shift from day to day.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import Legendre
from scipy import optimize, special

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array

MIN_POINTS = 8
MAX_POINTS = 100  # longer curves are averaged in blocks first, which keeps linear relations

_LINE_TERMS = 2  # 1 and the mean
_BEND_TERMS = 2  # its square and cube
_TERMS = _LINE_TERMS + _BEND_TERMS
_SMOOTH_DEGREE = 5
# Autocorrelation, and the powers of the level and of exp(mean curve) that scale the noise.
_NOISE_BOUNDS = ((-0.8, 0.8), (0.0, 2.0), (-1.0, 1.0))
# The prior: a day moves the level no more than noise moves a score. More is a step in learning.
_LARGEST_SHIFTS = 1.0
_LOWEST_LEVEL = 0.02  # of a curve's highest; a fitted level below this is too uncertain to use
_LOG_RATIO_BOUNDS = (-5.0, 30.0)
_STOP = {"ftol": 1e-9, "gtol": 1e-3}
_NUDGE = 1e-7
_MEMORIES = (0.1, 0.05, 0.2, 0.4)  # of shifts that fade, as shares of the curve
_SOME_SHIFTS = 0.05  # where the search starts: with none, all kinds of day would be alike
_ROUNDING = 1e-7  # differences under this share of the curves' spread are not real
# Of the variance of exponentials whose rates span a factor of ten, the share that is nonlinear.
_TENFOLD_BEND = 0.055
# No model of noise is exact. However many the curves, they count as fewer than this, or the test
# would detect the model's own error.
_MOST_WORTH = 1000


class Linearity(NamedTuple):
    """`statistic` is the variance of the curves' bends over what noise gives: 1 if they are linear.

    `p_value` is from the signed root of the likelihood ratio against 1. `sensitivity` is roughly
    the chance of an alarm had the rates spanned a factor of ten. `autocorrelation` is the noise's.
    """

    statistic: float
    p_value: float
    log10_p: float
    sensitivity: float
    autocorrelation: float


def linearity_test(curves: Array, alpha: float, width: int = 1) -> Linearity | None:
    """Test two or more rows of MIN_POINTS or more means of `width` scores. None if flat."""
    people, points = curves.shape
    centred = curves - curves.mean(axis=1, keepdims=True)
    spread = centred.std()
    trend = _smoothed(centred.mean(axis=0))
    if trend.std() <= _ROUNDING * max(spread, _ROUNDING * np.abs(curves).max()):
        return None
    trend = (trend - trend.mean()) / trend.std()
    basis = np.linalg.qr(np.vander(trend, _TERMS, increasing=True))[0].T.copy()
    slopes = centred @ trend / points
    residuals, influence = _without_shared_shape(centred / spread, slopes / spread, trend)
    log_levels = _log_levels(curves, slopes, trend)

    free = points - _LINE_TERMS

    def regress(noises: Array, days: Array) -> Array:
        log_sd = noises[:, 1, None, None] * log_levels + noises[:, 2, None, None] * trend
        count = max(len(noises), len(days))
        results, work = np.zeros((count, 6, people)), np.empty((_TERMS + 4, points))
        _regress(residuals, basis, np.exp(-log_sd), noises, days, work, results)
        return results.swapaxes(0, 1)

    def deviances(parameters: Array, days: Array) -> Array:
        """Restricted, for each curve. After the noise's come the variance of the shifts, then maybe
        the log of the bends' excess."""
        log_ratio = parameters[:, 4:].sum(axis=1, keepdims=True)
        _, bend, error, log_volume, _, _ = regress(parameters, days)
        each = free * np.log(error + bend * np.exp(-log_ratio)) + log_volume
        return (each + _BEND_TERMS * log_ratio).mean(axis=1)

    def fit(start: Array, day: Array) -> optimize.OptimizeResult:
        nudges = _NUDGE * np.eye(len(start) + 1, len(start), -1)

        def with_slopes(parameters: Array) -> tuple[float, Array]:
            found = deviances(parameters + nudges, day)
            return found[0], (found[1:] - found[0]) / _NUDGE

        bounds = (*_NOISE_BOUNDS, (0, _LARGEST_SHIFTS * width), _LOG_RATIO_BOUNDS)[: len(start)]
        return optimize.minimize(with_slopes, start, jac=True, bounds=bounds, options=_STOP)

    days = _kinds_of_day(points)
    rough = fit(np.array([0, 0, 0, _SOME_SHIFTS, 0]), days[:1]).x
    rough[3] = max(rough[3], _SOME_SHIFTS)
    day = days[[deviances(rough[None], days).argmin()]]
    bent = fit(rough, day)
    null = fit(bent.x[:4], day)
    information, _, error, _, kurtosis, leverage = regress(bent.x[None], day)[:, 0]

    # Curves are worth fewer independent Gaussian ones: they share the estimate of their shape,
    # and heavy tails let single scores pass for bends.
    odds = influence / np.maximum(1 - influence, _ROUNDING)
    overlap = 1 + np.clip((odds.sum() ** 2 - odds @ odds) / people, 0, people - 1)
    excess_kurtosis = max(kurtosis.mean() * points - 3, 0)
    tails = 1 + excess_kurtosis * max(leverage.mean() / _BEND_TERMS**2 - 1 / points, 0)
    worth = 1 / (overlap * tails / people + 1 / _MOST_WORTH)
    root = np.sign(bent.x[4]) * np.sqrt(worth * max(null.fun - bent.fun, 0))

    signal = (slopes / spread) ** 2 * points * information * (points - _TERMS) / error
    distinct = _distinctness(basis, trend, day[0])
    tenfold = _TENFOLD_BEND * max(signal.mean() - 1, 0) * distinct
    degrees = _BEND_TERMS * worth
    shift = worth * distinct * free * np.log1p(tenfold / free)
    sensitivity = 1 - special.chndtr(special.chdtri(degrees, alpha), degrees, shift)
    chance = special.ndtr(-root), special.log_ndtr(-root) / np.log(10)
    return Linearity(*map(float, (np.exp(bent.x[4]), *chance, sensitivity, bent.x[0])))


def _kinds_of_day(points: int) -> Array:
    """For each kind, how much of a day's shift carries from each point to the next. Either it
    fades, or it lasts for a session of one length that everyone shares."""
    fading = np.exp(-1 / np.outer(_MEMORIES, np.full(points, points)))
    sessions = np.arange(1, points + 1) % np.arange(3, points // 2 + 1)[:, None] > 0
    return np.vstack([fading, sessions])


def _distinctness(basis: Array, trend: Array, carried: Array) -> float:
    """The share of the information on bends that is left once the noise model is fitted too."""
    line, bend = basis[:_LINE_TERMS], basis[_LINE_TERMS:]
    rest = np.eye(len(trend)) - line.T @ line
    neighbours = np.eye(len(trend), k=1) + np.eye(len(trend), k=-1)
    faded = np.append(0, np.cumsum(np.log(np.maximum(carried[:-1], _ROUNDING))))
    same_day = np.exp(-abs(faded - faded[:, None]))
    rivals = [rest, rest @ neighbours @ rest, rest * trend @ rest, rest @ same_day @ rest]
    return (
        np.linalg.lstsq(np.reshape(rivals, (4, -1)).T, (bend.T @ bend).ravel())[1][0] / _BEND_TERMS
    )


def _smoothed(mean: Array) -> Array:
    """A polynomial in log time, which gives the steep start of learning its due."""
    time = np.log(np.arange(1, len(mean) + 1) + len(mean) / 20)
    return Legendre.fit(time, mean, min(_SMOOTH_DEGREE, len(mean) // 3))(time)


def _without_shared_shape(centred: Array, slopes: Array, trend: Array) -> tuple[Array, Array]:
    """What is left of each curve, and each curve's share in the estimate of the shared shape.

    The shape is not smoothed, so one that the trend misses is not taken for a difference.
    """
    residuals = centred - np.outer(slopes, trend)
    variances = np.diff(residuals).var(axis=1)
    weights = slopes / (variances + _ROUNDING**2)
    weights /= weights @ slopes
    residuals -= np.outer(slopes, weights @ residuals)
    return residuals, weights * slopes


def _log_levels(curves: Array, slopes: Array, trend: Array) -> Array:
    """The logarithm of the size of each curve's fitted level, centred, as the trend is."""
    levels = np.abs(curves.mean(axis=1, keepdims=True) + np.outer(slopes, trend))
    largest = np.maximum(levels.max(axis=1, keepdims=True), np.finfo(float).tiny)
    logs = np.log(np.maximum(levels / largest, _LOWEST_LEVEL))
    return logs - logs.mean(axis=1, keepdims=True)


@kernel
def _regress(
    residuals: Array,
    basis: Array,
    weights: Array,
    noises: Array,
    days: Array,
    work: Array,
    results: Array,
) -> None:
    """Fill `results` for each row of `noises` (and `weights`) or of `days`; the other has one."""
    gains, scales, shifts = work[_TERMS + 1], work[_TERMS + 2], work[_TERMS + 3]
    for trial in range(len(results)):
        own, carried = min(trial, len(noises) - 1), days[min(trial, len(days) - 1)]
        autocorrelation, doubt = noises[own, 0], noises[own, 3]
        first = np.sqrt(1 - autocorrelation**2)
        volume = -2 * np.log(first)
        for at in range(len(carried)):  # the Kalman filter of the day's shift
            gains[at], scales[at] = doubt / (1 + doubt), 1 / np.sqrt(1 + doubt)
            volume += np.log1p(doubt)
            doubt = carried[at] ** 2 * gains[at] + (1 - carried[at] ** 2) * noises[own, 3]
        for person in range(len(residuals)):
            weight = weights[own, person]
            for term in range(_TERMS + 1):
                source = basis[term] if term < _TERMS else residuals[person]
                work[term, 0], shifts[term] = first * weight[0] * source[0], 0.0
                for at in range(len(carried) - 1):
                    before = weight[at] * source[at]
                    work[term, at + 1] = weight[at + 1] * source[at + 1] - autocorrelation * before
            for at in range(len(carried)):
                for term in range(_TERMS + 1):
                    surprise = work[term, at] - shifts[term]
                    work[term, at] = surprise * scales[at]
                    shifts[term] = carried[at] * (shifts[term] + gains[at] * surprise)
            results[trial, 3, person] = volume
            _least_squares(work, results[trial], person)


@helper
def _least_squares(work: Array, results: Array, person: int) -> None:
    """Of row _TERMS of `work` on the rows before it, by Gram-Schmidt.

    Six results: the precision of its slope at unit noise; the sum of squares of the bend
    terms; that of the errors; the log determinant of its line's design; Σe⁴ / (Σe²)² of the
    errors; and the sum of the bend terms' squared leverages.
    """
    points = work.shape[1]
    for term in range(_TERMS):
        size = 0.0
        for at in range(points):
            size += work[term, at] ** 2
        scale = 1 / np.sqrt(size)
        for at in range(points):
            work[term, at] *= scale
        if term < _LINE_TERMS:
            results[0, person] = size
            results[3, person] += np.log(size)
        for later in range(term + 1, _TERMS + 1):
            overlap = 0.0
            for at in range(points):
                overlap += work[term, at] * work[later, at]
            for at in range(points):
                work[later, at] -= overlap * work[term, at]
            if term >= _LINE_TERMS and later == _TERMS:
                results[1, person] += overlap**2
    error = points * _ROUNDING**2
    fourth = leverage = 0.0
    for at in range(points):
        error += work[_TERMS, at] ** 2
        fourth += work[_TERMS, at] ** 4
        leverage += (work[_TERMS - 2, at] ** 2 + work[_TERMS - 1, at] ** 2) ** 2
    results[2, person] = error
    results[4, person] = fourth / error**2
    results[5, person] = leverage

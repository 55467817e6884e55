"""Heathcote & Brown's polynomial interaction test: do curves differ only in level and scale?

Each curve loses its own level and its own multiple of the shared shape. If the curves differ only
linearly, what is left is noise, and the square and cube of the mean curve explain no more of it
than chance allows. "Chance" comes from a noise model that is fitted to all the curves together:
each has its own variance, which may follow its level and the stage of practice, neighbouring
scores may be correlated, and the level may shift from day to day.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy import special

from lcfit.numerics.averaging.descent import descend
from lcfit.numerics.elementary import exp, log, on_stack
from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array

MIN_POINTS = 8
MAX_POINTS = 100  # longer curves are averaged in blocks first, which keeps linear relations

_LINE_TERMS = 2  # 1 and the mean
_BEND_TERMS = 2  # its square and cube
_TERMS = _LINE_TERMS + _BEND_TERMS
_ROWS = _TERMS + 1  # and the curve
_SMOOTH_DEGREE = 5
_CLEARLY = 3.0  # times the variance of noise; noise left in the trend would pass for bends
# Autocorrelation, and the powers of the level and of exp(mean curve) that scale the noise.
_NOISE_BOUNDS = ((-0.8, 0.8), (0.0, 2.0), (-1.0, 1.0))
# The prior: a day moves the level no more than noise moves a score. More is a step in learning.
_LARGEST_SHIFTS = 1.0
_LOWEST_LEVEL = 0.02  # of a curve's highest; a fitted level below this is too uncertain to use
_LOG_RATIO_BOUNDS = (-5.0, 30.0)
_ROUGHLY, _EXACTLY = 1e-4, 1e-7  # falls in the deviance that end a search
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
    trend = _trend(centred)
    if trend.std() <= _ROUNDING * max(spread, _ROUNDING * np.abs(curves).max()):
        return None
    trend = (trend - trend.mean()) / trend.std()
    basis = np.linalg.qr(np.vander(trend, _TERMS, increasing=True))[0].T.copy()
    slopes = centred @ trend / points
    residuals, influence = _without_shared_shape(centred / spread, slopes / spread, trend)
    log_levels = _log_levels(curves, slopes, trend)

    free = points - _LINE_TERMS

    results, work = np.empty((6, people)), np.empty((_ROWS + 3, points))

    def deviances(parameters: Array, days: Array) -> Array:
        return _deviances(residuals, basis, log_levels, trend, parameters, days, work, results)

    def fit(start: Array, day: Array, curvature: Array, until: float) -> tuple[Array, float]:
        bounds = (*_NOISE_BOUNDS, (0, _LARGEST_SHIFTS * width), _LOG_RATIO_BOUNDS)[: len(start)]
        limits = np.array(bounds).T.copy()
        return descend(lambda rows: deviances(rows, day), start, limits, curvature, until)

    days, curvature = _kinds_of_day(points), _expected_curvature(log_levels, trend)
    rough, _ = fit(np.array([0, 0, 0, _SOME_SHIFTS, 0]), days[:1], curvature.copy(), _ROUGHLY)
    rough[3] = max(rough[3], _SOME_SHIFTS)
    day = days[[deviances(rough[None], days).argmin()]]
    bent, bent_deviance = fit(rough, day, curvature, _EXACTLY)
    _, null_deviance = fit(bent[:4], day, curvature[:4, :4].copy(), _EXACTLY)
    deviances(bent[None], day)
    information, _, error, _, kurtosis, leverage = results

    # Curves are worth fewer independent Gaussian ones: they share the estimate of their shape,
    # and heavy tails let single scores pass for bends.
    odds = influence / np.maximum(1 - influence, _ROUNDING)
    overlap = 1 + np.clip((odds.sum() ** 2 - odds @ odds) / people, 0, people - 1)
    excess_kurtosis = max(kurtosis.mean() * points - 3, 0)
    tails = 1 + excess_kurtosis * max(leverage.mean() / _BEND_TERMS**2 - 1 / points, 0)
    worth = 1 / (overlap * tails / people + 1 / _MOST_WORTH)
    root = np.sign(bent[4]) * np.sqrt(worth * max(null_deviance - bent_deviance, 0))

    signal = (slopes / spread) ** 2 * points * information * (points - _TERMS) / error
    distinct = _distinctness(basis, trend, day[0])
    tenfold = _TENFOLD_BEND * max(signal.mean() - 1, 0) * distinct
    degrees = _BEND_TERMS * worth
    shift = worth * distinct * free * np.log1p(tenfold / free)
    sensitivity = 1 - special.chndtr(special.chdtri(degrees, alpha), degrees, shift)
    chance = special.ndtr(-root), special.log_ndtr(-root) / np.log(10)
    return Linearity(*map(float, (np.exp(bent[4]), *chance, sensitivity, bent[0])))


def _expected_curvature(log_levels: Array, trend: Array) -> Array:
    """Roughly the Hessian of the deviance, for white noise and no bends."""
    points, levels = len(trend), (log_levels**2).sum(axis=1).mean()
    curvature = np.diag([2.0 * points, 4 * levels + 1, 4 * points + 1, 2 * points, _BEND_TERMS])
    curvature[1, 2] = curvature[2, 1] = 4 * (log_levels @ trend).mean()
    return curvature


@cache
def _kinds_of_day(points: int) -> Array:
    """For each kind, how much of a day's shift carries from each point to the next. Either it
    fades, or it lasts for a session of one length that everyone shares."""
    fading = np.exp(-1 / np.outer(_MEMORIES, np.full(points, points)))
    sessions = np.arange(1, points + 1) % np.arange(3, points // 2 + 1)[:, None] > 0
    return np.vstack([fading, sessions])


def _distinctness(basis: Array, trend: Array, carried: Array) -> float:
    """The share of the information on bends that is left once the noise model is fitted too."""
    line, bend, points = basis[:_LINE_TERMS], basis[_LINE_TERMS:], len(trend)
    same_day = _same_day(carried.tobytes())
    # The rivals are four matrices: the identity, one that joins neighbours, a diagonal of the
    # trend, and `same_day`. `whole` has the sums of their products.
    beside, along = 2 * np.diagonal(same_day, 1).sum(), trend.sum()
    whole = [
        [points, 0, along, points],
        [0, 2 * (points - 1), 0, beside],
        [along, 0, trend @ trend, along],
        [points, beside, along, np.vdot(same_day, same_day)],
    ]
    rivals = np.array([basis, 0 * basis, basis * trend, basis @ same_day])
    rivals[1, :, 1:] += basis[:, :-1]
    rivals[1, :, :-1] += basis[:, 1:]

    def products(matrices: Array) -> Array:
        return matrices.reshape(4, -1) @ matrices.reshape(4, -1).T

    # Between the rivals, once the line is projected out of their rows and their columns.
    on_line = rivals[:, :_LINE_TERMS]
    gram = whole - 2 * products(on_line) + products(on_line @ line.T)
    shared = (rivals[:, _LINE_TERMS:] * bend).sum(axis=(1, 2))
    return 1 - shared @ np.linalg.solve(gram, shared) / _BEND_TERMS


@lru_cache(64)
def _same_day(carried: bytes) -> Array:
    """The correlation of the shifts at each two points, from a row of `_kinds_of_day`."""
    faded = np.append(0, np.cumsum(np.log(np.maximum(np.frombuffer(carried)[:-1], _ROUNDING))))
    return np.exp(-abs(faded - faded[:, None]))


def _trend(curves: Array) -> Array:
    """The mean curve, smoothed but for what clearly is not noise, such as a step."""
    polynomials = _polynomials(curves.shape[1])
    rough = curves - curves @ polynomials @ polynomials.T
    shared = rough.mean(axis=0)
    noise = _CLEARLY * rough.var(axis=0, ddof=1).sum() / len(curves)
    return curves.mean(axis=0) - shared * noise / max(shared @ shared, noise, np.finfo(float).tiny)


@cache
def _polynomials(points: int) -> Array:
    """Orthonormal columns in log time, which gives the steep start of learning its due."""
    time = np.log(np.arange(1, points + 1) + points / 20)
    time = 2 * (time - time[0]) / np.ptp(time) - 1
    return np.linalg.qr(legvander(time, min(_SMOOTH_DEGREE, points // 3)))[0]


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
def _deviances(
    residuals: Array,
    basis: Array,
    log_levels: Array,
    trend: Array,
    parameters: Array,
    days: Array,
    work: Array,
    results: Array,
) -> Array:
    """A curve's mean restricted deviance for each row of `parameters` or of `days`; the other has
    one. `results` is left with the last row's.

    After the noise's parameters come the variance of the shifts, then maybe the log of the bends'
    excess.
    """
    gains, scales, weight = work[_ROWS], work[_ROWS + 1], work[_ROWS + 2]
    people, points = residuals.shape
    deviances = np.empty(max(len(parameters), len(days)))
    for trial in range(len(deviances)):
        own, carried = parameters[min(trial, len(parameters) - 1)], days[min(trial, len(days) - 1)]
        autocorrelation, by_level, by_stage, doubt = own[0], own[1], own[2], own[3]
        log_ratio = own[4] if len(own) > 4 else 0.0
        first = np.sqrt(1 - autocorrelation**2)
        for at in range(points):  # the Kalman filter of the day's shift
            scales[at], gains[at] = 1 + doubt, doubt / (1 + doubt)
            doubt = carried[at] ** 2 * gains[at] + (1 - carried[at] ** 2) * own[3]
        volume = -2 * np.log(first)
        for at in range(points):
            volume += log(scales[at])
            scales[at] = 1 / np.sqrt(scales[at])
        total = 0.0
        for person in range(people):
            for at in range(points):
                weight[at] = exp(-by_level * log_levels[person, at] - by_stage * trend[at])
            for term in range(_ROWS):
                source = basis[term] if term < _TERMS else residuals[person]
                work[term, 0] = first * weight[0] * source[0]
                for at in range(points - 1):
                    before = weight[at] * source[at]
                    work[term, at + 1] = weight[at + 1] * source[at + 1] - autocorrelation * before
            _without_shifts(work, carried, gains, scales)
            results[1, person], results[3, person] = 0.0, volume
            _least_squares(work, results, person)
            error = results[2, person] + results[1, person] * np.exp(-log_ratio)
            total += (points - _LINE_TERMS) * np.log(error) + results[3, person]
        deviances[trial] = total / people + _BEND_TERMS * log_ratio
    return deviances


@helper
def _without_shifts(work: Array, carried: Array, gains: Array, scales: Array) -> None:
    """Replace the terms and the curve by their standardized surprises."""
    shifts = on_stack(_ROWS, np.float64)
    for row in range(_ROWS):
        shifts[row] = 0.0
    for at in range(len(carried)):
        scale, heeded = scales[at], carried[at] * gains[at]
        kept = carried[at] - heeded
        for row in range(_ROWS):
            value = work[row, at]
            work[row, at] = (value - shifts[row]) * scale
            shifts[row] = kept * shifts[row] + heeded * value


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

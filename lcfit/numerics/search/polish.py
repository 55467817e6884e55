"""Polish one window's nonlinear parameters by Newton's method, in float64, within their bounds.

u and a are solved exactly at every step (variable projection). That leaves two coordinates: the
first is log(offset - c), and the second is log(1 + d) or, in a model with a rate, log(offset + r).
In these the error's valley is nearly straight. A coordinate that a model lacks has equal bounds.
"""

import math
from typing import NamedTuple

import numpy as np

from lcfit.numerics.elementary import exp, log, reciprocal
from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array

_LANES = 8
_MOST_STEPS = 100
_LONGEST_STEP = 2.0
_SHORTEST_STEP = 1e-10
_CONVERGED = 1e-8  # stop when a step promises less than this share of the squared error
_ROUNDING = 1e-28  # ...or less than this for each score, on scores of unit variance
_ON_BOUND = 1e-6
# Between APEX's two valleys, and in the faster one. Rates are in units of 1 / span.
_RIDGE_RATE, _FAST_RATE, _FAST_POWER = 0.5, 3.0, 0.1
# An asymptote is identified when its 95% interval is narrower than the whole rise towards it.
_IDENTIFIED_ERRORS = 4.0


class Solution(NamedTuple):
    """One window's fit: y = level + height * exp(-r (t - 1)) * ((t + d) / (1 + d))^c."""

    level: float
    height: float
    c: float
    d: float
    r: float
    sse: float
    identified: bool


class _Point(NamedTuple):
    """The fit at one place, with half the gradient and Hessian of its squared error."""

    level: float
    height: float
    sse: float
    slope1: float
    slope2: float
    curve11: float
    curve12: float
    curve22: float
    level_variance: float  # for noise of unit variance; infinite on the floor


@helper
def polish(scores: Array, times: Array, bounds: Array, shape: Array, floor: float) -> Solution:
    """The best fit whose asymptote is at least `floor`, starting from `shape` (c, d, r).

    With both a power and a rate, the error often has two valleys: one with almost no rate, and one
    with a rate of the order of 1 / span. The second descent starts in the other.
    """
    span, start = times[-1] - times[0], (shape[0], shape[1], shape[2])
    best = Solution(0.0, 0.0, 0.0, 0.0, 0.0, np.inf, False)
    for _ in range(2 if bounds[0, 0] < 0 < bounds[2, 1] else 1):
        fit = _descend(scores, times, bounds, start, floor)
        best = fit if fit.sse < best.sse else best
        slow = fit.r * span < _RIDGE_RATE
        start = (fit.c - _FAST_POWER, fit.d, _FAST_RATE / span) if slow else (fit.c, fit.d, 0.0)
    return best


@helper
def _descend(
    scores: Array, times: Array, bounds: Array, shape: tuple[float, float, float], floor: float
) -> Solution:
    has_power, has_rate = bounds[0, 0] < 0, bounds[2, 1] > 0
    # With both a power and a rate, shapes near zero depend on their ratio: keep the offsets small.
    offset1 = 0.01 if has_rate else 1.0
    offset2 = (0.01 if has_power else 1.0) / (times[-1] - times[0]) if has_rate else 1.0
    second = 2 if has_rate else 1
    low1, high1 = math.log(offset1 - bounds[0, 1]), math.log(offset1 - bounds[0, 0])
    low2, high2 = math.log(offset2 + bounds[second, 0]), math.log(offset2 + bounds[second, 1])
    at1, at2 = math.log(offset1 - shape[0]), math.log(offset2 + shape[second])
    # Rows are whole vectors: a score left over would cost as much as a vector of them.
    scratch = np.empty((4, (len(scores) + _LANES - 1) // _LANES * _LANES))
    origin = times[0]
    for at in range(1, _LANES + 1):
        scratch[0, scratch.shape[1] - at] = 0.0
    for at in range(len(times)):
        scratch[0, at] = times[at] - origin
    best = _Point(0.0, 0.0, np.inf, 0.0, 0.0, 0.0, 0.0, 0.0, np.inf)
    step1 = step2 = c = d = r = 0.0
    for _ in range(_MOST_STEPS):
        try1, try2 = _snap(at1 + step1, low1, high1), _snap(at2 + step2, low2, high2)
        power = -_parameter(try1, offset1, low1, high1, -bounds[0, 1], -bounds[0, 0])
        other = _parameter(try2, offset2, low2, high2, bounds[second, 0], bounds[second, 1])
        delay, rate = (bounds[1, 0], other) if has_rate else (other, 0.0)
        point = _measure(
            scores,
            (power, delay, rate),
            (
                power - offset1 if has_power else 0.0,
                -power if bounds[1, 0] < bounds[1, 1] else 0.0,
                -(rate + offset2) if has_rate else 0.0,
            ),
            floor,
            scratch,
        )
        if point.sse < best.sse:
            best, at1, at2, c, d, r = point, try1, try2, power, delay, rate
            step1, step2 = _newton_step(best, (low1 - at1, high1 - at1), (low2 - at2, high2 - at2))
        else:
            step1, step2 = step1 / 3, step2 / 3
        promised = -(best.slope1 * step1 + best.slope2 * step2)
        if not promised > _CONVERGED * best.sse + _ROUNDING * len(scores):
            break
        if abs(step1) + abs(step2) < _SHORTEST_STEP:
            break
        # Stop at the first bound on the way; the next step can then run along it.
        share = min(_room(at1, step1, low1, high1), _room(at2, step2, low2, high2))
        step1, step2 = step1 * share, step2 * share
    inside = (low1 == high1 or low1 < at1 < high1) and (low2 == high2 or low2 < at2 < high2)
    spare = len(scores) - 2 - (low1 < high1) - (low2 < high2)
    error = math.sqrt(best.level_variance * best.sse / spare) if spare > 0 else np.inf
    identified = inside and _IDENTIFIED_ERRORS * error < abs(best.height)
    return Solution(best.level, best.height, c + 0.0, d, r, best.sse, identified)


@helper
def _snap(at: float, low: float, high: float) -> float:
    return low if at < low + _ON_BOUND else high if at > high - _ON_BOUND else at


@helper
def _parameter(
    at: float, offset: float, low: float, high: float, least: float, most: float
) -> float:
    """From a coordinate back to its parameter, which is exactly its bound there."""
    return least if at == low else most if at == high else math.exp(at) - offset


@helper
def _room(at: float, step: float, low: float, high: float) -> float:
    """The share of a step that stays within the bounds."""
    return 1.0 if step == 0 else min(1.0, ((high if step > 0 else low) - at) / step)


@helper
def _newton_step(
    point: _Point, room1: tuple[float, float], room2: tuple[float, float]
) -> tuple[float, float]:
    """A step downhill that leaves no bound it stands on; each `room` is the way to both bounds."""
    slope1, slope2 = point.slope1, point.slope2
    free1 = room1[0] < 0 if slope1 > 0 else room1[1] > 0
    free2 = room2[0] < 0 if slope2 > 0 else room2[1] > 0
    if free1 and free2:
        # Along each axis of the Hessian, so that a saddle is left as a valley is entered.
        gap = (point.curve11 - point.curve22) / 2
        reach = gap + math.copysign(math.sqrt(gap**2 + point.curve12**2), gap)
        tan = point.curve12 / reach if reach != 0 else 0.0  # Jacobi's rotation
        cos = 1 / math.sqrt(1 + tan**2)
        sin = tan * cos
        cross = 2 * cos * sin * point.curve12
        along = _line_step(
            cos * slope1 + sin * slope2, cos**2 * point.curve11 + cross + sin**2 * point.curve22
        )
        across = _line_step(
            cos * slope2 - sin * slope1, sin**2 * point.curve11 - cross + cos**2 * point.curve22
        )
        step1, step2 = cos * along - sin * across, sin * along + cos * across
        free1 = room1[0] < 0 if step1 < 0 else room1[1] > 0
        free2 = room2[0] < 0 if step2 < 0 else room2[1] > 0
        if free1 and free2:
            return step1, step2
    return (
        _line_step(slope1, point.curve11) if free1 else 0.0,
        _line_step(slope2, point.curve22) if free2 else 0.0,
    )


@helper
def _line_step(slope: float, curve: float) -> float:
    return 0.0 if slope == 0 else -slope / max(curve, abs(slope) / _LONGEST_STEP)


@helper
def _measure(
    scores: Array,
    shape: tuple[float, float, float],
    factors: tuple[float, float, float],
    floor: float,
    scratch: Array,
) -> _Point:
    """Solve for the level and height under one shape g, and differentiate the squared error.

    With x = t - 1, in `scratch[0]`, the derivatives of log g in the two coordinates are, by
    `factors`, by_log * log(1 + x / (1 + d)) and by_ratio * x / (1 + d + x) + by_time * x.
    """
    c, d, r = shape
    by_log, by_ratio, by_time = factors
    count, pace = len(scores), reciprocal(1 + d)
    elapsed, values, logs, ratios = scratch[0], scratch[1], scratch[2], scratch[3]
    for at in range(len(elapsed)):
        scaled = elapsed[at] * pace
        logs[at] = log(1 + scaled)
        ratios[at] = scaled / (1 + scaled)
    for at in range(len(elapsed)):
        values[at] = exp(c * logs[at] - r * elapsed[at])

    mean_score = mean_value = mean1 = mean2 = 0.0
    for at in range(count):
        mean_score += scores[at] - scores[0]
        mean_value += values[at]
        mean1 += values[at] * by_log * logs[at]
        mean2 += values[at] * (by_ratio * ratios[at] + by_time * elapsed[at])
    mean_score, mean_value = scores[0] + mean_score / count, mean_value / count
    mean1, mean2 = mean1 / count, mean2 / count
    height, spread = _regress(scores, values, mean_score, mean_value)
    floored = mean_score - height * mean_value < floor
    if floored:  # the same regression through the point (0, floor) in place of the means
        mean_score, mean_value, mean1, mean2 = floor, 0.0, 0.0, 0.0
        height, spread = _regress(scores, values, mean_score, mean_value)

    sse = pull1 = pull2 = bend11 = bend12 = bend22 = 0.0
    gram01 = gram02 = gram11 = gram12 = gram22 = 0.0
    for at in range(count):
        value, ratio = values[at], ratios[at]
        first = by_log * logs[at]
        second = by_ratio * ratio + by_time * elapsed[at]
        centred, centred1, centred2 = (
            value - mean_value,
            value * first - mean1,
            value * second - mean2,
        )
        residual = scores[at] - mean_score - height * centred
        sse += residual * residual
        pull1 += residual * centred1
        pull2 += residual * centred2
        bend11 += residual * value * first * (first + 1)
        bend12 += residual * value * (first * second - (by_log if by_ratio != 0 else 0.0) * ratio)
        bend22 += residual * value * (second * (second + 1) + by_ratio * ratio * (ratio - 2))
        gram01 += centred * centred1
        gram02 += centred * centred2
        gram11 += centred1 * centred1
        gram12 += centred1 * centred2
        gram22 += centred2 * centred2

    shift1, shift2 = height * gram01 - pull1, height * gram02 - pull2
    # The level's variance, by eliminating the height and then each coordinate in turn.
    variance = 1 / count + mean_value**2 / spread
    lean1, lean2 = mean1 - mean_value * gram01 / spread, mean2 - mean_value * gram02 / spread
    own1, own2 = gram11 - gram01**2 / spread, gram22 - gram02**2 / spread
    if by_log != 0:
        variance += lean1**2 / abs(own1)
        shared = gram12 - gram01 * gram02 / spread
        lean2, own2 = lean2 - lean1 * shared / own1, own2 - shared**2 / own1
    if by_ratio != 0 or by_time != 0:
        variance += lean2**2 / abs(own2)
    return _Point(
        mean_score - height * mean_value,
        height,
        sse,
        -height * pull1,
        -height * pull2,
        height**2 * gram11 - height * bend11 - shift1**2 / spread,
        height**2 * gram12 - height * bend12 - shift1 * shift2 / spread,
        height**2 * gram22 - height * bend22 - shift2**2 / spread,
        np.inf if floored else variance,
    )


@helper
def _regress(scores: Array, values: Array, score: float, value: float) -> tuple[float, float]:
    """The slope of scores on values through (value, score), and the values' sum of squares."""
    product = spread = 0.0
    for at in range(len(scores)):
        product += (scores[at] - score) * (values[at] - value)
        spread += (values[at] - value) ** 2
    return (product / spread if spread > 0 else 0.0), spread

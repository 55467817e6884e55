"""The likeliest parameters of pieces whose places are given, under priors and with wild scores.

A piece is level + rise * g, where g runs from 0 at its first score to 1 at its last. Gauss-Newton
steps on log(-c) and on log d or log r start from the best shape of the bank.
"""

import math
from functools import cache

import numpy as np

from lcfit.numerics.elementary import exp, log
from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.models import Model
from lcfit.numerics.ragged import Array
from lcfit.numerics.selection.filtering import Curves
from lcfit.numerics.selection.kalman import tameness

_STEEPEST_POWER = -4.0  # beyond it a power is all but an exponential, with a huge `a`
_POWER, _DELAY, _RATE = (0.5, 1.2), (4.0, 2.0), (0.02, 2.0)  # median, and SD of the logarithm
_TAIL_DEGREES = 2.0  # of the t priors on the jump and rise, which a huge change can overrule
_IDENTIFIED_ERRORS = 4.0  # as in the search
_MOST_STEPS, _SETTLED = 60, 1e-3
_TRIED_SHAPES = 4


@cache
def shape_priors(model: Model) -> Array:
    """For log(-c), then log d or log r: mean, precision, lowest and highest; zeros if fixed."""
    power = -model.c[1], min(-model.c[0], -_STEEPEST_POWER)
    other = (_RATE, model.r) if model.r[1] else (_DELAY, model.d)
    return np.array(
        [
            [math.log(median), spread**-2, *np.log(bounds)] if bounds[1] > 0 else np.zeros(4)
            for (median, spread), bounds in ((_POWER, power), other)
        ]
    )


@kernel
def fit_pieces(
    curves: Curves, learners: Array, shapes: Array, priors: Array, pieces: Array, misses: Array
) -> None:
    """Fill in PIECE records, and each of their scores' residual and its weight, in `misses`.

    Those residuals are in the learner's units, less any excess of their variance.
    """
    ended = 0.0
    for piece in pieces:
        learner, first = learners[piece.curve], curves.offsets[piece.curve] + piece.start
        count = piece.stop - piece.start
        scores, clock, steady = np.empty(count), np.empty(count), np.empty(count)
        for at in range(count):
            steady[at] = 1 / curves.excess[first + at]
            effect = curves.effects[first + at] if len(curves.effects) else 0.0
            score = (curves.values[first + at] - effect - learner.opening) / learner.scale
            scores[at] = score if steady[at] else 0.0
            clock[at] = curves.times[first + at] - curves.times[first] if len(curves.times) else at
        beliefs = np.empty((4, 2))  # mean and variance of the level and rise
        beliefs[0, 0], beliefs[0, 1] = 0.0, (learner.opening_sd * learner.unit) ** 2
        beliefs[1, 0], beliefs[1, 1] = 0.0, (learner.first_rise_sd * learner.unit) ** 2
        if piece.piece > 1:
            beliefs[0, 0] = ended + learner.jump[0] * learner.unit
            beliefs[0, 1] = (learner.jump_sd[0] * learner.unit) ** 2
            beliefs[1, 0] = learner.rise[0] * learner.unit
            beliefs[1, 1] = (learner.rise_sd[0] * learner.unit) ** 2 * (
                1 + clock[-1] / learner.reach
            )
        limits = -np.inf, np.inf
        if learner.binary:
            ends = -learner.opening / learner.scale, (1 - learner.opening) / learner.scale
            limits = min(ends) + 1e-9, max(ends) - 1e-9
        memory = learner.memory[0]
        inflation = learner.white[0] + learner.wander[0] * (1 + memory) / (1 - memory)
        inflation /= learner.white[0] + learner.wander[0]
        residuals, weights = misses[0, first : first + count], misses[1, first : first + count]
        level, rise, c, d, r, identified = _fit(
            scores, clock, steady, shapes[1], priors, beliefs, inflation, limits, residuals, weights
        )
        ended = level + rise
        height = rise / -math.expm1(c * math.log1p(clock[-1] / (1 + d)) - r * clock[-1])
        piece.u = learner.opening + learner.scale * (level + height)
        piece.a = learner.scale * height * math.exp(r) * (1 + d) ** -c
        piece.c, piece.d, piece.r, piece.asymptote_identified = c, d, r, identified


@helper
def _fit(
    scores: Array,
    clock: Array,
    steady: Array,
    shapes: Array,
    priors: Array,
    beliefs: Array,
    inflation: float,
    limits: tuple[float, float],
    residuals: Array,
    trust: Array,
) -> tuple[float, float, float, float, float, bool]:
    """The level, rise, c, d and r, and whether the asymptote is identified.

    Only a chance has `limits` to its level, and none of its scores is wild.
    """
    count, has_rate = len(scores), shapes[2, 0] > 0
    basis, gram, system = np.empty((3, count)), np.empty((4, 5)), np.empty((4, 5))
    point, best, last = np.zeros(4), np.zeros(4), np.zeros(4)  # level, rise, and the two logs
    weights = np.empty(count)
    for at in range(count):
        weights[at], trust[at] = steady[at], steady[at] > 0
    variance, least, radius, level, rise = 1.0, np.inf, 1.0, 0.0, 0.0
    for turn in range(_TRIED_SHAPES + _MOST_STEPS):
        if turn < _TRIED_SHAPES:
            lane = 2 * turn + 1  # among the typical ones
            point[2] = math.log(-shapes[0, lane]) if priors[0, 1] else 0.0
            point[3] = math.log(shapes[1, lane] + shapes[2, lane]) if priors[1, 1] else 0.0
        elif turn == _TRIED_SHAPES:
            point[2], point[3] = best[2], best[3]
        c = -math.exp(point[2]) if priors[0, 1] else 0.0
        other = math.exp(point[3]) if priors[1, 1] else 0.0
        d, r = (0.0, other) if has_rate else (other, 0.0)
        far = _tabulate(clock, c, d, r, basis)
        _normal_equations(basis, scores, weights, gram)

        # Scale mixtures: a belief that the last estimate contradicts is widened to fit it.
        noise = inflation * variance if turn > _TRIED_SHAPES else 0.0
        firm = np.empty(2)
        for term in range(2):
            miss = (point[term] - beliefs[term, 0]) ** 2
            firm[term] = noise * (_TAIL_DEGREES + 1) / (_TAIL_DEGREES * beliefs[term, 1] + miss)
        ones, cross, square = gram[0, 0] + firm[0], gram[0, 1], gram[1, 1] + firm[1] + 1e-12
        total, product = gram[0, 4] + firm[0] * beliefs[0, 0], gram[1, 4] + firm[1] * beliefs[1, 0]
        rise = (ones * product - cross * total) / (ones * square - cross**2)
        level = (total - cross * rise) / ones
        if not (limits[0] <= level <= limits[1] and limits[0] <= level + rise <= limits[1]):
            level, rise = _within(limits, level + rise, ones, cross, square, total, product)
        point[0], point[1] = level, rise
        error = trusted = 0.0
        for at in range(count):
            residuals[at] = (scores[at] - level - rise * basis[0, at]) * math.sqrt(steady[at])
            error += trust[at] * residuals[at] ** 2
            trusted += trust[at]
        if turn < _TRIED_SHAPES:
            if error < least:
                least, best[2], best[3] = error, point[2], point[3]
            continue
        # The priors' own pull is no noise: counted as such, it would strengthen itself.
        pulls = firm[0] * (level - beliefs[0, 0]), firm[1] * (rise - beliefs[1, 0])
        pulled = gram[1, 1] * pulls[0] ** 2 - 2 * cross * pulls[0] * pulls[1]
        pulled += gram[0, 0] * pulls[1] ** 2
        noise = error - pulled / max(gram[0, 0] * gram[1, 1] - cross**2, 1e-12)
        spare = trusted - 2 - (priors[0, 1] > 0) - (priors[1, 1] > 0)
        earlier, variance = variance, max(noise / spare, 1e-18) if spare >= 2 else 1.0
        if radius < _SETTLED and abs(variance - earlier) < 0.01 * variance:
            break

        for row in range(4):
            size = rise if row > 1 else 1.0
            for column in range(4):
                system[row, column] = gram[row, column] * size * (rise if column > 1 else 1.0)
            system[row, 4] = size * (gram[row, 4] - level * gram[row, 0] - rise * gram[row, 1])
            mean = priors[row - 2, 0] if row > 1 else beliefs[row, 0]
            pull = inflation * variance * priors[row - 2, 1] if row > 1 else firm[row]
            system[row, row] += pull + 1e-14 * system[row, row] + 1e-300
            system[row, 4] += pull * (mean - point[row])
        for row in range(2, 4):  # hold a parameter that is fixed, or pressed against its bound
            low, high = point[row] <= priors[row - 2, 2], point[row] >= priors[row - 2, 3]
            if (low and system[row, 4] <= 0) or (high and system[row, 4] >= 0):
                system[row, row] = 1e200
        _solve(system)
        longest = max(abs(system[2, 4]), abs(system[3, 4]), 1e-300)
        turned = system[2, 4] * last[2] + system[3, 4] * last[3] < 0
        radius = min(radius / 2 if turned else 2 * radius + _SETTLED / 2, longest, 1.0)
        for row in range(2, 4):
            last[row] = system[row, 4] * radius / longest
            point[row] = min(max(point[row] + last[row], priors[row - 2, 2]), priors[row - 2, 3])
        precision = 1 / max(error / trusted, variance, 1e-4)
        for at in range(count if limits[1] == np.inf else 0):
            trust[at] = tameness(min(residuals[at] ** 2 * precision, 1e12))[1] * (steady[at] > 0)
            weights[at] = steady[at] * trust[at]
    inside = spare > 0
    for row in range(2):
        inside &= not priors[row, 1] or priors[row, 2] < point[row + 2] < priors[row, 3]
    doubt = _IDENTIFIED_ERRORS**2 * variance * _asymptote_variance(gram, far, priors, system)
    return level, rise, c, d, r, inside and doubt < (rise * far[0]) ** 2


@helper
def _within(
    limits: tuple[float, float],
    end: float,
    ones: float,
    cross: float,
    square: float,
    total: float,
    product: float,
) -> tuple[float, float]:
    """The level and rise that solve the normal equations with both ends in `limits`, in turns."""
    start = 0.0
    for _ in range(20):
        end = min(max(end, limits[0]), limits[1])
        start = (total - product - end * (cross - square)) / (ones - 2 * cross + square)
        start = min(max(start, limits[0]), limits[1])
        end = (product - start * (cross - square)) / square
    return start, min(max(end, limits[0]), limits[1]) - start


@helper
def _tabulate(clock: Array, c: float, d: float, r: float, basis: Array) -> tuple[float, ...]:
    """Fill in g and its derivatives in the two logarithms. Gives their limits as time goes on."""
    for at in range(len(clock)):
        scaled = clock[at] / (1 + d)
        power = c * log(1 + scaled)
        left = exp(power - r * clock[at])
        basis[0, at], basis[1, at] = 1 - left, -left * power
        basis[2, at] = left * (c * d / (1 + d) * scaled / (1 + scaled) + r * clock[at])
    whole = 1 / basis[0, -1]
    first, second = basis[1, -1] * whole, basis[2, -1] * whole
    for at in range(len(clock)):
        basis[0, at] *= whole
        basis[1, at] = basis[1, at] * whole - basis[0, at] * first
        basis[2, at] = basis[2, at] * whole - basis[0, at] * second
    return whole, -whole * first, -whole * second


@helper
def _normal_equations(basis: Array, scores: Array, weights: Array, gram: Array) -> None:
    """Weighted products of 1 and the basis with themselves and, in a last column, the scores."""
    s00 = s01 = s02 = s03 = s11 = s12 = s13 = s22 = s23 = s33 = y0 = y1 = y2 = y3 = 0.0
    for at in range(len(scores)):
        weight, score, g, p, q = weights[at], scores[at], basis[0, at], basis[1, at], basis[2, at]
        wg, wp, wq = weight * g, weight * p, weight * q
        s00, s01, s02, s03, s11 = s00 + weight, s01 + wg, s02 + wp, s03 + wq, s11 + wg * g
        s12, s13, s22, s23, s33 = (
            s12 + wg * p,
            s13 + wg * q,
            s22 + wp * p,
            s23 + wp * q,
            s33 + wq * q,
        )
        y0, y1, y2, y3 = y0 + weight * score, y1 + wg * score, y2 + wp * score, y3 + wq * score
    rows = (s00, s01, s02, s03, y0), (s01, s11, s12, s13, y1), (s02, s12, s22, s23, y2)
    for row in range(4):
        for column in range(5):
            gram[row, column] = (rows[row] if row < 3 else (s03, s13, s23, s33, y3))[column]


@helper
def _solve(system: Array) -> None:
    """Gauss-Jordan on a positive definite matrix, which leaves the solution in its last column."""
    for pivot in range(4):
        size = system[pivot, pivot]
        for column in range(5):
            system[pivot, column] /= size
        for row in range(4):
            factor = system[row, pivot] if row != pivot else 0.0
            for column in range(5):
                system[row, column] -= factor * system[pivot, column]


@helper
def _asymptote_variance(gram: Array, far: tuple[float, ...], priors: Array, system: Array) -> float:
    """From the scores alone, for noise of unit variance."""
    slopes = 1.0, far[0], far[1], far[2]
    for row in range(4):
        for column in range(4):
            system[row, column] = gram[row, column]
        system[row, row] += 1.0 if row > 1 and not priors[row - 2, 1] else 0.0
        system[row, 4] = slopes[row]
    _solve(system)
    total = 0.0
    for row in range(4):
        total += slopes[row] * system[row, 4]
    return abs(total)

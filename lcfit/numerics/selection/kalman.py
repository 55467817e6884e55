"""Hypotheses about the piece in progress, each a Kalman filter on its level, slope and wander.

A score is level + wander + noise, in units of the curve's σ, or else it is wild. The slope of
u - a exp(-r t) (t + d)^c decays at the rate (1 - c) / (t + d) + r, whatever u and a are, so a
hypothesis needs only its own c, r and t + d, and any step in time will do.

All hypotheses are in one float32 array, as [field, lane, slot]. A slot holds those that share a
start. The sizes are constants, which lets the compiler take a vector of slots at a time.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array
from lcfit.numerics.selection.shapes import LANES

Single: TypeAlias = Any
"""A float32, where speed needs it to stay one."""

SLOTS, VECTOR = 32, 16
_SIZE = LANES * SLOTS

# Means, their covariances, the shape, and the noise.
WEIGHT, LEVEL, SLOPE, WANDER, LL, LS, LW, SS, SW, WW = range(0, 10 * _SIZE, _SIZE)
AGE, BEND, RATE, MEMORY, FRESH, WHITE, END = range(10 * _SIZE, 17 * _SIZE, _SIZE)

# Each slot's weighted sums over its lanes, and what rescales its weights to add up to 1.
TOTAL, SUM_L, SUM_W, SUM_LL, SUM_LW, SUM_WW, RESCALE, SUMS_END = range(0, 8 * SLOTS, SLOTS)

WILD_SHARE, WILD_WIDTH = 0.02, 3.0
"""The prior share of wild scores, and their Cauchy density's scale in standard deviations."""

DRIFT = 0.35
"""No piece follows a shape of the bank exactly. Each time its slope falls by a factor of e, the
slope also strays by this share of itself, which is about the gap between neighbouring shapes."""

_TAME = (1 - WILD_SHARE) * math.gamma(32) / math.gamma(31.5) / math.sqrt(64 * math.pi)
_WILD = WILD_SHARE * WILD_WIDTH / math.pi
_ONE, _HALF, _TINY = np.float32(1), np.float32(0.5), np.float32(1e-12)
_SUREST = np.float32(6)  # log odds
_LEAST_WEIGHT = np.float32(1e-18)  # products of smaller ones would be subnormal, which is slow


@helper
def tameness(square: Single) -> tuple[Single, Single]:
    """For a squared standardized error: its density, and the weight that it deserves.

    The weight is the density's score over the error. A t with 63 degrees of freedom stands in for
    the Gaussian, as it needs no exp.
    """
    tail = _ONE + min(square, np.float32(400)) * np.float32(1 / 64)
    for _ in range(5):
        tail *= tail
    cauchy = _ONE / (np.float32(WILD_WIDTH**2) + square)
    tame, wild = np.float32(_TAME) / tail, np.float32(_WILD) * cauchy
    return tame + wild, (tame + wild * (cauchy + cauchy)) / (tame + wild)


@helper
def _toss(coin: tuple[Single, Single], mean: Single, variance: Single) -> tuple[Single, ...]:
    """The chance of a score of 0 or 1 (MacKay, 1992), and the gain and error that it amounts to."""
    slope = coin[1] / np.sqrt(
        _ONE + np.float32(math.pi / 8) * max(variance, _TINY) * coin[1] * coin[1]
    )
    odds = min(max((coin[0] / coin[1] + mean) * slope, -_SUREST), _SUREST)
    against = (np.float32(32) - odds) / (np.float32(32) + odds)  # about exp(-odds / 16)
    for _ in range(4):
        against *= against
    chance = _ONE / (_ONE + against)
    return chance, slope * slope * chance * (_ONE - chance), _ONE / (slope * chance)


@helper
def slope_step(age: Single, bend: Single, rate: Single, step: Single) -> tuple[Single, Single]:
    """Over a step in time from t + d = `age`: the rise of a unit slope, and the slope left."""
    ratio = step / (age + age + step)  # 2 atanh of it is the step in log(age)
    decay = bend * ratio * (np.float32(2) + np.float32(2 / 3) * ratio * ratio) + rate * step
    series = _ONE + decay * (_HALF + decay * (np.float32(1 / 6) + decay * np.float32(1 / 24)))
    left = _ONE / (_ONE + decay * series)
    return step * series * left, left


@helper
def advance(
    state: Array,
    sums: Array,
    slots: int,
    score: Single,
    seen: Single,
    extra: Single,
    coin: tuple[Single, Single],
    shift: Single,
    step: Single,
    walk: Single,
) -> None:
    """Weigh the first `slots` by a score, if `seen` is 1, and predict the one `step` later.

    `slots` is a multiple of VECTOR, and the score has `extra` variance. For a score of 0 or 1,
    `coin` has the log odds of that score at level 0, and their gain for a unit of level; else
    zeros. Levels then move down by `shift`, which keeps them small. `walk` is the variance that a
    drifting level gains in the step.
    """
    for index in range(RESCALE):
        sums[index] = 0
    for row in range(LANES * (slots // VECTOR)):
        first = row // LANES * VECTOR
        for index in range(VECTOR):
            slot = first + index
            at = np.uintp(row % LANES * SLOTS + slot)
            level, slope = state[at + np.uintp(LEVEL)], state[at + np.uintp(SLOPE)]
            wander = state[at + np.uintp(WANDER)]
            ll, ls = state[at + np.uintp(LL)], state[at + np.uintp(LS)]
            lw, ss = state[at + np.uintp(LW)], state[at + np.uintp(SS)]
            sw, ww = state[at + np.uintp(SW)], state[at + np.uintp(WW)]

            by_level, by_slope, by_wander = ll + lw, ls + sw, lw + ww
            white = state[at + np.uintp(WHITE)] + extra
            precision = _ONE / (max(by_level + by_wander, _TINY) + white)
            error = score - level - wander
            density, trust = tameness(error * error * precision)
            density = seen * density * np.sqrt(precision) + (_ONE - seen)
            gain = seen * trust * precision
            if coin[1] != 0:
                chance, gain, error = _toss(coin, level + wander, by_level + by_wander)
                density, gain = seen * chance + (_ONE - seen), seen * gain
            weight = max(state[at] * sums[np.uintp(RESCALE + slot)], _LEAST_WEIGHT) * density
            level += by_level * gain * error - shift
            slope += by_slope * gain * error
            wander += by_wander * gain * error
            ll, ls = max(ll - gain * by_level * by_level, _TINY), ls - gain * by_level * by_slope
            lw, ss = lw - gain * by_level * by_wander, max(ss - gain * by_slope * by_slope, _TINY)
            sw, ww = sw - gain * by_slope * by_wander, ww - gain * by_wander * by_wander

            age, memory = state[at + np.uintp(AGE)], state[at + np.uintp(MEMORY)]
            bend, rate = state[at + np.uintp(BEND)], state[at + np.uintp(RATE)]
            rise, left = slope_step(age, bend, rate, step)
            ss += np.float32(DRIFT**2) * (_ONE - left) * (slope * slope + ss)
            level, wander = level + rise * slope, memory * wander
            ll += rise * (ls + ls + rise * ss) + walk
            lw = memory * (lw + rise * sw)
            ww = memory * memory * ww + state[at + np.uintp(FRESH)]

            state[at], state[at + np.uintp(AGE)] = weight, age + step
            state[at + np.uintp(LEVEL)], state[at + np.uintp(WANDER)] = level, wander
            state[at + np.uintp(SLOPE)] = left * slope
            state[at + np.uintp(LL)], state[at + np.uintp(LS)] = ll, left * (ls + rise * ss)
            state[at + np.uintp(LW)], state[at + np.uintp(SS)] = lw, left * left * ss
            state[at + np.uintp(SW)], state[at + np.uintp(WW)] = left * memory * sw, ww
            sums[np.uintp(TOTAL + slot)] += weight
            sums[np.uintp(SUM_L + slot)] += weight * level
            sums[np.uintp(SUM_W + slot)] += weight * wander
            sums[np.uintp(SUM_LL + slot)] += weight * (level * level + ll)
            sums[np.uintp(SUM_LW + slot)] += weight * (level * wander + lw)
            sums[np.uintp(SUM_WW + slot)] += weight * (wander * wander + ww)
    for slot in range(slots):
        sums[np.uintp(RESCALE + slot)] = _ONE / sums[np.uintp(TOTAL + slot)]


@helper
def merge(state: Array, sums: Array, older: int, newer: int, share: Single) -> None:
    """Make one slot of two, with the same means and covariances. `older` has `share` of them."""
    first = np.float32(max(share, 1e-15)) * sums[RESCALE + older]
    second = np.float32(max(1 - share, 1e-15)) * sums[RESCALE + newer]
    sums[RESCALE + older] = 1
    for lane in range(LANES):
        kept, gone = np.uintp(lane * SLOTS + older), np.uintp(lane * SLOTS + newer)
        own = max(state[kept] * first, _LEAST_WEIGHT * _TINY)
        state[kept] = own + state[gone] * second
        rest = own / state[kept]
        part = _ONE - rest
        level = _blend(state, kept, gone, LEVEL, part, np.float32(0))
        slope = _blend(state, kept, gone, SLOPE, part, np.float32(0))
        wander = _blend(state, kept, gone, WANDER, part, np.float32(0))
        _blend(state, kept, gone, AGE, part, np.float32(0))
        _blend(state, kept, gone, LL, part, rest * level * level)
        _blend(state, kept, gone, LS, part, rest * level * slope)
        _blend(state, kept, gone, LW, part, rest * level * wander)
        _blend(state, kept, gone, SS, part, rest * slope * slope)
        _blend(state, kept, gone, SW, part, rest * slope * wander)
        _blend(state, kept, gone, WW, part, rest * wander * wander)


@helper
def _blend(
    state: Array, kept: np.uintp, gone: np.uintp, field: int, part: Single, extra: Single
) -> Single:
    """Move a field `part` of the way to another hypothesis's, plus `extra`. Gives their gap."""
    gap = state[gone + np.uintp(field)] - state[kept + np.uintp(field)]
    state[kept + np.uintp(field)] += part * (gap + extra)
    return gap

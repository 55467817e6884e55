"""Hypotheses about the piece in progress, each a Kalman filter on its level, slope and wander.

A score is level + wander + noise, in units of the curve's σ, or else it is wild. The slope of
u - a exp(-r t) (t + d)^c decays at the rate (1 - c) / (t + d) + r, whatever u and a are, so a
hypothesis needs only its own c, r and t + d, and any step in time will do.

A slot holds the hypotheses that share a start, as a row of Lanes for each field.
"""

import math

from lcfit.numerics.jit import helper
from lcfit.numerics.selection.lanes import Lanes, Rows, filled, total

# Shares that add up to 1, means, their covariances, the shape, the noise, and a score's pull.
WEIGHT, LEVEL, SLOPE, WANDER, LL, LS, LW, SS, SW, WW = range(10)
AGE, BEND, RATE, MEMORY, FRESH, WHITE, GAIN, PULL, FIELDS = range(10, 19)

WILD_SHARE, WILD_WIDTH = 0.02, 3.0
"""The prior share of wild scores, and their Cauchy density's scale in standard deviations."""

DRIFT = 0.35
"""No piece follows a shape of the bank exactly. Each time its slope falls by a factor of e, the
slope also strays by this share of itself, which is about the gap between neighbouring shapes."""

_TAME = (1 - WILD_SHARE) * math.gamma(32) / math.gamma(31.5) / math.sqrt(64 * math.pi)
_WILD = WILD_SHARE * WILD_WIDTH / math.pi
_TINY = 1e-12
_SUREST = 6.0  # log odds
_LEAST_WEIGHT = 1e-18  # products of smaller ones would be subnormal, which is slow


@helper
def tameness(square: Lanes) -> tuple[Lanes, Lanes]:
    """For a squared standardized error: its density, and the weight that it deserves.

    The weight is the density's score over the error. A t with 63 degrees of freedom stands in for
    the Gaussian, as it needs no exp.
    """
    tail = 1.0 + min(square, 400.0) * (1 / 64)
    for _ in range(5):
        tail *= tail
    cauchy = 1.0 / (WILD_WIDTH**2 + square)
    tame, wild = _TAME / tail, _WILD * cauchy
    return tame + wild, (tame + wild * (cauchy + cauchy)) / (tame + wild)


@helper
def _toss(odds: float, gain: float, mean: Lanes, variance: Lanes) -> tuple[Lanes, ...]:
    """The chance of a score of 0 or 1 (MacKay, 1992), and the gain and error that it amounts to."""
    slope = gain / math.sqrt(1.0 + math.pi / 8 * gain * gain * variance)
    own = min(max((odds / gain + mean) * slope, -_SUREST), _SUREST)
    against = (32.0 - own) / (32.0 + own)  # about exp(-own / 16)
    for _ in range(4):
        against *= against
    chance = 1.0 / (1.0 + against)
    return chance, slope * slope * chance * (1.0 - chance), 1.0 / (slope * chance)


@helper
def slope_step(age: Lanes, bend: Lanes, rate: Lanes, step: float) -> tuple[Lanes, Lanes]:
    """Over a step in time from t + d = `age`: the rise of a unit slope, and the slope left."""
    ratio = step / (age + age + step)  # 2 atanh of it is the step in log(age)
    decay = bend * ratio * (2.0 + 2 / 3 * ratio * ratio) + rate * step
    series = 1.0 + decay * (0.5 + decay * (1 / 6 + decay * (1 / 24)))
    left = 1.0 / (1.0 + decay * series)
    return step * series * left, left


@helper
def weigh(state: Rows, at: int, score: float, extra: float, odds: float, gain: float) -> float:
    """The density of a score that has `extra` variance, for the slot whose first row is `at`.

    A score of 0 or 1 has the log `odds` at level 0, which `gain` so much for a unit of level; for
    other scores `gain` is 0. `advance` must follow. Apart, each is short enough for the processor
    to overlap several slots.
    """
    mean = state[at + LEVEL] + state[at + WANDER]
    variance = max(state[at + LL] + state[at + WW] + 2.0 * state[at + LW], _TINY)
    if gain:
        density, precision, error = _toss(odds, gain, mean, variance)
    else:
        precision, error = 1.0 / (variance + (state[at + WHITE] + extra)), score - mean
        density, trust = tameness(error * error * precision)
        density, precision = density * math.sqrt(precision), precision * trust
    state[at + GAIN], state[at + PULL] = precision, precision * error
    state[at + WEIGHT] = max(state[at + WEIGHT], _LEAST_WEIGHT) * density
    return total(state[at + WEIGHT])


@helper
def ignore(state: Rows, at: int) -> None:
    """Instead of `weigh`, for a score that is not seen."""
    state[at + GAIN] = state[at + PULL] = filled(state, 0)


@helper
def advance(state: Rows, at: int, rescale: float, shift: float, step: float, walk: float) -> None:
    """Take in the score that was weighed, and predict the one `step` later.

    `rescale` is 1 over its density. Levels move down by `shift`, which keeps them small. `walk` is
    the variance that a drifting level gains in the step.
    """
    ll, ls, lw = state[at + LL], state[at + LS], state[at + LW]
    ss, sw, ww = state[at + SS], state[at + SW], state[at + WW]
    by_level, by_slope, by_wander = ll + lw, ls + sw, lw + ww
    gain, pull = state[at + GAIN], state[at + PULL]
    level = state[at + LEVEL] + by_level * pull - shift
    slope, wander = state[at + SLOPE] + by_slope * pull, state[at + WANDER] + by_wander * pull
    to_level, to_wander = gain * by_level, gain * by_wander
    ll, ls, lw = (
        max(ll - to_level * by_level, _TINY),
        ls - to_level * by_slope,
        lw - to_level * by_wander,
    )
    ss = max(ss - gain * by_slope * by_slope, _TINY)
    sw, ww = sw - to_wander * by_slope, ww - to_wander * by_wander

    rise, left = slope_step(state[at + AGE], state[at + BEND], state[at + RATE], step)
    memory = state[at + MEMORY]
    ss += DRIFT**2 * (1.0 - left) * (slope * slope + ss)
    ahead = ls + rise * ss
    state[at + WEIGHT] *= rescale
    state[at + AGE] += step
    state[at + LEVEL], state[at + SLOPE] = level + rise * slope, left * slope
    state[at + WANDER] = memory * wander
    state[at + LL], state[at + LS] = ll + rise * (ls + ahead) + walk, left * ahead
    state[at + LW], state[at + SS] = memory * (lw + rise * sw), left * left * ss
    state[at + SW], state[at + WW] = left * memory * sw, memory * memory * ww + state[at + FRESH]


@helper
def moments(state: Rows, shares: Rows, slots: int) -> tuple[float, ...]:
    """Of the slots mixed in these `shares`: the means of level and wander, and LL, LW and WW."""
    level = wander = ll = lw = ww = filled(state, 0)
    for slot in range(slots):
        if shares[slot] > _LEAST_WEIGHT:
            at = slot * FIELDS
            weight = state[at + WEIGHT] * shares[slot]
            levels, wanders = state[at + LEVEL], state[at + WANDER]
            level, wander = level + weight * levels, wander + weight * wanders
            ll += weight * (levels * levels + state[at + LL])
            lw += weight * (levels * wanders + state[at + LW])
            ww += weight * (wanders * wanders + state[at + WW])
    own, other = total(level), total(wander)
    spreads = max(total(ll) - own * own, 0.0), max(total(ww) - other * other, 0.0)
    return own, other, spreads[0], total(lw) - own * other, spreads[1]


@helper
def merge(state: Rows, kept: int, gone: int, share: float) -> None:
    """Make one slot of two, with the same means and covariances. `kept` has `share` of them."""
    own = max(state[kept + WEIGHT] * max(share, 1e-15), _LEAST_WEIGHT * _TINY)
    state[kept + WEIGHT] = own + state[gone + WEIGHT] * max(1 - share, 1e-15)
    rest = own / state[kept + WEIGHT]
    level, slope = (
        state[gone + LEVEL] - state[kept + LEVEL],
        state[gone + SLOPE] - state[kept + SLOPE],
    )
    wander = state[gone + WANDER] - state[kept + WANDER]
    state[gone + LL] += rest * level * level
    state[gone + LS] += rest * level * slope
    state[gone + LW] += rest * level * wander
    state[gone + SS] += rest * slope * slope
    state[gone + SW] += rest * slope * wander
    state[gone + WW] += rest * wander * wander
    for field in range(LEVEL, AGE + 1):
        state[kept + field] += (1.0 - rest) * (state[gone + field] - state[kept + field])

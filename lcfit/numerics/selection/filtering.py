"""The evidence for one piece and for several, summed over all partitions and shapes.

At each score a slot of hypotheses opens, at the level that the older ones expect plus a jump. To
make room, the two neighbouring slots that are closest for their age are merged. So time is linear
in the length, nothing is random, and each start keeps its own share of the slot that holds it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lcfit.numerics.elementary import aligned
from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array
from lcfit.numerics.selection import kalman as k
from lcfit.numerics.selection.kalman import SLOTS
from lcfit.numerics.selection.places import History, new_history, summarize
from lcfit.numerics.selection.shapes import LANES

FIRST, RIVAL, LATER = range(3)
"""Slots: the first piece; its rival, which has other noise and no transitions; then the others."""

LEARNER = np.dtype(
    [(name, np.float64) for name in ("opening", "scale", "unit", "reach", "stretch")]
    + [
        (name, np.float64)
        for name in ("hazard", "brief", "walk", "opening_sd", "first_rise_sd", "binary")
    ]
    + [(name, np.float64, (2,)) for name in ("memory", "wander", "white")]
    + [
        (name, np.float64, (LANES,))
        for name in ("first_weight", "weight", "jump", "jump_sd", "rise", "rise_sd")
    ]
)
"""The model of one curve. Scores become (score - `opening`) / `scale`, and the rest is in those
units: the noise (the curve's, then its rival), and in multiples of `unit`, the first piece's prior
and each later lane's. A rise is over the time `reach`. `stretch` slows the slowest shape.
`hazard` weighs each transition, and `brief` each piece of under a window but at least SHORTEST.
A `binary` curve's scores are 0 or 1, and its level is that of their log odds: the value is how
much those gain for each unit of chance, at the curve's mean."""

SHORTEST = 6

_FEWEST_KEPT = 3
_OPENING = 4  # scores, after which a first piece's level and slope are roughly known
_FURTHEST = 1e5  # in σ; a wilder score counts as this
_LEAST_MASS = 1e-250


class Curves(NamedTuple):
    """`times` is empty if even. `places` counts scores for the window, a removed one too; curve
    i has one more of them than it has scores, from `offsets[i] + i`.
    `excess` multiplies a score's variance, and is infinite for one that is to be ignored.
    `effects` is what conditions add to the chance of a 1, or is empty."""

    values: Array
    excess: Array
    effects: Array
    times: Array
    offsets: Array
    places: Array
    min_window: int


class Posterior(NamedTuple):
    """Results, for each curve or score. The last four are filled only if they have rows."""

    evidence: Array  # [curve, slot]: logs, not yet divided by the total weight of the partitions
    shapes: Array  # [curve, lane]: the chance of each shape, given one piece
    counts: Array  # [curve, m - 1]: the chance of m pieces, given two or more; last, of too many
    starts: Array  # [curve, transition, (median, 2.5%, 97.5%)], given the likeliest count
    chances: Array  # [score]: that a piece starts there, given two or more
    expected: Array  # [score, 4]: mean and variance of its level, then of level and wander together


@kernel
def run_filter(
    curves: Curves, learners: Array, shapes: Array, slots: int, found: Posterior
) -> None:
    """Fill `found`, using so many `slots`. `shapes` is a `bank`."""
    state, sums = aligned(k.END), aligned(k.SUMS_END)
    for curve in range(len(learners)):
        first, stop = curves.offsets[curve], curves.offsets[curve + 1]
        history = new_history(stop - first)
        _forward(curves, curve, learners[curve], shapes, slots, state, sums, history, found)
        if len(found.counts):
            chances = found.chances[first:stop]
            summarize(history, found.counts[curve], found.starts[curve], chances)


@helper
def _forward(
    curves: Curves,
    curve: int,
    learner: Any,
    shapes: Array,
    slots: int,
    state: Array,
    sums: Array,
    history: History,
    found: Posterior,
) -> None:
    first, count = curves.offsets[curve], curves.offsets[curve + 1] - curves.offsets[curve]
    places = curves.places[first + curve : first + curve + count + 1]
    fresh = _prepare(learner, shapes, state, sums)
    # For each slot: its weight, the share of that whose piece may end now, and its oldest start.
    mass, ripe, oldest = np.zeros(SLOTS), np.zeros(SLOTS), np.zeros(SLOTS + 1, np.int64)
    order, used = np.empty(SLOTS, np.int64), 0  # the later slots, from the oldest
    home, share = np.zeros(count, np.int64), np.ones(count)  # each start's slot and part of it
    mass[FIRST], due, moments = 1.0, np.zeros(2, np.int64), np.zeros(6)
    log_scale = log_first = log_rival = base = 0.0
    for at in range(count + 1):
        for stage in range(2):  # a piece may end, first briefly and then in full
            window = curves.min_window if stage else min(SHORTEST, curves.min_window)
            while due[stage] <= at - _FEWEST_KEPT and places[at] - places[due[stage]] >= window:
                start, due[stage] = due[stage], due[stage] + 1
                part = share[start] * (1 - learner.brief if stage else learner.brief)
                ripe[home[start]] += part
                history.ripened[stage, start] = at
                history.homes[stage, start], history.parts[stage, start] = home[start], part
        moments[:] = 0
        for slot in range(slots):
            weight = mass[slot] * ripe[slot] * sums[k.RESCALE + slot]
            for moment in range(6):
                moments[moment] += weight * sums[moment * SLOTS + slot]
        if at == count:
            break

        needed = min(SHORTEST, curves.min_window) if learner.brief else curves.min_window
        room = places[count] - places[at] >= needed
        if len(found.expected):  # the end may be anywhere, and transitions to come are left out
            room = curves.excess[first + at] < np.inf
            _expect(sums, mass, base, learner, found.expected[first + at])
        if moments[0] > 0 and learner.hazard > 0 and room:
            for slot in range(slots):
                history.sources[at, slot] = mass[slot] / moments[0] if ripe[slot] else 0.0
            slot = LATER + used
            if slot == slots:
                pair = _closest(oldest, used, at)
                kept, slot = order[pair], order[pair + 1]
                both = mass[kept] + mass[slot]
                part, rest = mass[kept] / both, mass[slot] / both
                k.merge(state, sums, kept, slot, part)
                mass[kept], ripe[kept] = both, part * ripe[kept] + rest * ripe[slot]
                for start in range(max(oldest[pair], due[1]), oldest[pair + 2]):
                    share[start] *= part if home[start] == kept else rest
                    home[start] = kept
                history.merged[at], history.shares[at, 0], history.shares[at, 1] = kept, part, rest
                used -= 1
                for index in range(pair + 1, used):
                    order[index], oldest[index] = order[index + 1], oldest[index + 1]
            order[used], oldest[used], oldest[used + 1], used = slot, at, at + 1, used + 1
            mass[slot], ripe[slot] = max(learner.hazard * moments[0], _LEAST_MASS), 0.0
            home[at] = history.opened[at] = slot
            _open(state, sums, slot, fresh, moments)
        elif at:
            share[at] = 0.0

        score = (curves.values[first + at] - learner.opening) / learner.scale - base
        excess = curves.excess[first + at]
        if at < min(_OPENING, count - 1) and not learner.binary:
            excess = max(excess, _doubt(curves.values[first:], at, abs(learner.scale)))
        score, seen = min(max(score, -_FURTHEST), _FURTHEST), excess < np.inf
        coin = np.float32(0), np.float32(0)
        if learner.binary:
            sign = 1.0 if curves.values[first + at] > 0.5 else -1.0
            odds, slope = _log_odds(learner, base), learner.scale * learner.binary
            if len(curves.effects) and curves.effects[first + at]:
                usual = 1 / (1 + math.exp(-odds))
                chance = min(max(usual + curves.effects[first + at], 0.01), 0.99)
                odds = math.log(chance / (1 - chance))
                slope *= usual * (1 - usual) / (chance * (1 - chance))
            coin = np.float32(sign * odds), np.float32(sign * slope)
        step = 1.0
        if len(curves.times) and at + 1 < count:
            step = curves.times[first + at + 1] - curves.times[first + at]
        shift = np.float32(moments[1] / moments[0] if moments[0] > 0 else 0.0)
        k.advance(
            state,
            sums,
            slots,
            np.float32(score),
            np.float32(seen),
            np.float32(excess - 1 if seen else 0),
            coin,
            shift,
            np.float32(step),
            np.float32(learner.walk * step),
        )
        base, total = base + np.float64(shift), 0.0
        for slot in range(slots):
            mass[slot] *= sums[k.TOTAL + slot]
            total += mass[slot]
        for slot in range(slots):
            mass[slot] = max(mass[slot] / total, _LEAST_MASS) if mass[slot] > 0 else 0.0
        log_scale += math.log(total)
        log_first += math.log(np.float64(sums[k.TOTAL + FIRST]))
        log_rival += math.log(np.float64(sums[k.TOTAL + RIVAL]))

    later = 0.0
    for slot in range(LATER, SLOTS):
        later += mass[slot] * ripe[slot]
    for slot in range(LATER, SLOTS):
        history.sources[count, slot] = mass[slot] / later if ripe[slot] and later else 0.0
    for lane in range(LANES):
        found.shapes[curve, lane] = state[lane * SLOTS + RIVAL] * sums[k.RESCALE + RIVAL]
    found.evidence[curve, FIRST], found.evidence[curve, RIVAL] = log_first, log_rival
    found.evidence[curve, LATER] = log_scale + np.log(later)


@helper
def _doubt(scores: Array, at: int, sigma: float) -> float:
    """The excess variance of an opening score that is far from between its neighbours.

    Nothing is yet known to judge it by, so a wild one would set the piece off on a wrong course.
    """
    before, after = scores[at - 1 if at else 1], scores[at + 1]
    apart = max(min(before, after) - scores[at], scores[at] - max(before, after)) / sigma
    return apart**2 if apart > k.WILD_WIDTH else 1.0


@helper
def _closest(oldest: Array, used: int, now: int) -> int:
    """The first of the two neighbouring slots that span the least, for their age."""
    best, span, age = 0, 1, 0
    for pair in range(used - 1):
        if (oldest[pair + 2] - oldest[pair]) * age < span * (now - oldest[pair]):
            best, span, age = pair, oldest[pair + 2] - oldest[pair], now - oldest[pair]
    return best


@helper
def _prepare(learner: Any, shapes: Array, state: Array, sums: Array) -> Array:
    """Set every slot to a first piece, with the shapes that it will need.

    Gives each later lane's opening: its weight, jump, jump's variance, slope, slope's variance
    and age.
    """
    fresh = np.empty((LANES, 6), np.float32)
    for index in range(k.END):
        state[index] = 0
    for index in range(k.SUMS_END):
        sums[index] = 1
    for lane in range(LANES):
        for later in range(2):
            slower = learner.stretch ** shapes[later, 3, lane]
            bend, rate = 1 - shapes[later, 0, lane], shapes[later, 2, lane] / slower
            age = 1 + shapes[later, 1, lane] * slower
            bend = 0.0 if bend == 1 else bend  # a pure exponential
            slope = learner.unit / _rise(age, bend, rate, learner.reach)
            for slot in range(LATER if later else 0, SLOTS if later else LATER):
                at, noise = lane * SLOTS + slot, int(slot == RIVAL)
                memory, wander = learner.memory[noise], learner.wander[noise]
                state[at], state[k.AGE + at] = learner.first_weight[lane], age
                state[k.BEND + at], state[k.RATE + at] = bend, rate
                state[k.LL + at] = (learner.opening_sd * learner.unit) ** 2
                state[k.SS + at] = (learner.first_rise_sd * slope) ** 2
                state[k.WW + at], state[k.FRESH + at] = wander, wander * (1 - memory**2)
                state[k.MEMORY + at], state[k.WHITE + at] = memory, learner.white[noise]
        fresh[lane, 0], fresh[lane, 5] = learner.weight[lane], age
        fresh[lane, 1] = learner.jump[lane] * learner.unit
        fresh[lane, 2] = (learner.jump_sd[lane] * learner.unit) ** 2
        fresh[lane, 3] = learner.rise[lane] * slope
        fresh[lane, 4] = (learner.rise_sd[lane] * slope) ** 2
    return fresh


@helper
def _rise(age: float, bend: float, rate: float, reach: float) -> float:
    """What a piece that opens with a unit slope gains in the time `reach`."""
    total, slope, elapsed = 0.0, 1.0, 0.0
    while elapsed < reach:
        step = min(1 + elapsed / 4, reach - elapsed)
        rise, left = k.slope_step(age + elapsed, bend, rate, step)
        total, slope, elapsed = total + slope * rise, slope * left, elapsed + step
    return total


@helper
def _open(state: Array, sums: Array, slot: int, fresh: Array, moments: Array) -> None:
    level, wander = moments[1] / moments[0], moments[2] / moments[0]
    ll, lw = max(moments[3] / moments[0] - level**2, 0.0), moments[4] / moments[0] - level * wander
    ww = max(moments[5] / moments[0] - wander**2, 0.0)
    sums[k.RESCALE + slot] = 1
    for lane in range(LANES):
        at = lane * SLOTS + slot
        state[at], state[k.AGE + at] = fresh[lane, 0], fresh[lane, 5]
        state[k.LEVEL + at], state[k.LL + at] = level + fresh[lane, 1], ll + fresh[lane, 2]
        state[k.SLOPE + at], state[k.SS + at] = fresh[lane, 3], fresh[lane, 4]
        state[k.WANDER + at], state[k.LW + at], state[k.WW + at] = wander, lw, ww
        state[k.LS + at] = state[k.SW + at] = 0


@helper
def _log_odds(learner: Any, level: float) -> float:
    opening = min(max(learner.opening, 0.01), 0.99)
    return math.log(opening / (1 - opening)) + learner.binary * learner.scale * level


@helper
def _expect(sums: Array, mass: Array, base: float, learner: Any, expected: Array) -> None:
    """From the scores so far, in the curve's own units."""
    total = level = wander = squares = both = 0.0
    for slot in range(SLOTS):
        weight = mass[slot] * sums[k.RESCALE + slot]
        total, squares = total + mass[slot], squares + weight * sums[k.SUM_LL + slot]
        level += weight * sums[k.SUM_L + slot]
        wander += weight * sums[k.SUM_W + slot]
        both += weight * (2 * sums[k.SUM_LW + slot] + sums[k.SUM_WW + slot])
    for part in range(2):
        mean = (level + part * wander) / total
        variance = max((squares + part * both) / total - mean**2, 0)
        value, slope = learner.opening + learner.scale * (base + mean), learner.scale
        if learner.binary:
            value = 1 / (1 + math.exp(-_log_odds(learner, base + mean)))
            slope *= learner.binary * value * (1 - value)
        expected[2 * part], expected[2 * part + 1] = value, slope**2 * variance

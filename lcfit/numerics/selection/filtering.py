"""The evidence for one piece and for several, summed over all partitions and shapes.

At each score a slot of hypotheses opens, at the level that the older ones expect plus a jump. To
make room, the two neighbouring slots that are closest for their age are merged. So time is linear
in the length, nothing is random, and each start keeps its own share of the slot that holds it.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from lcfit.numerics.elementary import on_stack
from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array
from lcfit.numerics.selection import kalman as k
from lcfit.numerics.selection.lanes import Lanes, Rows, filled, rows_of
from lcfit.numerics.selection.places import SLOTS, History, new_history, summarize
from lcfit.numerics.selection.shapes import LANES, USUAL_SPAN
from lcfit.numerics.selection.survey import SUREST_CHANCE

RIVAL, FIRST, LATER = range(3)
"""Slots: one piece with other noise, if that is asked for; the first piece; then the others."""

_BY_LANE = "first_weight", "weight", "jump", "jump_sd", "rise", "rise_sd"
LEARNER = np.dtype(
    [(name, np.float64) for name in ("opening", "scale", "unit", "reach", "stretch", "binary")]
    + [(name, np.float64) for name in ("hazard", "brief", "walk", "opening_sd", "first_rise_sd")]
    + [("rivalled", np.float64)]
    + [(name, np.float64, (2,)) for name in ("memory", "wander", "white")]
    + [(name, np.float64, (LANES,)) for name in _BY_LANE]
)
"""The model of one curve. Scores become (score - `opening`) / `scale`, and the rest is in those
units: the noise (the curve's, then its rival if `rivalled`), and in multiples of `unit`, the first
piece's prior and each later lane's.
A rise is over the time `reach`. `stretch` slows the slowest shape.
`hazard` weighs each transition, and `brief` each piece of under a window but at least SHORTEST.
A `binary` curve's scores are 0 or 1, and its level is that of their log odds: the value is how
much those gain for each unit of chance, at the curve's mean."""

SHORTEST = 6

_FEWEST_KEPT = 3
_OPENING = 4  # scores, after which a first piece's level and slope are roughly known
_FURTHEST = 1e5  # in σ; a wilder score counts as this
_LEAST_MASS = 1e-250
_FRESH = SLOTS * k.FIELDS  # one slot more holds a piece as it opens, from a level of 0
_SPACE = (_FRESH + k.FIELDS) * LANES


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
    shapes: Array  # [curve, lane]: the chance of each shape, given the rival
    counts: Array  # [curve, m - 1]: the chance of m pieces, given two or more; last, of too many
    starts: Array  # [curve, transition, (median, 2.5%, 97.5%)], given the likeliest count
    chances: Array  # [score]: that a piece starts there, given two or more
    expected: Array  # [score, 4]: mean and variance of its level, then of level and wander together


@kernel
def run_filter(
    curves: Curves, learners: Array, shapes: Array, slots: int, found: Posterior
) -> None:
    """Fill `found`, using so many `slots`, and more far into a curve. `shapes` is a `bank`."""
    for curve in range(len(learners)):
        first, stop = curves.offsets[curve], curves.offsets[curve + 1]
        history = new_history(stop - first, _widened(slots, stop - first))
        _forward(curves, curve, learners[curve], shapes, slots, history, found)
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
    history: History,
    found: Posterior,
) -> None:
    first, count = curves.offsets[curve], curves.offsets[curve + 1] - curves.offsets[curve]
    places = curves.places[first + curve : first + curve + count + 1]
    singles = on_stack(_SPACE, np.float32)
    _prepare(learner, shapes, singles)
    state = rows_of(singles)
    # For each slot: its weight, the share of that whose piece may end now, and its oldest start.
    mass, ripe = on_stack(SLOTS, np.float64), on_stack(SLOTS, np.float64)
    oldest, order = on_stack(SLOTS, np.int64), on_stack(SLOTS, np.int64)  # the later, by age
    ending, density = on_stack(SLOTS, np.float64), on_stack(SLOTS, np.float64)
    for slot in range(SLOTS):
        mass[slot] = ripe[slot] = 0.0
    home, share = np.full(count, FIRST), np.ones(count)  # each start's slot and part of it
    mass[FIRST], due, used, base = 1.0, np.zeros(2, np.int64), 0, 0.0
    # Each evidence is a product times a power of e, as a logarithm for each score would be slow.
    products, logs, seen = np.ones(3), np.zeros(3), 0
    lowest, logs[RIVAL] = (RIVAL, 0.0) if learner.rivalled else (FIRST, -np.inf)
    density[RIVAL] = 1.0
    for at in range(count + 1):
        for stage in range(2):  # a piece may end, first briefly and then in full
            window = curves.min_window if stage else min(SHORTEST, curves.min_window)
            while due[stage] <= at - _FEWEST_KEPT and places[at] - places[due[stage]] >= window:
                start, due[stage] = due[stage], due[stage] + 1
                part = share[start] * (1 - learner.brief if stage else learner.brief)
                ripe[home[start]] += part
                history.ripened[stage, start] = at
                history.homes[stage, start], history.parts[stage, start] = home[start], part
        if at == count:
            break
        free = 0.0
        for slot in range(SLOTS):
            free += mass[slot] * ripe[slot]
        per_free = 1 / free if free > 0 else 0.0
        for slot in range(SLOTS):
            ending[slot] = mass[slot] * ripe[slot] * per_free
        level, wander, ll, lw, ww = k.moments(state, ending, LATER + used)

        needed = min(SHORTEST, curves.min_window) if learner.brief else curves.min_window
        room = places[count] - places[at] >= needed
        if len(found.expected):  # the end may be anywhere, and transitions to come are left out
            room = curves.excess[first + at] < np.inf
            _expect(k.moments(state, mass, LATER + used), base, learner, found.expected[first + at])
        if free > 0 and learner.hazard > 0 and room:
            for slot in range(LATER + used if len(found.counts) else 0):
                history.sources[at, slot] = mass[slot] * per_free if ripe[slot] else 0.0
            slot = LATER + used
            if slot == _widened(slots, at):
                pair = _closest(oldest, order, mass, used, at, len(found.counts) > 0)
                kept, slot = order[pair], order[pair + 1]
                both = mass[kept] + mass[slot]
                part, rest = mass[kept] / both, mass[slot] / both
                k.merge(state, kept * k.FIELDS, slot * k.FIELDS, part)
                mass[kept], ripe[kept] = both, part * ripe[kept] + rest * ripe[slot]
                for start in range(max(oldest[pair], due[1]), oldest[pair + 2]):
                    share[start] *= part if home[start] == kept else rest
                    home[start] = kept
                history.merged[at], history.shares[at, 0], history.shares[at, 1] = kept, part, rest
                used -= 1
                for index in range(pair + 1, used):
                    order[index], oldest[index] = order[index + 1], oldest[index + 1]
            order[used], oldest[used], oldest[used + 1], used = slot, at, at + 1, used + 1
            mass[slot], ripe[slot] = max(learner.hazard * free, _LEAST_MASS), 0.0
            home[at] = history.opened[at] = slot
            _open(state, slot * k.FIELDS, level, wander, ll, lw, ww)
        elif at:
            share[at] = 0.0

        score = (curves.values[first + at] - learner.opening) / learner.scale - base
        excess = curves.excess[first + at]
        if at < min(_OPENING, count - 1) and not learner.binary:
            excess = max(excess, _doubt(curves.values[first:], at, abs(learner.scale)))
        score, odds, gain = min(max(score, -_FURTHEST), _FURTHEST), 0.0, 0.0
        if learner.binary:
            effect = curves.effects[first + at] if len(curves.effects) else 0.0
            odds, gain = _coin(learner, base, effect, curves.values[first + at])
        seen += excess < np.inf
        for slot in range(lowest, LATER + used):
            if excess < np.inf:
                density[slot] = k.weigh(state, slot * k.FIELDS, score, excess - 1, odds, gain)
            else:
                density[slot] = 1.0
                k.ignore(state, slot * k.FIELDS)
        step, whole = 1.0, 0.0
        if len(curves.times) and at + 1 < count:
            step = curves.times[first + at + 1] - curves.times[first + at]
        for slot in range(lowest, LATER + used):
            whole += mass[slot] * density[slot]
        for slot in range(lowest, LATER + used):
            k.advance(state, slot * k.FIELDS, 1 / density[slot], level, step, learner.walk * step)
            mass[slot] = max(mass[slot] * density[slot] * (1 / whole), _LEAST_MASS)
        base, mass[RIVAL] = base + level, 0.0
        for slot in range(LATER + 1):
            products[slot] *= whole if slot == LATER else density[slot]
            if not 1e-100 < products[slot] < 1e100:
                logs[slot], products[slot] = logs[slot] + math.log(products[slot]), 1.0

    later = 0.0
    for slot in range(LATER, LATER + used):
        later += mass[slot] * ripe[slot]
    for slot in range(LATER, LATER + used):
        history.sources[count, slot] = mass[slot] / later if ripe[slot] and later else 0.0
    for lane in range(LANES):
        found.shapes[curve, lane] = singles[(RIVAL * k.FIELDS + k.WEIGHT) * LANES + lane]
    logs[LATER] += np.log(later)
    scaling = 0.0 if learner.binary else seen * math.log(abs(learner.scale))
    for slot in range(LATER + 1):
        found.evidence[curve, slot] = logs[slot] + math.log(products[slot]) - scaling


@helper
def _widened(slots: int, at: int) -> int:
    """Two more for each doubling of the usual length, as starts are kept apart by their age."""
    while at > USUAL_SPAN:
        slots, at = slots + 2, at // 2
    return min(slots, SLOTS)


@helper
def _coin(learner: Any, level: float, effect: float, score: float) -> tuple[float, float]:
    """The log odds of this score of 0 or 1 at a level, and what they gain for a unit of level."""
    odds, gain = _log_odds(learner, level), learner.scale * learner.binary
    if effect:
        usual = 1 / (1 + math.exp(-odds))
        chance = min(max(usual + effect, SUREST_CHANCE), 1 - SUREST_CHANCE)
        odds = math.log(chance / (1 - chance))
        # Near 0 or 1 an effect must give way, or a small rise of the level would make scores sure.
        gain *= min(usual * (1 - usual) / (chance * (1 - chance)), 1)
    return (odds, gain) if score > 0.5 else (-odds, -gain)


@helper
def _doubt(scores: Array, at: int, sigma: float) -> float:
    """The excess variance of an opening score that is far from between its neighbours.

    Nothing is yet known to judge it by, so a wild one would set the piece off on a wrong course.
    """
    before, after = scores[at - 1 if at else 1], scores[at + 1]
    apart = max(min(before, after) - scores[at], scores[at] - max(before, after)) / sigma
    return apart**2 if apart > k.WILD_WIDTH else 1.0


@helper
def _closest(oldest: Any, order: Any, mass: Any, used: int, now: int, by_mass: bool) -> int:
    """The first of the two neighbouring slots that span the least for their age, and perhaps mass.

    By mass, the likely starts stay apart longest, which places them best. But then evidence is not
    smooth in the prior, as learning needs it to be.
    """
    best, least = 0, np.inf
    for pair in range(used - 1):
        cost = ((oldest[pair + 2] - oldest[pair]) / (now - oldest[pair] + _OPENING)) ** 2
        cost *= mass[order[pair]] + mass[order[pair + 1]] if by_mass else 1.0
        best, least = pair if cost < least else best, min(cost, least)
    return best


@helper
def _prepare(learner: Any, shapes: Array, singles: Any) -> None:
    """Fill in the first piece, its rival, and the slot from which later ones are opened."""
    for slot in range(LATER + 1):
        later, noise = int(slot == LATER), int(slot == RIVAL)
        at, state = _FRESH if later else slot * k.FIELDS, rows_of(singles)
        memory, wander = learner.memory[noise], learner.wander[noise]
        for lane in range(LANES):
            slower = learner.stretch ** shapes[later, 3, lane]
            bend, rate = 1 - shapes[later, 0, lane], shapes[later, 2, lane] / slower
            age = 1 + shapes[later, 1, lane] * slower
            bend = 0.0 if bend == 1 else bend  # a pure exponential
            weight, jump, jump_sd = learner.first_weight[lane], 0.0, learner.opening_sd
            rise, rise_sd = 0.0, learner.first_rise_sd
            if later:
                weight, jump, jump_sd = (
                    learner.weight[lane],
                    learner.jump[lane],
                    learner.jump_sd[lane],
                )
                rise, rise_sd = learner.rise[lane], learner.rise_sd[lane]
            means = weight, jump * learner.unit, rise, 0.0
            spread = (jump_sd * learner.unit) ** 2, 0.0, 0.0, rise_sd**2, 0.0, wander
            rest = age, bend, rate, memory, wander * (1 - memory**2), learner.white[noise]
            for field, value in enumerate(means + spread + rest):
                singles[(at + field) * LANES + lane] = value
        slope = learner.unit / _rise(state, at, learner.reach)
        state[at + k.SLOPE] *= slope
        state[at + k.SS] *= slope * slope


@helper
def _rise(state: Rows, at: int, reach: float) -> Lanes:
    """What a piece that opens with a unit slope gains in the time `reach`."""
    age, bend, rate = state[at + k.AGE], state[at + k.BEND], state[at + k.RATE]
    total, slope, elapsed = filled(state, 0), filled(state, 1), 0.0
    while elapsed < reach:
        step = min(1 + elapsed / 4, reach - elapsed)
        rise, left = k.slope_step(age + elapsed, bend, rate, step)
        total, slope, elapsed = total + slope * rise, slope * left, elapsed + step
    return total


@helper
def _open(
    state: Rows, at: int, level: float, wander: float, ll: float, lw: float, ww: float
) -> None:
    """Start a piece from the `moments` of those that end."""
    for field in range(k.GAIN):
        state[at + field] = state[_FRESH + field]
    state[at + k.LEVEL] += level
    state[at + k.LL] += ll
    state[at + k.WANDER], state[at + k.LW], state[at + k.WW] = (
        filled(state, wander),
        filled(state, lw),
        filled(state, ww),
    )


@helper
def _log_odds(learner: Any, level: float) -> float:
    opening = min(max(learner.opening, SUREST_CHANCE), 1 - SUREST_CHANCE)
    return math.log(opening / (1 - opening)) + learner.binary * learner.scale * level


@helper
def _expect(moments: tuple[float, ...], base: float, learner: Any, expected: Array) -> None:
    """From the scores so far, in the curve's own units."""
    level, wander, ll, lw, ww = moments
    for part in range(2):
        mean, variance = level + part * wander, max(ll + part * (2 * lw + ww), 0)
        value, slope = learner.opening + learner.scale * (base + mean), learner.scale
        if learner.binary:
            value = 1 / (1 + math.exp(-_log_odds(learner, base + mean)))
            slope *= learner.binary * value * (1 - value)
        expected[2 * part], expected[2 * part + 1] = value, slope**2 * variance

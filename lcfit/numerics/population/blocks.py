"""A task's noise, and its curves as the means of short blocks, with wild scores left out.

Nothing here assumes a form, so every form is judged on the same numbers.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.population.clocks import ADDITIVE, BINOMIAL, MULTIPLICATIVE
from lcfit.numerics.ragged import Array, Ragged, offsets_of, sums

TIME, VALUE, VARIANCE, SIZE = range(4)
"""The rows of `Blocks.table`. VARIANCE is in units of the curve's noise."""

UNSEEN = 1e12
"""The variance of a block that has only wild scores."""

# The prior: one score in a hundred is wild, from a density ten times as wide as the noise. A
# score this many SDs out is then more likely wild than not.
WILD_SHARE, WILD_WIDTH = 0.01, 10.0
_WILD_BEYOND = math.sqrt(2 * math.log(WILD_WIDTH / WILD_SHARE))
# A block ends when time has grown by this factor. Its mean then differs from the curve at its
# mean time by under 0.001 of the whole gain, which is also the least noise that is believed.
_GROWTH, _LEAST_NOISE = 1.18, 1e-3
_FARTHEST = 1e3  # task SDs; a first score beyond that is as wild as any
_SCORES_A_DEGREE = 35 / 18  # second differences overlap, so each is worth less than one score
# The prior on the variance of people's log noise variances, and its weight in people.
_UNLIKENESS, _UNLIKENESS_WEIGHT = 0.5, 1.0


class Noise(NamedTuple):
    """On its scale, a task's scores are `centre` + `unit` × the numbers that are modelled.

    `grain` is the smallest gap between scores. Each learner's variance is drawn towards
    `variance`, which is worth `degrees` of freedom. Those two are of the modelled numbers.
    """

    kind: int
    centre: float = 0.0
    unit: float = 1.0
    grain: float = 0.0
    variance: float = 1.0
    degrees: float = 0.0

    def to_user(self, levels: Array) -> Array:
        """From modelled levels."""
        if self.kind == MULTIPLICATIVE:
            return levels * math.exp(self.centre)
        return self.centre + self.unit * levels


class Blocks(NamedTuple):
    """Curve i has the columns `offsets[i]:offsets[i + 1]` of `table`, and noise `variances[i]`.

    No neighbours can vouch for a first score. Where it is `doubted`, the model decides.
    """

    table: Array
    offsets: Array
    variances: Array
    doubted: Array
    wild: Array


def learn_noise(series: Ragged, offset: Array | None, kinds: list[int]) -> Noise:
    """The noise of curves with times. Where `kinds` has two, the likelier (Box & Cox, 1964)."""
    if kinds == [BINOMIAL]:
        return Noise(BINOMIAL)
    found = [_learn(series, offset, kind) for kind in kinds]
    if len(found) == 1:
        return found[0][0]
    # Both are judged on the scores that neither finds wild.
    sound = found[0][2] & found[1][2]
    offsets, times = offsets_of(sums(sound, series.offsets)), _times(series)[sound]
    costs = []
    for noise, values, _ in found:
        own, degrees = _own_noise(values[sound], times, offsets, np.inf)
        counts = np.diff(offsets) * (degrees > 0)
        cost = counts @ (np.log(np.maximum(own, _LEAST_NOISE**2)) / 2 + math.log(noise.unit))
        if noise.kind == MULTIPLICATIVE:
            cost += sums(np.log(series.values[sound]), offsets) @ (degrees > 0)
        costs.append(cost)
    return found[int(np.argmin(costs))][0]


def _learn(series: Ragged, offset: Array | None, kind: int) -> tuple[Noise, Array, Array]:
    """Also the modelled numbers, and which of them are beyond doubt."""
    values = _modelled(series, offset, Noise(kind))
    ordered = np.sort(values)
    centre, unit, grain = float(ordered[len(ordered) // 2]), 1.0, 0.0
    if kind == ADDITIVE:
        cut = int(WILD_SHARE * len(ordered) + 1)
        away = abs(ordered - centre)
        unit = float(away[cut:-cut].mean() or away.mean() or 1.0)
        gaps = np.diff(np.sort(series.values))
        grain = float(gaps[gaps > 0].min() / unit)
    noise = Noise(kind, centre, unit, grain)
    values = (values - centre) / unit
    own, degrees = _measured(values, series, noise)
    halves = degrees[degrees > 0] / 2
    logs = np.log(own[degrees > 0]) - special.digamma(halves) + np.log(halves)
    # Smyth's (2004) moments, with weights, as a short curve's variance says little.
    errors = special.zeta(2, halves)
    weights = 1 / (errors + _UNLIKENESS)
    weights *= len(weights) / weights.sum()
    mean = weights @ logs / len(logs)
    excess = max(weights @ ((logs - mean) ** 2 - errors * (1 - 1 / len(logs))), 0)
    unlike = (excess + _UNLIKENESS * _UNLIKENESS_WEIGHT) / (len(logs) - 1 + _UNLIKENESS_WEIGHT)
    worth = min(2 / unlike, 2 * (halves.sum() - halves.max()))
    noise = noise._replace(variance=math.exp(mean), degrees=float(worth))
    variances = _drawn_together(own, degrees, noise)
    return noise, values, _sound(values, series.offsets, _tolerances(variances, noise))


def _times(series: Ragged) -> Array:
    assert series.times is not None
    return series.times


def _modelled(series: Ragged, offset: Array | None, noise: Noise) -> Array:
    values = np.log(series.values) if noise.kind == MULTIPLICATIVE else series.values
    return (values - (noise.centre if offset is None else noise.centre + offset)) / noise.unit


def _measured(values: Array, series: Ragged, noise: Noise) -> tuple[Array, Array]:
    own, degrees = _own_noise(values, _times(series), series.offsets, 2 * noise.grain)
    return np.maximum(own, max(noise.grain**2 / 12, _LEAST_NOISE**2)), degrees


def _drawn_together(own: Array, degrees: Array, noise: Noise) -> Array:
    """Widened as a t interval is, where even so they rest on few scores."""
    total = degrees + noise.degrees
    variances = noise.variance + (own - noise.variance) * degrees / np.maximum(total, 1e-9)
    return variances * (special.stdtrit(np.maximum(total, 2), 0.975) / special.ndtri(0.975)) ** 2


def _tolerances(variances: Array, noise: Noise) -> Array:
    """Among whole numbers that seldom change, a step or two is not wild."""
    return np.maximum(_WILD_BEYOND * np.sqrt(variances), 2.5 * noise.grain)


def measured_blocks(series: Ragged, offset: Array | None, noise: Noise) -> Blocks:
    """For additive or multiplicative noise."""
    values = _modelled(series, offset, noise)
    variances = _drawn_together(*_measured(values, series, noise), noise)
    sound = _sound(values, series.offsets, _tolerances(variances, noise))
    firsts = series.offsets[:-1]
    doubted, sound[firsts] = ~sound[firsts], True
    values[firsts] = np.where(doubted, values[firsts].clip(-_FARTHEST, _FARTHEST), values[firsts])
    table, offsets = _means(values, sound.astype(float), _times(series), series.offsets)
    return Blocks(table, offsets, variances, doubted, series.lengths - sums(sound, series.offsets))


def binomial_blocks(series: Ragged, offset: Array | None, logits: Array) -> Blocks:
    """For 0/1 scores: the Gaussian that matches the binomial likelihood at each score's logit."""
    chances = special.expit(logits if offset is None else logits + offset).clip(1e-6, 1 - 1e-6)
    weights = chances * (1 - chances)
    working = logits + (series.values - chances) / weights
    table, offsets = _means(working, weights, _times(series), series.offsets)
    count = len(series)
    return Blocks(table, offsets, np.ones(count), np.zeros(count, bool), np.zeros(count, int))


def _means(values: Array, weights: Array, times: Array, offsets: Array) -> tuple[Array, Array]:
    most = 2 + int(math.log1p(times.max()) / math.log(_GROWTH))
    table = np.empty((4, np.minimum(np.diff(offsets), most).sum()))
    edges = np.zeros_like(offsets)
    _fill_means(values, weights, times, offsets, table, edges)
    return table[:, : edges[-1]].copy(), edges


@kernel
def _fill_means(
    values: Array, weights: Array, times: Array, offsets: Array, table: Array, edges: Array
) -> None:
    block = 0
    for curve in range(len(offsets) - 1):
        at, stop = offsets[curve], offsets[curve + 1]
        while at < stop:
            first, end = at, (times[at] + 1) * _GROWTH - 1
            weight = 1 / UNSEEN
            time, total = weight * times[at], 0.0
            while at < stop and times[at] < end:
                weight += weights[at]
                time += weights[at] * times[at]
                total += weights[at] * values[at]
                at += 1
            table[TIME, block], table[VALUE, block] = time / weight, total / weight
            table[VARIANCE, block], table[SIZE, block] = 1 / weight, at - first
            block += 1
        edges[curve + 1] = block


def _own_noise(values: Array, times: Array, offsets: Array, tame: float) -> tuple[Array, Array]:
    """Each curve's variance and its degrees of freedom, from how far each score lies off the line
    through its neighbours (Gasser et al., 1986). Wild distances over `tame` are left out."""
    found = np.zeros((2, len(offsets) - 1))
    _fill_noise(values, times, offsets, float(tame), np.empty(np.diff(offsets).max()), found)
    return found[0], found[1]


@kernel
def _fill_noise(
    values: Array, times: Array, offsets: Array, tame: float, distances: Array, found: Array
) -> None:
    for curve in range(len(offsets) - 1):
        scores = values[offsets[curve] : offsets[curve + 1]]
        clock = times[offsets[curve] : offsets[curve + 1]]
        for at in range(len(scores) - 2):
            late = (clock[at + 1] - clock[at]) / (clock[at + 2] - clock[at])
            off = scores[at + 1] - (1 - late) * scores[at] - late * scores[at + 2]
            distances[at] = abs(off) / math.sqrt(1 + late**2 + (1 - late) ** 2)
        limit = math.inf
        for _ in range(4 if len(scores) > 2 else 0):
            count = total = squares = 0.0
            for at in range(len(scores) - 2):
                kept = distances[at] if distances[at] <= limit else 0.0
                count += 1.0 if distances[at] <= limit else 0.0
                total += kept
                squares += kept * kept
            # A mean distance is moved less by a wild score than a mean square is.
            limit = max(_WILD_BEYOND * math.sqrt(math.pi / 2) * total / count, tame)
            found[0, curve], found[1, curve] = squares / count, max(count / _SCORES_A_DEGREE, 1.0)


def _sound(values: Array, offsets: Array, tolerances: Array) -> Array:
    """Which scores are near the median of those around them, as all are on a steady slope."""
    sound = np.ones(len(values), bool)
    _fill_sound(values, offsets, tolerances, sound)
    return sound


@kernel
def _fill_sound(values: Array, offsets: Array, tolerances: Array, sound: Array) -> None:
    for curve in range(len(offsets) - 1):
        scores = values[offsets[curve] : offsets[curve + 1]]
        own, limit = sound[offsets[curve] : offsets[curve + 1]], tolerances[curve]
        last = len(scores) - 1
        if last < 3:
            own[0] = False
            continue
        for at in range(last - 3):
            lower = max(min(scores[at], scores[at + 1]), min(scores[at + 3], scores[at + 4]))
            upper = min(max(scores[at], scores[at + 1]), max(scores[at + 3], scores[at + 4]))
            own[at + 2] = abs(scores[at + 2] - _median(scores[at + 2], lower, upper)) <= limit
        own[0] = abs(scores[0] - _median(scores[1], scores[2], scores[3])) <= limit
        own[1] = abs(scores[1] - _median(scores[0], scores[1], scores[2])) <= limit
        near = _median(scores[last - 2], scores[last - 1], scores[last])
        far = _median(scores[last - 3], scores[last - 2], scores[last - 1])
        own[last - 1] = abs(scores[last - 1] - near) <= limit
        own[last] = abs(scores[last] - _median(scores[last], near, 3 * near - 2 * far)) <= limit


@helper
def _median(first: float, second: float, third: float) -> float:
    return max(min(first, second), min(max(first, second), third))

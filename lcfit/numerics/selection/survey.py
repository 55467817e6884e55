"""A first look at each curve, which no wild score can sway: its noise and its range."""

import math
from typing import Any

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array, Ragged, sums
from lcfit.numerics.search.windows import kernel_arrays
from lcfit.numerics.stats.binary import is_0_or_1

SURVEY = np.dtype(
    [(name, np.float64) for name in ("opening", "sigma", "spread", "stair", "binary")]
)
"""The level at the start; the noise, as if it were independent; the standard deviation of the
level; and the step, if rounding has made a staircase of the scores. Scores that are all 0 or 1
are `binary`: none of those is wild, and their level is a chance."""

RESOLUTION = 0.01
"""Noise counts as at least this share of a curve's spread, which keeps float32 precise enough."""

SUREST_CHANCE = 0.01
"""No opening or condition takes the chance of a score closer than this to 0 or 1."""

_TRIM = 3.5  # a second difference beyond this many standard deviations holds a wild score or a jump
_TRIMMED_VARIANCE = 0.9939  # of a standard normal, within that
_LONE = 8.0  # a score this many σ from anything that its neighbours allow is wild beyond doubt
# Of a stretch of second differences, 0.32 ± 0.09 pass their standard deviation.
_STRETCH, _DOUBTFUL_SHARE, _CLEAR_SHARE = 40, 0.45, 0.6
_BINARY_OPENING = 20  # scores
_LONGEST_SPIKE, _NEAR = 2, 4
_STEEPEST = 3.0  # a piece's first step may be this many times its second


def surveyed(series: Ragged, effects: Ragged | None = None) -> tuple[Array, Array]:
    """A SURVEY record for each curve, and each score's excess of variance; see `_survey`.

    The level of a binary curve is without the `effects` that conditions add to its chance.
    """
    found, excess = np.zeros(len(series), SURVEY), np.ones(len(series.values))
    _survey(kernel_arrays(series)[0], series.offsets, found, excess)
    if effects is not None:
        early = effects.opening(effects.lengths.clip(max=_BINARY_OPENING))
        added = sums(early.values, early.offsets) / early.lengths.clip(min=1)
        found["opening"] -= added.clip(found["opening"] - 1, found["opening"]) * found["binary"]
    return found, excess


@kernel
def _survey(values: Array, offsets: Array, found: Array, excess: Array) -> None:
    """Fill a SURVEY record for each curve. Raise each score's `excess` from 1, to the factor by
    which the variance about it is clearly above the curve's; for a spike, to infinity.

    A filter cannot tell a spike at the opening of a piece from its level: that takes the scores
    after it. So the plainest ones are found here, and treated as missing.
    """
    for curve in range(len(found)):
        scores = values[offsets[curve] : offsets[curve + 1]]
        count = len(scores)
        if count < 3:
            found[curve].opening, found[curve].sigma = scores[0] if count else 0.0, 1.0
            continue
        if _survey_binary(scores, found[curve]):
            continue
        levels = np.empty(count)
        for at in range(count):
            middle = min(max(at, 1), count - 2)
            levels[at] = _median(scores[middle - 1], scores[middle], scores[middle + 1])
        mean = squares = 0.0
        for at in range(count):
            mean += (levels[at] - levels[0]) / count
        for at in range(count):
            squares += (levels[at] - levels[0] - mean) ** 2 / count
        step, found[curve].stair = _rounding(scores)
        sigma = max(_noise(scores, levels, step), RESOLUTION * math.sqrt(squares))
        sigma = sigma if sigma > 0 else 1.0  # a constant curve has no scale
        found[curve].opening, found[curve].sigma = levels[0], sigma
        found[curve].spread = math.sqrt(squares)
        own = excess[offsets[curve] : offsets[curve + 1]]
        _find_noisy_stretches(scores, sigma, own)
        while _drop_spikes(scores, sigma, own):
            pass


def information(series: Ragged, effects: Ragged | None) -> Array:
    """What a score of 0 or 1 tells of its curve's log odds: without `effects`, its variance."""
    lengths, added = series.lengths, 0.0 if effects is None else effects.values
    usual = (sums(series.values - added, series.offsets).clip(0, lengths) + 1) / (lengths + 2)
    if effects is None:
        return usual * (1 - usual)
    usual = usual.repeat(lengths)
    chance = (usual + added).clip(SUREST_CHANCE, 1 - SUREST_CHANCE)
    variance = chance * (1 - chance)
    return (
        sums(np.minimum((usual * (1 - usual)) ** 2 / variance, variance), series.offsets) / lengths
    )


def binary_curves(series: Ragged) -> Array:
    """A mask of the curves whose scores are all 0 or 1."""
    return sums(~is_0_or_1(series.values), series.offsets) == 0


def trends(series: Ragged, longest: int = 0) -> Array:
    """For each curve, or its first `longest` scores, from -1 to 1: how steadily the last third
    lies above the first."""
    found = np.zeros(len(series))
    _trends(np.require(series.values, np.float64, ["C", "W"]), series.offsets, longest, found)
    return found


@kernel
def _trends(values: Array, offsets: Array, longest: int, found: Array) -> None:
    for curve in range(len(found)):
        first, count = offsets[curve], offsets[curve + 1] - offsets[curve]
        count = min(count, longest) if longest else count
        third, votes = count // 3, 0
        for at in range(first, first + third):
            late = values[at + count - third]
            votes += int(late > values[at]) - int(late < values[at])
        found[curve] = votes / max(third, 1)


@helper
def _survey_binary(scores: Array, found: Any) -> bool:
    right = early = 0.0
    for at in range(len(scores)):
        if scores[at] != 0 and scores[at] != 1:
            return False
        right, early = right + scores[at], early + scores[at] * (at < _BINARY_OPENING)
    if right in (0, len(scores)):
        found.opening = scores[0]
    else:
        found.opening = (early + right / len(scores)) / (min(len(scores), _BINARY_OPENING) + 1)
    chance = (right + 1) / (len(scores) + 2)
    found.sigma, found.binary = math.sqrt(chance * (1 - chance)), 1.0
    found.spread = found.sigma * (0 < right < len(scores))
    return True


@helper
def _median(first: float, second: float, third: float) -> float:
    return max(min(first, second), min(max(first, second), third))


@helper
def _rounding(scores: Array) -> tuple[float, float]:
    """The least change between scores; and again, if they span several such and often repeat."""
    step, ties, lowest, highest = np.inf, 0, scores[0], scores[0]
    for at in range(1, len(scores)):
        change = abs(scores[at] - scores[at - 1])
        step, ties = min(step, change) if change > 0 else step, ties + (change == 0)
        lowest, highest = min(lowest, scores[at]), max(highest, scores[at])
    step = step if step < np.inf else 0.0
    return step, step if highest - lowest > 1.5 * step and 4 * ties > len(scores) else 0.0


@helper
def _noise(scores: Array, levels: Array, step: float) -> float:
    """σ from trimmed second differences, and no less than the error of rounding."""
    squares, least, variance = np.empty(len(scores) - 2), step**2 / 12, 0.0
    for at in range(len(squares)):
        squares[at] = (scores[at] - 2 * scores[at + 1] + scores[at + 2]) ** 2 / 6
        variance += (levels[at] - 2 * levels[at + 1] + levels[at + 2]) ** 2 / len(squares)
    for _ in range(8):
        limit, total, count = _TRIM**2 * max(variance, least), 0.0, 0
        for square in squares:
            total += square if square <= limit else 0.0
            count += int(square <= limit)
        variance = total / count / _TRIMMED_VARIANCE if count else 4 * limit
    return math.sqrt(max(variance, least))


@helper
def _find_noisy_stretches(scores: Array, sigma: float, excess: Array) -> None:
    """From the share of nearby second differences that pass their standard deviation.

    No jump or spike can sway that share. With few-valued scores it overstates the variance, so
    the mean square bounds it.
    """
    count: int = len(scores) - 2
    if count < _STRETCH:
        return
    large, squares = np.zeros(count + 1), np.zeros(count + 1)
    for at in range(count):
        square = (scores[at] - 2 * scores[at + 1] + scores[at + 2]) ** 2 / (6 * sigma**2)
        large[at + 1], squares[at + 1] = large[at] + (square > 1), squares[at] + min(square, 1e4)
    for at in range(len(excess)):
        first = min(max(at - 1 - _STRETCH // 2, 0), count - _STRETCH)
        share = (large[first + _STRETCH] - large[first]) / _STRETCH
        if share > _DOUBTFUL_SHARE:
            variance: float = (
                2 / math.pi / (1 - share + 1 / _STRETCH) ** 2
            )  # the normal's, near its peak
            variance = min(variance, (squares[first + _STRETCH] - squares[first]) / _STRETCH)
            sure = min((share - _DOUBTFUL_SHARE) / (_CLEAR_SHARE - _DOUBTFUL_SHARE), 1.0)
            excess[at] = 1 + sure * max(variance - 1, 0.0)


@helper
def _drop_spikes(scores: Array, sigma: float, excess: Array) -> bool:
    """Mark the spikes among the scores that are left, and say whether there were any.

    A spike makes its neighbours look odd too. So of those near each other, only the one goes that
    leaves the rest least odd; of equals, the shorter, then the wilder.
    """
    places, count = np.empty(len(scores), np.int64), 0
    for at in range(len(scores)):
        places[count] = at
        count += excess[at] < np.inf
    costs, runs, found = np.full(count, np.inf), np.zeros(count, np.int64), False
    near = np.empty(2 * _NEAR, np.int64)
    for at in range(count):
        margin = _LONE * sigma * math.sqrt(excess[places[at]])
        odd = at == 0 or abs(scores[places[at]] - scores[places[at - 1]]) > margin
        for run in range(1, min(_LONGEST_SPIKE, count - at, count - 2) + 1 if odd else 0):
            apart, left, size = _apart(scores, places[:count], at, at + run), margin, 0
            if apart <= margin:
                continue
            for other in range(max(at - _NEAR, 0), min(at + run + _NEAR, count)):
                if not at <= other < at + run:
                    near[size], size = places[other], size + 1
            for other in range(2 * (at > _NEAR), size - 2 * (at + run + _NEAR < count)):
                left = max(left, _apart(scores, near[:size], other, other + 1))
            cost = left / margin + (run + margin / apart) / 100
            if cost < costs[at]:
                costs[at], runs[at], found = cost, run, True
    for at in range(count if found else 0):
        for other in range(max(at - 2, 0), min(at + 3, count)):
            runs[at] *= costs[other] >= costs[at]
        for member in range(at, at + runs[at]):
            excess[places[member]] = np.inf
    return found


@helper
def _apart(scores: Array, places: Array, start: int, stop: int) -> float:
    """How far a run lies beyond what would continue the scores before, or lead to those after."""
    least = np.inf
    for at in places[start:stop]:
        lowest, highest = np.inf, -np.inf
        for side in range(2):
            near, far = (stop, stop + 1) if side else (start - 1, start - 2)
            if 0 <= near < len(places):
                anchor = scores[places[near]]
                step = anchor - scores[places[far]] if 0 <= far < len(places) else 0.0
                gap = min(abs(places[near] - at), 4)
                reach = anchor + step * (_STEEPEST**gap if side else gap)
                lowest, highest = min(lowest, anchor, reach), max(highest, anchor, reach)
        least = min(least, max(lowest - scores[at], scores[at] - highest))
    return least

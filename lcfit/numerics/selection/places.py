"""From the filter's weights to the posterior of the number of pieces, and of each one's start.

One pass forward carries each slot's distribution of counts. The same steps in reverse say how much
of the final weight came through each start.
"""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.elementary import on_stack
from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array, Ragged, ranges
from lcfit.numerics.selection.lanes import filled, load, rows_of, store
from lcfit.numerics.selection.shapes import LANES

SLOTS = 32
"""The most that the filter can use."""

_QUANTILES = (0.5, 0.025, 0.975)
_NEAR = np.arange(-3, 4)[:, None]  # scores from a median
_HELD = SLOTS * LANES
_NEGLIGIBLE = 1e-280  # smaller chances would become subnormal, which is slow


class History(NamedTuple):
    """What the filter did before each score, in order, and after the last."""

    ripened: Array  # [stage, start]: when more of its weight became free to end; 0 for never
    homes: Array  # [stage, start]: its slot then
    parts: Array  # [stage, start]: that weight, as a share of the slot's
    sources: Array  # [score, slot]: the slot's weight, over all the weight that was free to end
    merged: Array  # [score]: the slot that took in the one about to be opened; 0 for none
    shares: Array  # [score, 2]: of those two
    opened: Array  # [score]: the slot that opened; 0 for none


@helper
def new_history(count: int, slots: int) -> History:
    return History(
        np.zeros((2, count), np.int64),
        np.zeros((2, count), np.int64),
        np.zeros((2, count)),
        np.zeros((count + 1, slots)),
        np.zeros(count, np.int64),
        np.zeros((count, 2)),
        np.zeros(count, np.int64),
    )


@helper
def summarize(history: History, counts: Array, starts: Array, chances: Array) -> None:
    """Fill one curve's rows of a `Posterior`; `chances` may be empty."""
    before = _count(history, counts)
    best = 1
    for index in range(len(counts)):
        best = index if counts[index] > counts[best] else best
    for marginal in range(2 if len(chances) else 1):
        rows = len(counts) if marginal else best + 1
        after = _weigh_back(history, rows, marginal == 1, len(counts))
        for at in range(len(chances) if marginal else 0):
            for piece in range(1, rows):
                chances[at] += before[at, piece] * after[at, piece]
        for piece in range(1, 0 if marginal else min(best, len(starts)) + 1):
            running, at = 0.0, 0
            for end in (1, 0, 2):
                while at < len(history.opened) and running < _QUANTILES[end] * counts[best]:
                    running, at = running + before[at, piece] * after[at, piece], at + 1
                starts[piece - 1, end] = max(at - 1, 0)


@helper
def _table(length: int, rows: int) -> Array:
    """A count only feeds the next, so LANES of them at a time can go through a whole curve."""
    return np.zeros((length + 1, -(-rows // LANES) * LANES + 1))


@helper
def _count(history: History, counts: Array) -> Array:
    """[start, j]: the chance that j pieces came before it, given the scores before it."""
    length, rows = len(history.opened), len(counts)
    before, due = _table(length, rows), np.zeros(2, np.int64)
    held = rows_of(on_stack(_HELD, np.float64))
    before[0, 0], nothing = 1.0, filled(held, 0)
    for first in range(0, rows, LANES):
        due[0] = due[1] = 0
        for slot in range(SLOTS):
            held[slot] = nothing
        for at in range(1, length + 1):
            for stage in range(2):
                while due[stage] < length and history.ripened[stage, due[stage]] == at:
                    start, due[stage] = due[stage], due[stage] + 1
                    home, part = history.homes[stage, start], history.parts[stage, start]
                    held[home] += part * load(before, start, first)
            ended = nothing
            for slot in range(history.sources.shape[1]):
                ended += held[slot] * history.sources[at, slot]
            store(before, at, first + 1, max(ended - _NEGLIGIBLE, 0.0))
            if at < length and history.opened[at]:
                if first + LANES >= rows:  # too many stay too many
                    before[at, rows - 1] += before[at, rows]
                kept, gone = history.merged[at], history.opened[at]
                if kept:
                    held[kept] *= history.shares[at, 0]
                    held[kept] += history.shares[at, 1] * held[gone]
                held[gone] = nothing
    for row in range(rows):
        counts[row] = before[length, row + 1]
    return before


@helper
def _weigh_back(history: History, rows: int, every: bool, all_rows: int) -> Array:
    """[start, j]: what a unit of `_count` there adds to the last row's count, or to `every` one."""
    length = len(history.opened)
    after, due = _table(length, rows), np.zeros(2, np.int64)
    held = rows_of(on_stack(_HELD, np.float64))
    for row in range(0 if every else rows - 1, rows):
        after[length, row + 1] = 1.0
    for first in range((rows - 1) // LANES * LANES, -1, -LANES):
        due[0] = due[1] = length - 1
        for slot in range(SLOTS):
            held[slot] = filled(held, 0)
        for at in range(length, 0, -1):
            if at < length and history.opened[at]:
                kept, gone = history.merged[at], history.opened[at]
                held[gone] = history.shares[at, 1] * held[kept]
                if kept:
                    held[kept] *= history.shares[at, 0]
                if rows == all_rows:
                    after[at, rows] = after[at, rows - 1]
            worth = load(after, at, first + 1)
            for slot in range(history.sources.shape[1]):
                held[slot] += worth * history.sources[at, slot]
            for stage in range(2):
                while due[stage] >= 0 and not 0 < history.ripened[stage, due[stage]] < at:
                    start, due[stage] = due[stage], due[stage] - 1
                    home, part = history.homes[stage, start], history.parts[stage, start]
                    store(after, start, first, load(after, start, first) + part * held[home])
    return after


def at_peaks(starts: Array, counts: Array, chances: Ragged, min_window: int) -> Array:
    """Each start's median, or else a place near it that is twice as likely.

    `starts` has the rows of a `Posterior` for curves of `counts` pieces. A step can pass for a
    steep rise that began a little before it, so its median is early, and a piece that started
    there would show only part of the jump. No start leaves its interval or crowds a window.
    """
    curve, piece = np.arange(len(counts)).repeat(counts - 1), ranges(1, counts - 1)
    median, low, high = starts.T
    before = np.where(piece == 1, 0, np.append(0, median[:-1]))
    after = np.where(piece == counts[curve] - 1, chances.lengths[curve], np.append(median[1:], 0))
    back, on = np.maximum(np.array([median - before, after - median]) - min_window, 0) // 2
    near = np.minimum(median + _NEAR, np.minimum(high, median + on))
    near = np.maximum(near, np.maximum(low, median - back))
    merit = chances.values[chances.offsets[curve] + near] * (1 + (near == median))
    return near[merit.argmax(axis=0), np.arange(len(curve))]


def reach_out(starts: Array, unbound: Array, min_window: int) -> None:
    """Widen the interval of a start that only stands in for a change where the window allows none.

    For each row of `starts`, `unbound` has its curve's rows as they would be with no window, padded
    with zeros. An interval that meets none of theirs takes in the nearest, within a window.
    """
    (_, low, high), (medians, lows, highs) = starts.T[..., None], np.moveaxis(unbound, 2, 0)
    gaps = np.where(medians > 0, np.maximum(medians - high, low - medians), np.inf)
    met = ((lows <= high) & (highs >= low)).any(axis=1)
    rows = np.flatnonzero(~met & (gaps < min_window).any(axis=1))
    nearest = unbound[rows, gaps[rows].argmin(axis=1)]
    starts[rows, 1] = np.minimum(starts[rows, 1], nearest[:, 1])
    starts[rows, 2] = np.maximum(starts[rows, 2], nearest[:, 2])

"""From the filter's weights to the posterior of the number of pieces, and of each one's start.

One pass forward carries each slot's distribution of counts. The same steps in reverse say how much
of the final weight came through each start.
"""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array
from lcfit.numerics.selection.kalman import SLOTS

_QUANTILES = (0.5, 0.025, 0.975)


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
def new_history(count: int) -> History:
    return History(
        np.zeros((2, count), np.int64),
        np.zeros((2, count), np.int64),
        np.zeros((2, count)),
        np.zeros((count + 1, SLOTS)),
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
        for piece in range(1, rows):
            running, whole = 0.0, counts[best]
            for at in range(len(before)):
                chance = before[at, piece] * after[at, piece]
                if marginal:
                    chances[at] += chance
                elif piece <= len(starts):
                    for end in range(3):
                        if running < _QUANTILES[end] * whole <= running + chance:
                            starts[piece - 1, end] = at
                    running += chance


@helper
def _count(history: History, counts: Array) -> Array:
    """[start, j]: the chance that j pieces came before it, given the scores before it."""
    length, rows = len(history.opened), len(counts)
    before, held = np.zeros((length + 1, rows)), np.zeros((rows, SLOTS))
    before[0, 0], due = 1.0, np.zeros(2, np.int64)
    for at in range(1, length + 1):
        for stage in range(2):
            while due[stage] < length and history.ripened[stage, due[stage]] == at:
                start, due[stage] = due[stage], due[stage] + 1
                home, part = history.homes[stage, start], history.parts[stage, start]
                for row in range(rows if part else 0):
                    held[row, home] += part * before[start, row]
        if at < length and not history.opened[at]:
            continue
        for row in range(rows):
            total = 0.0
            for slot in range(SLOTS):
                total += held[row, slot] * history.sources[at, slot]
            if at == length:
                counts[row] = total
                continue
            before[at, min(row + 1, rows - 1)] += total if total > 1e-280 else 0.0
            kept, gone = history.merged[at], history.opened[at]
            if kept:
                held[row, kept] *= history.shares[at, 0]
                held[row, kept] += history.shares[at, 1] * held[row, gone]
            held[row, gone] = 0.0
    return before[:length]


@helper
def _weigh_back(history: History, rows: int, every: bool, all_rows: int) -> Array:
    """[start, j]: what a unit of `_count` there adds to the last row's count, or to `every` one."""
    length = len(history.opened)
    after, held = np.zeros((length, rows + 1)), np.zeros((rows, SLOTS))
    due = np.full(2, length - 1)
    for at in range(length, 0, -1):
        for row in range(rows if at == length or history.opened[at] else 0):
            if at == length:
                worth = 1.0 if every or row == rows - 1 else 0.0
            else:
                kept, gone = history.merged[at], history.opened[at]
                held[row, gone] = history.shares[at, 1] * held[row, kept] if kept else 0.0
                held[row, kept] *= history.shares[at, 0] if kept else 1.0
                worth = after[at, min(row + 1, all_rows - 1)]
            for slot in range(SLOTS):
                held[row, slot] += worth * history.sources[at, slot]
        for stage in range(2):
            while due[stage] >= 0 and not 0 < history.ripened[stage, due[stage]] < at:
                start, due[stage] = due[stage], due[stage] - 1
                home, part = history.homes[stage, start], history.parts[stage, start]
                for row in range(rows if part else 0):
                    after[start, row] += part * held[row, home]
    return after

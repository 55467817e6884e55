"""The cheapest path of windows through the shortlist, found again each time that costs rise.

A state is a position as the end of piece j. As costs only rise, a state that cannot beat a path in
hand never will, and is dropped. So the later rounds look at few.
"""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.elementary import bits, from_bits, least, on_stack
from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array

STOPS = 64
"""Stops relaxed together. Rows of costs are padded with infinity to a multiple of this."""


class States(NamedTuple):
    """Row j of each table is for the ends of piece j, and row 0 for the first position."""

    live: Array  # [j, :counts[j]]: places in the shortlist, in increasing order
    counts: Array
    behind: Array  # [j, place], float32: the least cost of the pieces up to here
    ahead: Array  # the same: a lower bound on the cost of the rest; infinite unless live


@helper
def open_states(states: States, positions: Array, min_window: int, wanted: int) -> None:
    """Make every state live that leaves room for `wanted` pieces."""
    live, counts, behind, ahead = states
    for piece in range(wanted + 1):
        earliest = positions[-1] if piece == wanted else piece * min_window
        latest = positions[-1] - (wanted - piece) * min_window if piece else 0
        for place in range(ahead.shape[1]):
            ahead[piece, place] = np.inf
        found = 0
        for place in range(len(positions)):
            if earliest <= positions[place] <= latest:
                live[piece, found], ahead[piece, place] = place, 0
                found += 1
        counts[piece] = found
    behind[0, 0] = 0


@helper
def relax_forward(
    states: States,
    costs: Array,
    positions: Array,
    min_window: int,
    wanted: int,
    changed: int,
    ceiling: float,
) -> None:
    """Set `behind`, and drop the states through which every path costs more than `ceiling`.

    No window that stops before the place `changed` has a new cost since the last call.
    """
    live, counts, behind, ahead = states
    lowest = on_stack(STOPS, np.float32)
    for piece in range(1, wanted):
        low, high = _span(live, counts, piece)
        low, starts, most = max(low, np.int64(changed)), 0, counts[piece - 1]
        for first in range(low - low % STOPS, high + 1 if low <= high else 0, STOPS):
            latest = positions[min(np.int64(first + STOPS - 1), high)] - min_window
            while starts < most and positions[live[piece - 1, np.uintp(starts)]] <= latest:
                starts += 1
            for lane in range(STOPS):
                lowest[lane] = np.inf
            for index in range(0, starts, 4):  # four rows for each store; a repeat is harmless
                one, two, three, four = (
                    _state(live, behind, piece - 1, index),
                    _state(live, behind, piece - 1, min(index + 1, starts - 1)),
                    _state(live, behind, piece - 1, min(index + 2, starts - 1)),
                    _state(live, behind, piece - 1, min(index + 3, starts - 1)),
                )
                for lane in range(STOPS):
                    stop = np.uintp(first + lane)
                    cost = least(
                        least(one[1] + costs[one[0], stop], two[1] + costs[two[0], stop]),
                        least(three[1] + costs[three[0], stop], four[1] + costs[four[0], stop]),
                    )
                    lowest[lane] = least(lowest[lane], cost)
            for lane in range(STOPS):
                behind[piece, np.uintp(first + lane)] = lowest[lane]
        row, found = np.uintp(piece), np.uintp(0)
        for index in range(counts[piece]):
            stop = live[row, index]
            if behind[row, stop] + ahead[row, stop] <= ceiling:
                live[row, found] = stop
                found += np.uintp(1)
            else:
                ahead[row, stop] = np.inf
        counts[piece] = found


@helper
def _span(live: Array, counts: Array, piece: int) -> tuple[np.int64, np.int64]:
    return np.int64(live[piece, 0]), np.int64(live[piece, counts[piece] - 1])


@helper
def _state(live: Array, behind: Array, piece: int, index: int) -> tuple[np.uintp, np.float32]:
    place = live[np.uintp(piece), np.uintp(index)]
    return place, behind[np.uintp(piece), place]


@helper
def relax_backward(states: States, costs: Array, wanted: int) -> None:
    """Raise `ahead` to what these costs give."""
    live, counts, _, ahead = states
    for piece in range(wanted - 1, 0, -1):
        low, high = _span(live, counts, piece + 1)
        for index in range(counts[piece]):
            start, lowest = live[piece, index], bits(np.inf)
            after = max(low, np.int64(start))
            for first in range(after - after % STOPS, high + 1, STOPS):
                for lane in range(STOPS):
                    stop = np.uintp(first + lane)
                    lowest = min(lowest, bits(costs[start, stop] + ahead[piece + 1, stop]))
            ahead[piece, start] = from_bits(lowest)


@helper
def best_start(states: States, costs: Array, piece: int, stop: int) -> int:
    """Where this piece, counted from 1, starts on the cheapest path to `stop`."""
    live, counts, behind, _ = states
    best, lowest = np.int64(0), np.float32(np.inf)
    for index in range(counts[piece - 1]):
        start = live[piece - 1, index]
        if start >= np.uintp(stop):
            break
        cost = behind[piece - 1, start] + costs[start, np.uintp(stop)]
        if cost < lowest:
            best, lowest = np.int64(start), cost
    return int(best)

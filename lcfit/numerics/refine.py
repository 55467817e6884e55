"""From lower bounds to the optimum: shortlist the positions that could win, then fit exactly.

A position is shortlisted if the bound on the best partition through it is below the error of a
partition in hand. Among those few, the best path on lower bounds has its windows fitted exactly,
which raises their costs, until the best path is all exact. No other path can then beat it.
"""

import numpy as np

from lcfit.numerics.bank import Bank, scan_row
from lcfit.numerics.jit import helper
from lcfit.numerics.models import PIECE
from lcfit.numerics.ragged import Array
from lcfit.numerics.scan import lower_bound
from lcfit.numerics.windows import NO_FLOOR, fit_window

_TOLERANCE = 0.002  # in σ² for each window: a smaller gain is not worth an exact fit
# With almost no noise, the surplus pieces of a partition can go almost anywhere. These limits
# keep such curves quick. Fewer pieces are served first, as those are the fits that get selected.
_SHORTLIST_BASE = 64
_SHORTLIST_GROWTH = 240
_MOST_ROUNDS = 400
_FLOAT32_ERROR = 1e-6


@helper
def shortlist(
    bank: Bank, scores: Array, times: Array, min_window: int, before: Array, after: Array
) -> Array:
    """The positions where a transition of a best partition could be, between 0 and the length."""
    length, most = len(scores), len(before) - 1
    listed, through = np.zeros(length + 1, np.bool_), np.empty(length + 1, np.float32)
    listed[0] = listed[length] = True
    lengths, total, explained = np.empty(1, np.int64), np.empty(1), np.empty(1)
    for pieces in range(2, most + 1):
        # The partition with the lowest bound, its error under the whole bank, and the bound on
        # the best partition through each position.
        in_hand, start = 0.0, 0
        through[:] = np.inf
        for earlier in range(1, pieces + 1):
            stop = length
            if earlier < pieces:
                heads, tails = before[earlier], after[pieces - earlier]
                for at in range(length):
                    through[at] = min(through[at], heads[at] + tails[at])
                stop = _cheapest(heads[:length], tails, start + min_window)
            listed[stop], lengths[0] = True, stop - start
            scan_row(bank, scores[start:], times[start:], lengths, total, explained)
            in_hand += total[0] - explained[0]
            start = stop
        lowest = before[pieces, length]
        margin = in_hand - lowest + _FLOAT32_ERROR * in_hand
        limit = _SHORTLIST_BASE + _SHORTLIST_GROWTH * pieces // most
        for _ in range(40):
            count = 0
            for at in range(length + 1):
                count += listed[at] | (through[at] - lowest < margin)
            if count <= limit:
                for at in range(length + 1):
                    listed[at] |= through[at] - lowest < margin
                break
            margin *= 0.7
    positions, count = np.empty(length + 1, np.int64), 0
    for at in range(length + 1):
        positions[count] = at
        count += listed[at]
    return positions[:count]


@helper
def _cheapest(heads: Array, tails: Array, first: int) -> int:
    """The index, from `first` on, with the least sum."""
    best, least = first, np.inf
    for at in range(first, len(heads)):
        if heads[at] + tails[at] < least:
            best, least = at, heads[at] + tails[at]
    return best


@helper
def best_partitions(
    bank: Bank,
    scores: Array,
    times: Array,
    positions: Array,
    min_window: int,
    noise: float,
    centre: float,
    scale: float,
    pieces: Array,
) -> None:
    """Fill `pieces` with the best partitions into 1, 2, 3... that cut only at `positions`."""
    count, most = len(positions), pieces[-1].n_pieces
    # Indexed [stop, start]. `upper` is an error that a known fit attains.
    lower, upper = np.full((count, count), np.inf), np.full((count, count), np.inf)
    lengths, totals, explained = np.empty(count, np.int64), np.empty(count), np.empty(count)
    first = 0
    for start in range(count):
        while first < count and positions[first] - positions[start] < min_window:
            first += 1
        if first == count:
            break
        at = positions[start]
        for stop in range(first, count):
            lengths[stop] = positions[stop] - at
        scan_row(bank, scores[at:], times[at:], lengths[first:], totals[first:], explained[first:])
        for stop in range(first, count):
            upper[start, stop] = totals[stop] - explained[stop] * (1 - _FLOAT32_ERROR)
            bound = lower_bound(totals[stop], explained[stop], bank.slack[-1])
            lower[start, stop] = min(upper[start, stop], bound + _TOLERANCE * noise)

    fitted = np.empty(len(pieces) + _MOST_ROUNDS * most, PIECE)
    slots, used = np.zeros((count, count), np.int32), 1  # slot 0 means not fitted yet
    cheapest = np.empty((most + 1, count))
    for wanted in range(1, most + 1):
        row = wanted * (wanted - 1) // 2
        for attempt in range(_MOST_ROUNDS):
            spent = attempt == _MOST_ROUNDS - 1 or used + len(pieces) - row + wanted > len(fitted)
            costs = upper if spent else lower
            _relax(costs, cheapest[: wanted + 1])
            stop, settled = count - 1, True
            for piece in range(wanted, 0, -1):
                start = _cheapest(cheapest[piece - 1, :stop], costs[:, stop], 0)
                first, last = positions[start], positions[stop]
                if slots[start, stop] == 0:
                    slots[start, stop], used, settled = used, used + 1, False
                    error = fit_window(
                        bank,
                        scores[first:last],
                        times[first:last],
                        NO_FLOOR,
                        centre,
                        scale,
                        fitted[used - 1],
                    )
                    lower[start, stop] = upper[start, stop] = error
                result, fit = pieces[row + piece - 1], fitted[slots[start, stop]]
                result.start, result.stop, result.sse = first, last, fit.sse
                result.u, result.a, result.c, result.d, result.r = fit.u, fit.a, fit.c, fit.d, fit.r
                result.asymptote_identified = fit.asymptote_identified
                stop = start
            if settled or spent:
                break


@helper
def _relax(costs: Array, cheapest: Array) -> None:
    """Set `cheapest[j, stop]` to the least cost of j windows from the first position to `stop`."""
    cheapest[:] = np.inf
    cheapest[0, 0] = 0.0
    for pieces in range(1, len(cheapest)):
        for start in range(len(costs)):
            so_far = cheapest[pieces - 1, start]
            if so_far < np.inf:
                for stop in range(np.uintp(start), np.uintp(len(costs))):
                    cheapest[pieces, stop] = min(
                        cheapest[pieces, stop], so_far + costs[start, stop]
                    )

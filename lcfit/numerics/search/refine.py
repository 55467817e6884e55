"""From lower bounds to the optimum, among the shortlisted positions.

The best path on lower bounds has its windows fitted exactly, which raises their costs, until the
best path is all exact. No other path can then beat it.
"""

import numpy as np

from lcfit.numerics.elementary import aligned, least
from lcfit.numerics.jit import helper
from lcfit.numerics.models import PIECE
from lcfit.numerics.ragged import Array
from lcfit.numerics.search.bank import Bank
from lcfit.numerics.search.paths import (
    STOPS,
    States,
    best_start,
    open_states,
    relax_backward,
    relax_forward,
)
from lcfit.numerics.search.rows import scan_row
from lcfit.numerics.search.scan import lower_bound
from lcfit.numerics.search.shortlist import FLOAT32_ERROR, Shortlist, may_follow
from lcfit.numerics.search.windows import NO_FLOOR, fit_window

_TOLERANCE = 0.002  # in σ² for each window: a smaller gain is not worth an exact fit
# Exact fits for m pieces number about this over m at most. Only a curve with almost no noise uses
# them all; it then takes the best path among the errors that are known.
_MOST_FITS = 1600
_BACKWARD_ROUNDS = 12  # a pass backward pays for itself about this often
_SUM_ERROR = 1e-5  # float32 sums of the same costs, in another order, differ by less


@helper
def best_partitions(
    bank: Bank,
    scores: Array,
    times: Array,
    listed: Shortlist,
    min_window: int,
    noise: float,
    centre: float,
    scale: float,
    pieces: Array,
) -> None:
    """Fill `pieces` with the best partitions into 1, 2, 3... that cut only where `listed`."""
    positions, most = listed.positions, pieces[-1].n_pieces
    count = len(positions)
    lower, upper, shapes = _bound_windows(bank, scores, times, listed, min_window, noise)
    fitted = np.empty(5 * _MOST_FITS + 2 * most * most, PIECE)  # 1 + 1/2 + ... + 1/50 < 5
    slots, used = np.zeros((count, count), np.uint16), 1  # slot 0 means not fitted yet
    table = most + 1, lower.shape[1]
    states = States(
        np.empty(table, np.uintp),
        np.empty(most + 1, np.int64),
        np.empty(table, np.float32),
        np.empty(table, np.float32),
    )
    for wanted in range(1, most + 1):
        row, budget, settled = wanted * (wanted - 1) // 2, used + _MOST_FITS // wanted, False
        rounds = changed = 0
        ceiling = 1e30  # then the least error of a path that has been fitted
        while not settled:
            spent = used >= budget
            costs = upper if spent else lower
            if rounds == 0:
                open_states(states, positions, min_window, wanted)
                changed = 0
            elif rounds % _BACKWARD_ROUNDS == 0:
                relax_backward(states, costs, wanted)
            relax_forward(
                states, costs, positions, min_window, wanted, 0 if spent else changed, ceiling
            )
            stop, settled, total, rounds = count - 1, True, 0.0, rounds + 1
            for piece in range(wanted, 0, -1):
                start = best_start(states, costs, piece, stop)
                first, last = positions[start], positions[stop]
                if slots[start, stop] == 0:
                    slots[start, stop], used, settled = used, used + 1, spent
                    window, clock, fit = scores[first:last], times[first:last], fitted[used - 1]
                    shape = shapes[start, stop]
                    error = fit_window(bank, shape, window, clock, NO_FLOOR, centre, scale, fit)
                    if np.float32(error) < lower[start, stop]:
                        rounds = 0  # a cost fell, so a state that was dropped may count again
                    lower[start, stop] = upper[start, stop] = error
                    changed = stop
                    for later in range(np.uintp(stop + 1), np.uintp(count)):
                        # A longer window has no less error.
                        raised = max(lower[start, later], np.float32(error))
                        lower[start, later] = least(upper[start, later], raised)
                result, fit = pieces[row + piece - 1], fitted[slots[start, stop]]
                result.start, result.stop, result.sse = first, last, fit.sse
                result.u, result.a, result.c, result.d, result.r = fit.u, fit.a, fit.c, fit.d, fit.r
                result.asymptote_identified = fit.asymptote_identified
                stop, total = start, total + lower[start, stop]
            ceiling = min(ceiling, total * (1 + _SUM_ERROR))


@helper
def _bound_windows(
    bank: Bank, scores: Array, times: Array, listed: Shortlist, min_window: int, noise: float
) -> tuple[Array, Array, Array]:
    """A lower bound on each window's error, an error that a known shape attains, and that shape.

    All are indexed [start, stop] by place in the shortlist. Errors are infinite for a window that
    cannot win.
    """
    positions, roles, count = listed.positions, listed.roles, len(listed.positions)
    width = (count + STOPS - 1) // STOPS * STOPS
    space = aligned(2 * count * width)
    for index in range(len(space)):
        space[index] = np.inf
    both = space.reshape(2, count, width)
    lower, upper = both[0], both[1]
    stops, lengths = np.empty(count, np.int64), np.empty(count, np.int64)
    shapes, best = np.zeros((count, count), np.uint16), np.empty(count, np.int64)
    totals, explained = np.empty(count), np.empty(count)
    for start in range(count):
        at, found = positions[start], 0
        for stop in range(np.uintp(start + 1), np.uintp(count)):
            length = positions[stop] - at
            stops[np.uintp(found)], lengths[np.uintp(found)] = stop, length
            found += (length >= min_window) & may_follow(roles[start], roles[stop])
        if found:
            scan_row(bank, scores[at:], times[at:], lengths[:found], totals, explained, best)
        for window in range(found):
            end = np.uintp(stops[window])
            attained = max(totals[window] - explained[window] * (1 - FLOAT32_ERROR), 0.0)
            bound = lower_bound(totals[window], explained[window], bank.slack[-1])
            upper[start, end], shapes[start, end] = attained, best[window]
            lower[start, end] = min(attained, bound + _TOLERANCE * noise)
    return lower, upper, shapes

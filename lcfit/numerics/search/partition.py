"""The dynamic program over all transition points, forward and backward, on lower bounds."""

import numpy as np

from lcfit.numerics.elementary import aligned, bits, least, on_stack
from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array
from lcfit.numerics.search.bank import Bank
from lcfit.numerics.search.rows import scan_row
from lcfit.numerics.search.scan import BLOCK, lower_bound, scan_block

# Up to this many window costs are kept for the backward pass. A longer curve is scanned twice, so
# that memory grows only linearly.
_MOST_KEPT_COSTS = 1 << 23
_LANES = 16


@helper
def bound_partitions(
    bank: Bank, scores: Array, times: Array, min_window: int, noise: float, most: int, meter: Array
) -> tuple[Array, Array]:
    """Lower bounds on the error of j pieces before, and of j pieces from, each position.

    Both are indexed [j, position], and are infinite where j pieces do not fit. Adds the windows
    scanned, each pass counting half, to `meter[0]`.
    """
    length = len(scores)
    before = np.full((most + 1, length + BLOCK), np.inf, np.float32)
    after = np.full((most + 1, length + BLOCK), np.inf, np.float32)
    after[0, length] = 0

    # First pieces hold most of the signal, and are only one row: they get the whole bank.
    stops = np.empty(length - min_window + 1, np.int64)
    totals, explained = np.empty(len(stops)), np.empty(len(stops))
    for row in range(len(stops)):
        stops[row] = min_window + row
    scan_row(bank, scores, times, stops, totals, explained)
    for row in range(len(stops)):
        before[1, stops[row]] = lower_bound(totals[row], explained[row], bank.slack[-1])

    height = length - 2 * min_window + 1  # of the first tile; each later one is BLOCK shorter
    blocks = (height + BLOCK - 1) // BLOCK
    keep = blocks * height * BLOCK <= _MOST_KEPT_COSTS
    tiles = aligned((blocks if keep else 1) * height * BLOCK).reshape(-1, height, BLOCK)
    for visit in range(2 * blocks):
        forward = visit < blocks
        block = visit if forward else 2 * blocks - 1 - visit
        first = min_window + block * BLOCK
        tile = tiles[block if keep else 0][: height - block * BLOCK]
        if forward or not keep:
            scan_block(bank, scores[first:], times[first:], min_window, noise, tile)
        for pieces in range(1, most):
            if not forward:
                rows = len(tile) - (pieces - 1) * min_window
                _pull(
                    tile[: max(rows, 0)],
                    after[pieces - 1, first + min_window :],
                    after[pieces, first:],
                )
            elif pieces * min_window < first + BLOCK:
                _push(tile, before[pieces, first:], before[pieces + 1, first + min_window :])
        meter[0] += len(tile) * BLOCK
    return before, after


@helper
def cheapest(heads: Array, tails: Array, first: int) -> int:
    """The index, from `first` on, with the least sum of these float32 costs."""
    best = np.int64(np.iinfo(np.int64).max)
    for at in range(np.uintp(first), np.uintp(len(heads))):
        best = min(best, np.int64(bits(heads[at] + tails[at])) << 32 | np.int64(at))
    return int(best & 0xFFFFFFFF)


@helper
def _push(tile: Array, starts: Array, stops: Array) -> None:
    """Lower the cost at each window's stop to that at its start plus its own."""
    # Rows a vector apart in turn: a load that straddles two recent stores would stall.
    heads = on_stack(BLOCK, np.float32)
    for start in range(BLOCK):
        heads[start] = starts[start]
    costs = on_stack(BLOCK, np.float32)
    for phase in range(_LANES):
        for row in range(phase, len(tile), _LANES):
            for start in range(BLOCK):
                costs[start] = heads[start] + tile[np.uintp(row), start]
            for start in range(BLOCK):
                stop = np.uintp(row + start)
                stops[stop] = least(stops[stop], costs[start])


@helper
def _pull(tile: Array, stops: Array, starts: Array) -> None:
    """Lower the cost at each window's start to that at its stop plus its own."""
    lowest = on_stack(BLOCK, np.float32)
    for start in range(BLOCK):
        lowest[start] = starts[start]
    for row in range(len(tile)):
        for start in range(BLOCK):
            lowest[start] = least(lowest[start], stops[np.uintp(row + start)] + tile[row, start])
    for start in range(BLOCK):
        starts[start] = lowest[start]

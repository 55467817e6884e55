"""Lower bounds on the squared error of every window, a block of neighbouring starts at a time."""

import math

import numpy as np

from lcfit.numerics.bank import Bank, scan_row
from lcfit.numerics.jit import helper, inlined
from lcfit.numerics.ragged import Array

BLOCK = 64
"""Starts scanned together. Their running sums, for all shapes, stay in the L1 cache."""


@inlined
def lower_bound(total: float, explained: float, slack: float) -> float:
    """The least error that any shape could leave, given what a bank with this slack explains."""
    return max(total - explained * (1 + slack), 0.0)


@helper
def scan_block(
    bank: Bank, shapes: int, scores: Array, times: Array, min_window: int, tile: Array
) -> None:
    """Set `tile[length - min_window, start]` for the first BLOCK starts of `scores`.

    This is the partition's one source of window costs. Entries for windows that run past the end
    are finite and meaningless.
    """
    if bank.even:
        _scan_across_starts(bank, shapes, scores, min_window, tile)
        return
    lengths = np.empty(len(tile), np.int64)
    totals, explained = np.zeros(len(tile)), np.zeros(len(tile))
    for row in range(len(tile)):
        lengths[row] = min_window + row
    for start in range(BLOCK):
        if start < len(tile):
            within = lengths[: len(tile) - start]
            scan_row(bank, scores[start:], times[start:], within, totals, explained)
        for row in range(len(tile)):
            tile[row, start] = lower_bound(totals[row], explained[row], bank.slack[-1])


@helper
def _scan_across_starts(
    bank: Bank, shapes: int, scores: Array, min_window: int, tile: Array
) -> None:
    """Lengthen all the block's windows together, so that the vector lanes are starts."""
    padded = np.zeros(len(scores) + BLOCK)
    for at in range(len(scores)):
        padded[at] = scores[at]
    means, totals = np.zeros(BLOCK), np.zeros(BLOCK)
    increments, largest = np.empty(BLOCK, np.float32), np.empty(BLOCK, np.float32)
    products = np.zeros(shapes * BLOCK, np.float32)
    slack = bank.slack[shapes - 1]
    for seen in range(len(scores)):
        share, weight = 1 / (seen + 1), math.sqrt(seen / (seen + 1))
        for start in range(BLOCK):
            deviation = padded[np.uintp(seen + start)] - means[start]
            means[start] += deviation * share
            totals[start] += (deviation * weight) ** 2
            increments[start] = deviation * weight
            largest[start] = 0
        for group in range(shapes // 4):
            shape = 4 * group
            steps, norms = (
                _four(bank.increments, seen, shape),
                _four(bank.inverse_norms, seen, shape),
            )
            for start in range(BLOCK):
                best, increment = largest[start], increments[start]
                for member in range(4):
                    at = np.uintp((shape + member) * BLOCK + start)
                    products[at] += steps[member] * increment
                    best = max(best, abs(products[at] * norms[member]))
                largest[start] = best
        if seen + 1 >= min_window:
            row = np.uintp(seen + 1 - min_window)
            for start in range(BLOCK):
                tile[row, start] = lower_bound(totals[start], largest[start] ** 2, slack)


@inlined
def _four(table: Array, row: int, first: int) -> tuple[float, float, float, float]:
    """Four neighbouring entries, as values that can stay in registers."""
    return table[row, first], table[row, first + 1], table[row, first + 2], table[row, first + 3]

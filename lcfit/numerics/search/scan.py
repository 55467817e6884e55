"""Lower bounds on the squared error of every window, a block of neighbouring starts at a time."""

import numpy as np

from lcfit.numerics.elementary import bits, from_bits, on_stack, reciprocal
from lcfit.numerics.jit import helper, helper_by_class
from lcfit.numerics.ragged import Array
from lcfit.numerics.search.bank import LEAST_SLACK, SHAPE_GROUP, SHAPES, EvenBank, UnevenBank
from lcfit.numerics.search.rows import scan_row

BLOCK = 64
"""Starts scanned together. Their running sums, for all shapes, stay in the L1 cache."""
_TWO_BLOCKS, _ALL_BLOCKS = 2 * BLOCK, SHAPES * BLOCK

# The scan takes as many shapes as keep its slack under this many σ². Fewer shapes make the scan
# quicker and the shortlist longer; the answer is the same.
_SCAN_SLACK = 12.0


@helper
def lower_bound(total: float, explained: float, slack: float) -> float:
    """The least error that any shape could leave, given what a bank with this slack explains."""
    return max(total - explained - explained * slack, 0.0)


def _uneven_block(
    bank: UnevenBank, scores: Array, times: Array, min_window: int, noise: float, tile: Array
) -> None:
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
def _shapes_needed(bank: EvenBank, scores: Array, noise: float) -> int:
    total = squares = 0.0
    for at in range(len(scores)):
        total += scores[at]
        squares += scores[at] ** 2
    # Even pure noise gives each piece a few σ² of signal to chase.
    signal = max(squares - total**2 / len(scores) - len(scores) * noise, 0.0) + 200 * noise
    shapes = SHAPE_GROUP
    while shapes < SHAPES:
        slack = bank.slack[shapes - 1]
        if slack * signal <= _SCAN_SLACK * noise or slack <= 2 * LEAST_SLACK:
            break
        shapes += SHAPE_GROUP
    return shapes


def _even_block(
    bank: EvenBank, scores: Array, times: Array, min_window: int, noise: float, tile: Array
) -> None:
    """Lengthen all the block's windows together, so that the vector lanes are starts."""
    shapes = _shapes_needed(bank, scores, noise)
    padded = np.zeros(len(scores) + BLOCK + 1, np.float32)
    for index in range(len(scores)):
        padded[index] = scores[index]
    # Two lengths at a time, side by side, which halves the stores.
    increments, sums = on_stack(_TWO_BLOCKS, np.float32), on_stack(_TWO_BLOCKS, np.float32)
    largest, products = on_stack(_TWO_BLOCKS, np.float32), on_stack(_ALL_BLOCKS, np.float32)
    means, totals = on_stack(BLOCK, np.float32), on_stack(BLOCK, np.float64)
    for index in range(shapes * BLOCK):
        products[index] = 0
    for start in range(BLOCK):
        means[start] = totals[start] = sums[BLOCK + start] = 0
    reaches, reach = np.empty((2, shapes), np.float32), bank.reach[shapes // SHAPE_GROUP - 1]
    for pair in range(0, len(scores), 2):
        for half in range(2):
            seen = pair + half
            weight = np.float32(seen * bank.weights[np.uintp(seen)])
            share = reciprocal(np.float32(seen + 1))
            for shape in range(shapes):
                reaches[half, shape] = bank.inverse_norms[np.uintp(seen), shape] * reach[shape]
            for start in range(BLOCK):
                lane = np.uintp(half * BLOCK + start)
                deviation = padded[np.uintp(seen + start)] - means[start]
                means[start] += deviation * share
                increments[lane], largest[lane] = deviation * weight, 0
        for start in range(BLOCK):
            step, next_step = increments[start], increments[BLOCK + start]
            totals[start] += step * step + next_step * next_step
            sums[start] = sums[BLOCK + start] + step * step
            sums[BLOCK + start] = totals[start]
        long_enough = pair + 2 >= min_window
        for shape in range(0, shapes, 4):
            steps, next_steps = (
                _four(bank.increments, pair, shape),
                _four(bank.increments, pair + 1, shape),
            )
            norms, next_norms = _four(reaches, 0, shape), _four(reaches, 1, shape)
            for start in range(BLOCK):
                best, next_best = bits(largest[start]), bits(largest[BLOCK + start])
                increment, next_increment = increments[start], increments[BLOCK + start]
                for member in range(4):
                    at = np.uintp((shape + member) * BLOCK + start)
                    product = products[at] + steps[member] * increment
                    products[at] = next_product = product + next_steps[member] * next_increment
                    if long_enough:
                        best = max(best, bits(abs(product * norms[member])))
                        next_best = max(next_best, bits(abs(next_product * next_norms[member])))
                largest[start], largest[BLOCK + start] = from_bits(best), from_bits(next_best)
        for seen in range(max(pair, min_window - 1), min(pair + 2, len(scores))):
            row = np.uintp(seen + 1 - min_window)
            for start in range(BLOCK):
                at = np.uintp((seen - pair) * BLOCK + start)
                tile[row, start] = max(sums[at] - largest[at] * largest[at], np.float32(0))


scan_block = helper_by_class({EvenBank: _even_block, UnevenBank: _uneven_block})
"""Set `tile[length - min_window, start]` for the first BLOCK starts of `scores`.

This is the partition's one source of window costs. Entries for windows that run past the end are
finite and meaningless.
"""


@helper
def _four(table: Array, row: int, first: int) -> tuple[float, float, float, float]:
    """Four neighbouring entries, as values that can stay in registers."""
    at = np.uintp(row)
    return (
        table[at, np.uintp(first)],
        table[at, np.uintp(first + 1)],
        table[at, np.uintp(first + 2)],
        table[at, np.uintp(first + 3)],
    )

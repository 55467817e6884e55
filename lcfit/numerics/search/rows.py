"""Scan the windows that share a start with every shape of a bank. The vector lanes are shapes."""

import numpy as np

from lcfit.numerics.elementary import bits, exp, from_bits, log, on_stack
from lcfit.numerics.jit import helper, helper_by_class
from lcfit.numerics.ragged import Array
from lcfit.numerics.search.bank import SHAPES, UNEVEN_SHAPES, EvenBank, UnevenBank

# A float32 sum stops growing once its terms are small enough. So a shape's mean and sum of squares
# each have two parts, and the recent one joins the earlier after this many scores.
_RECENT = 256


def _even_row(
    bank: EvenBank,
    scores: Array,
    times: Array,
    lengths: Array,
    totals: Array,
    explained: Array,
    best: Array | None = None,
    last: Array | None = None,
) -> None:
    products = on_stack(SHAPES, np.float32)
    for shape in range(SHAPES):
        products[shape] = 0
    running, total, seen = scores[0], 0.0, 1
    for window in range(len(lengths)):
        for at in range(np.uintp(seen), np.uintp(lengths[window])):
            increment = (scores[at] * at - running) * bank.weights[at]
            running += scores[at]
            total += increment * increment
            for shape in range(SHAPES):
                products[shape] += np.float32(increment) * bank.increments[at, shape]
        seen = lengths[window]
        largest = tagged = np.int32(0)
        for shape in range(SHAPES):
            size = bits(abs(products[shape] * bank.inverse_norms[np.uintp(seen - 1), shape]))
            largest, tagged = max(largest, size), max(tagged, _tag(size, shape))
        totals[window], explained[window] = total, np.float64(from_bits(largest)) ** 2
        if best is not None:
            best[window] = tagged % SHAPES
    if last is not None:
        for shape in range(SHAPES):
            inverse_norm = bank.inverse_norms[seen - 1, shape]
            last[0, shape] = products[shape] * inverse_norm
            last[1, shape] = bank.means[seen - 1, shape] * inverse_norm


def _uneven_row(
    bank: UnevenBank,
    scores: Array,
    times: Array,
    lengths: Array,
    totals: Array,
    explained: Array,
    best: Array | None = None,
    last: Array | None = None,
) -> None:
    values, products = on_stack(UNEVEN_SHAPES, np.float32), on_stack(UNEVEN_SHAPES, np.float32)
    means, old_means = on_stack(UNEVEN_SHAPES, np.float32), on_stack(UNEVEN_SHAPES, np.float32)
    squares, old_squares = on_stack(UNEVEN_SHAPES, np.float32), on_stack(UNEVEN_SHAPES, np.float32)
    for shape in range(UNEVEN_SHAPES):
        products[shape] = means[shape] = old_means[shape] = squares[shape] = 0
        old_squares[shape] = 1e-30
    running, total, window = scores[0], 0.0, np.uintp(0)
    for at in range(np.uintp(1), np.uintp(lengths[-1])):
        elapsed = times[at] - times[0]
        whole = np.int64(min(elapsed, len(bank.known) - 1))
        if whole == elapsed:
            for shape in range(UNEVEN_SHAPES):
                values[shape] = bank.known[np.uintp(whole), shape]
        else:
            for shape in range(UNEVEN_SHAPES):
                power, delay = bank.shapes[0, shape], bank.shapes[1, shape]
                decay = power * log(1 + elapsed / (1 + delay)) - bank.shapes[2, shape] * elapsed
                values[shape] = exp(decay) - 1
        increment = (scores[at] * at - running) * bank.weights[at]
        running += scores[at]
        total += increment * increment
        weight = at * bank.weights[at]
        share = np.float32(weight * bank.weights[at])  # 1 / (at + 1)
        for shape in range(UNEVEN_SHAPES):
            deviation = values[shape] - old_means[shape] - means[shape]
            step = deviation * np.float32(weight)
            means[shape] += deviation * share
            squares[shape] += step * step
            products[shape] += step * np.float32(increment)
        if np.int64(at) % _RECENT == 0:
            for shape in range(UNEVEN_SHAPES):
                old_means[shape] += means[shape]
                old_squares[shape] += squares[shape]
                means[shape] = squares[shape] = 0
        if np.int64(at) + 1 == lengths[window]:
            largest = tagged = np.int32(0)
            for shape in range(UNEVEN_SHAPES):
                slope = products[shape] / (old_squares[shape] + squares[shape])
                size = bits(abs(slope * products[shape]))
                largest, tagged = max(largest, size), max(tagged, _tag(size, shape))
            totals[window], explained[window] = total, from_bits(largest)
            if best is not None:
                best[window] = tagged % SHAPES
            window += np.uintp(1)
    if last is not None:
        for shape in range(UNEVEN_SHAPES):
            norm = np.sqrt(old_squares[shape] + squares[shape])
            last[0, shape] = products[shape] / norm
            last[1, shape] = (1 + old_means[shape] + means[shape]) / norm


scan_row = helper_by_class({EvenBank: _even_row, UnevenBank: _uneven_row})
"""Scan the windows `scores[:length]`, for increasing `lengths` from 2.

Fills in each window's total sum of squares, the most of it that a shape explains and, in `best`,
that shape. `last` gets two rows for the last window: each shape's signed root of what it explains,
and its mean over its norm.
"""


@helper
def _tag(size: np.int32, shape: int) -> np.int32:
    return np.int32(size & -SHAPES | shape)

"""The best fits of every prefix of a curve, from one scan.

The best m pieces of the first t scores are the best m - 1 pieces of a shorter prefix, and one more.
So a forward dynamic program holds them all, and only each one's last piece need be kept. As in
refine.py, the start with the lowest bound is fitted exactly until the lowest is an exact one.

Nothing that is computed for a prefix depends on a later score, not even in its rounding.
"""

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.models import PIECE, Model
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.numerics.search.bank import Bank
from lcfit.numerics.search.rows import scan_row
from lcfit.numerics.search.scan import lower_bound
from lcfit.numerics.search.windows import (
    NO_FLOOR,
    banks_for,
    fit_window,
    kernel_arrays,
    standardize,
)

# A gain under this share of a prefix's sum of squares is not worth an exact fit. Without it, a
# curve with no noise would have every window fitted.
_TOLERANCE = 1e-8


def last_pieces(series: Ragged, model: Model, min_window: int, max_pieces: int) -> Array:
    """PIECE records as [score, m - 1]: the last piece of the best m that end with this score.

    Rows follow `series.values`. A record is blank where m pieces do not fit.
    """
    values, times = kernel_arrays(series)
    offsets, lengths = series.offsets.astype(np.int64), series.lengths
    lasts = np.zeros((len(values), max_pieces), PIECE)
    long = np.flatnonzero(lengths >= min_window)
    shortest = np.full(len(long), min_window)
    for bank, chosen in banks_for(series, model, offsets[long], lengths[long], shortest):
        _last_pieces(bank, values, times, offsets, long[chosen], min_window, lasts)
    return lasts


def prefix_fits(lasts: Array, firsts: Array, lengths: Array, most: Array) -> Array:
    """What `search` would give for prefixes of these `lengths`, with up to `most` pieces each.

    `lasts` is from `last_pieces`, and `firsts` has the row of each curve's first score.
    """
    counts, curve = ranges(1, most), np.repeat(np.arange(len(most)), most)
    rows, stops = offsets_of(counts), lengths[curve]
    pieces = np.empty(rows[-1], PIECE)
    for piece in range(most.max(initial=0), 0, -1):
        fits = np.flatnonzero(counts >= piece)
        found = lasts[firsts[curve[fits]] + stops[fits] - 1, piece - 1]
        found["curve"], found["n_pieces"], found["piece"] = curve[fits], counts[fits], piece
        pieces[rows[fits] + piece - 1], stops[fits] = found, found["start"]
    return pieces


@kernel
def _last_pieces(
    bank: Bank,
    values: Array,
    times: Array,
    offsets: Array,
    curves: Array,
    min_window: int,
    lasts: Array,
) -> None:
    most = lasts.shape[1]
    for curve in curves:
        first, length = offsets[curve], offsets[curve + 1] - offsets[curve]
        bounds, shapes, squares = _bound_windows(bank, values, times, first, length, min_window)
        best = np.full((most + 1, length + 1), np.inf)  # [pieces, stop]
        best[0, 0] = 0.0
        costs, fitted = np.empty(length), np.zeros(length, PIECE)  # by start, for the stop in hand
        for stop in range(min_window, length + 1):
            starts = stop - min_window + 1
            for start in range(starts):
                costs[start] = bounds[stop - 1, start] + _TOLERANCE * squares[stop - 1]
            for pieces in range(1, min(most, stop // min_window) + 1):
                while True:
                    start = _lowest(best[pieces - 1, :starts], costs)
                    if fitted[start].stop == stop:
                        break
                    window, clock, centre, scale = standardize(
                        values, times, first + start, stop - start
                    )
                    shape, fit = shapes[stop - 1, start], fitted[start]
                    fit_window(bank, shape, window, clock, NO_FLOOR, centre, scale, fit)
                    fit.start, fit.stop, costs[start] = start, stop, fit.sse
                best[pieces, stop] = best[pieces - 1, start] + costs[start]
                lasts[first + stop - 1, pieces - 1] = fitted[start]


@helper
def _lowest(heads: Array, tails: Array) -> int:
    lowest, least = 0, np.inf
    for at in range(len(heads)):
        if heads[at] + tails[at] < least:
            lowest, least = at, heads[at] + tails[at]
    return lowest


@helper
def _bound_windows(
    bank: Bank, values: Array, times: Array, first: int, length: int, min_window: int
) -> tuple[Array, Array, Array]:
    """A lower bound on each window's error and its best shape, both as [last score, start]; and
    each prefix's sum of squares.
    """
    # The scan is in float32, so scores need a scale. The whole curve's would look ahead: take that
    # of the first window or, if it is constant, of the first score that differs.
    scale = 0.0
    for at in range(length):
        if at < min_window or scale == 0:
            scale = max(scale, abs(values[first + at] - values[first]))
    scale = scale if scale > 0 else 1.0
    scores, clock = np.empty(length), np.empty(length)
    for at in range(length):
        scores[at] = (values[first + at] - values[first]) / scale
        clock[at] = times[first + at] if len(times) else at

    count = length - min_window + 1
    bounds, squares = np.zeros((length, count)), np.zeros(length)
    shapes, best = np.zeros((length, count), np.uint16), np.empty(count, np.int64)
    lengths, totals, explained = np.empty(count, np.int64), np.empty(count), np.empty(count)
    for row in range(count):
        lengths[row] = min_window + row
    for start in range(count):
        if 0 < start < min_window:
            continue
        within = lengths[: count - start]
        scan_row(bank, scores[start:], clock[start:], within, totals, explained, best)
        for row in range(count - start):
            last = start + lengths[row] - 1
            bound = lower_bound(totals[row], explained[row], bank.slack[-1]) * scale**2
            bounds[last, start] = bound if bound < np.inf else 0.0  # after an overflow
            shapes[last, start] = best[row]
            if start == 0:
                squares[last] = totals[row] * scale**2
    return bounds, shapes, squares

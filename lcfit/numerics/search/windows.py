"""The best single piece on a window: the bank's best shape, polished."""

import math
from collections.abc import Iterator

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.models import PIECE, Model
from lcfit.numerics.ragged import LARGEST_SCORE, Array, Ragged
from lcfit.numerics.search.bank import Bank, even_bank, uneven_bank
from lcfit.numerics.search.polish import polish
from lcfit.numerics.search.rows import scan_row

NO_FLOOR = -np.inf


def fit_windows(
    series: Ragged, model: Model, curve: Array, start: Array, stop: Array, floor: float = NO_FLOOR
) -> Array:
    """A PIECE for each window `series.curve(curve)[start:stop]`, with u at least `floor`."""
    pieces = np.zeros(len(curve), PIECE)
    pieces["curve"], pieces["start"], pieces["stop"] = curve, start, stop
    pieces["n_pieces"] = pieces["piece"] = 1
    start, stop = pieces["start"], pieces["stop"]
    inside = (start >= 0) & (stop <= series.lengths[pieces["curve"]])
    if not np.all(inside & (stop - start >= 2)):
        raise ValueError("Every window must lie within its curve and hold two scores or more.")
    first = series.offsets[pieces["curve"]] + start
    values, times = kernel_arrays(series)
    for bank, chosen in banks_for(series, model, first, stop - start, stop - start):
        _fit_windows(bank, values, times, first, float(floor), chosen, pieces)
    return pieces


def kernel_arrays(series: Ragged) -> tuple[Array, Array]:
    """Values and times in the one form that kernels are compiled for; no times is an empty array.

    Kernels check nothing, so this is where anything that is not finite is stopped.
    """
    values = np.require(series.values, np.float64, ["C", "W"])
    times = np.require([] if series.times is None else series.times, np.float64, ["C", "W"])
    if not (np.all(np.abs(values) <= LARGEST_SCORE) and np.isfinite(times).all()):
        raise ValueError(f"Scores and times must be finite, and scores within ±{LARGEST_SCORE:g}.")
    return values, times


def banks_for(
    series: Ragged, model: Model, first: Array, lengths: Array, shortest: Array
) -> Iterator[tuple[Bank, Array]]:
    """Each bank that these stretches of `series.values` need, with the indices of those it serves.

    `shortest` is each stretch's shortest window. A bank depends on its own stretch alone, so a
    curve's fit never depends on its companions.
    """
    spans, even = lengths.astype(np.float64), np.ones(len(first), bool)
    if series.times is not None:
        spans = series.times[first + lengths - 1] - series.times[first] + 1
        gaps = np.concatenate([[0], np.cumsum(np.diff(series.times) != 1)])
        even = gaps[first + lengths - 1] == gaps[first]
    longest = np.ceil(np.log2(spans)).astype(np.int64)
    shortest = np.minimum(shortest, (1 << longest) // 2)
    keys = (shortest * 64 + longest) * 2 + even
    for key in np.unique(keys):
        chosen = np.flatnonzero(keys == key)
        limits = int(shortest[chosen[0]]), 1 << int(longest[chosen[0]])
        if even[chosen[0]]:
            yield even_bank(model, *limits), chosen
        else:
            yield uneven_bank(model, *limits, int(lengths[chosen].max())), chosen


@kernel
def _fit_windows(
    bank: Bank,
    values: Array,
    times: Array,
    first: Array,
    floor: float,
    chosen: Array,
    pieces: Array,
) -> None:
    for index in chosen:
        length = pieces[index].stop - pieces[index].start
        scores, clock, centre, scale = standardize(values, times, first[index], length)
        lowest = (floor - centre) / scale
        shape = _best_shape(bank, scores, clock, lowest)
        fit_window(bank, shape, scores, clock, lowest, centre, scale, pieces[index])
        pieces[index].u = max(pieces[index].u, floor)  # not below it by a rounding error


@helper
def standardize(
    values: Array, times: Array, first: int, length: int
) -> tuple[Array, Array, float, float]:
    """A stretch's scores with mean 0 and variance 1, its times, and the mean and scale removed."""
    stretch = values[first : first + length]
    scores, clock = np.empty(length), np.empty(length)
    shift = squares = 0.0
    for at in range(length):
        shift += stretch[at] - stretch[0]
    centre = stretch[0] + shift / length
    for at in range(length):
        squares += (stretch[at] - centre) ** 2
    scale = math.sqrt(squares / length) if squares > 0 else 1.0
    for at in range(length):
        scores[at] = (stretch[at] - centre) / scale
        clock[at] = times[first + at] if len(times) else at
    return scores, clock, centre, scale


@helper
def _best_shape(bank: Bank, scores: Array, times: Array, floor: float) -> int:
    """The bank's shape with the least error when its asymptote is held at `floor` or above."""
    lengths, sums = np.empty(1, np.int64), np.empty(2)
    lengths[0] = len(scores)
    last = np.empty((2, len(bank.slack)))
    scan_row(bank, scores, times, lengths, sums[:1], sums[1:], None, last)
    # The asymptote under a shape is the mean score less root * lean, where lean is the shape's mean
    # over its norm. Lifting it to the floor costs the square of the lift over its variance.
    total = 0.0
    for at in range(len(scores)):
        total += scores[at]
    best, most = 0, -np.inf
    for shape in range(len(bank.slack)):
        root, lean = last[0, shape], last[1, shape]
        explained = root * root
        if floor > NO_FLOOR:
            lift = max(0.0, floor - (total / len(scores) - root * lean))
            explained -= lift**2 / (1 / len(scores) + lean**2)
        if explained > most:
            best, most = shape, explained
    return best


@helper
def fit_window(
    bank: Bank,
    shape: int,
    scores: Array,
    times: Array,
    floor: float,
    centre: float,
    scale: float,
    piece: Array,
) -> float:
    """Polish a shape on standardized scores; return their error. `piece` gets original units."""
    fit = polish(scores, times, bank.bounds, bank.shapes[:, shape], floor)
    piece["u"] = centre + scale * fit.level
    piece["a"] = 0.0 - scale * fit.height * math.exp(fit.r) * (1 + fit.d) ** -fit.c
    piece["c"], piece["d"], piece["r"] = fit.c, fit.d, fit.r
    piece["sse"] = fit.sse * scale**2
    piece["asymptote_identified"] = fit.identified
    return fit.sse

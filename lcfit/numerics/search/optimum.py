"""The best fit of each curve with 1, 2, 3... pieces, over all transition points.

scan.py bounds the error of every window from below, partition.py does the same for every
partition, shortlist.py keeps the few positions that could still win, and refine.py fits exactly.
"""

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.models import PIECE, Model, record_count
from lcfit.numerics.noise import curve_noise
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.numerics.search.bank import UNEVEN_SHAPES, Bank
from lcfit.numerics.search.partition import bound_partitions
from lcfit.numerics.search.refine import best_partitions
from lcfit.numerics.search.shortlist import every_position, shortlist
from lcfit.numerics.search.windows import banks_for, fit_windows, kernel_arrays, standardize

# An uneven bank's wide slack rules out few positions. Up to this many, it is quicker to keep all.
_FEW_POSITIONS = 400


def search(
    series: Ragged, model: Model, min_window: int, max_pieces: int, meter: Array | None = None
) -> Array:
    """PIECE records sorted by curve, number of pieces and piece.

    A curve shorter than two windows gets one piece, and one shorter than the model has parameters
    gets none. `meter[0]` rises to about the sum of squared lengths, for another thread to watch.
    """
    if min_window < 2:
        raise ValueError("A window must hold two scores or more.")
    lengths = series.lengths
    most = most_pieces(lengths, model, min_window, max_pieces)
    fits = ranges(1, most)
    rows = offsets_of(record_count(most))
    pieces = np.zeros(rows[-1], PIECE)
    pieces["curve"] = np.repeat(np.arange(len(series)), np.diff(rows))
    pieces["n_pieces"], pieces["piece"] = np.repeat(fits, fits), ranges(1, fits)

    short = np.flatnonzero(most == 1)
    if len(short):
        pieces[rows[short]] = fit_windows(series, model, short, 0 * short, lengths[short])
    long = np.flatnonzero(most > 1)
    if len(long):
        values, times = kernel_arrays(series)
        offsets = series.offsets.astype(np.int64)
        noise = curve_noise(Ragged(values, offsets))
        meter = np.zeros(1) if meter is None else meter
        shortest = np.full(len(long), min_window)
        for bank, chosen in banks_for(series, model, offsets[long], lengths[long], shortest):
            _search(
                bank, values, times, offsets, noise, long[chosen], min_window, rows, pieces, meter
            )
    return pieces


def most_pieces(lengths: Array, model: Model, min_window: int, max_pieces: int) -> Array:
    """The most pieces that curves of these lengths are fitted with."""
    return np.clip(lengths // min_window, 1, max_pieces) * (lengths >= model.n_parameters)


@kernel
def _search(
    bank: Bank,
    values: Array,
    all_times: Array,
    offsets: Array,
    noises: Array,
    curves: Array,
    min_window: int,
    rows: Array,
    all_pieces: Array,
    meter: Array,
) -> None:
    for curve in curves:
        length = offsets[curve + 1] - offsets[curve]
        scores, times, centre, scale = standardize(values, all_times, offsets[curve], length)
        noise, pieces = noises[curve] / scale**2, all_pieces[rows[curve] : rows[curve + 1]]
        most = int(pieces[-1].n_pieces)
        if len(bank.slack) == UNEVEN_SHAPES and length - 2 * min_window < _FEW_POSITIONS:
            listed = every_position(length, min_window)
            meter[0] += length**2
        else:
            before, after = bound_partitions(bank, scores, times, min_window, noise, most, meter)
            listed = shortlist(bank, scores, times, min_window, before, after)
        best_partitions(bank, scores, times, listed, min_window, noise, centre, scale, pieces)

"""The values of pieces at their scores."""

import numpy as np

from lcfit.numerics.elementary import exp, log
from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array, Ragged

_EVEN_TIME = np.empty(0)


def predictions(pieces: Array, series: Ragged | None = None) -> Array:
    """Each PIECE's values from its start to its stop, end to end. `series` gives their times."""
    if series is None or series.times is None:
        return _predictions(pieces, _EVEN_TIME, np.zeros(len(pieces), np.int64))
    firsts = series.offsets[pieces["curve"]] + pieces["start"]
    return _predictions(pieces, np.ascontiguousarray(series.times, np.float64), firsts)


@kernel
def _predictions(pieces: Array, times: Array, firsts: Array) -> Array:
    filled = 0
    for piece in pieces:
        filled += piece.stop - piece.start
    values, filled = np.empty(filled), 0
    for index, piece in enumerate(pieces):
        length = piece.stop - piece.start
        trace(piece, times[firsts[index] :], values[filled : filled + length])
        filled += length
    return values


@helper
def trace(piece: Array, times: Array, values: Array) -> None:
    """Fill `values` with f(t) from the piece's start on. `times` starts there too, or is empty."""
    level, scale, power, delay, rate = piece["u"], piece["a"], piece["c"], piece["d"], piece["r"]
    for at in range(len(values)):
        values[at] = times[at] - times[0] + 1 if len(times) else at + 1
    for at in range(len(values)):
        values[at] = level - scale * exp(power * log(values[at] + delay) - rate * values[at])

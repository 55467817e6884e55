"""95% intervals for transition points, from the profile likelihood."""

import numpy as np

from lcfit.numerics.bank import Bank, scan_row
from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.models import Model
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.windows import banks_for, kernel_arrays, standardize

# A position is plausible if moving the transition there costs less than this many σ². A change
# point is no regular parameter, so χ²'s 3.84 is far too little; benchmarks/calibration checks it.
_PLAUSIBLE = 7.0
_HOPELESS = 3.0  # stop looking further out at this multiple of that cost
_STRIDE_GROWTH = 48  # positions are tried one by one this far out, then ever more sparsely


def start_intervals(
    series: Ragged, pieces: Array, model: Model, min_window: int, inflation: Array
) -> Array:
    """[piece, 2]: the lowest and highest plausible `start`; its own for a curve's first piece.

    The neighbouring transitions stay put. `inflation` scales each curve's residual variance up to
    allow for correlated noise.
    """
    bounds = np.repeat(pieces["start"][:, None], 2, axis=1)
    later = np.flatnonzero(pieces["piece"] > 1)
    old, new, curve = pieces[later - 1], pieces[later], pieces["curve"][later]
    spare = new["stop"] - old["start"] - 2 * model.n_parameters - 1
    allowance = np.zeros(len(pieces))
    allowance[later] = _PLAUSIBLE * inflation[curve] * (old["sse"] + new["sse"]) / spare
    values, times = kernel_arrays(series)
    stretches = series.offsets[curve], series.lengths[curve], np.full(len(later), min_window)
    for bank, chosen in banks_for(series, model, *stretches):
        _widen(
            bank,
            values,
            times,
            series.offsets,
            pieces,
            later[chosen],
            min_window,
            allowance,
            bounds,
        )
    return bounds


@kernel
def _widen(
    bank: Bank,
    values: Array,
    times: Array,
    offsets: Array,
    pieces: Array,
    later: Array,
    min_window: int,
    allowance: Array,
    bounds: Array,
) -> None:
    for index in later:
        first = pieces[index - 1].start
        length, fitted = pieces[index].stop - first, pieces[index].start - first
        scores, clock, _, scale = standardize(
            values, times, offsets[pieces[index].curve] + first, length
        )
        heads = _errors(bank, scores, clock, 2, length - min_window)
        least = heads[fitted - 2] + _tail_error(bank, scores, clock, fitted)
        for side in range(2):
            step = 2 * side - 1
            split = fitted + step
            while min_window <= split <= length - min_window:
                error = heads[split - 2] + _tail_error(bank, scores, clock, split)
                excess = (error - least) * scale**2
                if excess < allowance[index]:
                    bounds[index, side] = first + split
                elif excess >= _HOPELESS * allowance[index]:
                    break
                split += step * (1 + abs(split - fitted) // _STRIDE_GROWTH)


@helper
def _tail_error(bank: Bank, scores: Array, times: Array, start: int) -> float:
    length = len(scores) - start
    return _errors(bank, scores[start:], times[start:], length, length)[0]


@helper
def _errors(bank: Bank, scores: Array, times: Array, shortest: int, longest: int) -> Array:
    """The bank's least squared error on `scores[:length]`, from the shortest to the longest."""
    lengths = np.arange(shortest, longest + 1)
    errors, explained = np.empty(len(lengths)), np.empty(len(lengths))
    scan_row(bank, scores, times, lengths, errors, explained)
    for window in range(len(lengths)):
        errors[window] -= explained[window]
    return errors

"""95% intervals for the transitions of least-squares fits, from the profile likelihood."""

import math

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.models import Model
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.search.bank import Bank
from lcfit.numerics.search.rows import scan_row
from lcfit.numerics.search.windows import banks_for, fit_windows, kernel_arrays, standardize

# A position is plausible if moving the transition there costs less than so many σ². χ²'s 3.84 is
# right only for a transition that stands far clear of the noise; a faint one is drawn to wherever
# the noise helps it. The cost falls with the log of the transition's gain, in σ², between these.
_FAINT_GAIN, _FAINT_COST = 50.0, 7.7
_CLEAR_GAIN, _CLEAR_COST = 500.0, 3.84
_PRECISION = 1e-6  # of the bank's errors, as a share of the scores' sum of squares
_HOPELESS = 3.0  # stop looking further out at this multiple of that cost
_STRIDE_GROWTH = 48  # positions are tried one by one this far out, then ever more sparsely


def start_intervals(
    series: Ragged, pieces: Array, model: Model, min_window: int, inflation: Array
) -> Array:
    """[piece, 2]: the lowest and highest plausible `start`; its own for a curve's first piece.

    Each transition is moved alone. `inflation` scales each curve's residual variance up to allow
    for correlated noise.
    """
    bounds = np.repeat(pieces["start"][:, None], 2, axis=1)
    later = np.flatnonzero(pieces["piece"] > 1)
    old, new, curve = pieces[later - 1], pieces[later], pieces["curve"][later]
    spare = new["stop"] - old["start"] - 2 * model.n_parameters - 1
    noise = np.zeros(len(pieces))
    noise[later] = inflation[curve] * (old["sse"] + new["sse"]) / spare
    values, times = kernel_arrays(series)
    stretches = series.offsets[curve], series.lengths[curve], np.full(len(later), min_window)
    recheck = np.zeros(len(pieces))
    for bank, chosen in banks_for(series, model, *stretches):
        arrays = values, times, series.offsets, pieces, later[chosen]
        _widen(bank, *arrays, min_window, noise, bounds, recheck)
    _widen_exactly(series, pieces, model, min_window, recheck, bounds)
    # An interval that its neighbour stopped goes on as far as that neighbour can give way.
    pairs = later[old["piece"] > 1]
    left = pairs[bounds[pairs, 0] == pieces["start"][pairs - 1] + min_window]
    right = pairs[bounds[pairs - 1, 1] == pieces["start"][pairs] - min_window]
    bounds[left, 0] = bounds[left - 1, 0] + min_window
    bounds[right - 1, 1] = bounds[right, 1] - min_window
    return bounds


def _widen_exactly(
    series: Ragged, pieces: Array, model: Model, min_window: int, allowance: Array, bounds: Array
) -> None:
    """Go on outward by exact fits, for the pieces with an `allowance` of squared error."""
    for side, step in enumerate((-1, 1)):
        moving = np.flatnonzero(allowance)
        while len(moving):
            old, new, end = pieces[moving - 1], pieces[moving], bounds[moving, side]
            split = end + step * (1 + np.abs(end - new["start"]) // _STRIDE_GROWTH)
            split = split.clip(old["start"] + min_window, new["stop"] - min_window)
            head = fit_windows(series, model, new["curve"], old["start"], split)
            tail = fit_windows(series, model, new["curve"], split, new["stop"])
            excess = head["sse"] + tail["sse"] - old["sse"] - new["sse"]
            plausible = (split != end) & (excess < allowance[moving])
            moving = moving[plausible]
            bounds[moving, side] = split[plausible]


@kernel
def _widen(
    bank: Bank,
    values: Array,
    times: Array,
    offsets: Array,
    pieces: Array,
    later: Array,
    min_window: int,
    noise: Array,
    bounds: Array,
    recheck: Array,
) -> None:
    """Widen `bounds` by the bank. Where it is too coarse, put the allowance in `recheck`."""
    for index in later:
        first = pieces[index - 1].start
        length, fitted = pieces[index].stop - first, pieces[index].start - first
        scores, clock, _, scale = standardize(
            values, times, offsets[pieces[index].curve] + first, length
        )
        heads = _errors(bank, scores, clock, 2, length)
        least = heads[fitted - 2] + _tail_error(bank, scores, clock, fitted)
        allowance = _allowance(heads[-1] - least, noise[index] / scale**2)
        allowance = max(allowance, _PRECISION * length)
        if bank.slack[-1] * length > allowance:
            recheck[index] = allowance * scale**2
        for side in range(2):
            step, split = 2 * side - 1, fitted
            limit = length - min_window if side else min_window
            while split != limit:
                split += step * min(1 + abs(split - fitted) // _STRIDE_GROWTH, abs(limit - split))
                excess = heads[split - 2] + _tail_error(bank, scores, clock, split) - least
                if excess < allowance:
                    bounds[index, side] = first + split
                elif excess >= _HOPELESS * allowance:
                    break


@helper
def _allowance(gain: float, noise: float) -> float:
    """The squared error that a plausible position may add, for a transition that saves `gain`."""
    if gain <= _FAINT_GAIN * noise:
        return _FAINT_COST * noise
    clarity = min(math.log(gain / noise / _FAINT_GAIN) / math.log(_CLEAR_GAIN / _FAINT_GAIN), 1.0)
    return (_FAINT_COST + clarity * (_CLEAR_COST - _FAINT_COST)) * noise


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

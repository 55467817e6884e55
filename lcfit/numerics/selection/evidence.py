"""How much better each fit is than the one with a piece fewer, whatever the noise is like."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.predictions import trace
from lcfit.numerics.ragged import Array
from lcfit.numerics.search.windows import kernel_arrays, standardize
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.noise_models import FORGETTING, MEMORY, SLOW_POWER

# Residuals under this share of a curve's standard deviation are no evidence: an exact curve has no
# noise to measure them against.
_RESOLUTION = 1e-3
# Rounded scores are a staircase if they span more steps than this, and this share repeat the last.
_STAIRCASE_STEPS = 1.5
_STAIRCASE_TIES = 0.25
# Fitting hides some slow noise from the residuals, as much as this many parameters would (the
# restricted likelihood's correction).
_ABSORBED = 3.0
# A level that shifts in steps gives a piece more to find than Gaussian noise of the same spectrum
# does, and the more so the longer each level lasts.
_EXCESS_PER_PIECE = 3.6
# On a curve that stands far clear of its noise, a spare piece has a real slope to bend, so all its
# parameters can chase noise. That is worth this much for each tenfold signal, up to a limit.
_USUAL_SIGNAL = 300.0  # in σ²
_FREEDOM_PER_DECADE = 0.75
MOST_FREEDOM = 2.0
# Where two fits differ by this many σ for this many scores on end, noise is not the reason.
_CLEAR_SIGMAS = 2.0
_CLEAR_RUN = 4


class Evidence(NamedTuple):
    """What the residuals of each curve's fits say."""

    log_likelihood: Array  # [curve, pieces - 1, noise model]; minus infinity for no such fit
    discount: Array  # [curve, pieces - 1], at least 1: see `_discount`
    freedom: Array  # [curve, pieces - 1]: what a spare piece gains from the fit's clear signal


def weigh(candidates: Candidates) -> Evidence:
    """Gaussian likelihoods under each noise model, with each curve's variance its own."""
    series, shape = candidates.series, (len(candidates.most), candidates.width)
    errors, discount = np.full((*shape, len(MEMORY)), np.inf), np.ones(shape)
    _weigh(
        *kernel_arrays(series),
        series.offsets,
        candidates.pieces,
        candidates.rows,
        MEMORY,
        FORGETTING,
        errors,
        discount,
    )
    absorbed = _ABSORBED - _EXCESS_PER_PIECE * np.outer(np.arange(candidates.width), MEMORY)
    length = series.lengths[:, None]
    log_likelihood = (absorbed * np.log(SLOW_POWER) - length[..., None] * np.log(errors)) / 2
    signal = length * (length / errors[..., 0] - 1)  # the scores have unit variance
    decades = np.log10(np.maximum(signal / _USUAL_SIGNAL, 1))
    freedom = np.minimum(_FREEDOM_PER_DECADE * decades, MOST_FREEDOM)
    return Evidence(log_likelihood, discount, freedom)


def statistics(evidence: Evidence, shares: Array) -> Array:
    """[curve, m - 1]: the most that any fit gains over the one with m pieces, for each piece added.

    A gain is twice the log likelihood ratio, over noise models in their `shares` ([curve, model]),
    and discounted. It is minus infinity where no fit has more pieces.
    """
    fitted = np.isfinite(evidence.log_likelihood[..., 0])
    likelihood = np.where(fitted[..., None], evidence.log_likelihood, 0)
    gains = 2 * np.diff(logsumexp(likelihood + np.log(shares)[:, None], axis=2), prepend=0)
    gains[:, 0] = 0
    reached = np.cumsum(np.minimum(gains, gains / evidence.discount), axis=1)
    best = np.full(fitted.shape, -np.inf)
    for added in range(1, fitted.shape[1]):
        each = (reached[:, added:] - reached[:, :-added]) / added
        np.maximum(best[:, :-added], each, out=best[:, :-added], where=fitted[:, added:])
    return best - evidence.freedom


@kernel
def _weigh(
    values: Array,
    times: Array,
    offsets: Array,
    pieces: Array,
    rows: Array,
    memory: Array,
    forgetting: Array,
    errors: Array,
    discount: Array,
) -> None:
    for curve in range(len(errors)):
        length = offsets[curve + 1] - offsets[curve]
        scores, clock, centre, scale = standardize(values, times, offsets[curve], length)
        residuals, before = np.empty(length), np.empty(length)
        floor = 0.0
        for piece in pieces[rows[curve] : rows[curve + 1]]:
            part, own = residuals[piece.start : piece.stop], scores[piece.start : piece.stop]
            trace(piece, clock[piece.start :], part)
            for at in range(len(part)):
                part[at] = own[at] - (part[at] - centre) / scale
            if piece.piece < piece.n_pieces:
                continue
            if piece.n_pieces == 1:
                _prefer_line(scores, clock, residuals)
                floor = _least_error(scores, residuals)
            else:
                discount[curve, piece.n_pieces - 1] = _discount(before, residuals, floor)
            _whiten(residuals, memory, forgetting, floor, errors[curve, piece.n_pieces - 1])
            residuals, before = before, residuals


@helper
def _least_error(scores: Array, residuals: Array) -> float:
    """The squared error that counts as none, given the residuals of one piece.

    With few values it is the rounding error of one score. Rounding also turns a smooth curve with
    little noise into a staircase, so an error within half a step leaves nothing to explain.
    """
    step, ties, error, lowest, highest = np.inf, 0, residuals[0] ** 2, scores[0], scores[0]
    for at in range(1, len(scores)):
        error += residuals[at] ** 2
        lowest, highest = min(lowest, scores[at]), max(highest, scores[at])
        if scores[at] == scores[at - 1]:
            ties += 1
        else:
            step = min(step, abs(scores[at] - scores[at - 1]))
    staircase = highest - lowest > _STAIRCASE_STEPS * step and ties > _STAIRCASE_TIES * len(scores)
    if staircase and error <= len(scores) * step**2 / 4:
        return len(scores) * step**2 / 4
    return max(len(scores) * _RESOLUTION**2, step**2 / 12 if step < np.inf else 0.0)


@helper
def _prefer_line(scores: Array, times: Array, residuals: Array) -> None:
    """Take a line's residuals if smaller: it is smooth, yet just past the models' bounds."""
    middle = product = spread = error = 0.0
    for at in range(len(times)):
        middle += times[at] / len(times)
    for at in range(len(times)):
        product += scores[at] * (times[at] - middle)
        spread += (times[at] - middle) ** 2
        error += residuals[at] ** 2
    if len(scores) - product**2 / spread < error:  # the scores have unit variance
        for at in range(len(times)):
            residuals[at] = scores[at] - product / spread * (times[at] - middle)


@helper
def _discount(before: Array, after: Array, floor: float) -> float:
    """The squared residuals where two fits differ, over the curve's average (a sandwich variance).

    It is large when the later fit only chases a few wild scores, or a stretch that is noisier.
    A clear and lasting difference is taken out first, or a sharp change would discount itself.
    """
    weight = weighted = total = error = 0.0
    for residual in after:
        error += residual**2
    clear, least = _CLEAR_SIGMAS**2 * max(error, floor) / len(after), floor / len(after)
    for at in range(len(before)):
        change, doubtful = before[at] - after[at], 1.0
        if change**2 > clear:
            doubtful = clear / max(clear, _lasting(before, after, at) ** 2)
        squares = (after[at] + doubtful * change) ** 2 + after[at] ** 2 + least
        weight += change**2
        weighted += change**2 * squares
        total += squares
    return max(1.0, len(before) * weighted / (weight * total)) if weight > 0 else 1.0


@helper
def _lasting(before: Array, after: Array, at: int) -> float:
    """The most that two fits differ by, in one direction, all through a run that includes `at`."""
    sign, most = np.sign(before[at] - after[at]), 0.0
    for first in range(max(at - _CLEAR_RUN + 1, 0), min(at, len(before) - _CLEAR_RUN) + 1):
        least = np.inf
        for other in range(first, first + _CLEAR_RUN):
            least = min(least, sign * (before[other] - after[other]))
        most = max(most, least)
    return most


@helper
def _whiten(residuals: Array, memory: Array, forgetting: Array, floor: float, sums: Array) -> None:
    """Each noise model's sum of squared one-step prediction errors, and no less than `floor`."""
    expected, squares = np.zeros(len(sums)), np.zeros(len(sums))
    for residual in residuals:
        for model in range(len(sums)):
            surprise = residual - expected[model]
            squares[model] += surprise * surprise
            expected[model] = memory[model] * residual - forgetting[model] * surprise
    for model in range(len(sums)):
        sums[model] = max(squares[model], floor)

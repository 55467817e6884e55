"""Fitted levels with pointwise 95% bands, at a few dozen scores of each piece.

A piece is linearized as level + rise * g, with g from 0 to 1, under the priors on its shape that
`select` uses. Correlated noise leaves fewer independent scores, by its long-run ratio.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lcfit.numerics.models import Model, evaluate
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.selection.piece_fits import shape_priors

_NODES = np.linspace(0, 1, 28)
_NUDGE = 1.01  # of a shape parameter, for a derivative in its logarithm
_FEWEST_DEGREES = 2.0
_TAIL = 2.4  # in SDs: the mean of a normal's outer 2%, about what `clean` removes


class Band(NamedTuple):
    """Each is [piece, node]. `position` counts a curve's scores from 0, and may repeat."""

    position: Array
    value: Array
    low: Array
    high: Array


class Noise(NamedTuple):
    """For each piece."""

    long_run: Array
    removed: Array  # the share of scores that were taken for outliers
    ends: Array  # [piece, lower or upper]: the two values that its scores take, or else NaN


def piece_bands(pieces: Array, bounds: Array, series: Ragged, model: Model, noise: Noise) -> Band:
    """For PIECE records of `series`, whole curves in order, on the fitted scale.

    `bounds` has the first and last position at which each piece may start.
    """
    long_run, removed, ends = noise
    count = pieces["stop"] - pieces["start"]
    later = pieces["piece"] > 1
    # Before `sure` a score may belong to the piece before, and from `unsure` on to the next.
    sure = np.where(later, bounds[:, 1], 0) - pieces["start"]
    unsure = np.where(np.roll(later, -1), np.roll(bounds[:, 0], -1), pieces["stop"])
    unsure = unsure - pieces["start"]
    # Half geometric and half even, as a piece bends most at its start.
    spread = np.sqrt(count[:, None] ** _NODES * (1 + (count[:, None] - 1) * _NODES)) - 1
    index = np.column_stack([np.rint(spread), sure - 1, sure, unsure - 1, unsure]).astype(np.int64)
    index = np.sort(index.clip(0, count[:, None] - 1))
    clock = index.astype(np.float64)
    if series.times is not None:
        first = (series.offsets[pieces["curve"]] + pieces["start"])[:, None]
        clock = series.times[first + index] - series.times[first]

    value = evaluate(pieces[:, None], clock + 1)
    degrees = np.maximum(count / long_run - model.n_parameters, _FEWEST_DEGREES)
    # Fitting hides as much noise as the parameters' share of the independent scores.
    variance = pieces["sse"] / count * (1 + model.n_parameters / degrees) * long_run
    leverage = _leverage(pieces, model, index, clock, value, variance)
    leverage = np.minimum(leverage, 1 / long_run[:, None])  # no less sure than of a single score
    quantile = stdtrit(degrees, 0.975)[:, None]
    # Removed scores may have been one tail of the noise. That shrinks it, and shifts the level.
    variance *= 1 + (_TAIL**2 - 1) * removed
    shift = (_TAIL * removed) ** 2 / long_run
    reach = quantile * np.sqrt(variance[:, None] * (leverage + shift[:, None]))
    low, high = value - reach, value + reach
    if (two := ~np.isnan(ends[:, 0])).any():
        pull = (quantile**2 * long_run[:, None] * leverage)[two]
        value[two], low[two], high[two] = _within(ends[two], value[two], pull)

    for doubtful, side, node in (
        (index < sure[:, None], 1, -1),
        (index >= unsure[:, None], -1, 0),
    ):
        low = np.where(doubtful, np.minimum(low, np.roll(value[:, [node]], side)), low)
        high = np.where(doubtful, np.maximum(high, np.roll(value[:, [node]], side)), high)
    return Band(index + pieces["start"][:, None], value, low, high)


def _leverage(
    pieces: Array, model: Model, index: Array, clock: Array, value: Array, variance: Array
) -> Array:
    """The variance of the level at each node, as a share of one independent score's."""
    c, d, r = (pieces[name][:, None] for name in "cdr")

    def progress(c: Array, d: Array, r: Array) -> Array:
        done = -np.expm1(c * np.log1p(clock / (1 + d)) - r * clock)
        return done / np.maximum(done[:, -1:], 1e-300)

    shape, sigma = progress(c, d, r), np.sqrt(variance)[:, None]
    # The shape matters as far as the rise may be large: add its own error, as a straight line's.
    rise = (value[:, -1:] - value[:, :1]) / np.where(sigma > 0, sigma, 1)
    rise = np.sqrt(rise**2 + 12 / (index[:, -1:] + 1)).clip(max=1e4)
    nudged = progress(c * _NUDGE, d, r), progress(c, d * _NUDGE, r * _NUDGE)
    slopes = [rise * (other - shape) / np.log(_NUDGE) for other in nudged]
    basis = np.stack([np.ones_like(shape), shape, *slopes], axis=1)
    edges = np.column_stack([index[:, :1] - 1, index, index[:, -1:] + 1])
    weights = (edges[:, 2:] - edges[:, :-2]) / 2  # the scores that each node stands for
    precision = np.diag(np.r_[0, 0, shape_priors(model)[:, 1]] + 1e-6)
    gram = (basis * weights[:, None]) @ basis.transpose(0, 2, 1) + precision
    return (basis * (np.linalg.inv(gram) @ basis)).sum(axis=1).clip(min=0)


def _within(ends: Array, value: Array, pull: Array) -> tuple[Array, Array, Array]:
    """For scores of two values: the level and its band, between those.

    The band is Wilson's, as noise is largest midway and a run of successes proves little.
    """
    least, span = ends[:, :1], ends[:, 1:] - ends[:, :1]
    share = ((value - least) / span).clip(0, 1)
    centre, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = ((centre + np.multiply.outer([-1, 1], half)) / (1 + pull)).clip(0, 1)
    return least + span * share, least + span * low, least + span * high

"""Power or exponential? Fit each model to whole curves, and say which one each curve favours."""

from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.models import MODELS, Model, evaluate
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges, sums
from lcfit.numerics.search.windows import fit_windows, kernel_arrays

RIVALS = ("power3", "exponential")
POWER, EXPONENTIAL = range(2)
FEWEST_POINTS = 4
"""Through three points, either rival can pass exactly."""

_FLAT = 1e-12  # a spread under this share of a curve's level is rounding
_TINY = 1e-30
_TIE = 1e-6  # a difference in R² that decides nothing
_EXACT = 1e-12  # an error under this share of the variance is none
_STEP = 1e-3  # a fit with less than this share of its change left after one point is a step
_SETTLED = 0.15  # the most of its way to the floor that a curve which reaches it has left
_LARGEST_EXPONENT = 500.0  # of e in a stored scale, well inside a float's range


class Outcome(IntEnum):
    """What a curve says about its form. The last three favour neither."""

    POWER = POWER
    EXPONENTIAL = EXPONENTIAL
    FLAT = 2
    STRAIGHT = 3
    TIED = 4


class Contest(NamedTuple):
    """Arrays with a row for each curve and, but for `outcome`, a column for each model.

    `pieces` are in the curves' own x. Where a curve is too short for a model, `fitted` is false.
    `r_squared` and `bic` are NaN for a flat curve. `settles` says that the asymptote means
    something: it is identified, or it is the floor and the curve gets most of the way there.
    `beats_line` says that the fit is better than a straight line's.
    """

    pieces: Array
    fitted: Array
    r_squared: Array
    bic: Array
    best: Array
    settles: Array
    beats_line: Array
    outcome: Array


def contest(
    series: Ragged, models: Sequence[str], floor: float, first_x: int = 1, overlap: int = 1
) -> Contest:
    """Fit curves of FEWEST_POINTS or more, at x = first_x, first_x + 1... RIVALS lead `models`.

    Where `series` has times, they start at 1 and are x.
    In a moving-window smooth, `overlap` points are worth one, so they earn a parameter no sooner.
    """
    if (unit := unit_of(series.values)) != 1:
        scaled = replace(series, values=series.values / unit)
        result = contest(scaled, models, floor / unit, first_x, overlap)
        for name, size in (("u", unit), ("a", unit), ("sse", unit * unit)):
            result.pieces[name] *= size
        worth = (series.lengths[:, None] + overlap - 1) / overlap
        return result._replace(bic=result.bic + 2 * worth * np.log(unit))
    lengths = series.lengths[:, None]
    parameters = np.array([MODELS[name].n_parameters for name in models])
    fitted = lengths > parameters
    pieces = np.stack([_fit(series, MODELS[name], floor, first_x - 1) for name in models], axis=1)
    total, line_error = _spreads(*kernel_arrays(series), series.offsets)
    flat = np.isnan(total)
    unexplained = np.maximum(pieces["sse"] / total[:, None], 0)
    worth = (lengths + overlap - 1) / overlap
    penalty = parameters * np.maximum(np.log(worth), 2)
    bic = worth * np.log(np.maximum(unexplained, _EXACT) * total[:, None] / lengths) + penalty

    lead = unexplained[:, POWER] - unexplained[:, EXPONENTIAL]
    rivals = pieces[:, : len(RIVALS)]
    tied = (np.abs(lead) <= _TIE) | (_share_left(rivals, first_x, first_x + 1) < _STEP).all(axis=1)
    line = line_error <= _EXACT * total
    beats_line = unexplained < (line_error / total - _TIE)[:, None]
    outcome = np.select(
        [flat, line, tied, lead > 0],
        [Outcome.FLAT, Outcome.STRAIGHT, Outcome.TIED, Outcome.EXPONENTIAL],
        Outcome.POWER,
    )
    best = np.where(fitted, bic, np.inf).argmin(axis=1)[:, None] == np.arange(len(models))
    best[tied, : len(RIVALS)] = False
    best[flat | line] = False
    last_x = (
        first_x
        - 1
        + (lengths if series.times is None else series.times[series.offsets[1:, None] - 1])
    )
    near_floor = _share_left(pieces, first_x, last_x) < _SETTLED
    on_floor = np.abs(pieces["u"] - floor) <= _TIE * np.sqrt(total[:, None] / lengths)
    settles = (pieces["asymptote_identified"] | (on_floor & near_floor)) & ~flat[:, None]
    return Contest(pieces, fitted, 1 - unexplained, bic, best, settles, beats_line, outcome)


def shares_if_power(
    series: Ragged, sizes: Array, counts: Array, floor: float, seed: int
) -> list[float | None]:
    """For each run of `sizes` curves, the share that would favour the exponential, were their
    power fits the truth.

    It is not a half: the exponential has the wider range of shapes, and wins nine in ten curves
    of pure noise. Each curve is redrawn as its power fit plus its residuals with random signs.
    A run's curves take turns until its entry in `counts` are redrawn, whatever the other runs.
    """
    unit = unit_of(series.values)
    series, floor = replace(series, values=series.values / unit), floor / unit
    pieces = _fit(series, MODELS[RIVALS[POWER]], floor, 0)
    truth = evaluate(np.repeat(pieces, series.lengths), times_of(series))
    turns = offsets_of(sizes)[:-1].repeat(counts) + ranges(0, counts) % sizes.repeat(counts)
    edges, lengths = offsets_of(counts), series.lengths[turns]
    rows, scores = ranges(series.offsets[turns], lengths), sums(lengths, edges)
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], scores.max())
    signs = np.concatenate([signs[:count] for count in scores])
    redrawn = truth[rows] + (series.values - truth)[rows] * signs
    times = None if series.times is None else series.times[rows]
    outcome = contest(Ragged(redrawn, offsets_of(lengths), times), RIVALS, floor).outcome
    won, decided = (sums(own, edges) for own in (outcome == EXPONENTIAL, outcome <= EXPONENTIAL))
    return [
        float(wins / count) if count else None for wins, count in zip(won, decided, strict=True)
    ]


def unit_of(values: Array) -> float:
    """What to divide by, so that the squares of tiny values do not vanish; 1 for all others."""
    size = max(values.max(initial=0), -values.min(initial=0))
    return float(size) if 0 < size < _TINY else 1.0


def times_of(series: Ragged) -> Array:
    return ranges(1, series.lengths) if series.times is None else series.times


def _fit(series: Ragged, model: Model, floor: float, shift: int) -> Array:
    """The fitter counts t from 1, so for x = t + shift the delay and the scale take up the rest."""
    if shift and model.c != (0, 0):
        model = model._replace(d=(model.d[0] + shift, model.d[1] + shift))
    curves = np.arange(len(series))
    pieces = fit_windows(series, model, curves, np.zeros_like(curves), series.lengths, floor)
    if len(steep := np.flatnonzero(pieces["r"] * shift > _LARGEST_EXPONENT)):
        gentler = model._replace(r=(model.r[0], _LARGEST_EXPONENT / shift))
        pieces[steep] = fit_windows(series, gentler, steep, 0 * steep, series.lengths[steep], floor)
    if model.c != (0, 0):
        pieces["d"] -= shift
    pieces["a"] *= np.exp(pieces["r"] * shift)
    return pieces


def _share_left(pieces: Array, start: int, end: Array | int) -> Array:
    """The distance from the asymptote at x = end, as a share of that at x = start."""
    powered = pieces["c"] * np.log((end + pieces["d"]) / (start + pieces["d"]))
    return np.exp(powered - pieces["r"] * (end - start))


@kernel
def _spreads(values: Array, times: Array, offsets: Array) -> tuple[Array, Array]:
    """Each curve's sum of squares about its mean (NaN if it is flat), and about a straight line."""
    totals, line_errors = np.empty(len(offsets) - 1), np.empty(len(offsets) - 1)
    for curve in range(len(totals)):
        scores, clock = values[offsets[curve] : offsets[curve + 1]], times[offsets[curve] :]
        mean = middle = total = product = spread = 0.0
        for at in range(len(scores)):
            mean += scores[at]
            middle += clock[at] if len(times) else at
        mean, middle = mean / len(scores), middle / len(scores)
        for at in range(len(scores)):
            time = (clock[at] if len(times) else at) - middle
            total += (scores[at] - mean) ** 2
            product += (scores[at] - mean) * time
            spread += time**2
        totals[curve] = total if total > len(scores) * (_FLAT * mean) ** 2 else np.nan
        line_errors[curve] = total - product**2 / spread
    return totals, line_errors

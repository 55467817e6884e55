"""Good and bad days that last a whole session, which is longer than the filter's wander can.

Such a day looks like a short piece. Shrinking each session's mean distance from the smooth curve
to what its own noise would give leaves the noise that the test of a split was calibrated on.
"""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from lcfit.numerics.effects.terms import Conditions, Sessions
from lcfit.numerics.effects.whitening import tamed
from lcfit.numerics.models import Model
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, Ragged, offsets_of, sums
from lcfit.numerics.search.windows import fit_windows
from lcfit.numerics.stats.binary import is_binary

_LONGEST_WANDER = 10  # scores: the filter allows for shifts over shorter sessions itself
_FEWEST_BREAKS = 4  # in a curve; with fewer, a session's level cannot be told from a lasting one
_SHORTEST_HALVED = 6
_SAMPLED_SCORES = 50_000
_CLEAR = 2.0  # standard errors
_MEDIAN_SQUARE = 0.4549  # of a standard normal


class Days(NamedTuple):
    """Which scores follow a break, and for each curve the variance of its days' levels over σ²."""

    breaks: Ragged
    ratios: Array

    def of(self, curves: Array | slice) -> Days:
        return Days(self.breaks[curves], self.ratios[curves])


def days_of(series: Ragged, breaks: Array, sizes: Array, model: Model) -> Days | None:
    """For tasks of these `sizes`, one after another; None if no task's days differ."""
    masks, ratios = Ragged(breaks, series.offsets), np.zeros(len(series))
    for first, last in pairwise(offsets_of(sizes)):
        usable = first + np.flatnonzero(
            series.lengths[first:last] > _FEWEST_BREAKS * _SHORTEST_HALVED
        )
        some = usable[:: 1 + min(series.lengths[usable].sum() // _SAMPLED_SCORES, len(usable) // 2)]
        ratios[first:last] = shift_ratio(series[some], masks[some].values, model)
    return Days(masks, ratios) if ratios.any() else None


def one_piece_residuals(series: Ragged, model: Model) -> Array:
    """From each curve's least-squares piece, with no wild one."""
    series, curves = replace(series, values=tamed(series)), np.arange(len(series))
    fits = fit_windows(series, model, curves, 0 * curves, series.lengths)
    return series.values - predictions(fits, series)


def _sessions(series: Ragged, breaks: Array) -> Sessions:
    return Conditions(series, [breaks], None, []).sessions[0]


def shift_ratio(series: Ragged, breaks: Array, model: Model) -> float:
    """The variance of days' levels over that of the noise; 0 unless it is clear and needed.

    Neighbouring halves of sessions differ by two days' shifts more across a break than within a
    session. Wander and transitions add to both alike, and medians ignore the few at a break.
    """
    if not breaks.any() or is_binary(series.values):
        return 0.0
    sessions = _sessions(series, breaks)
    starts, lengths, curve = sessions[:3]
    long = lengths @ lengths > _LONGEST_WANDER * lengths.sum()
    if not long or sessions.usual_breaks < _FEWEST_BREAKS:
        return 0.0
    residuals = one_piece_residuals(series, model)
    edges = np.append(np.column_stack([starts, starts + lengths // 2]), len(residuals))
    first, second = (sums(residuals, edges) / np.diff(edges).clip(min=1)).reshape(-1, 2).T
    means = np.add.reduceat(residuals, starts) / lengths
    squares = sums((residuals - means.repeat(lengths)) ** 2, series.offsets)
    variances = (squares / np.bincount(curve, lengths - 1).clip(min=1))[curve]
    usable = (lengths >= _SHORTEST_HALVED) & (variances > 0)
    after = np.flatnonzero(usable & np.roll(usable, 1) & sessions.resumed)
    across = (first[after] - second[after - 1]) ** 2 / variances[after]
    before, within = ((first - second)[own] ** 2 / variances[own] for own in (after - 1, after))
    wins = np.sign(across - before).sum() + np.sign(across - within).sum()
    if wins <= _CLEAR * np.sqrt(8 / 3 * len(after)):  # two signs that share a term correlate by 1/3
        return 0.0
    extra = np.median(across) - np.median(np.append(before, within))
    return max(float(extra) / _MEDIAN_SQUARE / 2, 0.0)


def calmed(series: Ragged, days: Days, model: Model) -> Ragged:
    """The curves as they would be with no good or bad days, were they smooth."""
    starts, lengths, curve = _sessions(series, days.breaks.values)[:3]
    means = np.add.reduceat(one_piece_residuals(series, model), starts) / lengths
    left = (1 + lengths * days.ratios[curve]) ** -0.5
    return replace(series, values=series.values - ((1 - left) * means).repeat(lengths))

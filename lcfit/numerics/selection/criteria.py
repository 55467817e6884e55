"""Donner & Hardy's criteria for the number of pieces: AIC, AICc, BIC and spAICc."""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.models import Model
from lcfit.numerics.noise import curve_noise
from lcfit.numerics.predictions import trace
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.numerics.search.windows import kernel_arrays
from lcfit.numerics.selection.candidates import Candidates, refitted
from lcfit.numerics.stats.variance import parameter_count

WEIGHTED = ("aic", "aicc", "bic")
"""The criteria that have Akaike weights."""

_WORST_POINTS = 5
_ROUNDING = 1e-13  # second differences under this share of a curve's values are rounding errors


class Papers(NamedTuple):
    """What the four criteria make of some curves."""

    counts: dict[str, Array]  # [curve], by criterion
    log_weights: dict[str, Array]  # [fit], in order of curve and number of pieces; by criterion
    strict: Array  # those of AICc's PIECE records that spAICc keeps

    def pieces(self, criterion: str, candidates: Candidates) -> Array:
        """A criterion's PIECE records. spAICc's are the only ones that a count does not settle."""
        if criterion == "spaicc":
            return merged(candidates.series, self.strict, candidates.model)
        counts = np.zeros_like(candidates.most)
        counts[candidates.most > 0] = self.counts[criterion]
        return candidates.chosen(counts)


def papers_criteria(candidates: Candidates, variance: Array) -> Papers:
    """Every curve must have a fit. `variance` is each one's σ²."""
    weights = log_weights(candidates, variance)
    counts = {name: logs.argmax(axis=1) + 1 for name, logs in weights.items()}
    liberal = candidates.chosen(counts["aicc"])
    strict = liberal[strict_pairwise(candidates.series, liberal, candidates.model, variance)]
    counts["spaicc"] = np.bincount(strict["curve"], minlength=len(candidates.series))
    exists = np.arange(candidates.width) < candidates.most[:, None]
    return Papers(counts, {name: logs[exists] for name, logs in weights.items()}, strict)


def log_weights(candidates: Candidates, variance: Array) -> dict[str, Array]:
    """Each criterion's log Akaike weights as [curve, pieces - 1], given each curve's σ².

    The criterion chooses the largest. Where there is no such fit it is minus infinity.
    """
    series, counts = candidates.series, np.arange(candidates.width) + 1
    length = series.lengths[:, None]
    # A constant or exactly straight curve has σ = 0 and nothing to explain: penalties decide.
    size = np.abs(series.values[[series.offsets[:-1], series.offsets[1:] - 1]]).max(axis=0)
    straight = np.sqrt(curve_noise(series)) <= _ROUNDING * size
    noise = np.where(straight | (variance == 0), np.inf, variance)[:, None]
    misfit = candidates.totals(candidates.pieces["sse"]) / noise
    misfit[counts > candidates.most[:, None]] = np.inf
    parameters = parameter_count(counts, candidates.model.n_parameters)
    spare = np.maximum(length - parameters - 1, 1)
    penalties = {
        "aic": 2 * parameters,
        "aicc": 2 * parameters + 2 * parameters * (parameters + 1) / spare,
        "bic": parameters * np.log(length),
    }
    scores = np.array([misfit + penalty for penalty in penalties.values()]) / -2
    weights = scores - np.logaddexp.reduce(scores, axis=2, keepdims=True)
    return dict(zip(penalties, weights, strict=True))


def strict_pairwise(series: Ragged, pieces: Array, model: Model, variance: Array) -> Array:
    """Which of AICc's pieces spAICc keeps: those that beat every earlier one to the curve's end."""
    values, times = kernel_arrays(series)
    margins = 2 * (model.n_parameters + 1) * variance
    return _strict_pairwise(values, times, series.offsets, pieces, margins)


def merged(series: Ragged, kept: Array, model: Model) -> Array:
    """The `kept` pieces, each stretched over the dropped ones after it and fitted again."""
    pieces = kept.copy()
    counts = np.bincount(pieces["curve"], minlength=len(series))
    pieces["n_pieces"], pieces["piece"] = counts[pieces["curve"]], ranges(1, counts)
    pieces["stop"] = np.roll(pieces["start"], -1)
    pieces["stop"][offsets_of(counts)[1:][counts > 0] - 1] = series.lengths[counts > 0]
    stretched = pieces["stop"] != kept["stop"]
    pieces[stretched] = refitted(pieces[stretched], series, model)
    return pieces


@kernel
def _strict_pairwise(
    values: Array, times: Array, offsets: Array, pieces: Array, margins: Array
) -> Array:
    keep, worst = np.ones(len(pieces), np.bool_), np.empty(_WORST_POINTS, np.int64)
    for first in range(len(pieces)):
        count, curve = pieces[first].n_pieces, pieces[first].curve
        if pieces[first].piece > 1 or count == 1:
            continue
        scores = values[offsets[curve] : offsets[curve + 1]]
        errors = np.zeros((count, len(scores)))  # of each piece, extended; none before its start
        for index in range(count):
            start = pieces[first + index].start
            row, rest = errors[index, start:], scores[start:]
            trace(pieces[first + index], times[offsets[curve] + start :], row)
            for at in range(len(row)):
                row[at] = (rest[at] - row[at]) ** 2
        for earlier in range(count - 1):
            ranked = errors[earlier].copy()
            for rank in range(_WORST_POINTS):
                worst[rank] = 0
                for at in range(len(ranked)):
                    if ranked[at] > ranked[worst[rank]]:
                        worst[rank] = at
                ranked[worst[rank]] = -1.0
            for later in range(earlier + 1, count):
                lead = 0.0
                for at in range(pieces[first + later].start, len(scores)):
                    lead += errors[earlier, at] - errors[later, at]
                # As in the authors' analysis, a worst point counts even before the later start.
                for point in worst:
                    lead -= errors[earlier, point] - errors[later, point]
                keep[first + later] &= lead > margins[curve]
    return keep

"""The pieces of one criterion for a batch of curves, with what every criterion makes of them."""

from typing import NamedTuple

import numpy as np

from lcfit.config import Settings
from lcfit.numerics.ragged import Array
from lcfit.numerics.selection import wander
from lcfit.numerics.selection.batch import Batch
from lcfit.numerics.selection.calibrated import Learned, calibrated
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.criteria import papers_criteria
from lcfit.numerics.selection.intervals import start_intervals

PLACE = np.dtype([("curve", np.int32), ("start", np.int32), ("probability", np.float32)])
"""The chance that a piece starts at `start`, in a curve that `calibrated` splits."""

LEAST_CHANCE = 1e-4
"""Places that are less likely are not listed."""


class Choice(NamedTuple):
    """What was decided for some curves."""

    pieces: Array  # PIECE records of the criterion in use
    bounds: Array  # [piece, 2]: the 95% interval of each `start`, if asked for
    counts: dict[str, Array]  # [curve], by criterion
    p_values: Array  # [curve]
    log_weights: dict[str, Array]  # [fit], in order of curve and number of pieces; by criterion
    strict: Array  # those of AICc's PIECE records that spAICc keeps
    modelled: Array  # the PIECE records of `calibrated`
    places: Array  # PLACE records
    units: Array  # [curve]: the unit of its priors, on the fitted scale
    dependence: Array  # [curve]: as in a `Verdict`


def choose(
    batch: Batch,
    candidates: Candidates,
    variance: Array,
    learned: Learned,
    settings: Settings,
    intervals: bool,
) -> Choice:
    """Every curve must have a fit. `variance` is each one's σ², for the paper's criteria."""
    papers, select = papers_criteria(candidates, variance), settings.select
    verdict = calibrated(batch, learned, select.alpha, settings.fit.max_pieces)

    def profiled(pieces: Array) -> Array:
        if not (intervals and np.any(pieces["piece"] > 1)):
            return np.zeros((len(pieces), 2), np.int32)
        inflation = wander.LONG_RUN[verdict.noise["kind"]]
        return start_intervals(candidates.series, pieces, batch.model, batch.min_window, inflation)

    pieces, bounds = verdict.pieces, verdict.bounds
    if verdict.crowded.any():  # no allowed count has any weight, so least squares decides
        most, others = candidates.chosen(candidates.most * verdict.crowded), ~verdict.crowded
        others = others[pieces["curve"]]
        pieces, bounds = np.r_[pieces[others], most], np.r_[bounds[others], profiled(most)]
        order = np.argsort(pieces["curve"], kind="stable")
        pieces, bounds = pieces[order], bounds[order]
    modelled, counts = pieces, papers.counts | {"calibrated": np.bincount(pieces["curve"])}
    if select.criterion != "calibrated":
        pieces = papers.pieces(select.criterion, candidates)
        bounds = profiled(pieces)

    likely = np.flatnonzero(verdict.chances >= LEAST_CHANCE)
    places = np.empty(len(likely), PLACE)
    places["curve"] = np.searchsorted(batch.series.offsets, likely, "right") - 1
    places["start"] = likely - batch.series.offsets[places["curve"]]
    places["probability"] = verdict.chances[likely].clip(max=1)
    found = papers.log_weights, papers.strict, modelled, places, verdict.units, verdict.dependence
    return Choice(pieces, bounds, counts, verdict.p_values, *found)

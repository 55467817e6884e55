"""Every criterion's number of pieces for a batch of curves, and the pieces of one criterion."""

from typing import NamedTuple

import numpy as np

from lcfit.config.select_settings import Criterion, Select
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.selection.calibrated import LearnedNoise, calibrated
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.criteria import log_weights, merged, strict_pairwise
from lcfit.numerics.selection.intervals import start_intervals


class Choice(NamedTuple):
    """What was decided for some curves."""

    pieces: Array  # PIECE records of the criterion in use
    bounds: Array  # [piece, 2]: the 95% interval of each `start`; no rows if not asked for
    counts: dict[str, Array]  # [curve], by criterion
    p_values: Array  # [curve]
    log_weights: dict[str, Array]  # [fit], in order of curve and number of pieces; by criterion
    strict: Array  # those of AICc's PIECE records that spAICc keeps


def pieces_under(
    criterion: Criterion, candidates: Candidates, counts: Array, strict: Array
) -> Array:
    """A criterion's PIECE records. spAICc's are the only ones that `counts` do not settle."""
    if criterion == "spaicc":
        return merged(candidates.series, strict, candidates.model)
    return candidates.chosen(counts)


def choose(
    candidates: Candidates,
    raw: Ragged | None,
    variance: Array,
    noise: list[LearnedNoise],
    settings: Select,
    intervals: bool,
) -> Choice:
    """Every curve must have a fit. `variance` is each one's σ²; see `calibrated` for the rest."""
    series, model = candidates.series, candidates.model
    weights = log_weights(candidates, variance)
    counts = {name: logs.argmax(axis=1) + 1 for name, logs in weights.items()}
    liberal = candidates.chosen(counts["aicc"])
    strict = liberal[strict_pairwise(series, liberal, model, variance)]
    counts["spaicc"] = np.bincount(strict["curve"], minlength=len(series))
    verdict = calibrated(candidates, raw, noise, settings.alpha)
    counts["calibrated"] = verdict.counts
    pieces = pieces_under(settings.criterion, candidates, counts[settings.criterion], strict)
    bounds = np.empty((0, 2), np.int32)
    if intervals:
        bounds = start_intervals(series, pieces, model, candidates.min_window, verdict.inflation)
    exists = np.arange(candidates.width) < candidates.most[:, None]
    by_fit = {name: logs[exists] for name, logs in weights.items()}
    return Choice(pieces, bounds, counts, verdict.p_values, by_fit, strict)

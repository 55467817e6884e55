"""`fit`: each curve's best fit with 1, 2, 3... pieces."""

import logging

import numpy as np

from lcfit.config import Settings, SettingsLike
from lcfit.errors import InputError
from lcfit.numerics.models import MODELS, PIECE, record_count
from lcfit.numerics.ragged import Array, Ragged, batches
from lcfit.numerics.search import most_pieces, search
from lcfit.parallel import Workers
from lcfit.stages.pieces import pieces_table
from lcfit.stages.scores import Kept, open_scores, skipped
from lcfit.tables.provenance import Provenance
from lcfit.tables.reading import ScoresLike
from lcfit.tables.table import Table

log = logging.getLogger("lcfit")

# A search takes time in proportion to length * (length + this); a batch is 64 curves of 500.
_LINEAR_COST = 500
_BATCH_COST = 64 * 500 * (500 + _LINEAR_COST)


def fit(scores: ScoresLike, settings: SettingsLike = None, workers: Workers | None = None) -> Table:
    """Find the least-squares optimum over all transition points, for each number of pieces.

    `scores` is what `clean` or `normalize` gave or, to fit raw values, the user's own data.
    """
    scores, settings = open_scores(scores, settings)
    if settings.fit.time is None and scores.provenance.facts["scores"]["uneven_trials"]:
        raise InputError(
            "The trial numbers are very unevenly spaced, so the fit depends on what time means. "
            "Give --set fit.time=trial to fit against the trial numbers, or --set fit.time=count "
            "to number the scores 1, 2, 3..."
        )
    kept = Kept(scores, settings)
    pieces = search_curves(kept.series(), settings, workers or Workers(), "fit")
    reasons = unfitted(kept)
    if left_out := np.any(list(reasons.values()), axis=0).sum():
        log.info("Skipped %d of %d curves: too few scores to fit.", left_out, len(kept.curves))
    provenance = Provenance.derive("fits", settings, [scores.provenance])
    provenance = provenance.with_facts(scales=kept.scales)
    return pieces_table(kept, pieces, provenance, {"skipped": skipped(scores, reasons)})


def unfitted(kept: Kept) -> dict[str, Array]:
    """Why `fit` leaves curves out, as `skipped` takes it."""
    model, lengths = MODELS[kept.settings.fit.model], kept.curves.lengths
    needs = f"fewer than the {model.n_parameters} scores that {model.name} needs"
    return {"no scores kept by clean": lengths == 0, needs: lengths < model.n_parameters}


def search_curves(series: Ragged, settings: Settings, workers: Workers, label: str) -> Array:
    """`search` with the `fit` settings, a batch of curves at a time."""
    options = MODELS[settings.fit.model], settings.fit.min_window, settings.fit.max_pieces
    lengths = series.lengths
    most = most_pieces(lengths, *options)
    pieces = np.empty(record_count(most).sum(), PIECE)
    parts = batches(lengths * (lengths + _LINEAR_COST), _BATCH_COST)
    meters = np.zeros((len(parts), 1))
    work = np.array([max((lengths[part] ** 2).sum(), 1) for part in parts])
    calls = [(series[part], *options, meter) for part, meter in zip(parts, meters, strict=True)]
    results = workers.map(search, calls, label, lambda: (meters[:, 0] / work).clip(max=1).sum())
    filled = 0
    for part, found in zip(parts, results, strict=True):
        found["curve"] += part.start
        pieces[filled : filled + len(found)] = found
        filled += len(found)
    return pieces

"""`fit`: each curve's best fit with 1, 2, 3... pieces."""

import logging

import numpy as np

from lcfit.config import SettingsLike
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike
from lcfit.study.core import search_curves
from lcfit.study.pieces import end_trials, pieces_table
from lcfit.study.scores import Kept, check_time, open_scores, skipped, unfitted
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table

log = logging.getLogger("lcfit")


def fit(scores: ScoresLike, settings: SettingsLike = None, workers: WorkersLike = None) -> Table:
    """Find the least-squares optimum over all transition points, for each number of pieces.

    `scores` is what `clean` or `normalize` gave or, to fit raw values, the user's own data.
    """
    scores, settings = open_scores(scores, settings)
    check_time(scores.provenance.facts["scores"]["uneven_trials"], settings)
    kept = Kept(scores, settings)
    pieces = search_curves(kept.series(), settings.fit, as_workers(workers))
    reasons = unfitted(kept.curves.lengths, settings)
    if left_out := np.any(list(reasons.values()), axis=0).sum():
        log.info("Skipped %d of %d curves: too few scores to fit.", left_out, len(kept.curves))
    provenance = Provenance.derive("fits", settings, [scores.provenance])
    provenance = provenance.with_facts(
        {"fits": {"scales": kept.scales, "time_units": kept.time_units}}
    )
    ends = end_trials(pieces, kept.column("trial"), kept.curves.offsets)
    return pieces_table(kept, pieces, ends, provenance, {"skipped": skipped(scores, reasons)})

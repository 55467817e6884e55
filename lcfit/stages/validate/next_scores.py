"""Each score as every criterion would have predicted it from the scores before it.

A prediction of score t + 1 is what `fit` and `select` make of the study cut off after each curve's
first t raw scores. Ranks and outlier marks depend on later scores, so neither is used.
`calibrated` predicts by its posterior mean, and learns afresh each time that t has doubled.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from lcfit.config import Settings
from lcfit.config.select_settings import PAPERS_FIRST
from lcfit.numerics.models import MODELS, PIECE, evaluate
from lcfit.numerics.ragged import batches, ranges
from lcfit.numerics.search.optimum import most_pieces
from lcfit.numerics.search.prefixes import last_pieces, prefix_fits
from lcfit.numerics.selection.criteria import papers_criteria
from lcfit.parallel import Workers
from lcfit.study.core import analyse
from lcfit.study.scores import Kept
from lcfit.tables.table import Table

BASELINE = "one_piece"

_BATCH_WINDOWS = 4 * 500**2


def forecasts(scores: Table, settings: Settings, workers: Workers) -> pa.Table:
    """A row for each predicted score of a sample of these curves, with each criterion's prediction.

    `scores` is a table as read. Predictions start after the first window.
    """
    study = Kept(_sample(scores, settings), settings)
    study = Kept(study.table, _for_raw_scores(settings, list(study.curves.tasks)))
    practice = study.practice()
    fit, series, lengths = settings.fit, practice.series, study.curves.lengths
    model = MODELS[fit.model]
    width = int(most_pieces(lengths, model, fit.min_window, fit.max_pieces).max(initial=1))
    parts = batches(lengths**2, _BATCH_WINDOWS)
    calls = [(series[part], model, fit.min_window, width) for part in parts]
    lasts = np.empty((len(series.values), width), PIECE)
    for part, found in zip(parts, workers.map(last_pieces, calls, "fit prefixes"), strict=True):
        lasts[study.curves.rows(part)] = found

    position = ranges(0, lengths)
    clock = position if series.times is None else series.times
    predicted = np.empty((len(position), 1 + len(PAPERS_FIRST)))

    def predict(seen: int) -> None:
        so_far = np.minimum(lengths, seen)
        firsts, most = series.offsets[:-1], most_pieces(so_far, model, fit.min_window, width)
        opening = replace(practice, series=series.opening(so_far))
        selection = analyse(
            opening, study.settings, Workers(1), prefix_fits(lasts, firsts, so_far, most)
        )
        candidates, unseen = selection.candidates, lengths > seen
        papers = papers_criteria(candidates, selection.sigmas[practice.task] ** 2)
        chosen = [candidates.chosen(np.ones_like(most))]
        chosen += [papers.pieces(name, candidates) for name in PAPERS_FIRST[:-1]]
        rows = firsts[unseen]
        for column, pieces in enumerate(chosen):
            last = pieces[pieces["piece"] == pieces["n_pieces"]][unseen]
            time = clock[rows + seen] - clock[rows + last["start"]] + 1
            predicted[rows + seen, column] = evaluate(last, time)
        if seen % fit.min_window == 0 and (seen // fit.min_window).bit_count() == 1:
            ahead = series.opening(np.minimum(lengths, 2 * seen))
            means, at = selection.expected(ahead), ranges(0, ahead.lengths)
            predicted[ranges(firsts, ahead.lengths)[at >= seen], -1] = means[at >= seen]

    steps = [(seen,) for seen in range(fit.min_window, lengths.max(initial=0))]
    list(workers.local().map(predict, steps, "predict"))
    rows = np.flatnonzero(position >= fit.min_window)
    columns = {
        "trial": study.column("trial")[rows].astype(np.float64),
        "raw": series.values[rows],
        **dict(zip((BASELINE, *PAPERS_FIRST), predicted[rows].T, strict=True)),
    }
    return study.curves.table(np.repeat(np.arange(len(lengths)), lengths)[rows], columns)


def _sample(scores: Table, settings: Settings) -> Table:
    """The opening scores of some of the curves on which the criteria could ever differ."""
    curves, limits = scores.curves, settings.validation
    lengths = curves.lengths.clip(max=limits.predicted_length)
    usable = np.flatnonzero(lengths > 2 * settings.fit.min_window)
    random = np.random.default_rng([settings.seed, 3])
    chosen = np.sort(random.permutation(usable)[: limits.predicted_curves])
    keep = np.zeros(len(scores), bool)
    keep[ranges(curves.offsets[chosen], lengths[chosen])] = True
    columns = {name: scores.column(name, keep) for name in ("trial", "raw")}
    rows = curves.table(np.repeat(chosen, lengths[chosen]), columns)
    return Table.of(rows.select(["participant", "task", *columns]), scores.provenance)


def _for_raw_scores(settings: Settings, tasks: list[str]) -> Settings:
    """A given σ is kept only where it is surely that of the raw scores."""
    sigma = settings.select.noise_sigma
    if settings.fit.scale != "raw" and settings.normalize.method != "given":
        sigma = "auto"
    elif isinstance(sigma, dict):
        sigma = {task: value for task, value in sigma.items() if task in tasks}
    return settings.updated({"fit.scale": "raw", "select.noise_sigma": sigma})

"""`clean`: mark outliers and apply the length rules. No row is deleted."""

import logging

import numpy as np
import pyarrow as pa

from lcfit.config import Settings, SettingsLike
from lcfit.config.fit_settings import Clean
from lcfit.numerics.cleaning.onsets import protect_onsets
from lcfit.numerics.cleaning.outliers import OutlierModel, outlier_probabilities
from lcfit.numerics.noise import pooled_noise
from lcfit.numerics.ragged import Array, Ragged, batches, offsets_of, ranges, sums
from lcfit.numerics.selection.survey import surveyed
from lcfit.parallel import Workers, WorkersLike, as_workers
from lcfit.study.scores import skipped
from lcfit.tables.provenance import Provenance, inherit
from lcfit.tables.schema import CleanFacts
from lcfit.tables.table import Table, TableLike, as_table

log = logging.getLogger("lcfit")

# The paper's walk variance suits its own noise (σ² = 0.096). Noisier tasks keep that ratio.
_PAPER_WALK_VARIANCE = 0.25
_WALK_PER_NOISE = 2.6
_BATCH_SCORES = 1 << 18


def clean(
    normalized: TableLike, settings: SettingsLike = None, workers: WorkersLike = None
) -> Table:
    """Add `outlier_probability`, `kept`, and `position` among a curve's kept scores."""
    table = as_table(normalized, "normalized")
    settings = inherit(settings, [table.made])
    rules, curves = settings.clean, table.curves
    probabilities, walks = _find_outliers(table, settings, as_workers(workers))
    kept = probabilities <= rules.threshold
    inliers = sums(kept, curves.offsets)
    too_short = inliers < (rules.min_length or 0)
    lengths = np.where(too_short, 0, inliers).clip(max=rules.max_length or len(table))

    positions = np.empty(len(table), np.int32)
    for batch in batches(curves.lengths, _BATCH_SCORES):
        rows, repeats = curves.rows(batch), curves.lengths[batch]
        positions[rows] = np.cumsum(kept[rows]) - offsets_of(inliers[batch])[:-1].repeat(repeats)
        kept[rows] &= positions[rows] <= lengths[batch].repeat(repeats)

    outliers = curves.lengths - inliers
    total = int(outliers.sum())
    log.info("Marked %s of %s scores as outliers.", f"{total:,}", f"{len(table):,}")
    facts = CleanFacts(
        outliers=total,
        in_short_curves=int(inliers[too_short].sum()),
        beyond_max_length=int((inliers - lengths)[~too_short].sum()),
        tasks={
            task: {"walk_variance": walks.get(task), "outliers": int(outliers[members].sum())}
            for task, members in curves.tasks.items()
        },
    )
    provenance = Provenance.derive("clean", settings, [table.provenance])
    columns = {
        "outlier_probability": probabilities.__getitem__,
        "kept": kept.__getitem__,
        "position": lambda rows: pa.array(positions[rows], mask=~kept[rows]),
    }
    reasons = {
        f"fewer than clean.min_length ({rules.min_length}) kept scores": too_short,
        "every score is an outlier": inliers == 0,
    }
    return table.extended(
        provenance.with_facts({"clean": facts}), columns, {"skipped": skipped(table, reasons)}
    )


def _find_outliers(
    table: Table, settings: Settings, workers: Workers
) -> tuple[Array, dict[str, float]]:
    """Each row's probability of being an outlier, and the walk variance of each task cleaned."""
    rules, curves = settings.clean, table.curves
    probabilities = np.zeros(len(table))
    if rules.outlier_prior == 0:
        return probabilities, {}
    series = Ragged(table.column("score"), curves.offsets)
    few_valued = set(table.provenance.facts["normalized"]["few_valued"])
    walks, calls, places = {}, [], []
    for task, members in curves.tasks.items():
        if task in few_valued:
            continue
        scores, results = series[members], Ragged(probabilities, curves.offsets)[members]
        walks[task] = (
            max(_PAPER_WALK_VARIANCE, _WALK_PER_NOISE * pooled_noise(scores).variance)
            if rules.walk_variance == "auto"
            else rules.walk_variance
        )
        model = OutlierModel(
            rules.outlier_prior,
            rules.outlier_mean,
            rules.outlier_variance,
            walks[task],
            rules.protect_first,
        )
        for batch in batches(scores.lengths, _BATCH_SCORES):
            calls.append((scores[batch].values, scores[batch].offsets, model))
            places.append(results[batch].values)
    found = workers.local().map(outlier_probabilities, calls, "clean")
    for place, part in zip(places, found, strict=True):
        place[:] = part
    if rules.protect_transitions or rules.remove_spikes:
        raw, results = (
            Ragged(table.column("raw"), curves.offsets),
            Ragged(probabilities, curves.offsets),
        )
        cleaned = curves.by_task({task: task in walks for task in curves.tasks})
        parts = batches(curves.lengths, _BATCH_SCORES)
        reviews = [(raw[part], results[part].values, cleaned[part], rules) for part in parts]
        list(workers.local().map(_review, reviews, "review"))
    return probabilities, walks


def _review(raw: Ragged, probabilities: Array, cleaned: Array, rules: Clean) -> None:
    """Mend the `probabilities` by the raw scores, in which ranks have not shrunk the extremes."""
    spikes = np.zeros(len(probabilities), bool)
    if rules.remove_spikes:
        spikes = np.isinf(surveyed(raw)[1])
        spikes &= cleaned.repeat(raw.lengths) & (ranges(0, raw.lengths) >= rules.protect_first)
    probabilities[spikes] = 1
    if rules.protect_transitions:
        protect_onsets(raw.values, raw.offsets, rules.threshold, probabilities)
    probabilities[spikes] = 1

"""`select`: each curve's number of pieces, by every criterion, and the pieces of one."""

import logging

import numpy as np
import pyarrow as pa

from lcfit.config import SettingsLike
from lcfit.config.select_settings import CRITERIA
from lcfit.numerics.ragged import Array, offsets_of, ranges
from lcfit.numerics.selection import priors
from lcfit.numerics.selection.calibrated import splittable
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike
from lcfit.study.core import Selection, analyse
from lcfit.study.effect_rows import effect_tables
from lcfit.study.pieces import end_trials, piece_columns, pieces_table, read_pieces, trial_bounds
from lcfit.study.scores import Kept, open_scores, skipped, unfitted
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table, TableLike, as_table

log = logging.getLogger("lcfit")


def select(
    scores: ScoresLike,
    fits: TableLike,
    settings: SettingsLike = None,
    workers: WorkersLike = None,
) -> Table:
    """Choose among each curve's fits. `scores` is what `fit` was given.

    Beside the pieces go `noise` (for each task), `prior` (what was learned of its transitions),
    `places` (the chance of a transition at each score), `weights` (for each fit) and `skipped`;
    and `effects` and `own_effects`, where there are warm-ups or adjusted columns.
    """
    fits = as_table(fits, "fits")
    scores, settings = open_scores(scores, settings, fits)
    kept = Kept(scores, settings, fits)
    selection = analyse(kept.practice(), settings, as_workers(workers), read_pieces(fits, kept))
    choice, fitted = selection.choice, selection.fitted
    pieces, criterion = choice.pieces, settings.select.criterion
    owner = np.searchsorted(fitted, pieces["curve"])
    first = pieces["piece"] == 1
    # Only the setting is a limit: a curve too short for another piece could not have had one.
    limit = settings.fit.max_pieces
    room = kept.curves.lengths[pieces["curve"]] >= (limit + 1) * settings.fit.min_window
    limited = (pieces["n_pieces"] == limit) & room
    provenance = Provenance.derive("pieces", settings, [scores.provenance, fits.provenance])
    moved = list(kept.effects.tasks) if kept.effects else []
    provenance = provenance.with_facts({"pieces": {"effects": bool(moved), "effect_tasks": moved}})
    sides: dict[str, pa.Table | Table] = {
        "noise": _noise_table(kept, selection),
        "prior": _prior_table(kept, selection),
        "weights": _weights_table(kept, selection),
    }
    sigmas = selection.sigmas[selection.practice.task[pieces["curve"]]]
    del selection  # its scores and fits make room for the trials
    trials, offsets = kept.column("trial"), kept.curves.offsets
    ends = end_trials(pieces, trials, offsets)
    units = kept.curves.by_task(kept.time_units)[pieces["curve"]]
    levels = piece_columns(pieces, ends, settings.fit, units)
    as_trials = trial_bounds(pieces, choice.bounds, trials, offsets)
    extra = {
        "criterion": pa.DictionaryArray.from_arrays(np.zeros(len(pieces), np.int32), [criterion]),
        "noise_sigma": sigmas,
        "p_value": choice.p_values[owner],
        "start_low": pa.array(choice.bounds[:, 0] + 1, mask=first),
        "start_high": pa.array(choice.bounds[:, 1] + 1, mask=first),
        **{f"n_pieces_{n}": choice.counts[n][owner].astype(np.int32) for n in reversed(CRITERIA)},
        "at_max_pieces": limited,
        **{name: pa.array(trials, mask=first) for name, trials in as_trials.items()},
        "start_raw": kept.in_own_units(pieces["curve"], levels["start_level"]),
        "end_raw": kept.in_own_units(pieces["curve"], levels["end_level"]),
    }
    split = np.count_nonzero(pieces["piece"] == 2)
    log.info("Split %s of %s curves (%s).", f"{split:,}", f"{len(fitted):,}", criterion)
    if limit > 1 and (reached := np.count_nonzero(limited & first)):
        log.info("%s of them reached fit.max_pieces, and may have more.", f"{reached:,}")
    sides |= {
        "places": _places_table(kept, choice.places, trials, provenance),
        "skipped": skipped(scores, unfitted(kept.curves.lengths, settings)),
        **effect_tables(kept),
    }
    return pieces_table(kept, pieces, ends, provenance, sides, extra)


def _noise_table(kept: Kept, selection: Selection) -> pa.Table:
    measured, task = selection.measured, selection.practice.task
    long = splittable(selection.batch, kept.settings.fit.max_pieces)
    counts = np.bincount(task, long, len(measured))
    correlation, log_ratio = (
        np.bincount(task[selection.fitted], own, len(measured)) / counts.clip(min=1)
        for own in selection.choice.dependence.T
    )
    return pa.table(
        {
            "task": pa.array(list(kept.scales), pa.string()),
            "scale": pa.array(list(kept.scales.values()), pa.string()),
            "noise_sigma": selection.sigmas,
            "measured_sigma": np.sqrt([noise.variance for noise in measured]),
            "zero_mean_chi_squared": np.array([noise.chi_squared for noise in measured]),
            "zero_mean_p_value": np.array([noise.p_value for noise in measured]),
            "autocorrelation": pa.array(correlation, mask=counts == 0),
            "long_run_ratio": pa.array(np.exp(log_ratio), mask=counts == 0),
        }
    )


def _prior_table(kept: Kept, selection: Selection) -> pa.Table:
    """Each task's numbers on the fitted scale, for a curve with the task's mean unit."""
    learned, batch, task = selection.learned, selection.batch, selection.practice.task
    tasks, fitted = len(learned.curves), selection.fitted
    counts = np.bincount(task[fitted], minlength=tasks).clip(min=1)
    units = np.bincount(task[fitted], selection.choice.units, tasks) / counts
    direction = batch.direction[offsets_of(selection.practice.sizes)[:-1]]
    return pa.table(
        {
            "task": pa.array(list(kept.scales), pa.string()),
            "scale": pa.array(list(kept.scales.values()), pa.string()),
            "curves": learned.curves,
            "unit": units * direction,
            **priors.described(learned.numbers, units * direction, batch.min_window),
        }
    )


def _places_table(kept: Kept, places: Array, trials: Array, provenance: Provenance) -> Table:
    def build(rows: slice) -> pa.Table:
        curve, start, chance = (
            places[name][rows].copy() for name in ("curve", "start", "probability")
        )
        trial = trials[kept.curves.offsets[curve] + start]
        columns = {"position": start + 1, "trial": trial, "probability": chance}
        return kept.curves.table(curve, columns)

    return Table.built(build, len(places), provenance)


def _weights_table(kept: Kept, selection: Selection) -> pa.Table:
    most = selection.candidates.most
    weights = {name: np.exp(logs) for name, logs in selection.choice.log_weights.items()}
    columns = {"n_pieces": ranges(1, most).astype(np.int32), **weights}
    return kept.curves.table(np.repeat(np.arange(len(most)), most), columns)

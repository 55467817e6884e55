"""`select`: each curve's number of pieces, by every criterion, and the pieces of one."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import numpy as np
import pyarrow as pa

from lcfit.config import SettingsLike
from lcfit.config.selecting import Criterion
from lcfit.errors import InputError
from lcfit.numerics.calibrated import LearnedNoise, noise_likelihoods
from lcfit.numerics.candidates import Candidates
from lcfit.numerics.criteria import WEIGHTED
from lcfit.numerics.models import MODELS
from lcfit.numerics.noise import Noise, pooled_noise
from lcfit.numerics.noise_models import MEMORY, autocorrelation, learn_shares
from lcfit.numerics.ragged import Array, Ragged, batches, ranges
from lcfit.numerics.search import most_pieces
from lcfit.numerics.selection import Choice, choose
from lcfit.parallel import Workers
from lcfit.stages.fit import unfitted
from lcfit.stages.pieces import pieces_table, read_pieces
from lcfit.stages.scores import Kept, open_scores, skipped
from lcfit.tables.provenance import Provenance
from lcfit.tables.reading import ScoresLike
from lcfit.tables.table import Table, TableLike, as_table

log = logging.getLogger("lcfit")

CRITERIA: tuple[str, ...] = get_args(Criterion)

_BATCH_SCORES = 1 << 17
_LEARNING_CURVES = 500  # of each task; more would not change what is learned about its noise


def select(
    scores: ScoresLike,
    fits: TableLike,
    settings: SettingsLike = None,
    workers: Workers | None = None,
) -> Table:
    """Choose among each curve's fits. `scores` is what `fit` was given.

    Beside the pieces go `noise` (for each task), `weights` (for each fit) and `skipped`.
    """
    fits = as_table(fits, "fits")
    scores, settings = open_scores(scores, settings, fits)
    kept = Kept(scores, settings)
    selection = Selection(kept, read_pieces(fits, kept), (workers or Workers()).local())
    choice, fitted = selection.choice, selection.fitted
    pieces, criterion = choice.pieces, settings.select.criterion
    owner = np.searchsorted(fitted, pieces["curve"])
    first = pieces["piece"] == 1
    # Only the setting is a limit: a curve too short for another piece could not have had one.
    limit = settings.fit.max_pieces
    room = kept.curves.lengths[pieces["curve"]] >= (limit + 1) * settings.fit.min_window
    limited = (pieces["n_pieces"] == limit) & room
    extra = {
        "criterion": pa.DictionaryArray.from_arrays(np.zeros(len(pieces), np.int32), [criterion]),
        "noise_sigma": selection.sigmas[selection.task[pieces["curve"]]],
        "p_value": choice.p_values[owner],
        "start_low": pa.array(choice.bounds[:, 0] + 1, mask=first),
        "start_high": pa.array(choice.bounds[:, 1] + 1, mask=first),
        **{f"n_pieces_{n}": choice.counts[n][owner].astype(np.int32) for n in reversed(CRITERIA)},
        "at_max_pieces": limited,
    }
    split = np.count_nonzero(pieces["piece"] == 2)
    log.info("Split %s of %s curves (%s).", f"{split:,}", f"{len(fitted):,}", criterion)
    if limit > 1 and (reached := np.count_nonzero(limited & first)):
        log.info("%s of them reached fit.max_pieces, and may have more.", f"{reached:,}")
    sides = {
        "noise": _noise_table(selection),
        "weights": _weights_table(selection),
        "skipped": skipped(scores, unfitted(kept)),
    }
    provenance = Provenance.derive("pieces", settings, [scores.provenance, fits.provenance])
    return pieces_table(kept, pieces, provenance, sides, extra)


@dataclass(frozen=True)
class Selection:
    """The steps from a study's fits, as PIECE records, to its chosen pieces."""

    kept: Kept
    fits: Array
    workers: Workers
    intervals: bool = True  # they take a third of the time

    @cached_property
    def candidates(self) -> Candidates:
        fit, series = self.kept.settings.fit, self.kept.series()
        model = MODELS[fit.model]
        most = most_pieces(series.lengths, model, fit.min_window, fit.max_pieces)
        return Candidates(series, self.fits, most, model, fit.min_window)

    @cached_property
    def fitted(self) -> Array:
        """The indices of the curves that have a fit."""
        return np.flatnonzero(self.candidates.most)

    @cached_property
    def task(self) -> Array:
        """The index of each curve's task."""
        curves = self.kept.curves
        return curves.by_task({task: at for at, task in enumerate(curves.tasks)}).astype(np.int64)

    @cached_property
    def measured(self) -> list[Noise]:
        """Each task's noise, from second differences."""
        series = self.candidates.series
        return [pooled_noise(series[members]) for members in self.kept.curves.tasks.values()]

    @cached_property
    def sigmas(self) -> Array:
        """Each task's σ: as given, or else as measured."""
        given, tasks = self.kept.settings.select.noise_sigma, self.kept.curves.tasks
        if given == "auto":
            return np.sqrt([noise.variance for noise in self.measured])
        if not isinstance(given, dict):
            return np.full(len(tasks), given)
        if unknown := sorted(given.keys() - tasks.keys()):
            raise InputError(f"select.noise_sigma names {unknown[0]!r}, which is not a task here.")
        if missing := sorted(tasks.keys() - given.keys()):
            raise InputError(f"select.noise_sigma needs a number for the task {missing[0]!r} too.")
        return np.array([given[task] for task in tasks])

    @cached_property
    def raw(self) -> Ragged | None:
        """The raw scores, where ranking may have bent the fitted ones."""
        methods = self.kept.table.provenance.facts.get("normalized", {}).get("methods", {})
        scales = self.kept.scales.items()
        bent = any(scale == "normalized" and methods[task] == "rank" for task, scale in scales)
        return self.kept.series("raw") if bent and self.candidates.width > 1 else None

    @cached_property
    def learned(self) -> list[LearnedNoise]:
        """Each task's kinds of noise on the fitted scale, then on the raw one if that is used."""
        usable = np.flatnonzero(self.candidates.most > 1)
        available = np.bincount(self.task[usable], minlength=len(self.kept.curves.tasks))
        sizes = available.clip(max=_LEARNING_CURVES)
        spread = ranges(0, sizes) * available.repeat(sizes) // sizes.repeat(sizes)
        sample = usable[(np.cumsum(available) - available).repeat(sizes) + spread]
        learned = []
        for other in [None] if self.raw is None else [None, self.raw]:
            calls = [(self.candidates, curves, other) for curves in self._batches(sample)]
            found = self.workers.map(_likelihoods, calls, "learn noise")
            likelihoods = np.concatenate([np.empty((0, len(MEMORY))), *found])
            learned.append(LearnedNoise(learn_shares(likelihoods, sizes), sizes))
        return learned

    @cached_property
    def choice(self) -> Choice:
        """For the `fitted` curves; a piece's `curve` indexes all of them."""
        _ = self.sigmas, self.learned  # once, before the threads start
        calls = [(curves,) for curves in self._batches(self.fitted)] or [(self.fitted,)]
        parts = list(self.workers.map(self._choose, calls, "select"))
        return Choice(
            np.concatenate([part.pieces for part in parts]),
            np.concatenate([part.bounds for part in parts]),
            {name: np.concatenate([part.counts[name] for part in parts]) for name in CRITERIA},
            np.concatenate([part.p_values for part in parts]),
            {name: np.concatenate([part.log_weights[name] for part in parts]) for name in WEIGHTED},
        )

    def _choose(self, curves: Array) -> Choice:
        task = self.task[curves]
        choice = choose(
            self.candidates.take(curves),
            None if self.raw is None else self.raw[curves],
            self.sigmas[task] ** 2,
            [noise.take(task) for noise in self.learned],
            self.kept.settings.select,
            self.intervals,
        )
        choice.pieces["curve"] = curves[choice.pieces["curve"]]
        return choice

    def _batches(self, curves: Array) -> Iterator[Array]:
        return (curves[part] for part in batches(self.kept.curves.lengths[curves], _BATCH_SCORES))


def _likelihoods(candidates: Candidates, curves: Array, other: Ragged | None) -> Array:
    own = candidates.take(curves)
    return noise_likelihoods(own if other is None else own.on(other[curves]))


def _noise_table(selection: Selection) -> pa.Table:
    measured, learned = selection.measured, selection.learned[0]
    return pa.table(
        {
            "task": pa.array(list(selection.kept.scales), pa.string()),
            "scale": pa.array(list(selection.kept.scales.values()), pa.string()),
            "noise_sigma": selection.sigmas,
            "measured_sigma": np.sqrt([noise.variance for noise in measured]),
            "zero_mean_chi_squared": np.array([noise.chi_squared for noise in measured]),
            "zero_mean_p_value": np.array([noise.p_value for noise in measured]),
            "autocorrelation": pa.array(autocorrelation(*learned), mask=learned.curves == 0),
        }
    )


def _weights_table(selection: Selection) -> pa.Table:
    most = selection.candidates.most
    weights = {name: np.exp(logs) for name, logs in selection.choice.log_weights.items()}
    columns = {"n_pieces": ranges(1, most).astype(np.int32), **weights}
    return selection.kept.curves.table(np.repeat(np.arange(len(most)), most), columns)

"""Fit, then select, on arrays. Every stage and function that finds pieces comes through here."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcfit.config import Settings
from lcfit.config.fit_settings import Fit
from lcfit.config.select_settings import CRITERIA, Criterion, Select
from lcfit.errors import InputError
from lcfit.numerics.models import MODELS, PIECE, record_count
from lcfit.numerics.noise import Noise, pooled_noise
from lcfit.numerics.ragged import Array, Ragged, batches, offsets_of, ranges
from lcfit.numerics.search.optimum import most_pieces, search
from lcfit.numerics.selection.calibrated import LearnedNoise, noise_likelihoods
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.choice import Choice, choose, pieces_under
from lcfit.numerics.selection.criteria import WEIGHTED
from lcfit.numerics.selection.noise_models import MEMORY, learn_shares
from lcfit.parallel import Workers

# A search takes time in proportion to length * (length + this); a batch is 64 curves of 500.
_LINEAR_COST = 500
_BATCH_COST = 64 * 500 * (500 + _LINEAR_COST)
_BATCH_SCORES = 1 << 17
_LEARNING_CURVES = 500  # of each task; more would not change what is learned about its noise


@dataclass(frozen=True)
class Practice:
    """Curves on the scales that they are fitted on, a task after a task.

    `sizes` has each task's number of curves, and `sigmas` its σ where the user gave that. `raw`
    has the same curves in the user's units, where ranking may have bent them.
    """

    series: Ragged
    sizes: Array
    sigmas: Array | None = None
    raw: Ragged | None = None

    @cached_property
    def task(self) -> Array:
        """The index of each curve's task."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


def given_sigmas(select: Select, tasks: Collection[str]) -> Array | None:
    """Each task's σ under `select.noise_sigma`; None for `auto`."""
    given = select.noise_sigma
    if given == "auto":
        return None
    if not isinstance(given, dict):
        return np.full(len(tasks), given)
    if unknown := sorted(given.keys() - set(tasks)):
        raise InputError(f"select.noise_sigma names {unknown[0]!r}, which is not a task here.")
    if missing := sorted(set(tasks) - given.keys()):
        raise InputError(f"select.noise_sigma needs a number for the task {missing[0]!r} too.")
    return np.array([given[task] for task in tasks])


def search_curves(series: Ragged, fit: Fit, workers: Workers, label: str = "fit") -> Array:
    """Each curve's best fits with 1, 2, 3... pieces, as PIECE records."""
    options = MODELS[fit.model], fit.min_window, fit.max_pieces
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


def analyse(
    practice: Practice,
    settings: Settings,
    workers: Workers,
    fits: Array | None = None,
    intervals: bool = True,
) -> "Selection":
    """Search, unless `fits` has the result of that already, and choose each curve's pieces."""
    if fits is None:
        fits = search_curves(practice.series, settings.fit, workers)
    return Selection(practice, fits, settings, workers.local(), intervals)


@dataclass(frozen=True)
class Selection:
    """The steps from a study's fits, as PIECE records, to its chosen pieces."""

    practice: Practice
    fits: Array
    settings: Settings
    workers: Workers
    intervals: bool  # they take a third of the time

    @cached_property
    def candidates(self) -> Candidates:
        fit, series = self.settings.fit, self.practice.series
        model = MODELS[fit.model]
        most = most_pieces(series.lengths, model, fit.min_window, fit.max_pieces)
        return Candidates(series, self.fits, most, model, fit.min_window)

    @cached_property
    def fitted(self) -> Array:
        """The indices of the curves that have a fit."""
        return np.flatnonzero(self.candidates.most)

    @cached_property
    def measured(self) -> list[Noise]:
        """Each task's noise, from second differences."""
        edges = offsets_of(self.practice.sizes)
        return [pooled_noise(self.practice.series[s]) for s in map(slice, edges[:-1], edges[1:])]

    @cached_property
    def sigmas(self) -> Array:
        """Each task's σ: as given, or else as measured."""
        given = self.practice.sigmas
        return np.sqrt([noise.variance for noise in self.measured]) if given is None else given

    @cached_property
    def learned(self) -> list[LearnedNoise]:
        """Each task's kinds of noise on the fitted scale, then on the raw one if that is used."""
        usable, raw = np.flatnonzero(self.candidates.most > 1), self.practice.raw
        available = np.bincount(self.practice.task[usable], minlength=len(self.practice.sizes))
        sizes = available.clip(max=_LEARNING_CURVES)
        spread = ranges(0, sizes) * available.repeat(sizes) // sizes.repeat(sizes)
        sample = usable[(np.cumsum(available) - available).repeat(sizes) + spread]
        learned = []
        for other in [None] if raw is None else [None, raw]:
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
            np.concatenate([part.strict for part in parts]),
        )

    def pieces_by(self, criterion: Criterion) -> Array:
        """The PIECE records that any one criterion chooses."""
        counts = np.zeros_like(self.candidates.most)
        counts[self.fitted] = self.choice.counts[criterion]
        return pieces_under(criterion, self.candidates, counts, self.choice.strict)

    def _choose(self, curves: Array) -> Choice:
        task, raw = self.practice.task[curves], self.practice.raw
        choice = choose(
            self.candidates.take(curves),
            None if raw is None else raw[curves],
            self.sigmas[task] ** 2,
            [noise.take(task) for noise in self.learned],
            self.settings.select,
            self.intervals,
        )
        for pieces in (choice.pieces, choice.strict):
            pieces["curve"] = curves[pieces["curve"]]
        return choice

    def _batches(self, curves: Array) -> Iterator[Array]:
        lengths = self.practice.series.lengths
        return (curves[part] for part in batches(lengths[curves], _BATCH_SCORES))


def _likelihoods(candidates: Candidates, curves: Array, other: Ragged | None) -> Array:
    own = candidates.take(curves)
    return noise_likelihoods(own if other is None else own.on(other[curves]))

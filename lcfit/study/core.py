"""Fit, then select, on arrays. Every stage and function that finds pieces comes through here."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lcfit.config import Settings
from lcfit.config.fit_settings import Fit
from lcfit.config.select_settings import Criterion, Select
from lcfit.errors import InputError
from lcfit.numerics.effects.day_shifts import days_of
from lcfit.numerics.models import MODELS, PIECE, record_count
from lcfit.numerics.noise import Noise, pooled_noise
from lcfit.numerics.ragged import Array, Ragged, batches, offsets_of, ranges, sums
from lcfit.numerics.search.optimum import most_pieces, search
from lcfit.numerics.selection.batch import Batch
from lcfit.numerics.selection.calibrated import Learned, going_on, splittable
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.choice import Choice, choose
from lcfit.numerics.selection.criteria import Papers
from lcfit.numerics.selection.learning import learn_tasks
from lcfit.numerics.selection.priors import LOG_RATE
from lcfit.numerics.selection.shapes import USUAL_SPAN
from lcfit.numerics.selection.survey import binary_curves, trends
from lcfit.parallel import Workers

# A search takes time in proportion to length * (length + this); a batch is 64 curves of 500.
_LINEAR_COST = 500
_BATCH_COST = 64 * 500 * (500 + _LINEAR_COST)
_BATCH_SCORES = 1 << 17

# A task is learned from a sample: up to so many curves, fewer if long, and their first windows.
_MOST_SAMPLED, _FEWEST_SAMPLED, _SAMPLED_SCORES = 100, 30, 50_000
_SAMPLED_WINDOWS, _SHORTEST_CUT = 20, 500
_USUAL_WINDOWS = 10
_LEARNING_BATCH = 20_000  # scores


@dataclass(frozen=True)
class Practice:
    """Curves on the scales that they are fitted on, a task after a task.

    `sizes` has each task's number of curves, and `sigmas` its σ where the user gave that.
    `removed` has, for each score that cleaning took out, the number of kept ones before it.
    `effects` has what to take out of each score for the model of learners, and `breaks` marks
    those that open a session.
    """

    series: Ragged
    sizes: Array
    sigmas: Array | None = None
    removed: Ragged | None = None
    effects: Array | None = None
    breaks: Array | None = None

    @cached_property
    def task(self) -> Array:
        """The index of each curve's task."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def batch(self, fit: Fit) -> Batch:
        """The curves, for the model of learners."""
        series, none = self.series, Ragged(np.empty(0), np.zeros_like(self.series.offsets))
        apart = None
        if self.effects is not None:
            coins = binary_curves(series).repeat(series.lengths)
            apart = Ragged(self.effects * coins, series.offsets) if coins.any() else None
            series = replace(series, values=series.values - self.effects * ~coins)
        # Learning shows most at the start, and later drops can outweigh it.
        rising = 2 * trends(series, fit.min_window) + trends(series)
        votes = np.bincount(self.task, rising, len(self.sizes))
        direction = np.where(votes < 0, -1.0, 1.0)[self.task]
        removed = none if self.removed is None else self.removed
        model, breaks = MODELS[fit.model], self.breaks
        days = None if breaks is None else days_of(series, breaks, self.sizes, model)
        return Batch(series, removed, direction, model, fit.min_window, days, apart)


def sample_of(batch: Batch, task: Array, settings: Settings) -> tuple[Array, Array]:
    """Some of each task's curves that could be split, chosen by the seed; and how many each has."""
    usable, tasks = np.flatnonzero(splittable(batch, settings.fit.max_pieces)), task[-1] + 1
    available = np.bincount(task[usable], minlength=tasks)
    if available.max() <= _FEWEST_SAMPLED:
        return usable, available
    scores = np.bincount(task[usable], _cut(batch, usable), tasks).clip(min=1)
    most = np.clip(_SAMPLED_SCORES * available // scores, _FEWEST_SAMPLED, _MOST_SAMPLED)
    sizes = np.minimum(available, most).astype(np.int64)
    lots = np.random.default_rng([settings.seed, 5]).random(available.max())[ranges(0, available)]
    drawn = usable[np.lexsort([lots, task[usable]])]
    return np.sort(drawn[ranges(offsets_of(available)[:-1], sizes)]), sizes


def openings_of(batch: Batch, curves: Array) -> Batch:
    """As much of these curves as is learned from."""
    return batch[curves].opening(_cut(batch, curves))


def _cut(batch: Batch, curves: Array) -> Array:
    longest = max(_SAMPLED_WINDOWS * batch.min_window, _SHORTEST_CUT)
    return batch.series.lengths[curves].clip(max=longest)


def learn(batch: Batch, sample: Array, sizes: Array, workers: Workers) -> Learned:
    """What each task's curves are like, from its `sizes` of the curves in `sample`."""
    edges = offsets_of(sizes)
    calls = [
        (openings_of(batch, sample[edges[tasks.start] : edges[tasks.stop]]), sizes[tasks])
        for tasks in batches(sums(_cut(batch, sample), edges), _LEARNING_BATCH)
    ]
    found = zip(*workers.map(learn_tasks, calls, "learn"), strict=True)
    learned = Learned(*map(np.concatenate, found))
    # Until a task shows otherwise, a longer curve has no more transitions than a usual one.
    lengths = sums(batch.lengths[sample], edges) / sizes.clip(min=1)
    longer = lengths / max(USUAL_SPAN, _USUAL_WINDOWS * batch.min_window)
    learned.numbers[:, LOG_RATE] -= np.log(longer.clip(min=1)) * (learned.curves == 0)
    return learned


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
) -> Selection:
    """Search, unless `fits` has the result of that already, and choose each curve's pieces."""
    if fits is None:
        fits = search_curves(practice.series, settings.fit, workers)
    return Selection(practice, fits, settings, workers, intervals)


@dataclass(frozen=True)
class Selection:
    """The steps from a study's fits, as PIECE records, to its chosen pieces."""

    practice: Practice
    fits: Array
    settings: Settings
    workers: Workers
    intervals: bool  # for the paper's criteria they take a third of the time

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
        return [
            pooled_noise(self.practice.series[s])
            for s in map(slice, edges[:-1], edges[1:], strict=True)
        ]

    @cached_property
    def sigmas(self) -> Array:
        """Each task's σ: as given, or else as measured."""
        given = self.practice.sigmas
        return np.sqrt([noise.variance for noise in self.measured]) if given is None else given

    @cached_property
    def batch(self) -> Batch:
        return self.practice.batch(self.settings.fit)

    @cached_property
    def learned(self) -> Learned:
        """For each task."""
        sample, sizes = sample_of(self.batch, self.practice.task, self.settings)
        return learn(self.batch, sample, sizes, self.workers)

    @cached_property
    def choice(self) -> Choice:
        """For the `fitted` curves; a record's `curve` indexes all of them."""
        candidates, task = self.candidates, self.practice.task
        runs = batches(self.practice.series.lengths, _BATCH_SCORES)
        calls = [
            (
                run.start,
                self.batch[run],
                self.practice.series[run],
                self.fits[candidates.rows[run.start] : candidates.rows[run.stop]],
                candidates.most[run],
                self.sigmas[task[run]] ** 2,
                self.learned.take(slice(task[run.start], task[run.stop - 1] + 1)),
                task[run] - task[run.start],
                self.settings,
                self.intervals,
            )
            for run in runs
        ]
        parts = zip(*self.workers.map(_choose, calls, "select"), strict=True)
        return Choice(*map(_joined, parts))

    def expected(self, longer: Ragged) -> Array:
        """Each score's mean given those before it, as these curves go on in `longer`."""
        known, fit = self.learned.take(self.practice.task), self.settings.fit
        learners = going_on(self.batch, known, self.settings.select.alpha, fit.max_pieces)
        ahead = replace(self.batch, series=longer)
        return ahead.expected(learners, np.ones(len(longer.values)))[:, 2]

    def pieces_by(self, criterion: Criterion) -> Array:
        """The PIECE records that any one criterion chooses."""
        if criterion == "calibrated":
            return self.choice.modelled
        papers = Papers(self.choice.counts, self.choice.log_weights, self.choice.strict)
        return papers.pieces(criterion, self.candidates)


def _choose(
    first: int,
    batch: Batch,
    series: Ragged,
    fits: Array,
    most: Array,
    variance: Array,
    learned: Learned,
    task: Array,
    settings: Settings,
    intervals: bool,
) -> Choice:
    """`choose` for those of a run of curves, from the `first`, that have a fit."""
    fitted = np.flatnonzero(most)
    candidates = Candidates(series, fits, most, batch.model, batch.min_window).take(fitted)
    known = learned.take(task[fitted])
    batch = replace(batch)  # the caller keeps every batch, and would keep what each has cached
    choice = choose(batch[fitted], candidates, variance[fitted], known, settings, intervals)
    distinct = {
        id(own): own for own in (choice.pieces, choice.strict, choice.modelled, choice.places)
    }
    for records in distinct.values():
        records["curve"] = first + fitted[records["curve"]]
    return choice


def _joined(parts: tuple[Any, ...]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], dict):
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return np.concatenate(parts)

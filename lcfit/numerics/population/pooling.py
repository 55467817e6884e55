"""Pool a task's curves: learn its model from some of them, and apply that to the rest."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from lcfit.numerics.population.blocks import Blocks, learn_noise
from lcfit.numerics.population.clocks import ADDITIVE, BINOMIAL, MULTIPLICATIVE, Clock
from lcfit.numerics.population.days import Days
from lcfit.numerics.population.forms import Learner, blocks_near
from lcfit.numerics.population.measures import Units, averaged, curve_intervals
from lcfit.numerics.population.mixed import Fit, broad_prior, fit_curves
from lcfit.numerics.ragged import Array, Ragged, batches, ranges
from lcfit.numerics.stats.binary import all_0_or_1
from lcfit.parallel import Workers

NOISES = {"additive": ADDITIVE, "multiplicative": MULTIPLICATIVE, "binomial": BINOMIAL}
FEWEST_SCORES = 4
"""A task needs one curve that is this long. Its other curves may be of any length."""

_MOST_LEARNED = 500  # curves; more would sharpen the form and the spread, but move no curve
_FEWEST_OF_A_GROUP = 50
_BATCH_SCORES = 1 << 18
_FEW_MATRICES = 50  # are sooner decomposed than sifted


class Frame(NamedTuple):
    """What all of a task's curves say before any is fitted.

    Times count from each curve's first score. `step` is the usual first gap, in trials; `horizon`
    and `span` are in steps. `kinds` are the kinds of noise that the scores allow.
    """

    step: float
    horizon: float
    span: float
    kinds: list[int]
    limits: tuple[float, float]


type Task = tuple[Ragged, Array, Frame, Array | None]
"""Curves in the user's units, none of them empty; each one's group, numbered from 0 with none
left out; their `frame_of`; and an offset or None. That is a known effect on each score, on the
noise's scale (the score, its logarithm or its logit), which is taken out."""


class Model(NamedTuple):
    """A task's model. It is an average over `clocks`, each with its weight and, in `priors`,
    each group's Gaussian."""

    frame: Frame
    units: Units
    days: Days
    clocks: list[Clock]
    weights: Array
    priors: Array
    log_evidence: dict[str, float]
    learned_from: int

    def leading(self) -> tuple[Clock, float]:
        """The form with the most weight, at its mean bend, and that weight."""
        names = np.array([clock.model for clock in self.clocks])
        name = max(names, key=lambda own: self.weights[names == own].sum())
        weights = self.weights * (names == name)
        bend = np.exp(weights @ np.log([clock.bend for clock in self.clocks]) / weights.sum())
        return Clock(str(name), float(bend), self.frame.span), float(weights.sum())


class Pooled(NamedTuple):
    """Each field has the curves on its first axis.

    `estimates` is curves × (value, low, high) × MEASURES, in the user's units. For each clock,
    `scores` and `information` are the slope and minus the curvature of a curve's log evidence in
    its group's mean. `wild` counts the scores left out.
    """

    estimates: Array
    scores: Array
    information: Array
    wild: Array


def why_not(series: Ragged) -> str | None:
    """Why a task's curves cannot be pooled."""
    if series.lengths.max(initial=0) < FEWEST_SCORES:
        return f"no curve of its task has {FEWEST_SCORES} scores"
    return "every score of its task is the same" if np.ptp(series.values) == 0 else None


def frame_of(
    series: Ragged, horizon: float | None = None, noise: str = "auto", proportions: bool = True
) -> Frame:
    """`horizon` is a trial, where each curve's first is 1; by default the median curve's last.
    With `proportions`, scores that all lie within 0 to 1 are taken to be bounded by those."""
    firsts, lengths = series.offsets[:-1][series.lengths > 1], series.lengths[series.lengths > 1]
    step, ends = 1.0, lengths - 1.0
    if series.times is not None:
        step = float(np.median(series.times[firsts + 1] - series.times[firsts]))
        ends = (series.times[firsts + lengths - 1] - series.times[firsts]) / step
    last = np.sort(ends)[(len(ends) - 1) // 2] if horizon is None else (horizon - 1) / step
    low, high = series.values.min(), series.values.max()
    kinds = [MULTIPLICATIVE, ADDITIVE] if low > 0 else [ADDITIVE]
    if low < high and all_0_or_1(series.values):
        kinds = [BINOMIAL, ADDITIVE]
    bounded = low >= 0 and high <= 1 and (proportions or BINOMIAL in kinds)
    limits = (0.0 if low >= 0 else -np.inf, 1.0 if bounded else np.inf)
    if noise != "auto":
        kinds = [kind for kind in kinds if kind == NOISES[noise]]
    elif BINOMIAL in kinds:
        kinds = [BINOMIAL]
    return Frame(step, float(last), float(max(last, ends.max())), kinds, limits)


def pool_tasks(
    tasks: Sequence[Task], model: str, seed: int, workers: Workers
) -> list[tuple[Model, Pooled]]:
    """Each task's model and curves. `model` is a setting of `pool.model`."""
    samples = [_to_learn_from(series, group, seed) for series, group, *_ in tasks]
    lessons = [_part(task, sample) for task, sample in zip(tasks, samples, strict=True)]
    calls = [(lessons[part], model) for part in batches([len(own[1]) for own in lessons], 200)]
    found = [own for some in workers.map(_learn_each, calls, "Pooling") for own in some]
    rest = [
        (at, part)
        for at, sample in enumerate(samples)
        if not sample.all()
        for part in batches(tasks[at][0].lengths + 100, _BATCH_SCORES)
    ]
    parts = defaultdict(list)
    applied = workers.map(apply, [(found[at][0], _part(tasks[at], s)) for at, s in rest], "Pooling")
    for (at, _), pooled in zip(rest, applied if rest else [], strict=True):
        parts[at].append(pooled)
    for at in list(parts):
        whole = Pooled(*map(np.concatenate, zip(*parts.pop(at), strict=True)))
        for field, learned in zip(whole, found[at][1], strict=True):
            field[samples[at]] = learned
        found[at] = found[at][0], whole
    return found


def _part(task: Task, curves: Array | slice) -> Task:
    series, group, frame, offset = task
    if not isinstance(curves, slice) and curves.all():
        return task
    if offset is not None:
        offset = Ragged(offset, series.offsets)[curves].values
    return series[curves], group[curves], frame, offset


def _learn_each(tasks: list[Task], model: str) -> list[tuple[Model, Pooled]]:
    return [learn(task, model) for task in tasks]


def _to_learn_from(series: Ragged, group: Array, seed: int) -> Array:
    """A mask of the curves for `learn`: all, or a sample that has each group and a long curve."""
    if len(group) <= _MOST_LEARNED:
        return np.ones(len(group), bool)
    order = np.random.default_rng(seed).permutation(len(group))
    chosen = np.zeros(len(group), bool)
    chosen[order[:_MOST_LEARNED]] = True
    for own in range(group.max() + 1):
        chosen[order[group[order] == own][:_FEWEST_OF_A_GROUP]] = True
    if why_not(series[chosen]):  # nearly all are stubs, or nearly every score is the same
        chosen[series.lengths.argmax()] = True
        for extreme in (series.values.argmin(), series.values.argmax()):
            chosen[np.searchsorted(series.offsets, extreme, side="right") - 1] = True
    return chosen


def learn(task: Task, model: str = "auto") -> tuple[Model, Pooled]:
    """A task's model from all of its curves, and those curves under it."""
    series, group, frame, offset = task
    series = _timed(series, frame)
    noise = learn_noise(series, offset, frame.kinds)
    learner = Learner(series, offset, group, noise, frame.span)
    fits, weights, evidence = learner.learn(model)
    units = Units(
        noise, frame.step, frame.limits, float(weights @ [f.clock.power > 0 for f in fits])
    )
    priors = np.stack([fit.priors for fit in fits])
    clocks = [fit.clock for fit in fits]
    found = Model(frame, units, learner.days, clocks, weights, priors, evidence, len(group))
    scores, information = _derivatives(found, fits, group)
    held_out = _from_the_others(found, group, scores, information)
    fits = [
        fit_curves(learner.blocks, own, noise.kind, fit.clock, learner.days, fit.posteriors)
        for fit, own in zip(fits, held_out, strict=True)
    ]
    return found, _pooled(found, learner.blocks, fits, scores, information)


def apply(model: Model, task: Task) -> Pooled:
    """For curves that the model was not learned from."""
    series, group, _, offset = task
    series, noise = _timed(series, model.frame), model.units.noise
    blocks = blocks_near(series, offset, noise, None)
    fits: list[Fit] = []
    for clock, priors in zip(model.clocks, model.priors, strict=True):
        own = guesses = priors[group]
        for _ in range(3 if noise.kind == BINOMIAL and not fits else 0):
            fit = fit_curves(blocks, own, noise.kind, clock, model.days, guesses)
            blocks, guesses = blocks_near(series, offset, noise, fit), fit.posteriors
        fits.append(fit_curves(blocks, own, noise.kind, clock, model.days, guesses))
    return _pooled(model, blocks, fits, *_derivatives(model, fits, group))


def _timed(series: Ragged, frame: Frame) -> Ragged:
    if series.times is None:
        return Ragged(series.values, series.offsets, ranges(0, series.lengths).astype(float))
    origins = np.repeat(series.times[series.offsets[:-1]], series.lengths)
    return Ragged(series.values, series.offsets, (series.times - origins) / frame.step)


def _derivatives(model: Model, fits: list[Fit], group: Array) -> tuple[Array, Array]:
    """Clocks × curves: each one's score and information."""
    precision = np.linalg.inv(model.priors[:, :1, 1:])
    posteriors = np.stack([fit.posteriors for fit in fits])
    away = posteriors[:, :, 0] - model.priors[:, group, 0]
    return away @ precision[:, 0], precision - precision @ posteriors[:, :, 1:] @ precision


def at_least_zero(matrices: Array) -> Array:
    """Symmetric matrices, with any negative eigenvalue raised to 0."""
    found, doubtful = matrices.copy(), np.ones(matrices.shape[:-2], bool)
    if matrices.shape[-1] == 3 and doubtful.size > _FEW_MATRICES:
        doubtful = ~_positive(matrices)
    sizes, axes = np.linalg.eigh(matrices[doubtful])
    found[doubtful] = axes * np.maximum(sizes, 0)[..., None, :] @ axes.swapaxes(-1, -2)
    return found


def _positive(matrices: Array) -> Array:
    """A mask of the symmetric 3 × 3 matrices that are positive definite: their pivots are."""
    (a, b, c), (_, d, e), (_, _, f) = np.moveaxis(matrices, (-2, -1), (0, 1))
    second, cross, third = a * d - b * b, a * e - b * c, a * f - c * c
    return (a > 0) & (second > 0) & (second * third > cross * cross)


def _from_the_others(model: Model, group: Array, scores: Array, information: Array) -> Array:
    """Each curve's prior given only the other curves, with the doubt about their mean. So few
    people lend each other little, and a lone learner has just the broad prior."""
    members = np.equal.outer(np.arange(group.max() + 1), group)
    total = (members @ information.reshape(*scores.shape[:2], 9)).reshape(len(scores), -1, 3, 3)
    broad = np.linalg.inv(broad_prior(model.units.noise.kind)[1:])
    doubt = np.linalg.inv(at_least_zero(total[:, group] - information) + broad)
    priors = model.priors[:, group].copy()
    priors[:, :, 0] -= (doubt @ scores[..., None])[..., 0]
    priors[:, :, 1:] += doubt
    return priors


def _pooled(
    model: Model, blocks: Blocks, fits: list[Fit], scores: Array, information: Array
) -> Pooled:
    kind, horizon = model.units.noise.kind, model.frame.horizon
    intervals = np.stack([curve_intervals(fit, kind, horizon) for fit in fits])
    estimates = model.units.intervals(averaged(intervals, model.weights), horizon)
    wild = blocks.wild + fits[model.weights.argmax()].wild_first
    # In the layout that they have back from a cluster, so that their sums round alike.
    return Pooled(estimates, scores.swapaxes(0, 1).copy(), information.swapaxes(0, 1).copy(), wild)

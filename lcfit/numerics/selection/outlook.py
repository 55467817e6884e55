"""Where curves go next: the piece in progress, and the transitions that are yet to come.

The filter runs on past the last score, which gives the mean and variance of the piece in progress.
To draws from that are added paths of later transitions, drawn from the task's prior. Every curve
gets the same draws, so its forecast does not depend on its companions.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, ndtri, stdtrit

from lcfit.config import Settings
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.numerics.selection import priors
from lcfit.numerics.selection.batch import Batch
from lcfit.numerics.selection.calibrated import Learned, going_on
from lcfit.numerics.selection.fans import fans
from lcfit.numerics.selection.filtering import LEARNER
from lcfit.numerics.selection.shapes import bank

TAIL = 0.025

_PATHS = 1001
_SETTLING = 5  # opening scores, whose predictions say nothing of the noise
_MOST_ERRORS = 200  # of each curve, the last


class Outlook(NamedTuple):
    """On the fitted scale. All but `errors` are [curve, step ahead]."""

    level: Array  # [, , (median, low, high)]
    centre: Array  # of one score, with the wander
    spread: Array  # of one score about the level
    reached: Array  # the chance that the level has reached the target by then
    errors: Array  # of predictions of past scores, outliers too, in their standard deviations


def outlook(
    batch: Batch,
    scores: Array,
    judged: Array,
    learned: Learned,
    settings: Settings,
    target: Array | None,
) -> Outlook:
    """For curves of one task. `scores` has the kept ones and then those in `batch.removed`, as
    they came: with any warm-ups, which the scores to come will have too.

    `judged` marks the curves that give `errors`. `target` is the level to reach, then 1 if that
    means above it and -1 if below.
    """
    steps, lengths = settings.forecast.ahead, batch.series.lengths
    known = learned.take(np.zeros(len(batch), int))
    learners = going_on(batch, known, settings.select.alpha, settings.fit.max_pieces)
    longer, past = _extended(batch.series, steps)
    excess = np.full(len(past), np.inf)
    excess[past] = batch.surveyed[1]
    effects = batch.effects and _extended(batch.effects, steps)[0]
    moments = replace(batch, series=longer, effects=effects).expected(learners, excess)

    # σ is itself estimated, from second differences or no better.
    doubt = (stdtrit(np.maximum(lengths / 2 - 1, 1), 1 - TAIL) / ndtri(1 - TAIL)) ** 2
    doubt *= _varies(batch)
    white = learners["white"][:, 0] * learners["scale"] ** 2
    mean, variance, centre, noise = np.moveaxis(moments[~past].reshape(len(batch), steps, 4), 2, 0)
    random = np.random.default_rng([settings.seed, 7])
    normal = random.permutation(ndtri((np.arange(_PATHS) + 0.5) / _PATHS)).astype(np.float32)
    later = _transitions(batch, learned, steps, random)
    ranks = (np.array([0.5, TAIL, 1 - TAIL]) * _PATHS).astype(int)
    size = learners["unit"] * learners["scale"] * (learners["hazard"] > 0)
    goal, side = (0, 0) if target is None else target
    unsure = np.sqrt(doubt[:, None] * variance)
    level, reached = fans(unsure, normal, size, later, ranks, goal - mean, side)
    level += mean[..., None]
    spread = np.sqrt(doubt[:, None] * (noise - variance + white[:, None]).clip(min=0))
    errors = _errors(batch, scores, judged, moments[past], white)
    return Outlook(level, centre + level[..., 0] - mean, spread, reached, errors)


def _varies(batch: Batch) -> Array:
    """A constant measure shows no noise to draw an interval from. A run of 1s is still chance."""
    seen = batch.surveyed[0]
    return (seen["spread"] > 0) | (seen["binary"] > 0)


def _extended(series: Ragged, steps: int) -> tuple[Ragged, Array]:
    """Each curve with `steps` more places, a unit of time apart; and a mask of its own scores."""
    lengths = series.lengths.repeat(series.lengths + steps)
    place = ranges(0, series.lengths + steps)
    rows = series.offsets[:-1].repeat(series.lengths + steps) + np.minimum(place, lengths - 1)
    times = None if series.times is None else series.times[rows] + (place + 1 - lengths).clip(min=0)
    return Ragged(series.values[rows], offsets_of(series.lengths + steps), times), place < lengths


def _transitions(batch: Batch, learned: Learned, steps: int, random: np.random.Generator) -> Array:
    """[step, path]: what transitions to come add to the level, in the unit of the task's prior.

    Each piece goes on rising until the next takes over.
    """
    learner, reach = np.zeros(1, LEARNER), 2 * batch.min_window
    priors.set_prior(learner, learned.numbers, batch.min_window)
    prior, time = learner[0], np.arange(steps)[:, None]
    hazard = prior["hazard"] * expit(learned.numbers[0, priors.LOGIT_CHANGING])
    added = np.zeros((steps, _PATHS), np.float32)
    start = np.floor(-np.log1p(-(np.arange(_PATHS) + 0.5) / _PATHS) / hazard)
    while len(paths := np.flatnonzero(start < steps)):
        lane = random.choice(len(prior["weight"]), len(paths), p=prior["weight"])
        c, d, r, _ = bank(batch.model)[1][:, lane]
        jump, rise = (
            random.normal(prior[n][lane], prior[f"{n}_sd"][lane]) for n in ("jump", "rise")
        )
        length = batch.min_window + np.floor(random.exponential(1 / hazard, len(paths)))
        age = (time - start[paths]).clip(0, length)
        gained, whole = (np.expm1(c * np.log1p(own / (1 + d)) - r * own) for own in (age, reach))
        added[:, paths] += (time >= start[paths]) * (jump + rise * gained / whole)
        start[paths] += length
    return added


def _errors(batch: Batch, scores: Array, judged: Array, moments: Array, white: Array) -> Array:
    series, removed = batch.series, batch.removed
    curve = np.r_[
        np.arange(len(batch)).repeat(series.lengths), np.arange(len(batch)).repeat(removed.lengths)
    ]
    place = np.r_[ranges(0, series.lengths), removed.values.astype(int)]
    left = series.lengths[curve] - place
    used = (place >= _SETTLING) & (left > 0) & (left <= _MOST_ERRORS)
    used &= (judged & _varies(batch))[curve]
    rows, curve = (series.offsets[curve] + place)[used], curve[used]
    errors = scores[used] - moments[rows, 2]
    return (errors / np.sqrt(moments[rows, 3] + white[curve])).astype(np.float32)

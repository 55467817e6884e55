"""The `calibrated` criterion: test against a fixed prior, then describe by the learned one.

A prior that is learned from the curves would vouch for whatever it had learned, so the p-value
rests on the default one, whose statistic on smooth curves is known.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from lcfit.numerics.effects.day_shifts import calmed
from lcfit.numerics.models import evaluate
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, Ragged, offsets_of, sums
from lcfit.numerics.selection import priors, wander
from lcfit.numerics.selection.batch import LEAST_SIGMA, Batch
from lcfit.numerics.selection.filtering import (
    FIRST,
    LATER,
    RIVAL,
    Posterior,
)
from lcfit.numerics.selection.null import binary_p_values, p_values
from lcfit.numerics.selection.places import at_peaks, reach_out
from lcfit.numerics.selection.survey import information
from lcfit.numerics.stats.leads import lead

_BRIEF = 1e-3  # the prior weight of a phase shorter than a window, against a longer one

# These only spare work.
_TURNS = 3
_RETESTED = 0.2  # a larger p-value is not tested again without the good and bad days
_DECISIVE = 7.0  # a log Bayes factor that a better estimate of the noise would not overturn
_MOVED = 0.5  # a change in log σ, times the root of the length, that is worth another turn
_OUTDONE = 1.0  # a gain in log evidence by another noise that is worth another turn
_MOST_JUDGED = 12  # pieces


class Learned(NamedTuple):
    """What is known of each task, or of each curve's task."""

    shares: Array  # [, kind]: the prior over the kinds of noise
    seen: Array  # [, kind]: their shares among the curves themselves
    first: Array  # [, lane]: the weights of a first piece's shapes
    numbers: Array  # [, number]: see `priors`
    curves: Array  # how many curves the numbers rest on; 0 for the defaults

    def take(self, which: Array | slice) -> Learned:
        return Learned(*(field[which] for field in self))

    def put(self, which: Array, others: Learned) -> None:
        for field, new in zip(self, others, strict=True):
            field[which] = new


class Judged(NamedTuple):
    """What the residuals of a fit say of each kind of noise, as [curve, kind]."""

    likelihood: Array  # up to a factor for each curve
    sigma: Array

    def best(self, batch: Batch, shares: Array) -> tuple[Array, Array]:
        """Each curve's likeliest NOISE, and the log of its prior over its posterior."""
        joint = self.likelihood * shares
        chosen = np.arange(len(joint)), joint.argmax(axis=1)
        noise = batch.noise_of(chosen[1], self.sigma[chosen])
        return noise, np.log(joint.sum(axis=1) / self.likelihood[chosen])


class Test(NamedTuple):
    """For each curve."""

    statistic: Array  # the log Bayes factor of several pieces against one of the best shape
    noise: Array  # NOISE, given several pieces
    smooth_noise: Array  # NOISE, given one
    judged: Judged  # whatever the number of pieces
    shapes: Array  # [curve, lane]: the likelihood of each first shape, given one piece
    changes: Array  # [curve, (jump, rise)]: of its likeliest first transition, in its unit
    unbound: Array  # [curve, :]: rows of `starts` if its likeliest pieces include a brief one, or 0

    def dependence(self, shares: Array) -> Array:
        """[curve, 2]: the posterior means of the noise's autocorrelation and log long-run ratio."""
        return (self.judged.likelihood * shares) @ wander.DEPENDENCE

    def p_values(self, batch: Batch, shares: Array) -> Array:
        long_run = np.exp(self.dependence(shares)[:, 1])
        sizes = batch.min_window, batch.lengths / batch.min_window, long_run
        found = p_values(self.statistic, batch.model.name, *sizes)
        if (binary := batch.surveyed[0]["binary"] > 0).any():
            told = information(batch.series, batch.effects)
            found[binary] = binary_p_values(self.statistic, told, *sizes)[binary]
        return found


def _judge(batch: Batch, learners: Array, counts: Array, starts: Array) -> tuple[Judged, Array]:
    """What the residuals of these pieces say, and the pieces."""
    learners = learners.copy()
    learners["memory"] = 0  # the fit is not to presume what its residuals are to tell
    pieces, misses = batch.fitted(learners, counts, starts)
    least = (LEAST_SIGMA * batch.surveyed[0]["sigma"] / learners["scale"]) ** 2
    likelihood, sigmas = wander.judge_residuals(misses, batch.series.offsets, counts, least)
    return Judged(likelihood, sigmas * np.abs(learners["scale"])[:, None]), pieces


def _first_changes(batch: Batch, learners: Array, pieces: Array) -> Array:
    found, second = np.zeros((len(batch), 2)), np.flatnonzero(pieces["piece"] == 2)
    old, new = pieces[second - 1], pieces[second]
    own, elapsed = learners[new["curve"]], new["start"]
    if (times := batch.series.times) is not None:
        firsts = batch.series.offsets[new["curve"]]
        elapsed = times[firsts + new["start"]] - times[firsts]
    changes = lead(old, new, elapsed, 0), evaluate(new, 1 + own["reach"]) - evaluate(new, 1)
    found[new["curve"]] = np.transpose(changes / (own["scale"] * own["unit"]))
    return found


def _likeliest(found: Posterior) -> tuple[Array, Array]:
    """Each curve's likeliest number of pieces, and the rows of `starts` of its later ones.

    A curve that has more than the filter counted, or no room for two, gets 1.
    """
    counts = found.counts[:, 1:].argmax(axis=1) + 2
    counts[(counts == found.counts.shape[1]) | ~found.counts.any(axis=1)] = 1
    return counts, found.starts[np.arange(found.starts.shape[1]) < counts[:, None] - 1]


def _with_brief(batch: Batch, pieces: Array) -> Array:
    """A mask of the curves that have a piece shorter than the window."""
    curve, places = pieces["curve"], batch.arrays.places
    firsts = batch.series.offsets[curve] + curve
    spans = places[firsts + pieces["stop"]] - places[firsts + pieces["start"]]
    return np.bincount(curve, spans < batch.min_window, len(batch)) > 0


def test(batch: Batch, shares: Array, first: Array, kinds: Array | None = None) -> Test:
    """Weigh several pieces against one, each under the noise that suits it best.

    `shares` and `first` are each curve's, as in `Learned`. The search for the noise under several
    pieces starts at `kinds`, and takes turns with the filter. Without `kinds` it starts at the
    noise under one piece, and `changes` are filled in, for learning. Evidence under one noise
    becomes evidence under all by Chib's identity, Z = Z(kind) prior / posterior.
    """
    size = len(batch)
    plain = batch.learners(batch.noise_of(np.zeros(size, int)))
    smooth = _judge(batch, plain, np.ones(size, int), np.empty(0, int))[0]
    rival, rival_odds = smooth.best(batch, shares)
    if kinds is None:
        noise = rival.copy()
    else:  # pieces would inflate the residuals of one, and second differences are imprecise
        rough = batch.noise_of(kinds)["sigma"] * (1 + 2 / np.sqrt(batch.lengths))
        noise = batch.noise_of(kinds, np.minimum(smooth.sigma[np.arange(size), kinds], rough))
    one, several = np.full((2, size), -np.inf)
    split, chosen, curves = Judged(*map(np.copy, smooth)), noise.copy(), np.arange(size)
    shapes, changes = np.empty_like(first), np.zeros((size, 2))
    most = int(min(batch.lengths.max() // batch.min_window + 1, _MOST_JUDGED))
    unbound = np.zeros((size, most - 1, 3), np.int32)
    untried = np.ones(size, bool)  # several pieces have yet to have the noise that suits one
    for turn in range(_TURNS):
        part = batch if len(curves) == size else batch[curves]
        prior, rows, kind = shares[curves], np.arange(len(curves)), noise["kind"]
        learners = part.learners(noise, None, first[curves], rival[curves])
        learners["hazard"], learners["brief"] = 1 / (part.lengths - batch.min_window), _BRIEF
        found = part.filtered(learners, most)
        shapes[curves] = found.shapes / first[curves]
        counts, starts = _likeliest(found)
        judged, pieces = _judge(part, learners, counts, starts[:, 0])
        if kinds is None:
            changes[curves] = _first_changes(part, learners, pieces)
        likeliest, odds = judged.best(part, prior)

        # Away from the mode the posterior is too uncertain to divide by, so the mode's is taken.
        logs, own = found.evidence, np.log(prior[rows, kind])
        smooth_logs = np.maximum(logs[:, FIRST] + own, logs[:, RIVAL] + rival_odds[curves])
        split_logs = logs[:, LATER] + own + odds - np.log(prior[rows, likeliest["kind"]])
        better = split_logs > several[curves]
        one[curves], several[curves[better]] = (
            np.maximum(one[curves], smooth_logs),
            split_logs[better],
        )
        cuts = np.arange(most - 1) < _with_brief(part, pieces)[:, None] * (counts[:, None] - 1)
        unbound[curves[better]] = (found.starts * cuts[..., None])[better]
        unsure = (several - one)[curves] < _DECISIVE
        tried = part.noise_of(kind, judged.sigma[rows, kind])
        chosen[curves[better]] = np.where(unsure | (turn > 0), tried, likeliest)[better]
        for whole, new in zip(split, judged, strict=True):
            whole[curves[better]] = new[better]

        moved = np.abs(np.log(likeliest["sigma"] / noise["sigma"])) * np.sqrt(part.lengths) > _MOVED
        again = unsure & ((likeliest["kind"] != kind) | moved) & (turn == 0)
        untried[curves] &= kind != rival["kind"][curves]
        outdone = (
            unsure & untried[curves] & (smooth_logs > logs[:, FIRST] + own + _OUTDONE) & ~again
        )
        noise = np.where(outdone, rival[curves], likeliest)[again | outdone]
        curves = curves[again | outdone]
        if not len(curves):
            break
    # Rounding alone makes a staircase of a smooth curve, so half a step leaves nothing to explain.
    several[smooth.sigma[:, 0] <= batch.surveyed[0]["stair"] / 2] = -np.inf
    several[batch.surveyed[0]["spread"] == 0] = -np.inf
    chance = expit(several - one)[:, None]
    whole, parts = (j.likelihood / (j.likelihood * shares).sum(1)[:, None] for j in (smooth, split))
    either = (
        (1 - chance) * whole + chance * parts,
        smooth.sigma ** (1 - chance) * split.sigma**chance,
    )
    # The test must hold for every smooth curve, so one piece pays nothing for a rare shape. The
    # slow ones need that most, as a string of ordinary pieces can follow them.
    best_shape = np.log(shapes.max(axis=1) / (shapes * first).sum(axis=1))
    return Test(
        several - one - best_shape, chosen, rival, Judged(*either), shapes, changes, unbound
    )


class Verdict(NamedTuple):
    """For each curve of a batch, except where it says otherwise."""

    p_values: Array
    noise: Array  # NOISE
    dependence: Array  # as in `Test`; zeros for a curve that is too short to split
    units: Array  # of its priors, on the fitted scale
    pieces: Array  # PIECE records
    bounds: Array  # [piece, 2]: the 95% interval of each `start`
    chances: Array  # [score]: that a piece starts there; 0 in a curve that is not split
    crowded: Array  # it has more pieces than are allowed, and is given one here


def splittable(batch: Batch, max_pieces: int) -> Array:
    """A mask of the curves that have room for two pieces."""
    return (batch.lengths >= 2 * batch.min_window) & (max_pieces > 1)


def weigh(batch: Batch, learned: Learned, max_pieces: int) -> tuple[Array, ...]:
    """Each curve's p-value, its NOISE given one piece and several, `dependence` and `unbound`."""
    chances, long = np.ones(len(batch)), splittable(batch, max_pieces)
    smooth = batch.noise_of(learned.seen.argmax(axis=1))
    split, dependence = smooth.copy(), np.zeros((len(batch), 2))
    unbound = np.zeros((len(batch), _MOST_JUDGED - 1, 3), np.int32)
    if long.any():
        part, known = batch if long.all() else batch[long], learned.take(long)
        found = test(part, known.shares, known.first, known.seen.argmax(axis=1))
        chances[long] = found.p_values(part, known.shares)
        smooth[long], split[long] = found.smooth_noise, found.noise
        dependence[long] = found.dependence(known.shares)
        unbound[long, : found.unbound.shape[1]] = found.unbound
    if batch.days is not None and (again := (chances <= _RETESTED) & (batch.days.ratios > 0)).any():
        part = batch[again]
        part = replace(
            part, series=calmed(part.series, batch.days.of(again), part.model), days=None
        )
        chances[again] = np.maximum(chances[again], weigh(part, learned.take(again), max_pieces)[0])
    return chances, smooth, split, dependence, unbound


def going_on(batch: Batch, learned: Learned, alpha: float, max_pieces: int) -> Array:
    """LEARNER records for predicting, in which no test rules a transition in or out."""
    p_value, smooth, split, *_ = weigh(batch, learned, max_pieces)
    learners = batch.learners(
        np.where(p_value <= alpha, split, smooth), learned.numbers, learned.first
    )
    learners["hazard"] *= expit(learned.numbers[:, priors.LOGIT_CHANGING])
    varies = batch.surveyed[0]["spread"] > 0  # else it has no unit
    learners["hazard"] *= varies & (max_pieces > 1)
    return learners


def calibrated(batch: Batch, learned: Learned, alpha: float, max_pieces: int) -> Verdict:
    """One piece for each curve or, where its p-value is at most `alpha`, the likeliest several."""
    p_value, smooth_noise, noise, dependence, unbound = weigh(batch, learned, max_pieces)
    split, counts = p_value <= alpha, np.ones(len(batch), int)
    noise[~split] = smooth_noise[~split]
    learners = batch.learners(noise, learned.numbers, learned.first)
    starts, chances = np.empty((0, 3), np.int32), np.zeros(len(batch.series.values))
    if split.any():
        part = batch[split]
        most = min(max_pieces, int(part.lengths.max()) // batch.min_window)
        found = part.placed(learners[split], most)
        counts[split], starts = _likeliest(found)
        starts[:, 0] = at_peaks(
            starts, counts[split], Ragged(found.chances, part.series.offsets), batch.min_window
        )
        reach_out(starts, unbound[split].repeat(counts[split] - 1, axis=0), batch.min_window)
        chances[split.repeat(batch.series.lengths)] = found.chances
    pieces = batch.fitted(learners, counts, starts[:, 0])[0]
    errors = batch.series.values - predictions(pieces, batch.series)
    errors -= 0 if batch.effects is None else batch.effects.values
    pieces["sse"] = sums(errors**2, offsets_of(pieces["stop"] - pieces["start"]))
    bounds = np.zeros((len(pieces), 2), np.int32)
    bounds[pieces["piece"] > 1] = starts[:, 1:]
    return Verdict(
        p_value,
        noise,
        dependence,
        learners["unit"] * noise["sigma"],
        pieces,
        bounds,
        chances,
        split & (counts == 1),
    )

"""Learn each task's noise, and what its transitions are like, from a sample of its curves.

The two can pass for each other. Residuals give a first idea of the noise, but hold the faint
transitions too. So where a task has transitions, the evidence itself weighs the likeliest kinds of
noise, in turns with the prior. The noise goes first: from a wrong one, pieces would soak it up.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit, logsumexp, softmax

from lcfit.numerics.jit import kernel
from lcfit.numerics.ragged import Array, offsets_of, ranges
from lcfit.numerics.selection import priors, wander
from lcfit.numerics.selection.batch import EVEN, Batch
from lcfit.numerics.selection.calibrated import Learned, test
from lcfit.numerics.selection.filtering import FIRST, LATER

# The prior is learned where this many curves, and this share, are split at this level.
_FEWEST_SPLIT, _LEAST_SHARE, _LEVEL = 4, 0.15, 0.05

_PRIOR_CURVES = 3  # a mixture's prior counts for this many

# These only spare work.
_EM_STEPS = 30
_KINDS, _MOST_COUNTED = 10, 30
_TEMPER = 3  # residuals are trusted this many times less, in picking the kinds to weigh
_FEW, _STEPS, _SLOTS = 35, 2, 8


def learn_tasks(batch: Batch, sizes: Array) -> Learned:
    """Task i has the next `sizes[i]` curves, all long enough to split.

    Nothing is learned from a lone curve: its own scores would count twice.
    """
    broad = wander.PRIOR, wander.PRIOR, EVEN, priors.DEFAULT, np.array(0)
    learned = Learned(*(row[None].repeat(len(sizes), axis=0) for row in broad))
    learned.numbers[sizes > 0] = batch.defaults[offsets_of(sizes)[:-1][sizes > 0]]
    if (taught := sizes > 1).any():
        found = _learn(batch[taught.repeat(sizes)], sizes[taught], learned.take(taught))
        learned.put(taught, found)
    return learned


def _learn(batch: Batch, sizes: Array, broad: Learned) -> Learned:
    first = test(batch, broad.shares.repeat(sizes, axis=0), broad.first.repeat(sizes, axis=0))
    shapes = mixture(first.shapes, sizes, EVEN, expit(-first.statistic))[0]
    learned = Learned(*mixture(first.judged.likelihood, sizes), shapes, broad.numbers, broad.curves)
    task = np.arange(len(sizes)).repeat(sizes)
    split = first.p_values(batch, wander.PRIOR) <= _LEVEL
    counts = np.bincount(task[split], minlength=len(sizes))
    changing = counts >= np.maximum(_FEWEST_SPLIT, _LEAST_SHARE * sizes)
    binary = np.bincount(task, batch.surveyed[0]["binary"]) == sizes

    def sample(tasks: Array) -> _Sample:
        members = tasks[task]
        logs = np.log(first.judged.likelihood[members] + 1e-300) / _TEMPER + np.log(wander.PRIOR)
        plausible = np.add.reduceat(softmax(logs, axis=1), offsets_of(sizes[tasks])[:-1])
        kinds, sigmas = np.argsort(-plausible)[:, :_KINDS], first.judged.sigma[members]
        return _Sample(batch[members], sizes[tasks], sigmas, shapes[tasks], kinds)

    if binary.any():  # their residuals say little of the noise; for the prior, see priors.BINARY
        logs = sample(binary).weigh(broad.numbers[binary])
        learned.shares[binary], learned.seen[binary] = mixture(softmax(logs, axis=1), sizes[binary])
    if (changing := changing & ~binary).any():
        changes = np.split(first.changes[split & changing[task]], np.cumsum(counts[changing])[:-1])
        usual = priors.about(np.array([np.median(own, axis=0) for own in changes]))
        learned.put(changing, _learn_together(sample(changing), usual))
    return learned


def mixture(
    likelihoods: Array, sizes: Array, prior: Array = wander.PRIOR, weights: Array | float = 1.0
) -> tuple[Array, Array]:
    """[task, kind]: a mixture's shares by EM, and the same without the prior's part in them.

    `likelihoods` is [curve, kind], up to a factor for each curve, which counts for its `weights`.
    """
    shares, own = np.tile(prior, (2, len(sizes), 1))
    worth = np.full(len(likelihoods), weights) + 1e-9
    _mix(np.ascontiguousarray(likelihoods), worth, offsets_of(sizes), prior, shares, own)
    return shares, own


@kernel
def _mix(
    likelihoods: Array, worth: Array, offsets: Array, prior: Array, shares: Array, own: Array
) -> None:
    for task in range(len(shares)):
        for _ in range(_EM_STEPS if offsets[task + 1] > offsets[task] else 0):
            curves = 0.0
            for kind in range(len(prior)):
                own[task, kind] = 0.0
            for curve in range(offsets[task], offsets[task + 1]):
                total = 0.0
                for kind in range(len(prior)):
                    total += likelihoods[curve, kind] * shares[task, kind]
                for kind in range(len(prior)):
                    joint = likelihoods[curve, kind] * shares[task, kind]
                    own[task, kind] += worth[curve] * (joint / total)
                curves += worth[curve]
            for kind in range(len(prior)):
                seen = own[task, kind] + _PRIOR_CURVES * prior[kind]
                shares[task, kind] = seen / (curves + _PRIOR_CURVES)
                own[task, kind] /= curves


@dataclass(frozen=True)
class _Sample:
    """Tasks that have transitions, each with `sizes` curves. `numbers` are as [task, number]."""

    batch: Batch
    sizes: Array
    sigmas: Array  # [curve, kind]
    first: Array  # [task, lane]
    kinds: Array  # [task, :]: the kinds of noise that are worth weighing

    def thinned(self) -> _Sample:
        """Up to _FEW curves of each task, evenly spread."""
        sizes = self.sizes.clip(max=_FEW)
        firsts, steps = offsets_of(self.sizes)[:-1], self.sizes / sizes
        kept = firsts.repeat(sizes) + (ranges(0, sizes) * steps.repeat(sizes)).astype(int)
        return replace(self, batch=self.batch[kept], sizes=sizes, sigmas=self.sigmas[kept])

    def each(self, rows: Array) -> Array:
        """A row for each curve, from one for each task."""
        return rows.repeat(self.sizes, axis=0)

    def noise(self, kinds: Array) -> Array:
        return self.batch.noise_of(kinds, self.sigmas[np.arange(len(kinds)), kinds])

    def evidence(self, noise: Array, numbers: Array) -> tuple[Array, Array]:
        """Each curve's log evidence for one piece, and for several, given its row of `numbers`."""
        learners = self.batch.learners(noise, numbers, self.each(self.first))
        found = self.batch.filtered(learners, slots=_SLOTS)
        return found.evidence[:, FIRST], found.evidence[:, LATER]

    def weigh(self, numbers: Array) -> Array:
        """[curve, kind]: the log evidence under each of `kinds`."""
        logs, own = np.full(self.sigmas.shape, -np.inf), self.each(numbers)
        for kind in self.each(self.kinds).T:
            found = priors.mixed(*self.evidence(self.noise(kind), own), own)
            logs[np.arange(len(kind)), kind] = found
        return logs

    def total(self, logs: Array) -> Array:
        """Each task's log evidence, under its best mixture of the kinds that were weighed."""
        shares = self.each(mixture(softmax(logs, axis=1), self.sizes)[0])
        return np.add.reduceat(logsumexp(logs, axis=1, b=shares), offsets_of(self.sizes)[:-1])

    def improve(self, logs: Array, numbers: Array) -> tuple[Array, Array, Array]:
        """The `mixture` of the kinds that were weighed, and better numbers under it."""
        batch, (shares, seen) = self.batch, mixture(softmax(logs, axis=1), self.sizes)
        noise = self.noise((logs + self.each(np.log(shares))).argmax(axis=1))
        most = min(int(batch.lengths.max()) // batch.min_window, _MOST_COUNTED)
        for _ in range(_STEPS):
            numbers = priors.step(partial(self.evidence, noise), self.sizes, numbers)
            learners = batch.learners(noise, self.each(numbers), self.each(self.first))
            found = batch.filtered(learners, most)
            odds = found.evidence[:, LATER] - found.evidence[:, FIRST]
            numbers = priors.with_best_rate(
                odds, found.counts, batch.lengths, batch.min_window, self.sizes, numbers
            )
        return shares, seen, numbers


def _learn_together(whole: _Sample, usual: Array) -> Learned:
    """`usual` has the jump and rise that the split curves show at first sight.

    A few curves are enough to choose a start and come near. All of them then settle it.
    """
    few, starts = whole.thinned(), np.stack([usual, np.tile(priors.DROP, (len(usual), 1))])
    tried = np.stack([few.weigh(start) for start in starts])
    best = np.argmax([few.total(logs) for logs in tried], axis=0)
    logs = tried[few.each(best), np.arange(len(few.batch))]
    numbers = few.improve(logs, starts[best, np.arange(len(usual))])[2]
    shares, seen, numbers = whole.improve(whole.weigh(numbers), numbers)
    return Learned(shares, seen, whole.first, numbers, whole.sizes)

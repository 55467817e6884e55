"""Learn each task's noise, and what its transitions are like, from a sample of its curves.

The two can pass for each other. Residuals give a first idea of the noise, but hold the faint
transitions too. So where a task has transitions, the evidence itself weighs the likeliest kinds of
noise, in turns with the prior. The noise goes first: from a wrong one, pieces would soak it up.
"""

from functools import partial

import numpy as np
from scipy.special import expit, logsumexp, softmax

from lcfit.numerics.jit import kernel
from lcfit.numerics.ragged import Array, offsets_of
from lcfit.numerics.selection import priors, wander
from lcfit.numerics.selection.batch import EVEN, Batch
from lcfit.numerics.selection.calibrated import Judged, Learned, test
from lcfit.numerics.selection.filtering import FIRST, LATER

# The prior is learned where this many curves, and this share, are split at this level.
_FEWEST_SPLIT, _LEAST_SHARE, _LEVEL = 4, 0.15, 0.05

_PRIOR_CURVES = 3  # a mixture's prior counts for this many

# These only spare work.
_EM_STEPS = 30
_KINDS, _MOST_COUNTED = 10, 30
_TEMPER = 3  # residuals are trusted this many times less, in picking the kinds to weigh
_TURNS, _STEPS = 2, 2


def learn_tasks(batch: Batch, sizes: Array) -> Learned:
    """Task i has the next `sizes[i]` curves, all long enough to split."""
    numbers, curves = np.tile(priors.DEFAULT, (len(sizes), 1)), np.zeros_like(sizes)
    broad, even = (np.tile(prior, (len(batch), 1)) for prior in (wander.PRIOR, EVEN))
    if not len(batch):
        return Learned(*mixture(broad, sizes), mixture(even, sizes, EVEN)[0], numbers, curves)
    numbers[sizes > 0] = batch.defaults[offsets_of(sizes)[:-1][sizes > 0]]
    first = test(batch, broad, even)
    shapes = mixture(first.shapes, sizes, EVEN, expit(-first.statistic))[0]
    learned = Learned(*mixture(first.judged.likelihood, sizes), shapes, numbers, curves)
    task = np.arange(len(sizes)).repeat(sizes)
    split = first.p_values(batch, broad) <= _LEVEL
    counts = np.bincount(task[split], minlength=len(sizes))
    changing = counts >= np.maximum(_FEWEST_SPLIT, _LEAST_SHARE * sizes)
    if changing.any():
        members = changing[task]
        judged = Judged(*(field[members] for field in first.judged))
        changes = np.split(first.changes[split & members], np.cumsum(counts[changing])[:-1])
        usual = numbers[changing]
        usual[:, [priors.JUMP, priors.RISE]] = [np.median(own, axis=0) for own in changes]
        found = _learn_together(batch[members], sizes[changing], judged, shapes[changing], usual)
        for whole, part in zip(learned, found, strict=True):
            whole[changing] = part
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


def evidence(batch: Batch, first: Array, noise: Array, numbers: Array) -> tuple[Array, Array]:
    """Each curve's log evidence for one piece, and for several."""
    found = batch.filtered(batch.learners(noise, numbers, first)).evidence
    return found[:, FIRST], found[:, LATER]


def _learn_together(
    batch: Batch, sizes: Array, judged: Judged, shapes: Array, usual: Array
) -> Learned:
    """`usual` has the jump and rise that the split curves show at first sight."""
    first = shapes.repeat(sizes, axis=0)
    rows, firsts = np.arange(len(batch)), offsets_of(sizes)[:-1]
    plausible = softmax(np.log(judged.likelihood + 1e-300) / _TEMPER + np.log(wander.PRIOR), axis=1)
    kinds = np.argsort(-np.add.reduceat(plausible, firsts))[:, :_KINDS].repeat(sizes, axis=0)

    def weigh_kinds(numbers: Array) -> Array:
        logs, own = np.full(plausible.shape, -np.inf), numbers.repeat(sizes, axis=0)
        for kind in kinds.T:
            noise = batch.noise_of(kind, judged.sigma[rows, kind])
            logs[rows, kind] = priors.mixed(*evidence(batch, first, noise, own), own)
        return logs

    def best_rate(noise: Array, numbers: Array) -> Array:
        most = min(int(batch.lengths.max()) // batch.min_window, _MOST_COUNTED)
        found = batch.filtered(batch.learners(noise, numbers.repeat(sizes, axis=0), first), most)
        odds = found.evidence[:, LATER] - found.evidence[:, FIRST]
        return priors.with_best_rate(
            odds, found.counts, batch.lengths, batch.min_window, sizes, numbers
        )

    def total(logs: Array) -> Array:
        shares = mixture(softmax(logs, axis=1), sizes)[0].repeat(sizes, axis=0)
        return np.add.reduceat(logsumexp(logs, axis=1, b=shares), firsts)

    starts = np.stack([usual, np.tile(priors.DROP, (len(sizes), 1))])
    tried = np.stack([weigh_kinds(start) for start in starts])
    best = np.argmax([total(logs) for logs in tried], axis=0)
    numbers, logs = starts[best, np.arange(len(sizes))], tried[best.repeat(sizes), rows]
    for turn in range(_TURNS):
        logs = weigh_kinds(numbers) if turn else logs
        shares, seen = mixture(softmax(logs, axis=1), sizes)
        kind = (logs + np.log(shares).repeat(sizes, axis=0)).argmax(axis=1)
        noise = batch.noise_of(kind, judged.sigma[rows, kind])
        for _ in range(_STEPS):
            numbers = best_rate(
                noise, priors.step(partial(evidence, batch, first, noise), sizes, numbers)
            )
    return Learned(shares, seen, shapes, numbers, sizes)

"""Pieces, or slow drift? Both are learned on some curves, and judged on how they predict others.

Under drift a curve is one piece whose level also takes a random walk. Each account has the same
good and bad days, and may hold curves that neither change nor drift.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from lcfit.numerics.ragged import Array
from lcfit.numerics.selection.batch import Batch
from lcfit.numerics.selection.calibrated import Learned
from lcfit.numerics.selection.filtering import FIRST, LATER
from lcfit.numerics.selection.learning import learn_tasks, mixture

_WALKS = 3.5 ** np.arange(-7, -1)  # the variance of a step, in the curve's unit squared
_KINDS = 4  # of noise: the task's commonest, and independent noise
_SLOTS = 16  # merging them costs pieces a little evidence, and drift none


def held_out_evidence(known: Batch, unseen: Batch) -> Array:
    """[(one piece, pieces, drift), curve]: the log evidence for `unseen`, learned from `known`."""
    sizes = np.array([len(known)])
    learned = learn_tasks(known, sizes)
    found = []
    for taught, tested in zip(_accounts(known, learned), _accounts(unseen, learned), strict=True):
        even = np.full(taught.shape[1], 1 / taught.shape[1])
        shares = mixture(softmax(taught, axis=1), sizes, even)[0]
        found.append(logsumexp(tested, axis=1, b=shares))
    return np.array(found)


def _accounts(batch: Batch, learned: Learned) -> list[Array]:
    """For one piece, pieces and drift: the log evidence as [curve, variant].

    σ is from second differences, since a fit's residuals would favour the account behind it.
    """
    kinds = np.append(0, 1 + np.argsort(-learned.seen[0, 1:])[: _KINDS - 1])
    noises = [batch.noise_of(np.full(len(batch), kind)) for kind in kinds]
    prior = learned.numbers, learned.first
    plain = np.dstack(
        [batch.filtered(batch.learners(own, *prior), slots=_SLOTS).evidence for own in noises]
    )
    one, drift = plain[:, FIRST], []
    for own, rival in zip(noises[::2], noises[1::2], strict=True):
        learners = batch.learners(own, *prior, rival)
        learners["hazard"] = 0
        for walk in _WALKS:
            learners["walk"] = (
                walk * learners["unit"] ** 2 * 2 * batch.min_window / learners["reach"]
            )
            drift.append(batch.filtered(learners).evidence[:, :LATER])
    return [one, np.hstack([one, plain[:, LATER]]), np.hstack([one, *drift])]

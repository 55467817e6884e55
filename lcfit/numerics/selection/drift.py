"""Pieces, or slow drift? Both are learned on some curves, and judged on how they predict others.

Under drift a curve is one piece whose level also takes a random walk. Each account has the same
good and bad days, and may hold curves that neither change nor drift.
"""

import numpy as np
from scipy.special import logsumexp, softmax

from lcfit.numerics.ragged import Array
from lcfit.numerics.selection.batch import Batch
from lcfit.numerics.selection.calibrated import Learned, weigh
from lcfit.numerics.selection.filtering import LATER
from lcfit.numerics.selection.learning import learn_tasks, mixture

_WALKS = 4.0 ** np.arange(-7, -1)  # the variance of a step, in the curve's unit squared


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
    """For one piece, pieces and drift: the log evidence as [curve, variant]."""
    learned = learned.take(np.zeros(len(batch), int))
    _, smooth, split = weigh(batch, learned, max_pieces=2)
    learners = batch.learners(split, learned.numbers, learned.first, smooth)
    pieces = batch.filtered(learners).evidence
    drift, learners["hazard"] = [pieces[:, :LATER]], 0
    for walk in _WALKS:
        learners["walk"] = walk * learners["unit"] ** 2 * 2 * batch.min_window / learners["reach"]
        drift.append(batch.filtered(learners).evidence[:, :LATER])
    return [drift[0], pieces, np.hstack(drift)]

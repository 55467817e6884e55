"""Donner & Hardy's outlier model, solved by forward-backward in log space.

Each score is either a step of a random walk from the last score that was not an outlier, or a
draw from the outlier Gaussian. The walk's first score is standard normal, as the scale is.
"""

import math
from typing import NamedTuple

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array

# Runs of outliers may have any length. The look back ends where all longer runs are each less
# likely, by this log ratio, than one already counted.
_NEGLIGIBLE = 23.0


class OutlierModel(NamedTuple):
    prior: float
    mean: float
    variance: float
    walk_variance: float
    protect_first: int


@kernel
def outlier_probabilities(values: Array, offsets: Array, model: OutlierModel) -> Array:
    """The posterior probability that each score of each curve is an outlier."""
    probabilities = np.zeros(len(values))
    for curve in range(len(offsets) - 1):
        # The last protected score anchors the walk; those before it have no further bearing.
        first, stop = offsets[curve] + max(model.protect_first - 1, 0), offsets[curve + 1]
        if first < stop:
            _posterior(values[first:stop], model, probabilities[first:stop])
    return probabilities


@helper
def _posterior(scores: Array, model: OutlierModel, probabilities: Array) -> None:
    count, anchored = len(scores), model.protect_first > 0
    peak, sharpness = -math.log(model.walk_variance) / 2, 1 / (2 * model.walk_variance)
    odds = math.log((1 - model.prior) / model.prior) + math.log(model.variance) / 2
    # forward[i]: log probability of the scores so far with i on the walk, relative to all of them
    # being outliers. arrival[i] is the same before score i's own prior and outlier density.
    forward, arrival, highest = np.empty(count), np.empty(count), np.empty(count)
    reach = np.empty(count, np.int64)
    for at in range(count):
        largest = 0.0 if anchored and at == 0 else -np.inf if anchored else -(scores[at] ** 2) / 2
        total, earlier = 1.0, at
        while earlier > 0 and highest[earlier - 1] + peak > largest - _NEGLIGIBLE:
            earlier -= 1
            term = forward[earlier] + peak - sharpness * (scores[at] - scores[earlier]) ** 2
            if term > largest:
                total = (
                    1.0 if term > largest + _NEGLIGIBLE else total * math.exp(largest - term) + 1
                )
                largest = term
            else:
                total += math.exp(term - largest)
        reach[at], arrival[at] = earlier, largest + math.log(total)
        forward[at] = arrival[at] + odds + (scores[at] - model.mean) ** 2 / (2 * model.variance)
        highest[at] = max(forward[at], highest[at - 1]) if at else forward[at]

    # Backward: each score's probability of being the walk's last flows to its predecessors.
    largest = highest[-1] if anchored else max(highest[-1], 0.0)
    total = 0.0 if anchored else math.exp(-largest)
    on_walk = np.zeros(count)
    for at in range(count):
        if forward[at] > largest - _NEGLIGIBLE:
            on_walk[at] = math.exp(forward[at] - largest)
            total += on_walk[at]
    for at in range(count - 1, 0 if anchored else -1, -1):
        for earlier in range(reach[at], at):
            term = forward[earlier] + peak - sharpness * (scores[at] - scores[earlier]) ** 2
            on_walk[earlier] += on_walk[at] * math.exp(term - arrival[at])
        probabilities[at] = min(max(1 - on_walk[at] / total, 0.0), 1.0)

"""Tell the sharp start of a new piece from outliers, which the random walk cannot.

After an outlier the curve resumes where it was. After a transition, the next scores are still
displaced: the same way or, if the new piece is steep, already the other way.
"""

import math

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array

_BEFORE, _AFTER = 10, 10  # kept scores compared on either side
_CLEAR_ERRORS = 3.0
_BEND_PER_SIGMA = math.sqrt(12 / math.pi)  # the mean absolute second difference of Gaussian noise


@kernel
def protect_onsets(values: Array, offsets: Array, threshold: float, probabilities: Array) -> None:
    """Set the outlier probability to 0 in each run above `threshold` that starts a change.

    `values` are raw: ranks shrink just the extreme scores that show a change.
    """
    for curve in range(len(offsets) - 1):
        first, stop = offsets[curve], offsets[curve + 1]
        kept, places, count = np.empty(stop - first), np.empty(stop - first, np.int64), 0
        for at in range(first, stop):
            kept[count], places[count] = values[at], at
            count += probabilities[at] <= threshold
        bends = 0.0
        for at in range(2, count):
            bends += abs(kept[at] - 2 * kept[at - 1] + kept[at - 2])
        noise = bends / _BEND_PER_SIGMA / (count - 2) if count > _BEFORE else np.inf
        for at in range(1, count):
            start, end = places[at - 1] + 1, places[at]
            if start == end:
                continue
            before, after = kept[max(at - _BEFORE, 0) : at], kept[at : min(at + _AFTER, count)]
            if _displaced(before, after, noise):
                for removed in range(start, end):
                    probabilities[removed] = 0


@helper
def _displaced(before: Array, after: Array, noise: float) -> bool:
    """Whether the first one, two... scores `after` lie clearly off the level `before`."""
    shift = total = 0.0
    for score in before:
        shift += score - before[0]  # exactly 0 in a curve of ties, which has no noise either
    level = before[0] + shift / len(before)
    for count in range(1, len(after) + 1):
        total += after[count - 1] - level
        if abs(total) / count > _CLEAR_ERRORS * noise * math.sqrt(1 / count + 1 / len(before)):
            return True
    return False

"""The rank-based inverse normal transform."""

import numpy as np
from scipy.special import ndtri

from lcfit.numerics.jit import kernel
from lcfit.numerics.ragged import Array


def rank_normalize(values: Array) -> None:
    """Replace each value with Φ⁻¹(midrank / (N + 1)), in place."""
    order, ordered = np.argsort(values), np.sort(values)
    _to_quantiles(ordered)
    values[order] = ndtri(ordered, out=ordered)


@kernel
def _to_quantiles(ordered: Array) -> None:
    first = 0
    while first < len(ordered):
        stop = first + 1
        while stop < len(ordered) and ordered[stop] == ordered[first]:
            stop += 1
        for tied in range(first, stop):
            ordered[tied] = (first + 1 + stop) / 2 / (len(ordered) + 1)
        first = stop


@kernel
def count_distinct(values: Array, limit: int) -> int:
    """The number of distinct values, counting no further than `limit`."""
    found, count = np.empty(limit), 0
    for value in values:
        new = True
        for known in range(count):
            new &= found[known] != value
        if new:
            found[count] = value
            count += 1
            if count == limit:
                break
    return count

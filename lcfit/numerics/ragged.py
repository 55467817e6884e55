"""Curves of differing lengths, end to end in one array."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]

LARGEST_SCORE = 1e100  # `a` can be 1e80 times a score, and `sse` is a square


_SUMMED = 1 << 20


@dataclass(frozen=True)
class Ragged:
    """Curve i is `values[offsets[i]:offsets[i + 1]]`: finite float64, in order of practice.

    `times` holds each value's trial number, increasing within a curve; None means 1, 2, 3...
    """

    values: Array
    offsets: Array
    times: Array | None = None

    @classmethod
    def of(cls, curves: Iterable[ArrayLike]) -> Ragged:
        """From a list of curves, or a matrix with one in each row."""
        arrays = [np.asarray(curve, np.float64) for curve in curves]
        return cls(np.concatenate([np.empty(0), *arrays]), offsets_of([len(a) for a in arrays]))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def curve(self, index: int) -> Array:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def __getitem__(self, curves: slice | Array) -> Ragged:
        """Some of the curves: a view for a slice, a copy for indices or a mask."""
        rows: slice | Array
        if isinstance(curves, slice):
            first, last, _ = curves.indices(len(self))
            rows = slice(self.offsets[first], self.offsets[last])
            offsets = self.offsets[first : last + 1] - self.offsets[first]
        else:
            lengths = self.lengths[curves]
            rows, offsets = ranges(self.offsets[:-1][curves], lengths), offsets_of(lengths)
        return Ragged(self.values[rows], offsets, None if self.times is None else self.times[rows])

    def opening(self, lengths: Array, curves: Array | slice = slice(None)) -> Ragged:
        """A copy of `curves`, each cut to its length."""
        rows = ranges(self.offsets[:-1][curves], lengths)
        times = None if self.times is None else self.times[rows]
        return Ragged(self.values[rows], offsets_of(lengths), times)

    def up_to(self, limits: Array) -> Ragged:
        """The values that are no more than their curve's limit."""
        inside = self.values <= limits.repeat(self.lengths)
        return Ragged(self.values[inside], offsets_of(sums(inside, self.offsets)))


def offsets_of(lengths: ArrayLike) -> Array:
    """Where each run of these lengths starts, and then where the last ends."""
    lengths = np.asarray(lengths).ravel()
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(dtype=np.int64, out=offsets[1:])
    return offsets


def ranges(starts: Array | int, lengths: Array) -> Array:
    """`arange(start, start + length)` for each pair, end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + (starts - offsets[:-1]).repeat(lengths)


def sums(values: Array, offsets: Array) -> Array:
    """The sum of each curve's values; 0 for an empty curve. Booleans are counted."""
    totals = np.zeros(len(offsets) - 1, np.int64 if values.dtype.kind in "biu" else np.float64)
    # reduceat casts all of its input at once.
    many = len(values) > _SUMMED
    for batch in batches(np.diff(offsets), _SUMMED) if many else [slice(0, len(totals))]:
        edges = offsets[batch.start : batch.stop + 1]
        filled = edges[1:] > edges[:-1]
        totals[batch][filled] = np.add.reduceat(
            values[edges[0] : edges[-1]], edges[:-1][filled] - edges[0], dtype=totals.dtype
        )
    return totals


def batches(costs: ArrayLike, budget: float) -> list[slice]:
    """Runs of neighbours whose costs add up to about `budget`. They never depend on `--jobs`."""
    before = offsets_of(np.ceil(costs))[:-1] // budget
    if len(before) and not before[-1]:
        return [slice(0, len(before))]
    edges = [*np.flatnonzero(np.diff(before, prepend=-1)).tolist(), len(before)]
    return [slice(first, last) for first, last in pairwise(edges)]

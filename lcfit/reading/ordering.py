"""Rows in order of practice within each curve, and their trial numbers."""

from collections.abc import Sequence
from math import prod

import numpy as np

from lcfit.numerics.ragged import Array, batches, offsets_of, ranges, sums

# Very uneven: count and trial, each scaled to 0..1, differ somewhere by more.
UNEVEN_GAP = 0.25
_BATCH_ROWS = 1 << 18


def sort_order(keys: Sequence[Array]) -> Array | None:
    """The stable order by these keys, outermost first, as int32; None if they are in it."""
    in_order = keys[-1][1:] >= keys[-1][:-1]
    for key in reversed(keys[:-1]):
        in_order &= key[1:] == key[:-1]
        in_order |= key[1:] > key[:-1]
    if in_order.all():
        return None
    size = len(keys[0])
    starts = np.flatnonzero(changes(keys[:1]))
    in_order[starts[1:] - 1] = True
    if in_order.all() and len(np.unique(keys[0][starts])) == len(starts):
        # Only whole runs are out of place, as when p10 comes after p9.
        runs = np.argsort(keys[0][starts])
        return counting_from(starts[runs], np.diff(starts, append=size)[runs])
    del starts, in_order
    whole = all(key.dtype.kind == "i" for key in keys)
    spans = [int(key.max()) - int(key.min()) + 1 for key in keys] if whole else []
    if not whole or prod(spans) * size > np.iinfo(np.int64).max:
        return np.lexsort(keys[::-1]).astype(np.int32)
    # Sorting one number that packs the keys and the row is several times faster, and in place.
    packed = np.zeros(size, np.int64)
    for key, span in zip(keys, spans, strict=True):
        packed *= span
        packed += key
        packed -= key.min()
    packed *= size
    packed += np.arange(size, dtype=np.int32)
    packed.sort()
    packed %= size
    return packed.astype(np.int32)


def arranged(values: Array, order: Array | None) -> Array:
    return values if order is None else values[order]


def changes(keys: Sequence[Array]) -> Array:
    """A mask of the first row, and of each that differs from the one before in any key."""
    changed = np.zeros(len(keys[0]), bool)
    changed[:1] = True
    for key in keys:
        changed[1:] |= key[1:] != key[:-1]
    return changed


def running_numbers(person: Array, counters: Sequence[Array], placed: Array) -> Array:
    """1, 2, 3... through each person's distinct counters; 0 for rows that are not `placed`."""
    keys = [key[placed] for key in (person, *counters)]
    order = sort_order(keys)
    keys = [arranged(key, order) for key in keys]
    count = np.cumsum(changes(keys), dtype=np.int32)
    count -= np.maximum.accumulate(np.where(changes(keys[:1]), count, 0)) - 1
    numbers = np.zeros(len(person), np.int32)
    numbers[arranged(np.flatnonzero(placed), order)] = count
    return numbers


def counting_from(starts: Array, lengths: Array) -> Array:
    """As `ranges`, but int32 and in batches, for a sixth of the memory."""
    counts, offsets = np.empty(lengths.sum(), np.int32), offsets_of(lengths)
    for batch in batches(lengths, _BATCH_ROWS):
        counts[offsets[batch.start] : offsets[batch.stop]] = ranges(starts[batch], lengths[batch])
    return counts


def uneven(trial: Array, offsets: Array) -> Array:
    """For each curve, whether its ascending trial numbers are very unevenly spaced."""
    found = np.zeros(len(offsets) - 1, bool)
    for batch in batches(np.diff(offsets), _BATCH_ROWS):
        edges = offsets[batch.start : batch.stop + 1]
        own, edges = trial[edges[0] : edges[-1]], edges - edges[0]
        skips = np.flatnonzero(np.diff(own) != 1) + 1
        if not len(skips) or np.isin(skips, edges).all():
            continue
        lengths = np.diff(edges)
        first, last = (
            own.take(at, mode="clip").astype(float) for at in (edges[:-1], edges[1:] - 1)
        )
        count = ranges(0, lengths) / np.repeat(np.maximum(lengths - 1, 1), lengths)
        span = np.repeat(last - first, lengths)
        gap = np.abs(own - np.repeat(first, lengths) - count * span)
        found[batch] = sums(gap > UNEVEN_GAP * span, edges) > 0
    return found

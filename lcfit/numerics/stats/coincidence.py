"""Whether transitions fall on something else more often than chance would have them."""

from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc

from lcfit.numerics.ragged import Array, batches, offsets_of, ranges, sums

_ALPHA, _ALPHA_OF_MANY = 0.05, 0.01
_ENRICHED = 2.0  # times chance: then a coincidence is more likely real than not
_RADII = (2, 10, 25)  # in steps of trial
_SURROUNDINGS = 10  # radii
_PILED, _FEWEST_PILED = 3.0, 3
_BATCH_MARKS = 1 << 15


def meetings(marks: Array, windows: Array, rooms: Array) -> tuple[Array, Array]:
    """Whether each window holds a mark, and the chance of that were it anywhere in its room.

    `marks` ascend. Windows and rooms are [first or last, transition], in the same positions.
    """
    hit = np.searchsorted(marks, windows[1], "right") > np.searchsorted(marks, windows[0])
    width = windows[1] - windows[0] + 1
    first, last = np.minimum(rooms[0], windows[0]), np.maximum(rooms[1], windows[1])
    begin, end = np.searchsorted(marks, first), np.searchsorted(marks, last, "right")
    # Each mark is held from `width` starts, less those that the mark before is held from too.
    covered = np.zeros(len(width))
    free, counts = np.append(0, marks[:-1] + 1), end - begin
    for own in batches(counts, _BATCH_MARKS):
        at = ranges(begin[own], counts[own])
        lowest, highest, reach = (v[own].repeat(counts[own]) for v in (first, last, width))
        latest = np.minimum(marks[at], highest - reach + 1)
        earliest = np.maximum(np.maximum(marks[at] - reach + 1, free[at]), lowest)
        covered[own] = sums((latest - earliest + 1).clip(min=0), offsets_of(counts[own]))
    return hit, covered / (last - first - width + 2)


def beyond_chance(hits: Array, chances: Array) -> tuple[Array, Array]:
    """Of [candidate, transition], the hits of candidates that are hit clearly more than by chance.

    Also gives the hits that chance would give each. A hit that is likely anyway does not count.
    Candidates share the level of the test, and those with the same record count as one.
    """
    telling = (chances > 0) & (chances * _ENRICHED <= 1)
    counts, found = telling.sum(axis=1), (hits & telling).sum(axis=1)
    expected = (chances * telling).sum(axis=1)
    tried = len(set(zip(counts[counts > 0], expected[counts > 0], strict=True)))
    # The binomial's tail bounds that of unequal chances (Hoeffding, 1956).
    tails = bdtrc(found - 1, counts, expected / counts.clip(min=1))
    level = np.maximum(_ALPHA / counts.clip(min=1), _ALPHA_OF_MANY) / max(tried, 1)
    return hits & telling & ((tails <= level) & (found >= _ENRICHED * expected))[:, None], expected


class Pile(NamedTuple):
    """The indices of transitions at about one trial, and how many its surroundings suggest."""

    members: Array
    expected: float


def piles(trials: Array, step: float, room: tuple[float, float], fewest: float) -> list[Pile]:
    """Where at least `fewest` transitions gather, far more densely than they do on either side.

    `room` is the first and last trial at which there could be one.
    """
    left, found = np.argsort(trials, kind="stable"), []
    while len(left) >= max(fewest, _FEWEST_PILED):
        own, best = trials[left], (_ALPHA_OF_MANY, 0, 0, 0.0)
        centres = np.unique(own)
        for radius in _RADII:
            spans = []
            for reach in (radius * step, _SURROUNDINGS * radius * step):
                low, high = (centres - reach).clip(*room), (centres + reach).clip(*room)
                ends = np.searchsorted(own, low), np.searchsorted(own, high, "right")
                spans.append((*ends, high - low + step))
            (begin, end, near), (outer_begin, outer_end, wide) = spans
            inside, around = end - begin, outer_end - outer_begin
            expected = (around - inside) * near / (wide - near).clip(min=step)
            # One of them chose the centre, and is no evidence for it.
            tails = bdtrc(inside - 2, around - 1, near / wide) * len(centres) * len(_RADII)
            tails[(inside < max(fewest, _FEWEST_PILED)) | (inside < _PILED * expected)] = 1
            at = np.lexsort([-inside, tails])[0]
            if tails[at] < best[0]:
                best = tails[at], begin[at], end[at], expected[at]
        if best[1] == best[2]:
            break
        found.append(Pile(left[best[1] : best[2]], float(best[3])))
        left = np.delete(left, slice(*best[1:3]))
    return sorted(found, key=lambda pile: trials[pile.members[0]])

"""Quantiles of each curve's fan of paths, which are its own blend of draws that all curves share.

A quantile moves little from one step or curve to the next, so it is found by walking from a guess,
which is quicker than sorting. The guess decides only how long the walk is.
"""

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.ragged import Array

# Paths are held as whole numbers up to this, since the least of many floats does not vectorize.
_LARGEST = 1 << 28


def fans(
    spread: Array, normal: Array, size: Array, later: Array, ranks: Array, goal: Array, side: float
) -> tuple[Array, Array]:
    """Of the paths `spread[curve, step] * normal[path] + size[curve] * later[step, path]`.

    Gives those of these `ranks`, as [curve, step, rank]; and the share that have by then been at
    or beyond `goal[curve, step]`, above it if `side` is 1 and below if -1. With 0 that is skipped.
    """
    grain = float(max(np.abs(normal).max(), np.abs(later).max())) / _LARGEST
    total = spread + np.abs(size)[:, None]
    total[total == 0] = 1
    weights = np.stack([spread / total, size[:, None] / total], axis=-1).astype(np.float32)
    found, reached = np.zeros((*spread.shape, len(ranks)), np.int64), np.zeros(spread.shape)
    normal, later = ((own / grain).astype(np.float32) for own in (normal, later))
    order, bars = np.argsort(weights[:, -1, 1]), side * goal / (grain * total)
    _fans(np.nan_to_num(weights), normal, later, ranks, order, bars, float(side), found, reached)
    return found * (grain * total[..., None]), reached


@kernel
def _fans(
    weights: Array,
    normal: Array,
    later: Array,
    ranks: Array,
    order: Array,
    bars: Array,
    side: float,
    found: Array,
    reached: Array,
) -> None:
    paths, there = np.empty(len(normal), np.int32), np.empty(len(normal), np.int32)
    for turn in range(len(order)):
        curve = order[turn]
        own, other = found[curve], found[order[max(turn - 1, 0)]]
        for step in range(len(later)):
            spread, size, added = weights[curve, step, 0], weights[curve, step, 1], later[step]
            for path in range(len(paths)):
                paths[path] = np.int32(spread * normal[path] + size * added[path])
            for at in range(len(ranks)):
                guess = other[step, at]
                if step:
                    guess += own[step - 1, at] - (other[step - 1, at] if turn else 0)
                own[step, at] = _of_rank(paths, ranks[at], guess)
            if side:
                count, bar = 0, bars[curve, step]
                for path in range(len(paths)):
                    there[path] = (side * paths[path] >= bar) | ((step > 0) & (there[path] > 0))
                    count += there[path]
                reached[curve, step] = count / len(paths)


@helper
def _of_rank(paths: Array, rank: int, guess: int) -> int:
    """The path that would be at `rank` were they sorted. Going down is going up among ~paths."""
    flip = 0
    count, following = _passed(paths, flip, guess)
    if count > rank:
        flip, rank = -1, len(paths) - 1 - rank
        count, following = _passed(paths, flip, ~guess - 1)
    while count < rank:
        count, beyond = _passed(paths, flip, following)
        if count <= rank:
            following = beyond
    return following ^ flip


@helper
def _passed(paths: Array, flip: int, bar: int) -> tuple[int, int]:
    """How many of `paths ^ flip` are at most `bar`, and the least of the others."""
    count, least = np.int32(0), np.uint32(0xFFFFFFFF)
    for path in range(len(paths)):
        gap = np.int32((paths[path] ^ flip) - bar - 1)
        count = np.int32(count + (gap < 0))
        least = min(least, np.uint32(gap))
    return int(count), bar + 1 + int(least)

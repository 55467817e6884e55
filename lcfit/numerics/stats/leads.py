"""What happens where one piece gives way to the next."""

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import Array

HORIZON = 1_000_000
"""A piece that is not ahead this many trials after its transition never is."""

# Every one of the first trials is tried. After them the two shapes change slowly, so steps grow.
_LAGS = np.concatenate([np.arange(128), np.geomspace(128, HORIZON, 128).round()])


def lead(old: Array, new: Array, elapsed: Array, lag: Array | float) -> Array:
    """The new piece less the old one's extension, `lag` trials after the new one's first score.

    `elapsed` is the time from the old piece's first score to the new one's.
    """
    return evaluate(new, 1 + lag) - evaluate(old, 1 + elapsed + lag)


def trials_to_surpass(old: Array, new: Array, elapsed: Array, sign: Array) -> Array:
    """The first whole lag at which `sign` times the lead is positive; -1 if there is none."""

    def ahead(which: Array, lag: Array | float) -> Array:
        return sign[which] * lead(old.take(which), new.take(which), elapsed[which], lag) > 0

    behind, first = np.full((2, len(old)), -1.0)
    waiting = np.arange(len(old))
    for lag in _LAGS:
        passed = ahead(waiting, lag)
        first[waiting[passed]] = lag
        waiting = waiting[~passed]
        behind[waiting] = lag
    while len(wide := np.flatnonzero(first - behind > 1)):
        middle = (behind[wide] + first[wide]) // 2
        passed = ahead(wide, middle)
        first[wide[passed]], behind[wide[~passed]] = middle[passed], middle[~passed]
    return first.astype(np.int64)


def centred_excess(
    values: Array, origins: Array, pieces: Array, subsets: list[Array], radius: int
) -> tuple[Array, Array]:
    """Windows about transitions, each less the mean window at its position that holds none.

    `origins` is where each piece's curve starts in `values`, and no piece after a curve's first,
    or before its last, is shorter than `radius`. Each subset indexes pieces that follow a
    transition. Gives each subset's summed windows, from `radius` scores before to `radius` after,
    and how many were summed: those with no match are left out.
    """
    starts, stops = pieces["start"].astype(np.int64), pieces["stop"].astype(np.int64)
    positions = np.unique(starts[starts > 0])
    inside = np.searchsorted(positions, [starts + radius, stops - radius + 1])
    matches, matched = _window_sums(values, origins, inside[0], inside[1], positions, radius)
    usable = matched > 0
    baseline = matches[usable] / matched[usable, None]
    totals, counts = np.zeros((len(subsets), 2 * radius)), np.zeros(len(subsets), np.int64)
    for index, subset in enumerate(subsets):
        own = np.searchsorted(positions, starts[subset])
        windows, found = _window_sums(values, origins[subset], own, own + 1, positions, radius)
        totals[index] = windows[usable].sum(axis=0) - found[usable] @ baseline
        counts[index] = found[usable].sum()
    return totals, counts


@kernel
def _window_sums(
    values: Array, origins: Array, lows: Array, highs: Array, positions: Array, radius: int
) -> tuple[Array, Array]:
    """Each origin adds a window to the sum for each of `positions[low:high]`."""
    totals, counts = np.zeros((len(positions), 2 * radius)), np.zeros(len(positions))
    for index in range(len(origins)):
        for slot in range(lows[index], highs[index]):
            total, window = totals[slot], values[origins[index] + positions[slot] - radius :]
            for offset in range(2 * radius):
                total[offset] += window[offset]
            counts[slot] += 1
    return totals, counts

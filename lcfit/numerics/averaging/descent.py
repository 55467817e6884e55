"""Minimize a smooth function of a few bounded parameters, by projected BFGS steps.

scipy's L-BFGS-B takes longer over its own steps than a small cohort's likelihood does, wakes BLAS
threads for each, and cannot start from a known curvature.
"""

from collections.abc import Callable

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.ragged import Array

_NUDGE = 1e-7
_STILL = 1e-13
_MOST_TRIES = 300
_ENOUGH = 1e-4  # of the fall that the slopes promise
_DAMPING = 0.2  # Powell's: one step leaves at least this share of the curvature along it


def descend(
    function: Callable[[Array], Array], start: Array, bounds: Array, curvature: Array, until: float
) -> tuple[Array, float]:
    """The lowest point found, and its value. `function` takes points in rows.

    `bounds` has a row of lows and one of highs. `curvature` is a guess at the Hessian, and is
    improved in place. The search ends when a step promises a fall of less than `until`.
    """
    nudges = _NUDGE * np.eye(len(start) + 1, len(start), -1)
    point, step = start, np.zeros(len(start))
    found = function(point + nudges)
    promised = _next_step(point, found, found, bounds, curvature, step)
    for _ in range(_MOST_TRIES):
        if not promised > until:
            break
        moved = point + step
        tried = function(moved + nudges)
        if (fall := found[0] - tried[0]) > _ENOUGH * promised:
            promised = _next_step(moved, found, tried, bounds, curvature, step)
            point, found = moved, tried
        else:
            share = max(0.1, promised / (promised - fall) / 2)  # the lowest point of a parabola
            step *= share
            promised *= share
    return point, float(found[0])


@kernel
def _next_step(
    point: Array, before: Array, after: Array, bounds: Array, curvature: Array, step: Array
) -> float:
    """Learn from the `step` that led to `point`, replace it, and return the fall it promises.

    `before` and `after` hold the function at either end of it, and then with each nudge.
    """
    size = len(point)
    slopes, change, expected = np.empty(size), np.empty(size), np.empty(size)
    met = foreseen = 0.0
    for row in range(size):
        slopes[row] = (after[row + 1] - after[0]) / _NUDGE
        change[row] = slopes[row] - (before[row + 1] - before[0]) / _NUDGE
        expected[row] = 0.0
        for column in range(size):
            expected[row] += curvature[row, column] * step[column]
        met += change[row] * step[row]
        foreseen += expected[row] * step[row]
    if foreseen > 0:
        if met < _DAMPING * foreseen:
            trust = (1 - _DAMPING) * foreseen / (foreseen - met)
            met = _DAMPING * foreseen
            for row in range(size):
                change[row] = trust * change[row] + (1 - trust) * expected[row]
        for row in range(size):
            for column in range(size):
                curvature[row, column] += change[row] * change[column] / met
                curvature[row, column] -= expected[row] * expected[column] / foreseen

    # The lowest point of the quadratic within the bounds, a coordinate at a time.
    for row in range(size):
        step[row] = 0.0
    for _ in range(100):
        moved = 0.0
        for row in range(size):
            slope = slopes[row]
            for column in range(size):
                slope += curvature[row, column] * step[column]
            wanted = point[row] + step[row] - slope / curvature[row, row]
            new = min(max(wanted, bounds[0, row]), bounds[1, row]) - point[row]
            moved, step[row] = max(moved, abs(new - step[row])), new
        if moved < _STILL:
            break
    promised = 0.0
    for row in range(size):
        promised -= slopes[row] * step[row]
    return promised

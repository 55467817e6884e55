"""The shapes that a piece may take, before its scores are seen."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from lcfit.numerics.models import Model
from lcfit.numerics.ragged import Array

LANES = 16
"""Hypotheses for each start: a shape, and a width for the priors of its jump and rise."""

_SATURATING = 0.3  # power4 takes an exponential's shape for this pace

# Each later lane: its shape, from 0 (nearly done in five scores) to 1 (nearly a straight line),
# and the widths of its priors for the jump and the rise: 0 is typical, 1 large and 2 huge.
_TYPICAL = [(pace, 0, 0) for pace in np.linspace(0, 1, 8)]
_LARGE = [(0.2, 1, 1), (0.9, 1, 1), (0.5, 0, 1), (_SATURATING, 0, 1)]
_HUGE = [(0.15, 2, 2), (_SATURATING, 2, 2), (0.5, 0, 2), (_SATURATING, 0, 2)]
PACE, JUMP_WIDTH, RISE_WIDTH = map(np.array, zip(*_TYPICAL, *_LARGE, *_HUGE, strict=True))

USUAL_SPAN = 500
"""The slow shapes are for a curve this long, and are stretched to a longer or shorter one."""

# Each model's (-c, d, r) from the steepest to the slowest. Others lie between, in the logarithm.
_PATHS: dict[str, tuple[Sequence[float], ...]] = {
    "power4": ([1.5, 0.4, 0.5, 0.15, 0.3], [1, 1, 6, 8, 150], [0] * 5),
    "power3": ([1.8, 0.9, 0.45, 0.15, 0.01], [0] * 5, [0] * 5),
    "exponential": ([0] * 5, [0] * 5, [0.5, 0.12, 0.03, 0.008, 0.001]),
    "apex": ([1.2, 0.6, 0.3, 0.05, 0.01], [0] * 5, [0.1, 0.01, 0.03, 0.01, 0.001]),
}

# A first piece stands for every smooth curve, so its shapes must leave none out. One path will do
# where a model has one shape parameter. The others' are listed, as (-c, d or r, pace).
_FIRST = {
    "power4": [
        *[(1.5, 0.7, 0), (0.9, 1, 0), (0.4, 0.7, 0), (0.08, 1, 0), (1.3, 5, 0.2), (0.5, 5, 0.2)],
        *[(0.1, 8, 0.3), (0.7, 20, 0.5), (0.1, 40, 0.6), (0.3, 150, 0.9)],
        *[(8, 50, 0.2), (8, 130, 0.4), (8, 320, 0.6), (8, 800, 0.8), (8, 2400, 1)],
    ],
    # Its slope is not t^(c - 1) exp(-r t) once r t passes -c, so these also go between the two.
    "apex": [
        *[(1.3, 0.02, 0), (0.7, 0.03, 0), (0.6, 0.001, 0), (0.2, 0.03, 0), (0.1, 0.002, 0.5)],
        *[
            (-0.3, 0.1, 0),
            (-0.3, 0.03, 0.1),
            (-0.2, 0.008, 0.3),
            (-0.6, 0.06, 0.1),
            (-0.6, 0.02, 0.3),
        ],
        *[(-0.5, 0.004, 0.7), (0, 0.12, 0.2), (0, 0.04, 0.4), (0, 0.012, 0.7), (0, 0.004, 1)],
    ],
}


@cache
def bank(model: Model) -> Array:
    """[first or later piece, (c, d, r, pace), lane]. The first's last lane is a straight line."""

    def along(pace: Array) -> Array:
        power, delay, rate = (
            np.exp(np.interp(pace, np.linspace(0, 1, len(path)), np.log(path)))
            if any(path)
            else 0 * pace
            for path in _PATHS[model.name]
        )
        return np.array([-power, delay, rate, pace])

    first, later = along(np.linspace(0, 1, LANES - 1)), along(PACE)
    if model.name in _FIRST:
        first[[0, 2 if model.r[1] else 1, 3]] = np.transpose(_FIRST[model.name]) * [[-1], [1], [1]]
    if model.name == "power4":
        later[:2, PACE == _SATURATING] = first[:2, [-5]]
    return np.array([np.pad(first, [(0, 0), (0, 1)]), later])

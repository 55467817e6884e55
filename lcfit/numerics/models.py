"""The four models, as bounds on one formula: f(t) = u - a exp(-r t) (t + d)^c."""

from typing import NamedTuple

import numpy as np

from lcfit.numerics.ragged import Array

SHAPE_PARAMETERS = ("c", "d", "r")
PARAMETERS = ("u", "a", *SHAPE_PARAMETERS)

PIECE = np.dtype(
    [(name, np.int32) for name in ("curve", "n_pieces", "piece", "start", "stop")]
    + [(name, np.float64) for name in (*PARAMETERS, "sse")]
    + [("asymptote_identified", np.bool_)],
    align=True,
)
"""One fitted piece. `curve` indexes the curves searched, and `piece` counts from 1. The piece
covers `scores[start:stop]` of its curve, with t = 1 at `start`."""


class Model(NamedTuple):
    """Lowest and highest value of each nonlinear parameter. At most one of d and r is free."""

    name: str
    c: tuple[float, float] = (0.0, 0.0)
    d: tuple[float, float] = (0.0, 0.0)
    r: tuple[float, float] = (0.0, 0.0)

    @property
    def n_parameters(self) -> int:
        """For one piece, with u and a. It is also the fewest scores that can be fitted."""
        return 2 + sum(low < high for low, high in (self.c, self.d, self.r))


_POWER = (-20.0, -0.001)
_DELAY = (0.001, 10_000.0)
_RATE = (1e-7, 10.0)  # from a straight line over the longest curve, to a step after the first score

MODELS = {
    model.name: model
    for model in (
        Model("power4", c=_POWER, d=_DELAY),
        Model("power3", c=_POWER),
        Model("exponential", r=_RATE),
        Model("apex", c=_POWER, r=_RATE),
    )
}


def record_count(most: Array) -> Array:
    """The PIECE records in a curve's fits with 1, 2... `most` pieces."""
    return most * (most + 1) // 2


def evaluate(pieces: Array, time: Array | float) -> Array:
    """f(t) for pieces with fields u, a, c, d and r, which broadcast against `time`."""
    shape = np.exp(pieces["c"] * np.log(time + pieces["d"]) - pieces["r"] * time)
    return pieces["u"] - pieces["a"] * shape

"""The shape bank: a few values of (c, d, r) that come close to every shape a model can take.

For a fixed shape g the model is linear, and a window's squared error is its total sum of squares
less cov(g, y)² / var(g). As t restarts in each window, g is the same for all of them, and is
tabulated once. Both g and y are kept as Helmert increments,

    (value - mean of the i values before it) * sqrt(i / (i + 1)),

whose products add up to the centred sums. So a longer window costs one more multiply-add for each
shape, and nothing large is ever subtracted, which is why float32 is enough.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from lcfit.numerics.elementary import aligned
from lcfit.numerics.models import Model
from lcfit.numerics.ragged import Array

SHAPE_GROUP = 8
"""The leading parts of a bank that scans use are multiples of this."""

SHAPES = 128  # a power of two: a shape's number rides in a float's last bits
UNEVEN_SHAPES = 64  # these cost more, as no two starts share their increments
LEAST_SLACK = 5e-5  # the grid that slack is measured on resolves no less

_MOST_KNOWN_TIMES = 4096
_UNEVEN_MARGIN = 5  # slack is measured on even time; gaps have taken up to 4 times as much
_GRID_POINTS = {1: 600, 2: 48}  # candidates along each nonlinear parameter, by their number
_PROBE_LENGTHS = 4
_PROBE_POINTS = 32
_TABULATED_TOGETHER = 16  # shapes; all at once would take much memory for a long curve


class EvenBank(NamedTuple):
    """Shapes at t = 1, 2, 3..., in order of usefulness, so that any leading part is a bank too.

    Row i of each table is for a window's score i, counted from 0.
    """

    bounds: Array  # (3, 2): lowest and highest c, d and r
    shapes: Array  # (3, SHAPES): c, d and r
    slack: Array  # [k]: the share of a window's signal that the first k + 1 shapes may miss
    reach: Array  # [groups - 1, shape]: sqrt(1 + the slack where this shape is the nearest)
    weights: Array  # (scores,): 1 / sqrt(i (i + 1))
    increments: Array  # (scores, SHAPES), float32
    inverse_norms: Array  # the same: 1 / sqrt(centred sum of squares so far)
    means: Array  # the same: the mean so far, of the shape scaled to start at 1


class UnevenBank(NamedTuple):
    """Shapes for any times. Each scan works out their increments as it goes."""

    bounds: Array
    shapes: Array
    slack: Array
    weights: Array
    known: Array  # (times, UNEVEN_SHAPES), float32: each shape less 1 at whole t, to spare an exp


type Bank = EvenBank | UnevenBank


def even_bank(model: Model, shortest: int, longest: int) -> EvenBank:
    """For windows of these lengths at t = 1, 2, 3... Similar lengths share one bank."""
    return _even_bank(model, *_round_outward(shortest, longest))


def uneven_bank(model: Model, shortest: float, longest: float, scores: int) -> UnevenBank:
    """For windows that span these times and hold up to `scores`."""
    bank = _uneven_bank(model, *_round_outward(shortest, longest))
    return bank._replace(weights=_weights(scores))


def _round_outward(shortest: float, longest: float) -> tuple[int, int]:
    longest = 1 << max(3, math.ceil(math.log2(longest)))
    return int(min(max(shortest, 4), longest // 2)), longest


@lru_cache(maxsize=32)
def _even_bank(model: Model, shortest: int, longest: int) -> EvenBank:
    bounds, shapes, slack, reach = _choose_shapes(model, shortest, longest, SHAPES)
    increments, inverse_norms, means = aligned(3 * longest * SHAPES).reshape(3, longest, SHAPES)
    seen, weights = np.arange(longest)[:, None], _weights(longest)
    for first in range(0, SHAPES, _TABULATED_TOGETHER):
        group = slice(first, first + _TABULATED_TOGETHER)
        values = _values(shapes[:, group], seen)
        sums = values.cumsum(axis=0)
        increments[:, group] = steps = (values * (seen + 1) - sums) * weights[:, None]
        inverse_norms[:, group] = 1 / np.sqrt((steps**2).cumsum(axis=0) + 1e-30)
        means[:, group] = 1 + sums / (seen + 1)
    return EvenBank(bounds, shapes, slack, reach, weights, increments, inverse_norms, means)


@lru_cache(maxsize=256)
def _uneven_bank(model: Model, shortest: int, longest: int) -> UnevenBank:
    bounds, shapes, slack, _ = _choose_shapes(model, shortest, longest, UNEVEN_SHAPES)
    times = np.arange(min(longest, _MOST_KNOWN_TIMES))
    known = aligned(len(times) * UNEVEN_SHAPES).reshape(len(times), UNEVEN_SHAPES)
    known[:] = _values(shapes, times[:, None])
    return UnevenBank(bounds, shapes, slack * _UNEVEN_MARGIN, np.empty(0), known)


def _weights(scores: int) -> Array:
    seen = np.arange(scores, dtype=np.float64).clip(min=1)
    return (seen * (seen + 1)) ** -0.5


def _choose_shapes(
    model: Model, shortest: int, longest: int, most: int
) -> tuple[Array, Array, Array, Array]:
    """Pick shapes one by one, each the least correlated with those so far at some length.

    Returns a bank's bounds, shapes, slack and reach.
    """
    candidates = _candidates(model, longest)
    lengths = np.geomspace(shortest, longest, _PROBE_LENGTHS)
    directions = np.stack([_directions(candidates, length) for length in lengths])
    missed = np.ones((len(lengths), candidates.shape[1]), np.float32)
    nearest = np.zeros(missed.shape, np.intp)
    own_slack = np.full((most // SHAPE_GROUP, most), LEAST_SLACK, np.float32)
    chosen: list[int] = []
    slack, worst = [], 0
    while len(chosen) < most:
        distance = 1 - np.einsum("lpc,lp->lc", directions, directions[:, :, worst]) ** 2
        nearest[distance < missed] = len(chosen)
        np.minimum(missed, distance, out=missed)
        chosen.append(worst)
        worst = int(missed.max(axis=0).argmax())
        slack.append(max(float(missed.max()), LEAST_SLACK))
        if len(chosen) % SHAPE_GROUP == 0:
            group = len(chosen) // SHAPE_GROUP - 1
            np.maximum.at(own_slack[group], nearest.ravel(), missed.ravel())
    bounds, shapes = np.array([model.c, model.d, model.r]), candidates[:, chosen].copy()
    return bounds, shapes, np.array(slack), np.sqrt(1 + own_slack)


def _candidates(model: Model, longest: int) -> Array:
    """A grid over the model's bounds, densest where the shape changes most."""
    points = _GRID_POINTS[model.n_parameters - 2]
    axes = []
    for (low, high), offset in ((model.c, -0.1), (model.d, 1.0), (model.r, 0.1 / longest)):
        axis = np.geomspace(low + offset, high + offset, points if low < high else 1) - offset
        axes.append(axis.clip(low, high))
    return np.stack([grid.ravel() for grid in np.meshgrid(*axes)])


def _values(shapes: Array, elapsed: Array) -> Array:
    """Each shape, scaled to start at 1, less 1."""
    power, delay, rate = shapes
    return np.expm1(power * np.log1p(elapsed / (1 + delay)) - rate * elapsed)


def _directions(shapes: Array, length: float) -> Array:
    """Each shape over a window as a centred unit vector, on points that thin out with time."""
    edges = np.geomspace(1, length + 1, _PROBE_POINTS + 1) - 1
    weights, elapsed = np.diff(edges)[:, None], ((edges[:-1] + edges[1:]) / 2).astype(int)[:, None]
    values = _values(shapes, elapsed)
    values = (values - (weights * values).sum(axis=0) / length) * np.sqrt(weights)
    return (values / np.linalg.norm(values, axis=0)).astype(np.float32)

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

from lcfit.numerics.elementary import aligned, bits, exp, from_bits, log
from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.models import Model
from lcfit.numerics.ragged import Array

SHAPE_GROUP = 8
"""Banks, and the leading parts of them that scans use, are multiples of this."""

_MOST_SHAPES = 128  # a power of two: a shape's number rides in a float's last bits
_MOST_UNEVEN_SHAPES = 64  # these are tabulated anew for every start
_MOST_KNOWN_TIMES = 4096
_UNEVEN_MARGIN = 5  # slack is measured on even time; gaps have taken up to 4 times as much
_ENOUGH = 1e-4  # stop adding shapes once none can miss more of a window's signal than this
_GRID_POINTS = {1: 600, 2: 48}  # candidates along each nonlinear parameter, by their number
_PROBE_LENGTHS = 4
_PROBE_POINTS = 32


class Bank(NamedTuple):
    """Shapes in order of usefulness, so that any leading part is a bank too.

    Row i of each table is for a window's score i, counted from 0. Where time is not `even`, the
    tables are scratch space that `scan_row` fills for one start.
    """

    bounds: Array  # (3, 2): lowest and highest c, d and r
    shapes: Array  # (3, shapes): c, d and r
    slack: Array  # [k]: the share of a window's signal that the first k + 1 shapes may miss
    reach: Array  # [groups - 1, shape]: sqrt(1 + the slack where this shape is the nearest)
    increments: Array  # (scores, shapes), float32
    inverse_norms: Array  # (scores, shapes), float32: 1 / sqrt(centred sum of squares so far)
    weights: Array  # (scores,): 1 / sqrt(i (i + 1))
    known: Array  # (times, shapes): each shape less 1 at whole t, which spares uneven time an exp
    even: bool = True


def even_bank(model: Model, shortest: int, longest: int) -> Bank:
    """For windows of these lengths at t = 1, 2, 3... Similar lengths share one bank."""
    return _even_bank(model, *_round_outward(shortest, longest))


def uneven_bank(model: Model, shortest: float, longest: float, scores: int) -> Bank:
    """For windows that span these times and hold up to `scores`. It serves one thread."""
    return _with_tables(_uneven_bank(model, *_round_outward(shortest, longest)), scores)


def _round_outward(shortest: float, longest: float) -> tuple[int, int]:
    longest = 1 << max(3, math.ceil(math.log2(longest)))
    return int(min(max(shortest, 4), longest // 2)), longest


@lru_cache(maxsize=32)
def _even_bank(model: Model, shortest: int, longest: int) -> Bank:
    bank = _with_tables(_choose_shapes(model, shortest, longest, _MOST_SHAPES), longest)
    _tabulate(bank, np.arange(longest, dtype=np.float64), np.arange(1, longest + 1))
    return bank


@lru_cache(maxsize=256)
def _uneven_bank(model: Model, shortest: int, longest: int) -> Bank:
    bank = _choose_shapes(model, shortest, longest, _MOST_UNEVEN_SHAPES)
    known = _values(bank.shapes, np.arange(min(longest, _MOST_KNOWN_TIMES))[:, None])
    return bank._replace(slack=bank.slack * _UNEVEN_MARGIN, known=known, even=False)


def _with_tables(bank: Bank, scores: int) -> Bank:
    increments, inverse_norms = aligned(2 * scores * len(bank.slack)).reshape(2, scores, -1)
    seen = np.arange(scores, dtype=np.float64).clip(min=1)
    weights = (seen * (seen + 1)) ** -0.5
    return bank._replace(increments=increments, inverse_norms=inverse_norms, weights=weights)


def _choose_shapes(model: Model, shortest: int, longest: int, most: int) -> Bank:
    """Pick shapes one by one, each the least correlated with those so far at some length."""
    candidates = _candidates(model, longest)
    lengths = np.geomspace(shortest, longest, _PROBE_LENGTHS)
    directions = np.stack([_directions(candidates, length) for length in lengths])
    missed = np.ones((len(lengths), candidates.shape[1]), np.float32)
    nearest = np.zeros(missed.shape, np.intp)
    own_slack = np.full((most // SHAPE_GROUP, most), _ENOUGH / 2, np.float32)
    chosen: list[int] = []
    slack, worst = [], 0
    while len(chosen) < most and (len(chosen) % SHAPE_GROUP or missed.max() > _ENOUGH):
        distance = 1 - np.einsum("lpc,lp->lc", directions, directions[:, :, worst]) ** 2
        nearest[distance < missed] = len(chosen)
        np.minimum(missed, distance, out=missed)
        chosen.append(worst)
        worst = int(missed.max(axis=0).argmax())
        slack.append(max(float(missed.max()), _ENOUGH / 2))
        if len(chosen) % SHAPE_GROUP == 0:
            group = len(chosen) // SHAPE_GROUP - 1
            np.maximum.at(own_slack[group], nearest.ravel(), missed.ravel())
    bounds, shapes = np.array([model.c, model.d, model.r]), candidates[:, chosen].copy()
    blank = np.empty((0, len(chosen)))
    return Bank(bounds, shapes, np.array(slack), np.sqrt(1 + own_slack), blank, blank, blank, blank)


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


@kernel
def _tabulate(bank: Bank, times: Array, lengths: Array) -> None:
    _fill_tables(bank, times, lengths)


@helper
def _fill_tables(bank: Bank, times: Array, lengths: Array) -> None:
    """Fill the bank's tables for windows of these increasing lengths, which share `times`."""
    power, delay, rate = bank.shapes[0], bank.shapes[1], bank.shapes[2]
    means, squares, fresh = np.zeros(len(power)), np.zeros(len(power)), np.empty(len(power))
    window = 0
    for seen in range(lengths[-1]):
        elapsed, row = times[seen] - times[0], np.uintp(seen)
        whole = np.uintp(min(elapsed, len(bank.known)))
        is_known = whole == elapsed and whole < len(bank.known)
        for shape in range(0 if is_known else len(power)):
            logarithm = log(1 + elapsed / (1 + delay[shape]))
            fresh[shape] = exp(power[shape] * logarithm - rate[shape] * elapsed) - 1
        weight, share = seen * bank.weights[row], 1 / (seen + 1)
        for shape in range(len(power)):
            deviation = (bank.known[whole, shape] if is_known else fresh[shape]) - means[shape]
            means[shape] += deviation * share
            squares[shape] += (deviation * weight) ** 2
            bank.increments[row, shape] = deviation * weight
        if seen + 1 == lengths[window]:
            window += 1
            for shape in range(len(power)):
                norm = np.sqrt(np.float32(squares[shape] + 1e-30))
                bank.inverse_norms[row, shape] = np.float32(1) / norm


@helper
def scan_row(
    bank: Bank,
    scores: Array,
    times: Array,
    lengths: Array,
    totals: Array,
    explained: Array,
    best: Array | None = None,
) -> Array:
    """Scan the windows `scores[:length]` with every shape, for increasing `lengths`.

    Fills in each window's total sum of squares, the most of it that a shape explains and, in
    `best`, that shape. Returns each shape's signed root of what it explains in the last window.
    """
    if not bank.even:
        _fill_tables(bank, times, lengths)
    shapes = bank.increments.shape[1]
    space = aligned(2 * shapes + lengths[-1])
    products, roots, steps = space[:shapes], space[shapes : 2 * shapes], space[2 * shapes :]
    products[:] = 0
    running, total, seen = scores[0], 0.0, 1
    for window in range(len(lengths)):
        length = lengths[window]
        for at in range(np.uintp(seen), np.uintp(length)):
            increment = (scores[at] * at - running) * bank.weights[at]
            running += scores[at]
            total += increment * increment
            steps[at] = increment
        _accumulate(bank.increments, steps, seen, length, products)
        seen = length
        largest = tagged = np.int32(0)
        for shape in range(shapes):
            roots[shape] = products[shape] * bank.inverse_norms[seen - 1, shape]
            size = bits(abs(roots[shape]))
            largest = max(largest, size)
            tagged = max(tagged, np.int32(size & -_MOST_SHAPES | shape))
        if best is not None:
            best[window] = tagged % _MOST_SHAPES
        totals[window] = total
        explained[window] = np.float64(from_bits(largest)) ** 2
    return roots


@helper
def _accumulate(table: Array, steps: Array, first: int, stop: int, products: Array) -> None:
    """Add `steps[first:stop] @ table[first:stop]` to `products`, four rows for each store."""
    row, one, two, three = np.uintp(first), np.uintp(1), np.uintp(2), np.uintp(3)
    for _ in range((stop - first) // 4):
        four = steps[row], steps[row + one], steps[row + two], steps[row + three]
        for shape in range(len(products)):
            products[shape] += (
                four[0] * table[row, shape]
                + four[1] * table[row + one, shape]
                + four[2] * table[row + two, shape]
                + four[3] * table[row + three, shape]
            )
        row += np.uintp(4)
    for rest in range(row, np.uintp(stop)):
        step = steps[rest]
        for shape in range(len(products)):
            products[shape] += step * table[rest, shape]

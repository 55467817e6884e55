"""One curve's posterior: a grid over its pace, with its two levels integrated out at each node."""

import math

from lcfit.numerics.elementary import exp, log
from lcfit.numerics.jit import helper
from lcfit.numerics.population.clocks import ADDITIVE, BINOMIAL, FASTEST, SLOWEST
from lcfit.numerics.population.days import whitened_sums
from lcfit.numerics.population.triples import (
    ORIGIN,
    ZERO,
    Matrix,
    Vector,
    dot,
    inverted,
    plus_square,
    shifted,
    times,
)
from lcfit.numerics.ragged import Array

NODES = 14
START, END, PACE, WEIGHT, START_VARIANCE, COVARIANCE, END_VARIANCE = range(7)
"""The columns of a curve's nodes. Given its pace, the two levels are Gaussian."""

_REACH = 4.5  # SDs of the pace on each side of the grid's centre
_MOST_GRIDS, _MOST_STEPS = 12, 20
_SETTLED = 0.02  # what a step may gain in log density, times its length, and be the last
_LONGEST_STEP, _FARTHEST_LEVEL = 1.0, 25.0  # in logs or logits


@helper
def integrate(
    values: Array,
    shares: Array,
    form: tuple[int, float],
    prior: tuple[Vector, Matrix],
    guess: tuple[Vector, Matrix],
    work: Array,
    lines: Array,
    nodes: Array,
) -> tuple[Vector, Matrix, float]:
    """Fill `nodes`; give the posterior's mean and covariance, and the log evidence but for the
    noise's determinant. `form` is the kind of noise and `Clock.power`; `work` is from `prepare`.

    The grid starts on `guess`, and moves and shrinks until
    it suits the posterior, so that long, quiet curves are resolved too."""
    precision, determinant = inverted(prior[1])
    mean, covariance = guess
    width, evidence = math.sqrt(covariance[2][2]), 0.0
    for _ in range(_MOST_GRIDS):
        centre, spacing = mean[2], 2 * _REACH * width / (NODES - 1)
        along = shifted(ORIGIN, covariance[2], 1 / covariance[2][2])
        best, point = -math.inf, mean
        for turn in range(NODES):  # outwards from the middle, each node starting at its neighbour
            node = NODES // 2 + turn if turn < NODES // 2 else NODES - 1 - turn
            point = mean if turn == NODES // 2 else point
            point = shifted(point, along, centre + (node - (NODES - 1) / 2) * spacing - point[2])
            moved = _at_pace(values, shares, form, prior[0], precision, point, work, lines)
            point, (first, both, last), density = moved
            nodes[node, START], nodes[node, END], nodes[node, PACE] = point
            nodes[node, START_VARIANCE], nodes[node, END_VARIANCE] = first, last
            nodes[node, COVARIANCE], nodes[node, WEIGHT] = both, density
            best = max(best, density)
        total = 0.0
        for node in range(NODES):
            nodes[node, WEIGHT] = exp(nodes[node, WEIGHT] - best)
            total += nodes[node, WEIGHT]
        evidence = best + math.log(total * spacing / math.sqrt(2 * math.pi * determinant))
        mean, covariance = ORIGIN, ZERO
        for node in range(NODES):
            nodes[node, WEIGHT] /= total
            point = nodes[node, START], nodes[node, END], nodes[node, PACE]
            mean = shifted(mean, point, nodes[node, WEIGHT])
        first = both = last = 0.0
        for node in range(NODES):
            weight = nodes[node, WEIGHT]
            point = nodes[node, START], nodes[node, END], nodes[node, PACE]
            covariance = plus_square(covariance, shifted(point, mean, -1.0), weight)
            first += weight * nodes[node, START_VARIANCE]
            both += weight * nodes[node, COVARIANCE]
            last += weight * nodes[node, END_VARIANCE]
        covariance = (
            shifted(covariance[0], (first, both, 0.0), 1.0),
            shifted(covariance[1], (both, last, 0.0), 1.0),
            shifted(covariance[2], (0.0, 0.0, 1e-8 * spacing**2), 1.0),
        )
        found, edge = math.sqrt(covariance[2][2]), nodes[0, WEIGHT] + nodes[NODES - 1, WEIGHT]
        if edge > 0.003:  # the posterior runs off the grid
            width *= 1.5
        elif found < 0.7 * spacing:  # or falls between its nodes
            width = max(found, spacing / 3)
        else:
            break
    return mean, covariance, evidence


@helper
def _at_pace(
    values: Array,
    shares: Array,
    form: tuple[int, float],
    centre: Vector,
    precision: Matrix,
    point: Vector,
    work: Array,
    lines: Array,
) -> tuple[Vector, Vector, float]:
    """The levels' mode by Gauss-Newton, their covariance, and Laplace's log density of the pace.
    For additive noise one step is exact."""
    count, (noise, power) = len(values), form
    speed = math.exp(min(max(point[2], SLOWEST), FASTEST))
    whole = speed
    for at in range(count):
        lines[2, at] = speed * shares[at]
    if power:
        eased = 1 / (1 + power)
        whole = power * log(1 + speed * eased)
        for at in range(count):
            lines[2, at] = power * log(1 + lines[2, at] * eased)
    whole = 1 / (1 - exp(-whole))
    for at in range(count):
        lines[2, at] = min((1 - exp(-lines[2, at])) * whole, 1.0)
    covariance, density = ORIGIN, 0.0
    for _ in range(_MOST_STEPS):
        _linearize(values, noise, point, lines)
        information, pull, squares = whitened_sums(lines, 0, count, work)
        away = shifted(point, centre, -1.0)
        back = times(precision, away)
        first, last = information[0][0] + precision[0][0], information[1][1] + precision[1][1]
        both = information[0][1] + precision[0][1]
        determinant = max(first * last - both * both, 1e-14 * first * last)
        covariance = last / determinant, -both / determinant, first / determinant
        slope = pull[0] - back[0], pull[1] - back[1], 0.0
        step = (
            covariance[0] * slope[0] + covariance[1] * slope[1],
            covariance[1] * slope[0] + covariance[2] * slope[1],
            0.0,
        )
        gain, length = dot(step, slope), max(abs(step[0]), abs(step[1]))
        density = (gain - squares - dot(away, back) - log(determinant)) / 2
        if noise == ADDITIVE or gain * length < _SETTLED:
            return shifted(point, step, 1.0), covariance, density
        density -= gain / 2  # it is not yet earned
        point = shifted(point, step, min(1.0, _LONGEST_STEP / length))
    return point, covariance, density


@helper
def _linearize(values: Array, noise: int, point: Vector, lines: Array) -> None:
    """From the progress in `lines[2]`: each block's slopes in the two levels, and its residual."""
    if noise == ADDITIVE:
        for at in range(len(values)):
            done = lines[2, at]
            lines[0, at], lines[1, at] = 1 - done, done
            lines[3, at] = values[at] - point[0] * (1 - done) - point[1] * done
        return
    start = math.exp(min(max(point[0], -_FARTHEST_LEVEL), _FARTHEST_LEVEL))
    end = math.exp(min(max(point[1], -_FARTHEST_LEVEL), _FARTHEST_LEVEL))
    # A logit is the log of a chance over its complement; a log, of a level over 1.
    start_rest, end_rest = (1 / (1 + start), 1 / (1 + end)) if noise == BINOMIAL else (1.0, 1.0)
    start, end = start * start_rest, end * end_rest
    for at in range(len(values)):
        done = lines[2, at]
        level, rest = start * (1 - done) + end * done, start_rest * (1 - done) + end_rest * done
        scale = 1 / (level * rest)
        lines[0, at] = start * start_rest * (1 - done) * scale
        lines[1, at] = end * end_rest * done * scale
        lines[3, at] = values[at] - log(level * level * scale)

"""Good and bad days: AR(1) wander of the level, as it shows in the means of blocks."""

import math
from typing import NamedTuple

import numpy as np

from lcfit.numerics.jit import helper, kernel
from lcfit.numerics.population.blocks import SIZE, UNSEEN, VARIANCE, Blocks
from lcfit.numerics.population.triples import (
    ORIGIN,
    ZERO,
    Matrix,
    Vector,
    dot,
    inverted,
    matrix_at,
    plus,
    plus_square,
    shifted,
    times,
)
from lcfit.numerics.ragged import Array

# The prior is flat over these: the wander's variance as a share of the noise's, by its logarithm,
# and its memory in scores. A memory over a quarter of the curves' length would be the curve itself.
_LOG_SIZES = np.linspace(math.log(1e-3), math.log(1e2), 12)
_MEMORIES = 1.5 * 3.0 ** np.arange(7)
_LONGEST_MEMORY = 0.25
_FINE_SIZES = np.linspace(_LOG_SIZES[0], _LOG_SIZES[-1], 111)


class Days(NamedTuple):
    """`size` is the wander's variance over the noise's, or in logits² for 0/1 scores. Its
    correlation falls by a factor of e in `memory` scores."""

    size: float
    memory: float

    def terms(self, binomial: bool) -> Vector:
        """Its correlation between neighbours; then the variances of the noise and of the wander,
        in units of what second differences measure, which is some of each."""
        carried = math.exp(-1 / self.memory)
        white = 1.0 if binomial else 1 / (1 + self.size * (3 - carried) * (1 - carried) / 3)
        return carried, white, white * self.size


def smooth_through(known: Array, wanted: Array) -> Array:
    """The matrix that takes values at rising points to others, by cubics through four at a time."""
    order = min(4, len(known))
    near = (np.searchsorted(known, wanted) - 2).clip(0, len(known) - order)[:, None]
    near = near + np.arange(order)
    gaps = known[near][:, :, None] - known[near][:, None, :]
    ratios = (wanted[:, None] - known[near])[:, None, :] / np.where(gaps == 0, 1, gaps)
    matrix = np.zeros((len(wanted), len(known)))
    np.put_along_axis(matrix, near, np.where(gaps == 0, 1, ratios).prod(axis=2), axis=1)
    return matrix


_TO_FINE = smooth_through(_LOG_SIZES, _FINE_SIZES)


def learn_days(
    blocks: Blocks, lines: Array, priors: Array, wild_first: Array, binomial: bool, now: Days
) -> tuple[Days, float]:
    """The likeliest memory with its mean size, and the log evidence that it gains over `now`.

    The curves are taken as linear in their three numbers: `lines` has each block's three slopes,
    then its distance from the prior's mean curve. `priors[i, 1:]` is curve i's covariance.
    """
    typical = blocks.table[SIZE].sum() / len(blocks.variances)
    memories = _MEMORIES[: max(np.searchsorted(_MEMORIES, _LONGEST_MEMORY * typical), 1)]
    tried = [Days(size, memory) for memory in memories for size in np.exp(_LOG_SIZES).tolist()]
    terms = np.array([days.terms(binomial) for days in [*tried, now]])
    evidence = np.zeros(len(terms))
    work = np.empty((4, np.diff(blocks.offsets).max()))
    _add_evidence(*blocks[:3], wild_first, lines, priors, terms, work, evidence)
    fine = evidence[:-1].reshape(len(memories), -1) @ _TO_FINE.T
    weights = np.exp(fine - fine.max())
    best = weights.sum(axis=1).argmax()
    size = weights[best] @ np.exp(_FINE_SIZES) / weights[best].sum()
    gain = np.interp(math.log(size), _FINE_SIZES, fine[best]) - evidence[-1]
    return Days(float(size), float(memories[best])), float(gain)


@kernel
def _add_evidence(
    table: Array,
    offsets: Array,
    variances: Array,
    wild_first: Array,
    lines: Array,
    priors: Array,
    terms: Array,
    work: Array,
    evidence: Array,
) -> None:
    for curve in range(len(variances)):
        first, count = offsets[curve], offsets[curve + 1] - offsets[curve]
        precision = inverted(matrix_at(priors, curve))[0]
        for at in range(len(terms)):
            own = terms[at, 0], terms[at, 1] * variances[curve], terms[at, 2] * variances[curve]
            volume = prepare(table, first, count, own, wild_first[curve], work)
            information, pull, squares = whitened_sums(lines, first, count, work)
            covariance, determinant = inverted(plus(precision, information, 1.0))
            left = squares - dot(pull, times(covariance, pull))
            evidence[at] -= (volume + left + math.log(max(determinant, 1e-300))) / 2


@helper
def prepare(
    table: Array, first: int, count: int, terms: Vector, wild_first: bool, work: Array
) -> float:
    """Fill `work` with the Kalman filter of one curve's blocks, and give the log determinant of
    their covariance. The state is the wander at a block's first score."""
    carried, white, wander = terms
    explained = volume = 0.0
    product, size, decay, reach = 1.0, 1.0, carried, 1 / (1 - carried)
    for at in range(count):
        if table[SIZE, first + at] != size:
            size = table[SIZE, first + at]
            decay = carried ** int(size)
        edge = (1 - decay) * reach / size  # the covariance of a block's mean with either end
        own = (1 + carried - 2 * carried * edge) * reach / size
        noise = UNSEEN if wild_first and at == 0 else white * table[VARIANCE, first + at]
        variance = noise + wander * own - edge * edge * explained
        onward = edge * (wander * carried - decay * explained)
        work[0, at], work[1, at] = edge, decay
        work[2, at], work[3, at] = onward / variance, 1 / variance
        explained = decay * decay * explained + onward * onward / variance
        product *= variance
        if not 1e-100 < product < 1e100:
            volume, product = volume + math.log(product), 1.0
    return volume + math.log(product)


@helper
def whitened_sums(
    lines: Array, first: int, count: int, work: Array
) -> tuple[Matrix, Vector, float]:
    """XᵀC⁻¹X, XᵀC⁻¹y and yᵀC⁻¹y, where `lines` has X and then y, and `prepare` was given C."""
    information, pull, squares = ZERO, ORIGIN, 0.0
    expected, expected_value = ORIGIN, 0.0
    for step in range(count):
        at, block = np.uint64(step), np.uint64(first + step)
        edge, decay, gain, precision = work[0, at], work[1, at], work[2, at], work[3, at]
        slopes = shifted((lines[0, block], lines[1, block], lines[2, block]), expected, -edge)
        value = lines[3, block] - edge * expected_value
        information = plus_square(information, slopes, precision)
        pull = shifted(pull, slopes, precision * value)
        squares += precision * value * value
        expected = shifted(shifted(ORIGIN, expected, decay), slopes, gain)
        expected_value = decay * expected_value + gain * value
    return information, pull, squares

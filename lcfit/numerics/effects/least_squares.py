"""Regression on whitened scores, with errors that allow for learners and sessions differing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from lcfit.numerics.ragged import Array

_DEPENDENT = 1e-7  # a column with less than this share of its square left adds nothing
_ROUNDING = 1e-20  # of the scores' square: the least that is left unexplained


class Solved(NamedTuple):
    """A column that those before it explain has the coefficient 0, and errors that are NaN."""

    coefficients: Array
    influence: Array  # [coefficient, score]: the coefficients are this times the scores
    residuals: Array
    variance: float

    def _variances(self, starts: Array) -> tuple[Array, Array, Array]:
        """If scores are independent; if only these runs of them are; and how many runs count."""
        shares = np.add.reduceat(self.influence**2, starts, axis=1)
        pulls = np.add.reduceat(self.influence * self.residuals, starts, axis=1)
        total = np.where(shares.any(axis=1), shares.sum(axis=1), np.nan)
        runs = 1 / ((shares / total[:, None]) ** 2).sum(axis=1)
        return self.variance * total, (pulls**2).sum(axis=1), runs

    def errors(self, starts: Array, count: int) -> Array:
        """Standard errors, where `count` of the runs from `starts` bear on the coefficients."""
        plain, clustered, _ = self._variances(starts)
        return np.sqrt(np.maximum(plain, clustered * count / (count - 1)))

    def reaches(self, firsts: Array) -> Array:
        """Half-widths of 95% intervals: about learners like these or, for a lone one, its own."""
        plain, clustered, learners = self._variances(firsts)
        spare = (learners - 1).clip(min=1)
        between = stdtrit(spare, 0.975) * np.sqrt(clustered * learners / spare)
        return np.maximum(stdtrit(np.inf, 0.975) * np.sqrt(plain), between)


def regress(known: Array, rivals: Array, scores: Array, firsts: Array) -> Iterator[Solved]:
    """Each of `rivals`, as [rival, column, score], in turn with the `known` columns.

    Only the rivals' own coefficients are given. The scores at `firsts` are all 0.
    """
    undo = _inverse(known @ known.T)

    def left_of(values: Array) -> Array:
        return values - values @ known.T @ undo @ known if len(known) else values

    target, least = left_of(scores), _ROUNDING * scores @ scores + np.finfo(float).tiny
    lefts = left_of(rivals.reshape(-1, len(scores))).reshape(rivals.shape)
    for whole, columns in zip(rivals, lefts, strict=True):
        inverse = _inverse(columns @ columns.T, np.einsum("ij,ij->i", whole, whole))
        influence = inverse @ columns
        coefficients = influence @ target
        residuals = target - coefficients @ columns
        used = (
            len(firsts) + np.count_nonzero(undo.diagonal()) + np.count_nonzero(inverse.diagonal())
        )
        spare = len(scores) - used
        variance = max(residuals @ residuals, least) / spare if spare > 0 else np.nan
        yield Solved(coefficients * (spare > 0), influence, residuals, float(variance))


def _inverse(gram: Array, squares: Array | None = None) -> Array:
    """Of the columns that earlier ones do not explain; 0 for the rest. `squares` are the columns'
    own before anything was taken out."""
    least = _DEPENDENT * (gram.diagonal() if squares is None else squares)
    if len(gram) == 1:
        return 1 / gram if gram[0, 0] > least[0] else 0 * gram
    left, free = gram.copy(), []
    for at in range(len(gram)):
        if left[at, at] > least[at]:
            free.append(at)
            left -= np.outer(left[at], left[at] / left[at, at])
    inverse, block = np.zeros_like(gram), np.ix_(free, free)
    roots = np.sqrt(gram.diagonal()[free])
    inverse[block] = np.linalg.inv(gram[block] / np.outer(roots, roots)) / np.outer(roots, roots)
    return inverse

"""Least squares with standard errors that allow for people who give several rows."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from lcfit.numerics.ragged import Array
from lcfit.numerics.stats.tails import t_log10_p

# A column is aliased when the earlier ones leave less than this share of its length.
_ALIASED = 1e-8
# Errors clustered by person are far too small for a term that rests on fewer people.
_FEWEST_CLUSTERS = 5


class Coefficient(NamedTuple):
    """With its 95% interval. `reason` says why anything is missing."""

    estimate: float | None = None
    standard_error: float | None = None
    low: float | None = None
    high: float | None = None
    t: float | None = None
    df: float | None = None
    log10_p: float | None = None
    reason: str | None = None


def regress(
    design: Array, outcome: Array, person: Array, absorbed: Array | None = None
) -> list[Coefficient]:
    """The intercept, then a coefficient for each column of `design` (rows × terms).

    Where a `person` has several rows, errors are cluster-robust (CR1), and p-values and intervals
    allow for their being too small and unsteady with few people. Each value of `absorbed` gets its
    own intercept, and the one given is their mean.
    """
    people, person = np.unique(person, return_inverse=True)
    clustered = len(people) < len(outcome)
    support = [len(people), *(len(np.unique(person[column != 0])) for column in design.T)]
    data = np.column_stack([np.ones(len(outcome)), design, outcome])
    counts = np.array([len(outcome)])
    if absorbed is not None:
        _, level, counts = np.unique(absorbed, return_inverse=True, return_counts=True)
        data += data.mean(axis=0) - (_totals(data, level) / counts[:, None])[level]
    terms, outcome = data[:, :-1], data[:, -1]
    used = _independent(terms)
    residual_df = len(outcome) - len(used) - (len(counts) - 1)
    if residual_df < 1 or len(people) <= len(used):
        return [Coefficient(reason="too few people for this many terms")] * len(support)

    basis, triangle = np.linalg.qr(terms[:, used])
    influence = np.linalg.solve(triangle, basis.T).T  # estimates = outcome @ influence
    estimates = outcome @ influence
    residuals = outcome - terms[:, used] @ estimates
    if np.linalg.norm(residuals) <= _ALIASED * np.linalg.norm(outcome):
        return [Coefficient(reason="the outcome has no variation left to test")] * len(support)
    if clustered:
        correction = len(people) / (len(people) - 1) * (len(outcome) - 1)
        sandwich = (_totals(influence * residuals[:, None], person) ** 2).sum(axis=0)
        variances = correction / residual_df * sandwich
        biases, dfs = np.transpose([_sandwich_spread(own, basis, person) for own in influence.T])
        biases *= correction / (len(outcome) - len(used))
    else:
        variances = residuals @ residuals / residual_df * (influence**2).sum(axis=0)
        biases, dfs = np.ones(len(used)), np.full(len(used), float(residual_df))

    found = [Coefficient(reason="constant, or fixed by the other terms")] * len(support)
    rows = np.column_stack([estimates, variances, biases, dfs]).tolist()
    for term, (estimate, variance, bias, df) in zip(used, rows, strict=True):
        if clustered and (support[term] < _FEWEST_CLUSTERS or not variance):
            found[term] = Coefficient(estimate, reason="too few people for a standard error")
            continue
        error, unbiased = math.sqrt(variance), math.sqrt(variance / bias)
        reach = float(special.stdtrit(df, 0.975)) * unbiased
        interval, log10_p = (estimate - reach, estimate + reach), t_log10_p(estimate / unbiased, df)
        found[term] = Coefficient(estimate, error, *interval, estimate / error, df, log10_p)
    return found


def _sandwich_spread(influence: Array, basis: Array, person: Array) -> tuple[float, float]:
    """Under equal, independent errors: the mean of one term's clustered variance over its true
    variance, and its Satterthwaite degrees of freedom.

    The clustered variance is a quadratic form in the errors, with the eigenvalues of the
    people × people matrix diag(own) - shared @ shared.T.
    """
    own, shared = np.bincount(person, influence**2), _totals(influence[:, None] * basis, person)
    overlap = (shared**2).sum(axis=1)
    trace = own.sum() - overlap.sum()
    squares = own @ own - 2 * own @ overlap + ((shared.T @ shared) ** 2).sum()
    return trace / own.sum(), trace**2 / squares


class Line(NamedTuple):
    """A correlation, the least-squares line, and the test of its slope."""

    r: float | None
    slope: float | None
    intercept: float | None
    log10_p: float | None
    reason: str | None


def correlate(predictor: Array, outcome: Array, person: Array) -> Line:
    """The test allows for people who give several points, so it needs several people."""
    if not (np.ptp(predictor) and np.ptp(outcome)):
        return Line(None, None, None, None, "one of the two does not vary")
    correlation = float(np.corrcoef(predictor, outcome)[0, 1])
    slope = correlation * float(outcome.std() / predictor.std())
    intercept = float(outcome.mean() - slope * predictor.mean())
    test = regress(predictor[:, None], outcome, person)[1]
    return Line(correlation, slope, intercept, test.log10_p, test.reason)


def _totals(columns: Array, label: Array) -> Array:
    return np.column_stack([np.bincount(label, column) for column in columns.T])


def _independent(terms: Array) -> list[int]:
    """The columns that those before them do not determine."""
    used, basis = [], np.empty((len(terms), 0))
    for index, column in enumerate(terms.T):
        rest = column - basis @ (basis.T @ column)
        rest -= basis @ (basis.T @ rest)  # twice, as once leaves rounding error
        if (length := np.linalg.norm(rest)) > _ALIASED * np.linalg.norm(column):
            used.append(index)
            basis = np.column_stack([basis, rest / length])
    return used

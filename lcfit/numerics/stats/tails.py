"""Base-10 logarithms of p-values, exact even where the p-value is too small for a float."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from lcfit.numerics.ragged import Array

_UNDERFLOW = 1e-280
_NODES = 24


def chi_squared_log10_p(statistic: float, df: float) -> float:
    """The upper tail."""
    if (tail := special.chdtrc(df, max(statistic, 0))) > _UNDERFLOW:
        return math.log10(tail)
    shape, start = df / 2, statistic / 2
    return _far_tail(
        lambda at: (shape - 1) * np.log(at) - at - math.lgamma(shape),
        start,
        1 - (shape - 1) / start,
    )


def t_log10_p(statistic: float, df: float) -> float:
    """Both tails."""
    start = abs(statistic)
    if (tails := 2 * special.stdtr(df, -start)) > _UNDERFLOW:
        return math.log10(tails)
    constant = math.log(2) - math.log(df) / 2 - special.betaln(df / 2, 0.5)
    return _far_tail(
        lambda at: constant - (df + 1) / 2 * np.log1p(at**2 / df),
        start,
        (df + 1) * start / (df + start**2),
    )


def _far_tail(log_density: Callable[[Array], Array], start: float, decay: float) -> float:
    """So far out, a density falls almost like exp(-decay x), which suits Gauss-Laguerre."""
    nodes, weights = np.polynomial.laguerre.laggauss(_NODES)
    log_area = special.logsumexp(log_density(start + nodes / decay) + nodes, b=weights / decay)
    return float(log_area) / math.log(10)

"""Smoothed densities of several samples, on one grid."""

from collections.abc import Sequence

import numpy as np

from lcfit.numerics.ragged import Array

_POINTS = 120
_FENCE = 2.0  # the grid ends this many interquartile ranges beyond the quartiles


def density(samples: Sequence[Array]) -> tuple[Array, list[Array]]:
    """A grid over the bulk of the values, and each sample's Gaussian kernel density on it.

    Values off the grid still count, so an area is the share of the sample that is shown. Kernels
    are scaled to lose nothing past the ends, where a bounded parameter piles up.
    """
    pooled = np.concatenate(samples)
    lower, upper = np.quantile(pooled, [0.25, 0.75])
    reach = _FENCE * (upper - lower) or np.ptp(pooled)
    limits = max(pooled.min(), lower - reach), min(pooled.max(), upper + reach)
    edges = np.histogram_bin_edges(pooled, _POINTS, limits)
    grid, step = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    heights = []
    for sample in samples:
        spread = min(sample.std(), np.ptp(np.quantile(sample, [0.25, 0.75])) / 1.34)
        width = max(0.9 * spread * len(sample) ** -0.2, 2 * step)  # Silverman's rule
        kernels = np.exp(-0.5 * ((grid[:, None] - grid) / width) ** 2)
        shares = np.histogram(sample, edges)[0] / len(sample)
        heights.append(kernels / kernels.sum(axis=0) @ shares / step)
    return grid, heights

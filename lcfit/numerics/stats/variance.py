"""The share of noise-subtracted variance that a model explains (Donner & Hardy's Table 4)."""

import numpy as np

from lcfit.numerics.ragged import Array, Ragged, batches, sums


def parameter_count(n_pieces: Array, per_piece: int) -> Array:
    """Each piece's parameters, and the transition points between them."""
    return n_pieces * (per_piece + 1) - 1


def baseline_errors(series: Ragged) -> tuple[Array, Array]:
    """Each curve's squared error about its mean, and when each score predicts the next (AR).

    Both have one degree of freedom fewer than the curve has scores.
    """
    about_mean, of_steps = np.zeros((2, len(series)))
    for batch in batches(series.lengths, 1 << 18):
        part = series[batch]
        means = sums(part.values, part.offsets) / np.maximum(part.lengths, 1)
        about_mean[batch] = sums((part.values - np.repeat(means, part.lengths)) ** 2, part.offsets)
        firsts = part.offsets[:-1][part.lengths > 0]
        of_steps[batch] = sums(steps(part.values, firsts) ** 2, part.offsets)
    return about_mean, of_steps


def steps(values: Array, firsts: Array) -> Array:
    """Each value less the one before; 0 at the indices in `firsts`."""
    changes = np.diff(values, prepend=values[:1])
    changes[firsts] = 0
    return changes


def variance_explained(mean_square: float, baseline: float, noise: float) -> float | None:
    """From a model's mean squared error, a baseline's and σ². None if the baseline is all noise."""
    return None if baseline <= noise else float(1 - (mean_square - noise) / (baseline - noise))

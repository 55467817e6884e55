"""The kinds of correlated noise that `calibrated` allows for, and their shares in a task.

Each is an ARMA(1, 1) process, x[t] = memory * x[t-1] + e[t] - forgetting * e[t-1]. That covers
independent noise, AR(1), and independent noise on a level that wanders or shifts from day to day.
"""

import numpy as np

from lcfit.numerics.ragged import Array, offsets_of

_MEMORIES = (0.2, 0.5, 0.7, 0.8, 0.9, 0.96)
_LONG_RUN_RATIOS = (1.25, 1.6, 2, 2.6, 3.3, 4.2, 5.5, 7.5, 11, 16, 25, 45, 100, 400)
_LEAST_FORGETTING = -0.3
_PIECE_FREQUENCY = 0.08  # radians a trial: the slow part of the noise, which a piece can absorb

# Before any data: this share is independent, and the rest thins out with its long-run ratio.
_INDEPENDENT_SHARE = 0.2
_THINNING = 0.5
_PRIOR_CURVES = 5  # those shares count for as much as this many curves
_LEARNING_STEPS = 20


def _grid() -> tuple[Array, Array, Array]:
    memory, ratio = (axis.ravel() for axis in np.meshgrid(_MEMORIES, _LONG_RUN_RATIOS))
    memory, ratio = np.append(0.0, memory), np.append(1.0, ratio)
    forgetting = 1 - np.sqrt(ratio) * (1 - memory)
    usable = forgetting > _LEAST_FORGETTING
    return memory[usable], forgetting[usable], ratio[usable]


MEMORY, FORGETTING, _LONG_RUN_RATIO = _grid()
"""One entry for each noise model. The first is independent noise."""

_TURN = np.exp(1j * _PIECE_FREQUENCY)
SLOW_POWER = np.abs((1 - FORGETTING * _TURN) / (1 - MEMORY * _TURN)) ** 2
"""Each model's spectral density at the pace of a piece, for e[t] of unit variance."""

_VARIANCE = 1 + (MEMORY - FORGETTING) ** 2 / (1 - MEMORY**2)
_STEP_EXCESS = 1.5  # a level that lasts draws transitions to its steps, which a spectrum cannot see
LOG_INFLATION = np.log(SLOW_POWER / _VARIANCE) * (1 + _STEP_EXCESS * MEMORY)
"""The log of how many scores tell as much about a transition's place as one independent score."""

AUTOCORRELATION = MEMORY - FORGETTING / _VARIANCE
"""Each model's correlation between neighbouring scores."""

_OTHERS = _LONG_RUN_RATIO[1:] ** -_THINNING
_PRIOR = np.append(_INDEPENDENT_SHARE, (1 - _INDEPENDENT_SHARE) * _OTHERS / _OTHERS.sum())


def learn_shares(likelihoods: Array, sizes: Array) -> Array:
    """Each task's share of curves under each noise model, as [task, model], by EM.

    `likelihoods` is [curve, model], up to a factor for each curve; task i has the next `sizes[i]`.
    """
    shares = np.tile(_PRIOR, (len(sizes), 1))
    filled = np.flatnonzero(sizes)
    starts, curves = offsets_of(sizes)[filled], sizes[filled]
    for _ in range(_LEARNING_STEPS):
        posterior = likelihoods * np.repeat(shares, sizes, axis=0)
        posterior /= posterior.sum(axis=1, keepdims=True)
        totals = np.add.reduceat(posterior, starts) + _PRIOR_CURVES * _PRIOR
        shares[filled] = totals / (curves[:, None] + _PRIOR_CURVES)
    return shares


def autocorrelation(shares: Array, sizes: Array) -> Array:
    """Each task's correlation between neighbouring scores, without the prior's part in `shares`."""
    totals = shares * (sizes[:, None] + _PRIOR_CURVES) - _PRIOR_CURVES * _PRIOR
    return totals @ AUTOCORRELATION / sizes.clip(min=1)

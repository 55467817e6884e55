"""Good and bad days: the kinds of noise that a curve may have.

Each is independent noise on a level that wanders as an AR(1) process. That covers independent
noise, AR(1) itself, and levels that shift from day to day.
"""

import numpy as np

from lcfit.numerics.jit import kernel
from lcfit.numerics.ragged import Array

# The longest memory is ten scores. A longer one would swallow transitions.
_MEMORIES = (0.3, 0.5, 0.7, 0.8, 0.9)
_LONG_RUN_RATIOS = 1.25 ** np.arange(1, 14)

# Before any data, this share of curves has independent noise, and the others thin out with the
# root of their long-run ratio.
_INDEPENDENT_SHARE = 0.3
_PIECE_PARAMETERS = 3  # a piece's place, level and rise each take up some slow noise


def _grid() -> tuple[Array, Array]:
    memory, ratio = (axis.ravel() for axis in np.meshgrid(_MEMORIES, _LONG_RUN_RATIOS))
    share = (ratio - 1) * (1 - memory) / (2 * memory)
    pure = np.array(_MEMORIES)
    inside = share < 0.95
    return np.r_[0, memory[inside], pure], np.r_[0, share[inside], np.full(len(pure), 0.99)]


MEMORY, SHARE = _grid()
"""For each kind: the wander's lag-1 correlation, and its share of the variance."""

LONG_RUN = 1 + SHARE * 2 * MEMORY / (1 - MEMORY)
"""How many scores tell as much about a level as one independent score."""

ROUGHNESS = 1 - SHARE + SHARE * (1 - MEMORY) * (3 - MEMORY) / 3
"""The share of the variance that second differences show."""

# As ARMA(1, 1): x[t] = MEMORY x[t-1] + e[t] - _FORGETTING e[t-1], with e of variance _INNOVATION.
_LAG_0 = SHARE * (1 - MEMORY**2) + (1 - SHARE) * (1 + MEMORY**2)
_LAG_1 = (1 - SHARE) * MEMORY
_INNOVATION = (_LAG_0 + np.sqrt(_LAG_0**2 - 4 * _LAG_1**2)) / 2
_FORGETTING = _LAG_1 / _INNOVATION

_OTHERS = LONG_RUN[1:] ** -0.5
PRIOR = np.append(_INDEPENDENT_SHARE, (1 - _INDEPENDENT_SHARE) * _OTHERS / _OTHERS.sum())


def judge_residuals(
    misses: Array, offsets: Array, n_pieces: Array, least: Array
) -> tuple[Array, Array]:
    """[curve, kind]: the restricted log likelihood of the residuals, and their variance.

    `misses` has each score's residual and weight, in two rows. Residuals with less variance than
    `least`, as where scores are exact, count as if independent noise made up the rest.
    """
    squares, counts = np.zeros((len(n_pieces), len(MEMORY))), np.zeros(len(n_pieces))
    _whiten(misses, offsets, MEMORY, _FORGETTING, squares, counts)
    absorbed = _PIECE_PARAMETERS * n_pieces[:, None]
    spare = np.maximum(counts[:, None] - absorbed, 1)
    # Fitting hides the noise at the pace of a piece, and more of it where there is more.
    turn = np.exp(1j * np.pi * absorbed / 2 / np.diff(offsets)[:, None])
    slow = np.abs((1 - _FORGETTING * turn) / (1 - MEMORY * turn)) ** 2
    lacking = np.maximum(least[:, None] - squares[:, :1] / spare, 0)
    innovations = squares / spare + lacking * (
        1 + (MEMORY - _FORGETTING) ** 2 / (1 - _FORGETTING**2)
    )
    logs = (absorbed * np.log(slow) - spare * np.log(innovations) + np.log(_INNOVATION)) / 2
    return logs, innovations / _INNOVATION


@kernel
def _whiten(
    misses: Array, offsets: Array, memory: Array, forgetting: Array, squares: Array, counts: Array
) -> None:
    """Each kind's weighted sum of squared one-step errors, and the sum of the weights."""
    for curve in range(len(counts)):
        expected, own = np.zeros(len(memory)), squares[curve]
        for at in range(offsets[curve], offsets[curve + 1]):
            residual, weight = misses[0, at], misses[1, at]
            counts[curve] += weight
            for kind in range(len(memory)):
                error = residual - expected[kind]
                own[kind] += weight * error * error
                gain = (memory[kind] - forgetting[kind]) * weight
                expected[kind] = memory[kind] * expected[kind] + gain * error

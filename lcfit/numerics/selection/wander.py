"""Good and bad days: the kinds of noise that a curve may have.

Each is independent noise on a level that wanders as an AR(1) process. That covers independent
noise, AR(1) itself, and levels that shift from day to day.
"""

import math

import numpy as np

from lcfit.numerics.elementary import on_stack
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

_KINDS = len(MEMORY)

LONG_RUN = 1 + SHARE * 2 * MEMORY / (1 - MEMORY)
"""How many scores tell as much about a level as one independent score."""

DEPENDENCE = np.column_stack([MEMORY * SHARE, np.log(LONG_RUN)])
"""For each kind: the lag-1 autocorrelation of the noise, and the log of its long-run ratio."""

ROUGHNESS = 1 - SHARE + SHARE * (1 - MEMORY) * (3 - MEMORY) / 3
"""The share of the variance that second differences show."""

# As ARMA(1, 1): x[t] = MEMORY x[t-1] + e[t] - _FORGETTING e[t-1], with e of variance _INNOVATION.
_LAG_0 = SHARE * (1 - MEMORY**2) + (1 - SHARE) * (1 + MEMORY**2)
_LAG_1 = (1 - SHARE) * MEMORY
_INNOVATION = (_LAG_0 + np.sqrt(_LAG_0**2 - 4 * _LAG_1**2)) / 2
_FORGETTING = _LAG_1 / _INNOVATION
_GAIN = MEMORY - _FORGETTING
_WHITE_GAIN = 1 + _GAIN**2 / (1 - _FORGETTING**2)  # e's variance, if x is white

_OTHERS = LONG_RUN[1:] ** -0.5
PRIOR = np.append(_INDEPENDENT_SHARE, (1 - _INDEPENDENT_SHARE) * _OTHERS / _OTHERS.sum())


def judge_residuals(
    misses: Array, offsets: Array, n_pieces: Array, least: Array
) -> tuple[Array, Array]:
    """[curve, kind]: the restricted likelihood of the residuals, up to a factor, and their σ.

    `misses` has each score's residual and weight, in two rows. Residuals with less variance than
    `least`, as where scores are exact, count as if independent noise made up the rest.
    """
    logs, sigmas = np.empty((2, len(n_pieces), len(MEMORY)))
    _judge(misses, offsets, n_pieces, least, logs, sigmas)
    return np.exp(logs - logs.max(axis=1, keepdims=True)), sigmas


@kernel
def _judge(
    misses: Array, offsets: Array, n_pieces: Array, least: Array, logs: Array, sigmas: Array
) -> None:
    expected, squares = on_stack(_KINDS, np.float64), on_stack(_KINDS, np.float64)
    for curve in range(len(n_pieces)):
        count, absorbed = 0.0, _PIECE_PARAMETERS * n_pieces[curve]
        for kind in range(_KINDS):
            expected[kind] = squares[kind] = 0.0
        for at in range(offsets[curve], offsets[curve + 1]):
            residual, weight = misses[0, at], misses[1, at]
            count += weight
            for kind in range(_KINDS):
                error = residual - expected[kind]
                squares[kind] += weight * error * error
                expected[kind] = MEMORY[kind] * expected[kind] + _GAIN[kind] * weight * error
        spare = max(count - absorbed, 1)
        lacking = max(least[curve] - squares[0] / spare, 0)
        # Fitting hides the noise at the pace of a piece, and more of it where there is more.
        turn = 2 * math.cos(math.pi / 2 * absorbed / (offsets[curve + 1] - offsets[curve]))
        for kind in range(_KINDS):
            memory, forgetting = MEMORY[kind], _FORGETTING[kind]
            slow = (1 + forgetting * (forgetting - turn)) / (1 + memory * (memory - turn))
            variance = squares[kind] / spare + lacking * _WHITE_GAIN[kind]
            own = absorbed * math.log(slow) - spare * math.log(variance)
            logs[curve, kind] = (own + math.log(_INNOVATION[kind])) / 2
            sigmas[curve, kind] = math.sqrt(variance / _INNOVATION[kind])

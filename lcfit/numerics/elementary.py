"""Elementary functions in forms that let the loops around them vectorize.

exp and log are plain arithmetic, good to a few units in the last place.
"""

import math

import numpy as np
from numba.extending import register_jitable

from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array

_LN2 = math.log(2)
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Squares of anything smaller would be subnormal, which is slow.
_LOWEST_POWER = -300.0

_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(12, -1, -1)])
_ATANH_SERIES = np.array([2 / power for power in range(19, 0, -2)])


@register_jitable
def aligned(size: int) -> Array:
    """An empty float32 array that starts on a cache line: a vector across two costs double."""
    spare = np.empty(size + 16, np.float32)
    skip = np.int64(64 - spare.ctypes.data % 64) // 4
    return spare[skip : skip + size]


@helper
def bits(value: float) -> np.int32:
    """A float32's bits. Floats ≥ 0 sort as these do, and comparing integers vectorizes better."""
    return np.float32(value).view(np.int32)


@helper
def from_bits(pattern: np.int32) -> np.float32:
    return np.int32(pattern).view(np.float32)


@helper
def least(first: float, second: float) -> np.float32:
    """The smaller of two float32 values ≥ 0."""
    return from_bits(min(bits(first), bits(second)))


@helper
def exp(power: float) -> float:
    """e^power for power ≤ 0; below -300 it is e^-300."""
    power = max(power, _LOWEST_POWER)
    twos = np.floor(power * (1 / _LN2) + 0.5)
    rest = power - twos * _LN2
    total = 0.0
    for term in range(len(_EXP_SERIES)):
        total = total * rest + _EXP_SERIES[term]
    scale = np.int64((np.int64(np.int32(twos)) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return total * scale


@helper
def log(value: float) -> float:
    """The natural logarithm of a finite value ≥ 1e-300."""
    bits = np.float64(value).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)  # √½ to √2
    ratio = (mantissa - 1) / (mantissa + 1)
    total = 0.0
    for term in range(len(_ATANH_SERIES)):
        total = total * (ratio * ratio) + _ATANH_SERIES[term]
    return total * ratio + np.int32(twos) * _LN2

"""Elementary functions in forms that let the loops around them vectorize.

exp and log are plain arithmetic, good to a few units in the last place.
"""

import math
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic, register_jitable

from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array

_LN2 = math.log(2)
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Squares of anything smaller would be subnormal, which is slow.
_LOWEST_POWER = -300.0

_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(13, -1, -1)])
_ATANH_SERIES = np.array([2 / power for power in range(19, 0, -2)])


@register_jitable
def aligned(size: int) -> Array:
    """An empty float32 array that starts on a cache line: a vector across two costs double."""
    spare = np.empty(size + 16, np.float32)
    skip = np.int64(64 - spare.ctypes.data % 64) // 4
    return spare[skip : skip + size]


@intrinsic(prefer_literal=True)
def _on_stack(_: Any, size: Any, kind: Any) -> Any:
    if not isinstance(size, types.IntegerLiteral):
        return None

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        with builder.goto_entry_block():
            pointer = builder.alloca(context.get_data_type(kind.dtype), size.literal_value)
        pointer.align = 64
        return pointer

    return types.CPointer(kind.dtype)(size, kind), allocate


on_stack: Any = _on_stack
"""`on_stack(SIZE, dtype)`: empty space to index from 0, which lasts until the caller returns.

SIZE is a global constant. The compiler knows that such space overlaps no array, so it can keep it
in registers, and needs no second version of each loop for the case that it does.
"""


@helper
def bits(value: float | np.float32) -> np.int32:
    """A float32's bits. Floats ≥ 0 sort as these do, and comparing integers vectorizes better."""
    return np.float32(value).view(np.int32)


@helper
def from_bits(pattern: np.int32) -> np.float32:
    return np.int32(pattern).view(np.float32)


@helper
def least(first: float | np.float32, second: float | np.float32) -> np.float32:
    """The smaller of two float32 values ≥ 0."""
    return from_bits(min(bits(first), bits(second)))


@helper
def reciprocal(value: Any) -> Any:
    """Of a positive value. LLVM would turn each product with a bare 1 / value into a division."""
    return abs(np.float32(1) / value)


@helper
def exp(power: float) -> float:
    """e^power for power ≤ 700; below -300 it is e^-300."""
    power = max(power, _LOWEST_POWER)
    twos = np.floor(power * (1 / _LN2) + 0.5)
    rest = power - twos * _LN2
    odd = even = 0.0  # two short chains of multiply-adds run side by side
    for term in range(0, len(_EXP_SERIES), 2):
        odd = odd * (rest * rest) + _EXP_SERIES[term]
        even = even * (rest * rest) + _EXP_SERIES[term + 1]
    scale = np.int64((np.int64(np.int32(twos)) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return (even + odd * rest) * scale


@helper
def log(value: float) -> float:
    """The natural logarithm of a finite value ≥ 1e-300."""
    bits = np.float64(value).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (twos << _MANTISSA_BITS)).view(np.float64)  # √½ to √2
    ratio = (mantissa - 1) / (mantissa + 1)
    square, odd, even = ratio * ratio, 0.0, 0.0
    for term in range(0, len(_ATANH_SERIES), 2):
        odd = odd * (square * square) + _ATANH_SERIES[term]
        even = even * (square * square) + _ATANH_SERIES[term + 1]
    return (even + odd * square) * ratio + np.int32(twos) * _LN2

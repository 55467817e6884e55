"""Vectors of three and 3 × 3 matrices as tuples, which kernels keep in registers."""

from lcfit.numerics.jit import helper
from lcfit.numerics.ragged import Array

type Vector = tuple[float, float, float]
type Matrix = tuple[Vector, Vector, Vector]

ORIGIN = (0.0, 0.0, 0.0)
ZERO = (ORIGIN, ORIGIN, ORIGIN)


@helper
def vector_at(rows: Array, index: int, row: int) -> Vector:
    return rows[index, row, 0], rows[index, row, 1], rows[index, row, 2]


@helper
def matrix_at(rows: Array, index: int) -> Matrix:
    """Rows 1 to 3 of `rows[index]`. Row 0 is the vector that goes with them."""
    return vector_at(rows, index, 1), vector_at(rows, index, 2), vector_at(rows, index, 3)


@helper
def store(rows: Array, index: int, vector: Vector, matrix: Matrix) -> None:
    for column in range(3):
        rows[index, 0, column] = vector[column]
        for row in range(3):
            rows[index, row + 1, column] = matrix[row][column]


@helper
def dot(left: Vector, right: Vector) -> float:
    return left[0] * right[0] + left[1] * right[1] + left[2] * right[2]


@helper
def shifted(base: Vector, step: Vector, size: float) -> Vector:
    return base[0] + size * step[0], base[1] + size * step[1], base[2] + size * step[2]


@helper
def plus(base: Matrix, step: Matrix, size: float) -> Matrix:
    return (
        shifted(base[0], step[0], size),
        shifted(base[1], step[1], size),
        shifted(base[2], step[2], size),
    )


@helper
def plus_square(base: Matrix, step: Vector, size: float) -> Matrix:
    """base + size × step stepᵀ."""
    return (
        shifted(base[0], step, size * step[0]),
        shifted(base[1], step, size * step[1]),
        shifted(base[2], step, size * step[2]),
    )


@helper
def times(matrix: Matrix, vector: Vector) -> Vector:
    return dot(matrix[0], vector), dot(matrix[1], vector), dot(matrix[2], vector)


@helper
def around(outer: Matrix, inner: Matrix) -> Matrix:
    """outer × inner × outer, for symmetric matrices. The result is symmetric to the last digit."""
    first, second = times(outer, times(inner, outer[0])), times(outer, times(inner, outer[1]))
    last = dot(outer[2], times(inner, outer[2]))
    return first, (first[1], second[1], second[2]), (first[2], second[2], last)


@helper
def inverted(matrix: Matrix) -> tuple[Matrix, float]:
    """A symmetric matrix's inverse and determinant. That is 0 unless it is positive definite."""
    first = matrix[0][0]
    down, far = matrix[0][1] / first, matrix[0][2] / first
    second = matrix[1][1] - down * matrix[0][1]
    across = (matrix[1][2] - down * matrix[0][2]) / second
    third = matrix[2][2] - far * matrix[0][2] - across * across * second
    inverse = plus_square(ZERO, (1.0, 0.0, 0.0), 1 / first)
    inverse = plus_square(inverse, (-down, 1.0, 0.0), 1 / second)
    inverse = plus_square(inverse, (down * across - far, -across, 1.0), 1 / third)
    return inverse, first * second * third if min(first, second, third) > 0 else 0.0

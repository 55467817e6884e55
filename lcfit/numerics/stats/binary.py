"""Scores that are only right or wrong: as 0 and 1, or on any scale."""

import numpy as np

from lcfit.numerics.ragged import Array

_GLANCE = 1000  # scores, which nearly always settle that a measure is not binary


def is_0_or_1(scores: Array) -> Array:
    return (scores == 0) | (scores == 1)


def all_0_or_1(scores: Array) -> bool:
    return all(is_0_or_1(own).all() for own in (scores[:_GLANCE], scores))


def is_binary(scores: Array) -> bool:
    """Whether the scores take just two values, so that none is wild and none can be moved."""
    return all(
        np.all((own == own.min()) | (own == own.max())) for own in (scores[:_GLANCE], scores)
    )

"""The scale that a task is fitted on, and the way between it and the user's units."""

from dataclasses import dataclass

import numpy as np

from lcfit.numerics.ragged import Array
from lcfit.tables.schema import ScaleName

_MOST_KNOTS = 1 << 14


@dataclass(frozen=True)
class Scale:
    """`knots` has raw values and their normalized scores, in two rows, by rising score."""

    name: ScaleName
    knots: Array | None = None

    @classmethod
    def normalized(cls, raw: Array, scores: Array) -> "Scale":
        """From a task's scores on both scales. Of very many, a spread and the two ends are used."""
        ends = [scores.argmin(), scores.argmax()]
        some = np.append(np.arange(0, len(scores), 1 + len(scores) // _MOST_KNOTS), ends)
        levels, first = np.unique(scores[some], return_index=True)
        return cls("normalized", np.stack([raw[some[first]], levels]))

    @property
    def label(self) -> str:
        return f"{self.name} score"

    def forward(self, raw: Array) -> Array:
        """From the user's units."""
        if self.knots is None:
            return raw
        return _through(raw, *self.knots[:, np.argsort(self.knots[0])])

    def inverse(self, values: Array) -> Array:
        """To the user's units."""
        return values if self.knots is None else _through(values, *self.knots[::-1])


def _through(values: Array, given: Array, wanted: Array) -> Array:
    """Straight between the knots, and on past them at their overall slope."""
    slope = (wanted[-1] - wanted[0]) / (given[-1] - given[0]) if len(given) > 1 else 0.0
    return np.interp(values, given, wanted) + slope * (values - np.clip(values, *given[[0, -1]]))

"""The fits that a criterion chooses among: each curve's best with 1, 2, 3... pieces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lcfit.numerics.models import Model, record_count
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.numerics.search.windows import fit_windows


@dataclass(frozen=True)
class Candidates:
    """Curves, and their PIECE records in the order that `search` gives.

    Curve i has fits with 1 to `most[i]` pieces, and none if that is 0.
    """

    series: Ragged
    pieces: Array
    most: Array
    model: Model
    min_window: int

    @cached_property
    def rows(self) -> Array:
        """Where each curve's records start, and then where the last end."""
        return offsets_of(record_count(self.most))

    @property
    def width(self) -> int:
        """Columns in a matrix with one for each number of pieces."""
        return int(self.most.max(initial=1))

    def take(self, curves: Array) -> Candidates:
        """A copy with these curves alone."""
        most = self.most[curves]
        pieces = self.pieces[ranges(self.rows[curves], record_count(most))]
        pieces["curve"] = np.repeat(np.arange(len(curves)), record_count(most))
        return Candidates(self.series[curves], pieces, most, self.model, self.min_window)

    def chosen(self, counts: Array) -> Array:
        """The pieces of each curve's fit with this many; none for a count of 0."""
        return self.pieces[ranges(self.rows[:-1] + record_count(counts - 1), counts)]

    def totals(self, values: Array) -> Array:
        """The sum of a value for each piece over each fit, as [curve, pieces - 1]; 0 for no fit."""
        cell = self.pieces["curve"].astype(np.int64) * self.width + self.pieces["n_pieces"] - 1
        return np.bincount(cell, values, len(self.most) * self.width).reshape(-1, self.width)


def refitted(pieces: Array, series: Ragged, model: Model) -> Array:
    """These pieces, each with the best parameters for its window of `series`."""
    fitted = fit_windows(series, model, pieces["curve"], pieces["start"], pieces["stop"])
    fitted["n_pieces"], fitted["piece"] = pieces["n_pieces"], pieces["piece"]
    return fitted

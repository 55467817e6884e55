"""The conditions under which scores were taken, and the terms that turn them into effects."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcfit.numerics.ragged import Array, Ragged, ranges

SIZE, PAUSE, PRACTICE = range(3)
"""A warm-up's coefficients: its size, and what a doubling of the pause or of practice adds."""

_HOUR = np.timedelta64(1, "h")
_FADED = 40  # time constants, after which nothing is left in double precision


class Sessions(NamedTuple):
    """Runs of scores, each from a curve's start or from a break of one kind to the next."""

    starts: Array
    lengths: Array
    curve: Array
    resumed: Array  # whether it follows a break
    doublings: Array  # [PAUSE - 1 or PRACTICE - 1, session]: log₂(1 + hours), log₂(1 + scores)
    ages: Array  # [score]: how many of its session come before it

    @property
    def ordinals(self) -> Array:
        """How many breaks each one's curve has had by then."""
        return ranges(0, np.bincount(self.curve))

    @property
    def usual_breaks(self) -> float:
        """The median number in a curve that has any."""
        counts = np.bincount(self.curve) - 1
        return float(np.median(counts[counts > 0]))


@dataclass(frozen=True)
class Conditions:
    """One task's curves, none of them empty. Each other array has an element for each score.

    `breaks` has a mask of the scores that follow each kind of break, and `columns` the values of
    each column that is adjusted for: numbers, or integer codes of categories.
    """

    series: Ragged
    breaks: list[Array]
    timestamps: Array | None
    columns: list[Array]

    def __getitem__(self, curves: slice | Array) -> Conditions:
        def cut(values: Array) -> Array:
            return Ragged(values, self.series.offsets)[curves].values

        times = None if self.timestamps is None else cut(self.timestamps)
        return Conditions(
            self.series[curves], [*map(cut, self.breaks)], times, [*map(cut, self.columns)]
        )

    @property
    def firsts(self) -> Array:
        return self.series.offsets[:-1]

    @cached_property
    def positions(self) -> Array:
        return ranges(0, self.series.lengths)

    @cached_property
    def any_break(self) -> Array:
        return np.any([np.zeros(len(self.series.values), bool), *self.breaks], axis=0)

    @cached_property
    def sessions(self) -> list[Sessions]:
        """For each kind of break."""
        return [self._sessions(follows) for follows in self.breaks]

    def _sessions(self, follows: Array) -> Sessions:
        opens = follows.copy()
        opens[self.firsts] = True
        starts = np.flatnonzero(opens)
        lengths, curve = np.diff(starts, append=len(opens)), np.cumsum(~follows[starts]) - 1
        hours = np.zeros(len(starts))
        if self.timestamps is not None:
            hours = ((self.timestamps[starts] - self.timestamps[starts - 1]) / _HOUR).clip(min=0)
        hours[~follows[starts]] = np.nan
        doublings = np.log2(1 + np.stack([hours, starts - self.firsts[curve]]))
        return Sessions(starts, lengths, curve, follows[starts], doublings, ranges(0, lengths))


class WarmUp(NamedTuple):
    """After each break of one `kind`: a size, times exp(−scores since the break / `fade`).

    With `opening`, a curve's first session has one too, as after the usual pause.
    """

    kind: int
    fade: float
    centres: Array  # the usual doublings of pause and practice
    reaches: Array  # [lowest or highest, doubling], beyond which growth is not extended
    coefficients: Array
    opening: bool = False

    def factors(self, sessions: Sessions) -> Array:
        """What each coefficient multiplies, as [coefficient, session]."""
        doublings = sessions.doublings.clip(*self.reaches[:, :, None]) - self.centres[:, None]
        return np.vstack([np.ones(len(sessions.starts)), np.nan_to_num(doublings)]) * (
            sessions.resumed | self.opening
        )

    def fading(self, sessions: Sessions) -> Array:
        table = np.exp(-np.arange(int(_FADED * self.fade) + 2) / self.fade)
        table[-1] = 0
        return table.take(sessions.ages, mode="clip")

    def values(self, conditions: Conditions) -> Array:
        sessions = conditions.sessions[self.kind]
        sizes = self.coefficients @ self.factors(sessions)
        return sizes.repeat(sessions.lengths) * self.fading(sessions)


class Adjustment(NamedTuple):
    """A column's effect: for a number, one slope for each `step` from the `reference`; for a
    category, a coefficient for each of its `levels`, against the `reference`."""

    column: int
    reference: float
    step: float
    levels: Array | None
    coefficients: Array

    def design(self, conditions: Conditions) -> Array:
        """What each coefficient multiplies, as [coefficient, score]."""
        values = conditions.columns[self.column]
        if self.levels is None:
            return ((values - self.reference) / self.step)[None]
        return (values == self.levels[:, None]).astype(np.float64)

    def values(self, conditions: Conditions) -> Array:
        if self.levels is None:
            return self.coefficients @ self.design(conditions)
        codes = conditions.columns[self.column]
        table = np.zeros(max(codes.max(), self.levels.max(initial=0)) + 1)
        table[self.levels] = self.coefficients
        return table[codes]


def adjustment_for(column: int, values: Array) -> Adjustment:
    """With no effect yet. The reference is the first category, or the median of a number, whose
    step is the power of ten below its standard deviation."""
    if values.dtype.kind == "f":
        step = 10 ** np.floor(np.log10(values.std() or 1))
        return Adjustment(column, float(np.median(values)), float(step), None, np.zeros(1))
    reference, *levels = np.flatnonzero(np.bincount(values)).tolist()
    return Adjustment(column, reference, 1.0, np.array(levels, np.int64), np.zeros(len(levels)))


def trend_basis(longest: int) -> Array:
    """Smooth functions that any mean learning curve is near a sum of, as [function, position]."""
    positions = np.arange(longest, dtype=np.float64)
    fades = 2 * 4.0 ** np.arange(1 + np.log(max(longest / 2, 1)) // np.log(4))
    return np.vstack(
        [positions / longest, np.log1p(positions), np.exp(-positions / fades[:, None])]
    )

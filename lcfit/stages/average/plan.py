"""What to average: each task's widths and floor, and who is in each mean, cut to what length."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lcfit.config import Settings
from lcfit.numerics.averaging.contest import FEWEST_POINTS, RIVALS, unit_of
from lcfit.numerics.averaging.means import best_cut, openings
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.search.windows import NO_FLOOR
from lcfit.stages.average.average_rows import SMOOTHS, Averaging
from lcfit.study.summaries import Strata
from lcfit.tables.curves import Curves

# The paper's studies have about 20 short blocks or 8 long ones (its Table A1).
_SHORT_BLOCKS, _LONG_BLOCKS = 20, 8
_ROUND_WIDTHS = [2, 3, 4, 5, *(digit * 10**power for power in range(1, 9) for digit in (1, 2, 5))]


@dataclass(frozen=True)
class Cohort:
    """The curves of one task and group. Those that reach `length` are the members of its means.

    Against uneven trials, members must also share them; `times` then holds those.
    """

    ids: dict[str, str | None]
    curves: Array
    members: Array
    length: int
    times: Array | None


@dataclass(frozen=True)
class Task:
    """A task's curves, and how they are averaged and fitted."""

    curves: slice
    cohorts: list[Cohort]
    floor: float
    blocks: list[Averaging]
    smooths: list[Averaging]


class Plan:
    """The study's raw values and tasks. The arrays have an entry for each curve.

    `lengths` is how much of a curve is used within it. `cuts` is how much is fitted again, to
    compare like with like, where the means use less than that; else 0. `smoothed` is a mask.
    """

    def __init__(self, curves: Curves, series: Ragged, lower_is_better: bool, settings: Settings):
        self.curves, self.series, self.strata = curves, series, Strata(curves)
        self.settings, self.seed = settings.average, settings.seed
        self.models = [*RIVALS, *dict.fromkeys(self.settings.extra_models)]
        self.lengths, self.cuts = curves.lengths, np.zeros(len(curves), np.int64)
        self.tasks = [self._task(name, lower_is_better) for name in curves.tasks]
        self.cohort_count = sum(len(task.cohorts) for task in self.tasks)
        self._recipe = np.empty(len(curves), np.int64)
        recipes: dict[tuple, int] = {}
        for at, task in enumerate(self.tasks):
            recipe = task.floor, *task.blocks, *task.smooths, unit_of(series[task.curves].values)
            self._recipe[task.curves] = recipes.setdefault(recipe, at)
        self.smoothed = np.zeros(len(curves), bool)
        budget = self.settings.smoothed_scores
        share = 1 if budget == "all" else min(budget / max(self.lengths.sum(), 1), 1)
        for task in self.tasks:
            for cohort in task.cohorts:
                count = int(np.ceil(share * len(cohort.curves)))
                self.smoothed[self.sample(cohort.curves, count)] = True

    def alike(self, curves: Array) -> Iterator[tuple[Task, Array]]:
        """Masks of these curves that can be averaged and fitted at once, as the task's are."""
        recipes = self._recipe[curves]
        for recipe in np.unique(recipes):
            yield self.tasks[recipe], recipes == recipe

    def sample(self, curves: Array, most: int) -> Array:
        """All of these curves or, if they are too many, a seeded sample in order."""
        if len(curves) <= most:
            return curves
        return np.sort(np.random.default_rng(self.seed).choice(curves, most, replace=False))

    def _task(self, name: str, lower_is_better: bool) -> Task:
        span = self.curves.tasks[name]
        cohorts = [self._cohort(ids, curves) for ids, curves in self.strata.cohorts(name)]

        floor = self.settings.asymptote_floor
        if floor == "auto":
            floor = 0.0 if lower_is_better and self.series[span].values.min() > 0 else None
        typical = int(np.median(self.lengths[span]))
        short = _round_width(typical / _SHORT_BLOCKS)
        long = _round_width(max(typical / _LONG_BLOCKS, 2 * short))
        blocks = _widths(self.settings.block, {short: "short", long: "long"}, typical)
        windows = _widths(self.settings.window, {short | 1: "short"}, typical)
        if self.series.times is not None:
            blocks = windows = {}  # they keep a curve's form only where its trials are even
        return Task(
            span,
            cohorts,
            NO_FLOOR if floor is None else floor,
            [Averaging("block", *block) for block in blocks.items()],
            [Averaging(method, *window) for method in SMOOTHS for window in windows.items()],
        )

    def _cohort(self, ids: dict[str, str | None], curves: Array) -> Cohort:
        lengths, rule = self.lengths[curves], self.settings.length
        if rule == "auto":
            length = best_cut(lengths)
        else:
            length = int(lengths.min()) if rule == "shortest" else rule
            self.lengths[curves] = np.minimum(lengths, length)
        members, times = curves[lengths >= length], None
        if self.series.times is not None and len(members):
            own = openings(Ragged(self.series.times, self.series.offsets), members, length)
            schedules, followers = np.unique(own, axis=0, return_counts=True)
            times = schedules[followers.argmax()]
            members = members[(own == times).all(axis=1)]
        if len(members) > 1 and np.any(self.lengths[curves] != length):
            self.cuts[members] = length
        return Cohort(ids, curves, members, length, times)


@lru_cache
def _round_width(near: float) -> int:
    return min(_ROUND_WIDTHS, key=lambda width: abs(math.log(width / near)))


def _widths(given: str | int | list[int], automatic: dict[int, str], length: int) -> dict[int, str]:
    """Each width with its name. An automatic one must leave a typical curve enough to fit."""
    if isinstance(given, str):
        return {w: name for w, name in automatic.items() if length // w >= FEWEST_POINTS}
    return {width: str(width) for width in np.unique(given).tolist()}

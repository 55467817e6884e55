"""What else happens at transitions: a break, a change in a column, or the same in others."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lcfit.numerics.ragged import Array
from lcfit.numerics.stats.coincidence import beyond_chance, meetings, piles
from lcfit.study.fitted import Study
from lcfit.study.sessions import PAUSE
from lcfit.study.summaries import Row, Unavailable
from lcfit.tables.schema import CHANGES

_SLACK = 1  # scores: a learner may show a change only at the next
_MANY = 0.1  # of a task's or group's curves


class Coincidences:
    """`bounds` has each transition's interval, as [transition, first or last position]."""

    def __init__(self, study: Study, later: Array, bounds: Array) -> None:
        self.study, self.curve = study, study.pieces["curve"][later]
        origins, lengths = study.curves.offsets[self.curve], study.curves.lengths[self.curve]
        # A change is not at a transition just because that could be almost anywhere.
        start, reach = study.pieces["start"][later], study.settings.fit.min_window // 2
        near = bounds.T.clip(start - reach, start + reach) + np.array([[-_SLACK], [_SLACK]])
        windows = origins + near.clip(1, lengths - 1)
        rooms = origins + np.stack([np.ones_like(lengths), lengths - 1])
        marks = dict(_marks(study)) if len(later) else {}
        self.names = list(marks)
        self.named = np.zeros((len(marks), len(later)), bool)
        chances, self.expected = np.zeros(self.named.shape), {}
        for at, own in enumerate(marks.values()):
            self.named[at], chances[at] = meetings(own, windows, rooms)
        for task, span in self._tasks().items():
            found = beyond_chance(self.named[:, span], chances[:, span])
            self.named[:, span], self.expected[task] = found

    def _tasks(self) -> dict[str, slice]:
        spans = {
            task: slice(*np.searchsorted(self.curve, [own.start, own.stop]))
            for task, own in self.study.curves.tasks.items()
        }
        return {task: own for task, own in spans.items() if own.stop > own.start and self.names}

    def column(self) -> pa.Array:
        """For each transition, the names with commas between; null for none."""
        text: list[str | None] = [None] * len(self.curve)
        for at in np.flatnonzero(self.named.any(axis=0)):
            text[at] = ", ".join(self.names[own] for own in np.flatnonzero(self.named[:, at]))
        return pa.array(text, pa.string())

    def rows(self) -> Iterator[Row]:
        """For each task and name: how many transitions it is given for, and would be by chance."""
        if not self.named.any():
            raise Unavailable("no transition coincides with a break or a column beyond chance")
        for task, own in self._tasks().items():
            for at in np.flatnonzero(self.named[:, own].any(axis=1)):
                yield {
                    "task": task,
                    "coincides_with": self.names[at],
                    "transitions": int(self.named[at, own].sum()),
                    "of": int(own.stop - own.start),
                    "expected": float(self.expected[task][at]),
                }


def _marks(study: Study) -> Iterator[tuple[str, Array]]:
    """For each kind of break and each watched column, the kept scores at which it has changed."""
    kept = study.kept
    for kind, follows in kept.breaks.items():
        yield "pause" if kind == PAUSE else kind.removeprefix("new "), np.flatnonzero(follows)
    if watched := kept.table.provenance.facts["scores"].get("watched"):
        bits = kept.table.column(CHANGES)
        rows = np.flatnonzero(bits)
        bits, places = bits[rows], rows
        if kept.mask is not None:  # a change at an outlier shows at the next kept score
            places = rows - np.searchsorted(np.flatnonzero(~kept.mask), rows)
        for bit, name in enumerate(watched):
            yield name, np.unique(places[bits >> bit & 1 > 0])


def shared_changes(study: Study) -> Iterator[Row]:
    """Trials at which many of a task's learners change or, failing that, many of a group's."""
    later, strata, found = study.later(), study.strata, False
    curve, trials = study.pieces["curve"][later], study.table.column("first_trial")[later]
    every, offsets = study.kept.column("trial"), study.curves.offsets
    window, told = study.settings.fit.min_window, np.zeros(len(later), bool)
    usable, sizes = study.splittable(), study.pieces["stop"] - study.pieces["start"]
    for ids, rows in strata.split(usable, across_tasks=False):
        members = usable[rows]
        own = np.arange(*np.searchsorted(curve, [members.min(), members.max() + 1]))
        own = own[np.isin(curve[own], members) & ~told[own]]
        if not len(own):
            continue
        firsts, lasts = every[offsets[members]], every[offsets[members + 1] - 1]
        step = float(np.median((lasts - firsts) / (study.lengths[members] - 1).clip(min=1)))
        earliest = min(np.median(firsts) + window * step, trials[own].min())
        latest = max(np.median(lasts) - (window - 1) * step, trials[own].max())
        for pile in piles(trials[own], step, (earliest, latest), _MANY * len(members)):
            found, at = True, own[pile.members]
            told[at] = True
            before, after = (sizes[later[at] - side] for side in (1, 0))
            yield ids | {
                "trial": float(np.quantile(trials[at], 0.5, method="lower")),
                "first_trial": float(trials[at].min()),
                "last_trial": float(trials[at].max()),
                "learners": len(np.unique(curve[at])),
                "of": len(members),
                "expected": pile.expected,
                "at_limit": bool(np.median(np.minimum(before, after)) <= window),
            }
    if not found:
        raise Unavailable("transitions do not gather at any one trial")

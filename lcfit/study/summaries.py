"""Summary tables: a row for the whole study, and for each task and group."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.numerics.ragged import Array
from lcfit.numerics.stats.estimates import Estimate, difference, ratio
from lcfit.tables.curves import Curves

type Row = dict[str, Any]

MAX_GROUPS = 20
"""More groups than this are carried through, but not summarized one by one."""

# For a column with no value to go by; any other is a float.
_TYPES = {"task": "string", "group": "string", "reason": "string", "quartile": "int64"}


class Unavailable(Exception):
    """These data cannot give a statistic. The message follows the words "left out because"."""


@dataclass
class Summaries:
    """Tables by name, and the reason for each that could not be made."""

    tables: dict[str, pa.Table] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, make: Callable[..., Any], *arguments: Any) -> None:
        """`make` gives a table or its rows, or raises Unavailable."""
        try:
            made = make(*arguments)
            self.tables[name] = made if isinstance(made, pa.Table) else _tidy(list(made))
        except Unavailable as reason:
            self.missing[name] = str(reason)


def _tidy(rows: list[Row]) -> pa.Table:
    """A row that holds arrays becomes a row for each element. NaN becomes null."""
    if not rows:
        raise Unavailable("there are too few scores")
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells: list[Any] = [row.get(name) for row in rows]
        if isinstance(cells[0], np.ndarray):
            sizes = [np.size(cell) for cell in cells]
            columns[name] = pa.array(np.concatenate(cells), from_pandas=True)
        elif (column := pa.array(cells, from_pandas=True)).null_count < len(cells):
            columns[name] = column
        else:
            columns[name] = pa.nulls(len(cells), _TYPES.get(name, "float64"))
    if any(len(column) > len(rows) for column in columns.values()):
        row = np.repeat(np.arange(len(rows)), sizes)
        columns = {k: v.take(row) if len(v) == len(rows) else v for k, v in columns.items()}
    return pa.table(columns)


def gap_between(first: Row, second: Row) -> Row:
    """The `value`, `low` and `high` of one row's estimate less another's, from other curves."""
    pair = (Estimate(row["value"], row["low"], row["high"]) for row in (first, second))
    return difference(*pair)._asdict()


class Measure(NamedTuple):
    """Σ totals / Σ counts, with an element of each for each curve. See `ratio` for `doubts`."""

    totals: Array
    counts: Array
    share: bool = False
    doubts: Array | None = None


@dataclass(frozen=True)
class Strata:
    """The sets of curves that get a row. A null task or group stands for all of them."""

    curves: Curves

    @cached_property
    def person(self) -> Array:
        """A number for each curve's participant."""
        return (
            self.curves.keys["participant"].combine_chunks().dictionary_encode().indices.to_numpy()
        )

    @cached_property
    def all_groups(self) -> list[str]:
        keys = self.curves.keys
        named = (
            keys["group"].drop_null().unique().to_pylist() if "group" in keys.schema.names else []
        )
        return sorted(named)

    @property
    def groups(self) -> list[str]:
        """Those that get rows of their own."""
        return self.all_groups if 1 < len(self.all_groups) <= MAX_GROUPS else []

    @cached_property
    def group(self) -> Array:
        """Each curve's index in `groups`, or -1."""
        return self._any_group if self.groups else np.full(len(self.curves), -1)

    @cached_property
    def _any_group(self) -> Array:
        names = pa.array(self.all_groups, pa.string())
        return pc.index_in(self.curves.keys["group"], names).fill_null(-1).to_numpy()

    @cached_property
    def task(self) -> Array:
        """A number for each curve's task."""
        return self.curves.by_task({task: at for at, task in enumerate(self.curves.tasks)})

    @cached_property
    def cell(self) -> Array:
        """A number for each curve's task and group together."""
        return self.task * (len(self.groups) + 1) + self.group + 1

    @cached_property
    def everyone(self) -> Row:
        """The ids of the whole study's row: a lone task or group keeps its name."""
        ids = {"task": list(self.curves.tasks)}
        if "group" in self.curves.keys.schema.names:
            ids["group"] = self.all_groups
        return {column: names[0] if len(names) == 1 else None for column, names in ids.items()}

    def cohorts(self, task: str) -> list[tuple[Row, Array]]:
        """The ids and curves of each group in a task, however many; no group comes first."""
        span = self.curves.tasks[task]
        members = np.arange(span.start, span.stop)
        if "group" not in self.curves.keys.schema.names:
            return [({"task": task}, members)]
        members = members[np.argsort(self._any_group[span], kind="stable")]
        codes, firsts = np.unique(self._any_group[members], return_index=True)
        return [
            ({"task": task, "group": self.all_groups[code] if code >= 0 else None}, own)
            for code, own in zip(codes, np.split(members, firsts[1:]), strict=True)
        ]

    def split(self, curve: Array, across_tasks: bool = True) -> Iterator[tuple[Row, Array]]:
        """Each set's ids, and where its curves are in `curve`, which is in order of task."""
        tasks: dict[str | None, slice] = {}
        if across_tasks and len(self.curves.tasks) > 1:
            tasks[None] = slice(0, len(self.curves))
        for task, curves in [*tasks.items(), *self.curves.tasks.items()]:
            ids = self.everyone | {"task": task}
            rows = np.arange(*np.searchsorted(curve, [curves.start, curves.stop]))
            if len(rows):
                yield ids, rows
            for index, group in enumerate(self.groups):
                if len(members := rows[self.group[curve[rows]] == index]):
                    yield ids | {"group": group}, members

    def estimates(
        self,
        measures: Mapping[str, Measure],
        sample: tuple[Array, Array] | None = None,
        across_tasks: bool = True,
        labels: Row | None = None,
    ) -> Iterator[Row]:
        """Each measure in each set of curves, with its 95% interval and its denominator `n`.

        For simulated curves, `sample` has the curve that each stands for, and its weight.
        """
        curve, weights = sample or (np.arange(len(self.curves)), np.ones(len(self.curves)))
        person = np.arange(len(curve)) if sample else self.person
        for ids, rows in self.split(curve, across_tasks):
            for name, (totals, counts, share, doubts) in measures.items():
                if len(used := rows[counts[rows] > 0]):
                    own = None if doubts is None else doubts[used]
                    found = ratio(
                        totals[used], counts[used], weights[used], person[used], share, own
                    )
                    size = {"n": int(counts[used].sum())}
                    yield ids | (labels or {}) | {"measure": name} | found._asdict() | size

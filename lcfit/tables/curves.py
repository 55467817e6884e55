"""Which rows of a table belong to which curve."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.numerics.ragged import Array, offsets_of, sums


@dataclass(frozen=True)
class Curves:
    """Curve i is rows `offsets[i]:offsets[i + 1]`.

    `keys` has one row a curve, sorted by task and participant: participant, task and, where the
    study has groups, group, as plain strings.
    """

    keys: pa.Table
    offsets: Array

    @classmethod
    def find(cls, batches: Iterable[pa.Table]) -> Curves:
        """From batches of a sorted table's id columns, dictionary-encoded."""
        firsts, starts, rows = [], [], 0
        for table in batches:
            for batch in table.to_batches() or [pa.RecordBatch.from_pylist([], table.schema)]:
                at = _changes([_codes(batch[name]) for name in ("participant", "task")])
                first = pa.table(batch.take(at))
                firsts.append(first.cast(pa.schema((n, pa.string()) for n in first.column_names)))
                starts.append(at + rows)
                rows += len(batch)
        keys = pa.concat_tables(firsts).combine_chunks()
        # A curve that straddles two batches was found in both.
        at = _changes([_codes(keys[name]) for name in ("participant", "task")])
        return cls(keys.take(at), np.append(np.concatenate(starts)[at], rows))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def tasks(self) -> dict[str, slice]:
        """Each task's curves."""
        edges = [*_changes([_codes(self.keys["task"])]).tolist(), len(self)]
        return {self.keys["task"][a].as_py(): slice(a, b) for a, b in pairwise(edges)}

    def rows(self, curves: slice) -> slice:
        """The rows of a run of curves."""
        return slice(int(self.offsets[curves.start]), int(self.offsets[curves.stop]))

    def by_task(self, values: Mapping[str, Any]) -> Array:
        """For each curve, its task's entry in `values`."""
        counts = [curves.stop - curves.start for curves in self.tasks.values()]
        return np.repeat([values[task] for task in self.tasks], counts)

    def keeping(self, rows: Array) -> Curves:
        """The same curves, some perhaps empty, with only the rows in this mask."""
        return Curves(self.keys, offsets_of(sums(rows, self.offsets)))

    def locate(self, other: Curves) -> Array:
        """The index here of each of `other`'s curves; -1 for one that is not here."""
        found = pc.index_in(_joined(other.keys), _joined(self.keys))
        return found.fill_null(-1).to_numpy()

    def table(self, curve: Array, columns: Mapping[str, Any]) -> pa.Table:
        """A table with a row for each index in `curve`: its ids, then `columns`."""
        ids = {name: encoded.take(curve) for name, encoded in self._encoded.items()}
        return pa.table(ids | dict(columns))

    @cached_property
    def _encoded(self) -> dict[str, pa.DictionaryArray]:
        names = self.keys.column_names
        return {name: self.keys[name].combine_chunks().dictionary_encode() for name in names}


def _codes(ids: pa.Array | pa.ChunkedArray) -> Array:
    array = ids.combine_chunks() if isinstance(ids, pa.ChunkedArray) else ids
    return array.dictionary_encode().indices.fill_null(-1).to_numpy()


def _changes(columns: list[Array]) -> Array:
    """The first row, and each that differs from the one before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for codes in columns:
        changed[1:] |= codes[1:] != codes[:-1]
    return np.flatnonzero(changed)


def _joined(keys: pa.Table) -> pa.Array:
    return pc.binary_join_element_wise(keys["task"], keys["participant"], "\0").combine_chunks()

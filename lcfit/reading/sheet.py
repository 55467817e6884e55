"""One grid of cells, whatever format it came in."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.errors import InputError
from lcfit.numerics.ragged import Array
from lcfit.reading.cells import mask
from lcfit.reading.header import folded
from lcfit.reading.where import listed

type Blocks = Callable[[list[int], int | None], Iterator[tuple[int, pa.Array]]]
"""Given columns' indices, yields each one's cells in order, a block at a time with its index.
Given a number of rows too, it may stop once it has passed them."""


def blocks_of(column: Callable[[int], pa.ChunkedArray]) -> Blocks:
    """For columns that are read whole."""
    return lambda indices, most: (
        (index, chunk) for index in indices for chunk in column(index).slice(0, most).chunks
    )


def _without(blank: Array, blocks: Blocks) -> Blocks:
    def filtered(indices: list[int], most: int | None) -> Iterator[tuple[int, pa.Array]]:
        done = dict.fromkeys(indices, 0)
        for index, block in blocks(indices, most and most + int(blank.sum())):
            yield index, block.filter(~blank[done[index] : done[index] + len(block)])
            done[index] += len(block)

    return filtered


@dataclass(frozen=True)
class Cells:
    """The rows under a header. `column` takes a column's index; `row_number` takes a row's, and
    gives the number that an editor or spreadsheet shows for it. `blocks` reads any column, even one
    that was not asked for."""

    size: int
    column: Callable[[int], pa.ChunkedArray]
    blocks: Blocks
    row_number: Callable[[int], int] = lambda row: row + 1

    @classmethod
    def of_text(
        cls, columns: dict[int, pa.ChunkedArray], blocks: Blocks, number: Callable[[int], int]
    ) -> Cells:
        """From columns in which a blank is null. Rows with nothing in them are left out."""
        size = len(next(iter(columns.values())))
        blank = np.ones(size, bool)
        for values in columns.values():
            if not values.null_count:
                return cls(size, columns.__getitem__, blocks, number)
            blank &= mask(pc.is_null(values))
        if not blank.any():
            return cls(size, columns.__getitem__, blocks, number)
        for index in columns:
            columns[index] = columns[index].filter(~blank)
        return cls(
            int(np.count_nonzero(~blank)),
            columns.__getitem__,
            _without(blank, blocks),
            lambda row: number(int(np.flatnonzero(~blank)[row])),
        )


@dataclass(frozen=True)
class Sheet:
    """A file's columns, with '' for a header that is absent.

    `load` takes the indices of the columns needed, and of those among them that hold few distinct
    values. `stem` names the participant of a file that has no column for it. The first
    `index_columns` are a data frame's index.
    """

    name: str
    stem: str
    headers: list[str]
    load: Callable[[Collection[int], Collection[int]], Cells]
    index_columns: int = 0

    def title(self, index: int) -> str:
        """A column's header or, with none, its number."""
        return self.headers[index] or str(index + 1)

    @cached_property
    def _folded(self) -> list[str]:
        return [folded(header) for header in self.headers]

    def find(self, name: str, flag: str, given: bool) -> int | None:
        """The column for a flag. A name that was `given` must be there, and its case can decide."""
        wanted = folded(name)
        found = [index for index, header in enumerate(self._folded) if header == wanted]
        if given:
            found = [index for index in found if self.headers[index] == name] or found
        if not found and name.isdecimal() and self.headers[int(name) - 1 : int(name)] == [""]:
            return int(name) - 1
        if len(found) > 1:
            raise InputError(
                f"{self.name} has {len(found)} columns named {name!r} (numbers "
                f"{', '.join(str(index + 1) for index in found)}). Rename all but the one that "
                f"--{flag} should read."
            )
        if not found and given:
            raise self.lacks(name, flag)
        return found[0] if found else None

    def place(self, cells: Cells, row: int, index: int | None) -> str:
        column = "" if index is None else f", column {self.title(index)}"
        return f"{self.name}, row {cells.row_number(row)}{column}"

    def columns_found(self) -> str:
        if any(self.headers):
            return f"Its columns are {listed([header for header in self.headers if header])}"
        return f"It has no header, so its columns are numbered 1 to {len(self.headers)}"

    def lacks(self, name: str, flag: str, advice: str = "") -> InputError:
        if len(self.headers) == 1:
            advice += " If it should have more columns, give --delimiter."
        return InputError(
            f"{self.name} has no column {name!r}. {self.columns_found()}. Name one with "
            f"--{flag}.{advice}"
        )

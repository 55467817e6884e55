"""An lcfit table: Arrow rows that arrive in batches, their provenance, and the tables beside it."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lcfit.errors import InputError
from lcfit.numerics.ragged import Array
from lcfit.tables.atomic import Writer, check_outputs, write_atomically
from lcfit.tables.curves import Curves
from lcfit.tables.digest import Digest
from lcfit.tables.migrations import migrated
from lcfit.tables.ownership import check_sides, own_sides, side_path
from lcfit.tables.provenance import METADATA_KEY, Provenance
from lcfit.tables.schema import ID_COLUMNS

BATCH_ROWS = 1 << 19
_BUILT_ROWS = 1 << 17  # such tables are wide

type Reader = Callable[[list[str]], Iterable[pa.Table]]
"""Yields a table's rows in order, in batches, with at least the columns asked for."""


class Table:
    """What every stage takes and returns.

    Rows are read or built a batch at a time, so a table may be larger than memory. `to_arrow()`
    gives them all; `pyarrow.table`, polars and DuckDB also take a Table as it is.
    """

    def __init__(
        self,
        provenance: Provenance,
        schema: pa.Schema,
        rows: int,
        reader: Reader,
        sides: Mapping[str, pa.Table | Table] | None = None,
        path: Path | None = None,
    ) -> None:
        names = provenance.sides if path else list(sides or {})
        self.provenance = replace(provenance, rows=int(rows), sides=names)
        # R shows a time that has no zone shifted by its own.
        self.schema = (schema if path else zoned(schema, "UTC")).remove_metadata()
        self.path = path
        self._reader = reader
        self._sides = dict(sides or {})

    @classmethod
    def of(
        cls,
        data: pa.Table,
        provenance: Provenance,
        sides: Mapping[str, pa.Table | Table] | None = None,
    ) -> Table:
        """Rows that are in memory. Each of `sides` is written as STEM.NAME.parquet."""
        return cls.built(data.__getitem__, len(data), provenance, sides)

    @classmethod
    def built(
        cls,
        build: Callable[[slice], pa.Table],
        rows: int,
        provenance: Provenance,
        sides: Mapping[str, pa.Table | Table] | None = None,
    ) -> Table:
        """Rows that `build` makes, a range at a time, whenever they are read."""

        def reader(columns: list[str]) -> Iterator[pa.Table]:
            return (build(slice(at, at + _BUILT_ROWS)) for at in range(0, rows, _BUILT_ROWS))

        return cls(provenance, build(slice(0, 0)).schema, rows, reader, sides)

    @classmethod
    def open(cls, path: str | Path) -> Table:
        """A table that lcfit wrote. Only its metadata is read now."""
        path = Path(path)
        with _readable(path):
            # The open file outlives any renaming, so a run that replaces it cannot mix rows in.
            handle = pa.OSFile(str(path))
            footer = pq.read_metadata(handle)
            schema = footer.schema.to_arrow_schema()
            text = [field.name for field in schema if field.type == pa.string()]
            file = pq.ParquetFile(
                handle, metadata=footer, read_dictionary=text, page_checksum_verification=True
            )
        provenance = Provenance.from_metadata(footer.metadata, str(path))
        if provenance is None:
            raise InputError(f"{path} is not an lcfit table. Give one that lcfit wrote.")
        if not _as_written(footer, provenance):
            with _readable(path):
                _check_unchanged(provenance, file, str(path))
        provenance = migrated(provenance, schema)

        reading = threading.Lock()  # threads may share a Table, but not a ParquetFile

        def reader(columns: list[str]) -> Iterator[pa.Table]:
            for group in range(file.num_row_groups):
                with reading, _readable(path):
                    batch = file.read_row_group(group, columns, use_threads=False)
                yield batch

        return cls(provenance, file.schema_arrow, footer.num_rows, reader, path=path)

    @property
    def kind(self) -> str:
        return self.provenance.kind

    @property
    def name(self) -> str:
        """What messages call it."""
        return str(self.path) if self.path else f"the {self.kind} table"

    @property
    def made(self) -> tuple[str, Provenance]:
        """Its name and provenance, for `inherit` and `check_related`."""
        return self.name, self.provenance

    def __len__(self) -> int:
        return self.provenance.rows

    def __repr__(self) -> str:
        return f"<lcfit.Table {self.kind}: {len(self):,} rows of {', '.join(self.schema.names)}>"

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.to_arrow().__arrow_c_stream__(requested_schema)

    def batches(self, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        """The rows in order, in one batch or more. Text may be dictionary-encoded."""
        names = list(columns or self.schema.names)
        batches = self._reader(names) if len(self) else [self.schema.empty_table()]
        for batch in batches:
            batch = batch.select(names)
            schema = batch.schema if self.path else zoned(batch.schema, "UTC")
            yield batch if schema == batch.schema else batch.cast(schema)

    def _ahead(self, batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
        """Given a second core, the next of its `batches` is made while this one is used."""
        if len(self) <= BATCH_ROWS or pa.cpu_count() == 1:
            yield from batches
            return
        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(lambda: next(batches, None))
            while (batch := coming.result()) is not None:
                coming = thread.submit(lambda: next(batches, None))
                yield batch

    def to_arrow(self, columns: Sequence[str] | None = None) -> pa.Table:
        """All the rows, with plain strings. With every column, a stage takes it back as input."""
        digest = Digest(self.schema.names)
        batches = (
            self.batches(columns) if columns else map(digest.add, map(_compact, self.batches()))
        )
        rows = pa.concat_tables([batch.cast(plain(batch.schema)) for batch in batches])
        made = replace(self.provenance, sides=[], digest=str(digest))
        return rows.replace_schema_metadata(None if columns else made.to_metadata())

    def column(self, name: str, keep: Array | None = None) -> Array:
        """A numeric, boolean or time column as a new array; only the rows in the mask `keep`.

        A null is NaN or NaT, so an integer column must have none.
        """
        size = len(self) if keep is None else np.count_nonzero(keep)
        dtype = pa.array([], self.schema.field(name).type).to_numpy(zero_copy_only=False).dtype
        values, read, filled = np.empty(size, dtype), 0, 0
        for batch in self._ahead(self.batches([name])):
            part = batch[name].to_numpy()
            if keep is not None:
                part = part[keep[read : read + len(part)]]
            values[filled : filled + len(part)] = part
            read, filled = read + len(batch), filled + len(part)
        return values

    @cached_property
    def curves(self) -> Curves:
        """Which rows belong to which curve."""
        return Curves.find(self.batches([n for n in ID_COLUMNS if n in self.schema.names]))

    def extended(
        self,
        provenance: Provenance,
        columns: Mapping[str, Callable[[slice], Any]],
        sides: Mapping[str, pa.Table | Table],
    ) -> Table:
        """These rows with more columns, each a function from a range of rows to its values."""

        def reader(names: list[str]) -> Iterator[pa.Table]:
            first = 0
            old = [name for name in names if name not in columns]
            edges = range(0, len(self), BATCH_ROWS)
            blanks = (pa.table([pa.nulls(min(BATCH_ROWS, len(self) - at))], [""]) for at in edges)
            for batch in self.batches(old) if old else blanks:
                rows = slice(first, first + len(batch))
                first = rows.stop
                yield pa.table({n: columns[n](rows) if n in columns else batch[n] for n in names})

        fields = [field for field in self.schema if field.name not in columns]
        added = pa.table({name: make(slice(0, 0)) for name, make in columns.items()}).schema
        table = Table(provenance, pa.schema([*fields, *added]), len(self), reader, sides)
        table.curves = self.curves
        return table

    def side(self, name: str) -> Table:
        """One of the tables beside this one, as listed in `provenance.sides`."""
        if name not in self.provenance.sides:
            raise InputError(f"There is no {name} table beside {self.name}.")
        if self.path is None:
            side = self._sides[name]
            provenance = replace(self.provenance, kind=f"{self.kind}.{name}")
            if isinstance(side, pa.Table):
                return Table.of(side, provenance)
            return Table(provenance, side.schema, len(side), side._reader)
        side = Table.open(side_path(self.path, name, self.provenance.format_version))
        if side.provenance.fingerprint != self.provenance.fingerprint:
            raise InputError(
                f"{side.name} and {self.name} come from different runs. Make {self.name} again."
            )
        return side

    def write(
        self, path: str | Path, inputs: Sequence[Path] = (), writer: Writer | None = None
    ) -> None:
        """Write it and the tables beside it, atomically, and never over one of `inputs`.

        Of files that lcfit did not write, only `path` is replaced. `writer` can give that one
        another format.
        """
        path = Path(path)
        writers: dict[Path, Writer] = {
            side_path(path, name, self.provenance.format_version): self.side(name).write_parquet
            for name in self.provenance.sides
        }
        writers[path] = writer or self.write_parquet
        check_outputs(writers, inputs)
        check_sides(path, self.provenance)
        write_atomically(writers, own_sides(path), inputs)

    def write_parquet(self, path: Path) -> None:
        """Write this table alone, in place."""
        text = [field.name for field in plain(self.schema) if field.type == pa.string()]
        whole = [f.name for f in self.schema if pa.types.is_integer(f.type) or f.type in _TIMES]
        digest = Digest(self.schema.names)
        with (
            pa.OSFile(str(path), "w") as file,
            pq.ParquetWriter(
                file,
                self.schema,
                use_dictionary=text,
                column_encoding=dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
                write_statistics=False,
                write_page_checksum=True,
                write_batch_size=1 << 14,
                store_schema=False,  # so that ids read as strings, not as categories
            ) as writer,
        ):
            for batch in self._ahead(map(digest.add, map(_compact, self.batches()))):
                writer.write_table(batch)
            made = replace(self.provenance, digest=str(digest))
            writer.add_key_value_metadata(made.to_metadata())


type TableLike = Table | pa.Table | str | Path
"""A Table, what its `to_arrow()` gave, or the path it was written to."""

_TIMES = (pa.timestamp("us"), pa.timestamp("us", "UTC"))


def as_table(source: TableLike, *kinds: str) -> Table:
    """Open an lcfit table, and refuse one that is of none of these kinds."""
    if isinstance(source, pa.Table):
        provenance = Provenance.from_metadata(source.schema.metadata, "the table")
        if provenance is None:
            raise InputError("The Arrow table has no lcfit metadata. Pass what a stage returned.")
        _check_unchanged(provenance, source, f"The {provenance.kind} table")
        table = Table.of(source, migrated(provenance, source.schema))
    else:
        table = source if isinstance(source, Table) else Table.open(source)
    if kinds and table.kind not in kinds:
        raise InputError(
            f"{table.name} holds {table.kind}, but a table of {' or '.join(kinds)} is needed here. "
            "Check the order of the arguments against --help."
        )
    return table


def is_whole(path: Path) -> bool:
    """Whether this table, and each one beside it, is there and is as lcfit made it."""
    try:
        table = Table.open(path)
        for name in table.provenance.sides:
            table.side(name)
    except InputError:
        return False
    return True


def _check_unchanged(made: Provenance, rows: pa.Table | pq.ParquetFile, name: str) -> None:
    """Arrow keeps a table's metadata through a filter, a sort or an edit."""
    whole = isinstance(rows, pa.Table)
    size = len(rows) if whole else rows.metadata.num_rows
    digest = Digest((rows.schema if whole else rows.schema_arrow).names)
    if size != made.rows:
        problem = f"has {size:,} rows, but lcfit made it with {made.rows:,}"
    elif not made.digest:
        problem = "has been through another program, and is too old to be checked for changes"
    else:
        for batch in [rows] if whole else rows.iter_batches(BATCH_ROWS):
            digest.add(pa.table(batch))
        if str(digest) == made.digest:
            return
        problem = "was sorted or edited after lcfit made it"
    raise InputError(
        f"{name} {problem}. Give the file as lcfit wrote it or, to change the data, change the "
        "original scores and make the table again."
    )


def _as_written(footer: pq.FileMetaData, made: Provenance) -> bool:
    """Arrow adds its schema to a file that it saves, and other programs add statistics."""
    if list(footer.metadata) != [METADATA_KEY] or footer.num_rows != made.rows:
        return False
    return not (footer.num_row_groups and footer.row_group(0).column(0).is_stats_set)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} is not a whole Parquet file ({str(error).strip().rstrip('.')}). "
            "If lcfit wrote it, make it again. If it is your own, start with `lcfit normalize`."
        ) from None


def plain(schema: pa.Schema) -> pa.Schema:
    """The same with no dictionary encoding."""
    return pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field
        for field in schema
    )


def zoned(schema: pa.Schema, zone: str | None) -> pa.Schema:
    """The same with its times, which are all in UTC, marked with this zone or with none."""
    return pa.schema(
        field.with_type(pa.timestamp("us", zone)) if field.type in _TIMES else field
        for field in schema
    )


def _compact(batch: pa.Table) -> pa.Table:
    """Cut each dictionary to the ids in use: Parquet stores all of it in every row group."""
    for index, field in enumerate(batch.schema):
        if pa.types.is_dictionary(field.type):
            ids = batch[index].combine_chunks()
            if len(ids.dictionary) > _SMALL_DICTIONARY:
                used = ids.indices.dictionary_encode()
                ids = pa.DictionaryArray.from_arrays(
                    used.indices.cast(field.type.index_type), ids.dictionary.take(used.dictionary)
                )
            batch = batch.set_column(index, field, ids)
    return batch


_SMALL_DICTIONARY = 4096

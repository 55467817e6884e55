"""Columns that come with types: Parquet files, Arrow tables and data frames."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lcfit.config.input_settings import Input
from lcfit.reading.faults import readable
from lcfit.reading.sheet import Cells, Sheet, blocks_of
from lcfit.tables.ownership import read_footer
from lcfit.tables.table import BATCH_ROWS

_UNNAMED_INDEX = "__index_level_"


def typed_sheet(
    name: str, stem: str, schema: pa.Schema, size: int, column: Callable[[int], pa.ChunkedArray]
) -> Sheet:
    """A named pandas index comes first, as it does in a CSV file. An unnamed one is left out."""
    names = schema.names
    levels: dict[str, int | range] = {}
    for level in (schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(level, str):
            if level in names and not level.startswith(_UNNAMED_INDEX):
                levels[level] = names.index(level)
        elif level["name"] is not None and str(level["name"]) not in names:
            counted = range(level["start"], level["stop"], level["step"])  # stored as no column
            if len(counted) == size:
                levels[str(level["name"])] = counted
    others = [
        (header, index)
        for index, header in enumerate(names)
        if header not in levels and not header.startswith(_UNNAMED_INDEX)
    ]
    found = [*levels.items(), *others]

    def cells(index: int) -> pa.ChunkedArray:
        source = found[index][1]
        if isinstance(source, range):
            return pa.chunked_array([np.arange(source.start, source.stop, source.step)])
        return _without_views(column(source))

    headers = [header.strip() for header, _ in found]
    return Sheet(name, stem, headers, lambda *_: Cells(size, cells, blocks_of(cells)), len(levels))


def _without_views(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow has few kernels for the string views that polars gives."""
    if not pa.types.is_dictionary(values.type) or values.type.value_type != pa.string_view():
        return values
    chunks = [
        pa.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary.cast(pa.string()))
        for chunk in values.chunks
    ]
    return pa.chunked_array(chunks, pa.dictionary(values.type.index_type, pa.string()))


def parquet_sheet(path: Path, stem: str, _: Input) -> Sheet:
    """Each column is read only when it is needed, so that few are in memory at once."""
    footer = read_footer(path)
    schema = footer.schema.to_arrow_schema().with_metadata(footer.metadata or {})
    text = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]

    def column(index: int) -> pa.ChunkedArray:
        name = schema.names[index]
        with readable(path), pa.OSFile(str(path)) as handle:
            file = pq.ParquetFile(
                handle,
                metadata=footer,
                read_dictionary=[name] if name in text else None,
                page_checksum_verification=True,
            )
            batches = file.iter_batches(BATCH_ROWS, columns=[name], use_threads=False)
            chunks = [batch.column(0) for batch in batches]
        return pa.chunked_array(chunks, None if chunks else schema.types[index])

    return typed_sheet(str(path), stem, schema, footer.num_rows, column)


def frame_as_arrow(frame: Any) -> pa.Table:
    """A pandas column that Arrow has no plain type for becomes text, as `to_csv` would write it."""
    pandas = sys.modules.get("pandas")
    if pandas is None or not isinstance(frame, pandas.DataFrame):
        return pa.table(frame)
    frame = frame.copy(deep=False)
    frame.columns = [str(name) for name in frame.columns]
    for at, (_, column) in enumerate(list(frame.items())):
        if not _is_plain(column):
            frame.isetitem(at, column.astype(object).map(str, na_action="ignore"))
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    if not all(map(_is_plain, levels)):
        plain = [level if _is_plain(level) else level.astype(str) for level in levels]
        frame.index = pandas.MultiIndex.from_arrays(plain)
    return pa.table(frame)


def _is_plain(column: Any) -> bool:
    from pandas.api.types import infer_dtype

    if isinstance(column.dtype, np.dtype) and infer_dtype(column) in ("string", "floating"):
        return True  # without converting it twice
    try:
        kind = pa.array(column, from_pandas=True).type
    except pa.ArrowException, ValueError, TypeError, OverflowError:
        return False
    return not isinstance(getattr(kind, "value_type", kind), pa.BaseExtensionType)

"""A file of any supported format, or an Arrow table, as a Sheet."""

import csv
import io
import json
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.reading.delimited import delimited_sheet, encoding_of, is_gzipped, open_text
from lcfit.reading.header import HEAD_ROWS, find_header, folded, is_value, row_with_names
from lcfit.reading.sheet import Cells, Sheet
from lcfit.reading.where import listed
from lcfit.tables.ownership import read_footer
from lcfit.tables.table import BATCH_ROWS, Table

_JSON = (".jsonl", ".ndjson", ".json")
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON_BATCH_ROWS = 1 << 15
_UNPACKED_SAMPLE_BYTES = 1 << 26
_UNREADABLE = (
    pa.ArrowInvalid,
    pa.ArrowNotImplementedError,
    OSError,
    UnicodeError,
    csv.Error,
    zipfile.BadZipFile,
)


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def stem_of(path: Path) -> str:
    """`ann` for ann.csv or ann.csv.gz."""
    return _unpacked(path).stem


def format_of(path: Path) -> str:
    """parquet, workbook, json or delimited."""
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1" or path.suffix.lower() == ".parquet":
        return "parquet"
    if start in _WORKBOOK_STARTS:
        return "workbook"
    return "json" if _unpacked(path).suffix.lower() in _JSON else "delimited"


def unpacked_size(path: Path) -> int:
    """In bytes. gzip states it only up to 4 GB, so a long file is judged by its opening."""
    size = path.stat().st_size
    if format_of(path) == "workbook" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return sum(member.file_size for member in archive.infolist())
    if not is_gzipped(path):
        return size
    with pa.OSFile(str(path)) as packed:
        stream = io.BufferedReader(pa.input_stream(packed, "gzip"))
        return len(stream.read(_UNPACKED_SAMPLE_BYTES)) * size // max(packed.tell(), 1)


@contextmanager
def readable(path: Path) -> Iterator[None]:
    """Turn what libraries raise for a bad file into a message."""
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except _UNREADABLE as error:
        cause = str(error).strip().rstrip(".")
        if isinstance(error, UnicodeError) or "UTF8" in cause:
            advice = "Give its encoding with --encoding, such as cp1252."
        elif isinstance(error, PermissionError):
            advice = "Check its permissions."
        elif isinstance(error, csv.Error):
            advice = "Look for a quotation mark that does not close its field."
        else:
            advice = "It may be cut short or damaged: copy or export it again."
        raise InputError(f"Cannot read {path} ({cause}). {advice}") from None


def open_sheet(source: Path | pa.Table | Table, flags: Input) -> Sheet:
    if isinstance(source, pa.Table):
        return _typed_sheet("the table", "1", source.column_names, len(source), source.column)
    if isinstance(source, Table):
        names = source.schema.names

        def column(index: int) -> pa.ChunkedArray:
            return pa.concat_tables(source.batches([names[index]])).column(0)

        return _typed_sheet(source.name, "1", names, len(source), column)
    openers = {"parquet": _parquet, "workbook": _workbook, "json": _json}
    with readable(source):
        sheet = openers.get(format_of(source), delimited_sheet)(source, stem_of(source), flags)

    def load(needed: Collection[int], repetitive: Collection[int]) -> Cells:
        with readable(source):
            return sheet.load(needed, repetitive)

    return replace(sheet, load=load)


def _typed_sheet(
    name: str, stem: str, names: list[str], size: int, column: Callable[[int], pa.ChunkedArray]
) -> Sheet:
    def plain(index: int) -> pa.ChunkedArray:
        values = column(index)  # Arrow has few kernels for the string views that polars gives
        if pa.types.is_dictionary(values.type) and values.type.value_type == pa.string_view():
            kind = pa.dictionary(values.type.index_type, pa.string())
            chunks = [
                pa.DictionaryArray.from_arrays(chunk.indices, chunk.dictionary.cast(pa.string()))
                for chunk in values.chunks
            ]
            return pa.chunked_array(chunks, kind)
        return values

    headers = ["" if name.startswith("__index_level_") else name.strip() for name in names]
    return Sheet(name, stem, headers, lambda *_: Cells(size, plain))


def _parquet(path: Path, stem: str, _: Input) -> Sheet:
    """Each column is read only when it is needed, so that few are in memory at once."""
    footer = read_footer(path)
    schema = footer.schema.to_arrow_schema()
    text = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]

    def column(index: int) -> pa.ChunkedArray:
        name = schema.names[index]
        with (
            readable(path),
            pa.OSFile(str(path)) as handle,
            pq.ParquetFile(
                handle,
                metadata=footer,
                read_dictionary=[name] if name in text else None,
                page_checksum_verification=True,
            ) as file,
        ):
            batches = file.iter_batches(BATCH_ROWS, columns=[name], use_threads=False)
            chunks = [batch.column(0) for batch in batches]
        return pa.chunked_array(chunks, None if chunks else schema.types[index])

    return _typed_sheet(str(path), stem, schema.names, footer.num_rows, column)


def _text(cell: Any, mark: str = ".") -> str:
    """A workbook's or JSON's value as it would be in a CSV file with this decimal mark."""
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", mark)
    return "" if cell is None else str(getattr(cell, "value", cell))  # as #DIV/0! has


def _strings(cells: list[Any], flags: Input) -> pa.ChunkedArray:
    mark = "," if flags.decimal == "comma" else "."
    return pa.chunked_array([[_text(cell, mark).strip() or None for cell in cells]], pa.string())


def _workbook(path: Path, stem: str, flags: Input) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [n for n in book.sheet_names if folded(n) == folded(flags.sheet or n)]
        grids = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for n in names
        }
    except CalamineError as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Unpack it if it is an archive, "
            "or save the cells that you need as xlsx or CSV."
        ) from None
    heads = {n: [list(map(_text, row)) for row in grids[n][:HEAD_ROWS]] for n in names}
    filled = [n for n in names if any(map(is_value, chain.from_iterable(heads[n])))]
    named = [n for n in names if row_with_names(heads[n], flags) is not None]
    found = named or filled or names[:1]
    if len(found) != 1:
        problem = "several sheets that could hold the scores" if found else "no such sheet"
        raise InputError(
            f"{path} has {problem}. Name one with --sheet: {listed(found or book.sheet_names)}."
        )
    name = f"{path} (sheet {found[0]})"
    header = find_header(heads[found[0]], flags, name)
    grid = grids[found[0]]
    rows, width = grid[header.start :], len(grid[0])

    def load(needed: Collection[int], _: Collection[int]) -> Cells:
        columns = {i: _strings([row[i] for row in rows], flags) for i in (0, *needed, width - 1)}
        return Cells.of_text(columns, lambda row: header.start + row + 1)

    return Sheet(name, stem, header.names or [""] * width, load)


def _json(path: Path, stem: str, flags: Input) -> Sheet:
    """JSON Lines, or one array. Arrow's own reader refuses a key whose type varies, as with NA."""
    batches = []
    with open_text(path, flags.encoding or encoding_of(path)) as text:
        records = _records(text, path)
        while batch := list(islice(records, _JSON_BATCH_ROWS)):
            keys = dict.fromkeys(chain.from_iterable(batch))
            batches.append(
                pa.table({k: _strings([row.get(k) for row in batch], flags) for k in keys})
            )
    if not any(batches):
        raise InputError(f"{path} is empty. Leave it out, or export it again.")
    table = pa.concat_tables(batches, promote_options="default")
    return _typed_sheet(str(path), stem, table.column_names, len(table), table.column)


def _records(text: Iterator[str], path: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(text, 1):
        if not line.strip():
            continue
        whole = line.lstrip().startswith("[")
        try:
            records = json.loads(line + "".join(text)) if whole else [json.loads(line)]
        except (ValueError, RecursionError):
            records = [None]
        if not all(isinstance(record, dict) for record in records):
            raise InputError(
                f"{path}, line {number}: {line.strip()[:60]!r} is not a whole JSON object. Each "
                'line must be one, such as {"participant": "ann", "score": 12}.'
            )
        yield from records

"""Text files: their encoding, and CSV or TSV in them."""

import csv
import io
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import csv as arrow_csv

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.reading.header import HEAD_ROWS, Header, find_header
from lcfit.reading.sheet import Cells, Sheet

# Among more candidates, a short Windows-1252 file is often taken for another code page.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_ENCODING_SAMPLE_BYTES = 1 << 23
_DELIMITERS = ",;\t|"
_DIALECT_SAMPLE_LINES, _DIALECT_SAMPLE_CHARACTERS = 20, 1 << 12
_BLOCK_BYTES = 1 << 22
_MAX_CELL_BYTES = 1 << 21
_BLOCK_BYTES_A_COLUMN = 1 << 15  # each block costs some time for each column
_BLANKS = ["\t", *(" " * count for count in range(20))]
_LABELS = pa.dictionary(pa.int32(), pa.string())


def is_gzipped(path: Path) -> bool:
    """By its content: browsers unpack a download and keep its name."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


def open_bytes(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, "gzip" if is_gzipped(path) else None)


def encoding_of(path: Path) -> str:
    import chardet

    with open_bytes(path) as stream:
        sample = io.BufferedReader(stream).read(_ENCODING_SAMPLE_BYTES)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_ENCODINGS)
    if found["encoding"] is None:
        raise InputError(
            f"{path} is not text, Parquet or a workbook. Export it as CSV or, if it is text, give "
            "--encoding."
        )
    return found["encoding"].replace("ascii", "utf-8")  # which Arrow need not transcode


def open_text(path: Path, encoding: str) -> io.TextIOWrapper:
    """Unpacked, and without a byte-order mark."""
    return io.TextIOWrapper(open_bytes(path), "utf-8-sig" if encoding == "utf-8" else encoding)


def delimited_sheet(path: Path, stem: str, flags: Input) -> Sheet:
    """Only the opening rows of a file in the long layout are read now."""
    encoding = flags.encoding or encoding_of(path)

    def lines(first: int, last: int | None = None) -> Iterator[str]:
        with open_text(path, encoding) as text:
            yield from islice(text, first, last)

    def body() -> Iterator[list[str]]:
        return csv.reader(lines(skip), delimiter=delimiter, strict=True)

    opening = list(lines(0, HEAD_ROWS))
    delimiter = flags.delimiter or _delimiter_of(opening)
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_BYTES))
    parser = csv.reader(opening, delimiter=delimiter, skipinitialspace=delimiter != " ")
    numbered = [(row, parser.line_num) for row in parser]
    head = [row for row, _ in numbered]
    header = find_header(head, flags, str(path))
    skip = numbered[header.start - 1][1] if header.start else 0
    bare = len(opening) == skip < HEAD_ROWS
    if flags.layout == "long":
        width, ragged = _width(header, head[header.start :]), False
    else:
        widths = set(map(len, body())) - {0}
        width = max([*widths, len(header.names)])
        ragged = widths != {width}

    def blocks(indices: list[int], most: int | None) -> Iterator[tuple[int, pa.Array]]:
        # As bytes, since a column that no flag names must not have the file refused.
        parsing, done = _Parsing(str(path), delimiter, width, header.start), 0
        options = parsing.options(encoding, skip, dict.fromkeys(indices, pa.binary()))
        with open_bytes(path) as stream, arrow_csv.open_csv(stream, *options) as batches:
            for batch in batches:
                yield from zip(indices, batch.columns, strict=True)
                if most is not None and (done := done + len(batch)) >= most:
                    return

    def load(needed: Collection[int], repetitive: Collection[int]) -> Cells:
        # The outer columns tell a blank row from one with no score.
        kinds = {i: _LABELS if i in repetitive else pa.string() for i in (0, *needed, width - 1)}
        if bare:
            return Cells(0, lambda index: pa.chunked_array([], kinds[index]), blocks)
        parsing = _Parsing(str(path), delimiter, width, header.start)
        if ragged:  # curves differ in length, but Arrow needs rows of one width
            padded = io.TextIOWrapper(io.BytesIO(), "utf-8", newline="")
            writer = csv.writer(padded, delimiter=delimiter)
            writer.writerows(row + [""] * (width - len(row)) for row in body())
            columns = parsing.read(pa.BufferReader(padded.detach().getvalue()), "utf-8", 0, kinds)
        else:
            with open_bytes(path) as stream:
                columns = parsing.read(stream, encoding, skip, kinds)
        return Cells.of_text(columns, blocks, parsing.row_number)

    return Sheet(str(path), stem, (header.names + [""] * width)[:width], load)


def _delimiter_of(lines: list[str]) -> str:
    from clevercsv import Detector

    lines = [line for line in lines if line.strip() and not line.startswith("#")]
    sample = "".join(lines[:_DIALECT_SAMPLE_LINES])[:_DIALECT_SAMPLE_CHARACTERS].replace("\0", "")
    dialect = Detector().detect(sample, delimiters=list(_DELIMITERS))
    return (dialect and dialect.delimiter) or ","  # a single column has none


def _width(header: Header, rows: list[list[str]]) -> int:
    """The fields in a row. The header may differ from the rows by empty fields at the end."""
    rows = [row for row in rows if "".join(row).strip()]
    if not rows:
        return len(header.names)
    shorter = min(len(header.names), len(rows[0]))
    if header.names and any("".join(row[shorter:]).strip() for row in [header.names, *rows]):
        return len(header.names)
    return len(rows[0])


class _Parsing:
    """One pass of Arrow's parser, which notes the rows that do not have `width` fields."""

    def __init__(self, name: str, delimiter: str, width: int, rows_above: int) -> None:
        self.name, self.delimiter, self.width, self.rows_above = name, delimiter, width, rows_above
        self.passed_over: list[int] = []
        self.ragged: str | None = None

    def options(self, encoding: str, skip: int, kinds: dict[int, pa.DataType]) -> tuple[Any, ...]:
        return (
            arrow_csv.ReadOptions(
                use_threads=False,  # with threads, rows have no numbers
                block_size=min(max(_BLOCK_BYTES, self.width * _BLOCK_BYTES_A_COLUMN), 1 << 28),
                skip_rows=skip,
                column_names=list(map(str, range(self.width))),
                encoding=encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=lambda row: self._handle(row, skip),
            ),
            arrow_csv.ConvertOptions(
                column_types={str(index): kind for index, kind in kinds.items()},
                include_columns=list(map(str, kinds)),
                null_values=_BLANKS,
                strings_can_be_null=True,
            ),
        )

    def read(
        self, stream: pa.NativeFile, encoding: str, skip: int, kinds: dict[int, pa.DataType]
    ) -> dict[int, pa.ChunkedArray]:
        try:
            table = arrow_csv.read_csv(stream, *self.options(encoding, skip, kinds))
        except pa.ArrowInvalid:
            if self.ragged:
                raise InputError(self.ragged) from None
            raise
        last = "".join(filter(None, table[str(self.width - 1)][-1:].to_pylist()))
        if any(line.count(self.delimiter) == self.width - 1 for line in last.splitlines()[1:]):
            raise InputError(
                f"{self.name}, row {self.row_number(len(table) - 1)}: a "
                "quotation mark opens a field that never closes. Close or remove it."
            )
        return dict(zip(kinds, table.columns, strict=True))

    def _handle(self, row: arrow_csv.InvalidRow, skip: int) -> str:
        number = row.number - skip + self.rows_above
        if row.text.startswith("#") or not row.text.replace(self.delimiter, "").strip():
            self.passed_over.append(number)
            return "skip"
        self.ragged = (
            f"{self.name}, row {number}: {row.text[:60]!r} has {row.actual_columns} fields "
            f"between {self.delimiter!r}, not {self.width}. Mend the row, or give --delimiter if "
            "that is wrong, or --layout rows if each row is a curve."
        )
        return "error"

    def row_number(self, index: int) -> int:
        """The number in the file of the row that has this index among those read."""
        number = self.rows_above + index + 1
        for passed in self.passed_over:
            number += passed <= number
        return number

"""A file of any supported format, or an Arrow table, as a Sheet."""

import io
import re
import zipfile
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from lcfit.config.input_settings import Input
from lcfit.reading.delimited import delimited_sheet, is_gzipped, open_bytes
from lcfit.reading.faults import readable
from lcfit.reading.json_lines import json_sheet
from lcfit.reading.sheet import Cells, Sheet
from lcfit.reading.typed import parquet_sheet, typed_sheet
from lcfit.reading.workbooks import workbook_sheet
from lcfit.tables.ownership import PARQUET_START
from lcfit.tables.table import Table

_JSON = (".jsonl", ".ndjson", ".json")
_JSON_START = re.compile(rb'(\xef\xbb\xbf)?[\s\[\]]*\{\s*"')
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_START_BYTES = 256
_UNPACKED_SAMPLE_BYTES = 1 << 26


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def stem_of(path: Path) -> str:
    """`ann` for ann.csv or ann.csv.gz."""
    return _unpacked(path).stem


def format_of(path: Path) -> str:
    """parquet, workbook, json or delimited."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    if start.startswith(PARQUET_START) or path.suffix.lower() == ".parquet":
        return "parquet"
    if start.startswith(_WORKBOOK_STARTS):
        return "workbook"
    if _unpacked(path).suffix.lower() in _JSON:
        return "json"
    with open_bytes(path) as stream:
        return "json" if _JSON_START.match(stream.read(_START_BYTES)) else "delimited"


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


def open_sheet(source: Path | pa.Table | Table, flags: Input) -> Sheet:
    if isinstance(source, pa.Table):
        return typed_sheet("the table", "1", source.schema, len(source), source.column)
    if isinstance(source, Table):
        names = source.schema.names

        def column(index: int) -> pa.ChunkedArray:
            return pa.concat_tables(source.batches([names[index]])).column(0)

        return typed_sheet(source.name, "1", source.schema, len(source), column)
    openers = {"parquet": parquet_sheet, "workbook": workbook_sheet, "json": json_sheet}
    with readable(source, flags.encoding):
        sheet = openers.get(format_of(source), delimited_sheet)(source, stem_of(source), flags)

    def load(needed: Collection[int], repetitive: Collection[int]) -> Cells:
        with readable(source, flags.encoding):
            return sheet.load(needed, repetitive)

    return replace(sheet, load=load)

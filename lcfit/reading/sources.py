"""What a caller gave as scores: one lcfit table, or data of their own and its digest."""

import hashlib
import io
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from lcfit.errors import InputError
from lcfit.reading.faults import readable
from lcfit.reading.formats import format_of, stem_of, unpacked_size
from lcfit.reading.records import check_size
from lcfit.reading.typed import frame_as_arrow
from lcfit.tables.ownership import read_footer
from lcfit.tables.provenance import Provenance
from lcfit.tables.schema import SCORE_COLUMNS
from lcfit.tables.table import Table, as_table

# Both count bytes after unpacking. Each cell of a workbook becomes a Python object.
MAX_FILE_BYTES = 8 * 10**9
MAX_WORKBOOK_BYTES = 10**9
# Scores pack to a tenth or so. What packs far better could be billions of rows in a small file.
_MAX_INFLATION, _HARMLESS_BYTES = 200, 50 * 10**6


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


type ScoresLike = Table | pa.Table | ArrowStream | str | Path | Sequence[str | Path]
"""An lcfit table, Arrow data such as a pandas or polars frame, a path, or several paths."""


@dataclass(frozen=True)
class Source:
    """A user's file or table, or a table that `simulate` made."""

    data: Path | pa.Table | Table
    simulated: bool
    digest: str


def gather(scores: ScoresLike) -> Table | list[Source]:
    """An lcfit table of scores as it is, or else the sources in an order of their own."""
    several = isinstance(scores, Sequence) and not isinstance(scores, str)
    items = [_as_data(item) for item in (scores if several else [scores])]  # type: ignore[union-attr]
    if not items:
        raise InputError("No files were given. Name at least one.")
    kinds = [kind_of(item) for item in items]
    for item, kind in zip(items, kinds, strict=True):
        if kind in SCORE_COLUMNS and len(items) == 1:
            return as_table(item)
        if kind in SCORE_COLUMNS:
            raise InputError(
                f"{_name(item)} is an lcfit table ({kind}), which cannot be joined with other "
                "files. Give it alone, or give all of the original files."
            )
        if kind not in (None, "simulated"):
            raise InputError(
                f"{_name(item)} holds {kind}, not scores. Give your own file, or a table from "
                "`lcfit normalize`, `clean` or `simulate`."
            )
    paths = [item.resolve() for item in items if isinstance(item, Path)]
    if len(set(paths)) < len(paths):
        twice = next(path for path in paths if paths.count(path) > 1)
        raise InputError(f"{twice} is given twice. Give each file once.")
    sources = [Source(i, k is not None, _digest(i)) for i, k in zip(items, kinds, strict=True)]
    return sorted(sources, key=_natural_order)


def content_of(sources: list[Source]) -> str:
    return hashlib.sha256("".join(source.digest for source in sources).encode()).hexdigest()


def checked_file(path: Path) -> Path:
    """Refuse what is not a file, or is too large, before any of it is read."""
    with readable(path):
        if path.exists() and not path.is_file():
            raise InputError(
                f"{path} is not a file. Name the files in a folder, as in FOLDER/*.csv, and save "
                "what comes from a pipe."
            )
        size = unpacked_size(path)
        form = format_of(path)
        limit = MAX_WORKBOOK_BYTES if form == "workbook" else MAX_FILE_BYTES
        if form == "parquet":
            check_size(read_footer(path).num_rows, str(path))
    if size > max(_MAX_INFLATION * path.stat().st_size, _HARMLESS_BYTES):
        raise InputError(
            f"{path} unpacks to over {_MAX_INFLATION} times its size, which is the limit. If it "
            "is the right file, save it as plain CSV."
        )
    if size > limit:
        raise InputError(
            f"{path} holds {size / 1e9:,.1f} GB, unpacked, and the limit for its format is "
            f"{limit / 1e9:g} GB. Save only the columns needed, as Parquet, or split it by task."
        )
    return path


def _as_data(item: Any) -> Path | pa.Table | Table:
    if isinstance(item, str | os.PathLike):
        return checked_file(Path(item))
    if isinstance(item, Table | pa.Table):
        return item
    if not hasattr(item, "__arrow_c_stream__"):
        raise InputError(
            f"Cannot read scores from a value of type {type(item).__name__}. Give a path, an Arrow "
            "table or a data frame; lcfit.fit_curve takes a plain array."
        )
    try:
        return frame_as_arrow(item)
    except (pa.ArrowException, ValueError, TypeError) as error:
        raise InputError(f"Arrow cannot hold the frame: {error}. Mend that column.") from None


def _name(item: Path | pa.Table | Table) -> str:
    if isinstance(item, Table):
        return item.name
    return str(item) if isinstance(item, Path) else "The table"


def kind_of(item: Path | pa.Table | Table) -> str | None:
    """The kind of an lcfit table; None for anything else."""
    if isinstance(item, Table):
        return item.kind
    if isinstance(item, Path):
        with readable(item):
            metadata = read_footer(item).metadata if format_of(item) == "parquet" else None
    else:
        metadata = item.schema.metadata
    provenance = Provenance.from_metadata(metadata, _name(item))
    return provenance.kind if provenance else None


class _Digest(io.BytesIO):
    """A file that keeps only the hash of what is written to it."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()

    def write(self, data: Any) -> int:
        self.hash.update(data)
        return len(data)


def _digest(item: Path | pa.Table | Table) -> str:
    if isinstance(item, Table):
        return item.provenance.fingerprint
    if isinstance(item, Path):
        with readable(item), item.open("rb") as file:
            return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {stem_of(item)!a}"
    sink = _Digest()
    with pa.ipc.new_stream(pa.PythonFile(sink, "w"), item.schema) as stream:
        stream.write_table(item)
    return sink.hash.hexdigest()


def _natural_order(source: Source) -> tuple[list[Any], str]:
    """By stem, with day2 before day10."""
    stem = stem_of(source.data) if isinstance(source.data, Path) else ""
    parts = re.split(r"(\d+)", stem)
    return [int(part) if part.isdecimal() else part for part in parts], source.digest

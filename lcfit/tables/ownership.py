"""The files beside a table, and whether a file that is in the way is lcfit's to replace."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lcfit.errors import InputError
from lcfit.tables.provenance import Provenance
from lcfit.tables.schema import FORMAT_VERSION

PARQUET_START = b"PAR1\x15"
"""The mark, and the byte that opens a page or a footer: text can start with PAR1 too."""

_SUFFIXES = (".parquet", ".pq", ".csv")


def side_path(path: Path, name: str, format_version: int = FORMAT_VERSION) -> Path:
    """STEM.NAME.parquet. The stem of alpha0.05 is all of it; format 1 cut any name at a dot."""
    cut = path.suffix.lower() in _SUFFIXES or format_version == 1
    return path.with_name(f"{path.stem if cut else path.name}.{name}.parquet")


def read_footer(path: Path) -> pq.FileMetaData:
    with pa.OSFile(str(path)) as file:  # given a name with a colon, Arrow would see a URI
        return pq.read_metadata(file)


def stored_provenance(path: Path) -> Provenance | None:
    """What a file says of itself, if it is a table that this lcfit reads."""
    try:
        return Provenance.from_metadata(read_footer(path).metadata, str(path))
    except pa.ArrowException, OSError, UnicodeError, InputError:
        return None


def not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} is in the way: lcfit would replace it, but did not write it there. Move it, or "
        "give -o another name."
    )


def check_holds(path: Path, kind: str) -> None:
    """Refuse to replace anything but a table of this kind, or what is left of a Parquet file."""
    made = stored_provenance(path)
    if path.exists() and (made.kind != kind if made else not _is_cut_short(path)):
        raise not_ours(path)


def _is_cut_short(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(len(PARQUET_START))
        file.seek(max(path.stat().st_size - 5, 0))
        return PARQUET_START.startswith(start) and file.read() != b"\0PAR1"


def own_sides(path: Path) -> list[Path]:
    """The files beside the table at `path` that were written with it."""
    made = stored_provenance(path)
    if made is None:
        return []
    sides = {name: side_path(path, name, made.format_version) for name in made.sides}
    return [
        where
        for name, where in sides.items()
        if (side := stored_provenance(where))
        and (side.kind, side.fingerprint) == (f"{made.kind}.{name}", made.fingerprint)
    ]


def check_sides(path: Path, made: Provenance) -> None:
    """Refuse to write a table whose sides would replace a user's file, or another table's sides."""
    own, stem = own_sides(path), side_path(path, "").name.removesuffix("..parquet")
    namesakes = (path.parent / f"{stem}{suffix}" for suffix in ("", *_SUFFIXES))
    taken = {side: other for other in namesakes if other != path for side in own_sides(other)}
    for name in made.sides:
        side = side_path(path, name, made.format_version)
        if side in own:
            continue
        if side in taken:
            raise InputError(f"{side} belongs to {taken[side]}. Give -o another name.")
        old = stored_provenance(side)  # its main table is gone, and may have been of any kind
        main = old.kind.partition(".")[0] if old else made.kind
        check_holds(side, f"{made.kind if main == 'report' else main}.{name}")

"""The files beside a report's page. Each says whose it is, so no user's file is taken for one."""

import glob
from pathlib import Path

from lcfit.errors import InputError
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table


def figure_mark(name: str) -> str:
    """What a report's figure file names as its creator."""
    return f"lcfit report, {name} figure"


def beside(page: Path, name: str) -> Path:
    """STEM.NAME, where `name` ends in a suffix."""
    return page.with_name(f"{page.stem}.{name}")


def report_files(page: Path) -> dict[Path, Provenance | None]:
    """What any report has left beside this page, even if the page is gone: tables with their
    provenance, and figures. A copy under another name is the user's."""
    found: dict[Path, Provenance | None] = {}
    for path in page.parent.glob(f"{glob.escape(page.stem)}.*.*"):
        name = path.stem[len(page.stem) + 1 :]
        mark = figure_mark(name)
        try:
            if path.suffix == ".parquet" and (table := Table.open(path)).kind == f"report.{name}":
                found[path] = table.provenance
            elif path.suffix in (".svg", ".pdf") and mark.encode() in path.read_bytes():
                found[path] = None
        except (InputError, OSError, UnicodeError):
            continue
    return found

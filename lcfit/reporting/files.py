"""A report's page and the files beside it. Each says whose it is, so none is a user's."""

import base64
import glob
import json
import re
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from lcfit.tables.ownership import check_holds, not_ours, stored_provenance
from lcfit.tables.provenance import Provenance

# A page opens with its fingerprint and the ends of its files' names.
_STAMP = re.compile(rb'<meta name="lcfit-report" content="(\w[\w. ]*)">')
_STAMP_BYTES = 8192
_ANSWERS = re.compile(rb'<meta name="lcfit-answers" content="([\w+/=]+)">')
_ANSWERS_BYTES = 1 << 18


def stamp_of(page: Path) -> list[str]:
    """A report's fingerprint, then the names of its files; nothing for any other page."""
    if not page.is_file():
        return []
    with page.open("rb") as file:
        stamp = _STAMP.search(file.read(_STAMP_BYTES))
    return stamp[1].decode().split() if stamp else []


def encoded_answers(answers: list[list[str]]) -> str:
    """For the page to carry, so that a later `run` can print them without redoing the report."""
    return base64.b64encode(json.dumps(answers).encode()).decode()


def answers_of(page: Path) -> list[list[str]]:
    """Each of a report's questions, and then the paragraphs of its answer."""
    with page.open("rb") as file:
        found = _ANSWERS.search(file.read(_ANSWERS_BYTES))
    return json.loads(base64.b64decode(found[1])) if found else []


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
        made = stored_provenance(path) if path.suffix == ".parquet" else None
        if made and made.kind == f"report.{name}":
            found[path] = made
        elif path.suffix in (".svg", ".pdf"):
            with suppress(OSError, UnicodeError):
                if figure_mark(name).encode() in path.read_bytes():
                    found[path] = None
    return found


def check_beside(page: Path, names: list[str], own: Container[Path]) -> None:
    """Refuse to write these files beside a page over any but its `own`, the `report_files`."""
    for name in names:
        path = beside(page, name)
        if path in own:
            continue
        if path.suffix == ".parquet":
            check_holds(path, f"report.{Path(name).stem}")
        elif path.exists():
            raise not_ours(path)

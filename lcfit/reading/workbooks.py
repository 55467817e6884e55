"""Spreadsheets."""

import re
import zipfile
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.reading.cells import as_text, text_column
from lcfit.reading.header import HEAD_ROWS, find_header, folded, is_value, row_with_names
from lcfit.reading.sheet import Cells, Sheet, blocks_of
from lcfit.reading.where import listed

# calamine holds a sheet as a full rectangle, and ends the process if that does not fit in memory.
_HARMLESS_CELLS = 10**7
_FILLED = re.compile(rb' r="([A-Z]+)(\d+)"[^>/]*>')
_PAST_Z = re.compile(rb' r="[A-Z][A-Z]')
_ROW = re.compile(rb' r="[A-Z]*(\d+)"')
_LETTERS = 26
_FORMULA = re.compile(
    rb' r="([A-Z]+)(\d+)"([^>]*)>\s*<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*<[^>]*>)'
    rb"\s*(?:<(?:\w+:)?v\b[^>/]*>([^<]*))?"
)


def workbook_sheet(path: Path, stem: str, flags: Input) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [n for n in book.sheet_names if folded(n) == folded(flags.sheet or n)]
        uncomputed = dict(_inspect(path, names))
        grids = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(
                skip_empty_area=False, preserve_errors=True
            )
            for n in names
        }
    except (CalamineError, ElementTree.ParseError, KeyError) as error:
        raise InputError(
            f"{path} is not a workbook that can be read ({error}). Unpack it if it is an archive, "
            "or save the cells that you need as xlsx or CSV."
        ) from None
    heads = {n: [list(map(as_text, row)) for row in grids[n][:HEAD_ROWS]] for n in names}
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
    grid, formulas = grids[found[0]], uncomputed.get(found[0], [])
    rows, width = grid[header.start :], len(grid[0])

    def column(index: int) -> pa.ChunkedArray:
        return text_column([row[index] for row in rows], flags)

    def load(needed: Collection[int], _: Collection[int]) -> Cells:
        for letters, row in formulas:
            index = _column_number(letters) - 1
            if row >= header.start and (index in needed or (index >= width and not header.names)):
                raise InputError(
                    f"{name}, cell {letters.decode()}{row}, is a formula whose value was never "
                    "computed. Open the workbook in a spreadsheet, recalculate it and save it."
                )
        columns = {index: column(index) for index in {0, *needed, width - 1}}
        return Cells.of_text(columns, blocks_of(column), lambda row: header.start + row + 1)

    return Sheet(name, stem, header.names or [""] * width, load)


def _inspect(path: Path, names: list[str]) -> Iterator[tuple[str, list[tuple[bytes, int]]]]:
    """Each xlsx sheet's formulas with no stored value, which calamine gives as blanks."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.attrib["Id"]: link.attrib["Target"] for link in links}
        # XlsxWriter stores 0 for every formula, and asks for all to be computed on opening.
        pending = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            if (name := sheet.attrib["name"]) in names:
                link = next((to for key, to in sheet.items() if key.endswith("}id")), "")
                xml = archive.read("xl/" + targets[link].removeprefix("/").removeprefix("xl/"))
                _check_extent(xml, f"{path} (sheet {name})")
                yield name, _uncomputed(xml, pending)


def _uncomputed(xml: bytes, pending: bool) -> list[tuple[bytes, int]]:
    return [
        (letters, int(row))
        for letters, row, kind, value in (_FORMULA.findall(xml) if b"f>" in xml else [])
        if (not value and b't="str"' not in kind) or (pending and value == b"0")
    ]


def _check_extent(xml: bytes, name: str) -> None:
    """Refuse a sheet whose filled cells span a large rectangle that is nearly all empty."""
    most = max(_HARMLESS_CELLS, len(xml))  # a filled cell takes over 20 bytes
    last = _ROW.match(xml, max(xml.rfind(b' r="'), 0))
    if last and int(last[1]) * _LETTERS <= most and not _PAST_Z.search(xml):
        return
    right: tuple[bytes, ...] = (b"A", b"1")
    bottom = right
    for cell in map(re.Match.groups, _FILLED.finditer(xml)):
        if (len(cell[0]), cell[0]) > (len(right[0]), right[0]):
            right = cell
        bottom = cell
    if _column_number(right[0]) * int(bottom[1]) > most:
        corners = " and ".join(dict.fromkeys(b"".join(cell).decode() for cell in (right, bottom)))
        raise InputError(
            f"{name} is nearly empty, but has cells as far out as {corners}. Delete those that "
            "are stray, or name another sheet with --sheet."
        )


def _column_number(letters: bytes) -> int:
    """1 for A, 27 for AA."""
    return sum((code - ord("A") + 1) * _LETTERS**at for at, code in enumerate(letters[::-1]))

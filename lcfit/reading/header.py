"""Which row of a file is its header, and which column a name means."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from lcfit.config.input_settings import Input, recoding
from lcfit.errors import InputError
from lcfit.reading.cells import NO_VALUE, number_in, wildcards
from lcfit.reading.where import conditions

HEAD_ROWS = 60
"""The header is looked for among this many rows."""

_MIN_RUN = 3  # fewer whole numbers than this ascend by chance too often
_ROWS_COMPARED = 5

Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Header:
    """`names` is empty if there is no header. The data start at row `start`, counted from 0."""

    names: list[str]
    start: int


def folded(name: str) -> str:
    """A column's name without letter case, spaces or underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def named_columns(flags: Input) -> dict[str, list[str]]:
    """For each flag, the columns that it names, or else the one that is looked for."""
    given: dict[str, Sequence[str | None]] = {
        "participant": [flags.participant],
        "task": flags.task or [None],
        "group": [flags.group or ""],
        "trial": flags.trial or [None],
        "score": [flags.score if flags.layout == "long" else ""],
        "timestamp": [flags.timestamp],
        "adjust": flags.adjust,
        "where": list(conditions(flags.where)),
    }
    return {flag: [name or flag for name in names if name != ""] for flag, names in given.items()}


def row_with_names(head: Grid, flags: Input) -> int | None:
    """The row that holds the most of the columns looked for; the fullest, then first, of those."""
    named = named_columns(flags)
    wanted = {folded(name) for names in named.values() for name in names if not name.isdigit()}
    given = (named[flag] for flag in named if flag == "score" or getattr(flags, flag))
    required = wanted.intersection(folded(name) for names in given for name in names)
    best, found, complete = (0, 0), None, False
    for index, row in enumerate(head):
        # E-Prime puts rows of types and levels above the names, and SUBJECT is among the types.
        if complete and any(cell[:1].isdigit() for cell in row):
            break  # the data have begun
        filled = _filled(row)
        hits = wanted.intersection(folded(cell) for cell in filled if not cell[0].isdigit())
        if hits and (len(hits), len(filled)) > best:
            best, found, complete = (len(hits), len(filled)), index, hits >= required
    return found


def find_header(head: Grid, flags: Input, name: str) -> Header:
    """From the opening rows of the file called `name`."""
    first = None if flags.header is False else row_with_names(head, flags)
    if first is None:
        words = {folded(text): str(number) for text, number in recoding(flags.recode).items()}
        rows = [[words.get(folded(cell), cell) for cell in row] for row in head] if words else head
        first = _first_of_table(rows, name)
        below = rows[first + 1 : first + 1 + _ROWS_COMPARED]
        headed = flags.header
        if not (_is_header(rows[first], below, flags, name) if headed is None else headed):
            return Header([], first)
    return Header([cell.strip() for cell in head[first]], first + 1)


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def _first_of_table(head: Grid, name: str) -> int:
    """The first row that is not blank, a comment or a title."""
    rows = [(index, cells) for index, row in enumerate(head) if (cells := _filled(row))]
    rows = [(index, cells) for index, cells in rows if not cells[0].startswith("# ")]
    if not rows:
        raise InputError(f"{name} is empty. Leave it out, or export it again.")
    for (index, cells), (_, following) in pairwise(rows):
        alone = len(cells) < len(following) or len(cells) == 1 < len(rows[-1][1])
        title = alone and len(cells) * 2 <= max(len(following), len(rows[-1][1]))
        if not title or any(map(is_value, cells)):
            return index
    return rows[-1][0]


def is_value(cell: str) -> bool:
    """Whether a cell starts like a number."""
    return bool(re.match(r"\s*([-+−]?[.,]?\d|(true|false)\s*$)", cell, re.IGNORECASE))


def _is_header(row: Sequence[str], below: Grid, flags: Input, name: str) -> bool:
    """Words above numbers are a header. Whole numbers may be: of trials, or of people."""
    absent = re.compile(wildcards([*NO_VALUE, *flags.missing]), re.IGNORECASE)
    over_values = [
        cell
        for index, cell in enumerate(row)
        if any(is_value(other[index]) for other in below if index < len(other))
    ]
    cells = [cell for cell in _filled(over_values or row) if not absent.match(cell)]
    values = [cell for cell in cells if is_value(cell)]
    if len(values) * 2 < len(cells):
        return True
    if flags.layout == "long" or len(values) < 2 or not all(map(str.isdecimal, values)):
        return False
    steps = {int(later) - int(earlier) for earlier, later in pairwise(values)}
    others = [number_in(cell) for other in below for cell in other]
    fractions = [number % 1 != 0 for number in others if number is not None]
    stands_out = sum(fractions) * 2 > len(fractions)
    counts = len(values) >= _MIN_RUN and min(steps) > 0 and (steps == {1} or int(values[0]) <= 1)
    labelled = len(values) < len(cells) or (not row[0].strip() and all(o[0] for o in below if o))
    if counts and (stands_out or labelled):
        return True
    if counts or (stands_out and len(set(values)) == len(values)):
        raise InputError(
            f"The first row of {name} ({', '.join(values[:_MIN_RUN])}...) could be a header or "
            "scores. Give --header or --no-header."
        )
    return False

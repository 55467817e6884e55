"""The columns that --adjust names, as numbers or as categories."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.numerics.ragged import Array
from lcfit.reading import cells
from lcfit.reading.layouts import Role, Rows

MOST_CATEGORIES = 50
FEW_NUMBERS = 6
"""A column with no more distinct numbers is a category, so that no straight line is presumed."""

BLANK = "(empty)"


class Adjusted(NamedTuple):
    """`values` has a number for each row, or an index into `levels`."""

    title: str
    values: Array
    levels: list[str] | None


def adjusted_columns(rows: Rows, used: Array, flags: Input) -> list[Adjusted]:
    found = {rows.title(role): role for role in rows.roles("adjust")}
    for title, role in found.items():
        if any(part.columns[role] in part.scores for part in rows.parts):
            raise InputError(f"--adjust {title} names the scores themselves. Name another column.")
    return [_read(rows, role, used, flags) for _, role in sorted(found.items())]


def _read(rows: Rows, role: Role, used: Array, flags: Input) -> Adjusted:
    column, title = rows.column(role), rows.title(role)
    numbers, unreadable = cells.numbers(column, used, flags.decimal)
    known = used & ~np.isnan(numbers)
    if not (unreadable & used).any() and _many(numbers[known]):
        column.check(
            used & ~known,
            f"is no number, and --adjust needs one for each score. Leave such rows out with "
            f"--where '{title}!='.",
        )
        return Adjusted(title, np.nan_to_num(numbers), None)
    codes, names = (found := cells.labels(column)).codes, found.names
    present = np.flatnonzero(np.bincount(codes[used]))
    if len(present) > MOST_CATEGORIES or _many(numbers[known]):
        if 2 * np.count_nonzero(known) > np.count_nonzero(used):
            column.refuse(
                unreadable & used,
                "is no number, though most of the column's cells are. Mend it, or leave such rows "
                "out with --where.",
            )
        if len(present) > MOST_CATEGORIES:
            raise InputError(
                f"--adjust {title}: the column has {len(present):,} different values, and the "
                f"limit for categories is {MOST_CATEGORIES}. Merge some, or give numbers."
            )
    # The first is the reference: the least number or the first text, and never a blank.
    value = np.full(len(names), np.inf)
    value[codes[known]] = numbers[known]
    present = present[np.lexsort([value[present], present == 0])]
    index = np.zeros(len(names), np.int8)
    index[present] = np.arange(len(present))
    levels = [name or BLANK for name in names.take(pa.array(present)).to_pylist()]
    return Adjusted(title, index[codes], levels)


def _many(numbers: Array) -> bool:
    return any(len(np.unique(some)) > FEW_NUMBERS for some in (numbers[:1000], numbers))

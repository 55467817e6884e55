"""`--where`: which rows to keep."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.errors import InputError
from lcfit.numerics.ragged import Array
from lcfit.reading.cells import EMPTY, Column, as_label, labels, mask, number_in, numbers, wildcards

_MAX_LISTED = 30

log = logging.getLogger("lcfit")


class Condition(NamedTuple):
    text: str
    equal: bool
    value: str


def conditions(where: Sequence[str]) -> dict[str, list[Condition]]:
    """The conditions on each column; of spellings that differ in case, the first is used."""
    by_column: dict[str, list[Condition]] = {}
    for text in where:
        parts = re.fullmatch(r"([^=]*[^=<>!\s])\s*(!?=)(?!=)(.*)", text.strip(), re.DOTALL)
        if parts is None:
            raise InputError(
                f"--where {text}: write it as COL=VALUE, COL!=VALUE or COL!= (not empty)."
            )
        name = next((name for name in by_column if name.lower() == parts[1].lower()), parts[1])
        value = as_label(pa.array([parts[3]]))[0].as_py()
        by_column.setdefault(name, []).append(Condition(text, parts[2] == "=", value))
    return by_column


def matching(column: Column, tests: list[Condition], decimal: str | None, is_id: bool) -> Array:
    """The rows that meet any of a column's `=` conditions and all of its `!=` conditions."""
    cells = labels(column)
    distinct = Column(
        pa.chunked_array([cells.names]),
        lambda code: column.place(int((cells.codes == code).argmax())),
    )
    everything = np.ones(len(cells.names), bool)
    wanted, allowed = np.full_like(everything, not any(t.equal for t in tests)), everything.copy()
    unmatched = []
    for test in tests:
        number = None if is_id else number_in(test.value)
        hits = mask(pc.match_substring_regex(cells.names, wildcards([test.value])))
        if number is not None:
            hits = hits | (numbers(distinct, everything, decimal)[0] == number)
        elif not test.value and not is_id:
            hits = mask(pc.is_in(pc.utf8_lower(cells.names), pa.array(EMPTY)))
        if test.value and not hits.any():
            unmatched.append(test.text)
        if test.equal:
            wanted |= hits
        else:
            allowed &= ~hits
    kept = (wanted & allowed)[cells.codes]
    found = f"The column holds {listed(cells.names[1 : _MAX_LISTED + 2].to_pylist())}."
    if not kept.any():
        raise InputError(f"No row meets --where {' --where '.join(t.text for t in tests)}. {found}")
    for text in unmatched:
        log.warning("The value in --where %s is in no row. %s", text, found)
    return kept


def listed(names: Sequence[str]) -> str:
    """Names for a message."""
    more = "..." if len(names) > _MAX_LISTED else ""
    return ", ".join(repr(name[:40]) for name in names[:_MAX_LISTED]) + more or "nothing"

"""The participants file's columns, matched to a study's curves."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config import Settings
from lcfit.errors import InputError
from lcfit.reading import read_participants

_USUAL = ("education", "gender", "age")
_MOST_LEVELS = 20


def read_people(participants: str | Path | None, settings: Settings) -> pa.Table | None:
    """The participants file, if there is one. Refuses a covariate that it cannot supply."""
    people = None if participants is None else read_participants(participants, settings)
    covariate_columns(people, settings.report.covariates)
    return people


def covariate_columns(people: pa.Table | None, named: Sequence[str]) -> dict[str, str]:
    """The usual and the `named` covariates that the file has, by their names in lower case."""
    if people is None:
        if named:
            raise InputError(
                f"The covariate {named[0]} (--covariate, report.covariates) is a column of a "
                "participants file, and none was given. Add --participants FILE."
            )
        return {}
    names = {name.casefold(): name for name in people.column_names if name != "participant"}
    if absent := [name for name in named if name.casefold() not in names]:
        raise InputError(
            f"The participants file has no column {absent[0]} (--covariate). "
            f"It has: {', '.join(names.values())}."
        )
    return {key: names[key] for key in map(str.casefold, [*_USUAL, *named]) if key in names}


def match_participants(people: pa.Table, ids: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each id's row in the participants file, or null. Refuses a file that has none of them."""
    row = pc.index_in(ids, people["participant"].combine_chunks())
    if row.null_count == len(row):
        raise InputError(
            f"No participant of the study (such as {ids[0]}) is in the participants file. "
            "Ids are text and must match exactly: 001 is not 1."
        )
    return row


def covariates_of(
    people: pa.Table, ids: pa.ChunkedArray, named: Sequence[str]
) -> dict[str, pa.Array]:
    """Each covariate that the file has, with a value or null for each id."""
    row, found = match_participants(people, ids), {}
    for key, name in covariate_columns(people, named).items():
        values = people[name].take(row).combine_chunks()
        text = pa.types.is_string(values.type)  # Female and female are one level
        found[key if key in _USUAL else name] = pc.utf8_lower(values) if text else values
    return found


def is_number(name: str, values: pa.Array) -> bool:
    return name != "gender" and pa.types.is_floating(values.type)


def fault(name: str, values: pa.Array) -> str | None:
    """Why a column cannot be a covariate."""
    levels = pc.count_distinct(values).as_py() if values.null_count < len(values) else 0
    if levels < 2:
        return "it does not vary"
    if not is_number(name, values) and levels > _MOST_LEVELS:
        return f"it is not numeric, and has over {_MOST_LEVELS} different values"
    return None

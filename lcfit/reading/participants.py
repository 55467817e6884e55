"""A file of facts about each participant, such as age."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config import SettingsLike, as_settings
from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.numerics.ragged import Array
from lcfit.reading.cells import EMPTY, Column, labels, mask, numbers
from lcfit.reading.formats import open_sheet
from lcfit.reading.sheet import Cells, Sheet
from lcfit.reading.sources import checked_file

_QUANTITIES = ("age", "education")


def read_participants(path: str | Path, settings: SettingsLike = None) -> pa.Table:
    """A row for each participant, sorted: `participant`, then every other named column.

    Ids are in the column that `input.participant` names, or else in `participant`. A column is
    float64 if all its values are numbers, and otherwise string; missing values are null.
    """
    settings = as_settings(settings)
    given = settings.input
    regressors = {name.casefold() for name in (*_QUANTITIES, *settings.report.covariates)}
    who = given.participant or "participant"
    # Flags that describe the shape of the score files say nothing about this one.
    flags = Input(
        participant=who,
        task=["participant"],
        trial=[""],
        score="",
        timestamp="",
        header=True,
        encoding=given.encoding,
    )
    sheet = open_sheet(checked_file(Path(path)), flags)
    key = sheet.find(who, "participant", False)
    if key is None and (key := sheet.find("participant", "participant", False)) is None:
        raise InputError(
            f"{sheet.name} has no column {who!r}. {sheet.columns_found()}. Give the one that "
            "says who that name."
        )
    others = [index for index, header in enumerate(sheet.headers) if header and index != key]
    names = ["participant", *(sheet.headers[index] for index in others)]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"{sheet.name} has two columns for {twice!r}. Rename one.")
    cells = sheet.load([key, *others], [])
    ids = labels(_column(sheet, cells, key))
    named = ~ids.blank()
    people, first, person = np.unique(ids.codes, return_index=True, return_inverse=True)
    columns = [ids.names.take(people)]
    for index in others:
        column = _column(sheet, cells, index)
        values = _values(column, named, given.decimal)
        stated = mask(values.is_valid())
        if sheet.headers[index].casefold() in regressors and values.type == pa.string():
            _check_not_numbers(column, stated, given.decimal)
        column.check(stated & ~named, "is in a row that names no participant. Fill the id in.")
        source = first.copy()
        source[person[stated]] = np.flatnonzero(stated)
        column.check(
            mask(pc.not_equal(values, values.take(source[person]))),
            "differs from another row of the same participant. Keep one row for each.",
        )
        columns.append(values.take(source))
    return pa.table(columns, names).filter(named[first])


def _column(sheet: Sheet, cells: Cells, index: int) -> Column:
    return Column(cells.column(index), lambda row: sheet.place(cells, row, index))


def _check_not_numbers(column: Column, stated: Array, decimal: str | None) -> None:
    """One stray word would make each age a category of its own."""
    words = np.isnan(numbers(column, np.zeros_like(stated), decimal)[0]) & stated
    if 2 * np.count_nonzero(words) < np.count_nonzero(stated):
        column.check(words, "is not a number, as most in its column are. Correct it or blank it.")


def _values(column: Column, named: Array, decimal: str | None) -> pa.Array:
    cells = labels(column)
    spelled = pc.utf8_lower(cells.names)
    text = pc.if_else(pc.is_in(spelled, pa.array(EMPTY)), None, cells.names).take(cells.codes)
    is_word = pc.is_in(spelled, pa.array(["true", "false", "none"]))
    if mask(is_word).any() or numbers(column, np.zeros_like(named), decimal)[1].any():
        return text
    values = numbers(column, named, decimal)[0]
    return pa.array(values, mask=np.isnan(values))

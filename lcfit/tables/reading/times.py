"""A column's cells as timestamps."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config.input import Input
from lcfit.numerics.ragged import Array
from lcfit.tables.reading.cells import NO_VALUE, Column, is_numeric, mask, number_in, numbers

TIME = pa.timestamp("us")

_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3, "days": 86_400e6}
_SPREADSHEET_DAYS_TO_1970 = 25_569
# Numbers are taken as time since 1970 in whichever unit puts them all between 1980 and 2100.
_LIKELY_MICROSECONDS = (3.15e14, 4.11e15)
_MAX_MICROSECONDS = 2.5e17  # the year 9999
_MONTHS = 12
_SAMPLE_CELLS = 200
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(?P<first>\d\d?)[-/. ]+(?P<second>\d\d?)[-/.]"
_CLOCK = r":(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
_NO_DATE = datetime(4, 1, 1)
_OR_IGNORE = "or ignore the column with --timestamp ''."


def timestamps(column: Column, needed: Array, flags: Input) -> Array | None:
    """datetime64[us], in UTC where offsets are given and NaT where missing; None if all are.

    Only rows in the mask `needed` must be readable.
    """
    values = column.values
    if values.null_count == len(values):
        return None
    if pa.types.is_timestamp(values.type) or pa.types.is_date(values.type):
        return values.cast(TIME, safe=False).to_numpy()
    if is_numeric(values.type):
        return _from_numbers(column, needed, flags)
    if (times := _from_iso(column.text())) is not None:
        return times
    text = pc.utf8_trim_whitespace(column.text())
    text = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(NO_VALUE)), None, text)
    present = mask(text.is_valid())
    if not (present & needed).any():
        return None
    if number_in(text[int((present & needed).argmax())].as_py()) is not None:
        return _from_numbers(column, needed, flags)
    if (times := _from_iso(text)) is None:
        times = _from_words(text, _day_first(text, column, flags))
    column.check(
        np.isnat(times) & present & needed,
        "is not a date, or not in the order of the others (--date-order). Write it as "
        f"2014-02-25 13:27:01, {_OR_IGNORE}",
    )
    return times


def _from_iso(text: pa.ChunkedArray) -> Array | None:
    for kind in (TIME, pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            text.slice(0, _SAMPLE_CELLS).cast(kind)  # a cast that fails is slow in every cell
            return text.cast(kind).to_numpy()
    return None


def _from_numbers(column: Column, needed: Array, flags: Input) -> Array | None:
    values, unreadable = numbers(column, needed, flags.decimal)
    column.check(unreadable & needed, f"is not a number like the others. Correct it, {_OR_IGNORE}")
    present = ~np.isnan(values) & needed
    if not present.any():
        return None
    unit: str | None = flags.time_unit
    if unit is None:
        low, high = _LIKELY_MICROSECONDS
        first = values[present.argmax()]
        unit = next((u for u in ("ms", "us", "ns") if low < first * _MICROSECONDS[u] < high), "s")
        likely = (values > low / _MICROSECONDS[unit]) & (values < high / _MICROSECONDS[unit])
        column.check(
            present & ~likely,
            "is not a recent time in seconds or milliseconds since 1970. Give its unit with "
            f"--time-unit (s, ms, or days for spreadsheet dates), {_OR_IGNORE}",
        )
    if unit == "days":  # a day's fraction is good to about a microsecond, so round that away
        values = np.round((values - _SPREADSHEET_DAYS_TO_1970) * _MICROSECONDS[unit], -3)
    else:
        values = np.round(values * _MICROSECONDS[unit])
    possible = np.abs(values) < _MAX_MICROSECONDS
    column.check(present & ~possible, f"is no date in {unit}. Change --time-unit, {_OR_IGNORE}")
    return np.where(possible, values, np.nan).astype("datetime64[us]")


def _day_first(text: pa.ChunkedArray, column: Column, flags: Input) -> bool:
    """Whether dates such as 03/04/2020 start with the day, as told by any day past the 12th."""
    if flags.date_order:
        return flags.date_order == "dmy"
    first, second = _groups(pc.extract_regex(text, _DAY_AND_MONTH))
    day_first, month_first = (first > _MONTHS).any(), (second > _MONTHS).any()
    if not day_first and not month_first:
        column.check(
            first != second,
            "could have the day or the month first. Give --date-order dmy or --date-order mdy.",
        )
    return bool(day_first)


def _groups(parts: pa.ChunkedArray) -> list[Array]:
    """Each group of a regular expression as a number; 0 where it did not match."""
    return [
        pc.utf8_lpad(group.fill_null(""), 1, "0").cast(pa.float64()).to_numpy()
        for group in parts.flatten()
    ]


def _from_words(text: pa.ChunkedArray, day_first: bool) -> Array:
    """dateutil is slow, so it reads each distinct hour once; minutes and seconds are added."""
    hours = pc.replace_substring_regex(text, _CLOCK, ":00", max_replacements=1)
    distinct = pc.unique(hours)
    parsed = np.array([_parse(hour, day_first) for hour in distinct.to_pylist()], "datetime64[us]")
    minute, second = _groups(pc.extract_regex(text, _CLOCK))
    within = np.round((60 * minute + second) * _MICROSECONDS["s"]).astype("timedelta64[us]")
    return parsed[pc.index_in(hours, distinct).to_numpy()] + within


def _parse(text: str | None, day_first: bool) -> datetime | None:
    from dateutil import parser

    if text is None:
        return None
    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # or dateutil reverses the offset, as POSIX does
    written = re.match(_DAY_AND_MONTH, text)
    try:
        time = parser.parse(
            text, default=_NO_DATE, dayfirst=day_first and bool(written), tzinfos=_zone
        )
        # dateutil fills in a missing year, and swaps a day and month that do not fit.
        if time.year == _NO_DATE.year or (
            written and time.day != int(written["first" if day_first else "second"])
        ):
            return None
        return time.replace(tzinfo=None) - (time.utcoffset() or timedelta())
    except (ValueError, OverflowError):
        return None


def _zone(name: str | None, offset: int | None) -> int:
    """Seconds east of UTC. A name alone, such as CST, means several zones, so it is ignored."""
    return offset or 0

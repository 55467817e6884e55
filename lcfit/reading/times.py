"""A column's cells as timestamps."""

import re
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config.input_settings import Input
from lcfit.numerics.ragged import Array
from lcfit.parallel import Workers
from lcfit.reading.cells import (
    NO_VALUE,
    Column,
    Labels,
    group_number,
    is_numeric,
    labels,
    mask,
    numbers,
)

TIME = pa.timestamp("us")

_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1.0, "ns": 1e-3, "days": 86_400e6}
_SPREADSHEET_DAYS_TO_1970 = 25_569
# Numbers are taken as time since 1970 in whichever unit puts each between 1980 and 2100.
_LIKELY_MICROSECONDS = (3.15e14, 4.11e15)
_MAX_MICROSECONDS = 2.5e17  # the year 9999
_MONTHS = 12
_NUMBER = r"^\s*[+-]?\d+([.,]\d*)?([eE][+-]?\d+)?\s*$"
_DAY_AND_MONTH = r"^(?:[A-Za-z]+,? )?(?P<first>\d\d?)[-/._ ]+(?P<second>\d\d?)[-/._]"
_CLOCK = (
    r"(?s)^(?P<before>[^:+]*)"
    r"(?::(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:[.,]\d+|:\d{3,})?))?)?(?P<after>.*)$"
)
# A time that is fit for a file's name, in which dateutil would take -27 for an offset.
_DATE = (
    r"(?P<date>\d{1,4}[-/._ ](?:\d\d?|[A-Za-z]{3,9})[-/._ ]\d{1,4}|\d{8}"
    r"|(?:[A-Za-z]+,?[-_ ]){1,2}\d\d?,?[-_ ]\d{4})"
)
_WITHOUT_COLONS = re.compile(
    _DATE + r"(?:[T_-]| at |,? +)(?P<hour>\d\d?)(?P<mark>[-_.h ]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=mark)|[.m])(?P<second>\d\d)(?:(?:[.,]|[-_](?=(?:\d{3})+\b|\d{3}Z))(?P<part>\d+))?)?"
    r"[ms]?(?![\d:.,]| \d\d?:)"
)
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
        times = _from_numbers(column, needed, flags)
    else:
        text = column.text()
        counted = mask(pc.match_substring_regex(text, _NUMBER))
        if not counted.any():
            times = _from_text(replace(column, values=text), needed, flags)
        elif np.count_nonzero(counted) + text.null_count == len(text):
            times = _from_numbers(column, needed, flags)
        else:  # files from different programs, read together
            dates = replace(column, values=pc.if_else(counted, None, text))
            counts = replace(column, values=pc.if_else(counted, text, None))
            times = _from_text(dates, needed, flags)
            times[counted] = _from_numbers(counts, needed, flags)[counted]
    return None if (np.isnat(times) | ~needed).all() else times


def _from_numbers(column: Column, needed: Array, flags: Input) -> Array:
    values, unreadable = numbers(column, needed, flags.decimal)
    column.check(unreadable & needed, f"is not a finite number. Correct it, {_OR_IGNORE}")
    present = ~np.isnan(values) & needed
    unit = flags.time_unit
    if unit is None:
        low, high = _LIKELY_MICROSECONDS
        written, values = values, np.full(len(values), np.nan)
        for scale in (_MICROSECONDS[name] for name in ("s", "ms", "us", "ns")):
            likely = (written > low / scale) & (written < high / scale)
            np.multiply(written, scale, out=values, where=likely)
        column.check(
            present & np.isnan(values),
            "is not a recent time in seconds or milliseconds since 1970. Give its unit with "
            f"--time-unit (s, ms, or days for spreadsheet dates), {_OR_IGNORE}",
        )
    elif unit == "days":  # a day's fraction is good to about a microsecond, so round that away
        values = np.round((values - _SPREADSHEET_DAYS_TO_1970) * _MICROSECONDS[unit], -3)
    else:
        values = values * _MICROSECONDS[unit]
    possible = np.abs(values) < _MAX_MICROSECONDS
    column.check(present & ~possible, f"is no date in {unit}. Change --time-unit, {_OR_IGNORE}")
    return np.where(possible, values, np.nan).round().astype("datetime64[us]")


def _from_text(column: Column, needed: Array, flags: Input) -> Array:
    """dateutil takes 25 µs a date, so it reads each distinct hour once; minutes are then added."""
    hours, within, row = [], np.empty(len(needed), np.uint32), 0
    chunks = [(chunk,) for chunk in column.values.chunks]
    for text, microseconds in Workers(pa.cpu_count()).map(_split_at_hour, chunks, "dates"):
        hours.append(text)
        within[row : row + len(text)] = microseconds
        row += len(text)
    hour = labels(Column(pa.chunked_array(hours), column.place))
    del hours
    pa.default_memory_pool().release_unused()
    day_first = _day_first(hour, column, flags)
    parsed = np.array(
        [_parse(text, day_first) for text in hour.names.to_pylist()], "datetime64[us]"
    )
    absent = mask(pc.is_in(pc.ascii_lower(hour.names), pa.array(NO_VALUE)))
    column.check(
        (np.isnat(parsed) & ~absent)[hour.codes] & needed,
        "is not a date, or not in the order of the others (--date-order). Write it as "
        f"2014-02-25 13:27:01, {_OR_IGNORE}",
    )
    times = parsed[hour.codes]
    times += within
    return times


def _split_at_hour(dates: pa.Array) -> tuple[pa.DictionaryArray, Array]:
    """Each date as written on the hour, and the microseconds since then."""
    before, minute, second, after = pc.extract_regex(dates, _CLOCK).flatten()
    o_clock = pc.if_else(
        pc.equal(minute, ""), "", pc.if_else(pc.equal(second, ""), ":00", ":00:00")
    )
    seconds = 60 * group_number(minute) + group_number(pc.replace_substring(second, ":", "."))
    hours = pc.binary_join_element_wise(before, o_clock, after, "").dictionary_encode()
    return hours, np.round(seconds * _MICROSECONDS["s"])


def _day_first(dates: Labels, column: Column, flags: Input) -> bool:
    """Whether dates such as 03/04/2020 start with the day, as told by any day past the 12th."""
    if flags.date_order:
        return flags.date_order == "dmy"
    first, second = map(group_number, pc.extract_regex(dates.names, _DAY_AND_MONTH).flatten())
    day_first, month_first = (first > _MONTHS).any(), (second > _MONTHS).any()
    if not day_first and not month_first:
        column.check(
            (first != second)[dates.codes],
            "could have the day or the month first. Give --date-order dmy or --date-order mdy.",
        )
    return bool(day_first)


def _parse(text: str, day_first: bool) -> datetime | None:
    from dateutil import parser

    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # or dateutil reverses the offset, as POSIX does
    text = re.sub(r"\s*\([^()]*\)$", "", text)  # JavaScript adds the zone's name
    if (bare := _WITHOUT_COLONS.match(text)) and (bare["mark"] or len(bare["hour"]) == 2):
        clock = f"{bare['hour']}:{bare['minute']}:{bare['second'] or '00'}.{bare['part'] or 0}"
        text = f"{bare['date'].replace('_', '-')} {clock}{text[bare.end() :]}"
    written = re.match(_DAY_AND_MONTH, text)
    try:
        time = parser.parse(
            text.replace("_", " "),
            default=_NO_DATE,
            dayfirst=day_first and bool(written),
            tzinfos=_zone,
        )
        if time.utcoffset() and not re.search("[:+]|[AP]M", text):
            return None  # what it took for an offset is more likely minutes
        # dateutil fills in a missing year, and swaps a day and month that do not fit.
        if time.year == _NO_DATE.year or (
            written and time.day != int(written["first" if day_first else "second"])
        ):
            return None
        return time.replace(tzinfo=None) - (time.utcoffset() or timedelta())
    except ValueError, OverflowError:
        return None


def _zone(name: str | None, offset: int | None) -> int:
    """Seconds east of UTC. A name alone, such as CST, means several zones, so it is ignored."""
    return offset or 0

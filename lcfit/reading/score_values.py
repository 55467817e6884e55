"""A column's cells as scores: numbers, durations or recoded words."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config.input_settings import Input, recoding
from lcfit.numerics.ragged import Array
from lcfit.reading.cells import Column, group_number, mask, number_in, numbers, simplified, tidied

_DURATION = (
    r"^(?:(?:(?P<days>\d+) days?,? )?(?P<hours>\d+):(?P<minutes>[0-5]\d)|(?P<all_minutes>\d+))"
    r":(?P<seconds>[0-5]\d(?:[.,]\d+)?)$"
)
_SECONDS = (86_400, 3600, 60, 60, 1)
_TICKS = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def scores(column: Column, needed: Array, flags: Input) -> Array:
    """Scores, NaN where there is none. Only rows in the mask `needed` must be readable."""
    codes = [number for number in map(number_in, flags.missing) if number is not None]
    words = [text for text in flags.missing if number_in(text) is None]
    recoded = recoding(flags.recode)
    column, spelled = _without_words(column, recoded)
    read, unreadable = numbers(column, needed, flags.decimal, words, flags.strip)
    if unreadable.any():
        read[unreadable] = _durations(tidied(column.text().filter(unreadable), (), flags.strip))
        unreadable &= np.isnan(read)
    advice = (
        "If it means no score, give it to --missing; if it has a unit, give that to --strip; if it "
        "stands for a number, give --recode TEXT=NUMBER"
    )
    if flags.layout != "long":
        advice += (
            "; if it is a header, add --header; if the column holds no scores, name it with "
            "--participant, --task, --trial or --ignore"
        )
    column.check(unreadable & needed, f"is not a finite number. {advice}.")
    values = np.where(np.isin(read, codes), np.nan, read) if codes else read
    for text, number in recoded.items():
        if (code := number_in(text)) is not None:
            values = np.where(read == code, number, values)
    return values if spelled is None else np.where(np.isnan(spelled), values, spelled)


def in_seconds(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Durations and times of day as seconds; anything else as it is."""
    if not (pa.types.is_duration(values.type) or pa.types.is_time(values.type)):
        return values
    ticks = values.cast(f"int{values.type.bit_width}").cast(pa.float64(), safe=False)
    return pc.divide(ticks, _TICKS[values.type.unit])


def _without_words(column: Column, recoded: dict[str, float]) -> tuple[Column, Array | None]:
    """The cells with those that are recoded words left blank, and those words' numbers."""
    words = {text: number for text, number in recoded.items() if number_in(text) is None}
    if not words:
        return column, None
    text, wanted = column.text(), simplified(pa.array(list(words)))
    found = pc.index_in(pa.chunked_array(map(simplified, text.chunks), pa.string()), wanted)
    spelled = pc.take(pa.array(words.values()), found).to_numpy()
    return replace(column, values=pc.if_else(found.is_valid(), None, text)), spelled


def _durations(text: pa.ChunkedArray) -> Array:
    """h:mm:ss or m:ss, in seconds; NaN for other text."""
    parts = pc.extract_regex(text, _DURATION)
    fields = zip(parts.flatten(), _SECONDS, strict=True)
    seconds = sum(group_number(field) * unit for field, unit in fields)
    return np.where(mask(parts.is_valid()), seconds, np.nan)

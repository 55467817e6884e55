"""A column's cells as text, as ids or as numbers."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.numerics.ragged import LARGEST_SCORE, Array

EMPTY = ("", "na", "n/a", "#n/a", "nan", "null", "<na>")
SUMMARY = r"^((grand )?totals?|sum|mean|average|avg|median|overall):?$"
NO_VALUE = (*EMPTY, "none")  # `none` is no number, but may well name a condition

_NUMBER = r"^[+-]?((\d+|[1-9]\d{0,2}([%s ]\d{3})+)([%s]\d*)?|[%s]\d+)(e[+-]?\d+)?$"
_WITH_POINT, _WITH_COMMA = _NUMBER % (",", ".", "."), _NUMBER % (".", ",", ",")
_SAMPLE_CELLS = 200
_MAX_SHOWN = 60
# White space (none lies past U+3000), then what shows as nothing: NUL, zero-width and direction
# marks, and the byte-order mark of a file that was appended to another.
_PADDING = "".join(filter(str.isspace, map(chr, range(0x3001))))
_PADDING += "\0\u200b\u200e\u200f\u2060\ufeff"


@dataclass(frozen=True)
class Column:
    """Cells as they were stored, and for each index its file, row and column in words."""

    values: pa.ChunkedArray
    place: Callable[[int], str]

    def refuse(self, bad: Array, problem: str) -> NoReturn:
        """Raise for the first cell in the mask."""
        index = int(bad.argmax())
        value = self.values[index].as_py()
        shown = "an empty cell" if value in (None, "") else repr(str(value)[:_MAX_SHOWN])
        raise InputError(f"{self.place(index)}: {shown} {problem}")

    def check(self, bad: Array, problem: str) -> None:
        if bad.any():
            self.refuse(bad, problem)

    def text(self) -> pa.ChunkedArray:
        try:
            return self.values.cast(pa.string())
        except pa.ArrowException:
            raise InputError(
                f"{self.place(0)} holds {self.values.type}, not plain text or numbers. "
                "Name another column."
            ) from None


@dataclass(frozen=True)
class Labels:
    """Row i is `names[codes[i]]`. Names are trimmed, distinct and sorted; blanks come first."""

    codes: Array
    names: pa.Array

    def blank(self) -> Array:
        return self.codes == 0


def labels(column: Column) -> Labels:
    """The cells as text. Work is done once for each distinct value."""
    values = column.values
    if not pa.types.is_dictionary(values.type):
        values = (values if pa.types.is_integer(values.type) else column.text()).dictionary_encode()
    values = values.unify_dictionaries()
    found = values.chunk(0).dictionary if values.num_chunks else pa.array([], pa.string())
    found = pa.concat_arrays([found.cast(pa.string()), pa.array([""])]).fill_null("")
    found = pc.utf8_normalize(trimmed(found), "NFC")
    names = pc.unique(found).sort()
    code_of = pc.index_in(found, names).to_numpy()
    codes, row = np.empty(len(values), np.int32), 0
    for chunk in values.chunks:
        indices = chunk.indices
        if indices.null_count:
            indices = indices.cast(pa.int32()).fill_null(len(found) - 1)
        code_of.take(indices.to_numpy(), out=codes[row : row + len(chunk)], mode="clip")
        row += len(chunk)
    return Labels(codes, names)


def trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, _PADDING)


def mask(flags: pa.Array | pa.ChunkedArray) -> Array:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def wildcards(patterns: Iterable[str]) -> str:
    """A regular expression for the whole of any of these patterns, in which * is any text."""
    either = "|".join(re.escape(text.strip()).replace(r"\*", ".*") for text in patterns)
    return f"(?s)^({either})$"


def number_in(text: str) -> float | None:
    """The number in a flag's value or in a header, with either decimal mark."""
    plain = text.strip().lower().replace(",", ".")
    if plain in ("true", "false"):
        return float(plain == "true")
    return float(plain) if re.match(_WITH_POINT, plain) and " " not in plain else None


def scores(column: Column, needed: Array, flags: Input) -> Array:
    """Scores, NaN where there is none. Only rows in the mask `needed` must be readable."""
    codes = [number for number in map(number_in, flags.missing) if number is not None]
    words = [text for text in flags.missing if number_in(text) is None]
    values, unreadable = numbers(column, needed, flags.decimal, words, flags.strip)
    advice = "If it means no score, give it to --missing; if it has a unit, give that to --strip"
    if flags.layout != "long":
        advice += (
            "; if it is a header, add --header; if the column holds no scores, name it with "
            "--participant, --task, --trial or --ignore"
        )
    column.check(unreadable & needed, f"is not a finite number. {advice}.")
    return np.where(np.isin(values, codes), np.nan, values) if codes else values


def numbers(
    column: Column,
    needed: Array,
    decimal: str | None,
    missing: Sequence[str] = (),
    suffixes: Sequence[str] = (),
) -> tuple[Array, Array]:
    """The cells as float64, NaN where missing or unreadable, and a mask of the unreadable.

    A number that could be read two ways is refused if its row is `needed`.
    """
    unreadable = np.zeros(len(needed), bool)
    typed = is_numeric(column.values.type)
    if typed and not missing:
        values = _floats(column.values)
    else:
        text, decimal = column.text(), "point" if typed else decimal
        plain = None if missing or suffixes else _plain(text, decimal)
        if plain is None:
            text = _tidied(text, missing, suffixes)
            plain = _plain(text, decimal)
        if plain is None:
            plain = _marked(text, column, needed, decimal)
            unreadable = np.isnan(plain) & mask(text.is_valid())
        values = plain
    huge = (values > LARGEST_SCORE) | (values < -LARGEST_SCORE)
    return (
        (np.where(huge, np.nan, values), unreadable | huge) if huge.any() else (values, unreadable)
    )


def counter(column: Column, needed: Array, decimal: str | None) -> Array:
    """Trial numbers, NaN where there is none. Labels such as S01, S02 count as their numbers."""
    values, unreadable = numbers(column, needed, decimal)
    if (unreadable & needed).any() and np.isnan(values[needed]).all():
        parts = pc.extract_regex(column.text(), r"^\s*(?P<label>\pL[\pL _#-]*)(?P<number>\d+)\s*$")
        label = pc.struct_field(parts, "label")
        if not (unreadable & needed & ~mask(label.is_valid())).any():
            same = pc.equal(label, label[int((unreadable & needed).argmax())])
            digits = pc.if_else(same, pc.struct_field(parts, "number"), None)
            values, _ = numbers(replace(column, values=digits), needed, "point")
    column.check(
        np.isnan(values) & needed,
        "is not a trial number. Leave such rows out with --where, or name another column with "
        "--trial (dates go to --timestamp).",
    )
    return values


def is_numeric(kind: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return any(test(kind) for test in tests)


def _floats(values: pa.ChunkedArray) -> Array:
    floats, row = np.empty(len(values)), 0
    for chunk in values.chunks:
        part = chunk.cast(pa.float64(), safe=False)
        floats[row : row + len(chunk)] = part.to_numpy(zero_copy_only=False)
        row += len(chunk)
    return floats


def _plain(text: pa.ChunkedArray, decimal: str | None) -> Array | None:
    """The numbers, if all are bare and no mark among them could be a thousands mark."""
    sample = text.slice(0, _SAMPLE_CELLS)
    point, comma = _has(sample, _WITH_POINT).all(), _has(sample, _WITH_COMMA).all()
    if decimal is None and point != comma:
        decimal = "point" if point else "comma"
    elif decimal is None and not point:
        return None
    if decimal != "point" and pc.any(pc.match_substring(text, ".")).as_py():
        return None
    with suppress(pa.ArrowInvalid):
        return _floats(pc.replace_substring(text, ",", ".") if decimal == "comma" else text)
    return None


def _has(text: pa.ChunkedArray, pattern: str) -> Array:
    """Which cells match; an empty one fits any pattern."""
    return mask(pc.match_substring_regex(text, pattern).fill_null(True))


def _tidied(
    text: pa.ChunkedArray, missing: Sequence[str], suffixes: Sequence[str]
) -> pa.ChunkedArray:
    """In lower case, without padding or suffixes, and null where there is no value."""
    absent = wildcards(word.lower() for word in missing)
    units = [suffix.strip().lower() for suffix in suffixes]
    ending = "|".join(map(re.escape, units))
    # Brackets and currencies stand before a number too; what could be part of it stays.
    opening = "|".join(re.escape(unit) for unit in units if re.match(r"[^\d.,-]", unit))
    chunks = []
    for chunk in text.chunks:
        if not pc.all(pc.string_is_ascii(chunk)).as_py():
            chunk = pc.replace_substring(pc.utf8_normalize(chunk, "NFKC"), "−", "-")
        chunk = pc.utf8_lower(trimmed(chunk))
        if missing:
            chunk = pc.if_else(pc.match_substring_regex(chunk, absent), None, chunk)
        if suffixes:
            chunk = pc.replace_substring_regex(chunk, rf"\s*({ending})$", "")
        if opening:
            chunk = pc.replace_substring_regex(chunk, rf"^({opening})\s*", "", max_replacements=1)
        chunks.append(pc.if_else(pc.is_in(chunk, pa.array(NO_VALUE)), None, chunk))
    return pa.chunked_array(chunks, pa.string())


def _marked(text: pa.ChunkedArray, column: Column, needed: Array, decimal: str | None) -> Array:
    """Numbers with either decimal mark, thousands marks, or true and false; NaN for the rest."""
    point, comma = _has(text, _WITH_POINT), _has(text, _WITH_COMMA)
    if decimal is None:
        either, point, comma = point & comma, point & ~comma, comma & ~point
        # Alone, 1.234 has a decimal point. Among whole numbers such as 987 it may not.
        usual = not comma.any() and not mask(pc.match_substring_regex(text, r"^-?\d{3}$")).any()
        for mark, as_decimal, as_thousands in ((".", point, comma), (",", comma, point)):
            marked = mask(pc.match_substring(text, mark))
            is_decimal = (as_decimal & ~either).any() or (mark == "." and usual)
            if is_decimal == (as_thousands & ~either & marked).any():
                column.check(
                    either & marked & needed,
                    "could have a decimal mark or a thousands mark. Say which the file's decimal "
                    "mark is: --decimal point or --decimal comma.",
                )
            (as_decimal if is_decimal else as_thousands)[either & marked] = True
        point |= either & ~comma
    else:
        point, comma = point & (decimal == "point"), comma & (decimal == "comma")
    values = np.full(len(text), np.nan)
    for rows, thousands in ((point, ","), (comma, ".")):
        bare = pc.replace_substring(pc.replace_substring(text.filter(rows), thousands, ""), " ", "")
        values[rows] = _floats(pc.replace_substring(bare, ",", "."))
    values[mask(pc.equal(text, "true"))] = 1
    values[mask(pc.equal(text, "false"))] = 0
    return values

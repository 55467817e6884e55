"""A column's cells as text, as ids or as numbers."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NoReturn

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
            return _spelled(self.values)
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
        typed = pa.types.is_integer(values.type) or values.type == pa.float64()
        values = (values if typed else column.text()).dictionary_encode()
    values = values.unify_dictionaries()
    found = values.chunk(0).dictionary if values.num_chunks else pa.array([], pa.string())
    found = replace(column, values=pa.chunked_array([found])).text().chunks
    found = as_label(pa.concat_arrays([*found, pa.array([""])]).fill_null(""))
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


def _spelled(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole floats are in full, as ids with a blank among them become floats in pandas and R."""
    if not pa.types.is_floating(values.type):
        return values.cast(pa.string())
    text = pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
    whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 2.0**63))
    return pc.coalesce(pc.if_else(whole, values, None).cast(pa.int64()).cast(pa.string()), text)


def as_label(text: pa.Array) -> pa.Array:
    """One spelling for text that looks the same: trimmed, composed, and with plain spaces."""
    return pc.replace_substring_regex(composed(trimmed(text), "NFC"), r"\p{Zs}", " ")


def composed(text: pa.Array, form: Literal["NFC", "NFKC"]) -> pa.Array:
    """Up to version 25, Arrow's own utf8_normalize leaves a letter and its accent apart."""
    if pc.all(pc.string_is_ascii(text), min_count=0).as_py():
        return text
    distinct = text.dictionary_encode()
    words = [unicodedata.normalize(form, word) for word in distinct.dictionary.to_pylist()]
    return pa.array(words, pa.string()).take(distinct.indices)


def simplified(text: pa.Array) -> pa.Array:
    """In lower case, without padding, and with plain digits and signs."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.replace_substring(composed(text, "NFKC"), "−", "-")
    return pc.utf8_lower(trimmed(text))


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


def group_number(group: pa.Array | pa.ChunkedArray) -> Array:
    """A group of a regular expression; 0 where it did not match."""
    digits = pc.replace_substring(group.fill_null(""), ",", ".")
    return pc.ascii_lpad(digits, 1, "0").cast(pa.float64()).to_numpy()


def as_text(cell: Any, mark: str = ".") -> str:
    """A workbook's or JSON's value as it would be in a CSV file with this decimal mark."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() else repr(cell).replace(".", mark)
    return "" if cell is None else str(getattr(cell, "value", cell))  # as #DIV/0! has


def text_column(cells: list[Any], flags: Input) -> pa.ChunkedArray:
    mark = "," if flags.decimal == "comma" else "."
    return pa.chunked_array([[as_text(cell, mark).strip() or None for cell in cells]], pa.string())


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
            text = tidied(text, missing, suffixes)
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


def tidied(
    text: pa.ChunkedArray, missing: Sequence[str], suffixes: Sequence[str]
) -> pa.ChunkedArray:
    """In lower case, without padding or suffixes, and null where there is no value."""
    absent = wildcards(simplified(pa.array(missing, pa.string())).to_pylist())
    units = simplified(pa.array(suffixes, pa.string())).to_pylist()
    ending = "|".join(map(re.escape, units))
    # Brackets and currencies stand before a number too; what could be part of it stays.
    opening = "|".join(re.escape(unit) for unit in units if re.match(r"[^\d.,-]", unit))
    chunks = []
    for chunk in map(simplified, text.chunks):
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

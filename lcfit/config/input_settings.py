"""Settings for reading a user's file."""

import codecs
import math
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from lcfit.config.base import Section

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _delimiter(value: str) -> str:
    value = _DELIMITER_NAMES.get(value, value)
    if len(value) != 1 or not value.isascii() or value in '"\r\n\0':
        raise ValueError("one character, tab or space")
    return value


def _encoding(value: str) -> str:
    try:
        "".encode(value)  # refuses codecs such as hex
        return codecs.lookup(value).name
    except LookupError, ValueError:
        raise ValueError("the name of a text encoding, such as utf-8 or cp1252") from None


def recoding(pairs: Iterable[str]) -> dict[str, float]:
    """Each TEXT=NUMBER, with the text in lower case."""
    found: dict[str, float] = {}
    for pair in pairs:
        text, _, written = pair.lower().rpartition("=")
        try:
            number = float(written.replace(",", "."))
        except ValueError:
            number = math.nan
        if not (text.strip() and math.isfinite(number)):
            raise ValueError("TEXT=NUMBER, such as Correct=1")
        if found.setdefault(text.strip(), number) != number:
            raise ValueError(f"one number for {text.strip()}, in any letter case")
    return found


def _pairs(value: Any) -> Any:
    return [f"{k}={v}" for k, v in value.items()] if isinstance(value, Mapping) else _listed(value)


def _recodes(pairs: list[str]) -> list[str]:
    recoding(pairs)
    return pairs


Texts = Annotated[list[str], BeforeValidator(_listed)]


class Input(Section):
    """How to read your files. Each key is also a flag."""

    participant: str | None = None
    """Column that says who. With none, each file is one participant, named by its stem."""
    task: Texts = []
    """Columns that name the task or condition. A curve is one participant in one task."""
    group: str | None = None
    """Column that holds a between-people group."""
    trial: Texts = []
    """Columns that give the order of practice, outermost counter first."""
    score: str | None = None
    """Column that holds the measure."""
    timestamp: str | None = None
    """Column that says when each score was taken."""
    adjust: Texts = []
    """Trial-level columns, categories or numbers, whose effects are estimated and taken out."""
    better: Literal["higher", "lower"] | None = None
    """higher | lower. Required unless the column is named score or normalize.method is given."""
    where: Texts = []
    """Keep only these rows: COL=VALUE, COL!=VALUE or COL!= (not empty); * is a wildcard."""
    missing: Texts = []
    """Further score values that mean no score; * is a wildcard."""
    strip: Texts = []
    """Suffixes or prefixes to remove from scores, such as ms, % or brackets."""
    recode: Annotated[list[str], BeforeValidator(_pairs), AfterValidator(_recodes)] = []
    """Scores written as words: TEXT=NUMBER, such as Correct=1."""
    keep_zeros: bool = False
    """Where lower is better, a 0 or -1 far below the other scores is real, not no response."""
    keep_trial_order: bool = False
    """The trial columns are outermost first, though the rows or timestamps follow another order."""
    header: bool | None = None
    """Whether files have a header row, where that cannot be told."""
    layout: Literal["long", "rows", "columns"] = "long"
    """long (one score a row) | rows (one curve a row) | columns (one curve a column)."""
    ignore: Texts = []
    """Columns to pass over, such as those of a wide sheet that hold no scores; * is a wildcard."""
    ids: Literal["exact", "merge"] | None = None
    """exact | merge. Whether ids such as Ann and ann are two or one, where a file has both."""
    decimal: Literal["point", "comma"] | None = None
    """point | comma. The decimal mark, where numbers such as 1,234 leave it open."""
    date_order: Literal["dmy", "mdy"] | None = None
    """dmy | mdy. Day or month first, where dates such as 03/04/2020 leave it open."""
    time_unit: Literal["s", "ms", "us", "ns", "days"] | None = None
    """s | ms | us | ns (since 1970) | days (spreadsheet dates). The unit of numeric timestamps."""
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = None
    """The character between fields, or tab or space. Default: detected among , ; | and tab."""
    encoding: Annotated[str, AfterValidator(_encoding)] | None = None
    """The text encoding. Default: detected among UTF-8, UTF-16 and Windows-1252."""
    sheet: str | None = None
    """The name of the sheet to read, where several in a workbook hold scores."""

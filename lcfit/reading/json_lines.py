"""JSON: an object on each line, or arrays of objects."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.reading.cells import text_column
from lcfit.reading.delimited import encoding_of, open_text
from lcfit.reading.sheet import Sheet
from lcfit.reading.typed import typed_sheet

_BATCH_ROWS = 1 << 15
_SPACE = re.compile(r"\s*")
_ARRAY = "array"  # the column that numbers a file's arrays


def json_sheet(path: Path, stem: str, flags: Input) -> Sheet:
    """Arrow's own reader refuses a key whose type varies, as with NA."""
    batches, arrays = [], []
    with open_text(path, flags.encoding or encoding_of(path)) as text:
        records = _records(text, path)
        while numbered := list(islice(records, _BATCH_ROWS)):
            numbers, batch = zip(*numbered, strict=True)
            arrays.append(pa.array(numbers, pa.int64()))
            keys = dict.fromkeys(chain.from_iterable(batch))
            batches.append(
                pa.table({k: text_column([row.get(k) for row in batch], flags) for k in keys})
            )
    if not any(batches):
        raise InputError(f"{path} is empty. Leave it out, or export it again.")
    table = pa.concat_tables(batches, promote_options="default")
    several = arrays[0][0] != arrays[-1][-1]
    if several and _ARRAY not in table.column_names:
        table = table.append_column(_ARRAY, pa.chunked_array(arrays))
    sheet = typed_sheet(str(path), stem, table.schema, len(table), table.column)
    unnamed = flags.participant is None and flags.layout == "long"
    if several and unnamed and sheet.find("participant", "participant", False) is None:
        raise InputError(
            f"{path} holds several arrays, which may be several people's. {sheet.columns_found()}. "
            f"Name the one that says who with --participant: --participant {_ARRAY} if each array "
            "is a person, or --participant '' if all are one."
        )
    return sheet


def _records(text: Iterator[str], path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the number of its array; 0 for one that is in none."""
    for number, line in enumerate(text, 1):
        if line.lstrip().startswith("["):
            yield from _arrays(line + "".join(text), number, path)
        elif line.strip():
            try:
                record = json.loads(line)
            except ValueError, RecursionError:
                record = None
            if not isinstance(record, dict):
                raise _broken(path, number, line)
            yield 0, record


def _arrays(text: str, first_line: int, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """JATOS writes an array for each result, with or without a line break between them."""
    decoder, count, end = json.JSONDecoder(), 0, 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            value, start = None, min(getattr(error, "pos", start), len(text.rstrip()) - 1)
        records, count = value if isinstance(value, list) else [value], count + 1
        if not all(isinstance(record, dict) for record in records):
            raise _broken(path, first_line + text.count("\n", 0, start), text[start : start + 60])
        yield from ((count, record) for record in records)


def _broken(path: Path, number: int, line: str) -> InputError:
    return InputError(
        f"{path}, line {number}: {line.strip()[:60]!r} is not a whole JSON object, such as "
        '{"participant": "ann", "score": 12}, or an array of them. Mend or remove it.'
    )

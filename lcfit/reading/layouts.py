"""Which columns of each sheet play which part, and all sheets' rows end to end."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from unicodedata import normalize

import numpy as np
import pyarrow as pa

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.numerics.ragged import Array, offsets_of
from lcfit.reading.cells import SUMMARY, Column, is_numeric, mask, wildcards
from lcfit.reading.header import named_columns
from lcfit.reading.other_columns import Unnamed
from lcfit.reading.score_values import in_seconds
from lcfit.reading.sheet import Cells, Sheet

Role = tuple[str, str]
"""A flag, and a column's name as the flag gives it."""

_REPETITIVE = ("participant", "task", "group", "where")
_CONDITIONS = ("where", "adjust")
_MIN_COUNTER_ROWS = 10  # a column that counts up for this long holds no scores
_SMALL = 1000  # chunks with fewer cells are joined, as each costs time in every step

log = logging.getLogger("lcfit")


@dataclass(frozen=True)
class Part:
    """A sheet's rows or, in the columns layout, one column's.

    With no participant column, `who` names one participant for all rows, or one for each.
    """

    sheet: Sheet
    cells: Cells
    size: int
    columns: dict[Role, int]
    scores: list[int]
    who: list[str]

    def has(self, flag: str) -> bool:
        return any(own == flag for own, _ in self.columns)

    def place(self, row: int, index: int | None) -> str:
        return self.sheet.place(self.cells, row, index)


class Rows:
    """The rows of all sheets, numbered from 0 as if they were one."""

    def __init__(self, sheets: Sequence[Sheet], flags: Input) -> None:
        self.parts = [part for sheet in sheets for part in _parts(sheet, flags, len(sheets) > 1)]
        self.offsets = offsets_of([part.size for part in self.parts])
        self.size = int(self.offsets[-1])
        self._ignored = _ignored(flags)
        self._named = named_columns(flags)
        self._check_parts_agree(flags)

    @cached_property
    def _found(self) -> set[Role]:
        return {role for part in self.parts for role in part.columns}

    def roles(self, flag: str) -> list[Role]:
        return [(flag, name) for name in self._named[flag] if (flag, name) in self._found]

    def title(self, role: Role) -> str:
        """The role's header, as the first file that has it spells it."""
        return next(p.sheet.title(p.columns[role]) for p in self.parts if role in p.columns)

    def column(self, role: Role) -> Column:
        return _stacked([(part, part.columns.get(role)) for part in self.parts], role[0])

    def participants(self) -> Column:
        return self.column(next(iter(self.roles("participant")), ("participant", "")))

    def scores(self) -> Column:
        """Each part's columns of scores, one after another."""
        return _stacked([(part, index) for part in self.parts for index in part.scores], "score")

    def unnamed(self) -> list[Unnamed]:
        """Each long sheet's columns that neither name, order nor hold the scores."""
        found = []
        for part in self.parts:
            taken = {at for (flag, _), at in part.columns.items() if flag not in _CONDITIONS}
            indices = {
                header: index
                for index, header in enumerate(part.sheet.headers)
                if header and index not in (*taken, *part.scores)
                if not self._ignored.match(normalize("NFC", header))
            }
            found.append(Unnamed(part.size, indices, part.cells.blocks))
        return found

    def places(self) -> Callable[[int], str]:
        """A function from a row to its file and number, which holds on to no cells."""
        offsets = self.offsets
        known = [(part.sheet.name, part.cells.row_number) for part in self.parts]

        def place(row: int) -> str:
            which, row = _locate(offsets, row)
            name, number = known[which]
            return f"{name}, row {number(row)}"

        return place

    def _check_parts_agree(self, flags: Input) -> None:
        for flag in ("task", "trial"):
            for part in self.parts:
                if self.roles(flag) and not part.has(flag):
                    advice = f" Other files have it; --{flag} '' ignores it in all."
                    raise part.sheet.lacks(flag, flag, advice)
        seen: dict[str, Part] = {}
        for part in self.parts:
            for who in part.who:
                other = seen.setdefault(who, part)
                continued = flags.layout == "columns" and (part.has("trial") or part.has("task"))
                if other is part or (continued and other.sheet is not part.sheet):
                    continue
                if flags.layout == "columns":
                    raise InputError(
                        f"Two columns are headed {who!r}, in {other.sheet.name} and in "
                        f"{part.sheet.name}. Each is a participant, so rename one."
                    )
                raise InputError(
                    f"{other.sheet.name} and {part.sheet.name} would both be participant {who!r}. "
                    "Rename one, or name a column that says who with --participant."
                )


def _locate(offsets: Array, row: int) -> tuple[int, int]:
    """The run that a row is in, and its index there."""
    which = int(np.searchsorted(offsets, row, "right")) - 1
    return which, row - int(offsets[which])


def _stacked(columns: list[tuple[Part, int | None]], flag: str) -> Column:
    """Columns end to end; as text if their types differ."""
    offsets = offsets_of([part.size for part, _ in columns])

    def place(cell: int) -> str:
        which, row = _locate(offsets, cell)
        part, index = columns[which]
        return part.place(row, index)

    arrays = []
    for part, index in columns:
        if index is not None:
            arrays.append(part.cells.column(index).slice(0, part.size))
        elif flag == "participant":
            codes = np.arange(part.size, dtype=np.int32) % len(part.who)
            arrays.append(pa.chunked_array([pa.DictionaryArray.from_arrays(codes, part.who)]))
        else:
            arrays.append(pa.chunked_array([pa.nulls(part.size, pa.string())]))
    if flag == "score":
        arrays = list(map(in_seconds, arrays))
    kinds = {array.type for array in arrays}
    if len(kinds) > 1 and flag == "score" and all(map(is_numeric, kinds)):
        arrays = [array.cast(pa.float64(), safe=False) for array in arrays]
    elif len(kinds) > 1:
        arrays = [Column(array, place).text() for array in arrays]
    chunks = [chunk for array in arrays for chunk in array.chunks]
    if len(chunks) > 1 and arrays[0].type == pa.string() and offsets[-1] < _SMALL * len(chunks):
        chunks = [
            pa.concat_arrays(chunks[at : at + _SMALL]) for at in range(0, len(chunks), _SMALL)
        ]
    return Column(pa.chunked_array(chunks, arrays[0].type), place)


def _ignored(flags: Input) -> re.Pattern[str]:
    return re.compile(normalize("NFC", wildcards(flags.ignore)), re.IGNORECASE)


def _parts(sheet: Sheet, flags: Input, several: bool) -> list[Part]:
    columns = {
        (flag, name): index
        for flag, names in named_columns(flags).items()
        for name in names
        if (index := sheet.find(name, flag, bool(getattr(flags, flag)))) is not None
    }
    if flags.layout == "long":
        scores = [_score_column(sheet, columns)]
    else:
        ignored = _ignored(flags)
        others = set(columns.values())
        scores = [
            index
            for index in range(len(sheet.headers))
            if index not in others and not ignored.match(normalize("NFC", sheet.title(index)))
        ]
        if scores and scores[0] < sheet.index_columns:
            raise InputError(
                f"The index {sheet.title(scores[0])} of {sheet.name} holds no scores. Name it with "
                "--participant, --task, --group, --trial or --ignore."
            )
    repetitive = {index for (flag, _), index in columns.items() if flag in _REPETITIVE}
    cells = sheet.load({*columns.values(), *scores}, repetitive)
    if not cells.size:
        log.warning("%s has no rows under its header.", sheet.name)
    part = Part(sheet, cells, cells.size, columns, scores, [])
    if flags.layout == "long":
        return [part if part.has("participant") else replace(part, who=[sheet.stem])]
    part = _with_wide_scores(part, flags)
    return [_by_rows(part, several)] if flags.layout == "rows" else _by_columns(part, several)


def _score_column(sheet: Sheet, columns: dict[Role, int]) -> int:
    for (flag, _), index in columns.items():
        if flag == "score":
            return index
    if len(sheet.headers) == 1 and not columns and not re.search(r"\s.*\s", sheet.headers[0]):
        return 0
    advice = " If each row or column is a whole curve, give --layout rows or --layout columns."
    raise sheet.lacks("score", "score", advice)


def _with_wide_scores(part: Part, flags: Input) -> Part:
    """Without empty margins, or the unnamed first column in which R and pandas label rows."""
    headers, scores = part.sheet.headers, list(part.scores)
    for end in (0, -1):
        while scores and not headers[scores[end]]:
            if part.cells.column(scores[end]).null_count < part.size:
                break
            del scores[end]
    columns = dict(part.columns)
    named = [index for index in scores if headers[index]]
    if named and not headers[scores[0]]:
        label = scores.pop(0)
        if flags.layout == "rows" and flags.participant is None and not part.has("participant"):
            columns["participant", "participant"] = label
    if not scores:
        raise InputError(f"{part.sheet.name} has no columns left for scores. Check --layout.")
    part = replace(part, scores=scores, columns=columns)
    flag = "participant" if flags.layout == "rows" else "trial"
    if not part.has(flag) and getattr(flags, flag) in (None, []) and _counts_up(part):
        raise InputError(
            f"Column {part.sheet.title(scores[0])} of {part.sheet.name} counts up by one, so it "
            f"may hold no scores. Name it with --{flag} or --ignore; if it does, give --{flag} ''."
        )
    return part


def _counts_up(part: Part) -> bool:
    first = Column(part.cells.column(part.scores[0]), lambda row: part.place(row, part.scores[0]))
    cells = first.text().slice(0, _MIN_COUNTER_ROWS).fill_null("").to_pylist()
    counts = [int(cell) for cell in cells if cell.strip().isdecimal()]
    return len(counts) == _MIN_COUNTER_ROWS and set(np.diff(counts)) == {1}


def _numbered(count: int, sheet: Sheet, several: bool) -> list[str]:
    """Ids for curves that have none."""
    if several and count == 1:
        return [sheet.stem]
    return [
        (f"{sheet.stem}:" if several else "") + str(number + 1) for number in range(max(count, 1))
    ]


def _by_rows(part: Part, several: bool) -> Part:
    if part.has("participant"):
        return part
    if part.has("trial") or part.has("task"):
        return replace(part, who=[part.sheet.stem])
    return replace(part, who=_numbered(part.size, part.sheet, several))


def _by_columns(part: Part, several: bool) -> list[Part]:
    if part.has("participant"):
        raise InputError(
            f"{part.sheet.name} has a column of participants, but with --layout columns each "
            "column is a participant. Leave out --layout, or give --participant ''."
        )
    numbers = _numbered(len(part.scores), part.sheet, several)
    parts = []
    for index, number in zip(part.scores, numbers, strict=True):
        values, size = part.cells.column(index), part.size
        if values.null_count:  # blanks after a curve's end are no missing scores
            size = int(np.flatnonzero(mask(values.is_valid())).max(initial=0)) + 1
        who = part.sheet.headers[index] or number
        parts.append(replace(part, size=size, scores=[index], who=[who]))
    return parts


def trials_across(parts: list[Part]) -> Array | None:
    """In the rows layout, the trial numbers that head the scores, as in 1, 2, 5 or t1, t2, t5."""
    widest = max(parts, key=lambda part: len(part.scores))
    found = [_trials_in_header(part) for part in parts]
    longest = _trials_in_header(widest)
    for part, trials in zip(parts, found, strict=True):
        counted = trials or list(range(1, len(part.scores) + 1))
        if counted != list(longest or range(1, len(widest.scores) + 1))[: len(counted)]:
            raise InputError(
                f"The headers of {widest.sheet.name} and {part.sheet.name} number the trials "
                "differently. Give both the same columns, in the same order."
            )
    return np.array(longest) if longest else None


def _trials_in_header(part: Part) -> list[float] | None:
    names = [part.sheet.headers[index] for index in part.scores]
    digits = r"\d+(?:[.,]\d+)?"
    shapes = [re.sub(digits, "0", name.lower()) for name in names]
    usual, count = Counter(shapes).most_common(1)[0]
    odd = [name for name, shape in zip(names, shapes, strict=True) if name and "0" not in shape]
    for name in odd:
        if re.match(SUMMARY, name, re.IGNORECASE):
            raise InputError(
                f"Column {name} of {part.sheet.name} looks like a summary of the scores beside "
                "it. Leave it out with --ignore, or rename it if it is a trial."
            )
    if "0" in usual and count > 1 and odd:
        raise InputError(
            f"Column {odd[0]} of {part.sheet.name} is not numbered like the scores beside it. Name "
            "it with --participant, --task, --group, --trial or --ignore, or number it."
        )
    if count < len(names) or usual.count("0") != 1:
        return None
    trials = [float(re.findall(digits, name)[0].replace(",", ".")) for name in names]
    if len(set(trials)) < len(trials):
        raise InputError(
            f"The header of {part.sheet.name} has trial {Counter(trials).most_common(1)[0][0]:g} "
            "twice. Number the columns apart or, if that row holds scores, give --no-header."
        )
    return trials

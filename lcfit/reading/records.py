"""The rows of a user's files as arrays, still in the files' order."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.numerics.ragged import Array, offsets_of
from lcfit.reading import cells, score_values
from lcfit.reading.adjusted_columns import Adjusted, adjusted_columns
from lcfit.reading.cells import Column, Labels
from lcfit.reading.layouts import Rows, trials_across
from lcfit.reading.other_columns import Unnamed
from lcfit.reading.times import timestamps
from lcfit.reading.where import conditions, matching
from lcfit.tables.schema import ONLY_TASK

TASK_JOINER = "/"
MAX_ROWS = 10**9  # so that int32 can number them


@dataclass
class Records:
    """Each array has an entry for each row.

    `curve` is task * len(participants) + participant, so it sorts as the tables do. `groups` has
    an entry for each participant. `columns` holds raw (in the rows layout a matrix, whose columns
    `across` may number), and timestamp if there is one. `selected` rows pass --where, and
    `used` rows have a score too. `placed` rows have what their order depends on; all used ones do.
    """

    participants: pa.Array
    tasks: pa.Array
    groups: pa.Array | None
    curve: Array
    counters: dict[str, Array]
    columns: dict[str, Array]
    across: Array | None
    selected: Array
    used: Array
    placed: Array
    score_column: str
    trial_columns: list[str]
    place: Callable[[int], str]
    adjusted: list[Adjusted]
    unnamed: list[Unnamed]


def read_records(rows: Rows, flags: Input) -> Records:
    if not rows.size:
        raise InputError("There are no rows under the header. Export the data again.")
    check_size(rows.size, "The input")
    selected = _selected(rows, flags)
    raw, across = _scores(rows, selected, flags)
    pa.default_memory_pool().release_unused()  # numpy cannot reuse what Arrow has freed
    used = selected & ~np.isnan(raw).reshape(rows.size, -1).all(axis=1)
    who = _ids(rows.participants(), used, "participant", flags)
    groups = _groups(rows, who, used, flags)
    participants = who.names
    tasks, curve = _curves(rows, who, used, flags)
    del who
    counters, placed = {}, np.ones(rows.size, bool)
    for role in rows.roles("trial"):
        values = cells.counter(rows.column(role), used, flags.decimal)
        pa.default_memory_pool().release_unused()
        placed &= ~np.isnan(values)
        values = values if placed.all() else np.nan_to_num(values)
        counters[rows.title(role)] = narrowed(values)
        del values
    columns = {"raw": raw}
    for role in rows.roles("timestamp"):
        column = rows.column(role)
        if (times := timestamps(column, used, flags)) is not None:
            columns["timestamp"] = times
            if not counters:
                placed = ~np.isnat(times)
                column.check(
                    used & ~placed,
                    "gives no time, but time orders the scores. Name the order with --trial, use "
                    "row order with --timestamp '', or leave such rows out with --where.",
                )
    first = rows.parts[0]
    unnamed = rows.unnamed() if flags.layout == "long" else []
    header = first.sheet.headers[first.scores[0]] if flags.layout == "long" else ""
    return Records(
        participants=participants,
        tasks=tasks,
        groups=groups,
        curve=curve,
        counters=counters,
        columns=columns,
        across=across,
        selected=selected,
        used=used,
        placed=placed,
        score_column=header or "score",
        trial_columns=list(counters),
        place=rows.places(),
        adjusted=adjusted_columns(rows, used, flags),
        unnamed=unnamed if any(sheet.indices for sheet in unnamed) else [],
    )


def check_size(rows: int, name: str) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{name} has {rows:,} rows, and the limit is {MAX_ROWS:,}. Split it by task."
        )


def narrowed(values: Array) -> Array:
    """As the narrower of int32 and int64 that holds every value, if either does."""
    for kind in (np.int32, np.int64):
        if max(values.max(), -values.min()) < np.iinfo(kind).max:
            whole = values.astype(kind)
            return whole if np.array_equal(whole, values) else values
    return values


def _selected(rows: Rows, flags: Input) -> Array:
    selected = np.ones(rows.size, bool)
    ids = [rows.title(role) for role in rows.roles("participant")]
    for name, tests in conditions(flags.where).items():
        role = ("where", name)
        selected &= matching(rows.column(role), tests, flags.decimal, rows.title(role) in ids)
    if not selected.any():
        raise InputError(f"No row meets all of --where {', '.join(flags.where)}. Drop one.")
    return selected


def _scores(rows: Rows, selected: Array, flags: Input) -> tuple[Array, Array | None]:
    if flags.layout != "rows":
        return score_values.scores(rows.scores(), selected, flags), None
    across = trials_across(rows.parts)
    widths = [len(part.scores) for part in rows.parts]
    needed = map(np.tile, np.split(selected, rows.offsets[1:-1]), widths, strict=True)
    values = score_values.scores(rows.scores(), np.concatenate(list(needed)), flags)
    blocks = np.split(values, offsets_of(np.diff(rows.offsets) * widths)[1:-1])
    matrix = np.full((rows.size, max(widths)), np.nan)
    for block, width, part in zip(
        blocks, widths, np.split(matrix, rows.offsets[1:-1]), strict=True
    ):
        part[:, :width] = block.reshape(width, -1).T
    if across is None:
        return matrix, None
    if (np.diff(across) < 0).any():
        matrix = matrix[:, np.argsort(across)]
    return matrix, narrowed(np.sort(across))


def _ids(column: Column, used: Array, what: str, flags: Input) -> Labels:
    ids = cells.labels(column)
    unused = f"ignore the empty column with --{what} ''"
    remedy = "leave such rows out with --where 'COL!='" if len(ids.names) > 1 else unused
    column.check(
        ids.blank() & used, f"names no {what}, but the row has a score. Fill it in, or {remedy}."
    )
    if flags.ids == "exact":
        return ids
    plain = pc.utf8_rtrim(pc.utf8_lower(cells.composed(ids.names, "NFKC")), ".")
    plain = pc.binary_join(pc.utf8_split_whitespace(plain), " ")
    plain = pc.replace_substring_regex(plain, r"^(-?\d+)[.,]0$", r"\1")  # as pandas writes 8
    summary = cells.mask(pc.match_substring_regex(plain, cells.SUMMARY))
    if what == "participant" and summary.any() and len(ids.names) > 2:
        column.check(
            summary[ids.codes] & used,
            "looks like a summary of the participants. Leave it out with --where 'COL!=VALUE' (a "
            "column with --ignore); if it is one of them, give --ids exact.",
        )
    return _respelled(ids, plain, column, used, flags.ids == "merge")


def _respelled(ids: Labels, plain: pa.Array, column: Column, used: Array, merge: bool) -> Labels:
    """Ids with one `plain` form, as Ann and ann have, take their commonest spelling if `merge`."""
    if len(pc.unique(plain)) == len(plain):
        return ids
    kin = plain.dictionary_encode().indices.to_numpy()
    counts = np.bincount(ids.codes[used], minlength=len(kin))
    order = np.lexsort([-counts, kin])
    usual = order[np.searchsorted(kin[order], kin)].astype(np.int32)
    if merge:
        return Labels(usual[ids.codes], ids.names)
    odd = (usual != np.arange(len(kin)))[ids.codes] & used
    column.check(
        odd,
        f"is also written {ids.names[usual[ids.codes[odd.argmax()]]].as_py()!r}. Give --ids merge "
        "if they are the same, or --ids exact if they differ.",
    )
    return ids


def _groups(rows: Rows, who: Labels, used: Array, flags: Input) -> pa.Array | None:
    for role in rows.roles("group"):
        column = rows.column(role)
        group = _ids(column, used, "group", flags)
        of_person = np.zeros(len(who.names), np.int32)
        for known in (~group.blank() & ~used, used):
            of_person[who.codes[known]] = group.codes[known]
        torn = used & (of_person[who.codes] != group.codes)
        if torn.any():
            person = who.codes[torn.argmax()]
            column.refuse(
                torn,
                f"is a second group for participant {who.names[person]}, who is also in "
                f"{group.names[of_person[person]]}. A condition that varies within people goes to "
                "--task, not --group; if these are two people, give them different ids.",
            )
        return group.names.take(pa.array(of_person, mask=of_person == 0))
    return None


def _curves(rows: Rows, who: Labels, used: Array, flags: Input) -> tuple[pa.Array, Array]:
    """The tasks' names, and each row's curve. Several columns name a task together, as a/b."""
    found = [_ids(rows.column(role), used, "task", flags) for role in rows.roles("task")]
    if not found:
        return pa.array([ONLY_TASK]), who.codes
    task = found[0]
    for inner in found[1:]:
        pairs = pa.array(task.codes * np.int64(len(inner.names)) + inner.codes).dictionary_encode()
        outer_at, inner_at = np.divmod(pairs.dictionary.to_numpy(), len(inner.names))
        names = pc.binary_join_element_wise(
            task.names.take(outer_at), inner.names.take(inner_at), TASK_JOINER
        )
        if len(pc.unique(names)) < len(names):
            raise InputError(
                f"Two tasks get one name when the --task columns are joined with {TASK_JOINER}. "
                "Take that character out of their values."
            )
        names = pc.if_else((outer_at == 0) | (inner_at == 0), "", names)
        joined = pa.chunked_array([pa.DictionaryArray.from_arrays(pairs.indices, names)])
        task = cells.labels(Column(joined, str))
    wide = len(task.names) * len(who.names) > np.iinfo(np.int32).max
    curve = task.codes.astype(np.int64) if wide else task.codes
    curve *= len(who.names)
    curve += who.codes
    return task.names, curve

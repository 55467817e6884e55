"""Records sorted into curves, checked, and made into a table of scores."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config.input_settings import Input
from lcfit.errors import InputError
from lcfit.numerics.ragged import Array, Ragged, offsets_of, sums
from lcfit.reading import misreadings, ordering
from lcfit.reading.other_columns import find_changes
from lcfit.reading.records import Records
from lcfit.reading.times import TIME
from lcfit.tables.curves import Curves
from lcfit.tables.provenance import Provenance
from lcfit.tables.schema import (
    CHANGES,
    ID_COLUMNS,
    RESERVED_COLUMNS,
    SCORE_COLUMNS,
    AdjustedColumn,
    RowCounts,
    ScoresFacts,
)
from lcfit.tables.table import BATCH_ROWS, Table

MAX_CURVE_LENGTH = 200_000


def assemble(records: Records, flags: Input, provenance: Provenance, files: int) -> Table:
    """The table of scores. The arrays of `records` are used up, so that few exist twice."""
    columns, wide = records.columns, records.columns["raw"].ndim == 2
    counts = _count_rows(records)
    if not flags.keep_trial_order:
        misreadings.check_counters(records)
    own_trials = _number_trials(records, wide)
    counters = [name for name in columns if name not in SCORE_COLUMNS["scores"]]
    adjusted = _carry_adjusted(records)
    if records.unnamed:  # until it is known where they change, each score's row
        columns[CHANGES] = np.arange(len(records.used), dtype=np.int32)
    curves, order = _sort(records)
    chosen = sums(records.selected, curves.offsets) > 0
    if not records.placed.all():
        curves = _keep(records, curves, records.placed)
        order = np.flatnonzero(records.placed) if order is None else order[records.placed]
    _check_order(records, curves, order, wide)
    del order
    if "trial" not in columns:
        columns["trial"] = ordering.counting_from(np.ones(len(curves), int), curves.lengths)
    if wide:
        curves = _spread(records, curves, own_trials)
    uneven = own_trials and ordering.uneven(columns["trial"], curves.offsets)
    if not records.used.all():
        curves = _keep(records, curves, records.used)
    _check_lengths(curves, records.score_column)
    filled = curves.lengths > 0
    facts: ScoresFacts = {
        **counts,
        "files": files,
        "score_column": records.score_column,
        "has_timestamps": "timestamp" in columns and not np.isnat(columns["timestamp"]).all(),
        "uneven_trials": bool(2 * np.count_nonzero(uneven & filled) > np.count_nonzero(filled)),
        "counters": counters,
    }
    reasons = np.where(chosen[~filled], "no scores", "every row is left out by --where")
    skipped = curves.keys.filter(~filled).append_column("reason", pa.array(reasons, pa.string()))
    for name in ("participant", "task"):
        skipped = skipped.filter(pc.not_equal(skipped[name], ""))
    curves = Curves(curves.keys.filter(filled), offsets_of(curves.lengths[filled]))
    if flags.better == "lower" and not flags.keep_zeros:
        misreadings.check_zeros(columns["raw"], curves, records.score_column)
    if adjusted:
        _check_vary(adjusted, columns, curves)
        facts["adjusted"] = adjusted
    if records.unnamed:
        scores = Ragged(columns["raw"], curves.offsets)
        watched, bits = find_changes(records.unnamed, columns.pop(CHANGES), scores)
        if watched:
            facts["watched"], columns[CHANGES] = watched, bits
    return _table(curves, columns, provenance.with_facts({"scores": facts}), skipped)


def _row_lengths(raw: Array) -> Array:
    """In the rows layout, the cells of each row up to its last score."""
    present = ~np.isnan(raw)
    return np.where(present.any(axis=1), raw.shape[1] - present[:, ::-1].argmax(axis=1), 0)


def _count_rows(records: Records) -> RowCounts:
    """In the rows layout a cell counts as a row, as it would in a long file."""
    raw, selected = records.columns["raw"], records.selected
    if raw.ndim == 2:
        lengths = _row_lengths(raw)
        read, passed = lengths.sum(), lengths[selected].sum()
        scores = np.count_nonzero(~np.isnan(raw)[selected])
    else:
        read, passed, scores = len(raw), np.count_nonzero(selected), np.count_nonzero(records.used)
    return {
        "rows_read": int(read),
        "rows_filtered": int(read - passed),
        "rows_missing": int(passed - scores),
        "scores": int(scores),
    }


def _number_trials(records: Records, wide: bool) -> bool:
    """Turn counters into columns. True if the trial numbers are the user's own."""
    counters, columns = records.counters, records.columns
    if not counters:
        return records.across is not None and "timestamp" not in columns
    if len(counters) == 1 and not wide:
        columns["trial"] = counters.popitem()[1]
        return True
    person = records.curve % len(records.participants)
    columns["trial"] = ordering.running_numbers(person, list(counters.values()), records.placed)
    for name in list(counters):
        columns[_free_name(name, "_counter", columns)] = counters.pop(name)
    return False


def _free_name(name: str, suffix: str, columns: dict[str, Array]) -> str:
    while name.lower() in (*RESERVED_COLUMNS, CHANGES, *map(str.lower, columns)):
        name += suffix
    return name


def _carry_adjusted(records: Records) -> list[AdjustedColumn]:
    found = []
    while records.adjusted:
        title, values, levels = records.adjusted.pop(0)
        name = _free_name(title, "_adjusted", records.columns)
        records.columns[name] = values
        found.append(AdjustedColumn(title=title, column=name, levels=levels))
    return found


def _check_vary(adjusted: list[AdjustedColumn], columns: dict[str, Array], curves: Curves) -> None:
    for column in adjusted:
        if np.count_nonzero(changed := ordering.changes([columns[column["column"]]])) == (
            np.count_nonzero(changed[curves.offsets[:-1]])
        ):
            raise InputError(
                f"--adjust {column['title']}: the column never changes within a curve, so its "
                "effect cannot be told from the learner's own level. What differs between people "
                "goes to --group or --participants."
            )


def _sort(records: Records) -> tuple[Curves, Array | None]:
    """Sort by curve, then by trial, or else time. Gives each row's former index, if any moved."""
    columns = records.columns
    within = [name for name in ("trial", "timestamp") if name in columns][:1]
    order = ordering.sort_order([records.curve, *(columns[name] for name in within)])
    curve, records.curve = ordering.arranged(records.curve, order), np.empty(0)
    starts = np.flatnonzero(ordering.changes([curve]))
    task, person = np.divmod(curve[starts], len(records.participants))
    keys = {"participant": records.participants.take(person), "task": records.tasks.take(task)}
    if records.groups is not None:
        keys["group"] = records.groups.take(person)
    curves = Curves(pa.table(keys), np.append(starts, len(curve)))
    del curve
    if order is not None:
        records.placed = records.placed[order]
        _take(records, order)
    return curves, order


def _take(records: Records, rows: Array) -> None:
    records.selected, records.used = records.selected[rows], records.used[rows]
    for name in records.columns:
        records.columns[name] = records.columns[name][rows]


def _keep(records: Records, curves: Curves, rows: Array) -> Curves:
    _take(records, rows)
    return curves.keeping(rows)


def _check_order(records: Records, curves: Curves, order: Array | None, wide: bool) -> None:
    """Refuse two rows of one curve where nothing says which came first."""
    columns, used = records.columns, records.used
    by = next((name for name in ("trial", "timestamp") if name in columns), None)
    if by != "trial" and not wide and (by is None or order is None):
        return
    subset = None if used.all() else used
    offsets = (curves if subset is None else curves.keeping(used)).offsets
    key = ordering.arranged(columns[by] if by else np.zeros(len(used), bool), subset)
    tied = ~ordering.changes([key])
    tied[offsets[offsets < len(tied)]] = False
    if not tied.any():
        return
    rows = ordering.arranged(np.arange(len(used)) if order is None else order, subset)
    if by == "timestamp":  # a log that is in order of time is taken to be in order within ties
        back = np.append(False, rows[1:] < rows[:-1])
        back[offsets[offsets < len(tied)]] = False
        tied &= np.repeat(sums(back, offsets) > 0, np.diff(offsets))
        if not tied.any():
            return
    at = int(tied.argmax())
    curve = _curve_name(curves, int(np.searchsorted(offsets, at, "right")) - 1)
    where = f"{records.place(int(rows[at]))} and {records.place(int(rows[at - 1]))}"
    if by == "timestamp":
        problem = (
            "have one timestamp, and the rows are not in order of time. Name the order with --trial"
        )
    elif by is None:
        problem = "are two rows for one curve. Join them in order with --trial COL"
    else:
        problem = (
            f"have the same trial in {' and '.join(records.trial_columns)}, so it is repeated. If "
            "it restarts, name each counter with --trial, outermost first"
        )
    raise InputError(
        f"{where} ({curve}) {problem}; or tell curves apart with --participant or --task, or "
        "leave rows out with --where."
    )


def _curve_name(curves: Curves, index: int) -> str:
    return f"participant {curves.keys['participant'][index]}, task {curves.keys['task'][index]}"


def _spread(records: Records, curves: Curves, own_trials: bool) -> Curves:
    """From the rows layout to a row for each cell. Joined rows number their cells on."""
    columns = records.columns
    raw, row_number = columns.pop("raw"), columns.pop("trial")
    lengths, width = _row_lengths(raw), raw.shape[1]
    cells = np.arange(width) < lengths[:, None]
    if own_trials:
        trial = np.broadcast_to(records.across, raw.shape)  # type: ignore[arg-type]
    else:
        trial = (row_number[:, None] - 1) * width + np.arange(1, width + 1, dtype=np.int32)
    for name in columns:
        columns[name] = np.repeat(columns[name], lengths)
    columns["trial"], columns["raw"] = trial[cells], raw[cells]
    records.selected = np.repeat(records.selected, lengths)
    records.used = records.selected & ~np.isnan(columns["raw"])
    return Curves(curves.keys, offsets_of(lengths)[curves.offsets])


def _check_lengths(curves: Curves, score_column: str) -> None:
    longest = int(curves.lengths.argmax())
    length = curves.lengths[longest]
    if length == 0:
        raise InputError(
            f"There are no scores: {score_column} is missing in every row that is kept. Check "
            "--score, --where and --missing."
        )
    if length > MAX_CURVE_LENGTH:
        raise InputError(
            f"The curve of {_curve_name(curves, longest)} has {length:,} scores, and the limit is "
            f"{MAX_CURVE_LENGTH:,}. If it is several curves, name the columns that tell them "
            "apart with --participant and --task; otherwise keep part of it with --where."
        )


def _table(
    curves: Curves, columns: dict[str, Array], provenance: Provenance, skipped: pa.Table
) -> Table:
    """Ids, and the timestamps of a study that has none, are spelled out only a batch at a time."""
    size, fixed = int(curves.offsets[-1]), SCORE_COLUMNS["scores"]
    names = [*fixed, *(name for name in columns if name not in fixed)]

    adjusted = provenance.facts["scores"].get("adjusted", [])
    levels = {own["column"]: own["levels"] for own in adjusted if own["levels"]}

    def cells(name: str, rows: slice) -> Any:
        if name not in columns:
            return pa.nulls(rows.stop - rows.start, TIME)
        values = columns[name][rows]
        if name in levels:
            return pa.DictionaryArray.from_arrays(values.astype(np.int32), levels[name])
        return values.astype(np.int64) if values.dtype == np.int32 else values

    def batch(rows: slice, wanted: list[str]) -> pa.Table:
        values = {name: cells(name, rows) for name in names if name in wanted}
        if len(values) == len(wanted):
            return pa.table(values)
        lengths = np.diff(curves.offsets.clip(rows.start, rows.stop))
        return curves.table(np.repeat(np.arange(len(curves)), lengths), values)

    def reader(wanted: list[str]) -> Iterator[pa.Table]:
        for first in range(0, size, BATCH_ROWS):
            yield batch(slice(first, min(first + BATCH_ROWS, size)), wanted)

    schema = batch(slice(0, 0), [*ID_COLUMNS, *names]).schema
    table = Table(provenance, schema, size, reader, {"skipped": skipped})
    table.curves = curves
    return table

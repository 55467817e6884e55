"""A study's warm-ups and the effects of its adjusted columns, task by task."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.numerics.effects.task_effects import TaskEffects, learn_effects
from lcfit.numerics.effects.terms import Conditions
from lcfit.numerics.ragged import Array, Ragged, batches
from lcfit.numerics.stats.binary import is_binary
from lcfit.study.sessions import kinds_of_break, timestamps_of
from lcfit.tables.curves import Curves
from lcfit.tables.schema import AdjustedColumn
from lcfit.tables.table import Table

_BATCH_SCORES = 1 << 15  # so that the arrays stay in the processor's cache


@dataclass(frozen=True)
class Effects:
    """`values` is what they add to each score. Of the tasks that have any, `tasks` has each one's
    model, and `factors` its learners' own multiples of each term, as [term, curve].

    A term's `kind` indexes `kinds`, and its `column` indexes `columns`.
    """

    values: Array
    tasks: dict[str, TaskEffects]
    factors: dict[str, Array]
    kinds: list[str]
    columns: list[AdjustedColumn]


def find_effects(
    table: Table,
    rows: Array | None,
    curves: Curves,
    scores: Callable[[], Array],
    tasks: Collection[str] | None = None,
) -> Effects | None:
    """From the table's `rows`, which `curves` counts; None if there are none.

    `scores` gives those rows' scores on the scale that the effects are to add on. It is called
    only for a study that has breaks or adjusted columns. Given `tasks`, no others are looked at.
    """
    if not (wanted := curves.tasks if tasks is None else tasks):
        return None
    timestamps = timestamps_of(table, rows)
    breaks = dict(kinds_of_break(table, rows, curves.offsets, timestamps))
    adjusted = table.provenance.facts["scores"].get("adjusted", [])
    adjusted = [column for column in adjusted if column["column"] in table.schema.names]
    if not (breaks or adjusted):
        return None
    columns = [_values_of(table, rows, column) for column in adjusted]
    study = Conditions(Ragged(scores(), curves.offsets), [*breaks.values()], timestamps, columns)
    found = Effects(np.zeros(curves.offsets[-1]), {}, {}, list(breaks), adjusted)
    for task in wanted:
        members = curves.tasks[task]
        own, filled = study[members], curves.lengths[members] > 0
        own = replace(own, series=Ragged(own.series.values, np.unique(own.series.offsets)))
        if not filled.any():
            continue
        if binary := is_binary(own.series.values):
            own = replace(own, breaks=[])
        if not (own.breaks or own.columns) or (model := learn_effects(own, not binary)) is None:
            continue
        values, factors = found.values[curves.rows(members)], []
        for part in batches(own.series.lengths, _BATCH_SCORES):
            edges = own.series.offsets[[part.start, part.stop]]
            values[slice(*edges)], some = model.applied(own[part])
            factors.append(some)
        found.tasks[task] = model
        found.factors[task] = np.ones((len(model.terms), len(filled)))
        found.factors[task][:, filled] = np.hstack(factors)
    return found if found.tasks else None


def _values_of(table: Table, rows: Array | None, column: AdjustedColumn) -> Array:
    """Numbers, or each category's index."""
    name, levels = column["column"], column["levels"]
    if levels is None:
        return table.column(name, rows)
    known = pa.array(levels, pa.string())
    parts = [pc.index_in(batch[name], known).to_numpy() for batch in table.batches([name])]
    codes = np.concatenate([part.astype(np.int8) for part in parts])
    return codes if rows is None else codes[rows]

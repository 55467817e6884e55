"""Where practice breaks off: at a long pause, or a new value of an outer counter."""

from collections.abc import Iterator

import numpy as np

from lcfit.numerics.ragged import Array
from lcfit.tables.table import Table

PAUSE = "pause of over an hour"

_HOUR = np.timedelta64(1, "h")
_BLOCK = 1 << 16


def timestamps_of(table: Table, rows: Array | None) -> Array | None:
    """Of the scores in the mask `rows`, if the study has any."""
    timed = table.provenance.facts["scores"]["has_timestamps"] and "timestamp" in table.schema.names
    return table.column("timestamp", rows) if timed else None


def kinds_of_break(
    table: Table, rows: Array | None, offsets: Array, timestamps: Array | None
) -> Iterator[tuple[str, Array]]:
    """Each kind of break that the study has, and which of `rows` follow one within a curve.

    `offsets` and `timestamps` are those of `rows`.
    """
    for name, follows in _changes(table, rows, timestamps):
        follows[offsets[:-1][np.diff(offsets) > 0]] = False
        # The innermost counter moves at nearly every score, and marks no break.
        if 0 < np.count_nonzero(follows) <= len(follows) * (0.9 if name == PAUSE else 0.5):
            yield name, follows


def _changes(table: Table, rows: Array | None, times: Array | None) -> Iterator[tuple[str, Array]]:
    if times is not None:
        follows = np.zeros(len(times), bool)
        for first in range(1, len(times), _BLOCK):
            follows[first : first + _BLOCK] = np.diff(times[first - 1 : first + _BLOCK]) > _HOUR
        yield PAUSE, follows
    for name in table.provenance.facts["scores"]["counters"]:
        if name in table.schema.names:
            counter = table.column(name, rows)
            yield f"new {name}", np.append(False, counter[1:] != counter[:-1])[: len(counter)]

"""Where practice breaks off: at a long pause, or a new value of an outer counter."""

from collections.abc import Iterator

import numpy as np

from lcfit.numerics.ragged import Array
from lcfit.study.scores import Kept

PAUSE = "pause of over an hour"

_HOUR = np.timedelta64(1, "h")


def kinds_of_break(kept: Kept) -> Iterator[tuple[str, Array]]:
    """Each kind of break that the study has, and which kept scores follow one within a curve."""
    for name, follows in _changes(kept):
        follows[kept.curves.offsets[:-1][kept.curves.lengths > 0]] = False
        # The innermost counter moves at nearly every score, and marks no break.
        if 0 < np.count_nonzero(follows) <= len(follows) / 2:
            yield name, follows


def _changes(kept: Kept) -> Iterator[tuple[str, Array]]:
    facts = kept.table.provenance.facts["scores"]
    if facts["has_timestamps"]:
        yield PAUSE, np.append(False, np.diff(kept.column("timestamp")) > _HOUR)
    for name in facts["counters"]:
        counter = kept.column(name)
        yield f"new {name}", np.append(False, counter[1:] != counter[:-1])

"""Refuse rows that are readable, but show that the flags may not mean what the user meant."""

from itertools import permutations

import numpy as np

from lcfit.errors import InputError
from lcfit.numerics.ragged import Array
from lcfit.reading import ordering
from lcfit.reading.records import Records
from lcfit.tables.curves import Curves

_OPENING_ROWS = 100_000
_MOST_COUNTERS = 5
_SAMPLED_SCORES = 100_000
_MOST_CODES = 3
# Errors and distances run down to zero, with 5% or more of them under a tenth of their median.
# Times stay clear of it, but for a few anticipations.
_NEAR, _MOST_NEAR = 0.1, 0.02
_SPIKE = 3  # times as many as the values next to it would lead one to expect


def check_counters(records: Records) -> None:
    """Refuse --trial counters if time, or else the rows, follow them only in another order."""
    if not 1 < len(records.counters) <= _MOST_COUNTERS:
        return
    rows, clock = np.flatnonzero(records.placed[:_OPENING_ROWS]), "rows"
    keys = [records.curve[rows]]
    if "timestamp" in records.columns and not np.isnat(records.columns["timestamp"][rows]).any():
        keys, clock = [records.columns["timestamp"][rows], *keys], "timestamps"
    rows = rows[np.lexsort(keys)]

    def followed(names: tuple[str, ...]) -> bool:
        counters = (records.counters[name][rows] for name in names)
        return ordering.sort_order([records.curve[rows], *counters]) is None

    given = tuple(records.counters)
    found = next(filter(followed, permutations(given)), given)  # the first is the given order
    if found != given:
        raise InputError(
            f"The {clock} follow {' then '.join(found)}, not the order of the --trial counters. "
            f"Name the outermost first: --trial {' --trial '.join(found)}. If practice did follow "
            f"{' then '.join(given)}, add --keep-trial-order."
        )


def check_zeros(raw: Array, curves: Curves, column: str) -> None:
    """Where lower is better, refuse 0, -1 or -999 among a task's times: it would be the best."""
    for task, members in curves.tasks.items():
        scores = raw[curves.rows(members)]
        low = scores[scores <= 0]
        if 0 < len(low) < len(scores) and _are_codes(low, scores):
            codes = [f"{code + 0:.0f}" for code in np.unique(low)]
            where = f" in task {task}" if len(curves.tasks) > 1 else ""
            raise InputError(
                f"{column} is {' or '.join(codes)} in {len(low):,} of {len(scores):,} scores"
                f"{where}, well below the rest, so those would be the best. If that means no "
                f"response, give --missing {' --missing '.join(codes)}; if they are real scores, "
                "give --keep-zeros."
            )


def _are_codes(low: Array, scores: Array) -> bool:
    """Whether the `low` scores are a few whole numbers that the positive ones do not lead up to."""
    if np.any(low % 1) or len(np.unique(low)) > _MOST_CODES:
        return False
    positive = scores[scores > 0]
    sample = positive[:: -(-len(positive) // _SAMPLED_SCORES)]
    step = np.diff(np.unique(sample), prepend=0).min()
    reach = max(_NEAR * np.median(sample), 2 * step)
    near = np.mean(sample <= reach)
    return bool(near <= _MOST_NEAR and len(low) > _SPIKE * near * len(positive) * step / reach)

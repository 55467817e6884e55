"""What the statistic of `calibrated` comes to on smooth curves, from a table of simulations.

`python -m benchmarks.make_null_table` writes the table. It has quantiles for each model, window
and room: the number of places where a transition could go.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lcfit.numerics.ragged import Array

TABLE_PATH = Path(__file__).with_name("null_table.json")

# Past the table, each place is taken as one more independent chance on a χ² tail. That is an upper
# bound, as neighbouring places give nearly the same fit.
_GROWTH_PER_LOG_ROOM = 2.0
_TAIL_FROM = -4  # the tail is extended along the line from this quantile through the last
_SMALLEST_P = 1e-300


def p_values(statistics: Array, model: str, min_window: int, room: Array) -> Array:
    """The chance that a smooth curve with independent noise gives at least each statistic."""
    levels = np.log(_table()["levels"])
    known = _quantiles(model, min_window, room)
    passed = (statistics[..., None] > known).sum(axis=-1)
    upper = passed.clip(1, len(levels) - 1)
    lower = np.where(passed == len(levels), _TAIL_FROM, upper - 1)
    low, high = (np.take_along_axis(known, at[..., None], -1)[..., 0] for at in (lower, upper))
    logs = levels[lower] + (levels[upper] - levels[lower]) * (statistics - low) / (high - low)
    return np.exp(np.minimum(logs, 0)).clip(min=_SMALLEST_P)


def critical_value(level: float, model: str, min_window: int, room: Array) -> Array:
    """The statistic whose p-value is `level`, which must be one of the table's."""
    return _quantiles(model, min_window, room)[..., _table()["levels"].index(level)]


def _quantiles(model: str, min_window: int, room: Array) -> Array:
    """For each room, along a new last axis: the statistic at each of the table's levels."""
    table = _table()
    windows, rooms, place = np.log(table["windows"]), np.log(table["rooms"]), np.log(room)
    weights = [np.interp(np.log(min_window), windows, unit) for unit in np.eye(len(windows))]
    by_room = np.tensordot(weights, table["quantiles"][model], 1)
    inside = np.stack([np.interp(place, rooms, level) for level in by_room.T], axis=-1)
    return inside + _GROWTH_PER_LOG_ROOM * np.maximum(place - rooms[-1], 0)[..., None]


@cache
def _table() -> dict[str, Any]:
    return json.loads(TABLE_PATH.read_text(encoding="utf-8"))

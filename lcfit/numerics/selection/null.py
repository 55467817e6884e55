"""What the statistic of `calibrated` comes to on smooth curves, from a table of simulations.

`python -m benchmarks.make_null_table` writes the table. It has quantiles for each model, window,
length in windows, and long-run ratio of the noise.
"""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from lcfit.numerics.ragged import Array

TABLE_PATH = Path(__file__).with_name("null_table.json")

BINARY = {"ceiling": 0.985, "high": 0.93, "even": 0.65}
"""The tables for scores of 0 and 1, whatever the model, and the mean score in each."""

AXES = ("windows", "lengths", "long_runs")

_SMALLEST_P = 1e-300


def p_values(
    statistics: Array, model: str, min_window: int, windows: Array, long_runs: Array
) -> Array:
    """The chance that a smooth curve gives at least each log Bayes factor.

    Past the table it falls as the factor's inverse: a factor's mean is 1 where the null holds, so
    its tail can be no heavier.
    """
    table = _table()
    length, noise = _weights(windows, table["lengths"]), _weights(long_runs, table["long_runs"])
    known = np.einsum("cl,cn,lnq->cq", length, noise, _quantiles(model, min_window))
    levels, rows = np.log(table["levels"]), np.arange(len(statistics))
    upper = (statistics[:, None] > known).sum(axis=1).clip(1, len(levels) - 1)
    low, high = known[rows, upper - 1], known[rows, upper]
    share = np.minimum((statistics - low) / (high - low), 1)
    logs = levels[upper - 1] + share * (levels[upper] - levels[upper - 1])
    logs -= np.maximum(statistics - known[:, -1], 0)
    return np.exp(np.minimum(logs, 0)).clip(min=_SMALLEST_P)


def binary_p_values(statistics: Array, told: Array, *sizes: Any) -> Array:
    """Between the tables, by the `information` of each curve's scores."""
    means = np.array(list(BINARY.values()))
    logs = np.log([p_values(statistics, name, *sizes) for name in BINARY])
    return np.exp((_weights(told.clip(min=1e-9), means * (1 - means)) * logs.T).sum(axis=1))


@cache
def _quantiles(model: str, min_window: int) -> Array:
    """[length, long run, level]"""
    table = _table()
    return np.tensordot(_weights(np.array([min_window]), table["windows"])[0], table[model], 1)


def _weights(values: Array, grid: Array) -> Array:
    """[value, grid point]: linear interpolation in the logarithm, level beyond the ends."""
    steps = np.arange(len(grid))
    return np.maximum(1 - abs(np.interp(np.log(values), np.log(grid), steps)[:, None] - steps), 0)


@cache
def _table() -> dict[str, Any]:
    stored = json.loads(TABLE_PATH.read_text(encoding="utf-8"))
    return {name: np.array(values) for name, values in stored.items()}

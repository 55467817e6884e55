"""A validation table as text for a terminal."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from lcfit.config.select_settings import PAPERS_FIRST
from lcfit.stages.validate.recovery import NEAR
from lcfit.stages.validate.variance_check import STUDY_CURVES
from lcfit.tables.table import Table, TableLike, as_table

_MEASURES = {
    "ll": ("LL  -log weight of the true count", ".3f"),
    "e1": ("E1  squared error of the count", ".3f"),
    "e2": ("E2  the same, of its expectation", ".3f"),
    "er": ("ER  wrong count", ".1%"),
    "fp": ("FP  smooth curves split", ".1%"),
    "fn": ("FN  other curves called smooth", ".1%"),
    "median_distance": ("Median trials from a true transition", "g"),
    "near": (f"Within {NEAR} trials of one", ".1%"),
}
_SIMULATED = {"sim1": "Simulated, one piece", "simm": "Simulated, several"}
_LONGEST_NAME = 24


def summary(validation: TableLike) -> str:
    """The three studies, each under a heading."""
    table = as_table(validation, "validation")
    parts = _criteria(table), _variance(table), _prediction(table)
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _criteria(table: Table) -> list[str]:
    rows, facts = table.to_arrow().to_pylist(), table.provenance.facts["validation"]
    length, noise = (table.provenance.settings[f"simulate.{key}"] for key in ("length", "noise"))
    size = "" if noise == "residuals" else f", σ = {facts['noise_sigma']:.3g}"
    cells = [
        [label, *(_number(row[name], form) for row in rows)]
        for name, (label, form) in _MEASURES.items()
    ]
    return [
        f"Recovering the pieces of {rows[0]['curves']:,} simulated curves",
        f"(pieces: {', '.join(map(str, facts['pieces']))}; {length:,} scores; "
        f"noise: {noise}{size})",
        *_aligned([["", *PAPERS_FIRST], *cells]),
    ]


def _variance(table: Table) -> list[str]:
    rows = table.provenance.facts["validation"]["variance"]
    names = {"paper": "The paper's noise", "simulate": "The noise above"}
    cells = [
        [
            names[row["noise"]],
            f"{100 * row['true']:.1f}",
            _with_margin(*(x and 100 * x for x in (row["bias"], row["high"]))),
            _number(row["r"], ".4f"),
            f"{100 * row['uncorrected_bias']:+.2f}",
        ]
        for row in rows
    ]
    if not rows:
        return []
    return [
        f"Recovering the variance explained, %, in {rows[0]['studies']:,} studies of "
        f"{STUDY_CURVES} curves",
        *_aligned([["", "true", "bias", "r", "bias if noise is ignored"], *cells]),
    ]


def _prediction(table: Table) -> list[str]:
    cells, rows = [], table.side("prediction_error").to_arrow().to_pylist()
    for (source, task), members in groupby(rows, lambda row: (row["source"], row["task"])):
        criteria = list(members)
        name = _SIMULATED.get(source) or ("All your tasks" if task is None else _task(task))
        changes = (_with_margin(row["percent_change"], row["high"]) for row in criteria)
        cells.append([name, f"{criteria[0]['curves']:,}", *changes])
    if not cells:
        return []
    return [
        "Predicting each next score: % change in squared error from one piece (negative is better)",
        *_aligned([["", "curves", *PAPERS_FIRST], *cells]),
    ]


def _task(name: str) -> str:
    """Quoted, with any control character escaped."""
    return f"Task {name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + '…'!r}"


def _number(value: Any, form: str) -> str:
    return "-" if value is None else format(value, form)


def _with_margin(value: float | None, high: float | None) -> str:
    """± is half of the 95% interval."""
    margin = "" if value is None or high is None else f" ±{high - value:.2f}"
    return _number(value, "+z.2f") + margin


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join(["", label.ljust(first), *map(str.rjust, cells, widths, strict=True)])
        for label, *cells in rows
    ]

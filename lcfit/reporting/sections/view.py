"""The report's statistics, as its sections look them up."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lcfit.numerics.ragged import Array
from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.wording import MISSING, number, percent
from lcfit.stages.findings.inputs import Inputs
from lcfit.stages.summaries import Row, Summaries, Unavailable

CRITERIA = {
    "calibrated": "calibrated",
    "spaicc": "spAICc",
    "aicc": "AICc",
    "aic": "AIC",
    "bic": "BIC",
}
MODELS = {
    "power4": "four-parameter power law",
    "power3": "three-parameter power law",
    "exponential": "exponential",
    "apex": "APEX function",
}
FORMULAS = {
    "power4": "u − a(t + d)^c",
    "power3": "u − a·t^c",
    "exponential": "u − a·exp(−rt)",
    "apex": "u − a·exp(−rt)·t^c",
}


class View:
    """The report's own tables, and the summaries beside the transitions table."""

    def __init__(self, inputs: Inputs, found: Summaries) -> None:
        self.inputs, self.settings = inputs, inputs.settings
        self.found = Summaries(dict(found.tables), dict(found.missing))
        for name in ("controls", "profile", "breaks"):
            self.found.add(name, lambda name=name: inputs.side("transitions", name).to_arrow())
        self.everyone: Row = {}
        self.tasks: list[str] = []
        self.groups: list[str] = []
        with suppress(Unavailable):
            sizes = {name: own.stop - own.start for name, own in inputs.strata.curves.tasks.items()}
            self.tasks = sorted(sizes, key=lambda name: -sizes[name])
            self.everyone, self.groups = inputs.strata.everyone, inputs.strata.groups

    def __contains__(self, name: str) -> bool:
        return name in self.found.tables

    def has(self, name: str, section: Section, what: str) -> bool:
        """Whether there is such a table. If not, the section says why `what` is left out."""
        if name not in self:
            section.left_out(what, self.found.missing[name])
        return name in self

    def select(self, name: str, where: Mapping[str, Any]) -> pa.Table:
        table = self.found.tables[name]
        for column, value in where.items():
            table = table.filter(
                table[column].is_null() if value is None else pc.equal(table[column], value)
            )
        return table

    def rows(self, name: str, **where: Any) -> list[Row]:
        return self.select(name, where).to_pylist() if name in self else []

    def overall(self, name: str, **where: Any) -> Row:
        """The whole study's first such row; empty if there is none."""
        return next(iter(self.rows(name, **(self.everyone | where))), {})

    def pivot(self, name: str, *keys: str, **where: Any) -> Iterator[tuple[list[str], dict]]:
        """Each task and group's label cells, and its rows by their values of `keys`."""
        found: dict[tuple[str, ...], dict] = {}
        for row in self.rows(name, **where):
            found.setdefault(tuple(self.labels(row)), {})[tuple(row[key] for key in keys)] = row
        return ((list(labels), rows) for labels, rows in found.items())

    def columns(self, name: str, **where: Any) -> dict[str, Array]:
        """The whole study's matching rows, unless `where` names a task or group; NaN for null."""
        table = self.select(name, self.everyone | where)
        return {column: table[column].to_numpy() for column in table.column_names}

    @cached_property
    def lone(self) -> bool:
        """Whether the study is of one learner."""
        return self.overall("sizes").get("participants") == 1

    @property
    def header(self) -> list[str]:
        """Of the columns that say which curves a table's row is about."""
        return ["Task", "Group"] if self.groups else ["Task"]

    def labels(self, row: Row) -> list[str]:
        names = ["All tasks" if row["task"] is None else row["task"]]
        return names + (["All" if row["group"] is None else row["group"]] if self.groups else [])

    def table(self, section: Section, caption: str, header: list[str], rows: Any) -> None:
        """A table whose rows start with `labels`."""
        section.table(caption, [*self.header, *header], rows, len(self.header))

    @cached_property
    def shown_tasks(self) -> list[str]:
        return sorted(self.tasks[: style.MAX_PANELS])

    @property
    def shown_note(self) -> str:
        if len(self.tasks) <= style.MAX_PANELS:
            return ""
        return f" Only the {style.MAX_PANELS} largest of {len(self.tasks):,} tasks are drawn."

    def lines(self, by_group: bool = False) -> Iterator[tuple[str, str, Row]]:
        """A label, colour and filter for each task's line in a figure, or for each group's."""
        column, names = ("group", self.groups) if by_group else ("task", self.shown_tasks)
        for index, name in enumerate(names[: style.MAX_PANELS]):
            yield style.label(name), style.colour(index), {column: name}


def interval(row: Row | None, word: Callable[[Any], str] = number, lead: str = "") -> str:
    """`value (low to high)`. `lead` goes before the interval, as in running text."""
    if not row:
        return MISSING
    if row["low"] is None:
        return word(row["value"])
    return f"{word(row['value'])} ({lead}{word(row['low'])} to {word(row['high'])})"


def worded(measure: str) -> Callable[[Any], str]:
    """How a measure's values are printed."""
    return percent if measure.startswith("share") else number


def p_is(text: str) -> str:
    """`p = 0.02` or `p < 10⁻⁵`, from `wording.p_value`."""
    return f"p {text}" if text.startswith("<") else f"p = {text}"

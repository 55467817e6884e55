"""The report's statistics, as its sections look them up."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config.select_settings import CRITERIA
from lcfit.findings.inputs import Inputs
from lcfit.findings.pooled_curves import OFTEN_SPLIT
from lcfit.numerics.ragged import Array
from lcfit.reporting import style
from lcfit.reporting.section import Section
from lcfit.reporting.wording import MISSING, listed, number, percent, task_names, trial_number
from lcfit.study.summaries import Row, Summaries, Unavailable
from lcfit.tables.schema import ONLY_TASK

CRITERION_NAMES: dict[str, str] = {
    name: name.replace("aic", "AIC").replace("bic", "BIC") for name in CRITERIA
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

SAME_STRETCH = (
    "A task's curves are all cut at the same point of practice, and shorter ones are left out."
)

_MOST_TRIALS_A_SCORE = 1.1
_FEW_WINDOWS = 4


class View:
    """The report's own tables, and the summaries beside the transitions table."""

    def __init__(self, inputs: Inputs, found: Summaries) -> None:
        self.inputs, self.settings = inputs, inputs.settings
        self.found = Summaries(dict(found.tables), dict(found.missing))
        for name in ("controls", "profile", "breaks", "shared"):
            self.found.add(name, lambda name=name: inputs.side("transitions", name).to_arrow())
        for name in ("population", "contrasts", "models"):
            self.found.add(name, lambda name=name: inputs.side("pooled", name).to_arrow())
        self.found.add("effects", lambda: inputs.side("pieces", "effects").to_arrow())
        self.found.add("people", lambda: inputs.table("pooled").to_arrow())
        self.everyone: Row = {}
        self.tasks: list[str] = []
        self.groups: list[str] = []
        with suppress(Unavailable):
            sizes = {name: own.stop - own.start for name, own in inputs.strata.curves.tasks.items()}
            self.tasks = sorted(sizes, key=lambda name: -sizes[name])
            self.everyone, self.groups = inputs.strata.everyone, inputs.strata.groups
        self.task_names = task_names(self.tasks, self.settings.input.task)
        self._places = {task: place for place, task in enumerate(self.task_names)}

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
        """In the order of `task_names`, after any rows of all tasks."""
        rows = self.select(name, where).to_pylist() if name in self else []
        return sorted(rows, key=lambda row: self._places.get(row.get("task"), -1))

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

    @cached_property
    def alone(self) -> bool:
        """Whether no pooled task has two curves."""
        return all(row["curves"] == 1 for row in self.rows("models"))

    @property
    def measured(self) -> str:
        """What to call a score: by the user's name for its column."""
        return "score" if self.column == "score" else f"“{self.column}”"

    @property
    def the_measure(self) -> str:
        """As the subject of a sentence."""
        return "the score" if self.column == "score" else self.measured

    @property
    def column(self) -> str:
        return self.inputs.facts["scores"]["score_column"]

    @property
    def better(self) -> str | None:
        """`higher` or `lower`, where that is known."""
        normalized = self.inputs.facts.get("normalized")
        return self.settings.input.better or (normalized["better"] if normalized else None)

    def where(self, task: str | None) -> str:
        """` in TASK`, in a study of several."""
        return f" in {self.task_names[task]}" if task and len(self.tasks) > 1 else ""

    def with_interval(self, row: Row) -> Row:
        """A row of `population`. That of one person has no interval, but the person has."""
        if row["curves"] > 1 or row["measure"] == "change":
            return row
        where = {name: row[name] for name in ("task", "group") if row.get(name) is not None}
        own = self.select("people", where).to_pylist()[0]
        return row | {end: own[f"{row['measure']}_{end}"] for end in ("low", "high")}

    def often_split(self, task: str | None = None) -> bool:
        """Whether many of the study's curves have several pieces, or many of a task's."""
        study = self.inputs.study
        if study.chosen is None or not len(study.curves):
            return False
        pieces = study.n_pieces if task is None else study.n_pieces[study.curves.tasks[task]]
        return bool((pieces > 1).mean() >= OFTEN_SPLIT)

    @cached_property
    def unfit(self) -> list[str]:
        """The tasks whose scores `pool`'s curves miss. No answer there rests on them."""
        return list(dict.fromkeys(row["task"] for row in self.rows("misfits")))

    @cached_property
    def cramped(self) -> bool:
        """Whether, in most curves that could be split, most scores are too near an end for that."""
        if "piece_counts" not in self:
            return False
        study = self.inputs.study
        lengths = study.lengths[study.most_pieces > 1]
        return bool((lengths < _FEW_WINDOWS * self.settings.fit.min_window).mean() > 0.5)

    def among(self, tasks: Iterable[str], most: int = 4) -> str:
        """` in a and b`, in a study of several."""
        names = [self.task_names[task] for task in tasks]
        if len(names) == len(self.tasks):
            return " in every task" if len(names) > 1 else ""
        return f" in {listed(names, most)}"

    @property
    def practice(self) -> str:
        """What `pool` counts."""
        return "trials" if self.inputs.facts["pooled"]["time"] == "trial" else self.steps

    @cached_property
    def steps(self) -> str:
        """What durations count: `trials`, or `scores` where the user's trial numbers run faster,
        as when tasks are interleaved."""
        pieces = self.inputs.study.chosen
        if pieces is None or self.settings.fit.time == "trial":
            return "trials"
        spanned = pieces.column("last_trial") - pieces.column("first_trial") + 1
        alike = spanned.sum() <= _MOST_TRIALS_A_SCORE * self.inputs.study.lengths.sum()
        return "trials" if alike else "scores"

    @cached_property
    def chance_splits(self) -> bool:
        """Whether the calibrated criterion split no more curves than it might by chance."""
        split, gap = (
            self.overall("controls", measure="share_split", source=source)
            for source in ("observed", "difference")
        )
        if self.settings.select.criterion != "calibrated" or gap.get("low") is None:
            return False
        return gap["low"] <= 0 or split["low"] <= self.settings.select.alpha

    @property
    def task_header(self) -> list[str]:
        """Empty for a study that names no task."""
        return [] if self.tasks == [ONLY_TASK] else ["Task"]

    def task_label(self, row: Row) -> list[str]:
        return [self.task_names.get(row["task"], "All tasks") for _ in self.task_header]

    @property
    def header(self) -> list[str]:
        """Of the columns that say which curves a table's row is about."""
        return self.task_header + (["Group"] if self.groups else [])

    def labels(self, row: Row) -> list[str]:
        group = ["All" if row["group"] is None else row["group"]] if self.groups else []
        return self.task_label(row) + group

    def table(self, section: Section, caption: str, header: list[str], rows: Any) -> None:
        """A table whose rows start with `labels`."""
        section.table(caption, [*self.header, *header], rows, len(self.header))

    def title(self, task: str) -> str:
        """For a task's panel."""
        return style.label(self.task_names[task]) if len(self.tasks) > 1 else ""

    @cached_property
    def shown_tasks(self) -> list[str]:
        return sorted(self.tasks[: style.MAX_PANELS], key=self._places.__getitem__)

    @property
    def shown_note(self) -> str:
        if len(self.tasks) <= style.MAX_PANELS:
            return ""
        return f" Only the {style.MAX_PANELS} largest of {len(self.tasks):,} tasks are drawn."

    def lines(self, by_group: bool = False) -> Iterator[tuple[str, str, Row]]:
        """A label, colour and filter for each task's line in a figure, or for each group's."""
        column, names = ("group", self.groups) if by_group else ("task", self.shown_tasks)
        for index, name in enumerate(names[: style.MAX_PANELS]):
            text = name if by_group else self.task_names[name]
            yield style.label(text), style.colour(index), {column: name}


def interval(row: Row | None, word: Callable[[Any], str] = number, lead: str = "") -> str:
    """`value (low to high)`. `lead` goes before the interval, as in running text."""
    if not row:
        return MISSING
    if row["low"] is None:
        return word(row["value"])
    return f"{word(row['value'])} ({lead}{word(row['low'])} to {word(row['high'])})"


def when(row: Row) -> str:
    """A transition's trial, with its interval."""
    ends = {"value": row["trial"], "low": row["trial_low"], "high": row["trial_high"]}
    return interval(ends, trial_number)


def worded(measure: str) -> Callable[[Any], str]:
    """How a measure's values are printed."""
    return percent if measure.startswith("share") else number


def p_is(text: str) -> str:
    """`p = 0.02` or `p < 10⁻⁵`, from `wording.p_value`."""
    return f"p {text}" if text.startswith("<") else f"p = {text}"

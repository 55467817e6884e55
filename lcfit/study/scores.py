"""The scores that stages work on: which are kept, on which scale, and which way is better."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from lcfit.config import Settings, SettingsLike
from lcfit.errors import InputError
from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Array, Ragged, batches, offsets_of, ranges, sums
from lcfit.reading import ScoresLike, read_scores
from lcfit.study.adjusting import Effects, find_effects
from lcfit.study.clock import time_unit, times_from
from lcfit.study.core import Practice, given_sigmas
from lcfit.study.scales import Scale, automatic, on_scale
from lcfit.study.sessions import kinds_of_break, timestamps_of
from lcfit.tables.curves import Curves
from lcfit.tables.provenance import check_related, inherit
from lcfit.tables.schema import SCORE_COLUMNS, Normalizing, ScaleName
from lcfit.tables.table import Table

_JUDGED_SCORES = 50_000  # of each task, in choosing its scale
# Curves "clearly fall" when the opening third beats the closing third by this many standard errors.
_CLEAR_FALL = 4.0


def open_scores(
    source: ScoresLike, settings: SettingsLike, *made_from: Table
) -> tuple[Table, Settings]:
    """A table of scores, and the effective settings. `made_from` are tables made from it.

    A user's file is read as it was for those tables, so its flags need not be repeated.
    """
    made = [table.made for table in made_from]
    scores = read_scores(source, inherit(settings, made))
    check_related([scores.made, *made])
    for table in made_from:
        needed = next(k for k in reversed(SCORE_COLUMNS) if k in table.provenance.lineage)
        if scores.kind != needed:
            wanted = "original file" if needed == "scores" else f"{needed} table"
            raise InputError(
                f"{table.name} was not made from {scores.name}. Give the {wanted} behind it."
            )
    return scores, inherit(settings, [scores.made, *made])


def as_read(scores: Table) -> Table:
    """A normalized or clean table as it was when read, so that it can be normalized afresh."""
    if scores.kind == "scores":
        return scores
    later = (*SCORE_COLUMNS["normalized"], *SCORE_COLUMNS["clean"])
    schema = pa.schema(field for field in scores.schema if field.name not in later)
    return Table(scores.provenance.as_read(), schema, len(scores), scores.batches)


def check_time(uneven_trials: bool, settings: Settings) -> None:
    """Refuse very uneven trial numbers until the user says what time means."""
    if uneven_trials and settings.fit.time is None:
        raise InputError(
            "The trial numbers are very unevenly spaced, so the results depend on what time means. "
            "Give --set fit.time=trial to fit against the trial numbers, or --set fit.time=count "
            "to number the scores 1, 2, 3..."
        )


def own_scale(settings: Settings) -> ScaleName:
    """The scale that scores which have not been through `normalize` are fitted on."""
    if settings.fit.scale == "normalized":
        raise InputError(
            "fit.scale is normalized, but the scores are raw. Run `lcfit normalize` first."
        )
    return "log" if settings.fit.scale == "log" else "raw"


def direction(scores: Table, settings: Settings) -> int:
    """1 where a higher raw value is better, -1 where a lower one is."""
    if settings.input.better is not None:
        return 1 if settings.input.better == "higher" else -1
    if "normalized" in scores.provenance.lineage:
        return 1  # checked when it was normalized
    column = scores.provenance.facts["scores"]["score_column"]
    if column.casefold() != "score" and settings.normalize.method != "given":
        raise InputError(
            f"Say which way {column} improves: --better lower (as for response times) or "
            "--better higher."
        )
    if _clearly_fall(Ragged(scores.column("raw"), scores.curves.offsets)):
        raise InputError(
            "The scores clearly fall with practice. Give --better lower if that is improvement "
            "(as for response times), or --better higher if it is not."
        )
    return 1


def _clearly_fall(series: Ragged) -> bool:
    """Whether the scores fall overall, and in most curves."""
    changes = []
    for batch in batches(series.lengths, 1 << 20):
        part = series[batch]
        third = part.lengths // 3
        early = part.values[ranges(part.offsets[:-1], third)]
        late = part.values[ranges(part.offsets[1:] - third, third)]
        edges = np.concatenate([[0], np.cumsum(third)])
        changes.append([sums(late < early, edges), sums(late > early, edges)])
    down, up = np.concatenate(changes, axis=1)
    most = np.count_nonzero(down > up) > 2 * np.count_nonzero(up > down)
    return bool(most and down.sum() - up.sum() > _CLEAR_FALL * np.sqrt(down.sum() + up.sum()))


@dataclass(frozen=True)
class Kept:
    """The scores of a table that are fitted: those `clean` kept, or all of any other table's.

    `fitted` is a table of their fits or pieces, which settles the scales and units of time.
    """

    table: Table
    settings: Settings
    fitted: Table | None = None

    @cached_property
    def mask(self) -> Array | None:
        """Which of the table's rows are kept; None for all."""
        return self.table.column("kept") if self.table.kind == "clean" else None

    @cached_property
    def curves(self) -> Curves:
        """Every curve of the table, even an emptied one; offsets count kept scores."""
        return self.table.curves if self.mask is None else self.table.curves.keeping(self.mask)

    @cached_property
    def removed(self) -> Ragged | None:
        """For each outlier, how many of its curve's kept scores come before it."""
        if self.mask is None:
            return None
        _, curve, before = self._outliers
        return Ragged(before, offsets_of(np.bincount(curve, minlength=len(self.curves))))

    def outliers(self) -> Ragged:
        """The scores in `removed`, on the scale that each task is fitted on."""
        if self.removed is None:
            return Ragged(np.empty(0), np.zeros(len(self.curves) + 1, int))
        wanted = np.zeros(len(self.table), bool)
        wanted[self._outliers[0]] = True
        found = Ragged(self.table.column("raw", wanted), self.removed.offsets)
        for task, curves in self.curves.tasks.items():
            own = found[curves].values
            own[:] = self.maps[task].forward(
                own.clip(min=1e-300) if self.scales[task] == "log" else own
            )
        return found

    @cached_property
    def _outliers(self) -> tuple[Array, Array, Array]:
        """Each one's row, its curve, and how many of that curve's kept scores come before it."""
        assert self.mask is not None
        rows = np.flatnonzero(~self.mask)
        curve = np.searchsorted(self.table.curves.offsets, rows, "right") - 1
        before = rows - np.arange(len(rows)) - self.curves.offsets[curve]
        limit = self.settings.clean.max_length or np.inf
        outlier = (before < limit) & (self.curves.lengths[curve] > 0)
        return rows[outlier], curve[outlier], before[outlier]

    @cached_property
    def scales(self) -> dict[str, ScaleName]:
        """The scale that each task is fitted on."""
        scale, tasks = self.settings.fit.scale, self.curves.tasks
        if self.fitted is not None:
            return self.fitted.provenance.facts["fits"]["scales"]
        if self.table.kind == "scores":
            return dict.fromkeys(tasks, own_scale(self.settings))
        if scale != "auto":
            return dict.fromkeys(tasks, scale)
        return self._steadiest_scales()

    def _steadiest_scales(self) -> dict[str, ScaleName]:
        raw, judged = (
            Ragged(self.column("raw"), self.curves.offsets),
            np.zeros(len(self.curves), bool),
        )
        for curves in self.curves.tasks.values():
            judged[curves][:: 1 + raw.lengths[curves].sum() // _JUDGED_SCORES] = True
        rows = judged.repeat(self.table.curves.lengths)
        scores = self.table.column("score", rows if self.mask is None else rows & self.mask)
        sample = Ragged(scores, offsets_of(raw.lengths * judged))
        methods = self.table.provenance.facts["normalized"]["methods"]
        return {
            task: automatic(raw[curves], sample[curves], methods[task])
            for task, curves in self.curves.tasks.items()
        }

    @cached_property
    def time_units(self) -> dict[str, float]:
        """For each task, the step in trial that counts as 1 under `fit.time: trial`."""
        tasks = self.curves.tasks
        if self.fitted is not None:
            return self.fitted.provenance.facts["fits"].get("time_units", dict.fromkeys(tasks, 1.0))
        if self.settings.fit.time != "trial":
            return dict.fromkeys(tasks, 1.0)
        trials = Ragged(self.column("trial"), self.curves.offsets)
        return {task: time_unit(trials[curves]) for task, curves in tasks.items()}

    @cached_property
    def maps(self) -> dict[str, Scale]:
        """Each task's way between that scale and the user's units."""
        maps = {task: Scale(name) for task, name in self.scales.items()}
        if ranked := [task for task, name in self.scales.items() if name == "normalized"]:
            raw, scores, curves = (
                self.table.column("raw"),
                self.table.column("score"),
                self.table.curves,
            )
            for task in ranked:
                rows = curves.rows(curves.tasks[task])
                maps[task] = Scale.normalized(raw[rows], scores[rows])
        return maps

    def fitted_as(self, method: Normalizing) -> list[str]:
        """The tasks that are fitted on scores normalized in this way."""
        facts = self.table.provenance.facts
        tasks = (task for task, name in self.scales.items() if name == "normalized")
        return [task for task in tasks if facts["normalized"]["methods"][task] == method]

    def in_own_units(self, curve: Array, values: Array) -> Array:
        """Values on the fitted scale in the user's units. Each has a `curve`; those ascend."""
        found = np.empty(len(values))
        for task, curves in self.curves.tasks.items():
            own = slice(*np.searchsorted(curve, [curves.start, curves.stop]))
            found[own] = self.maps[task].inverse(values[own])
        return found

    def practice(self) -> Practice:
        """The kept scores as the analysis takes them."""
        sizes = np.array([own.stop - own.start for own in self.curves.tasks.values()])
        sigmas = given_sigmas(self.settings.select, self.curves.tasks)
        effects = None if self.effects is None else self.effects.values
        breaks = np.any(list(self.breaks.values()), axis=0) if self.breaks else None
        return Practice(self.series(), sizes, sigmas, self.removed, effects, breaks)

    @cached_property
    def effects(self) -> Effects | None:
        """What warm-ups and adjusted columns add to each kept score, on the fitted scale; None for
        nothing. Without them, a score is warmed up, with each column at its reference.

        They are learned from outliers too, as `clean` takes many a session's first score for one.
        """
        made = None if self.fitted is None else self.fitted.provenance
        if made and "pieces" in made.lineage and not made.facts.get("pieces", {}).get("effects"):
            return None
        rows, curves = self.mask, self.curves
        if rows is not None:
            rows = rows.copy()
            rows[self._outliers[0]] = True
            curves = self.table.curves.keeping(rows)
        rows = None if rows is None or rows.all() else rows
        tasks = made.facts["pieces"].get("effect_tasks") if made and made.kind == "pieces" else None
        found = find_effects(self.table, rows, curves, lambda: self._on_scales(rows, curves), tasks)
        if found is None or self.mask is None:
            return found
        return replace(found, values=found.values[self.mask if rows is None else self.mask[rows]])

    @cached_property
    def breaks(self) -> dict[str, Array]:
        """For each kind of break in practice, a mask of the kept scores that follow one."""
        times = timestamps_of(self.table, self.mask)
        return dict(kinds_of_break(self.table, self.mask, self.curves.offsets, times))

    def _on_scales(self, rows: Array | None, curves: Curves) -> Array:
        """Any rows' scores on the fitted scales. An outlier may have no logarithm."""
        ranked = [task for task, name in self.scales.items() if name == "normalized"]
        values = self.table.column("raw", rows)
        scores = self.table.column("score", rows) if ranked else values
        for task, name in self.scales.items():
            own = curves.rows(curves.tasks[task])
            if name == "log":
                least = values[own].min(where=values[own] > 0, initial=np.inf)
                values[own] = np.log(values[own].clip(min=least))
            elif name == "normalized":
                values[own] = scores[own]
        return values

    def modelled(self) -> Ragged:
        """The scores that the chosen pieces describe: under `calibrated`, less the `effects`."""
        series = self.series()
        if self.taken_out is not None:
            series.values[:] -= self.taken_out
        return series

    @property
    def taken_out(self) -> Array | None:
        """What the chosen pieces leave out of each score."""
        if self.fitted is None or self.settings.select.criterion != "calibrated":
            return None
        return None if self.effects is None else self.effects.values

    def column(self, name: str) -> Array:
        """A column's kept rows."""
        return self.table.column(name, self.mask)

    def series(self, scale: Literal["raw", "normalized"] | None = None) -> Ragged:
        """The kept scores on one scale or, by default, on the scale each task is fitted on."""
        curves = self.curves
        scales = self.scales if scale is None else dict.fromkeys(curves.tasks, scale)
        ranked = [name == "normalized" for name in scales.values()]
        values = self.column("score" if ranked and all(ranked) else "raw")
        scores = self.column("score") if any(ranked) and not all(ranked) else values
        times = (
            self.column("trial").astype(np.float64) if self.settings.fit.time == "trial" else None
        )
        for task, name in scales.items():
            rows = curves.rows(curves.tasks[task])
            if name == "normalized":
                values[rows] = scores[rows]
            elif scale is None:
                values[rows] = on_scale(Scale(name), values[rows])
            if times is not None:
                trials = Ragged(times, curves.offsets)[curves.tasks[task]]
                times[rows] = times_from(trials, self.time_units[task])
        return Ragged(values, curves.offsets, times)

    def signs(self) -> Array:
        """For each curve, 1 if a higher fitted value is better, else -1."""
        ranked = {task: name == "normalized" for task, name in self.scales.items()}
        own = 1 if all(ranked.values()) else direction(self.table, self.settings)
        return np.where(self.curves.by_task(ranked), 1, own)


def unfitted(lengths: Array, settings: Settings) -> dict[str, Array]:
    """Why curves of these lengths have no fit, as `skipped` takes it."""
    model = MODELS[settings.fit.model]
    needs = f"fewer than the {model.n_parameters} scores that {model.name} needs"
    return {"no scores kept by clean": lengths == 0, needs: lengths < model.n_parameters}


def skipped(scores: Table, reasons: Mapping[str, Array] | None = None) -> pa.Table:
    """The `skipped` table of a stage that read `scores`; each reason has a mask over its curves.

    A curve gets the first reason that applies. Curves of a user's file with no score are added.
    """
    why = np.full(len(scores.curves), None, object)
    for reason, mask in reversed(list((reasons or {}).items())):
        why[mask] = reason
    left_out = np.flatnonzero(why.astype(bool))
    table = scores.curves.keys.take(left_out)
    table = table.append_column("reason", pa.array(why[left_out], pa.string()))
    if scores.kind == "scores" and "skipped" in scores.provenance.sides:
        table = pa.concat_tables([table, scores.side("skipped").to_arrow(table.column_names)])
    return table.sort_by([("task", "ascending"), ("participant", "ascending")])

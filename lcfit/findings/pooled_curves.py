"""What the report draws of `pool`'s results, and its forms judged piece by piece."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from lcfit.findings.inputs import Inputs
from lcfit.findings.stretches import common_stretch
from lcfit.numerics.population.clocks import Clock
from lcfit.numerics.population.forms import power_lead, verdict
from lcfit.numerics.population.pooling import frame_of, pool_tasks, why_not
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.stages.pool import scores_to_pool
from lcfit.study.summaries import Row, Strata, Unavailable

OFTEN_SPLIT = 0.25
"""Where this share of a task's curves have several pieces, the forms are compared in those."""

MOST_DRAWN = 30
MOST_TASKS = 20
_POINTS, _DOTS = 80, 30
_MOST_CURVES = 150  # of a task, whose pieces are pooled
_MOST_AVERAGED = 500  # of a task or group; more would not move its mean scores


def _largest(inputs: Inputs) -> list[Row]:
    """The rows of `pooled.models` for the tasks with the most curves."""
    models = inputs.side("pooled", "models").to_arrow().to_pylist()
    if not models:
        raise Unavailable("no task could be pooled")
    return sorted(models, key=lambda row: -row["curves"])[:MOST_TASKS]


def levelled_tasks(inputs: Inputs) -> list[str]:
    """Those of the largest in which `pool` may have taken out warm-ups or adjustments."""
    return [model["task"] for model in _largest(inputs) if model.get("levelled", True)]


def _sample(count: int, most: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def clock_of(model: Row) -> Clock:
    """The leading form in a row of `pooled.models`, with the horizon as its span."""
    bend = -(model["c"] or 0) / (model["r"] * model["step"] if model["r"] else 1)
    return Clock(model["model"], bend, (model["horizon"] - 1) / model["step"])


def fitted_curves(inputs: Inputs) -> Iterator[Row]:
    """Up to the horizon: each typical curve, with a null participant, and a sample of people's."""
    models, pooled = _largest(inputs), inputs.table("pooled")
    people, typical = pooled.to_arrow(), inputs.side("pooled", "population").to_arrow()
    ids = pooled.curves.keys.column_names
    for model in models:
        clock = clock_of(model)
        horizon = clock.span
        time = horizon * np.linspace(0, 1, _POINTS) ** 2
        span = pooled.curves.tasks[model["task"]]
        shown = span.start + _sample(span.stop - span.start, MOST_DRAWN, inputs.settings.seed)
        centres: dict[str | None, Row] = {}
        for row in typical.filter(pc.field("task") == model["task"]).to_pylist():
            centres.setdefault(row.get("group"), row)[row["measure"]] = row["value"]
        for row in [*centres.values(), *people.take(shown).to_pylist()]:
            pace = clock.pace_of(row["half_time"] / model["step"], horizon)
            done = clock.progress(pace, clock.share(time))
            level = row["initial"] + (row["final"] - row["initial"]) * done
            yield {n: row.get(n) for n in ids} | {"trial": 1 + time * model["step"], "value": level}


class Cohort(NamedTuple):
    """A sample of the curves of a task or group that last the common stretch, as `pool` saw them.

    `curves` index the scores table, and `members` the task. `trial`, `block` and `offsets` (of
    `levelled`) have an element for each score; block number `blocks` is past the stretch.
    """

    ids: Row
    model: Row
    curves: Array
    members: Array
    scores: Ragged
    offsets: Array | None
    trial: Array
    block: Array
    blocks: int

    @property
    def logged(self) -> bool:
        return bool(self.model["noise"] == "multiplicative")


def cohorts(inputs: Inputs) -> Iterator[Cohort]:
    models, scores = _largest(inputs), inputs.study.kept.table
    by_trial = inputs.facts["pooled"]["time"] == "trial"
    series, offsets = scores_to_pool(scores, by_trial, levelled_tasks(inputs))
    strata, tasks = Strata(scores.curves), scores.curves.tasks
    for model in models:
        span = tasks[model["task"]]
        task, shifts = series[span], offsets.get(model["task"])
        stretch = common_stretch(task, {"": slice(None)})
        lasting = np.flatnonzero(stretch.whole)
        end = min(stretch.end.max(), model["horizon"])
        edges = np.unique(np.ceil(end * np.linspace(0, 1, _DOTS + 1) ** 1.5))
        for ids, rows in strata.split(span.start + lasting, across_tasks=False):
            members = lasting[rows[_sample(len(rows), _MOST_AVERAGED, inputs.settings.seed)]]
            own = task[members]
            trial = ranges(1, own.lengths)
            if own.times is not None:
                trial = own.times - np.repeat(own.times[own.offsets[:-1]], own.lengths) + 1
            shift = None if shifts is None else Ragged(shifts, task.offsets)[members].values
            blocks = np.searchsorted(edges, trial), len(edges)
            yield Cohort(ids, model, span.start + members, members, own, shift, trial, *blocks)


def mean_scores(sampled: list[Cohort]) -> Iterator[Row]:
    """In blocks, over the curves that last the common stretch. Means of times are geometric."""
    for cohort in sampled:
        values = np.log(cohort.scores.values) if cohort.logged else cohort.scores.values
        counts, trials, totals = (
            np.bincount(cohort.block, weights, cohort.blocks)[: cohort.blocks]
            for weights in (None, cohort.trial, values)
        )
        trial, mean = (own[counts > 0] / counts[counts > 0] for own in (trials, totals))
        points = {"trial": trial, "value": np.exp(mean) if cohort.logged else mean}
        yield cohort.ids | {"curves": len(cohort.curves)} | points


def forms(inputs: Inputs) -> Iterator[Row]:
    """Each task's verdict on whole curves, and on their pieces where many have several.

    `log10_odds` is of a power law over the exponential.
    """
    evidence: dict[str, dict[str, float]] = {}
    for row in inputs.side("pooled", "forms").to_arrow().to_pylist():
        evidence.setdefault(row["task"], {})[row["model"]] = row["log_evidence"]
    if not any(map(verdict, evidence.values())):
        raise Unavailable("pool.model was set" if evidence else "no task could be pooled")
    tasks = inputs.table("pooled").curves.tasks
    for task, own in evidence.items():
        yield _form(task, "curves", tasks[task].stop - tasks[task].start, own)
    if inputs.study.scores is not None and inputs.study.chosen is not None:
        yield from _forms_of_pieces(inputs)


def _form(task: str, of: str, count: int, evidence: dict[str, float]) -> Row:
    lead = power_lead(evidence)
    assert lead is not None
    odds = {"log10_odds": lead / math.log(10), "favours": verdict(evidence)}
    return {"task": task, "of": of, "count": count} | odds


def _forms_of_pieces(inputs: Inputs) -> Iterator[Row]:
    """`pool`'s model, with each piece as a curve. First and later pieces are its two groups."""
    study, tasks = inputs.study, {}
    often = [
        (model, span)
        for model in _largest(inputs)
        for span in [study.curves.tasks[model["task"]]]
        if np.mean(study.n_pieces[span] > 1) >= OFTEN_SPLIT
    ]
    if not often:
        return
    raw = study.kept.series("raw")
    for model, span in often:
        curves = span.start + _sample(span.stop - span.start, _MOST_CURVES, inputs.settings.seed)
        pieces = study.pieces[study.pieces_of(curves)]
        lengths = pieces["stop"] - pieces["start"]
        rows = ranges(raw.offsets[pieces["curve"]] + pieces["start"], lengths)
        times = None if raw.times is None else raw.times[rows]
        series = Ragged(raw.values[rows], offsets_of(lengths), times)
        if not why_not(series):
            frame = frame_of(series, noise=model["noise"])
            tasks[model["task"]] = series, (pieces["piece"] > 1).astype(np.int64), frame, None
    found = pool_tasks(list(tasks.values()), "auto", inputs.settings.seed, inputs.workers)
    for (task, (series, *_)), (learned, _) in zip(tasks.items(), found, strict=True):
        yield _form(task, "pieces", len(series), learned.log_evidence)

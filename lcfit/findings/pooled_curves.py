"""What the report draws of `pool`'s results, and its forms judged piece by piece."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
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
_MOST_TASKS = 20
_GRAVE_MISS = 0.08
_POINTS, _DOTS = 80, 30
_MOST_CURVES = 150  # of a task, for its mean scores' sake many more would add nothing


def _largest(inputs: Inputs) -> list[Row]:
    """The rows of `pooled.models` for the tasks with the most curves."""
    models = inputs.side("pooled", "models").to_arrow().to_pylist()
    if not models:
        raise Unavailable("no task could be pooled")
    return sorted(models, key=lambda row: -row["curves"])[:_MOST_TASKS]


def _sample(count: int, most: int, seed: int) -> Array:
    return np.sort(np.random.default_rng(seed).permutation(count)[:most])


def fitted_curves(inputs: Inputs) -> Iterator[Row]:
    """Up to the horizon: each typical curve, with a null participant, and a sample of people's."""
    models, pooled = _largest(inputs), inputs.table("pooled")
    people, typical = pooled.to_arrow(), inputs.side("pooled", "population").to_arrow()
    ids = pooled.curves.keys.column_names
    for model in models:
        horizon = (model["horizon"] - 1) / model["step"]
        bend = -(model["c"] or 0) / (model["r"] * model["step"] if model["r"] else 1)
        clock = Clock(model["model"], bend, horizon)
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


def mean_scores(inputs: Inputs) -> Iterator[Row]:
    """In blocks, over the curves that last the common stretch. Means of times are geometric."""
    models, scores = _largest(inputs), inputs.study.kept.table
    moved = [model["task"] for model in models if model.get("levelled", True)]
    series, _ = scores_to_pool(scores, inputs.facts["pooled"]["time"] == "trial", moved)
    strata, tasks = Strata(scores.curves), scores.curves.tasks
    for model in models:
        span = tasks[model["task"]]
        stretch = common_stretch(series[span], {"": slice(None)})
        members = span.start + np.flatnonzero(stretch.whole)
        end = min(stretch.end.max(), model["horizon"])
        edges = np.unique(np.ceil(end * np.linspace(0, 1, _DOTS + 1) ** 1.5))
        logged = model["noise"] == "multiplicative"
        for ids, rows in strata.split(members, across_tasks=False):
            own = series[members[rows[_sample(len(rows), 10 * _MOST_CURVES, inputs.settings.seed)]]]
            trial = ranges(1, own.lengths)
            if own.times is not None:
                trial = own.times - np.repeat(own.times[own.offsets[:-1]], own.lengths) + 1
            block = np.searchsorted(edges, trial)
            counts, trials, totals = (
                np.bincount(block, weights, len(edges))[: len(edges)]
                for weights in (None, trial, np.log(own.values) if logged else own.values)
            )
            means = totals[counts > 0] / counts[counts > 0]
            points = {"trial": trials[counts > 0] / counts[counts > 0]}
            yield (
                ids | {"curves": len(own)} | points | {"value": np.exp(means) if logged else means}
            )


def misfits(fitted: pa.Table | None, means: pa.Table | None) -> Iterator[Row]:
    """The tasks and groups whose `mean_scores` stray from the shape of their typical curve.

    `share` is the size of the misses that neighbouring blocks share, over the range of the means.
    """
    if fitted is None or means is None:
        raise Unavailable("it takes the scores and the pooled table")
    ids, found = [name for name in ("task", "group") if name in means.column_names], False
    typical, observed = (
        {
            tuple(row[name] for name in ids): (row["trial_list"], row["value_list"])
            for row in table.group_by(ids, use_threads=False)
            .aggregate([("trial", "list"), ("value", "list")])
            .to_pylist()
        }
        for table in (fitted.filter(pc.field("participant").is_null()), means)
    )
    for key, (trial, value) in observed.items():
        if key not in typical or len(value) < _DOTS / 2 or not np.ptp(value):
            continue
        misses = (value - np.interp(trial, *typical[key])) / np.ptp(value)
        misses -= misses.mean()  # a mean need not lie at the typical person's level
        shared = np.mean(misses[1:] * misses[:-1])
        if shared > max(_GRAVE_MISS**2, misses.var() / 2):
            found = True
            yield dict(zip(ids, key, strict=True)) | {"share": math.sqrt(shared)}
    if not found:
        raise Unavailable("the typical curves follow the mean scores")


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

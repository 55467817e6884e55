"""Levels and comparisons that assume no shape, for tasks that `pool`'s curves do not fit.

`initial` and `final` are a curve's mean scores in the first and last tenth of the common stretch.
"""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import special

from lcfit.findings.inputs import Inputs
from lcfit.findings.pooled_curves import levelled_tasks
from lcfit.findings.stretches import common_stretch
from lcfit.numerics.ragged import Array, Ragged, ranges
from lcfit.numerics.stats.estimates import holm
from lcfit.study.levelled import levelled
from lcfit.study.summaries import Row, Unavailable

_MEASURES = ("initial", "final", "change")
_FEWEST = 2
_TENTHS = 10
_TURN_LEVEL = 0.05 / (_TENTHS - 2)  # any inner tenth might have been the one


class Unfit(NamedTuple):
    """Those tasks; and every curve's kept scores, `levelled` as for `pool`."""

    tasks: list[str]
    scores: Ragged


def unfit(inputs: Inputs, misfits: pa.Table | None) -> Unfit:
    if misfits is None:
        raise Unavailable("no task's scores stray from the fitted curves")
    kept = inputs.study.kept
    raw, values = kept.series("raw"), levelled(kept.table, levelled_tasks(inputs)).values
    values = values if kept.mask is None else values[kept.mask]
    return Unfit(misfits["task"].unique().to_pylist(), Ragged(values, raw.offsets, raw.times))


def _levels(series: Ragged) -> tuple[Array, float]:
    """Curves × measures, with NaN for a curve that stops short; and the stretch's end."""
    stretch = common_stretch(series, {"": slice(None)})
    _, first, last = stretch.means(series)
    return np.column_stack([first, last, last - first]), float(stretch.end.max())


def _whole(levels: Array) -> Array:
    return levels[~np.isnan(levels).any(axis=1)]


def _tested(*samples: Array) -> Row:
    """The mean of one sample, or of the first less the second, by Welch's t."""
    value = float(samples[0].mean() - sum(own.mean() for own in samples[1:]))
    sizes = np.array([len(own) for own in samples])
    if sizes.min() < _FEWEST or not any(np.ptp(own) for own in samples):
        return {"value": value, "low": None, "high": None, "p_value": None}
    parts = np.array([own.var(ddof=1) for own in samples]) / sizes
    error, freedom = math.sqrt(parts.sum()), 1 / ((parts / parts.sum()) ** 2 / (sizes - 1)).sum()
    reach = float(special.stdtrit(freedom, 0.975)) * error
    chance = float(2 * special.stdtr(freedom, -abs(value) / error))
    return {"value": value, "low": value - reach, "high": value + reach, "p_value": chance}


def _measured(*samples: Array) -> Iterator[Row]:
    for at, measure in enumerate(_MEASURES):
        yield {"measure": measure} | _tested(*(own[:, at] for own in samples))


def _turn(series: Ragged, levels: Array, end: float) -> Iterator[Row]:
    """The inner tenth that lies farthest beyond both ends, if it clearly does. For one learner,
    that is if it lies farther from them than they do from each other."""
    time = ranges(0, series.lengths)
    if series.times is not None:
        time = series.times - np.repeat(series.times[series.offsets[:-1]], series.lengths)
    cell = np.repeat(np.arange(len(series)) * (_TENTHS + 1), series.lengths)
    cell += np.minimum(time * _TENTHS // end, _TENTHS).astype(np.int64)
    counts, totals = (
        np.bincount(cell, weights, len(series) * (_TENTHS + 1)).reshape(len(series), -1)[:, 1:-2]
        for weights in (None, series.values)
    )
    if not (filled := counts.all(axis=1)).any():
        return
    inner, ends = totals[filled] / counts[filled], levels[filled, :2].T
    low, high = sorted(ends.mean(axis=1))
    beyond = np.maximum(inner.mean(axis=0) - high, low - inner.mean(axis=0))
    own = inner[:, beyond.argmax()]
    chances = [_tested(own - side)["p_value"] or 0 for side in ends]
    if beyond.max() > (high - low if len(own) == 1 else 0) and max(chances) <= _TURN_LEVEL:
        yield {"measure": "peak" if own.mean() > high else "trough"} | _tested(own)


def tenths(inputs: Inputs, found: Unfit) -> Iterator[Row]:
    """Means over people, in each of those tasks and its groups. The stretch ends at `horizon`."""
    for task, span in inputs.study.curves.tasks.items():
        if task in found.tasks:
            levels, end = _levels(found.scores[span])
            lasting = np.flatnonzero(~np.isnan(levels).any(axis=1))
            for ids, rows in inputs.strata.split(span.start + lasting, across_tasks=False):
                series, own = found.scores[span.start + lasting[rows]], levels[lasting[rows]]
                for row in (*_measured(own), *_turn(series, own, end)):
                    del row["p_value"]
                    yield ids | row | {"curves": len(rows), "horizon": end}


def contrasts(inputs: Inputs, found: Unfit) -> list[Row]:
    """`pooled.contrasts`, with tenths in place of every row that rests on one of those tasks.

    Those rows have a `change` and no `half_time`, and are not made for covariates.
    """
    (tasks, raw), groups, rows = found, inputs.strata.groups, []
    for row in inputs.side("pooled", "contrasts").to_arrow().to_pylist():
        rests_on = [row["task"]] if row["task"] is not None else [row["level"], row["against"]]
        if not set(rests_on) & set(tasks):
            rows.append(row | {"of": "curves"})
    for labels, samples in (*_of_groups(inputs, raw, tasks), *_of_tasks(inputs, raw, tasks)):
        labels |= {"people": sum(map(len, samples)), "of": "tenths"}
        if min(map(len, samples)) >= _FEWEST:
            rows += [labels | row for row in _measured(*samples) if row["p_value"] is not None]
    families: dict[str, list[Row]] = {}
    for row in rows:
        between = row["task"] is None or (row["factor"] == "group" and row["against"] in groups)
        families.setdefault(row["factor"] if between else "", []).append(row)
    for family in families.values():
        for row, own in zip(family, holm(np.array([r["p_value"] for r in family])), strict=True):
            row |= {"p_adjusted": float(own), "comparisons": len(family)}
    return rows


def _of_groups(inputs: Inputs, raw: Ragged, tasks: list[str]) -> Iterator[tuple[Row, list[Array]]]:
    strata = inputs.study.strata
    for task, span in strata.curves.tasks.items():
        if task in tasks and strata.groups:
            levels, end = _levels(raw[span])
            own = {
                name: _whole(levels[strata.group[span] == at])
                for at, name in enumerate(strata.groups)
            }
            for against, level in combinations(own, 2):
                labels = {"task": task, "factor": "group", "level": level, "against": against}
                yield labels | {"horizon": end}, [own[level], own[against]]


def _of_tasks(inputs: Inputs, raw: Ragged, tasks: list[str]) -> Iterator[tuple[Row, list[Array]]]:
    """The pairs that `pool` compared: each person's differences, over one stretch for both."""
    strata = inputs.study.strata
    pooled = inputs.side("pooled", "contrasts").to_arrow(["task", "level", "against"]).to_pylist()
    for pair in dict.fromkeys((r["level"], r["against"]) for r in pooled if r["task"] is None):
        if not set(pair) & set(tasks) or not set(pair) <= strata.curves.tasks.keys():
            continue
        spans = [strata.curves.tasks[task] for task in pair]
        _, *members = np.intersect1d(strata.person[spans[0]], strata.person[spans[1]], True, True)
        if len(members[0]) < _FEWEST:
            continue
        both = raw[np.concatenate([s.start + own for s, own in zip(spans, members, strict=True)])]
        levels, end = _levels(both)
        level, against = np.split(levels, 2)
        labels = {"task": None, "factor": "task", "level": pair[0], "against": pair[1]}
        yield labels | {"horizon": end}, [_whole(level - against)]

"""Differences between groups, between tasks, and with the participants' covariates."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pyarrow as pa

from lcfit.numerics.population.measures import HALF_TIME, MEASURES
from lcfit.numerics.population.sandwich import COMPARED, Regression, Sampled, level_unit
from lcfit.numerics.ragged import Array
from lcfit.numerics.stats.estimates import holm
from lcfit.stages.pool.pooled_rows import PooledTask, table_of
from lcfit.study.covariates import fault, is_number
from lcfit.study.summaries import MAX_GROUPS, Row, Strata

ONE_MORE = "+1"
"""The `level` of a covariate that is a number: its contrasts are for one unit more."""

_COLUMNS = {
    **dict.fromkeys(["task", "factor", "level", "against", "measure"], pa.string()),
    **dict.fromkeys(["value", "low", "high", "p_value", "p_adjusted"], pa.float64()),
    "comparisons": pa.int64(),
    "horizon": pa.float64(),
    "people": pa.int64(),
}
_FEWEST = 2  # people on each side, or in both tasks, to show how much people differ
_FEWEST_FOR_SLOPE = 5


def table(rows: list[Row]) -> pa.Table:
    """Holm's correction is over each family: groups, tasks, and all covariates together."""
    families = defaultdict(list)
    for row in rows:
        families[row["family"]].append(row)
    for family in families.values():
        adjusted = holm(np.array([row["p_value"] for row in family]))
        for row, own in zip(family, adjusted.tolist(), strict=True):
            row |= {"p_adjusted": own, "comparisons": len(family)}
    return table_of(rows, _COLUMNS)


def _rows(labels: Row, sampled: Sampled, unit: float, per: float = 1.0) -> Iterator[Row]:
    found, p_values = sampled.tested()
    found /= per
    found[:, :HALF_TIME] *= unit
    found[:, HALF_TIME] = np.exp(np.minimum(found[:, HALF_TIME], 700))
    for measure, *numbers in zip(MEASURES[:COMPARED], *found.tolist(), p_values, strict=True):
        names = ("measure", "value", "low", "high", "p_value")
        yield labels | dict(zip(names, [measure, *numbers], strict=True))


def _within(task: PooledTask, family: str) -> Row:
    frame = task.model.frame
    return {"task": task.name, "family": family, "horizon": 1 + frame.horizon * frame.step}


def between_groups(task: PooledTask, regression: Regression) -> Iterator[Row]:
    """Each group against each that sorts before it."""
    sizes, mixes = np.bincount(task.group), np.eye(len(task.groups))
    typical = {
        at: regression.typical(mixes[at], task.model.frame.horizon, to_compare=True)
        for at, name in enumerate(task.groups)
        if name is not None and sizes[at] >= _FEWEST
    }
    for first, second in combinations(typical, 2):
        labels = _within(task, "group") | {"people": int(sizes[first] + sizes[second])}
        labels |= {"factor": "group", "level": task.groups[second], "against": task.groups[first]}
        gap = regression.sampled(typical[second].less(typical[first]))
        yield from _rows(labels, gap, level_unit(task.model))


def between_tasks(tasks: list[PooledTask], strata: Strata) -> Iterator[Row]:
    """Among the people who did both, at the earlier of the two horizons."""
    for pair in combinations(tasks if len(tasks) <= MAX_GROUPS else [], 2):
        first, second = (strata.person[task.curves] for task in pair)
        members = np.intersect1d(first, second, assume_unique=True, return_indices=True)[1:]
        if len(members[0]) < _FEWEST:
            continue
        trials = min(task.model.frame.horizon * task.model.frame.step for task in pair)
        unit = max(level_unit(task.model) for task in pair)
        sides = []
        for task, own in zip(pair, members, strict=True):
            regression, horizon = task.regression(own), trials / task.model.frame.step
            typical = regression.typical(regression.everyone, horizon, to_compare=True)
            sides.append(regression.sampled(typical.in_unit(unit / level_unit(task.model))))
        labels = {"task": None, "family": "task", "factor": "task", "horizon": 1 + trials}
        labels |= {"level": pair[1].name, "against": pair[0].name, "people": len(members[0])}
        yield from _rows(labels, sides[1].less(sides[0]), unit)


def on_covariates(task: PooledTask, covariates: dict[str, pa.Array]) -> Iterator[Row]:
    """Each covariate by itself, within groups, among the people who have it."""
    for name, column in covariates.items():
        values = column[task.curves]
        members = np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False))
        if len(members) < _FEWEST_FOR_SLOPE or fault(name, values):
            continue
        labels = _within(task, "covariates") | {"factor": name}
        if is_number(name, values):
            numbers = values.drop_null().to_numpy()
            size = numbers.std()
            for _, gap in _slopes(task, members, numbers[:, None] / size, at_mean=True):
                labels |= {"level": ONE_MORE, "against": None, "people": len(members)}
                yield from _rows(labels, gap, level_unit(task.model), size)
            continue
        text = values.drop_null().cast(pa.string()).to_numpy(zero_copy_only=False)
        levels, counts = np.unique(text, return_counts=True)
        usual = counts.argmax()
        others = np.delete(np.arange(len(levels)), usual)
        for at, gap in _slopes(task, members, 1.0 * (text[:, None] == levels[others]), False):
            if counts[others[at]] >= _FEWEST:
                labels |= {"level": levels[others[at]], "against": levels[usual]}
                labels["people"] = int(counts[others[at]] + counts[usual])
                yield from _rows(labels, gap, level_unit(task.model))


def _slopes(
    task: PooledTask, members: Array, columns: Array, at_mean: bool
) -> Iterator[tuple[int, Sampled]]:
    """The effect of a rise of 1 in each column: around its mean, or else from 0. A column that
    only repeats the groups has none."""
    means, groups, horizon = columns.mean(axis=0), len(task.groups), task.model.frame.horizon
    regression = task.regression(members, columns - means)
    order = np.argsort(task.group[members], kind="stable")
    alike = np.diff(task.group[members][order]) == 0
    for at in np.flatnonzero(np.diff(columns[order], axis=0)[alike].any(axis=0)).tolist():
        rise = np.eye(len(regression.everyone))[groups + at]
        base = regression.everyone - (rise / 2 if at_mean else np.append(np.zeros(groups), means))
        low, high = (regression.typical(mix, horizon, True) for mix in (base, base + rise))
        yield at, regression.sampled(high.less(low))

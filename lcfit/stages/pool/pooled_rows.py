"""The tables of people, populations and forms."""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcfit.numerics.population.clocks import BINOMIAL
from lcfit.numerics.population.forms import verdict
from lcfit.numerics.population.measures import FINAL, HALF_TIME, INITIAL, MEASURES
from lcfit.numerics.population.pooling import NOISES, Model, Pooled
from lcfit.numerics.population.sandwich import Regression, level_unit
from lcfit.numerics.ragged import Array
from lcfit.study.summaries import Row, Strata

_TEXT, _NUMBER, _COUNT = pa.string(), pa.float64(), pa.int64()
_POPULATION = {
    "measure": _TEXT,
    **dict.fromkeys(["value", "low", "high", "spread"], _NUMBER),
    "curves": _COUNT,
}
_FORMS = {"task": _TEXT, "model": _TEXT, "log_evidence": _NUMBER, "favours": _TEXT}
_MODELS = {
    **dict.fromkeys(["task", "noise", "model"], _TEXT),
    **dict.fromkeys(["weight", "c", "d", "r", "step", "horizon"], _NUMBER),
    **dict.fromkeys(["noise_sd", "wander_sd", "wander_memory"], _NUMBER),
    **dict.fromkeys(["curves", "learned_from", "wild"], _COUNT),
    "levelled": pa.bool_(),
}
_NOISE_NAMES = {kind: name for name, kind in NOISES.items()}


class PooledTask(NamedTuple):
    """`group` has each of its curves' index in `groups`, where None is those with no group."""

    name: str
    curves: slice
    groups: list[str | None]
    group: Array
    model: Model
    pooled: Pooled

    def regression(
        self, members: Array | slice = slice(None), covariates: Array | None = None
    ) -> Regression:
        some = Pooled(*(field[members] for field in self.pooled))
        return Regression(self.model, some, self.group[members], covariates)


def table_of(rows: list[Row], columns: dict[str, pa.DataType]) -> pa.Table:
    """NaN becomes null."""
    return pa.table(
        {
            name: pa.array([row[name] for row in rows], kind, from_pandas=True)
            for name, kind in columns.items()
        }
    )


def curve_columns(estimates: Array) -> dict[str, pa.Array]:
    return {
        name + end: pa.array(estimates[:, bound, at], from_pandas=True)
        for at, name in enumerate(MEASURES)
        for bound, end in enumerate(["", "_low", "_high"])
    }


def population(task: PooledTask, regression: Regression, strata: Strata) -> Iterator[Row]:
    """The middle person of the task and of each group. One person gives no interval or spread."""
    units, horizon = task.model.units, task.model.frame.horizon
    sizes, mixes = np.bincount(task.group).tolist(), np.eye(len(task.groups))
    sets = [(strata.everyone.get("group"), regression.everyone, len(task.group))]
    sets += [own for own in zip(task.groups, mixes, sizes, strict=True) if own[0] is not None]
    for group, mix, size in sets:
        working = regression.sampled(regression.typical(mix, horizon)).tested()[0]
        found = units.intervals(working, horizon)
        above, below = units.of(working[0] + [[1], [-1]] * regression.spread(mix, horizon))
        spread = np.where(np.isnan(found[0]), np.nan, (above - below) / 2)
        if size == 1:
            found[0] = task.pooled.estimates[mix[task.group].argmax(), 0]
            found[1:], spread[:] = np.nan, np.nan
        levels = regression.typical(mix, horizon, to_compare=True)
        change = regression.sampled(levels.change()).tested()[0][:, 0] * level_unit(task.model)
        if size == 1:
            change[:] = found[0, FINAL] - found[0, INITIAL], np.nan, np.nan
        numbers = [*np.vstack([found, spread]).T.tolist(), [*change.tolist(), np.nan]]
        for measure, own in zip([*MEASURES, "change"], numbers, strict=True):
            cells = dict(zip(_POPULATION, [measure, *own, int(size)], strict=True))
            yield {"task": task.name, "group": group} | cells


def population_table(rows: list[Row], strata: Strata) -> pa.Table:
    return table_of(rows, dict.fromkeys(strata.everyone, _TEXT) | _POPULATION)


def forms_table(tasks: list[PooledTask]) -> pa.Table:
    """Evidence is relative to the task's best model."""
    rows = [
        {"task": task.name, "model": model, "favours": verdict(evidence)}
        | {"log_evidence": own - max(evidence.values())}
        for task in tasks
        for evidence in [task.model.log_evidence]
        for model, own in evidence.items()
    ]
    return table_of(rows, _FORMS)


def models_table(tasks: list[PooledTask], levelled: Collection[str]) -> pa.Table:
    rows = [_model_row(task) | {"levelled": task.name in levelled} for task in tasks]
    return table_of(rows, _MODELS)


def _model_row(task: PooledTask) -> Row:
    model, noise = task.model, task.model.units.noise
    clock, weight = model.leading()
    _, white, wander = model.days.terms(noise.kind == BINOMIAL)
    half_time = np.exp(np.log(task.pooled.estimates[:, 0, HALF_TIME]).mean()) / model.frame.step
    shape = clock.parameters(clock.pace_of(half_time, model.frame.horizon))
    in_trials = {"c": 1, "d": model.frame.step, "r": 1 / model.frame.step}
    size = noise.unit * math.sqrt(noise.variance)
    return {
        "task": task.name,
        "noise": _NOISE_NAMES[noise.kind],
        "model": clock.model,
        "weight": weight,
        **{name: shape.get(name, np.nan) * size for name, size in in_trials.items()},
        "step": model.frame.step,
        "horizon": 1 + model.frame.horizon * model.frame.step,
        "noise_sd": None if noise.kind == BINOMIAL else size * math.sqrt(white),
        "wander_sd": size * math.sqrt(wander),
        "wander_memory": model.days.memory,
        "curves": len(task.group),
        "learned_from": model.learned_from,
        "wild": int(task.pooled.wild.sum()),
    }

"""The tables beside the pieces that say what warm-ups and adjusted columns add to the scores."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lcfit.numerics.effects.task_effects import Term
from lcfit.numerics.effects.terms import Adjustment, WarmUp
from lcfit.numerics.ragged import Array
from lcfit.study.adjusting import Effects
from lcfit.study.scales import Scale
from lcfit.study.scores import Kept
from lcfit.study.summaries import Row

_TEXT = ("task", "source", "measure", "level", "against")
_NUMBERS = ("value", "low", "high", "share", "share_low", "share_high", "spread", "typical")
_SCHEMA = pa.schema([*((n, pa.string()) for n in _TEXT), *((n, pa.float64()) for n in _NUMBERS)])
_WARM_UP_MEASURES = ("warm_up", "per_doubled_pause", "per_doubled_practice")


def effect_tables(kept: Kept) -> dict[str, pa.Table]:
    """`effects` and `own_effects`, for a study that has any."""
    if (effects := kept.effects) is None:
        return {}
    rows: list[Row] = []
    curves, sources, factors = [], [], []
    for task, model in effects.tasks.items():
        scale, members = kept.maps[task], kept.curves.tasks[task]
        names = [_source(effects, term) for term in model.terms]
        for name, term in zip(names, model.terms, strict=True):
            described = _rows(effects, term, scale, model.level, model.lowest)
            rows += ({"task": task, "source": name} | row for row in described)
        curves.append(np.arange(members.start, members.stop).repeat(len(names)))
        sources += names * (members.stop - members.start)
        factors.append(effects.factors[task].T.ravel())
    own = {"source": pa.array(sources, pa.string()), "factor": np.concatenate(factors)}
    return {
        "effects": pa.Table.from_pylist(rows, _SCHEMA),
        "own_effects": kept.curves.table(np.concatenate(curves), own),
    }


def _source(effects: Effects, term: Term) -> str:
    if isinstance(term.shape, WarmUp):
        return effects.kinds[term.shape.kind]
    return effects.columns[term.shape.column]["title"]


def _rows(effects: Effects, term: Term, scale: Scale, level: float, lowest: float) -> Iterator[Row]:
    """Changes are from the task's typical score. They are shares of it too, if all are above 0."""
    typical, least = scale.inverse(np.array([level, lowest]))

    def change(at: int) -> Row:
        if np.isnan(reach := term.reaches[at]):
            return {}
        ends = scale.inverse(level + term.shape.coefficients[at] + np.array([0, -reach, reach]))
        values = _with_interval(ends - typical, ("value", "low", "high"))
        if least > 0:
            values |= _with_interval(ends / typical - 1, ("share", "share_low", "share_high"))
        return values | {"spread": term.spread, "typical": typical}

    shape = term.shape
    if isinstance(shape, Adjustment):
        for at, labels in enumerate(_labels(shape, effects.columns[shape.column]["levels"])):
            yield labels | change(at)
        return
    for at, measure in enumerate(_WARM_UP_MEASURES):
        if values := change(at):
            yield {"measure": measure} | values
    reach = min(term.reaches[-1], np.log(1000))  # NaN at a limit of the fade
    length = shape.fade * np.exp([0, -reach, reach])
    yield {"measure": "warm_up_length"} | _with_interval(length, ("value", "low", "high"))


def _labels(shape: Adjustment, names: list[str] | None) -> list[Row]:
    if shape.levels is None or names is None:
        return [{"measure": "slope", "level": f"{shape.step:g}", "against": f"{shape.reference:g}"}]
    against = names[int(shape.reference)]
    return [{"measure": "level", "level": names[own], "against": against} for own in shape.levels]


def _with_interval(values: Array, names: tuple[str, ...]) -> Row:
    ordered = [values[0], *np.sort(values[1:])]
    return {name: float(own) for name, own in zip(names, ordered, strict=True) if not np.isnan(own)}

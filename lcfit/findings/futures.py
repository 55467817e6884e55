"""Forecasts, as the plots draw them and the report sums them up."""

from collections.abc import Iterator

import numpy as np

from lcfit.findings.inputs import Inputs
from lcfit.numerics.ragged import Array
from lcfit.parallel import Workers
from lcfit.study.fitted import Study
from lcfit.study.future import future_of
from lcfit.study.summaries import Row, Unavailable
from lcfit.tables.table import Table

_COLUMNS = ("ahead", "value", "low", "high", "score_low", "score_high")
_DRAWN_STEPS = 12


def made_afresh(study: Study, curve: Array, workers: Workers) -> dict[int, Array]:
    """The forecasts of those of these curves that were fitted, as `traces` takes them."""
    if not len(fitted := np.sort(curve[study.n_pieces[curve] > 0])):
        return {}
    future = future_of(study.kept, fitted, workers)._asdict()
    future["ahead"] = np.ones_like(future["value"]).cumsum(axis=1)
    rows = np.stack([future[name] for name in _COLUMNS], axis=1)
    return dict(zip(fitted.tolist(), rows, strict=True))


def from_table(study: Study, table: Table, curve: Array) -> dict[int, Array]:
    """The same from a forecasts table, at a few of its steps."""
    owner, ahead = study.curves.locate(table.curves), table.provenance.settings["forecast.ahead"]
    steps, shown = np.zeros(ahead, bool), np.isin(owner, curve)
    steps[np.rint((ahead - 1) * np.linspace(0, 1, _DRAWN_STEPS) ** 2).astype(int)] = True
    wanted = np.outer(shown, steps).ravel()
    rows = np.stack([table.column(name, wanted).reshape(-1, steps.sum()) for name in _COLUMNS], 1)
    return dict(zip(owner[shown].tolist(), rows, strict=True))


def outlook(inputs: Inputs) -> Iterator[Row]:
    """For each task: the learner whose last forecast is the median, and the range of all."""
    table = inputs.table("forecasts")
    if not len(table):
        raise Unavailable("no curve could be forecast")
    curves, ahead = table.curves, table.provenance.settings["forecast.ahead"]
    value = table.column("value").reshape(-1, ahead)
    low, high = (table.column(name)[ahead - 1 :: ahead] for name in ("low", "high"))
    people, chances = curves.keys["participant"], None
    if table.provenance.settings["forecast.target"] is not None:
        chances = inputs.side("forecasts", "target").column("probability")
    for task, own in curves.tasks.items():
        order = own.start + np.argsort(value[own, -1], kind="stable")
        middle = order[(len(order) - 1) // 2]
        yield {
            "task": task,
            "curves": len(order),
            "ahead": ahead,
            "participant": people[middle].as_py(),
            "next": value[middle, 0],
            "value": value[middle, -1],
            "low": low[middle],
            "high": high[middle],
            "lowest": value[order[0], -1],
            "highest": value[order[-1], -1],
            "likely_to_reach": None if chances is None else int((chances[own] >= 0.5).sum()),
            "probability": None if chances is None else chances[middle],
        }

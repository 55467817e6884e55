"""Scores in the user's units, as they would be once warmed up and at each column's reference."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.stats.binary import all_0_or_1
from lcfit.study.adjusting import find_effects
from lcfit.study.scales import automatic
from lcfit.tables.table import Table

_JUDGED_SCORES = 50_000
_SUREST = 0.01


class Levelled(NamedTuple):
    """`offsets` has each task with any effects. A 0 or 1 cannot be moved, so its task's are there,
    on the scale of logits; for the others, whose `values` were moved, it has None."""

    values: Array
    offsets: dict[str, Array | None]


def levelled(scores: Table, tasks: Collection[str] | None = None) -> Levelled:
    """Every raw score. Effects multiply where the noise is steadier in logarithms, and else add.

    Given `tasks`, the others are left as they are.
    """
    curves, raw = scores.curves, scores.column("raw")
    logged = set[str]()

    def on_scales() -> Array:
        values = raw.copy()
        for task in curves.tasks if tasks is None else tasks:
            own = Ragged(values, curves.offsets)[curves.tasks[task]]
            some = own[np.arange(0, len(own), 1 + len(own.values) // _JUDGED_SCORES)]
            if own.values.min() > 0 and automatic(some, some, "rank") == "log":
                logged.add(task)
                np.log(own.values, out=own.values)
        return values

    offsets: dict[str, Array | None] = {}
    if (effects := find_effects(scores, None, curves, on_scales, tasks)) is not None:
        for task in effects.tasks:
            rows = curves.rows(curves.tasks[task])
            own, effect = raw[rows], effects.values[rows]
            low, high = own.min(), own.max()
            if low < high and all_0_or_1(own):
                usual = np.mean(own - effect)
                moved, still = (np.clip(p, _SUREST, 1 - _SUREST) for p in (usual + effect, usual))
                offsets[task] = logit(moved) - logit(still)
                continue
            offsets[task] = None
            own[:] = own * np.exp(-effect) if task in logged else own - effect
            if low >= 0:  # times stay above 0, and proportions within 0 to 1
                bounded = high <= 1 and scores.provenance.settings["input.better"] != "lower"
                own.clip(0 if task in logged else low / 2, 1 if bounded else np.inf, out=own)
    return Levelled(raw, offsets)

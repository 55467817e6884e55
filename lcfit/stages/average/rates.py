"""How the relative learning rate changes with practice, in a few people's local linear smooths."""

from dataclasses import replace

import numpy as np

from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import Array, offsets_of, ranges
from lcfit.stages.average.plan import Cohort, Plan, Task
from lcfit.stages.average.within import points_of

RELATIVE_RATE = np.dtype([("curve", "i4"), ("x", "f8"), ("relative_rate", "f8")])

MOST_TRACED = 12
_BINS = 4
_LEAST_HEIGHT = 0.25  # of the first; nearer the asymptote, the rate is mostly noise


def relative_rates(plan: Plan, task: Task, cohorts: list[Cohort], asymptotes: Array) -> Array:
    """For each bin of a curve's learning, minus its mean slope over its mean height."""
    lines = [kind for kind in task.smooths if kind.method == "local_linear"]
    curves = (cohort.curves[plan.smoothed[cohort.curves]] for cohort in cohorts)
    known = (own[~np.isnan(asymptotes["u"][own])] for own in curves)
    traced = np.sort(np.concatenate([plan.sample(own, MOST_TRACED) for own in known]))
    if not lines or not len(traced):
        return np.empty(0, RELATIVE_RATE)
    (points,) = points_of(plan, replace(task, blocks=[], smooths=lines[:1]), traced, asymptotes)
    fits = asymptotes[points["curve"]]
    # By the fit, since a stretch that ended where the smooth dips would end on a steep slope.
    heights = np.abs(evaluate(fits, points["x"]) - fits["u"])
    first = heights[np.searchsorted(points["curve"], points["curve"])]
    learning = points.compress(heights > _LEAST_HEIGHT * first)
    counts = np.unique(learning["curve"], return_counts=True)[1]
    bins = np.maximum(np.minimum(_BINS, counts // lines[0].width), 1)
    even, spare = np.divmod(counts, bins)
    sizes = even.repeat(bins) + (ranges(0, bins) < spare.repeat(bins))
    firsts = offsets_of(sizes)[:-1]
    curve = learning["curve"][firsts]
    x, value, slope = (
        np.add.reduceat(learning[name], firsts, dtype=float) / sizes
        for name in ("x", "value", "slope")
    )
    height = value - asymptotes["u"][curve]
    shown = (bins > 1).repeat(bins) & (height * np.sign(asymptotes["a"][curve]) < 0)
    rows = np.empty(np.count_nonzero(shown), RELATIVE_RATE)
    rows["curve"], rows["x"] = curve[shown], x[shown]
    rows["relative_rate"] = -slope[shown] / height[shown]
    return rows

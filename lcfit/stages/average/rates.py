"""How the relative learning rate changes with practice, in a few people's local linear smooths."""

import numpy as np

from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import Array
from lcfit.stages.average.plan import Cohort, Plan, Task
from lcfit.stages.average.within import batch_points

RELATIVE_RATE = np.dtype([("curve", "i4"), ("x", "f8"), ("relative_rate", "f8")])

MOST_TRACED = 12
_BINS = 4
_LEAST_HEIGHT = 0.25  # of the first; nearer the asymptote, the rate is mostly noise


def relative_rates(plan: Plan, task: Task, cohort: Cohort, asymptotes: Array) -> Array:
    """For each bin of a curve's learning, minus its mean slope over its mean height."""
    lines = [kind for kind in task.smooths if kind.method == "local_linear"]
    known = cohort.curves[plan.smoothed[cohort.curves] & ~np.isnan(asymptotes["u"][cohort.curves])]
    if not lines or not len(known):
        return np.empty(0, RELATIVE_RATE)
    traced = plan.sample(known, MOST_TRACED)
    points, rows = lines[0].rows_of(batch_points(plan, task, traced, asymptotes)), []
    for curve in traced:
        own, fit = points[points["curve"] == curve], asymptotes[curve]
        # By the fit, since a stretch that ended where the smooth dips would end on a steep slope.
        heights = np.abs(evaluate(fit, own["x"]) - fit["u"])
        learning = own[heights > _LEAST_HEIGHT * heights[:1]]
        bins = min(_BINS, len(learning) // lines[0].width)
        for part in np.array_split(learning, bins) if bins > 1 else []:
            height = part["value"].mean() - fit["u"]
            if height * np.sign(fit["a"]) < 0:
                rows.append((curve, part["x"].mean(), -part["slope"].mean() / height))
    return np.array(rows, RELATIVE_RATE)

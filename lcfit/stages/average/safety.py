"""May these people be averaged? The linearity test's verdict, and the points of Figure 4."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from lcfit.numerics.averaging.contest import unit_of
from lcfit.numerics.averaging.linearity import MAX_POINTS, MIN_POINTS, linearity_test
from lcfit.numerics.averaging.means import openings
from lcfit.numerics.ragged import Array
from lcfit.stages.average.across import why_no_mean
from lcfit.stages.average.plan import Cohort, Plan

LINEARITY = {
    **dict.fromkeys(["statistic", "p_value"], pa.float64()),
    "safe_to_average": pa.bool_(),
    "reason": pa.string(),
    **dict.fromkeys(["log10_p", "sensitivity", "autocorrelation"], pa.float64()),
    **dict.fromkeys(["curves", "people", "length", "people_tested", "width"], pa.int32()),
}
AGAINST_MEAN = np.dtype(
    [("curve", "i4"), ("x", "f8"), ("mean", "f8"), ("value", "f8"), ("trend", "f8")]
)

MOST_TESTED = 1000  # more would add time, and little power
_LEAST_SENSITIVITY = 0.5
_UNRESOLVED = 0.8  # the share of the mean's variance in its first block that hides any shape
MOST_PLOTTED = 50
_PLOTTED_POINTS = 25
_TREND_DEGREE = 2
_PLOTTED_SPACING = 1.5  # bins widen with practice, as the curve flattens


def verdict(plan: Plan, cohort: Cohort) -> dict[str, Any]:
    """A row of the linearity table. It is safe only where a difference would have shown."""
    row: dict[str, Any] = cohort.ids | {
        "curves": len(cohort.curves),
        "people": len(cohort.members),
        "length": cohort.length,
    }
    if why := why_no_mean(cohort):
        return row | {"reason": why}
    if cohort.length < MIN_POINTS:
        return row | {"reason": f"the test needs curves of {MIN_POINTS} scores or more"}
    tested, width = plan.sample(cohort.members, MOST_TESTED), -(-cohort.length // MAX_POINTS)
    scores = openings(plan.series, tested, cohort.length // width * width)
    curves = scores.reshape(len(tested), -1, width).mean(axis=2) / unit_of(scores)
    result = linearity_test(curves, plan.settings.alpha, width)
    if result is None:
        return row | {"reason": "the mean curve is flat, so there is nothing to test against"}
    row |= result._asdict() | {"people_tested": len(tested), "width": width}
    if result.p_value <= plan.settings.alpha:
        why = "people's curves differ in shape, not only in level and scale"
        return row | {"safe_to_average": False, "reason": why}
    if result.sensitivity < _LEAST_SENSITIVITY:
        why = "the curves are too few or too noisy to show even a tenfold spread of rates"
        return row | {"reason": why}
    changes = (curves.mean(axis=0) - curves.mean()) ** 2
    if width > 1 and changes[0] > _UNRESOLVED * changes.sum():
        why = f"learning is over within the first block of {width:,}; try a shorter average.length"
        return row | {"reason": why}
    why = "no sign that people's curves differ in more than level and scale"
    return row | {"safe_to_average": True, "reason": why}


def against_mean(plan: Plan, cohort: Cohort, mean: Array) -> Array:
    """Some people's curves beside the arithmetic mean, averaged in the same bins of x.

    `trend` is a curve's quadratic in the mean, which is straight if it differs only linearly.
    """
    if len(mean) < MIN_POINTS or np.ptp(mean) == 0:
        return np.empty(0, AGAINST_MEAN)
    shown, length = plan.sample(cohort.members, MOST_PLOTTED), cohort.length
    edges, widths = _bins(length)
    rows = np.empty((len(shown), len(widths)), AGAINST_MEAN)
    rows["curve"], rows["x"] = shown[:, None], (edges[:-1] + edges[1:] + 1) / 2
    for name, values in (("mean", mean), ("value", openings(plan.series, shown, length))):
        rows[name] = np.add.reduceat(values, edges[:-1], axis=-1) / widths
    design = np.vander((rows["mean"][0] - mean.mean()) / np.ptp(mean), _TREND_DEGREE + 1)
    weights = np.sqrt(widths)[:, None]
    rows["trend"] = (design @ np.linalg.lstsq(design * weights, rows["value"].T * weights)[0]).T
    return rows.ravel()


@lru_cache
def _bins(length: int) -> tuple[Array, Array]:
    """Their edges and widths."""
    bins = min(length, _PLOTTED_POINTS)
    spare = np.linspace(0, 1, bins + 1) ** _PLOTTED_SPACING * (length - bins)
    edges = np.arange(bins + 1) + spare.round().astype(int)
    return edges, np.diff(edges)

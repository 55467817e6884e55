"""Each curve by itself: unaveraged, in blocks and smoothed."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from lcfit.numerics.averaging import smooths
from lcfit.numerics.averaging.contest import FEWEST_POINTS, contest, shares_if_power
from lcfit.numerics.models import PARAMETERS
from lcfit.numerics.ragged import Array, Ragged, batches, ranges
from lcfit.stages.average.average_rows import (
    FIT,
    OMISSION,
    POINT,
    SMOOTHS,
    Averaging,
    Reason,
    by_curve,
    fit_records,
    having,
    omissions,
    reasons,
    records,
)
from lcfit.stages.average.plan import Cohort, Plan, Task

UNAVERAGED, CUT = Averaging("none"), Averaging("cut")

_FEWEST_REDRAWN, _MOST_REDRAWN = 20, 400  # curves
_REDRAWN_SCORES = 200_000
# A crowd of cohorts shares a number of redrawn curves, down to a standard error of 0.05 in each.
_STUDY_REDRAWN, _CROWD_REDRAWN = 40_000, 100
_WEIGHTS = {
    "boxcar": smooths.boxcar_weights,
    "weighted": smooths.triangular_weights,
    "local_linear": lambda width: smooths.local_line_weights(width)[0],
}


class Fitted(NamedTuple):
    """FIT and OMISSION records, and how many points the averages have."""

    fits: Array
    omitted: Array
    points: int


class Averaged(NamedTuple):
    """Some curves, the scores of theirs that are used, and the averages of those."""

    averaging: Averaging
    curves: Array
    scores: Ragged
    series: Ragged


def fit_batch(plan: Plan, batch: Array) -> Fitted:
    """Fit the models to some curves, and to each average within them."""
    parts = (_fit_alike(plan, task, batch[own]) for task, own in plan.alike(batch))
    fits, omitted, points = zip(*parts, strict=True)
    return Fitted(by_curve(FIT, chain(*fits)), by_curve(OMISSION, chain(*omitted)), sum(points))


def _fit_alike(plan: Plan, task: Task, batch: Array) -> tuple[list[Array], list[Array], int]:
    whole = _opening(plan.series, batch, plan.lengths)
    members = batch[plan.cuts[batch] > 0]
    fits = [
        fit_series(plan, task, UNAVERAGED, batch, whole),
        fit_series(plan, task, CUT, members, _opening(plan.series, members, plan.cuts)),
    ]
    beyond = plan.series.offsets[batch + 1] - plan.series.offsets[batch] - whole.lengths
    omitted, points = [omissions(UNAVERAGED, batch, beyond, Reason.BEYOND_CUT)], 0
    for averaging, curves, scores, series in _averages(plan, task, batch):
        fits.append(fit_series(plan, task, averaging, curves, series))
        unfitted = np.where(series.lengths < FEWEST_POINTS, scores.lengths, 0)
        omitted.append(omissions(averaging, curves, unfitted, Reason.TOO_FEW))
        if averaging.method == "block":
            spare = scores.lengths % averaging.width
            omitted.append(omissions(averaging, curves, spare, Reason.PARTIAL_BLOCK))
        points += len(series.values)
    return fits, omitted, points


def fit_series(
    plan: Plan, task: Task, averaging: Averaging, curves: Array, series: Ragged
) -> Array:
    """FIT records for those of these series that are long enough."""
    enough = series.lengths >= FEWEST_POINTS
    if not enough.any():
        return np.empty(0, FIT)
    overlap = averaging.width if averaging.method in SMOOTHS else 1
    series = series if enough.all() else series[enough]
    result = contest(series, plan.models, task.floor, averaging.first_x, overlap)
    return fit_records(averaging, curves[enough], plan.models, result)


def chance_shares(plan: Plan, task: Task, cohorts: list[Cohort]) -> list[float | None]:
    """Each one's `share_if_power`, from a sample of a large cohort or many copies of a small."""
    samples, counts = zip(*(_to_redraw(plan, cohort) for cohort in cohorts), strict=True)
    sizes = np.array([len(sample) for sample in samples])
    found: list[float | None] = []
    scores = [plan.lengths[sample].sum() for sample in samples]
    for some in batches(np.multiply(scores, counts) / sizes.clip(min=1), _REDRAWN_SCORES):
        if not sizes[some].any():
            found += [None] * len(sizes[some])
            continue
        series = _opening(plan.series, np.concatenate(samples[some]), plan.lengths)
        found += shares_if_power(series, sizes[some], np.array(counts[some]), task.floor, plan.seed)
    return found


def _to_redraw(plan: Plan, cohort: Cohort) -> tuple[Array, int]:
    curves = cohort.curves[plan.lengths[cohort.curves] >= FEWEST_POINTS]
    if not len(curves):
        return curves, 0
    affordable = int(_REDRAWN_SCORES / plan.lengths[curves].mean())
    allotted = max(_STUDY_REDRAWN // plan.cohort_count, _CROWD_REDRAWN)
    count = max(min(affordable, allotted, _MOST_REDRAWN), min(len(curves), _FEWEST_REDRAWN))
    return plan.sample(curves, count), count


def asymptotes_of(fits: Array, curves: int) -> Array:
    """For each curve, the fit of the form it favours; NaN where that identifies no asymptote."""
    parameters = list(PARAMETERS)
    found = np.full(curves, np.nan, [(name, "f8") for name in parameters])
    for model, form in (("power3", "power"), ("exponential", "exponential")):
        rows = having(having(UNAVERAGED.rows_of(fits), "model", model), "favours", form)
        rows = rows[rows["asymptote_identified"]]
        found[rows["curve"]] = rows[parameters]
    return found


def batch_points(plan: Plan, batch: Array, asymptotes: Array) -> Array:
    """POINT records of every average within some curves."""
    parts = (points_of(plan, task, batch[own], asymptotes) for task, own in plan.alike(batch))
    return by_curve(POINT, chain(*parts))


def points_of(plan: Plan, task: Task, batch: Array, asymptotes: Array) -> Iterator[Array]:
    """POINT records for each of the task's blocks and smooths."""
    for averaging, curves, scores, series in _averages(plan, task, batch):
        curve, x = np.repeat(curves, series.lengths), ranges(averaging.first_x, series.lengths)
        points = records(POINT, averaging, curve, x=x, value=series.values)
        if averaging.method == "local_linear" and len(points):
            weights = smooths.local_line_weights(averaging.width)[1]
            points["slope"] = smooths.moving_sums(scores, weights).values
            _add_relative_rates(points, asymptotes["u"][curve], asymptotes["a"][curve])
        yield points


def _add_relative_rates(points: Array, levels: Array, scales: Array) -> None:
    """Minus the slope over the height above the asymptote: r if exponential, s/x if a power."""
    height = points["value"] - levels
    approaching = height * np.sign(scales) < 0
    points["relative_rate"] = -points["slope"] / np.where(approaching, height, np.nan)
    points["reason"] = reasons(
        (np.isnan(height), Reason.NO_ASYMPTOTE), (~approaching, Reason.NO_RELATIVE_RATE)
    )


def _averages(plan: Plan, task: Task, batch: Array) -> Iterator[Averaged]:
    scores = _opening(plan.series, batch, plan.lengths)
    chosen = batch[plan.smoothed[batch]]
    smoothed = _opening(plan.series, chosen, plan.lengths)
    for averaging in [*task.blocks, *task.smooths]:
        curves, used = (batch, scores) if averaging.method == "block" else (chosen, smoothed)
        if averaging.width > used.lengths.max(initial=0):  # so its weights are never built
            series = Ragged(np.empty(0), np.zeros_like(used.offsets))
        elif averaging.method == "block":
            series = smooths.block_means(used, averaging.width)
        else:
            series = smooths.moving_sums(used, _WEIGHTS[averaging.method](averaging.width))
        yield Averaged(averaging, curves, used, series)


def _opening(series: Ragged, curves: Array, lengths: Array) -> Ragged:
    """These curves, each cut to its entry in `lengths`."""
    if len(curves) and np.all(np.diff(curves) == 1):
        whole = series[curves[0] : curves[-1] + 1]
        if np.array_equal(whole.lengths, lengths[curves]):
            return whole  # a view
    return series.opening(lengths[curves], curves)

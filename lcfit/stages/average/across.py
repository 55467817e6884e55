"""Means across the people of one task and group, and their fits."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from lcfit.numerics.averaging.contest import FEWEST_POINTS
from lcfit.numerics.averaging.means import arithmetic_mean, geometric_mean
from lcfit.numerics.averaging.smooths import block_means
from lcfit.numerics.ragged import Array, Ragged
from lcfit.stages.average.average_rows import (
    FIT,
    OMISSION,
    POINT,
    Averaging,
    Reason,
    by_curve,
    joined,
    omissions,
    reasons,
    records,
)
from lcfit.stages.average.plan import Cohort, Plan, Task
from lcfit.stages.average.within import CUT, fit_series

ARITHMETIC = Averaging("arithmetic")
GEOMETRIC = Averaging("geometric")
SHIFTED = Averaging("shifted_geometric")


class Means(NamedTuple):
    """POINT, FIT and OMISSION records, and why any kind of mean has no fit."""

    points: Array
    fits: Array
    omitted: Array
    unfitted: dict[Averaging, str]


def kinds_of_mean(task: Task) -> list[Averaging]:
    blocked = [Averaging("block_arithmetic", width, size) for _, width, size in task.blocks]
    return [ARITHMETIC, GEOMETRIC, SHIFTED, *blocked]


def why_no_mean(cohort: Cohort) -> str | None:
    if len(cohort.curves) < 2:
        return "there is only one person"
    if len(cohort.members) < 2 and cohort.times is not None:
        return f"no two people share the trial numbers of their first {cohort.length:,} scores"
    if len(cohort.members) < 2:
        return f"under two people have the {cohort.length:,} scores that average.length asks for"
    return None


def cohort_means(plan: Plan, cohorts: list[tuple[Task, Cohort]], asymptotes: Array) -> list[Means]:
    """Every kind of mean. One with a missing point is not fitted: the rest are a biased sample."""
    found = [_means(plan, task, cohort, asymptotes) for task, cohort in cohorts]
    fits = []
    for task, own in plan.alike(np.array([cohort.curves[0] for _, cohort in cohorts])):
        whole = defaultdict(list)
        for at in np.flatnonzero(own):
            for kind, values in found[at][1].items():
                whole[kind].append((cohorts[at][1], values))
        fits += [_fit(plan, task, kind, whole[kind]) for kind in kinds_of_mean(task) if whole[kind]]
    rows = by_curve(FIT, fits)
    return [
        means._replace(fits=rows.compress(rows["curve"] == cohort.members[0])) if fitted else means
        for (_, cohort), (means, fitted) in zip(cohorts, found, strict=True)
    ]


def _fit(plan: Plan, task: Task, kind: Averaging, means: list[tuple[Cohort, Array]]) -> Array:
    series = Ragged.of(values for _, values in means)
    if times := [cohort.times for cohort, _ in means if cohort.times is not None]:
        series = Ragged(series.values, series.offsets, np.concatenate(times))
    return fit_series(plan, task, kind, np.array([own.members[0] for own, _ in means]), series)


def _means(
    plan: Plan, task: Task, cohort: Cohort, asymptotes: Array
) -> tuple[Means, dict[Averaging, Array]]:
    """The means without their fits, and the values of those that can be fitted."""
    if why := why_no_mean(cohort):
        unfitted = dict.fromkeys(kinds_of_mean(task), why)
        return Means(np.empty(0, POINT), np.empty(0, FIT), np.empty(0, OMISSION), unfitted), {}
    members, length = cohort.members, cohort.length
    mean = arithmetic_mean(plan.series, members, length)
    plain = geometric_mean(plan.series, members, length)
    levels, unknown = asymptotes["u"][members], np.isnan(asymptotes["u"][members])
    side = -1 if np.sum(np.sign(asymptotes["a"][members][~unknown])) > 0 else 1
    shifted = geometric_mean(plan.series, members, length, levels, side)
    omitted = [
        omissions(CUT, members, plan.lengths[members] - length, Reason.BEYOND_CUT),
        omissions(GEOMETRIC, members, plain.unusable, Reason.NOT_POSITIVE),
        omissions(SHIFTED, members, shifted.unusable * unknown, Reason.NO_ASYMPTOTE),
        omissions(SHIFTED, members, shifted.unusable * ~unknown, Reason.PAST_ASYMPTOTE),
    ]
    means = {ARITHMETIC: mean, GEOMETRIC: plain.values, SHIFTED: shifted.values}
    for kind in kinds_of_mean(task)[len(means) :]:
        means[kind] = block_means(Ragged.of([mean]), min(kind.width, length + 1)).values
    causes = {
        GEOMETRIC: (Reason.NOT_POSITIVE, plain.unusable),
        SHIFTED: (Reason.NO_ASYMPTOTE, shifted.unusable * unknown)
        if unknown.any()
        else (Reason.PAST_ASYMPTOTE, shifted.unusable),
    }

    points, whole, unfitted = [], {}, {}
    for kind, values in means.items():
        missing, (cause, unusable) = np.isnan(values), causes.get(kind, causes[GEOMETRIC])
        curve, x = np.full(len(values), members[0]), np.arange(len(values)) + 1
        why_null = reasons((missing, cause))
        points.append(records(POINT, kind, curve, x=x, value=values, reason=why_null))
        if missing.any():
            unfitted[kind] = (
                f"{cause.value} ({np.count_nonzero(unusable):,} of {len(members):,} curves, "
                f"{unusable.sum():,} of their scores), so {missing.sum():,} of the mean's "
                f"{length:,} points are missing"
            )
        elif len(values) < FEWEST_POINTS:
            unfitted[kind] = Reason.TOO_FEW.value
        else:
            whole[kind] = values
    return Means(
        joined(POINT, points), np.empty(0, FIT), joined(OMISSION, omitted), unfitted
    ), whole

"""Where `pool`'s smooth curves are the wrong shape for a task's scores."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy import special

from lcfit.findings.inputs import Inputs
from lcfit.findings.pooled_curves import Cohort, clock_of
from lcfit.numerics.ragged import Array
from lcfit.study.summaries import Row, Unavailable

LEVEL = 0.05
"""The chance of a false alarm in a task, over all its groups."""

TOLERANCE = 0.05
"""No form is exact, and enough people would show it. Curves that leave no more than this share of
the mean curve's variance, net of noise, are kept however sure the miss."""


def misfits(inputs: Inputs, cohorts: list[Cohort]) -> Iterator[Row]:
    """The tasks and groups whose scores stray together from each person's own fitted curve.

    `share` is what those curves leave unexplained of the variance of the block means.
    """
    tests, found = Counter(cohort.ids["task"] for cohort in cohorts), False
    for cohort in cohorts:
        share, chance = lack_of_fit(inputs, cohort)
        chance = min(chance * tests[cohort.ids["task"]], 1.0)
        if share > TOLERANCE and chance <= LEVEL:
            found = True
            yield cohort.ids | {"share": share, "p_value": chance}
    if not found:
        raise Unavailable("the fitted curves follow the mean scores")


def lack_of_fit(inputs: Inputs, cohort: Cohort) -> tuple[float, float]:
    """The unexplained share, and the p-value of an effect of block on the residuals.

    People are the units of a repeated-measures F test, so good and bad days count as noise. One
    learner cannot show those, and is tested only once `select` has ruled them out by a split.
    """
    values, fitted = cohort.scores.values, _fitted(inputs, cohort)
    if cohort.logged:
        values, fitted = np.log(values), np.log(fitted)
    people, width = len(cohort.curves), cohort.blocks + 1
    cell = np.repeat(np.arange(people) * width, cohort.scores.lengths) + cohort.block
    residuals = values - fitted
    sums = [
        np.bincount(cell, weights, people * width).reshape(people, width)[:, :-1]
        for weights in (None, residuals, residuals**2, values)
    ]
    counts, totals, squares, scores = (own[:, sums[0].any(axis=0)] for own in sums)
    if counts.shape[1] < 2:
        return 0.0, 1.0
    # A mean need not lie at the fitted level, which may be a median.
    usual = totals.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True).clip(1)
    misses = (totals - usual * counts) / counts.mean(axis=0)
    miss, sizes = misses.mean(axis=0), counts.sum(axis=0)
    if people > 1:
        noise = misses.var(axis=0, ddof=1) / people
        freedom = _huynh_feldt((misses - miss) * np.sqrt(sizes))
        of_noise = freedom * (people - 1)
    elif cohort.model["curves"] == 1 and _is_split(inputs, cohort.ids["task"]):
        freedom, of_noise = len(miss) - 1, int(sizes.sum()) - len(miss)
        noise = max((squares - totals**2 / counts).sum(), 0) / max(of_noise, 1) / sizes
    else:
        return 0.0, 1.0
    left = np.mean(miss**2 - noise)
    if left <= 0 or not of_noise or not (whole := np.var(scores.sum(axis=0) / sizes)):
        return 0.0, 1.0
    ratio = (sizes @ miss**2) / (sizes @ noise) if noise.any() else np.inf
    share = left / max(whole - noise.mean(), left)
    return float(share), float(special.fdtrc(freedom, of_noise, ratio))


def _huynh_feldt(centred: Array) -> float:
    """How many independent blocks these people × blocks are worth."""
    people, most = centred.shape[0], centred.shape[1] - 1
    products = centred.T @ centred
    if people < 3 or not products.any():
        return 1.0
    plain = np.trace(products) ** 2 / (products**2).sum()  # Greenhouse and Geisser's
    return float(np.clip((people * plain - 2) / max(people - 1 - plain, 1e-9), 1, most))


def _is_split(inputs: Inputs, task: str) -> bool:
    study = inputs.study
    if study.chosen is None or study.settings.select.criterion != "calibrated":
        return False
    return task in study.curves.tasks and bool(study.n_pieces[study.curves.tasks[task]].max() > 1)


def _fitted(inputs: Inputs, cohort: Cohort) -> Array:
    """Each person's own curve, at each of their scores."""
    pooled, model, lengths = inputs.table("pooled"), cohort.model, cohort.scores.lengths
    rows = pooled.curves.tasks[model["task"]].start + cohort.members
    first, last, half = (pooled.column(name)[rows] for name in ("initial", "final", "half_time"))
    clock = clock_of(model)
    pace = clock.pace_of(half / model["step"], clock.span)
    time = np.minimum((cohort.trial - 1) / model["step"], clock.span)
    done = clock.progress(np.repeat(pace, lengths), clock.share(time))
    level = np.repeat(first, lengths) + np.repeat(last - first, lengths) * done
    if cohort.offsets is None:
        return level
    return special.expit(special.logit(level) + cohort.offsets)

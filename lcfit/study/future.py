"""Forecasts of a study's curves, in the user's units."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from lcfit.errors import InputError
from lcfit.numerics.ragged import Array, batches
from lcfit.numerics.selection.outlook import TAIL, Outlook, outlook
from lcfit.numerics.stats.binary import all_0_or_1
from lcfit.parallel import Workers
from lcfit.study.core import learn, sample_of
from lcfit.study.scales import Scale
from lcfit.study.scores import Kept, direction

MOST_ROWS = 50_000_000

_BATCH_SCORES = 1 << 17
_JUDGED_CURVES = 250
_NORMAL_ERRORS = 100  # a normal's quantiles count for this many of a task's own errors


class Future(NamedTuple):
    """Each is [curve, step ahead]."""

    value: Array
    low: Array
    high: Array
    score_low: Array
    score_high: Array
    reached: Array  # the chance that the level has reached `forecast.target` by then


def future_of(kept: Kept, curves: Array, workers: Workers) -> Future:
    """For these fitted curves, in ascending order. All of their tasks' curves are learned from."""
    settings, practice = kept.settings, kept.practice()
    if len(curves) * settings.forecast.ahead > MOST_ROWS:
        raise InputError(
            f"That is {len(curves) * settings.forecast.ahead:,} forecasts, and the limit is "
            f"{MOST_ROWS:,}. Lower --ahead, or take fewer curves with --where."
        )
    batch, names = practice.batch(settings.fit), list(kept.curves.tasks)
    learned = learn(batch, *sample_of(batch, practice.task, settings), workers)
    outliers, lengths, calls, tasks = kept.outliers(), batch.series.lengths, [], []
    asked, judged = np.zeros((2, len(batch)), bool)
    asked[curves] = True
    for task in np.unique(practice.task[curves]):
        span, target = kept.curves.tasks[names[task]], _target(kept, names[task])
        whole = span.start + np.flatnonzero(lengths[span])
        judged[whole[:: 1 + len(whole) // _JUDGED_CURVES]] = True  # whichever are asked for
        own = span.start + np.flatnonzero(asked[span] | judged[span])
        parts = batches(lengths[own] + settings.forecast.ahead, _BATCH_SCORES)
        known = learned.take(slice(task, task + 1))
        for some in (own[part] for part in parts):
            scores = np.r_[practice.series[some].values, outliers[some].values]
            calls.append((batch[some], scores, judged[some], known, settings, target))
        tasks.append((names[task], asked[own], len(parts)))
    found = iter(list(workers.map(outlook, calls, "forecast")))
    futures = [Future(*np.empty((6, 0, settings.forecast.ahead)))]
    for name, wanted, count in tasks:
        joined = Outlook(*map(np.concatenate, zip(*islice(found, count), strict=True)))
        scale = kept.maps[name]
        seen = scale.inverse(practice.series[kept.curves.tasks[name]].values)
        futures.append(Future(*(own[wanted] for own in _in_own_units(joined, scale, seen))))
    return Future(*map(np.concatenate, zip(*futures, strict=True)))


def _target(kept: Kept, task: str) -> Array | None:
    """On the fitted scale, and the side of it that is better."""
    if (target := kept.settings.forecast.target) is None:
        return None
    scale = kept.maps[task]
    if scale.name == "log" and target <= 0:
        raise InputError(f"Scores in the task {task} are all above 0, so --target must be too.")
    side = 1 if scale.name == "normalized" else direction(kept.table, kept.settings)
    return np.r_[scale.forward(np.array([target])), side]


def _in_own_units(found: Outlook, scale: Scale, seen: Array) -> Future:
    """A score's interval takes its tails from the task's own errors, which may be skewed."""
    normal = ndtri(np.array([0.5, TAIL, 1 - TAIL]))
    trust = len(found.errors) / (len(found.errors) + _NORMAL_ERRORS)
    own = np.quantile(found.errors, [0.5, TAIL, 1 - TAIL]) if trust else normal
    middle, *tails = normal + trust * (own - normal)
    doubt = (found.level[..., 2:] - found.level[..., 1:2]) / 2 / normal[2]
    noise = found.spread[..., None]
    scores = found.centre[..., None] + noise * middle + np.hypot(noise, doubt) * (tails - middle)
    level = scale.inverse(found.level)
    pairs = (np.moveaxis(own, 2, 0) for own in (level[..., 1:], scale.inverse(scores)))
    ends = [end(*pair) for pair in pairs for end in (np.minimum, np.maximum)]
    columns = np.stack([level[..., 0], *ends])
    if all_0_or_1(seen.round(9)):
        columns = columns.clip(0, 1)
        columns[3:] = columns[0] > 1 - TAIL, columns[0] > TAIL
    elif seen.min() >= 0:  # a measure that has never been negative cannot be
        columns = columns.clip(min=0)
    return Future(*[*columns, found.reached])

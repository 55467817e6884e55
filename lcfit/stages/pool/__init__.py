"""`pool`: one nonlinear mixed model for each task, and what it says of people and groups."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from lcfit.config import Settings, SettingsLike
from lcfit.errors import InputError
from lcfit.numerics.population.measures import MEASURES
from lcfit.numerics.population.pooling import Frame, frame_of, pool_tasks, why_not
from lcfit.numerics.ragged import Array, Ragged
from lcfit.parallel import Workers, WorkersLike, as_workers
from lcfit.reading import ScoresLike
from lcfit.reading.sources import checked_file
from lcfit.stages.pool import contrasts, pooled_rows
from lcfit.stages.pool.pooled_rows import PooledTask
from lcfit.study.covariates import covariates_of, read_people
from lcfit.study.levelled import levelled
from lcfit.study.scores import check_time, open_scores, skipped
from lcfit.study.summaries import Row, Strata
from lcfit.tables.provenance import Provenance
from lcfit.tables.schema import ONLY_TASK, PooledFacts
from lcfit.tables.table import Table

log = logging.getLogger("lcfit")

_NEEDS = {"multiplicative": "scores above 0", "binomial": "scores that are all 0 or 1"}


def pool(
    scores: ScoresLike,
    settings: SettingsLike = None,
    workers: WorkersLike = None,
    participants: str | Path | None = None,
) -> Table:
    """Each curve's `initial`, `final`, `half_time`, `asymptote` and `rate`, in the user's units.

    Beside the table are `population`, `contrasts` (between groups, between tasks, and on the
    covariates in `participants`), `forms` (power or exponential?), `models` and `skipped`.
    """
    scores, settings = open_scores(scores, settings)
    check_time(scores.provenance.facts["scores"]["uneven_trials"], settings)
    curves, strata = scores.curves, Strata(scores.curves)
    covariates = {}
    if (people := read_people(participants, settings)) is not None:
        covariates = covariates_of(people, curves.keys["participant"], settings.report.covariates)

    series, offsets = scores_to_pool(scores, settings.fit.time == "trial")
    left_out: dict[str, Array] = {}
    spans = {}
    for name, span in curves.tasks.items():
        if why := why_not(series[span]):
            left_out.setdefault(why, np.zeros(len(curves), bool))[span] = True
        else:
            spans[name] = span
    tasks = list(_pooled_tasks(series, offsets, spans, strata, settings, as_workers(workers)))
    del series

    estimates = np.concatenate(
        [np.empty((0, 3, len(MEASURES))), *(task.pooled.estimates for task in tasks)]
    )
    fitted = np.flatnonzero(~np.any([np.zeros(len(curves), bool), *left_out.values()], axis=0))
    wild = np.concatenate([np.empty(0, np.int64), *(task.pooled.wild for task in tasks)])
    columns = pooled_rows.curve_columns(estimates) | {
        "scores": curves.lengths[fitted],
        "wild": wild,
    }
    population: list[Row] = []
    compared: list[Row] = []
    for task in tasks:
        regression = task.regression()
        population += pooled_rows.population(task, regression, strata)
        compared += contrasts.between_groups(task, regression)
        compared += contrasts.on_covariates(task, covariates)
    compared += contrasts.between_tasks(tasks, strata)
    sides = {
        "population": pooled_rows.population_table(population, strata),
        "contrasts": contrasts.table(compared),
        "forms": pooled_rows.forms_table(tasks),
        "models": pooled_rows.models_table(tasks, offsets.keys()),
        "skipped": skipped(scores, left_out),
    }
    for noise, count in Counter(sides["models"]["noise"].to_pylist()).items():
        log.info("Tasks pooled with %s noise: %d.", noise, count)
    if left_out:
        log.info("Curves not pooled: %d (see skipped).", len(curves) - len(fitted))
    provenance = pooled_provenance(scores.provenance, settings, participants)
    return Table.of(curves.table(fitted, columns), provenance, sides)


def scores_to_pool(
    scores: Table, by_trial: bool, tasks: Collection[str] | None = None
) -> tuple[Ragged, dict[str, Array | None]]:
    """Every raw score, `levelled`, and that function's offsets. The model has its own allowance for
    wild scores, so none is cleaned away."""
    times = scores.column("trial").astype(np.float64) if by_trial else None
    values, offsets = levelled(scores, tasks)
    return Ragged(values, scores.curves.offsets, times), offsets


def pooled_provenance(
    scores: Provenance, settings: Settings, participants: str | Path | None
) -> Provenance:
    """That of the table that `pool` would make.

    The clock and the covariates count as content, so that a report may be given other ones.
    """
    facts = PooledFacts(time=settings.fit.time or "count")
    digest = hashlib.sha256(json.dumps([facts, settings.report.covariates]).encode())
    if participants is not None:
        digest.update(checked_file(Path(participants)).read_bytes())
    made = Provenance.derive("pooled", settings, [scores], digest.hexdigest())
    return made.with_facts({"pooled": facts})


def _pooled_tasks(
    series: Ragged,
    offsets: dict[str, Array | None],
    spans: dict[str, slice],
    strata: Strata,
    settings: Settings,
    workers: Workers,
) -> Iterator[PooledTask]:
    groups = [np.unique(strata.group[span], return_inverse=True) for span in spans.values()]
    tasks = [
        (series[span], group, _frame(name, series[span], settings), offsets.get(name))
        for (name, span), (_, group) in zip(spans.items(), groups, strict=True)
    ]
    found = pool_tasks(tasks, settings.pool.model, settings.seed, workers)
    for (name, span), (codes, group), own in zip(spans.items(), groups, found, strict=True):
        names = [strata.groups[code] if code >= 0 else None for code in codes]
        yield PooledTask(name, span, names, group, *own)


def _frame(name: str, series: Ragged, settings: Settings) -> Frame:
    horizon, noise = settings.pool.horizon, settings.pool.noise
    proportions = settings.input.better != "lower"  # times may be under 1 by chance
    frame = frame_of(series, None if horizon == "auto" else horizon, noise, proportions)
    if not frame.kinds:
        where = "this study" if name == ONLY_TASK else f"task {name}"
        raise InputError(
            f"pool.noise is {noise}, which needs {_NEEDS[noise]}, but {where} has others. "
            "Leave the setting out, or leave those scores out with --missing or --where."
        )
    return frame

"""Does averaging distort a study's curves? (Heathcote & Brown, Aggregated Learning Curves.)"""

import logging
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcfit.config import Settings, SettingsLike
from lcfit.numerics.averaging.contest import FEWEST_POINTS
from lcfit.numerics.ragged import Array, Ragged, batches, offsets_of
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike
from lcfit.stages.average import across, rates, safety, tallies, within
from lcfit.stages.average.average_rows import (
    FIT,
    OMISSION,
    POINT,
    Averaging,
    by_curve,
    joined,
    to_arrow,
)
from lcfit.stages.average.plan import Cohort, Plan, Task
from lcfit.study.scores import Kept, as_read, check_time, direction, open_scores, skipped
from lcfit.tables.provenance import Provenance
from lcfit.tables.schema import AveragesFacts
from lcfit.tables.table import Table

log = logging.getLogger("lcfit")

_BATCH_SCORES = 1 << 18
_BATCH_RECORDS = 1 << 16
_COHORT_SCORES = 1 << 13  # what a cohort costs, beyond its own scores


class _Findings(NamedTuple):
    """All that is found about one cohort. `fits` has its FIT records by kind of averaging."""

    means: across.Means
    fits: dict[Averaging, Array]
    rows: dict[str, list[tallies.Row]]
    plotted: dict[str, Array]


def average(
    scores: ScoresLike, settings: SettingsLike = None, workers: WorkersLike = None
) -> Table:
    """Average raw values across people and within curves, and test whether that distorts them.

    The table has a row for each point of an averaged curve. Beside it are `linearity` (is it safe
    to average?), `summary` (power or exponential?), `fits`, `spread`, `block_bias`, `mean_curve`,
    `against_mean`, `relative_rates`, `omitted` and `skipped`.
    """
    scores, settings = open_scores(scores, settings)
    workers = as_workers(workers).local()
    lower_is_better = direction(scores, settings) < 0
    plan = Plan(scores.curves, _series(scores, settings), lower_is_better, settings)

    parts = batches(plan.lengths, _BATCH_SCORES)
    calls = [(plan, np.arange(part.start, part.stop)) for part in parts]
    fits, omitted, points = zip(*workers.map(within.fit_batch, calls, "Averaging"), strict=True)
    own_fits = joined(FIT, fits)
    del fits
    asymptotes = within.asymptotes_of(own_fits, len(plan.curves))
    own_rows = offsets_of(np.bincount(own_fits["curve"], minlength=len(plan.curves)))
    person = plan.strata.person
    cohorts = [(task, cohort) for task in plan.tasks for cohort in task.cohorts]
    costs = [plan.lengths[cohort.curves].sum() + _COHORT_SCORES for _, cohort in cohorts]
    tests = [
        (plan, cohorts[some], Ragged(own_fits, own_rows), asymptotes, person)
        for some in batches(costs, _BATCH_SCORES)
    ]
    examined, traced = zip(*workers.map(_examine_each, tests, "Testing linearity"), strict=True)
    found = list(chain(*examined))
    remaining = iter(found)
    means = [[next(remaining).means for _ in task.cohorts] for task in plan.tasks]
    stops = np.array([task.curves.stop for task in plan.tasks])

    def with_means(rows: Array, part: slice, field: str) -> Array:
        """These curves' records, with each task's means after its last curve."""
        first, last = np.searchsorted(stops, [part.start, part.stop], "right")
        *own, rest = np.split(rows, np.searchsorted(rows["curve"], stops[first:last]))
        tasks = [
            (one, *(getattr(mean, field) for mean in task_means))
            for one, task_means in zip(own, means[first:last], strict=True)
        ]
        return joined(rows.dtype, [*chain(*tasks), rest]) if tasks else rows

    def reader(columns: list[str]) -> Iterator[pa.Table]:
        """Averages within curves far outnumber their fits, so they are made when read."""
        for part, call in zip(parts, calls, strict=True):
            rows = within.batch_points(*call, asymptotes)
            yield to_arrow(plan.curves, with_means(rows, part, "points"))

    def fits_reader(columns: list[str]) -> Iterator[pa.Table]:
        for part in parts:
            rows = own_fits[own_rows[part.start] : own_rows[part.stop]]
            yield from _in_batches(plan, with_means(rows, part, "fits"))

    omissions = by_curve(OMISSION, [*omitted, *(one.means.omitted for one in found)])
    plotted = {
        name: to_arrow(plan.curves, by_curve(rows.dtype, [f.plotted[name] for f in found]), False)
        for name, rows in found[0].plotted.items()
    }
    plotted["mean_curve"] = plotted["mean_curve"].drop_columns("participant")
    sides = {
        **_cohort_tables(plan, found, person),
        **plotted,
        "relative_rates": to_arrow(
            plan.curves, by_curve(rates.RELATIVE_RATE, chain(*traced)), False
        ),
        "omitted": to_arrow(plan.curves, omissions, across=False),
        "skipped": skipped(scores, _left_out(plan)),
    }
    facts = AveragesFacts(
        curves=len(plan.curves),
        smoothed_curves=int(plan.smoothed.sum()),
        time="count" if plan.series.times is None else "trial",
    )
    chosen = facts["time"] if _uneven(scores) else ""  # only there does fit.time shape this table
    provenance = Provenance.derive("averages", settings, [scores.provenance], chosen)
    provenance = provenance.with_facts({"averages": facts})
    _announce(plan, sides)
    rows = sum(points) + sum(len(one.means.points) for one in found)
    fit_rows = len(own_fits) + sum(len(one.means.fits) for one in found)
    all_fits = Table(provenance, _schema(plan, FIT), fit_rows, fits_reader)
    return Table(provenance, _schema(plan, POINT), rows, reader, {"fits": all_fits, **sides})


def _schema(plan: Plan, dtype: np.dtype) -> pa.Schema:
    return to_arrow(plan.curves, np.empty(0, dtype)).schema


def _in_batches(plan: Plan, rows: Array) -> Iterator[pa.Table]:
    for first in range(0, len(rows), _BATCH_RECORDS):
        yield to_arrow(plan.curves, rows[first : first + _BATCH_RECORDS])


def _uneven(scores: Table) -> bool:
    return scores.provenance.facts["scores"]["uneven_trials"]


def _series(scores: Table, settings: Settings) -> Ragged:
    """The raw values. Counting very uneven trials 1, 2, 3... makes a power look exponential."""
    offsets, times = scores.curves.offsets, None
    check_time(_uneven(scores), settings)
    if _uneven(scores) and settings.fit.time == "trial":
        times = Kept(as_read(scores), settings).series("raw").times
    return Ragged(scores.column("raw"), offsets, times)


def _examine_each(
    plan: Plan, cohorts: list[tuple[Task, Cohort]], fits: Ragged, asymptotes: Array, person: Array
) -> tuple[list[_Findings], list[Array]]:
    """With RELATIVE_RATE records. `fits` has each curve's FIT records."""
    found, all_means = [], across.cohort_means(plan, cohorts, asymptotes)
    chances: dict[int, float | None] = {}
    traced = []
    for task, alike in plan.alike(np.array([cohort.curves[0] for _, cohort in cohorts])):
        places = np.flatnonzero(alike).tolist()
        some = [cohorts[at][1] for at in places]
        chances |= zip(places, within.chance_shares(plan, task, some), strict=True)
        traced.append(rates.relative_rates(plan, task, some, asymptotes))
    for at, ((task, cohort), means) in enumerate(zip(cohorts, all_means, strict=True)):
        own = fits[task.curves if len(task.cohorts) == 1 else cohort.curves].values
        found.append(_examine(plan, task, cohort, own, means, chances[at], person))
    return found, traced


def _examine(
    plan: Plan,
    task: Task,
    cohort: Cohort,
    own: Array,
    means: across.Means,
    chance: float | None,
    person: Array,
) -> _Findings:
    cut = [within.CUT] if plan.cuts[cohort.curves].any() else []
    fits = {
        kind: kind.rows_of(own) for kind in [within.UNAVERAGED, *cut, *task.blocks, *task.smooths]
    }
    fits |= {kind: kind.rows_of(means.fits) for kind in across.kinds_of_mean(task)}
    typical = fits[across.ARITHMETIC if len(cohort.curves) > 1 else within.UNAVERAGED]
    rows = {
        "linearity": [safety.verdict(plan, cohort)],
        "summary": tallies.compare(cohort.ids, fits, means.unfitted, plan.models, person, chance),
        "spread": [tallies.spread(task, cohort, fits[within.UNAVERAGED])],
        "block_bias": list(tallies.block_bias(task, cohort, typical)),
    }
    mean = across.ARITHMETIC.rows_of(means.points)["value"]
    plotted = {
        "mean_curve": tallies.mean_curve(cohort, means),
        "against_mean": safety.against_mean(plan, cohort, mean),
    }
    return _Findings(means, fits, rows, plotted)


def _cohort_tables(plan: Plan, found: list[_Findings], person: Array) -> dict[str, pa.Table]:
    """The tables with a few rows for each cohort. The summary ends with all cohorts together."""
    ids = dict.fromkeys(plan.curves.keys.column_names[1:], pa.string())
    schemas = {
        "linearity": safety.LINEARITY,
        "summary": tallies.SUMMARY,
        "spread": tallies.SPREAD,
        "block_bias": tallies.BLOCK_BIAS,
    }
    rows = {name: [row for one in found for row in one.rows[name]] for name in schemas}
    if len(found) > 1:
        known = [row for row in rows["summary"] if row.get("share_if_power") is not None]
        shares, counts = ([row[name] for row in known] for name in ("share_if_power", "curves"))
        chance = float(np.average(shares, weights=counts)) if known else None
        rows["summary"] += tallies.compare({}, _pooled(found), {}, plan.models, person, chance)
    return {
        name: pa.Table.from_pylist(rows[name], pa.schema(ids | columns))
        for name, columns in schemas.items()
    }


def _pooled(found: list[_Findings]) -> dict[Averaging, Array]:
    """Every cohort's fits by method and size, since an automatic width differs between tasks."""
    parts = defaultdict(list)
    any_cut = any(within.CUT in one.fits for one in found)
    for one in found:
        for kind, fitted in one.fits.items():
            parts[kind._replace(width=0)].append(fitted)
        if any_cut and within.CUT not in one.fits and len(one.means.points):
            parts[within.CUT].append(one.fits[within.UNAVERAGED])
    return {kind: joined(FIT, fitted) for kind, fitted in parts.items()}


def _left_out(plan: Plan) -> dict[str, Array]:
    short, apart = np.zeros((2, len(plan.curves)), bool)
    lengths = plan.series.lengths
    for task in plan.tasks:
        for cohort in task.cohorts:
            short[cohort.curves] = lengths[cohort.curves] < cohort.length
            apart[cohort.curves] = True
            apart[cohort.members] = False
    unfitted = plan.lengths < FEWEST_POINTS
    too_few = f"under {FEWEST_POINTS} scores, too few to fit"
    dropped = "shorter than the cut, so left out of means across people"
    return {
        f"{too_few}; {dropped}": unfitted & short,
        too_few: unfitted,
        dropped: short,
        "trial numbers unlike most people's, so left out of means across people": apart,
    }


def _announce(plan: Plan, sides: dict[str, pa.Table]) -> None:
    verdicts = sides["linearity"]["safe_to_average"].to_pylist()
    log.info(
        "Averaging across people, by task and group: %d safe, %d unsafe, %d that cannot be told.",
        *map(verdicts.count, (True, False, None)),
    )
    if len(sides["skipped"]):
        log.info(
            "Curves left out of the means or the fits: %d (see skipped).", len(sides["skipped"])
        )
    if not plan.smoothed.all() and any(task.smooths for task in plan.tasks):
        log.info(
            "Smoothed a sample of %d of %d curves. For all: --set average.smoothed_scores=all",
            plan.smoothed.sum(),
            len(plan.smoothed),
        )

"""Describe each transition, and set the study's transitions beside two controls."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from lcfit.config import SettingsLike
from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.stats.leads import centred_excess, lead, trials_to_surpass
from lcfit.parallel import Workers, WorkersLike, as_workers
from lcfit.reading import ScoresLike
from lcfit.stages.transitions import controls
from lcfit.stages.transitions.breaks import breaks
from lcfit.stages.transitions.causes import Coincidences, shared_changes
from lcfit.study.fitted import Study
from lcfit.study.pieces import trial_bounds
from lcfit.study.scores import open_scores, skipped
from lcfit.study.summaries import Measure, Row, Summaries, Unavailable, gap_between
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table, TableLike, as_table

GAIN_LAGS = (25, 50, 75, 100)
SURPASS_WITHIN = 50
"""The headline share is of new pieces that lead within this many trials."""

_PROFILE_RADIUS = 50
_SPAN_RADIUS = 5
_QUARTILES = (1, 2, 3, 4)
_DAY = np.timedelta64(1, "D")


def transitions(
    scores: ScoresLike,
    pieces: TableLike,
    settings: SettingsLike = None,
    workers: WorkersLike = None,
) -> Table:
    """A row for each transition. Jumps and gains are positive where performance rose.

    Beside it: `durations` (a row for each piece), `skipped` and, where the data allow them,
    `controls`, `profile`, `breaks`, `coincidences` and `shared`. The facts say why any is missing.
    """
    chosen = as_table(pieces, "pieces")
    table, settings = open_scores(scores, settings, chosen)
    study = Study(table, chosen, settings)
    count = len(study.curves)
    observed = _Arm(study, study.series, study.pieces, np.arange(count), np.ones(count))
    rows, durations, coincidences = _describe(observed)
    arms = _Controls(study, as_workers(workers))

    found = Summaries({"durations": durations})
    found.add("controls", _headlines, observed, arms)
    found.add("profile", _profile, observed, arms, rows["span_days"].to_numpy())
    found.add("breaks", breaks, study)
    found.add("coincidences", coincidences.rows)
    found.add("shared", shared_changes, study)
    found.tables["skipped"] = skipped(
        table,
        {
            "not fitted": study.n_pieces == 0,
            "no room for two pieces": study.most_pieces == 1,
            "one piece fits, so there is no transition": study.n_pieces == 1,
        },
    )
    provenance = Provenance.derive("transitions", settings, [table.provenance, chosen.provenance])
    provenance = provenance.with_facts(
        {"transitions": {"unit": study.unit, "missing": found.missing}}
    )
    return Table.of(rows, provenance, found.tables)


@dataclass(frozen=True)
class _Arm:
    """Real or control curves and their pieces. Each stands for `weight` of the study's `curve`."""

    study: Study
    series: Ragged
    pieces: Array
    curve: Array
    weight: Array

    @cached_property
    def later(self) -> Array:
        return np.flatnonzero(self.pieces["piece"] > 1)

    @cached_property
    def owner(self) -> Array:
        """Each transition's curve in `series`."""
        return self.pieces["curve"][self.later]

    @cached_property
    def firsts(self) -> Array:
        """Where each piece starts in `series.values`."""
        return self.series.offsets[self.pieces["curve"]] + self.pieces["start"]

    @cached_property
    def changes(self) -> dict[str, Array]:
        """The jump, the gains and the trials to surpass, of each transition."""
        time = self.firsts if self.series.times is None else self.series.times[self.firsts]
        pair = self.pieces[self.later - 1], self.pieces[self.later]
        elapsed = time[self.later] - time[self.later - 1]
        sign = self.study.signs[self.curve[self.owner]]
        surpass = trials_to_surpass(*pair, elapsed, sign)
        return {
            "jump": sign * lead(*pair, elapsed, 0),
            "trials_to_surpass": np.where(surpass < 0, np.nan, surpass),
            **{f"gain_{lag}": sign * lead(*pair, elapsed, lag) for lag in GAIN_LAGS},
        }

    def headlines(self) -> dict[str, Measure]:
        def count(which: Array | None = None) -> Array:
            return np.bincount(self.owner, which, len(self.curve))

        surpassed = self.changes["trials_to_surpass"] <= SURPASS_WITHIN
        return {
            "share_split": Measure(count() > 0, self.study.most_pieces[self.curve] > 1, True),
            "share_drops": Measure(count(self.changes["jump"] < 0), count(), True),
            "share_surpassing": Measure(count(surpassed), count(), True),
        }

    def excess(self, subsets: list[Array], radius: int) -> dict[tuple, tuple[Array, Array]]:
        """For each stratum's ids, the mean centred window of each mask over the transitions (NaN
        for none), and how many it rests on. Windows are matched within a task and group."""
        study, piece_curve = self.study, self.curve[self.pieces["curve"]]
        cell = study.strata.cell[piece_curve]
        order = np.argsort(cell, kind="stable")
        cells = np.split(order, np.flatnonzero(np.diff(cell[order])) + 1)
        masks = np.zeros((len(subsets), len(self.pieces)), bool)
        masks[:, self.later] = subsets
        totals = np.zeros((len(cells), len(subsets), 2 * radius))
        counts = np.zeros((len(cells), len(subsets)), np.int64)
        for at, members in enumerate(cells):
            pieces = self.pieces[members]
            totals[at], counts[at] = centred_excess(
                self.series.values,
                self.series.offsets[pieces["curve"]],
                pieces,
                [np.flatnonzero(mask[members]) for mask in masks],
                radius,
            )
        example = self.pieces["curve"][[members[0] for members in cells]]
        weight, curve = self.weight[example], self.curve[example]
        totals -= totals[..., :radius].mean(axis=-1, keepdims=True)
        totals *= (weight * study.signs[curve] * study.to_unit[curve])[:, None, None]
        means = {}
        for ids, rows in study.strata.split(curve):
            sizes = weight[rows] @ counts[rows]
            mean = totals[rows].sum(axis=0) / np.where(sizes > 0, sizes, np.nan)[:, None]
            means[tuple(ids.items())] = mean, counts[rows].sum(axis=0)
        return means


@dataclass(frozen=True)
class _Controls:
    """The two controls, each simulated and fitted when it is first needed."""

    study: Study
    workers: Workers

    @property
    def size(self) -> int:
        return self.study.settings.transitions.control_curves

    @cached_property
    def smooth(self) -> _Arm:
        return self._arm(controls.smooth_curves, self.size, 0)

    @cached_property
    def shuffled(self) -> _Arm:
        # Its curves are far more often split, so fewer give as many transitions.
        return self._arm(controls.shuffled_curves, (self.size + 1) // 2, 1)

    def _arm(self, simulate: Callable[..., Ragged], most: int, stream: int) -> _Arm:
        random = np.random.default_rng([self.study.settings.seed, stream])
        sample = controls.draw_sample(self.study, most, random)
        series = simulate(self.study, sample.curve, random)
        pieces = controls.refit(self.study, sample, series, self.workers)
        return _Arm(self.study, series, pieces, sample.curve, sample.weight)


def _describe(observed: _Arm) -> tuple[pa.Table, pa.Table, Coincidences]:
    """The transitions table, the durations table, and what else changes at transitions."""
    study, pieces, later = observed.study, observed.pieces, observed.later
    lengths = pieces["stop"] - pieces["start"]
    when = study.timestamps()
    first, trial = observed.firsts[later], study.table.column("first_trial")

    before, after = (lengths[own].clip(max=_SPAN_RADIUS) for own in (later - 1, later))

    def days(start: Array, end: Array) -> pa.Array:
        return pa.array((when[end] - when[start]) / _DAY, from_pandas=True)

    ends = study.table.to_arrow(["start_low", "start_high"]).take(later).columns
    bounds = np.column_stack([end.to_numpy() for end in ends]) - 1
    opening = evaluate(pieces[later], 1.0)
    extended = opening - observed.changes["jump"] * study.signs[observed.owner]
    new, old = (study.kept.in_own_units(observed.owner, level) for level in (opening, extended))
    changes = {name: pa.array(v, from_pandas=True) for name, v in observed.changes.items()}
    coincidences = Coincidences(study, later, bounds)
    columns = {
        "piece": pieces["piece"][later],
        "position": pieces["start"][later] + 1,
        "trial": trial[later],
        "timestamp": pa.array(when[first], from_pandas=True),
        **changes,
        "trials_to_surpass": changes["trials_to_surpass"].cast(pa.int64()),
        "gap_days": days(first - 1, first),
        "span_days": days(first - before, first + after - 1),
        "trials_before": study.durations[later - 1],
        "trials_after": study.durations[later],
        "noise_sigma": study.per_curve("noise_sigma")[observed.owner],
        **trial_bounds(pieces[later], bounds, study.kept.column("trial"), study.curves.offsets),
        "jump_raw": np.abs(new - old) * np.sign(observed.changes["jump"]),
        "coincides_with": coincidences.column(),
    }
    durations = {
        "n_pieces": pieces["n_pieces"],
        "piece": pieces["piece"],
        "trials": study.durations,
        "days": days(observed.firsts, observed.firsts + lengths - 1),
    }
    table = study.curves.table
    return table(observed.owner, columns), table(pieces["curve"], durations), coincidences


def _headlines(observed: _Arm, arms: _Controls) -> Iterator[Row]:
    """The three headline shares in the study and among smooth curves, and their differences."""
    strata = observed.study.strata
    observed.study.splittable()

    def key(row: Row) -> tuple:
        return row["task"], row.get("group"), row["measure"]

    real = list(strata.estimates(observed.headlines(), labels={"source": "observed"}))
    yield from real
    if arms.size:
        by_key, sample = {key(row): row for row in real}, (arms.smooth.curve, arms.smooth.weight)
        for row in strata.estimates(arms.smooth.headlines(), sample, labels={"source": "smooth"}):
            yield row
            if own := by_key.get(key(row)):
                yield row | gap_between(own, row) | {"source": "difference", "n": None}


def _profile(observed: _Arm, arms: _Controls, spans: Array) -> Iterator[Row]:
    """Fig. 2a: the mean curve about a transition, overall and by quartile of `spans`."""
    study = observed.study
    study.later()
    every = [observed, *([arms.shuffled, arms.smooth] if arms.size else [])]
    split = np.concatenate([arm.pieces[arm.pieces["n_pieces"] > 1] for arm in every])
    # Outliers count towards a window, so a piece may have fewer scores than one.
    shortest = int((split["stop"] - split["start"]).min())
    radius = min(study.settings.fit.min_window, _PROFILE_RADIUS, shortest)
    subsets = {None: np.ones(len(spans), bool)} | _quartiles(spans)
    real = observed.excess(list(subsets.values()), radius)
    if not any(counts[0] for _, counts in real.values()):
        raise Unavailable("no other curve of the task is free of transitions at the same position")
    shuffled = smooth = dict[tuple, tuple[Array, Array]]()
    if arms.size:
        shuffled, smooth = (
            arm.excess([np.ones(len(arm.later), bool)], radius)
            for arm in (arms.shuffled, arms.smooth)
        )
    nothing = np.full((1, 2 * radius), np.nan), None
    for ids, (means, counts) in real.items():
        control = shuffled.get(ids, nothing)[0][0]
        for quartile, mean, count in zip(subsets, means, counts.tolist(), strict=True):
            if count:
                yield dict(ids) | {
                    "quartile": quartile,
                    "transitions": count,
                    "offset": np.arange(-radius, radius),
                    "observed": mean,
                    "shuffled": control,
                    "smooth": smooth.get(ids, nothing)[0][0],
                    "value": mean - control,
                }


def _quartiles(spans: Array) -> dict[int | None, Array]:
    """Masks over the transitions; none without times. Equal spans stay together."""
    timed = ~np.isnan(spans)
    if np.count_nonzero(timed) < len(_QUARTILES):
        return {}
    quartile = np.searchsorted(np.quantile(spans[timed], [0.25, 0.5, 0.75]), spans) + 1
    return {number: timed & (quartile == number) for number in _QUARTILES}

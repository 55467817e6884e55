"""Single curves with their fits, for the plots and the page's look-up."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.study.fitted import Study

_MANY_PIECES = 4
_LONG_GAP = 10  # scores
_VISIBLE_GAP = 0.03  # of a curve's span


@dataclass(frozen=True)
class Trace:
    """One curve. `trial`, `value` (on `scale`) and the two masks have an element for each score."""

    participant: str
    task: str
    scale: str
    trial: Array
    value: Array
    kept: Array
    outlier: Array
    pieces: list[tuple[Array, Array]]
    """Each piece's trials and fitted values; none for a curve that was not fitted."""
    intervals: Array
    """For each transition, the first and last trial of its 95% interval."""
    p_value: float | None
    long_gap: float
    """A fitted line breaks at a longer step in trial: the fit's own time stood still there."""
    group: str | None = None


def traces(study: Study, curve: Array) -> Iterator[Trace]:
    """These curves, in the order given. The table is read once, whatever their number."""
    table = study.kept.table
    ordered = np.unique(curve)
    lengths = table.curves.lengths[ordered]
    wanted = np.zeros(len(table), bool)
    wanted[ranges(table.curves.offsets[ordered], lengths)] = True
    trial, offsets = table.column("trial", wanted), offsets_of(lengths)
    values = table.column("raw", wanted)
    kept, outlier = np.ones(len(trial), bool), np.zeros(len(trial), bool)
    if study.kept.mask is not None:
        kept = study.kept.mask[wanted]
        outlier = table.column("outlier_probability", wanted) > study.settings.clean.threshold

    rows, bounds, p_values = np.zeros(0, int), np.zeros((0, 2)), np.full(len(study.curves), np.nan)
    fitted, starts, counts = np.zeros(0), rows, np.zeros(len(ordered), int)
    if study.chosen is not None:
        rows, counts = study.pieces_of(ordered), study.n_pieces[ordered]
        pieces = study.pieces[rows]
        p_values = np.where(study.most_pieces > 1, study.per_curve("p_value"), np.nan)
        pieces["curve"] = np.repeat(np.arange(len(ordered)), counts)
        times = study.series[ordered].times if study.settings.fit.time == "trial" else None
        clock = Ragged(trial[kept], offsets_of(study.curves.lengths[ordered]), times)
        fitted, starts = predictions(pieces, clock), offsets_of(pieces["stop"] - pieces["start"])
        if study.kept.taken_out is not None:  # the line is to pass through the scores as they are
            fitted += study.kept.taken_out[
                ranges(study.curves.offsets[ordered], clock.lengths * (counts > 0))
            ]
        ends = study.table.to_arrow(["start_low", "start_high"]).take(rows).columns
        bounds = np.column_stack([end.to_numpy() for end in ends]) - 1

    firsts = offsets_of(counts)
    places = np.searchsorted(ordered, curve).tolist()
    for at, ids in zip(places, study.curves.keys.take(curve).to_pylist(), strict=True):
        own = slice(offsets[at], offsets[at + 1])
        drawn = study.kept.maps[ids["task"]].inverse
        used, edges = trial[own][kept[own]], starts[firsts[at] : firsts[at + 1] + 1]
        limits, p_value = bounds[firsts[at] + 1 : firsts[at + 1]], p_values[ordered[at]]
        span = float(trial[own][-1] - trial[own][0])
        gap = span * max(_VISIBLE_GAP, _LONG_GAP / lengths[at])
        yield Trace(
            **ids,
            scale="raw",
            trial=trial[own],
            value=values[own],
            kept=kept[own],
            outlier=outlier[own],
            pieces=[
                (used[start - edges[0] : stop - edges[0]], drawn(fitted[start:stop]))
                for start, stop in pairwise(edges)
            ],
            intervals=used[limits.astype(int)],
            p_value=None if np.isnan(p_value) else float(p_value),
            long_gap=span if study.settings.fit.time == "trial" else gap,
        )


def examples(study: Study, count: int, among: Array | None = None) -> Array:
    """A seeded sample that takes turns among the numbers of pieces, and within those among tasks.

    It comes in order of the number of pieces, and favours no curve for how well it fits, though
    curves too short to split are taken last.
    """
    random = np.random.default_rng(study.settings.seed)
    pieces, late = np.zeros(len(study.curves), int), study.curves.lengths == 0
    if study.chosen is not None:
        pieces, late = study.n_pieces, 2 - np.minimum(study.most_pieces, 2)
    curve = np.arange(len(pieces)) if among is None else among
    kind, late = np.minimum(pieces[curve], _MANY_PIECES), late[curve]
    cell = kind * len(study.curves.tasks) + study.strata.task[curve]
    turn = _rank_within(cell, late + random.random(len(cell)))
    turn = _rank_within(kind, late * len(cell) + turn + random.random(len(cell)))
    chosen = curve[np.lexsort([kind, turn, late])[:count]]
    return chosen[np.lexsort([chosen, pieces[chosen]])]


def _rank_within(label: Array, key: Array) -> Array:
    """How many elements with the same label have a smaller key."""
    ranks = np.empty(len(label), int)
    ranks[np.lexsort([key, label])] = ranges(0, np.bincount(label))
    return ranks


def by_chance(study: Study, most_curves: int, most_scores: int) -> Array:
    """The curves of participants in a seeded random order, up to either limit."""
    person = study.strata.person
    order = np.random.default_rng(study.settings.seed).permutation(person.max() + 1)
    curve = np.argsort(order[person], kind="stable")[:most_curves]
    return curve[np.cumsum(study.kept.table.curves.lengths[curve]) <= most_scores]

"""Which curves to show."""

import numpy as np

from lcfit.numerics.ragged import Array, ranges
from lcfit.study.fitted import Study
from lcfit.study.summaries import Row

_MANY_PIECES = 4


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


def named(study: Study, rows: list[Row]) -> Array:
    """The curves of these rows' `participant` and `task`."""
    people, found = study.curves.keys["participant"], []
    for row in rows:
        own = study.curves.tasks[row["task"]]
        found.append(people.index(row["participant"], own.start, own.stop).as_py())
    return np.array(found, np.int64)


def by_chance(study: Study, most_curves: int, most_scores: int) -> Array:
    """The curves of participants in a seeded random order, up to either limit."""
    person = study.strata.person
    order = np.random.default_rng(study.settings.seed).permutation(person.max() + 1)
    curve = np.argsort(order[person], kind="stable")[:most_curves]
    return curve[np.cumsum(study.kept.table.curves.lengths[curve]) <= most_scores]

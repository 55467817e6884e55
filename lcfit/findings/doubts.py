"""Each curve's transitions within the common stretch, and how unsure the model is of them."""

from contextlib import suppress

import numpy as np

from lcfit.findings.inputs import Inputs
from lcfit.findings.stretches import common_ends
from lcfit.numerics.ragged import Array, batches, offsets_of, sums
from lcfit.study.summaries import Measure, Unavailable

_BATCH_PLACES = 1 << 16


def transition_measures(inputs: Inputs) -> dict[str, Measure]:
    """How many transitions a curve has, and how long its first piece lasts.

    Only transitions that every compared curve had room for count.
    """
    study, pieces = inputs.study, inputs.study.pieces
    ends = common_ends(study.lengths * (study.most_pieces > 1), study.curves.tasks)
    latest = ends - study.settings.fit.min_window
    counts = study.total((pieces["piece"] > 1) & (pieces["start"] <= latest[pieces["curve"]]))
    first = study.total((pieces["piece"] == 1) * study.durations) * (counts > 0)
    doubts: tuple[Array | None, Array | None] = None, None
    with suppress(Unavailable):
        doubts = _squared_errors(inputs, counts, latest)
    return {
        "transitions": Measure(counts, ends > 0, doubts=doubts[0]),
        "first_piece": Measure(first, counts > 0, doubts=doubts[1]),
    }


def _squared_errors(inputs: Inputs, counts: Array, latest: Array) -> tuple[Array, Array]:
    """What the posterior expects of each curve's two values, from its chance at each place."""
    study, places = inputs.study, inputs.side("pieces", "places")
    by_trial = study.settings.fit.time == "trial"
    starts = study.table.column("first_trial" if by_trial else "start")
    chosen = study.total((study.pieces["piece"] == 2) * starts)
    probability, position = places.column("probability"), places.column("position")
    when = places.column("trial") if by_trial else position
    expected, of_first = np.zeros((2, len(counts)))
    owners, lengths = study.curves.locate(places.curves), places.curves.lengths
    for part in batches(lengths, _BATCH_PLACES):
        rows, curve, sizes = places.curves.rows(part), owners[part], lengths[part]
        edges = offsets_of(sizes)
        chances = probability[rows] * (position[rows] - 1 <= latest[curve].repeat(sizes))
        expected[curve] = sums(chances, edges)
        # The first transition is the first whole one's worth of chance.
        before = np.cumsum(chances, dtype=np.float64) - chances
        first = np.minimum(chances, (1 - before + before[edges[:-1]].repeat(sizes)).clip(min=0))
        misses, total = when[rows] - chosen[curve].repeat(sizes), sums(first, edges)
        of_first[curve] = sums(first * misses**2, edges) / np.where(total > 0, total, 1)
    # A whole number with this mean has at least this variance.
    return (counts - expected) ** 2 + expected % 1 * (1 - expected % 1), of_first

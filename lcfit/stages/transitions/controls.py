"""Simulated curves that go through the study's own fit and selection."""

import math
from typing import NamedTuple

import numpy as np

from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.numerics.selection.survey import binary_curves
from lcfit.numerics.stats.variance import steps
from lcfit.parallel import Workers
from lcfit.study.core import Practice, analyse, given_sigmas
from lcfit.study.fitted import Study

NOISE_BLOCK = 10
"""Residuals are drawn in runs of this many, which keeps their short-range correlation."""
MAX_LENGTH = 2000
"""A control curve is cut here: the search's cost grows with the square of the length."""

_FULL_SIZE_LENGTH = 500  # longer curves make for a smaller control...
_FEWEST_LONG = 0.06  # ...down to this share of its full size
_FEWEST_SMALL = 0.5  # a small study is repeated up to this share


class Sample(NamedTuple):
    """For each control curve: the study's curve behind it, how many of the study's it stands for,
    and which repeat of its task it is in. In order of task, then repeat."""

    curve: Array
    weight: Array
    repeat: Array


def draw_sample(study: Study, most: int, random: np.random.Generator) -> Sample:
    """Up to about `most` curves: equally many from each task and group, to give each a control.

    Where there are more tasks and groups than that, a random few of them give one curve each.
    """
    eligible = study.splittable()
    cost = np.mean((np.minimum(study.lengths[eligible], MAX_LENGTH) / _FULL_SIZE_LENGTH) ** 2)
    affordable = most * np.clip(1 / cost, _FEWEST_LONG, 1)
    wanted = math.ceil(min(max(len(eligible), most * _FEWEST_SMALL), affordable))
    shuffled = eligible[np.lexsort([random.random(len(eligible)), study.strata.cell[eligible]])]
    _, firsts, sizes = np.unique(study.strata.cell[shuffled], return_index=True, return_counts=True)
    cells = random.permutation(len(sizes))[:wanted]
    firsts, sizes, each = firsts[cells], sizes[cells], math.ceil(wanted / len(cells))
    repeat, member = np.divmod(np.arange(each), sizes[:, None])
    curve, repeat = shuffled[firsts[:, None] + member].ravel(), repeat.ravel()
    order = np.lexsort([curve, repeat, study.strata.task[curve]])
    return Sample(curve[order], np.repeat(sizes / each, each)[order], repeat[order])


def smooth_curves(study: Study, curve: Array, random: np.random.Generator) -> Ragged:
    """Each curve's best single piece, plus its own noise."""
    levels = predictions(study.one_piece(curve, Workers(1)), study.series)
    return _with_noise(study, curve, levels, study.series[curve].times, random)


def shuffled_curves(study: Study, curve: Array, random: np.random.Generator) -> Ragged:
    """Each curve's pieces in random order, joined so that they meet, plus its own noise."""
    pieces = study.pieces[study.pieces_of(curve)]
    owner = np.repeat(np.arange(len(curve)), study.n_pieces[curve])
    pieces = pieces[np.lexsort([random.random(len(pieces)), owner])]
    sizes = pieces["stop"] - pieces["start"]
    firsts, lengths = offsets_of(sizes)[:-1], study.lengths[curve]
    origins = study.series.offsets[pieces["curve"]]

    def joined(values: Array, step: float) -> Array:
        """From 0 at each curve's start, moving by `step` at each join."""
        changes = steps(values, firsts)
        changes[firsts] = step
        running = np.cumsum(changes)
        return running - np.repeat(running[offsets_of(lengths)[:-1]], lengths)

    openings = study.series.values[study.series.offsets[curve]]
    levels = joined(predictions(pieces, study.series), 0) + np.repeat(openings, lengths)
    times = study.series.times
    if times is not None:
        times = joined(times[ranges(origins + pieces["start"], sizes)], 1) + 1
    return _with_noise(study, curve, levels, times, random)


def _with_noise(
    study: Study, curve: Array, levels: Array, times: Array | None, random: np.random.Generator
) -> Ragged:
    """Cut whole curves of `levels` to MAX_LENGTH, and add runs of the chosen fit's residuals."""
    real = study.series[curve]
    residuals = real.values - predictions(study.pieces[study.pieces_of(curve)], study.series)
    lengths = np.minimum(real.lengths, MAX_LENGTH)
    origin, whole = np.repeat(real.offsets[:-1], lengths), np.repeat(real.lengths, lengths)
    position = ranges(0, lengths)
    in_block = position % NOISE_BLOCK
    block_start = random.integers(whole)[np.arange(len(position)) - in_block]
    values = levels[origin + position] + residuals[origin + (block_start + in_block) % whole]
    if (
        coins := binary_curves(real).repeat(lengths)
    ).any():  # a score of 0 or 1 has the noise of its chance
        values[coins] = random.random(np.count_nonzero(coins)) < levels[origin + position][coins]
    return Ragged(values, offsets_of(lengths), None if times is None else times[origin + position])


def refit(study: Study, sample: Sample, series: Ragged, workers: Workers) -> Array:
    """The pieces that `fit` and `select` choose for control curves.

    Each repeat of a task is a task of its own, so noise is learned from as few curves as it was.
    """
    names, task = list(study.curves.tasks), study.strata.task[sample.curve]
    firsts = np.flatnonzero(np.diff(task, prepend=-1) | np.diff(sample.repeat, prepend=-1))
    sigmas, removed = given_sigmas(study.settings.select, names), study.kept.removed
    if removed is not None:
        removed = removed[sample.curve].up_to(series.lengths)
    sizes = np.diff(firsts, append=len(series))
    practice = Practice(series, sizes, None if sigmas is None else sigmas[task[firsts]], removed)
    return analyse(practice, study.settings, workers, intervals=False).choice.pieces

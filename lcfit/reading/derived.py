"""Whether a column was computed from the scores, so that its changes explain none of theirs."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from lcfit.numerics.ragged import Array, Ragged
from lcfit.reading import cells
from lcfit.reading.cells import Column

_JUDGED_CURVES = 30
_MOST = 0.9
_FEWEST_RECORDS = 3


def follows_the_score(scores: Ragged, codes: Array, names: pa.Array, changes: Array) -> bool:
    """Whether nearly all of the curves in which it `changes` most show that.

    Score i's cell is `names[codes[i]]`.
    """
    judged = np.argsort(-changes, kind="stable")[: min(_JUDGED_CURVES, np.count_nonzero(changes))]
    verdicts = []
    for curve in judged:
        values, own = scores.curve(curve), replace(scores, values=codes).curve(curve)
        changed = own[1:] != own[:-1]
        verdicts.append(
            _is_grade(values, own, changed)
            or _is_record(values, changed)
            or _is_summary(values, names.take(own[np.append(True, changed)]), changed)
        )
    return bool(np.average(verdicts, weights=changes[judged]) >= _MOST)


def _is_grade(values: Array, codes: Array, changed: Array) -> bool:
    """Each of its values has a range of scores to itself, and it comes and goes with the noise.

    A condition with a huge effect also parts the scores, but leaves a gap between them.
    """
    order = np.lexsort([codes, values])
    edges = np.flatnonzero(np.diff(codes[order]))
    gaps, steps = np.diff(values[order]), np.abs(np.diff(values))
    if len(edges) >= len(np.unique(codes)) or not gaps[edges].all():
        return False
    touching = gaps[edges].min() <= np.median(steps[steps > 0])
    return bool(touching and np.count_nonzero(changed) > len(edges))


def _is_record(values: Array, changed: Array) -> bool:
    """The best or worst so far, with this score or up to the last."""
    for extreme in (np.maximum, np.minimum):
        broken = np.diff(extreme.accumulate(values)) != 0
        for own, records in ((changed, broken), (changed[1:], broken[:-1])):
            both = np.count_nonzero(own & records)
            if both >= max(_FEWEST_RECORDS, _MOST * np.count_nonzero(own)):
                return True
    return False


def _is_summary(values: Array, cells_of_runs: pa.Array, changed: Array) -> bool:
    """The mean, median or total of the scores for which it stays the same, to within rounding."""
    text = pa.chunked_array([cells_of_runs])
    numbers = cells.numbers(Column(text, str), np.zeros(len(text), bool), None)[0]
    if np.isnan(numbers).any():
        return False
    runs = np.split(values, np.flatnonzero(changed) + 1)
    return any(
        np.allclose(numbers, [summary(run) for run in runs], rtol=0, atol=0.05 * values.std())
        for summary in (np.mean, np.median, np.sum)
    )

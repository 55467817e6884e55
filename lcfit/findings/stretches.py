"""The stretch of practice over which a task's curves are compared: the same for all of them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from lcfit.numerics.averaging.means import best_cut
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges, sums

_END_FRACTION = 10  # improvement compares the stretch's last tenth with its first


class Stretch(NamedTuple):
    """For each curve: where the stretch ends, in scores or trials; and how many of its scores lie
    in the whole, in the first tenth and in the last. A curve that stops short has none."""

    end: Array
    whole: Array
    first: Array
    last: Array

    def means(self, series: Ragged) -> list[Array]:
        """Of the whole, the first tenth and the last; NaN for no scores."""
        starts = series.offsets[:-1]
        edges = np.append(np.column_stack([starts, starts + self.whole]), series.offsets[-1])
        totals = [sums(series.values, edges)[::2]]
        for start, sizes in ((starts, self.first), (starts + self.whole - self.last, self.last)):
            totals.append(sums(series.values[ranges(start, sizes)], offsets_of(sizes)))
        return [
            total / np.where(n > 0, n, np.nan) for total, n in zip(totals, self[1:], strict=True)
        ]


def common_ends(spans: Array, tasks: Mapping[str, slice]) -> Array:
    """For each curve, the end that keeps the most of its task's practice; 0 if it stops before.
    Curves with a span of 0 have no say."""
    ends = np.zeros_like(spans)
    for task in tasks.values():
        if len(own := spans[task][spans[task] > 0]):
            ends[task] = best_cut(own)
    return np.where(spans >= ends, ends, 0)


def common_stretch(series: Ragged, tasks: Mapping[str, slice]) -> Stretch:
    """Counted in scores or, where `series` has times, in trials from each curve's first."""
    lengths = series.lengths
    if series.times is None:
        end = common_ends(lengths * (lengths > 1), tasks)
        tenth = np.maximum(end // _END_FRACTION, end > 0)
        return Stretch(end, end, tenth, tenth)
    filled = lengths > 0
    times = series.times - np.repeat(series.times[series.offsets[:-1][filled]], lengths[filled])
    spans = np.zeros(len(series))
    spans[filled] = times[series.offsets[1:][filled] - 1]
    end = common_ends(spans, tasks)
    whole, first, before_last = (
        sums(times <= np.repeat(end * tenths / _END_FRACTION, lengths), series.offsets) * (end > 0)
        for tenths in (_END_FRACTION, 1, _END_FRACTION - 1)
    )
    return Stretch(end + (end > 0), whole, first, whole - before_last)

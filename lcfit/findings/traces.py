"""Single curves as the plots and the page's look-up draw them, in the user's units."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from lcfit.findings.inputs import side_of
from lcfit.findings.levels import level_bands, start_bounds, two_values
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, offsets_of, ranges, sums
from lcfit.study.fitted import Study
from lcfit.study.sessions import kinds_of_break, timestamps_of
from lcfit.study.summaries import Row, Unavailable

MOST_DOTS = 600
"""A longer curve is drawn as block means."""

CHANCE_BINS = 50
"""The chance of a transition is summed in this many equal stretches of a curve's trials."""

_MOST_BLOCKS = 200
_MOST_BREAKS = 150  # of one kind in a curve: more would merge into a bar
_LONG_GAP = 10  # scores
_VISIBLE_GAP = 0.03  # of a curve's span
_NONE = np.empty((2, 0))


@dataclass(frozen=True)
class Trace:
    """One curve. Dots and lines have trials in their first row, and values in the others."""

    participant: str
    task: str
    span: tuple[float, float]
    """Its first and last trial."""
    step: float
    """The trials from one score to the next."""
    block: int
    """About how many scores a dot stands for. Their mean is taken on the fitted scale."""
    scores: Array
    outliers: Array
    unused: Array
    """Like `outliers`, these are not drawn among block means."""
    breaks: Array
    """The trials that follow a break in practice."""
    levels: list[Array] = field(default_factory=list)
    """Trial, level, low and high, for each piece; or for each part of one, as the fit's own time
    stands still in a long gap."""
    starts: Array = field(default_factory=lambda: np.empty((0, 3)))
    """For each transition: its trial, and the first and last of its 95% interval."""
    expected: Array = field(default_factory=lambda: _NONE)
    """At each dot, the level with warm-ups and adjusted columns put back, if there are any."""
    chances: Array = field(default_factory=lambda: np.zeros(CHANCE_BINS))
    causes: Sequence[str | None] = ()
    """What each transition coincides with, where that is known."""
    p_value: float | None = None
    future: Array | None = None
    """Trial, level, low and high, and then the low and high of one score."""
    group: str | None = None

    @property
    def limits(self) -> tuple[float, float]:
        """Of the values to show. An outlier that lies far beyond the rest does not stretch them."""
        parts = [self.scores[1], self.unused[1], *(level[1:].ravel() for level in self.levels)]
        parts.append(self.expected[1])
        if self.future is not None:
            parts.append(self.future[1 : 4 if self.block > 1 else 6].ravel())
        values = np.concatenate(parts)
        if not len(values):
            values = self.outliers[1]
        low, high = float(values.min()), float(values.max())
        if self.outliers.size:
            far = self.outliers[1].clip(low - (high - low) / 4, high + (high - low) / 4)
            low, high = min(low, float(far.min())), max(high, float(far.max()))
        return (low, high) if low < high else (low - (abs(low) or 1), high + (abs(high) or 1))


def traces(
    study: Study,
    curve: Array,
    forecasts: Mapping[int, Array] | None = None,
    causes: Array | None = None,
) -> Iterator[Trace]:
    """These curves, in the order given. The table is read once, whatever their number.

    A curve's forecast is like `Trace.future`, but counts steps ahead in its first row. `causes` has
    what the start of each of the study's pieces coincides with.
    """
    ordered = np.unique(curve)
    source = _Source(study, ordered, causes)
    places = np.searchsorted(ordered, curve).tolist()
    for at, ids in zip(places, study.curves.keys.take(curve).to_pylist(), strict=True):
        yield source.trace(at, ids, (forecasts or {}).get(int(ordered[at])))


def block_size(count: int, binary: bool) -> int:
    """1 for single scores, or else a round number."""
    if count <= MOST_DOTS and not binary:
        return 1
    wanted = max(count / _MOST_BLOCKS, 0.6 * math.sqrt(count) if binary else 0, 1)
    power = 10 ** int(math.log10(wanted))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= wanted)


class _Source:
    """All that is drawn of some curves, which ascend; each array has them end to end."""

    def __init__(self, study: Study, curve: Array, causes: Array | None) -> None:
        self.study, self.curve = study, curve
        table, mask = study.kept.table, study.kept.mask
        lengths = table.curves.lengths[curve]
        wanted = np.zeros(len(table), bool)
        wanted[ranges(table.curves.offsets[curve], lengths)] = True
        self.dots = np.stack([table.column(name, wanted) for name in ("trial", "raw")])
        self.offsets = offsets_of(lengths).tolist()
        self.kept, self.outlier = np.ones(lengths.sum(), bool), np.zeros(lengths.sum(), bool)
        if mask is not None:
            self.kept, limit = mask[wanted], study.settings.clean.threshold
            self.outlier = (table.column("outlier_probability", wanted) > limit) & ~self.kept
        self.follows = np.zeros(lengths.sum(), bool)
        times = timestamps_of(table, wanted)
        for _, follows in kinds_of_break(table, wanted, offsets_of(lengths), times):
            few = sums(follows, offsets_of(lengths)) <= _MOST_BREAKS
            self.follows |= follows & few.repeat(lengths)
        self.ends = two_values(study, curve)
        self.firsts = [0] * (len(curve) + 1)
        if study.chosen is not None and len(rows := study.pieces_of(curve)):
            self.firsts = offsets_of(study.n_pieces[curve]).tolist()
            self.pieces = study.pieces[rows]
            self.causes = None if causes is None else causes[rows]
            self.starts = np.column_stack([self.pieces["start"], start_bounds(study, rows)])
            band = level_bands(study, curve, self.ends)
            fresh = np.diff(band.position, prepend=-1) > 0
            self.nodes, self.levels = band.position[fresh], np.stack([row[fresh] for row in band])
            self.first_nodes = offsets_of(fresh.sum(axis=1)).tolist()
            self.p_values = np.where(study.most_pieces > 1, study.per_curve("p_value"), np.nan)
            self.chances = self._chances()

    def _chances(self) -> Array:
        found = np.zeros((len(self.curve), CHANCE_BINS))
        with suppress(Unavailable):
            places = side_of(self.study.table, "places")
            owner, lengths = self.study.curves.locate(places.curves), places.curves.lengths
            drawn = np.isin(owner, self.curve)
            at = np.searchsorted(self.curve, owner[drawn]).repeat(lengths[drawn])
            rows, edges = drawn.repeat(lengths), np.array(self.offsets)
            first, last = self.dots[0, edges[at]], self.dots[0, edges[at + 1] - 1]
            bins = ((places.column("trial", rows) - first) / (last - first) * CHANCE_BINS).astype(
                int
            )
            cells = at * CHANCE_BINS + bins.clip(max=CHANCE_BINS - 1)
            found.flat[:] = np.bincount(cells, places.column("probability", rows), found.size)
        return found.clip(max=1)

    def trace(self, at: int, ids: Row, forecast: Array | None) -> Trace:
        own, pieces = slice(*self.offsets[at : at + 2]), slice(*self.firsts[at : at + 2])
        dots, kept, outlier = self.dots[:, own], self.kept[own], self.outlier[own]
        used, (first, last) = dots.compress(kept, axis=1), dots[0, [0, -1]].tolist()
        step, gaps = (last - first) / max(len(kept) - 1, 1), np.zeros(0, np.int64)
        if self.study.settings.fit.time == "trial":
            step = self.study.kept.time_units[ids["task"]]
        elif last - first != len(kept) - 1:
            longest = (last - first) * max(_VISIBLE_GAP, _LONG_GAP / len(kept))
            gaps = np.flatnonzero(np.diff(used[0]) > longest) + 1
        block = block_size(used.shape[1], not math.isnan(self.ends[at, 0]))
        found: Row = ids | {
            "span": (first, last),
            "step": step,
            "block": block,
            "scores": used,
            "outliers": dots.compress(outlier, axis=1),
            "unused": dots.compress(~(kept | outlier), axis=1),
            "breaks": dots[0, self.follows[own]],
        }
        cuts, expected = gaps, None
        scale, scores = self.study.kept.maps[ids["task"]], self.study.curves.offsets
        rows = slice(*scores[self.curve[at] : self.curve[at] + 2])
        effects = None if self.study.kept.taken_out is None else self.study.kept.taken_out[rows]
        if pieces.stop > pieces.start:
            p_value = float(self.p_values[self.curve[at]])
            found |= {
                "levels": list(self._lines(pieces, used[0], gaps)),
                "starts": used[0, self.starts[pieces][1:]],
                "causes": [] if self.causes is None else self.causes[pieces][1:].tolist(),
                "chances": self.chances[at],
                "p_value": None if math.isnan(p_value) else p_value,
            }
            if effects is not None and effects.any():
                expected = predictions(self.pieces[pieces], self.study.series) + effects
            cuts = np.append(gaps, self.starts[pieces, 0])
        if forecast is not None:
            now = used[0, -1] if found["unused"].size else last
            found["future"] = np.vstack([now + step * forecast[0], forecast[1:]])
        trial = used[0]
        if block > 1:
            edges = _block_edges(np.union1d(cuts, [0, len(trial)]), block)
            values = self.study.series.values[rows] + (0 if effects is None else effects)
            trial, values = _means(trial, edges), _means(values, edges)
            expected = None if expected is None else _means(expected, edges)
            found |= {"scores": np.stack([trial, scale.inverse(values)])}
            found |= {"outliers": _NONE, "unused": _NONE}
        if expected is not None:
            found["expected"] = np.stack([trial, scale.inverse(expected)])
        return Trace(**found)

    def _lines(self, pieces: slice, trials: Array, gaps: Array) -> Iterator[Array]:
        for at in range(pieces.start, pieces.stop):
            own = slice(*self.first_nodes[at : at + 2])
            line, nodes = self.levels[:, own].copy(), self.nodes[own]
            if not len(gaps) or not len(inside := gaps[(gaps > nodes[0]) & (gaps <= nodes[-1])]):
                line[0] = trials[nodes]
                yield line
                continue
            every = np.union1d(nodes, [inside - 1, inside])
            line = np.stack([trials[every], *(np.interp(every, nodes, row) for row in line[1:])])
            yield from np.split(line, np.searchsorted(every, inside), axis=1)


def _block_edges(cuts: Array, size: int) -> Array:
    """Blocks of about this size, none of which crosses a cut."""
    parts = [
        np.linspace(start, stop, max(round((stop - start) / size), 1) + 1)[1:]
        for start, stop in pairwise(cuts.tolist())
    ]
    return np.concatenate([[0], *parts]).round().astype(np.int64)


def _means(values: Array, edges: Array) -> Array:
    return np.add.reduceat(values, edges[:-1]) / np.diff(edges)

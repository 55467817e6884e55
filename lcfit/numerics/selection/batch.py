"""Curves under the model of learners: the way from arrays to its kernels, and back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcfit.numerics.effects.day_shifts import Days
from lcfit.numerics.models import PIECE, Model
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges
from lcfit.numerics.search.windows import kernel_arrays
from lcfit.numerics.selection import priors, wander
from lcfit.numerics.selection.filtering import (
    LATER,
    LEARNER,
    Curves,
    Posterior,
    run_filter,
)
from lcfit.numerics.selection.piece_fits import fit_pieces, shape_priors
from lcfit.numerics.selection.shapes import LANES, USUAL_SPAN, bank
from lcfit.numerics.selection.survey import surveyed

NOISE = np.dtype([("kind", np.int64), ("sigma", np.float64)])
"""A curve's noise: an index into the kinds of `wander`, and its standard deviation."""

# Against 128 slots, the log evidence is then off by about 0.1, and a start's quantiles by 0.04.
_USUAL_SLOTS, _PLACING_SLOTS = 12, 16

_BINARY_UNIT = 0.5  # in log odds; the noise of single scores would be far too large a unit

EVEN = np.full(LANES, 1 / LANES)

# A fit may soak up noise, but hardly any of what second differences show.
LEAST_SIGMA = 0.8


@dataclass(frozen=True)
class Batch:
    """Curves, and how they are modelled. `direction` is 1 where a curve's task rises, else -1.

    `removed` has, for each score that cleaning took out, the number of kept ones before it. Such
    a score still counts towards a window. Scores of 0 and 1 must stay so, and keep their `effects`
    apart; other scores have had theirs taken out.
    """

    series: Ragged
    removed: Ragged
    direction: Array
    model: Model
    min_window: int
    days: Days | None = None
    effects: Ragged | None = None

    def __len__(self) -> int:
        return len(self.series)

    def __getitem__(self, curves: Array | slice) -> Batch:
        if not isinstance(curves, slice) or len(range(len(self))[curves]) == len(self):
            every = np.arange(len(self))
            if np.array_equal(every[curves], every):
                return self  # with all that is cached
        parts = self.series[curves], self.removed[curves], self.direction[curves]
        days, effects = self.days and self.days.of(curves), self.effects and self.effects[curves]
        return Batch(*parts, self.model, self.min_window, days, effects)

    def opening(self, lengths: Array) -> Batch:
        """Each curve's first so many kept scores."""
        if self.days is None and np.array_equal(lengths, self.series.lengths):
            return self
        return replace(
            self,
            series=self.series.opening(lengths),
            removed=self.removed.up_to(lengths),
            days=None,
            effects=self.effects and self.effects.opening(lengths),
        )

    @cached_property
    def lengths(self) -> Array:
        """With the removed scores."""
        return self.series.lengths + self.removed.lengths

    @cached_property
    def surveyed(self) -> tuple[Array, Array]:
        """A SURVEY record for each curve, and each score's excess of variance."""
        return surveyed(self.series, self.effects)

    @cached_property
    def defaults(self) -> Array:
        """Each curve's row of the numbers of `priors`, before anything is learned."""
        return np.where(self.surveyed[0]["binary"][:, None], priors.BINARY, priors.DEFAULT)

    @cached_property
    def arrays(self) -> Curves:
        offsets, sizes = self.series.offsets, self.series.lengths + 1
        firsts = offsets[:-1] + np.arange(len(self))
        # A score removed between two pieces could be either's, so it goes to the later.
        after = self.removed.values.astype(np.int64) + 1
        after = np.minimum(after, self.series.lengths.repeat(self.removed.lengths))
        steps = 1 + np.bincount(firsts.repeat(self.removed.lengths) + after, None, sizes.sum())
        values, times = kernel_arrays(self.series)
        effects = np.empty(0) if self.effects is None else self.effects.values
        places = np.cumsum(steps)
        return Curves(values, self.surveyed[1], effects, times, offsets, places, self.min_window)

    @cached_property
    def _plain(self) -> Array:
        """LEARNER records with the default prior, and no noise yet."""
        found, seen = np.zeros(len(self), LEARNER), self.surveyed[0]
        found["opening"] = seen["opening"]
        found["binary"] = seen["binary"] / np.where(seen["binary"], seen["sigma"], 1) ** 2
        span, times, offsets = self.series.lengths, self.series.times, self.series.offsets
        if times is not None:
            span = times[offsets[1:] - 1] - times[offsets[:-1]] + 1
        found["reach"] = 2 * self.min_window * span / self.series.lengths
        found["stretch"] = span / USUAL_SPAN
        priors.set_prior(found, self.defaults, self.min_window)
        return found

    def learners(
        self,
        noise: Array,
        numbers: Array | None = None,
        first: Array = EVEN,
        rival: Array | None = None,
    ) -> Array:
        """LEARNER records, given each curve's NOISE, its row of the numbers of `priors` (or else
        its `defaults`), the weights of its `first` piece's shapes, and any `rival` NOISE."""
        found, sigma = self._plain.copy(), noise["sigma"]
        found["scale"], binary = self.direction * sigma, found["binary"]
        found["first_weight"], found["rivalled"] = first, rival is not None
        found["unit"] = np.maximum(1, self.surveyed[0]["spread"] / 2 / sigma)
        np.divide(_BINARY_UNIT, binary * sigma, found["unit"], where=binary > 0)
        for column, own in enumerate([noise] if rival is None else [noise, rival]):
            variance, share = (own["sigma"] / sigma) ** 2, wander.SHARE[own["kind"]]
            found["memory"][:, column] = wander.MEMORY[own["kind"]]
            found["wander"][:, column] = variance * share
            found["white"][:, column] = variance * (1 - share)
        if numbers is not None and (numbers != self.defaults).any():
            priors.set_prior(found, np.atleast_2d(numbers), self.min_window)
        return found

    def filtered(self, learners: Array, most: int = 0, slots: int = _USUAL_SLOTS) -> Posterior:
        """With counts and starts for up to `most` pieces. The evidence for several pieces is given
        that there are several."""
        found = self._run(self.arrays, learners, slots, most)
        if learners["hazard"].all():
            whole = priors.log_partitions(self.lengths, learners["hazard"], self.min_window)
            found.evidence[:, LATER] -= whole
        return found

    def placed(self, learners: Array, most: int) -> Posterior:
        """For the counts, starts and chances of up to `most` pieces, which take more slots."""
        return self._run(self.arrays, learners, _PLACING_SLOTS, most, len(self.series.values))

    def expected(self, learners: Array, excess: Array) -> Array:
        """For each score, the moments of a `Posterior`, given those before it.

        `excess` replaces the survey's, which looks ahead. A score yet to come has infinite excess.
        """
        curves = self.arrays._replace(excess=excess)
        return self._run(curves, learners, _USUAL_SLOTS, expected=len(excess)).expected

    def _run(
        self,
        curves: Curves,
        learners: Array,
        slots: int,
        most: int = 0,
        chances: int = 0,
        expected: int = 0,
    ) -> Posterior:
        size = len(self)
        found = Posterior(
            np.empty((size, 3)),
            np.empty((size, LANES)),
            np.zeros((size if most else 0, most + 1)),
            np.zeros((size if most else 0, max(most - 1, 0), 3), np.int32),
            np.zeros(chances),
            np.empty((expected, 4)),
        )
        run_filter(curves, learners, bank(self.model), slots, found)
        return found

    def fitted(self, learners: Array, counts: Array, starts: Array) -> tuple[Array, Array]:
        """PIECE records with these later `starts`, and each score's residual and weight."""
        pieces = np.zeros(counts.sum(), PIECE)
        pieces["curve"] = np.arange(len(self)).repeat(counts)
        pieces["n_pieces"], pieces["piece"] = counts.repeat(counts), ranges(1, counts)
        pieces["start"][pieces["piece"] > 1] = starts
        pieces["stop"][:-1] = pieces["start"][1:]
        pieces["stop"][offsets_of(counts)[1:] - 1] = self.series.lengths
        misses = np.empty((2, len(self.series.values)))
        shapes = bank(self.model), shape_priors(self.model)
        fit_pieces(self.arrays, learners, *shapes, pieces, misses)
        return pieces, misses

    def noise_of(self, kinds: Array, sigmas: Array | None = None) -> Array:
        """NOISE records of these kinds. By default σ is what second differences say."""
        noise = np.empty(len(self), NOISE)
        rough = self.surveyed[0]["sigma"] / np.sqrt(wander.ROUGHNESS[kinds])
        noise["kind"] = kinds
        noise["sigma"] = rough if sigmas is None else np.maximum(sigmas, rough * LEAST_SIGMA)
        return noise

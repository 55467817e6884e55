"""Curves under the model of learners: the way from arrays to its kernels, and back."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lcfit.numerics.effects.day_shifts import Days
from lcfit.numerics.models import PIECE, Model
from lcfit.numerics.ragged import Array, Ragged, offsets_of, ranges, sums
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

_USUAL_SLOTS = 16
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

    def __getitem__(self, curves: Array | slice) -> "Batch":
        if not isinstance(curves, slice) or len(range(len(self))[curves]) == len(self):
            every = np.arange(len(self))
            if np.array_equal(every[curves], every):
                return self  # with all that is cached
        parts = self.series[curves], self.removed[curves], self.direction[curves]
        days, effects = self.days and self.days.of(curves), self.effects and self.effects[curves]
        return Batch(*parts, self.model, self.min_window, days, effects)

    def opening(self, lengths: Array) -> "Batch":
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
        return surveyed(self.series)

    @property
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

    def learners(
        self, noise: Array, numbers: Array, first: Array = EVEN, rival: Array | None = None
    ) -> Array:
        """LEARNER records, given each curve's NOISE, its row of the numbers of `priors`, and
        the weights of its `first` piece's shapes."""
        found, seen = np.zeros(len(self), LEARNER), self.surveyed[0]
        found["opening"], found["scale"] = seen["opening"], self.direction * noise["sigma"]
        found["first_weight"] = first
        found["binary"] = seen["binary"] / np.where(seen["binary"], seen["sigma"], 1) ** 2
        found["unit"] = np.maximum(1, seen["spread"] / 2 / noise["sigma"])
        np.divide(
            _BINARY_UNIT, found["binary"] * noise["sigma"], found["unit"], where=seen["binary"] > 0
        )
        span, times, offsets = self.series.lengths, self.series.times, self.series.offsets
        if times is not None:
            span = times[offsets[1:] - 1] - times[offsets[:-1]] + 1
        found["reach"] = 2 * self.min_window * span / self.series.lengths
        found["stretch"] = span / USUAL_SPAN
        for column, own in enumerate([noise, noise if rival is None else rival]):
            variance, share = (own["sigma"] / noise["sigma"]) ** 2, wander.SHARE[own["kind"]]
            found["memory"][:, column] = wander.MEMORY[own["kind"]]
            found["wander"][:, column] = variance * share
            found["white"][:, column] = variance * (1 - share)
        priors.set_prior(
            found, np.broadcast_to(numbers, (len(self), len(priors.DEFAULT))), self.min_window
        )
        return found

    def filtered(
        self, learners: Array, most: int = 0, chances: bool = False, slots: int = _USUAL_SLOTS
    ) -> Posterior:
        """With counts and starts for up to `most` pieces. The evidence is for the scores as they
        are, and that of several pieces is given that there are several.

        Half the slots are enough for the evidence. All of them place transitions more finely.
        """
        size, scores = len(self), len(self.series.values)
        found = Posterior(
            np.empty((size, 3)),
            np.empty((size, LANES)),
            np.zeros((size if most else 0, most + 1)),
            np.zeros((size if most else 0, max(most - 1, 0), 3), np.int32),
            np.zeros(scores if chances else 0),
            np.zeros((0, 4)),
        )
        run_filter(self.arrays, learners, bank(self.model), slots, found)
        seen = sums(np.isfinite(self.arrays.excess), self.series.offsets) * (
            learners["binary"] == 0
        )
        found.evidence[:] -= (seen * np.log(np.abs(learners["scale"])))[:, None]
        if learners["hazard"].all():
            whole = priors.log_partitions(self.lengths, learners["hazard"], self.min_window)
            found.evidence[:, LATER] -= whole
        return found

    def expected(self, learners: Array, excess: Array) -> Array:
        """For each score, the moments of a `Posterior`, given those before it.

        `excess` replaces the survey's, which looks ahead. A score yet to come has infinite excess.
        """
        size, none = len(self), (np.zeros((0, 1)), np.zeros((0, 0, 3), np.int32), np.zeros(0))
        found = Posterior(
            np.empty((size, 3)), np.empty((size, LANES)), *none, np.empty((len(excess), 4))
        )
        run_filter(
            self.arrays._replace(excess=excess), learners, bank(self.model), _USUAL_SLOTS, found
        )
        return found.expected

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

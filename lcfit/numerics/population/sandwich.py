"""The typical curve of a set of people, and how two such curves differ.

Each curve's score and information make this a weighted regression. Errors come from how much
people really differ (the sandwich), with Bell & McCaffrey's (2002) corrections for few people, so
they hold where groups differ in spread, and where the same people did two tasks.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from lcfit.numerics.population.clocks import MULTIPLICATIVE
from lcfit.numerics.population.measures import FINAL, HALF_TIME, measures_of
from lcfit.numerics.population.mixed import broad_prior
from lcfit.numerics.population.pooling import Model, Pooled, at_least_zero
from lcfit.numerics.ragged import Array

COMPARED = 3
"""The first so many MEASURES are compared: two levels by difference, and half_time by ratio."""

_STEPS = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])


class Typical(NamedTuple):
    """Clocks × measures: each one's `value`, and its `slopes` in the summed scores, by term."""

    value: Array
    slopes: Array

    def less(self, other: Typical) -> Typical:
        return Typical(self.value - other.value, self.slopes - other.slopes)

    def change(self) -> Typical:
        """Of COMPARED measures: `final` less `initial`, as the only measure."""
        return Typical(*(np.diff(field[:, :HALF_TIME], axis=1) for field in self))

    def in_unit(self, unit: float) -> Typical:
        """COMPARED measures, with levels in a unit that is so many of the present one."""
        sizes = np.array([unit, unit, 1.0])
        return Typical(self.value / sizes, self.slopes / sizes[:, None, None])


class Sampled(NamedTuple):
    """Measures, with what their intervals are made from.

    `influence` is each person's part in the error, and `unshared` the variance that comes from no
    one: the prior's and the form's. `expected` is the people's variance under the model, and
    `unsteady` is its square over its degrees of freedom.
    """

    value: Array
    influence: Array
    unshared: Array
    expected: Array
    unsteady: Array

    def less(self, other: Sampled) -> Sampled:
        """For the same people, in the same order, in another task."""
        expected = self.expected + other.expected
        degrees = np.minimum(self._degrees(), other._degrees())
        return Sampled(
            self.value - other.value,
            self.influence - other.influence,
            self.unshared + other.unshared,
            expected,
            expected**2 / degrees,
        )

    def _degrees(self) -> Array:
        return np.maximum(self.expected**2 / np.maximum(self.unsteady, 1e-300), 1.0)

    def tested(self) -> tuple[Array, Array]:
        """The value and its 95% bounds, in three rows; and the p-value against 0."""
        sd = np.sqrt((self.influence**2).sum(axis=0) + self.unshared + 1e-300)
        degrees = self._degrees() * (1 + self.unshared / np.maximum(self.expected, 1e-100)) ** 2
        reach = special.stdtrit(degrees, 0.975) * sd
        p_value = 2 * special.stdtr(degrees, -abs(self.value) / sd)
        return np.stack([self.value, self.value - reach, self.value + reach]), p_value


class Regression:
    """The three numbers of some of a task's curves, on their groups and on any `covariates`.

    Its terms are a mean for each of the task's groups, then a slope for each column of
    `covariates`, which should be centred and vary by about 1.
    """

    def __init__(
        self, model: Model, pooled: Pooled, group: Array, covariates: Array | None = None
    ) -> None:
        self.model = model
        clocks, groups = model.priors.shape[:2]
        # The middle person, and six whose mean and covariance are the population's.
        axes = np.linalg.cholesky(model.priors[:, 0, :0:-1, ::-1])[:, ::-1]
        self._people = math.sqrt(3) * _STEPS @ axes.swapaxes(1, 2)
        design = np.eye(groups)[group]
        self.design = design = design if covariates is None else np.hstack([design, covariates])
        self.everyone = design.mean(axis=0)
        """The mix of terms that stands for all of these people."""
        terms, prior = design.shape[1], broad_prior(model.units.noise.kind)
        scores, information = pooled.scores.swapaxes(0, 1), pooled.information.swapaxes(0, 1)
        flat = information.reshape(clocks, -1, 9)
        total = np.stack([(design.T * column) @ flat for column in design.T], axis=1)
        total = total.reshape(clocks, terms, terms, 3, 3).swapaxes(2, 3)
        self._broad = 1 / np.diag(prior[1:])
        total = at_least_zero(total.reshape(clocks, 3 * terms, -1))
        self._doubt = np.linalg.inv(total + np.diag(np.tile(self._broad, terms)))
        self._centres = np.zeros((clocks, terms, 3))
        self._centres[:, :groups] = model.priors[:, :, 0]
        slope = design.T @ scores
        slope[:, :groups] -= self._broad * (self._centres[:, :groups] - prior[0])
        step = (self._doubt @ slope.reshape(clocks, -1, 1)).reshape(clocks, terms, 3)
        self._centres += step
        self._residuals = scores - (information @ (design @ step)[..., None])[..., 0]
        self._information = information = at_least_zero(information)
        by_term = self._doubt.reshape(clocks, terms, 3, terms, 3).swapaxes(2, 3)
        by_term = by_term.reshape(clocks, terms, terms, 9)
        own = sum(design[:, [at]] * design @ by_term[:, at] for at in range(terms))
        self._absorbed = information @ np.reshape(own, information.shape) @ information

    def typical(self, mix: Array, horizon: float, to_compare: bool = False) -> Typical:
        """The curve at a mix of the terms: its MEASURES on their working scales or, `to_compare`,
        the COMPARED ones, with levels in units of `level_unit`."""
        clocks, terms = self._centres.shape[:2]
        doubt = (mix @ self._doubt.reshape(clocks, terms, -1)).reshape(clocks, 3, terms, 3)
        sds = np.sqrt(np.einsum("cata,t->ca", doubt, mix))
        value, gradient = self._secants(mix, sds, horizon, to_compare)
        return Typical(value, np.einsum("cma,catb->cmtb", gradient, doubt))

    def spread(self, mix: Array, horizon: float) -> Array:
        """Each measure's SD between the people of a group, on its working scale."""
        covariance = self.model.priors[:, 0, 1:]
        sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        gradient = self._secants(mix, sds, horizon, False)[1]
        return self.model.weights @ np.sqrt((gradient @ covariance * gradient).sum(axis=2))

    def _secants(
        self, mix: Array, sds: Array, horizon: float, to_compare: bool
    ) -> tuple[Array, Array]:
        """Slopes are taken over an SD each way, as a measure may flatten out within its error."""
        units = self.model.units
        points = (mix @ self._centres)[:, None] + _STEPS * sds[:, None]
        pairs = zip(points[:, :, None] + self._people[:, None], self.model.clocks, strict=True)
        each = np.stack([measures_of(*pair, units.noise.kind, horizon) for pair in pairs])
        # Before the span, the middle curve's level is not the middle of people's levels, and the
        # gap would pass for a difference between tasks of different lengths.
        values = each[:, :, 0]
        values[..., FINAL] = each[:, :, 1:, FINAL].mean(axis=2)
        if to_compare:
            values[..., :HALF_TIME] = units.of(values)[..., :HALF_TIME] / level_unit(self.model)
            values[..., HALF_TIME] += np.log(units.step)
            values = values[..., :COMPARED]
        gradient = (values[:, 1:4] - values[:, 4:]) / (2 * sds[..., None])
        return values[:, 0], gradient.swapaxes(1, 2)

    def sampled(self, typical: Typical) -> Sampled:
        """Averaged over the clocks."""
        weights = self.model.weights
        value = weights @ typical.value
        unshared = (typical.slopes**2 @ self._broad).sum(axis=2) + (typical.value - value) ** 2
        slopes = (self.design @ typical.slopes).swapaxes(1, 2)  # clocks × people × measures × 3
        influence, expected, absorbed = (
            np.einsum("c,cpma,cpma->pm", weights, slopes, other)
            for other in (
                self._residuals[:, :, None],
                slopes @ self._information,
                slopes @ self._absorbed,
            )
        )
        # The share of a person's error that the fit has not absorbed; of one in two, a half.
        left = (1 - absorbed / np.maximum(expected, 1e-300)).clip(0.1, 1)
        unsteady = (expected**2 / left).sum(axis=0)
        return Sampled(
            value, influence / np.sqrt(left), weights @ unshared, expected.sum(axis=0), unsteady
        )


def level_unit(model: Model) -> float:
    """A size for a task's levels, which keeps their squares within the range of a float."""
    noise = model.units.noise
    return math.exp(noise.centre) if noise.kind == MULTIPLICATIVE else noise.unit

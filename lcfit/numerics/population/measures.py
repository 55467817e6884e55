"""What users read off a curve, each on a working scale where its error is close to Gaussian."""

from typing import NamedTuple

import numpy as np
from scipy import special

from lcfit.numerics.population import quadrature as node
from lcfit.numerics.population.blocks import Noise
from lcfit.numerics.population.clocks import (
    Clock,
    from_level,
    level_slope,
    to_level,
)
from lcfit.numerics.population.days import smooth_through
from lcfit.numerics.population.mixed import Fit
from lcfit.numerics.ragged import Array

MEASURES = ("initial", "final", "half_time", "asymptote", "rate")
INITIAL, FINAL, HALF_TIME, ASYMPTOTE, RATE = range(5)
"""Their working scales: the noise's, the noise's, the logarithm, the level, the logarithm."""

NORMAL_95 = float(special.ndtri(0.975))
# A shared c serves within the data, but the way left beyond them goes as 1 / c. The prior is that
# people's own c differ by this share.
_POWER_SPREAD = 0.3
_FIXED_WITHIN = 2 / 3  # of the change seen
_QUANTILES = np.array([0, -NORMAL_95, NORMAL_95])
_FINE = np.linspace(0, node.NODES - 1, 6 * node.NODES)
_TO_FINE = smooth_through(np.arange(float(node.NODES)), _FINE)


class Units(NamedTuple):
    """The way to the user's units. A `step` of time is in trials; levels lie within `limits`.
    `shared_power` is the weight of the forms in which everyone has one c."""

    noise: Noise
    step: float
    limits: tuple[float, float]
    shared_power: float

    def of(self, working: Array) -> Array:
        """Measures, on the last axis, from their working scales."""
        found = np.empty_like(working)
        levels = self.noise.to_user(to_level(working[..., :HALF_TIME], self.noise.kind))
        found[..., :HALF_TIME] = levels.clip(*self.limits)
        found[..., HALF_TIME] = np.exp(working[..., HALF_TIME]) * self.step
        found[..., ASYMPTOTE] = self.noise.to_user(working[..., ASYMPTOTE])
        found[..., RATE] = np.exp(np.minimum(working[..., RATE], 300)) / self.step
        return found

    def intervals(self, working: Array, horizon: float) -> Array:
        """From a value and two bounds on the last axis but one. The data fix an asymptote if it
        is possible, and all of its interval is near `final`; else it is NaN."""
        working, (first, last) = working.copy(), self._levels(working[..., :1, :])
        value = working[..., :1, ASYMPTOTE]
        tail = NORMAL_95 * _POWER_SPREAD * self.shared_power * (value - last)
        reach = np.hypot(working[..., ASYMPTOTE] - value, tail)
        working[..., ASYMPTOTE] = ends = value + np.sign(_QUANTILES) * reach
        width = np.maximum(ends[..., 2:], last) - np.minimum(ends[..., 1:2], last)
        fixed = (width < _FIXED_WITHIN * abs(last - first))[..., 0]
        found = self.of(working)
        found[..., HALF_TIME] = np.minimum(found[..., HALF_TIME], horizon * self.step / 2)
        value = found[..., 0, ASYMPTOTE]
        fixed &= (self.limits[0] <= value) & (value <= self.limits[1])
        bounded = found[..., ASYMPTOTE].clip(*self.limits)
        found[..., ASYMPTOTE] = np.where(fixed[..., None], bounded, np.nan)
        return found

    def _levels(self, working: Array) -> tuple[Array, Array]:
        levels = to_level(working[..., :HALF_TIME], self.noise.kind)
        return levels[..., INITIAL], levels[..., FINAL]


def measures_of(curves: Array, clock: Clock, noise: int, horizon: float) -> Array:
    """Of curves whose three numbers are on the last axis, where the measures then are."""
    start, end, pace = (
        to_level(curves[..., 0], noise),
        to_level(curves[..., 1], noise),
        curves[..., 2],
    )
    done = clock.progress(pace, clock.share(horizon))
    found = np.empty((*pace.shape, len(MEASURES)))
    found[..., INITIAL] = curves[..., 0]
    found[..., FINAL] = from_level(start * (1 - done) + end * done, noise)
    found[..., HALF_TIME] = clock.log_half_time(pace, horizon)
    found[..., ASYMPTOTE] = start + (end - start) * clock.progress(pace, np.inf)
    found[..., RATE] = clock.log_rate(pace)
    return found


def curve_intervals(fit: Fit, noise: int, horizon: float) -> Array:
    """Curves × (value, low, high) × measures, on the working scales."""
    nodes = fit.nodes
    weights, pace = nodes[..., node.WEIGHT], nodes[..., node.PACE]
    values = measures_of(nodes, fit.clock, noise, horizon)
    start, end = (level_slope(to_level(nodes[..., at], noise), noise) for at in (0, 1))
    done, whole = (fit.clock.progress(pace, at) for at in (fit.clock.share(horizon), np.inf))
    final = level_slope(to_level(values[..., FINAL], noise), noise)
    found = np.empty((len(nodes), 3, len(MEASURES)))
    for measure, (first, last) in {
        INITIAL: (1.0, 0.0),
        FINAL: (start * (1 - done) / final, end * done / final),
        ASYMPTOTE: (start * (1 - whole), end * whole),
    }.items():
        variance = first**2 * nodes[..., node.START_VARIANCE] + last * (
            2 * first * nodes[..., node.COVARIANCE] + last * nodes[..., node.END_VARIANCE]
        )
        mean = (weights * values[..., measure]).sum(axis=1, keepdims=True)
        variance += (values[..., measure] - mean) ** 2
        sd = np.sqrt((weights * variance).sum(axis=1, keepdims=True))
        found[..., measure] = mean + _QUANTILES * sd
    paces = _quantiles(pace, weights)
    found[..., HALF_TIME] = fit.clock.log_half_time(paces[:, [0, 2, 1]], horizon)
    found[..., RATE] = fit.clock.log_rate(paces)
    return found


def _quantiles(grids: Array, weights: Array) -> Array:
    """The median and 95% bounds on even grids, with the log density smooth between the nodes."""
    below = np.cumsum(np.exp(np.log(weights + 1e-12) @ _TO_FINE.T), axis=1)
    below /= below[:, -1:]
    chances = special.ndtr(_QUANTILES)
    cell = (below[:, None] < chances[:, None]).sum(axis=2).clip(1, len(_FINE) - 1)
    rows = np.arange(len(grids))[:, None]
    before, after = below[rows, cell - 1], below[rows, cell]
    within = ((chances - before) / np.maximum(after - before, 1e-12)).clip(0, 1)
    return grids[:, :1] + (cell - 0.5 + within) * _FINE[1] * (grids[:, 1:2] - grids[:, :1])


def averaged(intervals: Array, weights: Array) -> Array:
    """Intervals under several clocks (the first axis) as one, widened by their disagreement."""
    values = intervals[..., :1, :]
    value = np.tensordot(weights, values, 1)
    squares = (intervals - values) ** 2 + (NORMAL_95 * (values - value)) ** 2
    return value + np.sign(_QUANTILES)[:, None] * np.sqrt(np.tensordot(weights, squares, 1))

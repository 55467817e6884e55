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
from lcfit.numerics.population.mixed import Fit
from lcfit.numerics.ragged import Array

MEASURES = ("initial", "final", "half_time", "asymptote", "rate")
INITIAL, FINAL, HALF_TIME, ASYMPTOTE, RATE = range(5)
"""Their working scales: the noise's, the noise's, the logarithm, the level, the logarithm."""

NORMAL_95 = float(special.ndtri(0.975))
_QUANTILES = np.array([0, -NORMAL_95, NORMAL_95])


class Units(NamedTuple):
    """The way to the user's units. A `step` of time is in trials; levels lie within `limits`."""

    noise: Noise
    step: float
    limits: tuple[float, float]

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
        """From a value and two bounds on the last axis but one. The data fix an asymptote if its
        value is possible and its interval narrower than the change seen; else it is NaN."""
        found = self.of(working)
        found[..., HALF_TIME] = np.minimum(found[..., HALF_TIME], horizon * self.step / 2)
        value, low, high = np.moveaxis(found[..., ASYMPTOTE], -1, 0)
        fixed = high - low < abs(found[..., 0, FINAL] - found[..., 0, INITIAL])
        fixed &= (self.limits[0] <= value) & (value <= self.limits[1])
        bounded = found[..., ASYMPTOTE].clip(*self.limits)
        found[..., ASYMPTOTE] = np.where(fixed[..., None], bounded, np.nan)
        return found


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
    """The median and 95% bounds on even grids, by interpolating the probit of the cumulative."""
    probits = special.ndtri(np.cumsum(weights[:, :-1], axis=1).clip(1e-12, 1 - 1e-12))
    cell = (probits[:, None] < _QUANTILES[:, None]).sum(axis=2).clip(1, probits.shape[1] - 1)
    rows = np.arange(len(grids))[:, None]
    below, above = probits[rows, cell - 1], probits[rows, cell]
    within = ((_QUANTILES - below) / np.maximum(above - below, 1e-9)).clip(-1, 2)
    return grids[:, :1] + (cell - 0.5 + within) * (grids[:, 1:2] - grids[:, :1])


def averaged(intervals: Array, weights: Array) -> Array:
    """Intervals under several clocks (the first axis) as one, widened by their disagreement."""
    values = intervals[..., :1, :]
    value = np.tensordot(weights, values, 1)
    squares = (intervals - values) ** 2 + (NORMAL_95 * (values - value)) ** 2
    return value + np.sign(_QUANTILES)[:, None] * np.sqrt(np.tensordot(weights, squares, 1))

"""The forms of learning, each as exp(−exponent), with an exponent that grows with practice.

A curve runs from its level at the first score to its level at the task's `span`. It has three
numbers: those two levels, on the noise's scale, and its *pace*, the log of how sharply it bends.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from lcfit.numerics.ragged import Array

ADDITIVE, MULTIPLICATIVE, BINOMIAL = range(3)
"""The noise's scale: the scores themselves, their logarithm, or the logit of their chance."""

# Slower is a straight line on the clock, and faster a step, to within rounding.
SLOWEST, FASTEST = -12.0, 25.0


class Clock(NamedTuple):
    """Time counts the steps since a curve's first score, so the usual t is time + 1.

    The pace sets a person's r in the exponential, c in power3, d in power4, and both r and c in
    APEX. `bend` is shared by a task's curves: it is −c in power4, and −c / r in APEX.
    """

    model: str
    bend: float
    span: float

    @property
    def power(self) -> float:
        """−c where it is shared, else 0."""
        return self.bend if self.model == "power4" else 0.0

    def _reading(self, time: Array | float) -> Array:
        """It has a slope of 1 at time 0."""
        if self.model == "apex":
            return (time + self.bend * np.log1p(time)) / (1 + self.bend)
        return np.log1p(time) if self.model == "power3" else np.asarray(time)

    def _time_of(self, reading: Array) -> Array:
        if self.model == "apex":
            level = (reading * (1 + self.bend) + 1) / self.bend - np.log(self.bend)
            return np.maximum(self.bend * special.wrightomega(level) - 1, reading)
        return np.expm1(reading) if self.model == "power3" else reading

    def share(self, time: Array | float) -> Array:
        """The clock's reading, as a share of that at the span."""
        return self._reading(time) / self._reading(self.span)

    def _gone(self, speed: Array, share: Array | float) -> Array:
        """The share of the way to the asymptote."""
        if self.power:
            return -np.expm1(-self.power * np.log1p(speed * share / (1 + self.power)))
        return -np.expm1(-speed * share)

    def progress(self, pace: Array, share: Array | float) -> Array:
        """0 at the first score and 1 at the span. `share` is infinite for the asymptote."""
        speed = _speed(pace)
        return self._gone(speed, share) / self._gone(speed, 1.0)

    def level(self, curves: Array, time: Array | float, noise: int) -> Array:
        """Of curves whose three numbers are on the last axis."""
        done = self.progress(curves[..., 2], self.share(time))
        return to_level(curves[..., 0], noise) * (1 - done) + to_level(curves[..., 1], noise) * done

    def log_half_time(self, pace: Array, horizon: float) -> Array:
        """Of the time until a curve is halfway to its level at `horizon`."""
        speed = _speed(pace)
        exponent = -np.log1p(-self._gone(speed, self.share(horizon)) / 2)
        if self.power:
            exponent = np.expm1(exponent / self.power) * (1 + self.power)
        return np.log(self._time_of(exponent / speed * self._reading(self.span)))

    def pace_of(self, half_time: float, horizon: float) -> Array:
        paces = np.linspace(FASTEST, SLOWEST, 1000)
        return np.asarray(np.interp(np.log(half_time), self.log_half_time(paces, horizon), paces))

    def log_rate(self, pace: Array) -> Array:
        """Of the share of the way to the asymptote that one step covers, at time 0."""
        eased = self.power / (1 + self.power) if self.power else 1.0
        return pace + np.log(eased / self._reading(self.span))

    def parameters(self, pace: Array) -> dict[str, float]:
        """Those of c, d and r that the model has, in steps."""
        rate = float(np.exp(self.log_rate(pace)))
        if self.model == "apex":
            return {"c": -rate * self.bend / (1 + self.bend), "r": rate / (1 + self.bend)}
        if self.model == "power4":
            return {"c": -self.bend, "d": self.bend / rate - 1}
        return {"c": -rate} if self.model == "power3" else {"r": rate}


def _speed(pace: Array) -> Array:
    return np.exp(np.minimum(np.maximum(pace, SLOWEST), FASTEST))


def to_level(values: Array, noise: int) -> Array:
    """From the noise's scale."""
    if noise == ADDITIVE:
        return values
    return np.exp(np.minimum(values, 300)) if noise == MULTIPLICATIVE else special.expit(values)


def from_level(levels: Array, noise: int) -> Array:
    if noise == ADDITIVE:
        return levels
    return np.log(levels) if noise == MULTIPLICATIVE else special.logit(levels)


def level_slope(levels: Array, noise: int) -> Array:
    """The derivative of `to_level`, where it gives these levels."""
    if noise == ADDITIVE:
        return np.ones_like(levels)
    return levels if noise == MULTIPLICATIVE else levels * (1 - levels)

"""Learn a task's model from its curves: its wander, its form, and its population."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from lcfit.numerics.population.blocks import (
    TIME,
    VALUE,
    Blocks,
    Noise,
    binomial_blocks,
    measured_blocks,
)
from lcfit.numerics.population.clocks import BINOMIAL, Clock, from_level
from lcfit.numerics.population.days import Days, learn_days, smooth_through
from lcfit.numerics.population.mixed import Fit, fit_population
from lcfit.numerics.ragged import Array, Ragged, sums

STRONG_ODDS = 20.0
"""The Bayes factor that settles a form: strong evidence, by the usual scale."""

_FIRST_DAYS = Days(0.1, 4.5)
# The prior odds of `auto`: half on the exponential, and half on the two power laws.
_AUTO = {"exponential": 0.5, "power4": 0.25, "power3": 0.25}
# A shared bend has a place from 0 to 1, with a flat prior. In power4 that is flat in c / (c − 1)
# from almost a logarithm to c = −3, past which a power law is all but an exponential.
_BENT, _PLACES = ("power4", "apex"), (1 / 3, 0.0, 2 / 3, 1.0)
_EASED = (0.02, 0.75)
_NEGLIGIBLE = 0.02  # a clock with less, beside the best one's weight, is left out of the estimates
_STALE = 3.0  # the log evidence by which a better wander calls for new fits
_FINE = (np.arange(200) + 0.5) / 200
_NUDGES = 1e-5 * np.eye(4, 3)[:, None]


class Forms(NamedTuple):
    """The clocks that the estimates are averaged over, and the log evidence of each model tried."""

    fits: list[Fit]
    weights: Array
    log_evidence: dict[str, float]


def power_lead(log_evidence: dict[str, float]) -> float | None:
    """The log Bayes factor of a power law, of either kind, over the exponential."""
    if not _AUTO.keys() <= log_evidence.keys():
        return None
    power = np.logaddexp(log_evidence["power4"], log_evidence["power3"]) - math.log(2)
    return float(power - log_evidence["exponential"])


def verdict(log_evidence: dict[str, float]) -> str | None:
    """`power`, `exponential` or `neither`; None if the two were not compared."""
    if (lead := power_lead(log_evidence)) is None:
        return None
    if abs(lead) < math.log(STRONG_ODDS):
        return "neither"
    return "power" if lead > 0 else "exponential"


def blocks_near(series: Ragged, offset: Array | None, noise: Noise, fit: Fit | None) -> Blocks:
    """The blocks to fit. Those of 0/1 scores depend on the fit so far."""
    if noise.kind != BINOMIAL:
        return measured_blocks(series, offset, noise)
    assert series.times is not None
    if fit is None:
        shares = (sums(series.values, series.offsets) + 1) / (series.lengths + 2)
        chances = np.repeat(shares, series.lengths)
    else:
        curves = np.repeat(fit.posteriors[:, 0], series.lengths, axis=0)
        chances = fit.clock.level(curves, series.times, BINOMIAL)
    return binomial_blocks(series, offset, special.logit(chances.clip(1e-6, 1 - 1e-6)))


@dataclass
class Learner:
    """Curves with times, and what has been learned of them so far."""

    series: Ragged
    offset: Array | None
    group: Array
    noise: Noise
    span: float
    days: Days = _FIRST_DAYS

    def __post_init__(self) -> None:
        self.blocks = blocks_near(self.series, self.offset, self.noise, None)
        assert self.series.times is not None
        ends = np.sort(self.series.times[self.series.offsets[1:] - 1])
        self._longest_bend = 2 + ends[len(ends) // 2]

    def learn(self, model: str) -> Forms:
        """`model` is one of the four, or `auto`."""
        odds = _AUTO if model == "auto" else {model: 1.0}
        best = self._settled(self._fit(self._clock("power4" if model == "auto" else model), None))
        days = self._better_days(best)[0]
        tried: dict[str, dict[float, Fit]] = {name: {} for name in odds}
        for _ in range(3):  # a wrong form's misfit passes for wander, so it is the best form's
            self.days = days
            best = self._settled(self._scan(tried, best))
            days, gain = self._better_days(best)
            if gain < _STALE:
                break
        evidence, members = {}, []
        for name, grid in tried.items():
            evidence[name], places = _over_places(grid)
            share = evidence[name] + math.log(odds[name] / len(places))
            members += [(name, place, share) for place in places]
        logs = np.array([share for *_, share in members])
        weights = np.exp(logs - logs.max())
        kept = np.flatnonzero(weights >= _NEGLIGIBLE)
        fits = []
        for name, place, _ in (members[at] for at in kept):
            # The blocks of 0/1 scores have moved since the scan.
            fresh = place in tried[name] and self.noise.kind != BINOMIAL
            near = _nearest(tried[name], place)
            fits.append(near if fresh else self._fit(self._clock(name, place), near))
        return Forms(fits, weights[kept] / weights[kept].sum(), evidence)

    def _clock(self, model: str, place: float = _PLACES[0]) -> Clock:
        eased = _EASED[0] + place * (_EASED[1] - _EASED[0])
        bends = {"power4": eased / (1 - eased), "apex": self._longest_bend**place}
        return Clock(model, float(bends.get(model, 1.0)), self.span)

    def _fit(self, clock: Clock, near: Fit | None, rival: float = -math.inf) -> Fit:
        kind = self.noise.kind
        return fit_population(self.blocks, self.group, kind, clock, self.days, near, rival)

    def _settled(self, fit: Fit) -> Fit:
        """For 0/1 scores, reweigh the blocks until they match the fit."""
        for _ in range(8 if self.noise.kind == BINOMIAL else 0):
            self.blocks = blocks_near(self.series, self.offset, self.noise, fit)
            before, fit = fit, self._fit(fit.clock, fit)
            variances = np.diagonal(fit.posteriors[:, 1:], axis1=1, axis2=2)
            if np.mean((fit.posteriors[:, 0] - before.posteriors[:, 0]) ** 2 / variances) < 0.01:
                break
        return fit

    def _scan(self, tried: dict[str, dict[float, Fit]], start: Fit) -> Fit:
        """Fit each clock afresh, and more where the evidence peaks sharply. Give the best."""
        best = self._fit(start.clock, start)
        for name, before in tried.items():
            grid = tried[name] = {}
            places = list(_PLACES if name in _BENT else _PLACES[:1])
            for place in places:
                clock = self._clock(name, place)
                near = before.get(place) or (_nearest(grid, place) if grid else best)
                own = best if clock == best.clock else self._fit(clock, near, best.log_evidence)
                grid[place], best = own, max(best, own, key=lambda fit: fit.log_evidence)
                if len(_PLACES) <= len(grid) == len(places) < 2 * len(_PLACES):
                    evidence, (low, high) = _over_places(grid)
                    far = min(abs(known - (low + high) / 2) for known in grid) > high - low
                    if far and evidence > best.log_evidence - 10:
                        places.append((low + high) / 2)
        return best

    def _better_days(self, fit: Fit) -> tuple[Days, float]:
        sizes, kind = np.diff(self.blocks.offsets), self.noise.kind
        priors = fit.priors[self.group]
        priors[:, 1:] += fit.doubts[self.group, 1:]
        curves = np.repeat(fit.posteriors[:, 0], sizes, axis=0)
        lines = from_level(fit.clock.level(curves + _NUDGES, self.blocks.table[TIME], kind), kind)
        lines[:3] = (lines[:3] - lines[3]) / _NUDGES.max()
        away = curves - np.repeat(priors[:, 0], sizes, axis=0)
        lines[3] = self.blocks.table[VALUE] - lines[3] + (lines[:3] * away.T).sum(axis=0)
        lines = np.ascontiguousarray(lines)
        return learn_days(self.blocks, lines, priors, fit.wild_first, kind == BINOMIAL, self.days)


def _nearest(grid: dict[float, Fit], place: float) -> Fit:
    return grid[min(grid, key=lambda known: abs(known - place))]


def _over_places(grid: dict[float, Fit]) -> tuple[float, list[float]]:
    """A model's log evidence, integrated over any bend; and two places that have its posterior's
    mean and variance, so that every interval carries the doubt about it."""
    known = sorted(grid)
    logs = np.array([grid[place].log_evidence for place in known])
    if len(known) == 1:
        return float(logs[0]), known
    logs = _to_fine(*known) @ logs
    weights = np.exp(logs - logs.max())
    mean = weights @ _FINE / weights.sum()
    sd = math.sqrt(weights @ (_FINE - mean) ** 2 / weights.sum() + _FINE[0] ** 2 / 3)
    return float(logs.max() + math.log(weights.mean())), [max(mean - sd, 0.0), mean + sd]


@lru_cache(4)
def _to_fine(*known: float) -> Array:
    return smooth_through(np.array(known), _FINE)

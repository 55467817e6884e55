"""Learn a task's warm-ups and adjustments from some of its curves, and apply them to any."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lcfit.numerics.effects.day_shifts import one_piece_residuals
from lcfit.numerics.effects.least_squares import Solved, regress
from lcfit.numerics.effects.own_sizes import (
    Evidence,
    evidence_of,
    likeliest_spread,
    own_factors,
    recurring,
)
from lcfit.numerics.effects.terms import (
    SIZE,
    Adjustment,
    Conditions,
    WarmUp,
    adjustment_for,
    trend_basis,
)
from lcfit.numerics.effects.whitening import Walk, Whitener, likeliest_walk, tamed
from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Array, sums

LONGEST_FADE = 25.0
"""In scores. What takes longer to fade is learning, and is left to the pieces."""

_SHORTEST_FADE = 0.3
_FADES = np.array([0.5, 1.5, 4, 10, 25])
_CLEAR = 3.0  # standard errors: a term that falls short is exactly zero
_LAW = MODELS["power4"]
_SIDE, _STEP = 5, 5.0  # a shared step: the scores compared on each side, and standard errors
_ROUNDS = 5
_BREAKS_FOR_GROWTH = 4  # with fewer, growth with practice could stand for a change at one of them
_LASTING = 0.5  # noise SDs: a step that the filter would find in most learners
_SAMPLED_SCORES, _FEWEST_SAMPLED = 50_000, 8
_MEDIAN_DISTANCE = 0.6745  # of a standard normal


class Term(NamedTuple):
    """`reaches` has the half-width of each coefficient's 95% interval, NaN where it is fixed at 0,
    and for a warm-up that of log fade after them. For the other two, see `own_factors`."""

    shape: WarmUp | Adjustment
    reaches: Array
    spread: float = 0.0
    scatter: float = 1.0


@dataclass(frozen=True)
class TaskEffects:
    """`trend` is the mean curve by position, up to a constant. `level` is the median score with
    the effects taken out, and `lowest` the least score as it is."""

    terms: list[Term]
    trend: Array
    walk: Walk
    level: float
    lowest: float
    robust: bool
    opening: tuple[int, ...] = ()  # the warm-ups that first sessions have too

    def applied(self, conditions: Conditions) -> tuple[Array, Array]:
        """The effect on each score, and each learner's factor, as [term, curve]."""
        effects = np.array([term.shape.values(conditions) for term in self.terms])
        factors, lengths = (
            np.ones((len(effects), len(conditions.series))),
            conditions.series.lengths,
        )
        if any(term.spread for term in self.terms) and effects.shape[1] > 1:
            whiten = Whitener(conditions.firsts, conditions.any_break, self.walk)
            misses = whiten(self.residuals(conditions, effects.sum(axis=0)))
            for at, (term, effect) in enumerate(zip(self.terms, whiten(effects), strict=True)):
                evidence = _evidence(conditions, term.shape, effect, misses)
                factors[at] = own_factors(evidence, term.spread, term.scatter)[0]
                misses -= (factors[at] - 1).repeat(lengths) * effect
        for at in self.opening:  # only now, as `trend` holds the first session's
            effects[at] = self._with_opening(at).values(conditions)
        effects *= factors.repeat(lengths, axis=1)
        return effects.sum(axis=0), factors

    def _with_opening(self, at: int) -> WarmUp:
        shape = self.terms[at].shape
        assert isinstance(shape, WarmUp)
        return shape._replace(opening=True)

    def residuals(self, conditions: Conditions, effect: Array) -> Array:
        """The scores less this effect and the trend, with no wild one."""
        left = (
            conditions.series.values - effect - self.trend.take(conditions.positions, mode="clip")
        )
        return tamed(replace(conditions.series, values=left)) if self.robust else left


def learn_effects(conditions: Conditions, robust: bool = True) -> TaskEffects | None:
    """None where no column is adjusted for and the scores show no warm-up.

    Without `robust`, no score counts as wild: a rare 0 among 1s is not.
    """
    adjustments = [adjustment_for(*column) for column in enumerate(conditions.columns)]
    sample = _sample(conditions)
    if len(sample.series.values) <= len(sample.series):
        return None
    learning = _Learning(sample, adjustments, robust)
    learning.find_warm_ups()
    if not (learning.warm_ups or adjustments):
        return None
    for turn in range(_ROUNDS):
        learning.refine(settle=turn >= 2)
        learning.add_shared_step()
    learning.refine(settle=False)
    return _with_openings(learning.found, sample) if learning.found.terms else None


def _with_openings(found: TaskEffects, sample: Conditions) -> TaskEffects:
    """In a first session, a warm-up looks like quick learning. It is taken out there only if one
    power law then fits clearly better, for left in, it would bend the whole first piece."""
    sample = sample[np.flatnonzero(sample.series.lengths > 2 * _LAW.n_parameters)]

    def misfit(tried: TaskEffects) -> Array:
        series = replace(sample.series, values=sample.series.values - tried.applied(sample)[0])
        squares = sums(one_piece_residuals(series, _LAW) ** 2, series.offsets)
        return series.lengths * np.log(squares + np.finfo(float).tiny)

    for at, term in enumerate(found.terms):
        if isinstance(term.shape, WarmUp) and len(sample.series):
            gains = misfit(found) - misfit(tried := replace(found, opening=(*found.opening, at)))
            if gains.sum() > max(_CLEAR**2, np.sqrt(gains @ gains) * (len(gains) > 1)):
                found = tried
    return found


def _sample(conditions: Conditions) -> Conditions:
    """Curves at even steps: of those with breaks, and of those with categories that they miss."""
    series = conditions.series
    most = max(_FEWEST_SAMPLED, _SAMPLED_SCORES * len(series) // len(series.values))
    if len(series) <= most:
        return conditions

    def among(curves: Array) -> Array:
        return curves[:: 1 + len(curves) // most]

    chosen = among(np.arange(len(series)))
    if conditions.breaks:
        chosen = among(np.flatnonzero(sums(conditions.any_break, series.offsets)))
    chosen = np.union1d(chosen, among(np.arange(len(series)))[:_FEWEST_SAMPLED])
    for codes in conditions.columns:
        if codes.dtype.kind != "f":
            seen = np.bincount(replace(series, values=codes)[chosen].values, None, codes.max() + 1)
            rare = (seen < np.bincount(codes).clip(max=most))[codes]
            chosen = np.union1d(chosen, among(np.flatnonzero(sums(rare, series.offsets))))
    return conditions[chosen]


def _evidence(
    conditions: Conditions, shape: WarmUp | Adjustment, effect: Array, misses: Array
) -> Evidence:
    """A warm-up's runs are its sessions; an adjustment's are whole curves."""
    series = conditions.series
    squares, spare = sums(misses**2, series.offsets), series.lengths - 1
    variances = np.where((spare > 2) & (squares > 0), squares / spare.clip(min=1), np.inf)
    if isinstance(shape, Adjustment):
        return evidence_of(effect, misses, variances, conditions.firsts, np.arange(len(series)))
    sessions = conditions.sessions[shape.kind]
    return evidence_of(effect, misses, variances, sessions.starts, sessions.curve)


class _Learning:
    """Takes turns between the regression, the level's walk and the learners' own sizes.

    Beside the terms, the regression has a smooth trend and a lasting step at each kind of break,
    so that neither learning nor what is kept or lost for good over a break passes for an effect.
    """

    def __init__(self, sample: Conditions, adjustments: list[Adjustment], robust: bool) -> None:
        self.sample, self.adjustments = sample, adjustments
        self.warm_ups: list[WarmUp] = []
        self.growing: dict[int, Array] = {}  # for each kind, which coefficients are free
        self.basis = trend_basis(int(sample.series.lengths.max()))
        steps = (np.cumsum(follows, dtype=np.float64) for follows in sample.breaks)
        designs = (adjustment.design(sample) for adjustment in adjustments)
        self.fixed = np.vstack([self.basis[:, sample.positions], *designs, *steps])
        self.effect = np.zeros(len(sample.series.values))
        self.weights, self.residuals = np.ones(len(self.effect)), np.zeros(len(self.effect))
        self.found = TaskEffects([], np.zeros(1), Walk(), 0.0, sample.series.values.min(), robust)
        self.whiten = Whitener(sample.firsts, sample.any_break, self.found.walk)

    def _scores(self) -> Array:
        """Tamed about what is known so far."""
        trend = self.found.trend.take(self.sample.positions, mode="clip")
        return self.found.residuals(self.sample, self.effect) + self.effect + trend

    def _longest(self, kind: int) -> float:
        """A warm-up that did not fade within the longer sessions would be a step."""
        lengths = self.sample.sessions[kind].lengths
        return float(np.clip(lengths @ lengths / lengths.sum() / 2, _FADES[0], LONGEST_FADE))

    def _clearness(self, solved: Solved, kind: int) -> Array:
        """Each coefficient over its standard error, with sessions as the independent units."""
        sessions = self.sample.sessions[kind]
        errors = solved.errors(sessions.starts, int(sessions.resumed.sum()))
        return np.nan_to_num(np.abs(solved.coefficients) / errors)

    def find_warm_ups(self) -> None:
        """Add the clearest kind of break and fade, and again while any is clear."""
        sample, tried = self.sample, []
        for kind, sessions in enumerate(sample.sessions):
            if np.count_nonzero(sessions.resumed) > 1:  # one break's fall may as well be a change
                finite = (own[np.isfinite(own)] for own in sessions.doublings[:, sessions.resumed])
                doublings = [own if len(own) else np.zeros(1) for own in finite]
                centres = np.array([np.median(own) for own in doublings])
                reaches = np.array([(own.min(), own.max()) for own in doublings]).T
                fades = np.unique(_FADES.clip(max=self._longest(kind)))
                tried += [WarmUp(kind, fade, centres, reaches, np.eye(3)[SIZE]) for fade in fades]
        if not tried:
            return
        scores, known = self.whiten(self._scores()), self.whiten(self.fixed)
        shapes = self.whiten(np.array([warm_up.values(sample) for warm_up in tried]))
        while tried:
            fits = list(regress(known, shapes[:, None], scores, sample.firsts))
            clear = [
                at
                for at, (solved, own) in enumerate(zip(fits, tried, strict=True))
                if self._clearness(solved, own.kind)[0] > _CLEAR
            ]
            if not clear:
                return
            best = min(clear, key=lambda at: fits[at].variance)
            chosen = tried[best]._replace(coefficients=np.eye(3)[SIZE] * fits[best].coefficients)
            self.warm_ups.append(chosen)
            often = sample.sessions[chosen.kind].usual_breaks >= _BREAKS_FOR_GROWTH
            self.growing[chosen.kind] = np.array([True, True, often])
            self.effect += chosen.values(sample)
            others = [own.kind != chosen.kind for own in tried]
            known, shapes = np.vstack([known, shapes[best]]), shapes[others]
            tried = [own for own in tried if own.kind != chosen.kind]

    def _design(self, warm_up: WarmUp) -> Array:
        """For its three coefficients, and then the derivative in log fade."""
        sessions = self.sample.sessions[warm_up.kind]
        factors = warm_up.factors(sessions) * self.growing[warm_up.kind][:, None]
        slope = warm_up.values(self.sample) * sessions.ages / warm_up.fade
        slope *= _SHORTEST_FADE < warm_up.fade < self._longest(warm_up.kind)
        return np.vstack([factors.repeat(sessions.lengths, 1) * warm_up.fading(sessions), slope])

    def refine(self, settle: bool) -> None:
        """One Gauss-Newton step. With `settle`, what is not clear is zero from the next one on."""
        sample, scores = self.sample, self._scores()
        design = np.vstack([self.fixed, *map(self._design, self.warm_ups)])
        roots = np.sqrt(self.weights)
        columns, target = self.whiten(design) * roots, self.whiten(scores) * roots
        solved = next(regress(columns[:0], columns[None], target, sample.firsts))
        reaches, at, terms = solved.reaches(sample.firsts), len(self.basis), []
        for adjustment in self.adjustments:
            own = slice(at, at := at + len(adjustment.coefficients))
            terms.append(
                Term(adjustment._replace(coefficients=solved.coefficients[own]), reaches[own])
            )
        at, warm_ups = len(self.fixed), []
        for warm_up in self.warm_ups:
            own = slice(at, at := at + 4)
            *sizes, slower = solved.coefficients[own]
            fade = warm_up.fade * np.exp(np.clip(slower, -0.7, 0.7))
            fade = float(np.clip(fade, _SHORTEST_FADE, self._longest(warm_up.kind)))
            warm_up = warm_up._replace(fade=fade, coefficients=np.array(sizes))
            terms.append(Term(warm_up, reaches[own]))
            if settle:
                self.growing[warm_up.kind] = self._clearness(solved, warm_up.kind)[own][:3] > _CLEAR
            if self.growing[warm_up.kind][SIZE] and not (
                settle and self._is_change(solved, warm_up)
            ):
                warm_ups.append(warm_up)
        self.warm_ups = warm_ups
        trend = solved.coefficients[: len(self.basis)] @ self.basis
        self.residuals = scores - solved.coefficients @ design
        self._personalize(terms, self.residuals, trend)

    def add_shared_step(self) -> None:
        """Let the trend step where all learners do. Unlike their own transitions, that does not
        average out. Near a break that most share, the break's own step stands for it."""
        positions = self.sample.positions
        counts = np.bincount(positions)
        counts = counts[2 * counts > counts[0]]
        if len(counts) < 4 * _SIDE:
            return
        means, breaks = (
            np.bincount(positions, own)[: len(counts)] / counts
            for own in (self.residuals, self.sample.any_break)
        )
        jumps = np.abs(np.convolve(means, np.repeat([1, -1], _SIDE), "valid"))
        limit = _STEP * np.median(jumps) / _MEDIAN_DISTANCE
        jumps[np.convolve(breaks > 0.5, np.ones(2 * _SIDE), "valid") > 0] = 0
        if jumps.max() > limit:
            step = np.arange(self.basis.shape[1]) >= jumps.argmax() + _SIDE
            self.fixed = np.insert(self.fixed, len(self.basis), step[positions], axis=0)
            self.basis = np.vstack([self.basis, step])

    def _is_change(self, solved: Solved, warm_up: WarmUp) -> bool:
        """A fall that is seen only once is a warm-up only if it leads back to the old curve."""
        if self.sample.sessions[warm_up.kind].usual_breaks > 1:
            return False
        step = len(self.fixed) - len(self.sample.breaks) + warm_up.kind
        large = abs(solved.coefficients[step]) > _LASTING * np.sqrt(solved.variance)
        return bool(large and self._clearness(solved, warm_up.kind)[step] > _CLEAR)

    def _personalize(self, terms: list[Term], residuals: Array, trend: Array) -> None:
        """Learn how learners differ, which sessions are odd, and how the level walks."""
        sample, lengths = self.sample, self.sample.series.lengths
        self.effect, self.weights = np.zeros(len(residuals)), np.ones(len(residuals))
        for at, term in enumerate(terms):
            effect = term.shape.values(sample)
            evidence = _evidence(sample, term.shape, self.whiten(effect), self.whiten(residuals))
            spread, scatter = likeliest_spread(evidence, np.ones(len(evidence.curve))), np.inf
            if isinstance(term.shape, WarmUp):
                sessions = sample.sessions[term.shape.kind]
                distances = own_factors(evidence, spread, scatter)[2][sessions.resumed]
                scatter = max(1.0, float(np.median(np.abs(distances))) / _MEDIAN_DISTANCE)
                weights = own_factors(evidence, spread, scatter)[1]
                weights *= recurring(evidence, sessions.ordinals)
                spread = likeliest_spread(evidence, weights)
                self.weights *= weights.repeat(sessions.lengths)
            factors = own_factors(evidence, spread, scatter)[0].repeat(lengths)
            self.effect += factors * effect
            residuals = residuals - (factors - 1) * effect
            terms[at] = term._replace(spread=spread, scatter=scatter)
        walk = likeliest_walk(residuals, sample.firsts, sample.any_break, self.found.walk)
        level = float(np.median(sample.series.values - self.effect))
        self.found = replace(self.found, terms=terms, trend=trend, walk=walk, level=level)
        self.whiten = Whitener(sample.firsts, sample.any_break, walk)

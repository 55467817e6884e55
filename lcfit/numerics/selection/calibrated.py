"""The `calibrated` criterion: add a piece only while the evidence for more is significant."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.evidence import MOST_FREEDOM, Evidence, statistics, weigh
from lcfit.numerics.selection.noise_models import LOG_INFLATION
from lcfit.numerics.selection.null import critical_value, p_values

# While the noise is learned, a piece costs this multiple of the 5% critical value. At much less,
# pieces soak up slow noise and it looks independent; at much more, true transitions pass for noise.
_LEARNING_LEVEL = 0.05
_LEARNING_CAUTION = 1.5
# Noise learned from n curves is uncertain, so statistics are divided by 1 + this / √n.
_UNCERTAINTY = 0.16
# Once a noisy curve is known to be split, most wrong counts are pieces missed, so further pieces
# are tested at up to 1 + this times the level. A clear curve misses few, and slow noise makes spare
# ones: in both, leniency would only add errors, and it fades.
_FURTHER_LENIENCY = 1.3
# Fits are tried on raw scores as far as this level takes them, so p-values do not vary with alpha.
_RETEST_LEVEL = 0.2
# A curve's own fit hides slow noise just where it misleads, so intervals go by the task's noise.
# The curve's own counts for this many curves.
_OWN_NOISE_CURVES = 5
_MOST_DISCOUNT = 2.0  # beyond this, the discount reflects a sharp change rather than wild scores


class LearnedNoise(NamedTuple):
    """For each curve or task: the shares of the noise models, and how many curves they rest on."""

    shares: Array
    curves: Array

    def take(self, which: Array) -> "LearnedNoise":
        return LearnedNoise(self.shares[which], self.curves[which])


class Verdict(NamedTuple):
    """For each curve."""

    counts: Array
    p_values: Array  # of one piece against more
    inflation: Array  # how many of its scores tell as much as an independent one


def calibrated(
    candidates: Candidates, raw: Ragged | None, noise: list[LearnedNoise], alpha: float
) -> Verdict:
    """Each curve's fewest pieces that a test at level `alpha` does not reject.

    Normalizing bends a smooth curve, so where the fits are to normalized scores, the pieces must
    also show in the `raw` ones. `noise` is for the fitted scale, then for that one.
    """
    evidence = weigh(candidates)
    tests = piece_tests(candidates, evidence, noise[0])
    plausible = first_accepted(tests, max(alpha, _RETEST_LEVEL))
    if raw is not None and len(split := np.flatnonzero(plausible > 1)):
        again = candidates.take(split, plausible[split]).on(raw[split])
        second = piece_tests(again, weigh(again), noise[1].take(split))
        tests[split, : again.width] = np.maximum(tests[split, : again.width], second)
    counts = first_accepted(tests, alpha)
    return Verdict(counts, tests[:, 0], inflation(evidence, noise[0], counts))


def noise_likelihoods(candidates: Candidates) -> Array:
    """[curve, noise model], whatever the curve's number of pieces; the largest in a row is 1."""
    options = candidates.model.name, candidates.min_window
    cost = _LEARNING_CAUTION * critical_value(_LEARNING_LEVEL, *options, _room(candidates)[:, 0])
    penalties = np.outer(cost / 2, np.arange(candidates.width))
    logs = logsumexp(weigh(candidates).log_likelihood - penalties[..., None], axis=1)
    return np.exp(logs - logs.max(axis=1, keepdims=True))


def piece_tests(candidates: Candidates, evidence: Evidence, noise: LearnedNoise) -> Array:
    """[curve, m - 1]: the p-value of m pieces against more; 1 where no fit has more."""
    margin = 1 + _UNCERTAINTY / np.sqrt(noise.curves.clip(min=1))
    found = statistics(evidence, noise.shares) / margin[:, None]
    tests = p_values(found, candidates.model.name, candidates.min_window, _room(candidates))
    faint = 1 - evidence.freedom[:, 1:] / MOST_FREEDOM
    leniency = 1 + _FURTHER_LENIENCY * faint / np.exp(noise.shares @ LOG_INFLATION)[:, None]
    np.divide(tests[:, 1:], leniency, out=tests[:, 1:], where=tests[:, 1:] < 1)
    return tests


def first_accepted(tests: Array, alpha: float) -> Array:
    """Each curve's fewest pieces that `piece_tests` do not reject."""
    return np.argmax(tests > alpha, axis=1) + 1


def inflation(evidence: Evidence, noise: LearnedNoise, counts: Array) -> Array:
    """For each curve fitted with `counts` pieces: how many scores equal an independent one."""
    chosen = np.arange(len(counts)), counts - 1
    logs = evidence.log_likelihood[chosen] + np.log(noise.shares)
    own = np.exp(logs - logsumexp(logs, axis=1)[:, None])
    others = (noise.curves[:, None] - 1).clip(min=0)
    trust = others / (others + _OWN_NOISE_CURVES)
    correlated = np.exp(((trust * noise.shares + (1 - trust) * own) * LOG_INFLATION).sum(axis=1))
    return correlated * evidence.discount[chosen].clip(max=_MOST_DISCOUNT)


def _room(candidates: Candidates) -> Array:
    """[curve, m - 1]: the places where the fit with m pieces could take another; at least 1."""
    lengths = candidates.pieces["stop"] - candidates.pieces["start"]
    return candidates.totals((lengths - 2 * candidates.min_window + 1).clip(min=0)).clip(min=1)

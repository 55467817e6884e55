"""The model of learners by brute force: a Kalman filter for every partition and set of shapes.

Nothing is merged, each piece starts from its own path's level, the density is a true Gaussian, and
the slope decays exactly. Only the priors and the bank come from lcfit.
"""

from itertools import combinations

import numpy as np
from scipy.special import logsumexp
from scipy.stats import cauchy, norm

WILD_SHARE, WILD_WIDTH, DRIFT = 0.02, 3.0, 0.35


def slope_at(shapes, age):
    c, d, r, _ = shapes
    return np.where(c != 0, ((1 + d + age) / (1 + d)) ** (c - 1), 1) * np.exp(-r * age)


def rise_over(shapes, first, last):
    edges = np.linspace(first, last, 401)
    return slope_at(shapes, ((edges[1:] + edges[:-1]) / 2)[:, None]).mean(axis=0) * (last - first)


def path_evidence(scores, times, starts, learner, bank):
    """The log evidence of one partition, over all its sets of shapes."""
    memory, wander, white = (learner[name][0] for name in ("memory", "wander", "white"))
    unit, seen = learner["unit"], np.array([1.0, 0, 1])
    logs, mean, cov = np.zeros(1), np.zeros((1, 3)), np.diag([0, 0, wander])[None]
    for at, score in enumerate((scores - learner["opening"]) / learner["scale"]):
        if at in starts:
            c, d, r, pace = bank[int(at > 0)]
            slower, began = learner["stretch"] ** pace, times[at]
            shapes = np.array([c, d * slower, r / slower, pace])
            slope = unit / rise_over(shapes, 0, learner["reach"])
            names = "weight", "jump", "jump_sd", "rise", "rise_sd"
            first = learner["first_weight"], 0, learner["opening_sd"], 0, learner["first_rise_sd"]
            prior = np.broadcast_arrays(*([learner[name] for name in names] if at else first))
            lane = np.tile(np.arange(len(slope)), len(logs))
            logs, mean, cov = (own.repeat(len(slope), axis=0) for own in (logs, mean, cov))
            weight, jump, jump_sd, rise, rise_sd = (own[lane] for own in prior)
            logs += np.log(weight * (learner["hazard"] if at else 1))
            cov[:, 1], cov[:, :, 1] = 0, 0
            mean[:, 0] += jump * unit
            cov[:, 0, 0] += (jump_sd * unit) ** 2
            mean[:, 1], cov[:, 1, 1] = rise * slope[lane], (rise_sd * slope[lane]) ** 2
        spread, error = np.sqrt(cov @ seen @ seen + white), score - mean @ seen
        z = error / spread
        tame, wild = (1 - WILD_SHARE) * norm.pdf(z), WILD_SHARE * cauchy.pdf(z, scale=WILD_WIDTH)
        logs += np.log((tame + wild) / spread / abs(learner["scale"]))
        trust = (tame + wild * 2 / (WILD_WIDTH**2 + z**2)) / (tame + wild)
        gain = cov @ seen * (trust / spread**2)[:, None]
        mean, cov = mean + gain * error[:, None], cov - gain[:, :, None] * (cov @ seen)[:, None]
        if at + 1 < len(scores):
            age, later = times[at : at + 2] - began
            now = slope_at(shapes, age)
            left, rise = (slope_at(shapes, later) / now)[lane], rise_over(shapes, age, later) / now
            cov[:, 1, 1] += DRIFT**2 * (1 - left) * (mean[:, 1] ** 2 + cov[:, 1, 1])
            move = np.tile(np.diag([1.0, 0, memory]), (len(logs), 1, 1))
            move[:, 0, 1], move[:, 1, 1] = rise[lane], left
            mean, cov = np.einsum("pij,pj->pi", move, mean), move @ cov @ move.transpose(0, 2, 1)
            cov[:, 2, 2] += wander * (1 - memory**2)
    return logsumexp(logs)


def posterior(scores, times, window, learner, bank):
    """The log evidence for one piece and for several; and given several, the chance of each
    number of transitions, and of one at each place."""
    count = len(scores)
    partitions = [
        cuts
        for number in range(1, count // window)
        for cuts in combinations(range(count), number)
        if np.diff([0, *cuts, count]).min() >= window
    ]
    logs = np.array(
        [path_evidence(scores, times, [0, *cuts], learner, bank) for cuts in partitions]
    )
    weights, chances = np.exp(logs - logsumexp(logs)), np.zeros(count)
    for cuts, weight in zip(partitions, weights, strict=True):
        chances[list(cuts)] += weight
    several = logsumexp(logs) - np.log(sum(learner["hazard"] ** len(cuts) for cuts in partitions))
    counts = np.bincount([len(cuts) for cuts in partitions], weights)
    return path_evidence(scores, times, [0], learner, bank), several, counts, chances

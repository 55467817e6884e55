"""What transitions are like: broad defaults, and a task's own, learned by maximum evidence.

Sizes are in a curve's own unit: its noise's σ or, if that is more, half the standard deviation of
its level. A rise is what a piece gains in two windows, and is positive the way that curves go.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, gammaln, logsumexp, softmax

from lcfit.numerics.ragged import Array, offsets_of
from lcfit.numerics.selection.shapes import JUMP_WIDTH, PACE, RISE_WIDTH

# Each number that is learned: its default, and the standard deviation of tasks about that.
_NUMBERS = {
    "jump": (0.0, 1.0),
    "log_jump_sd": (np.log(0.5), 1.0),
    "rise": (1.2, 1.0),
    "log_rise_sd": (np.log(0.7), 0.7),
    "logit_large": (-2.0, 1.5),  # the share of transitions that are not typical
    "tilt": (0.0, 2.0),  # of the shapes' log weights, from the steepest to the slowest
    "log_rate": (np.log(0.3), 1.0),  # transitions in a window's time
    "logit_changing": (0.0, 1.5),  # the share of curves with any
}
JUMP, LOG_JUMP_SD, RISE, LOG_RISE_SD, LOGIT_LARGE, TILT, LOG_RATE, LOGIT_CHANGING = range(8)
DEFAULT, _SPREAD = np.array(list(_NUMBERS.values())).T

DROP = DEFAULT.copy()
"""A second start for learning: a drop that the piece then makes good. That is too like a bad day
to show at first sight."""
DROP[[JUMP, RISE]] = -1.3, 1.6

BINARY = DEFAULT.copy()
"""The default for scores of 0 and 1. They say too little to show a bend, so it expects steps; and
too little to rule one out, so it expects few. It is not learned: the evidence hardly tells one
step from a string of faint ones, and learning would settle on either."""
BINARY[[LOG_JUMP_SD, RISE, LOG_RISE_SD, LOG_RATE]] = np.log(1.5), 0.0, np.log(0.5), np.log(0.1)

_WIDER = np.array([0.15, 2.5, 12.0])  # the SD of a jump or rise in a transition that is not typical
_HUGE_SHARE = 0.2  # of those that are not typical
_OPENING_SD, _FIRST_RISE_SD = 4.0, 10.0
_BINARY_SD = 3.0  # of both, for scores of 0 and 1

# At a higher rate, a string of pieces too faint to see would stand in for any slow drift.
_HIGHEST_RATE = 0.4

_MOST_TRANSITIONS = 200
_GRID = np.linspace(-4, 3, 57)  # in spreads
_NUDGE = 0.05  # of a number's spread, for its derivative
_LONGEST_STEP = 2.0  # in spreads


def set_prior(learners: Array, numbers: Array, min_window: int) -> None:
    """Give each LEARNER the transitions of its row of `numbers`."""
    column, typical = numbers.T[..., None], RISE_WIDTH == 0
    large, alike = expit(column[LOGIT_LARGE]), np.bincount(RISE_WIDTH)[RISE_WIDTH]
    weight = large * np.where(RISE_WIDTH == 1, 1 - _HUGE_SHARE, _HUGE_SHARE) / alike
    weight[:, typical] = (1 - large) * softmax(column[TILT] * PACE[typical], axis=1)
    learners["weight"], learners["hazard"] = weight, np.exp(numbers[:, LOG_RATE]) / min_window
    steps = learners["binary"][:, None] > 0  # then a large change is in the jump
    for name, mean, log_sd, width in (
        ("jump", JUMP, LOG_JUMP_SD, np.where(steps, RISE_WIDTH, JUMP_WIDTH)),
        ("rise", RISE, LOG_RISE_SD, np.where(steps, JUMP_WIDTH.clip(max=1), RISE_WIDTH)),
    ):
        learners[name] = np.where(typical, column[mean], 0)
        learners[f"{name}_sd"] = np.where(typical, np.exp(column[log_sd]), _WIDER[width])
    for name, sd in (("opening_sd", _OPENING_SD), ("first_rise_sd", _FIRST_RISE_SD)):
        learners[name] = np.where(learners["binary"], _BINARY_SD, sd)


def described(numbers: Array, units: Array, min_window: int) -> dict[str, Array]:
    """Rows of numbers by name. A unit is negative where curves fall."""
    return {
        "share_changing": expit(numbers[:, LOGIT_CHANGING]),
        "hazard": np.exp(numbers[:, LOG_RATE]) / min_window,
        "jump": numbers[:, JUMP] * units,
        "jump_sd": np.exp(numbers[:, LOG_JUMP_SD]) * np.abs(units),
        "rise": numbers[:, RISE] * units,
        "rise_sd": np.exp(numbers[:, LOG_RISE_SD]) * np.abs(units),
        "share_large": expit(numbers[:, LOGIT_LARGE]),
        "shape_tilt": numbers[:, TILT],
    }


def about(changes: Array) -> Array:
    """Rows of numbers to start learning from, for rows of a jump and a rise seen by the default.

    The further those lie from what it expects, the more it bent them, so the wider the start. A
    narrow one would keep the mistake: a drop's first score, say, that was taken for a wild one.
    """
    numbers, sds = np.tile(DEFAULT, (len(changes), 1)), [LOG_JUMP_SD, LOG_RISE_SD]
    apart = np.hypot(*(changes - DEFAULT[[JUMP, RISE]]).T)[:, None]
    numbers[:, [JUMP, RISE]] = changes
    numbers[:, sds] = np.log(np.hypot(np.exp(DEFAULT[sds]), apart / 2))
    return numbers


def log_partitions(lengths: Array, hazards: Array, min_window: int) -> Array:
    """The log of the total weight of the partitions into two or more full windows."""
    cuts = np.arange(1, min(lengths.max(initial=0) // min_window + 1, _MOST_TRANSITIONS) + 1)
    spare = lengths[:, None] - (cuts + 1) * min_window
    ways = (
        gammaln(spare.clip(min=0) + cuts + 1) - gammaln(spare.clip(min=0) + 1) - gammaln(cuts + 1)
    )
    logs = np.where(spare < 0, -np.inf, ways + np.log(hazards)[:, None] * cuts)
    return np.logaddexp.reduce(logs, axis=1)


def mixed(one: Array, several: Array, numbers: Array) -> Array:
    """A curve's log evidence, from that for one piece and for several."""
    odds = numbers[:, LOGIT_CHANGING]
    return np.logaddexp(one, several + odds) - np.logaddexp(0, odds)


def step(evidence: Callable[[Array], tuple[Array, Array]], sizes: Array, numbers: Array) -> Array:
    """[task, number]: `numbers`, a step nearer the posterior mode. Task i has `sizes[i]` curves.

    `evidence` takes [curve, number], and gives the log evidence for one piece and for several.
    The curvature is Berndt, Hall, Hall and Hausman's, the scatter of the curves' gradients. It
    misses a slope that all curves share, so that is added, which also bounds the step. It is still
    too low where the prior is nearly right, so a step that gains too little is cut back to the peak
    of a parabola. The last two numbers are left to `with_best_rate`.
    """
    firsts, own, count = offsets_of(sizes)[:-1], numbers.repeat(sizes, axis=0), LOG_RATE
    nudged = own + np.eye(count + 1, len(DEFAULT), -1)[:, None] * _NUDGE * _SPREAD
    logs = np.stack([mixed(*evidence(tried), own) for tried in nudged], axis=1)
    slopes = (logs[:, 1:] - logs[:, :1]) / _NUDGE
    total = np.add.reduceat(slopes, firsts)
    slopes -= (total / sizes[:, None]).repeat(sizes, axis=0)
    gradient = total - ((numbers - DEFAULT) / _SPREAD)[:, :count]
    curvature = np.add.reduceat(slopes[:, :, None] * slopes[:, None], firsts)
    curvature += np.eye(count) * (1 + np.abs(gradient) / _LONGEST_STEP)[:, None]
    moves = np.linalg.solve(curvature, gradient[..., None])[..., 0]
    moved = numbers + _SPREAD * np.pad(moves, [(0, 0), (0, 2)])
    reached = mixed(*evidence(moved.repeat(sizes, axis=0)), own) - logs[:, 0]
    gain = np.add.reduceat(reached, firsts) + _log_prior(moved) - _log_prior(numbers)
    slope = (gradient * moves).sum(axis=1) + 1e-12
    share = slope / np.maximum(2 * (slope - gain), slope)
    return numbers + share[:, None] * (moved - numbers)


def _log_prior(numbers: Array) -> Array:
    return -(((numbers - DEFAULT) / _SPREAD) ** 2).sum(axis=1) / 2


def with_best_rate(
    odds: Array, counts: Array, lengths: Array, min_window: int, sizes: Array, numbers: Array
) -> Array:
    """`numbers` with the likeliest rate of transitions and share of curves that have any.

    `odds` is each curve's log Bayes factor for several pieces, and `counts` the chance of 0, 1,
    2... transitions given several. Another rate only reweighs those, so a grid costs no filtering.
    """
    rates, shares = (DEFAULT[at] + _SPREAD[at] * _GRID for at in (LOG_RATE, LOGIT_CHANGING))
    used, cuts = numbers[:, LOG_RATE].repeat(sizes), np.arange(counts.shape[1])
    odds = odds + log_partitions(lengths, np.exp(used) / min_window, min_window)
    distinct, which = np.unique(lengths, return_inverse=True)
    heights = np.empty((len(sizes), len(_GRID), len(_GRID)))
    for index, rate in enumerate(rates):
        whole = log_partitions(
            distinct, np.full(len(distinct), np.exp(rate) / min_window), min_window
        )
        factors = odds + logsumexp(np.outer(rate - used, cuts), 1, counts + 1e-300) - whole[which]
        logs = np.logaddexp(0, factors[:, None] + shares) - np.logaddexp(0, shares)
        heights[:, index] = np.add.reduceat(logs, offsets_of(sizes)[:-1])
    heights -= (_GRID[:, None] ** 2 + _GRID**2) / 2
    heights[:, rates > np.log(_HIGHEST_RATE)] = -np.inf
    best_rate, best_share = np.divmod(heights.reshape(len(sizes), -1).argmax(axis=1), len(_GRID))
    return np.column_stack([numbers[:, :LOG_RATE], rates[best_rate], shares[best_share]])

"""What the search is compared with: ruptures, and the paper's method compiled with numba."""

import math
import statistics
import time

import numba
import numpy as np
import ruptures

import lcfit
from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search import search

WINDOW, PIECES = 50, 10


def _curves(count):
    return lcfit.simulate({"seed": 7, "simulate.curves": count}).column("score").reshape(count, -1)


def _seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def ruptures_seconds():
    """The median time of its exact search for 1 to 9 breaks in a curve of 500 scores.

    Its pieces are linear in log t, which is an easier problem than ours.
    """

    def exact(scores):
        columns = np.c_[scores, np.ones(len(scores)), np.log(np.arange(1, len(scores) + 1))]
        fitted = ruptures.Dynp(model="linear", min_size=WINDOW, jump=1).fit(columns)
        return [fitted.predict(breaks) for breaks in range(1, PIECES)]

    return statistics.median(_seconds(exact, scores) for scores in _curves(7))


def papers_method():
    """Its median time a curve, and its mean excess error over our search, in σ²."""
    curves = _curves(12)
    ours = search(Ragged.of(list(curves)), MODELS["power4"], WINDOW, PIECES)["sse"].sum()
    theirs = sum(_warm_newton(scores).sum() for scores in curves)
    seconds = statistics.median(_seconds(_warm_newton, scores) for scores in curves)
    return seconds, (theirs - ours) / (len(curves) * PIECES) / 0.096


@numba.njit
def _warm_newton(scores):
    """Fit each window that a partition can use, from the last one's answer; then partition."""
    length = len(scores)
    best = np.full((PIECES + 1, length + 1), np.inf)
    best[0, 0] = 0
    for start in range(length - WINDOW + 1):
        power, delay = math.log(0.5), 0.0
        for stop in range(start + WINDOW, length + 1):
            if not (0 < start < WINDOW or length - WINDOW < stop < length):
                error, power, delay = _newton(scores[start:stop], power, delay)
                for pieces in range(PIECES):
                    through = best[pieces, start] + error
                    best[pieces + 1, stop] = min(best[pieces + 1, stop], through)
    return best[1:, length]


@numba.njit
def _newton(scores, power, delay):
    """Damped Gauss-Newton in log(-c) and log(d), with u and a solved at each step."""
    error, pull, gram = _project(scores, power, delay)
    damping = 1e-3
    for _ in range(30):
        first, second = gram[0] * (1 + damping) + 1e-9, gram[2] * (1 + damping) + 1e-9
        size = first * second - gram[1] ** 2
        new_power = power + (second * pull[0] - gram[1] * pull[1]) / size
        new_delay = delay + (first * pull[1] - gram[1] * pull[0]) / size
        new_power = min(max(new_power, math.log(0.001)), math.log(20))
        new_delay = min(max(new_delay, math.log(0.001)), math.log(10_000))
        new_error, new_pull, new_gram = _project(scores, new_power, new_delay)
        settled = abs(error - new_error) < 1e-4 * error
        if new_error < error:
            power, delay, error, pull, gram = new_power, new_delay, new_error, new_pull, new_gram
            damping /= 10
        else:
            damping *= 100
        if settled:
            break
    return error, power, delay


@numba.njit(error_model="numpy")
def _project(scores, power, delay):
    """The squared error under one shape, with the normal equations for a step."""
    c, d = -math.exp(power), math.exp(delay)
    totals, sums = np.zeros(4), np.zeros((4, 4))
    for at in range(len(scores)):
        logarithm = math.log((at + 1 + d) / (1 + d))
        shape = math.exp(c * logarithm)
        terms = (
            scores[at],
            shape,
            shape * c * logarithm,
            shape * c * d * (1 / (at + 1 + d) - 1 / (1 + d)),
        )
        for one in range(4):
            totals[one] += terms[one]
            for other in range(4):
                sums[one, other] += terms[one] * terms[other]
    sums -= np.outer(totals, totals) / len(scores)
    height = sums[0, 1] / sums[1, 1]
    sums -= np.outer(sums[1], sums[1]) / sums[1, 1]
    gram = height**2 * sums[2, 2], height**2 * sums[2, 3], height**2 * sums[3, 3]
    return sums[0, 0], (height * sums[0, 2], height * sums[0, 3]), gram

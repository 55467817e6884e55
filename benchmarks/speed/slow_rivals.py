"""Slow yardsticks for the search: ruptures, and the paper's method compiled with numba."""

import math
import time

import numba
import numpy as np
import ruptures

import lcfit
from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.optimum import search

WINDOW, PIECES = 50, 10
POWER, DELAY = (math.log(0.001), math.log(20)), (math.log(1.001), math.log(10_001))


def _curves(count):
    return lcfit.simulate({"seed": 7, "simulate.curves": count}).column("score").reshape(count, -1)


def _seconds(function, *arguments):
    began = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - began


def ruptures_seconds():
    """The least time of its exact search for 1 to 9 breaks in a curve of 500 scores.

    Its pieces are linear in log t, which is an easier problem than ours.
    """

    def exact(scores):
        columns = np.c_[scores, np.ones(len(scores)), np.log(np.arange(1, len(scores) + 1))]
        fitted = ruptures.Dynp(model="linear", min_size=WINDOW, jump=1).fit(columns)
        return [fitted.predict(breaks) for breaks in range(1, PIECES)]

    return min(_seconds(exact, scores) for scores in _curves(4))


def papers_method():
    """Its least time a curve, and its mean excess error over our search, in σ²."""
    curves = _curves(12)
    ours = search(Ragged.of(list(curves)), MODELS["power4"], WINDOW, PIECES)["sse"].sum()
    theirs = sum(_warm_newton(scores).sum() for scores in curves)
    seconds = min(_seconds(_warm_newton, scores) for scores in curves)
    return seconds, (theirs - ours) / (len(curves) * PIECES) / 0.096


@numba.njit
def _warm_newton(scores):
    """Fit each window that a partition can use, from the last one's answer; then partition."""
    length = len(scores)
    best = np.full((PIECES + 1, length + 1), np.inf)
    best[0, 0] = 0
    for start in range(length - WINDOW + 1):
        power, delay = math.log(0.5), math.log(5)
        for stop in range(start + WINDOW, length + 1):
            if not (0 < start < WINDOW or length - WINDOW < stop < length):
                error, power, delay = _newton(scores[start:stop], power, delay)
                for pieces in range(PIECES):
                    through = best[pieces, start] + error
                    best[pieces + 1, stop] = min(best[pieces + 1, stop], through)
    return best[1:, length]


@numba.njit(error_model="numpy")
def _newton(scores, power, delay):
    """Gauss-Newton in log(-c) and log(1 + d), with u and a solved at each step."""
    error, pull, gram = _project(scores, power, delay)
    for _ in range(20):
        free1 = power < POWER[1] if pull[0] > 0 else power > POWER[0]
        free2 = delay < DELAY[1] if pull[1] > 0 else delay > DELAY[0]
        first, both, second = gram[0] * 1.0001, gram[1] * (free1 and free2), gram[2] * 1.0001
        step1 = free1 * (second * pull[0] - both * pull[1]) / (first * second - both**2)
        step2 = free2 * (first * pull[1] - both * pull[0]) / (first * second - both**2)
        share = min(1, 1 / max(abs(step1), abs(step2)))
        while True:
            if not share * (step1 * pull[0] + step2 * pull[1]) > 0.05 * error / len(scores):
                return error, power, delay
            new_power = min(max(power + share * step1, POWER[0]), POWER[1])
            new_delay = min(max(delay + share * step2, DELAY[0]), DELAY[1])
            tried = _project(scores, new_power, new_delay)
            if tried[0] < error:
                break
            share /= 4
        power, delay, (error, pull, gram) = new_power, new_delay, tried
    return error, power, delay


@numba.njit(error_model="numpy")
def _project(scores, power, delay):
    """The squared error under one shape, with the normal equations for a step."""
    c, pace = -math.exp(power), math.exp(-delay)
    sums = np.zeros((5, 5))
    for at in range(len(scores)):
        logarithm = math.log(1 + at * pace)
        shape = math.exp(c * logarithm)
        by_delay = -shape * c * at * pace / (1 + at * pace)
        terms = 1.0, shape, scores[at], shape * c * logarithm, by_delay
        for one in range(5):
            for other in range(one, 5):
                sums[one, other] += terms[one] * terms[other]
    for known in range(2):  # regress out the constant, then the shape
        for one in range(known + 1, 5):
            for other in range(one, 5):
                sums[one, other] -= sums[known, one] * sums[known, other] / sums[known, known]
    height = sums[1, 2] / sums[1, 1]
    gram = height**2 * sums[3, 3], height**2 * sums[3, 4], height**2 * sums[4, 4]
    return sums[2, 2], (height * sums[2, 3], height * sums[2, 4]), gram

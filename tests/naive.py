"""Slow, obvious references. They share no code with lcfit."""

import itertools

import numpy as np
from scipy.optimize import minimize
from scipy.stats import norm

POWER, DELAY, RATE = (0.001, 20.0), (0.001, 10_000.0), (1e-7, 10.0)
# Bounds on -c, d and r.
BOUNDS = {
    "power4": (POWER, DELAY, None),
    "power3": (POWER, None, None),
    "exponential": (None, None, RATE),
    "apex": (POWER, None, RATE),
}


def curve(piece, time):
    """The documented formula."""
    u, a, c, d, r = (piece[name] for name in "uacdr")
    return u - a * np.exp(-r * time) * (time + d) ** c


def _grid(model, points):
    free = [bounds for bounds in BOUNDS[model] if bounds]
    axes = [
        np.linspace(*np.log(bounds), points if len(free) == 2 else 12 * points) for bounds in free
    ]
    return np.array(list(itertools.product(*axes)))


def _shapes(model, logs, time):
    """A row for each row of log parameters, scaled to start at 1, less 1."""
    columns = iter(np.exp(logs).T[:, :, None])
    power, delay, rate = (next(columns) if bounds else 0.0 for bounds in BOUNDS[model])
    return np.expm1(-power * np.log((time + delay) / (1 + delay)) - rate * (time - 1))


def _errors(shapes, scores, floor):
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    slopes = centred @ (scores - scores.mean()) / (centred**2).sum(axis=1)
    errors = ((scores - scores.mean() - slopes[:, None] * centred) ** 2).sum(axis=1)
    below = scores.mean() - slopes * (shapes.mean(axis=1) + 1) < floor
    if below.any():
        whole = shapes[below] + 1
        slopes = whole @ (scores - floor) / (whole**2).sum(axis=1)
        errors[below] = ((scores - floor - slopes[:, None] * whole) ** 2).sum(axis=1)
    return errors


def window_error(scores, model, time=None, floor=-np.inf, points=40):
    """One piece's least squared error: a dense grid, then a derivative-free polish."""
    time = np.arange(1.0, len(scores) + 1) if time is None else time - time[0] + 1
    grid = _grid(model, points)
    start = grid[_errors(_shapes(model, grid, time), scores, floor).argmin()]
    return minimize(
        lambda logs: _errors(_shapes(model, logs[None], time), scores, floor)[0],
        start,
        method="Nelder-Mead",
        bounds=[np.log(bounds) for bounds in BOUNDS[model] if bounds],
        options={"xatol": 1e-3, "fatol": 1e-7 * scores.var()},
    ).fun


def best_errors(scores, model, min_window, max_pieces, time=None, points=40):
    """The least error with 1, 2, 3... pieces: a dense grid on every window, then a polish."""
    length, grid = len(scores), _grid(model, points)
    clock = np.arange(1.0, length + 1) if time is None else time
    costs = np.full((length + 1, length + 1), np.inf)
    for start in [0, *range(min_window, length - min_window + 1)]:
        rest, counts = scores[start:] - scores[start], np.arange(1, length - start + 1)
        if start == 0 or time is not None:
            shapes = _shapes(model, grid, clock[start:] - clock[start] + 1)
            sums = shapes.cumsum(axis=1)
            spreads = (shapes**2).cumsum(axis=1) - sums**2 / counts
        long = slice(min_window - 1, len(rest))
        products = (shapes[:, : len(rest)] * rest).cumsum(axis=1)[:, long]
        products -= sums[:, long] * (rest.cumsum() / counts)[long]
        totals = ((rest**2).cumsum() - rest.cumsum() ** 2 / counts)[long]
        costs[start, start + min_window :] = totals - (products**2 / spreads[:, long]).max(axis=0)

    polished, errors, origins, best = {}, [], [], np.r_[0, np.full(length, np.inf)]
    for _ in range(min(max_pieces, length // min_window)):
        origins.append((best[:, None] + costs).argmin(axis=0))
        best = (best[:, None] + costs).min(axis=0)
        stop, error = length, 0.0
        for origin in reversed(origins):
            start = origin[stop]
            if (start, stop) not in polished:
                window = slice(start, stop)
                polished[start, stop] = window_error(
                    scores[window], model, clock[window], points=points
                )
            error, stop = error + polished[start, stop], start
        errors.append(error)
    return np.array(errors)


def outlier_posteriors(scores, prior, mean, variance, walk_variance, protect_first):
    """By enumerating every labeling."""
    labelings = [
        labels
        for labels in itertools.product([0, 1], repeat=len(scores))
        if not any(labels[:protect_first])
    ]
    as_outlier = np.log(prior) + norm.logpdf(scores, mean, np.sqrt(variance))
    as_first = np.log(1 - prior) + norm.logpdf(scores)
    as_step = np.log(1 - prior) + norm.logpdf(scores, scores[:, None], np.sqrt(walk_variance))
    weights = np.zeros(len(labelings))
    for index, labels in enumerate(labelings):
        last = None
        for at, outlier in enumerate(labels):
            if outlier:
                weights[index] += as_outlier[at]
            else:
                weights[index] += as_first[at] if last is None else as_step[last, at]
                last = at
    weights = np.exp(weights - weights.max())
    return weights @ np.array(labelings) / weights.sum()

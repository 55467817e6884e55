"""Simulated practice studies, and slow, obvious references for the averaging checks."""

import numpy as np
import pyarrow as pa
from scipy.signal import lfilter


def practice_study(rng, people, trials, noise="unequal", rates=None, size=0.1, shape="exponential"):
    """Falling curves, one in each row, with their own asymptotes and gains.

    They share one rate unless `rates` gives each its own. The noise is about `size` of the gain.
    """
    time = np.arange(1, trials + 1)
    rates = np.full(people, rng.uniform(2, 12) / trials) if rates is None else np.asarray(rates)
    decay = np.exp(-np.outer(rates, time)) if shape == "exponential" else time**-0.5
    gains = rng.uniform(0.5, 1.5, (people, 1))
    levels = rng.uniform(0.3, 0.8, (people, 1)) + gains * decay
    draws = rng.standard_normal((people, trials + 50))
    if "skewed" in noise:
        draws = (np.exp(0.6 * draws) - np.exp(0.18)) / np.sqrt(np.exp(0.72) - np.exp(0.36))
    if "heavy" in noise:
        draws = rng.standard_t(3, draws.shape) / np.sqrt(3)
    if "ar" in noise.split():
        draws = lfilter([np.sqrt(1 - 0.2**2)], [1, -0.2], draws)
    if "sessions" in noise:  # a shift in level every ten trials
        draws += 0.4 * np.repeat(rng.standard_normal(draws.shape), 10, axis=1)[:, : trials + 50]
    spread = size * (levels if "proportional" in noise else gains)
    if noise != "equal":
        spread = spread * 2 ** rng.uniform(-1, 1, (people, 1))
    return levels + spread * draws[:, 50:]


def scores_table(curves, task="all", **columns):
    """A user's table from curves of any lengths. Each of `columns` has an entry for each curve."""
    lengths = [len(curve) for curve in curves]
    people = [f"p{index:03}" for index in range(len(curves))]
    ids = {"participant": people, "task": np.broadcast_to(task, len(curves)), **columns}
    repeated = {name: np.repeat(values, lengths) for name, values in ids.items()}
    return pa.table(repeated | {"score": np.concatenate(curves).astype(float)})


def figure_one():
    """The three exponentials of Heathcote & Brown's Figure 1."""
    x = np.arange(1, 26)
    return np.array([5 * np.exp(-x), 5**0.5 * np.exp(-0.55 * x), np.exp(-0.1 * x)])


def least_error(x, values, model, floor=-np.inf):
    """The squared error of the best three-parameter fit on a fine grid."""
    if model == "power3":
        shapes = (x / x[0]) ** -np.geomspace(0.001, 20, 3000)[:, None]
    else:
        shapes = np.exp(-np.geomspace(1e-6, 10, 3000)[:, None] * (x - x[0]))
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    heights = centred @ values / (centred**2).sum(axis=1)
    levels = np.maximum(values.mean() - heights * shapes.mean(axis=1), floor)
    rest = values - levels[:, None]
    heights = (shapes * rest).sum(axis=1) / (shapes**2).sum(axis=1)
    return ((rest - heights[:, None] * shapes) ** 2).sum(axis=1).min()


def odd_study(seed):
    """A small table of short, flat, binary, huge or tiny curves, and `average` settings for it."""
    rng = np.random.default_rng(seed)
    makers = [
        lambda x: 1 + np.exp(-x / 4) + rng.normal(0, 0.1, len(x)),
        lambda x: 1 + 1 / x,
        lambda x: np.full(len(x), rng.choice([0, 0.1, -3])),
        lambda x: 1.0 * (rng.random(len(x)) < 0.9),
        lambda x: 20 - x,
        lambda x: rng.standard_cauchy(len(x)),
    ]
    count, unit = rng.choice([1, 2, 3, 8]), rng.choice([1, 1, 1e-9, 1e12])
    kinds = rng.choice(rng.choice(len(makers), 2), count)
    lengths = rng.choice(rng.choice([1, 2, 3, 4, 5, 8, 9, 30, 130], 2), count)
    curves = [unit * makers[k](np.arange(1.0, n + 1)) for k, n in zip(kinds, lengths, strict=True)]
    groups = {"group": rng.choice(["g", "h"], count)} if seed % 3 == 0 else {}
    options = {
        "block": ["auto", "auto", 1, [2, 1000]],
        "window": ["auto", "auto", 2, [5, 1000]],
        "length": ["auto", "auto", "shortest", 9],
        "asymptote_floor": ["auto", "auto", None, 0],
        "extra_models": [[], [], [], ["power4", "apex"]],
    }
    settings = {key: choices[rng.integers(4)] for key, choices in options.items()}
    return scores_table(curves, rng.choice(["a", "b"][: 1 + seed % 2], count), **groups), settings

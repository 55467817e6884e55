"""Write lcfit/numerics/selection/null_table.json: the statistic of `calibrated` on smooth curves.

Each cell is one task, whose noise is learned as `select` learns it. Its curves are those of
the paper's simulation. Correlated noise is day-to-day shifts, which
give a piece more to find than Gaussian noise with the same correlations. Each cell's statistics
are measured from their median, so that all the models can share the shape of the tail.

Run it after any change to the model. It takes about two minutes on one core. Give `models` or
`binary` to write only those tables.
"""

import itertools
import json
import re
import sys

import numpy as np
from tqdm import tqdm

from lcfit.config.simulate_settings import Simulate
from lcfit.numerics.models import MODELS
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.selection.batch import Batch
from lcfit.numerics.selection.calibrated import test
from lcfit.numerics.selection.learning import learn_tasks
from lcfit.numerics.selection.null import AXES, BINARY, TABLE_PATH
from lcfit.numerics.simulation import add_noise, draw_days, draw_pieces

WINDOWS, LENGTHS = [6, 16, 50], [2, 3, 10, 40]
NOISES = {
    1.0: Simulate(),
    2.6: Simulate(noise="days"),
    19.0: Simulate(noise="autocorrelated", autocorrelation=0.9),
}
LEVELS = [0.9, 0.7, 0.5, 0.2, 0.1, 0.05, 0.01]
GAINS = 0.35, 0
TASKS, CURVES, SAMPLE = 3, 300, 100


def smooth(random, model, window, length, noise):
    pieces = draw_pieces(random, np.ones(CURVES, int), length, window, model)
    truth = predictions(pieces).reshape(CURVES, -1)
    return add_noise(random, truth, noise, draw_days(random, truth.shape, 5))


def passes(random, window, length, noise, mean, gain):
    """Scores of 0 and 1: whether a noisy score passes a mark, which this share of them do.

    Learning takes up to two windows, as a slow rise is what a step can most easily pass for.
    """
    truth = -gain / (1 + np.arange(length) / window / 10 ** random.uniform(-1.2, 0.3, (CURVES, 1)))
    scores = add_noise(random, truth, noise, draw_days(random, truth.shape, 5))
    return 1.0 * (scores > np.quantile(scores, 1 - mean))


def statistics(scores, model, window):
    series, length = Ragged.of(scores), scores.shape[1]
    none = Ragged(np.empty(0), np.zeros(CURVES + 1, int))
    batch = Batch(series, none, np.ones(CURVES), model, window)
    sample = batch[:SAMPLE].opening(np.full(SAMPLE, min(length, 500)))
    known = learn_tasks(sample, np.array([SAMPLE])).take(np.zeros(CURVES, int))
    return test(batch, known.shares, known.first, known.seen.argmax(axis=1)).statistic


def cell(window, windows, long_run):
    """[model, level]."""
    random = np.random.default_rng([window, windows, int(long_run)])
    options = window, window * windows, NOISES[long_run]
    tasks = range(1 if window * windows > 1000 else TASKS)
    found = [
        np.ravel([statistics(smooth(random, model, *options), model, window) for _ in tasks])
        for model in MODELS.values()
    ]
    medians = np.median(found, axis=1, keepdims=True)
    return medians + np.quantile(found - medians, 1 - np.array(LEVELS))


def binary_cell(window, windows, long_run):
    """[mean score, level]: the higher of those for curves that learn, and for flat ones."""
    random = np.random.default_rng([window, windows, int(long_run), 1])
    options = window, window * windows, NOISES[long_run]
    tasks = range(1 if window * windows > 1000 else TASKS + 1)
    found = [
        statistics(passes(random, *options, mean, gain), MODELS["power4"], window)
        for gain, mean, _ in itertools.product(GAINS, BINARY.values(), tasks)
    ]
    found = np.reshape(found, (len(GAINS), len(BINARY), -1))
    varying = np.where(np.isfinite(found), found, np.nan)  # a constant curve is never split
    return np.nanquantile(varying, 1 - np.array(LEVELS), axis=2).max(axis=1).T


def main():
    axes, table = (WINDOWS, LENGTHS, list(NOISES)), json.loads(TABLE_PATH.read_text())
    table |= dict(zip(AXES, axes, strict=True)) | {"levels": LEVELS}
    for part in sys.argv[1:] or ["models", "binary"]:
        names, make = {"models": (MODELS, cell), "binary": (BINARY, binary_cell)}[part]
        cells = np.array([make(*where) for where in tqdm(list(itertools.product(*axes)), part)])
        cells = cells.round(2).reshape(*map(len, axes), len(names), -1)
        table |= {name: cells[..., at, :].tolist() for at, name in enumerate(names)}
    text = json.dumps(table, indent=1)
    TABLE_PATH.write_text(re.sub(r"\s+(?=-?\d)|(?<=\d)\s+", " ", text) + "\n")


if __name__ == "__main__":
    main()

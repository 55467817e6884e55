"""Write lcfit/numerics/selection/null_table.json: the statistic of `calibrated` on smooth curves.

Each cell is one task, whose noise is learned as `select` learns it. Its curves are those of
the paper's simulation. Correlated noise is day-to-day shifts, which
give a piece more to find than Gaussian noise with the same correlations. Each cell's statistics
are measured from their median, so that all the models can share the shape of the tail.

Run it after any change to the model. It takes about two minutes on one core.
"""

import itertools
import json
import re

import numpy as np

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
TASKS, CURVES, SAMPLE = 3, 300, 100


def statistics(random, model, window, length, noise, mean=None):
    pieces = draw_pieces(random, np.ones(CURVES, int), length, window, model)
    truth = predictions(pieces).reshape(CURVES, -1)
    series = Ragged.of(add_noise(random, truth, noise, draw_days(random, truth.shape, 5)))
    if mean:  # the same scores, cut at a mark that so many of them pass
        scores = series.values.reshape(truth.shape) - 0.75 * truth
        series = Ragged.of(scores > np.quantile(scores, 1 - mean, axis=1, keepdims=True))
    none = Ragged(np.empty(0), np.zeros(CURVES + 1, int))
    batch = Batch(series, none, np.ones(CURVES), model, window)
    sample = batch[:SAMPLE].opening(np.full(SAMPLE, min(length, 500)))
    known = learn_tasks(sample, np.array([SAMPLE])).take(np.zeros(CURVES, int))
    return test(batch, known.shares, known.first, known.seen.argmax(axis=1)).statistic


def cell(window, windows, long_run):
    """[model, level], with last rows for scores of 0 and 1."""
    random = np.random.default_rng([window, windows, int(long_run)])
    options = window, window * windows, NOISES[long_run]
    tasks = 1 if window * windows > 1000 else TASKS
    found = [
        np.ravel([statistics(random, model, *options) for _ in range(tasks)])
        for model in MODELS.values()
    ]
    medians = np.median(found, axis=1, keepdims=True)
    quantiles = medians + np.quantile(found - medians, 1 - np.array(LEVELS))
    for mean in BINARY.values():
        binary = [statistics(random, MODELS["power4"], *options, mean) for _ in range(2 * tasks)]
        quantiles = np.vstack([quantiles, np.quantile(binary, 1 - np.array(LEVELS))])
    print(window, windows, long_run, quantiles[:, LEVELS.index(0.05)].round(2), flush=True)
    return quantiles.round(2)


def main():
    axes = WINDOWS, LENGTHS, list(NOISES)
    cells = np.array([cell(*where) for where in itertools.product(*axes)])
    cells = cells.reshape(*map(len, axes), len(MODELS) + len(BINARY), -1)
    table = dict(zip(AXES, axes, strict=True)) | {"levels": LEVELS}
    table |= {name: cells[..., at, :].tolist() for at, name in enumerate([*MODELS, *BINARY])}
    text = json.dumps(table, indent=1)
    TABLE_PATH.write_text(re.sub(r"\s+(?=-?\d)|(?<=\d)\s+", " ", text) + "\n")


if __name__ == "__main__":
    main()

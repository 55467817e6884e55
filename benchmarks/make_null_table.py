"""Write lcfit/numerics/selection/null_table.json: the statistic of `calibrated` on smooth curves.

The noise is Gaussian and known to be independent. Run it after any change to evidence.py.
"""

import json
import re

import numpy as np

from lcfit.numerics.models import MODELS
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.optimum import most_pieces, search
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.evidence import statistics, weigh
from lcfit.numerics.selection.noise_models import MEMORY
from lcfit.numerics.selection.null import TABLE_PATH
from lcfit.numerics.simulation import draw_pieces

WINDOWS = [6, 12, 25, 50, 200]
CURVES_BY_ROOM = {1: 10_000, 4: 10_000, 16: 10_000, 64: 10_000, 256: 8000, 1024: 4000}
LEVELS = [0.9, 0.7, 0.5, 0.2, 0.1, 0.05, 0.01]
BATCH, SIGMA, MAX_PIECES = 250, 0.25, 5


def null_statistics(random, model, window, room, curves):
    length = room + 2 * window - 1
    truth = predictions(draw_pieces(random, np.ones(curves, int), length, window, model))
    series = Ragged(random.normal(truth, SIGMA), np.arange(curves + 1) * length)
    options = model, window, MAX_PIECES
    most = most_pieces(series.lengths, *options)
    evidence = weigh(Candidates(series, search(series, *options), most, model, window))
    independent = np.where(MEMORY == 0, 1, 1e-300)
    return statistics(evidence, independent[None])[:, 0]


def quantiles(model, window, room):
    random = np.random.default_rng([list(MODELS).index(model.name), window, room])
    batches = range(CURVES_BY_ROOM[room] // BATCH)
    found = [null_statistics(random, model, window, room, BATCH) for _ in batches]
    return np.quantile(found, 1 - np.array(LEVELS)).round(2).tolist()


def main():
    rooms, cells = list(CURVES_BY_ROOM), {}
    print(f"| Model | Window | 5% critical values, for rooms {rooms} |\n|---|---|---|")
    for name, model in MODELS.items():
        cells[name] = [[quantiles(model, window, room) for room in rooms] for window in WINDOWS]
        for window, row in zip(WINDOWS, cells[name], strict=True):
            print(f"| {name} | {window} | {[q[LEVELS.index(0.05)] for q in row]} |", flush=True)
    table = {"windows": WINDOWS, "rooms": rooms, "levels": LEVELS, "quantiles": cells}
    text = json.dumps(table, indent=1)
    TABLE_PATH.write_text(re.sub(r"\s+(?=-?\d)|(?<=\d)\s+", " ", text) + "\n")


if __name__ == "__main__":
    main()

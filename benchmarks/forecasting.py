"""Forecasts of real curves that were cut short, and false splits of 0/1 scores.

Each cut goes from raw scores through normalize, clean, fit, select and forecast. The real curves
are read from --data, and their parts are left out without it.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

import lcfit
from benchmarks.calibration import WORKERS, analyse, counts, percent
from benchmarks.common import REAL, heading, row
from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import ranges

AHEAD = 50
SEARCH = {"participant": "sub", "task": "set_size", "score": "RT", "better": "lower", "missing": 0}
STUDIES = {
    "Donner & Hardy's": ("donner_hardy_curves.csv", {"layout": "rows"}, (100, 200, 300, 400)),
    "Lumosity": ("lumosity/*.csv", {}, (20, 50, 100)),
    "Visual search": (
        "visual_search.csv",
        SEARCH | {"trial": ["block", "rest_block", "trial_num"]},
        (100, 400, 800),
    ),
}


def cut_short(read, cut, better):
    """The forecasts from each curve's first `cut` scores, and the scores that came, or NaN."""
    position, lengths = ranges(0, read.curves.lengths), read.curves.lengths
    long = (lengths > cut).repeat(lengths)
    table = read.to_arrow(["participant", "task", "trial", "timestamp", "raw"]).filter(
        long & (position < cut)
    )
    settings = {"input.score": "raw", "input.better": better}
    clean, _, pieces = analyse(table, settings)
    made = lcfit.forecast(clean, pieces, settings, WORKERS)
    came = np.full((len(made.curves), AHEAD), np.nan)
    next_ones = (position >= cut) & (position < cut + AHEAD)
    came[np.arange(AHEAD) < (lengths[lengths > cut, None] - cut)] = read.column("raw", next_ones)
    columns = {name: made.column(name).reshape(came.shape) for name in made.schema.names[3:]}
    return table, columns, came


def rivals(table, came):
    """The errors of one least-squares power law, and of the best exponential smoothing."""
    settings = {"input.score": "raw", "fit.max_pieces": 1}
    fits, past = lcfit.fit(table, settings, WORKERS), table["raw"].to_numpy().reshape(len(came), -1)
    piece = {name: fits.column(name)[:, None] for name in "uacdr"}
    power = evaluate(piece, past.shape[1] + 1 + np.arange(AHEAD)).mean(axis=1)
    weights = (1 - np.geomspace(0.01, 0.5, 40)[:, None]) ** np.arange(past.shape[1])[::-1]
    smoothed = weights @ past.T / weights.sum(axis=1, keepdims=True)
    return np.mean((power - came.mean(axis=1)) ** 2), ((smoothed - came.mean(axis=1)) ** 2).mean(
        axis=1
    ).min()


def real_forecasts(options):
    heading(
        f"The next {AHEAD} scores.",
        "Curves",
        "Cut",
        "Number",
        "Covered, %",
        "Error of their mean",
        "Power law",
        "Best smoothing",
    )
    for name, (pattern, flags, cuts) in STUDIES.items() if options.data else []:
        read = lcfit.read_scores(sorted(options.data.glob(pattern)), {"input": flags})
        for cut in cuts:
            table, made, came = cut_short(read, cut, flags.get("better", "higher"))
            inside = ((made["score_low"] <= came) & (came <= made["score_high"]))[~np.isnan(came)]
            errors = ["", "", ""]
            if "layout" in flags:
                ours = np.mean((made["value"] - came).mean(axis=1) ** 2)
                errors = [f"{error:.4f}" for error in (ours, *rivals(table, came))]
            row(name, str(cut), str(len(came)), percent(inside), *errors)


def accuracy(options):
    # Each study's length, whether its learners are alone, and a condition's effect on log odds.
    studies = {
        "100 scores": (100, False, 0),
        "500": (500, False, 0),
        "800, alone": (800, True, 0),
        "400, easier blocks": (400, False, 1.5),
        "400, harder blocks": (400, False, -1.5),
    }
    heading("Smooth curves of 0 and 1 that are split, %.", "Chance", *studies)
    random = np.random.default_rng(options.seed)
    for first, last in [(0.5, 0.5), (0.9, 0.9), (0.3, 0.7), (0.5, 0.9), (0.8, 0.97), (0.95, 0.99)]:
        cells = []
        for length, alone, effect in studies.values():
            left = (1 + np.arange(length) / 10 ** random.uniform(0.5, 2, (options.curves, 1))) ** -1
            mode = (np.arange(length) + random.integers(200, size=(options.curves, 1))) // 100 % 2
            chance = expit(logit(last + (first - last) * left) + effect * mode)
            who = np.arange(options.curves).astype(str).repeat(length)
            columns = {
                "participant": who,
                "task": who if alone else np.full_like(who, "a"),
                "score": 1.0 * (random.random(left.shape) < chance).ravel(),
                "mode": mode.ravel(),
            }
            settings = {"input.better": "higher", "input.adjust": ["mode"] if effect else []}
            cells.append(percent(counts(analyse(pa.table(columns), settings)[2]) > 1))
        row(f"{first} to {last}", *cells)
    if options.data:
        heading(
            "Absolute judgment: the stimuli change at trial 401.",
            "Group",
            "People",
            "Split",
            "Within 20 trials",
        )
        flags = {"input": {"score": "correct", "better": "higher", "group": "cond"}}
        pieces = analyse(options.data / "absolute_judgment.csv.gz", flags)[2].to_arrow()
        for group in sorted(set(pieces["group"].to_pylist())):
            own = pieces.filter(pc.field("group") == group)
            near = own.filter(pc.abs(pc.field("first_trial") - 401) <= 20)
            sets = own, own.filter(pc.field("piece") == 2), near
            row(group, *(str(len(part["participant"].unique())) for part in sets))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", type=int, default=1000, help="in each simulated case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data", type=Path, default=REAL and REAL.parent)
    options = parser.parse_args()
    real_forecasts(options)
    accuracy(options)


if __name__ == "__main__":
    main()

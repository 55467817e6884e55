"""How far the search is from a slow, independent reference, for every number of pieces."""

import argparse
from pathlib import Path

import numpy as np

import lcfit
from benchmarks.common import REAL, heading, row
from lcfit.numerics.models import MODELS
from lcfit.numerics.noise import pooled_noise
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.optimum import search
from tests.naive import best_errors


def compare(name, curves, variance, model="power4", kept=1.0):
    """The reference's grid misses some optima too; a fit that beats it counts as no excess.

    With `kept` under 1, the other trials are gaps in time.
    """
    excess, random = [], np.random.default_rng(0)
    for whole in curves:
        trials = np.flatnonzero(random.random(len(whole)) < kept)
        scores, times = whole[trials], trials + 1.0 if kept < 1 else None
        pieces = search(Ragged(scores, np.array([0, len(scores)]), times), MODELS[model], 50, 10)
        ours = np.bincount(pieces["n_pieces"] - 1, pieces["sse"])
        excess.extend(np.maximum(ours - best_errors(scores, model, 50, 10, times), 0) / variance)
    figures = np.mean(excess), np.quantile(excess, 0.99), np.max(excess)
    row(name, str(len(curves)), *(f"{figure:.4f}" for figure in figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--curves", type=int, default=20, help="a case; five times as many real")
    parser.add_argument("--real", type=Path, default=REAL)
    options = parser.parse_args()
    heading(
        "Excess squared error in σ²",
        *("Curves", "Number", "Mean", "99th percentile", "Most"),
    )
    if options.real:
        real = np.loadtxt(options.real, delimiter=",")
        compare("The paper's", real[-5 * options.curves :], pooled_noise(Ragged.of(real)).variance)
    cases = [(model, 0.31) for model in MODELS] + [
        ("power4", sigma) for sigma in (0.1, 0.02, 0.001)
    ]
    for model, sigma in cases:
        made = lcfit.simulate({"simulate": {"curves": options.curves, "noise_sigma": sigma}})
        curves = made.column("score").reshape(options.curves, -1)
        compare(f"Simulated, σ = {sigma}, `{model}`", curves, sigma**2, model)
        if (model, sigma) == ("power4", 0.31):
            compare("The same, with a fifth of trials missing", curves, sigma**2, model, 0.8)


if __name__ == "__main__":
    main()

"""Small studies with known answers, for the tests of transitions, plot and report."""

import numpy as np
import pyarrow as pa

import lcfit

QUICK = {"transitions.control_curves": 60}


def stepped(length=150, at=76, drop=1.0):
    """A power law and, from score `at`, another that starts `drop` lower and ends higher."""
    time = np.arange(1.0, length + 1)
    old = 1 - 2 * (time + 3) ** -0.5
    new = old[at - 1] - drop + 2 * (1 - np.sqrt(4 / (np.maximum(time - at + 1, 1) + 3)))
    return old, np.where(time < at, old, new)


def as_scores(curves, names=None, **columns):
    """The long table of these curves. Each of `columns` has a value for each curve or score."""
    sizes = [len(curve) for curve in curves]
    names = names or [f"p{at:03d}" for at in range(len(curves))]
    table = {
        "participant": np.repeat(names, sizes),
        "trial": np.concatenate([np.arange(1, size + 1) for size in sizes]),
        "score": np.concatenate(curves),
    }
    for name, values in columns.items():
        table[name] = np.repeat(values, sizes) if len(values) == len(curves) else values
    return pa.table(table)


def noisy(curves, sigma=0.05, seed=0):
    random = np.random.default_rng(seed)
    return [curve + random.normal(0, sigma, len(curve)) for curve in curves]


def analyse(scores, settings=None):
    """The tables of a study, by kind, fitted on the raw scale."""
    settings = QUICK | {"fit.scale": "raw", "clean.outlier_prior": 0} | (settings or {})
    clean = lcfit.clean(lcfit.normalize(scores, settings), settings)
    fits = lcfit.fit(clean, settings)
    pieces = lcfit.select(clean, fits, settings)
    transitions = lcfit.transitions(clean, pieces, settings)
    return {"clean": clean, "fits": fits, "pieces": pieces, "transitions": transitions}


def rows(table, **where):
    table = table if isinstance(table, pa.Table) else table.to_arrow()
    return [row for row in table.to_pylist() if where.items() <= row.items()]

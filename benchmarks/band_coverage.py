"""How often the drawn band holds the true level: python -m benchmarks.band_coverage"""

import numpy as np
import pyarrow as pa
from scipy.signal import lfilter

import lcfit
from lcfit.findings.inputs import sort_inputs
from lcfit.findings.traces import traces
from lcfit.numerics.ragged import Array

CASES: dict[str, dict] = {
    "500 scores, independent noise": {},
    "AR(1) 0.5": {"memory": 0.5},
    "AR(1) 0.8": {"memory": 0.8},
    "40 scores, AR(1) 0.3": {"length": 40, "memory": 0.3},
    "A transition in each": {"changing": True},
    "A transition, AR(1) 0.5": {"changing": True, "memory": 0.5},
    "Times with lognormal noise": {"kind": "times"},
    "0/1 scores": {"kind": "binary"},
    "200 scores of 0 or 1": {"kind": "binary", "length": 200},
    "0/1 scores near the ceiling": {"kind": "ceiling"},
}


def coverage(
    curves: int = 200,
    length: int = 500,
    memory: float = 0.0,
    changing: bool = False,
    kind: str = "plain",
    seed: int = 15,
) -> Array:
    """[curve, trial]: whether the band holds the level, after `clean`, `fit` and `select`."""
    rng, time = np.random.default_rng(seed), np.arange(length)

    def progress(since: Array) -> Array:
        delay, power = rng.lognormal([[[2.5]], [[-0.5]]], [[[1.0]], [[0.4]]], (2, curves, 1))
        return 1 - (1 + since.clip(min=0) / delay) ** -power

    level = rng.uniform(0.6, 1.0, (curves, 1)) * progress(time)
    if changing:
        since = time - rng.integers(length // 5, 4 * length // 5, (curves, 1))
        level += (since >= 0) * (0.6 * progress(since) - 0.3)
    shocks = rng.normal(0, 0.15 * np.sqrt(1 - memory**2), (curves, length + 50))
    scores = level + lfilter([1], [1, -memory], shocks)[:, 50:]
    if kind == "times":
        level, scores = np.exp(-level), np.exp(-scores)
    elif kind != "plain":
        level = 0.4 + 0.5 * level if kind == "binary" else 0.85 + 0.15 * level
        scores = 1.0 * (rng.random(level.shape) < level)
    ids = np.repeat([f"{at:05d}" for at in range(curves)], length)
    table = pa.table({"participant": ids, "trial": np.tile(time, curves), "score": scores.ravel()})
    settings = {"input.better": "lower" if kind == "times" else "higher"}
    clean = lcfit.clean(lcfit.normalize(table, settings))
    pieces = lcfit.select(clean, lcfit.fit(clean, workers=1), workers=1)
    study, held = sort_inputs([clean, pieces], None, lcfit.Workers(1)).study, []
    for trace, truth in zip(traces(study, np.arange(curves)), level, strict=True):
        trial, _, *ends = np.hstack(trace.levels)
        low, high = (np.interp(time, trial, end) for end in ends)
        held.append((low <= truth) & (truth <= high))
    return np.array(held)


if __name__ == "__main__":
    for name, case in CASES.items():
        held = coverage(**case)
        first, last = held[:, [0, -1]].mean(axis=0)
        print(f"{name}: {held.mean():.1%}; first trial {first:.1%}, last {last:.1%}")

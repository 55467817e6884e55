"""Splits, wrong counts and intervals on simulated curves with warm-ups, and on the same without.

python -m benchmarks.warm_ups [CURVES] [SEED]
"""

import sys
from typing import Any

import numpy as np

import lcfit

CASES: dict[str, dict[str, Any]] = {
    "days of 50": {},
    "days of 100, slow fade": {"day_length": 100, "warm_up_length": 10},
    "days of 10, quick fade": {"day_length": 10, "warm_up_length": 1.5},
    "growing, and very unequal": {"warm_up_growth": 0.5, "warm_up_spread": 0.6},
    "day-to-day shifts": {"noise": "days", "day_length": 20, "warm_up_length": 3},
    "response times": {"noise": "response_times", "noise_sigma": 0.15, "warm_up": 0.4},
}
STUDIES = 60


def simulated(seed: int, **changes: Any) -> lcfit.Table:
    usual = {"timestamps": True, "day_length": 50, "warm_up": 0.8, "jump": -0.3}
    return lcfit.simulate({"seed": seed, "simulate": usual | changes})


def pieces_of(scores: lcfit.Table, lower: bool = False) -> lcfit.Table:
    settings = {"input.better": "lower" if lower else "higher"}
    clean = lcfit.clean(lcfit.normalize(scores, settings, 1), None, 1)
    return lcfit.select(clean, lcfit.fit(clean, None, 1), None, 1)


def wrong(seed: int, **changes: Any) -> float:
    scores = simulated(seed, **changes)
    found = pieces_of(scores, changes.get("noise") == "response_times")
    return 100 * np.mean(found.curves.lengths != scores.side("truth").curves.lengths)


def main(curves: int = 200, seed: int = 5200) -> None:
    print("| Case | Smooth, split | Without | Wrong count | Without |\n|---|---|---|---|---|")
    for at, (name, case) in enumerate(CASES.items()):
        rates = [
            wrong(seed + at, curves=curves, pieces=pieces, **(case | change))
            for pieces in ([1], [1, 2, 3, 4])
            for change in ({}, {"warm_up": 0})
        ]
        print(f"| {name} | " + " | ".join(f"{rate:.1f}%" for rate in rates) + " |", flush=True)

    covered, invented = [], 0
    for study in range(seed, seed + STUDIES):
        small = {"curves": 12, "length": 300}
        found = pieces_of(simulated(study, **small)).side("effects").to_arrow().to_pylist()
        rows = {row["measure"]: row for row in found}
        truth = {"warm_up": -0.8, "warm_up_length": 5}
        covered.append([rows[name]["low"] <= truth[name] <= rows[name]["high"] for name in truth])
        invented += "effects" in pieces_of(simulated(study, warm_up=0, **small)).provenance.sides
    size, length = np.sum(covered, axis=0)
    print(f"Of {STUDIES} studies of 12, intervals held the size in {size}, the length in {length}.")
    print(f"Of {STUDIES} with no warm-up, one was found in {invented}.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Donner & Hardy's Tables 2 and 3 and their variance check, by `lcfit validate`.

python -m benchmarks.validation [CASE...] [--real CURVES.csv]

The cases `real` and `real-noise` need the paper's curves, one in each row of a CSV file.
"""

import argparse
import time
from pathlib import Path

import lcfit
from lcfit.stages.validate.summary import summary

# The paper fits its simulated scores as they are, and its real curves come normalized and cleaned.
AS_THEY_ARE = {"normalize.method": "given", "clean.outlier_prior": 0}
NO_PREDICTIONS = {"validate.predicted_curves": 0}
CASES = {
    "default": {},
    "as-they-are": AS_THEY_ARE | {"validate.predicted_curves": 1000},
    "not-cleaned": NO_PREDICTIONS | {"clean.outlier_prior": 0},
    "drops": NO_PREDICTIONS | {"simulate.jump": -0.5},
    "autocorrelated": {"simulate.noise": "autocorrelated"},
    "real": {"simulate.noise_sigma": 0.096**0.5, "validate.predicted_curves": 1000},
    "real-noise": {"simulate.noise": "residuals", "simulate.pieces": 1},
}


def run(case, real, workers):
    if not case.startswith("real"):
        return lcfit.validate(None, CASES[case], workers)
    reading = AS_THEY_ARE | {"input.layout": "rows", "select.criterion": "spaicc"}
    clean = lcfit.clean(lcfit.normalize(real, reading), reading)
    pieces = lcfit.select(clean, lcfit.fit(clean, reading, workers), reading, workers)
    if case == "real":
        return lcfit.validate(clean, CASES[case], workers, pieces)
    return lcfit.validate(None, CASES[case], workers, pieces, clean)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default, all")
    parser.add_argument("--real", type=Path, help="the paper's curves")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    possible = [case for case in CASES if options.real or not case.startswith("real")]
    if unknown := set(options.cases) - set(possible):
        parser.error(f"{', '.join(unknown)}: no such case, or it needs --real")
    for case in options.cases or possible:
        started = time.process_time()
        text = summary(run(case, options.real, lcfit.Workers(options.jobs)))
        print(f"== {case} ({time.process_time() - started:.0f} s of CPU)\n{text}\n", flush=True)


if __name__ == "__main__":
    main()

"""Donner & Hardy's Tables 2 and 3 and their variance check, by `lcfit validate`.

python -m benchmarks.validation [CASE...] [--real CURVES.csv]

The case `real` needs the paper's curves, one in each row of a CSV file.
"""

import argparse
import time
from pathlib import Path

import lcfit
from lcfit.stages.validate.printout import summary

# The paper fits its simulated scores as they are, and its real curves come normalized and cleaned.
AS_THEY_ARE = {"normalize.method": "given", "clean.outlier_prior": 0}
NO_PREDICTIONS = {"validate.predicted_curves": 0}
CASES = {
    "default": {},
    "as-they-are": NO_PREDICTIONS | AS_THEY_ARE,
    # As if each further piece lowered the squared error by a fifth less than the optimum does.
    "weaker-fits": AS_THEY_ARE | {"select.noise_sigma": (0.096 / 0.8) ** 0.5},
    "drops": NO_PREDICTIONS | {"simulate.jump": -0.5},
    "autocorrelated": {"simulate.noise": "autocorrelated", "simulate.pieces": 1},
    "real": {"simulate.noise_sigma": 0.096**0.5, "validate.predicted_curves": 500},
}


def run(case, real, workers):
    if case != "real":
        return lcfit.validate(None, CASES[case], workers)
    reading = AS_THEY_ARE | {"input.layout": "rows", "select.criterion": "spaicc"}
    clean = lcfit.clean(lcfit.normalize(real, reading), reading)
    pieces = lcfit.select(clean, lcfit.fit(clean, reading, workers), reading, workers)
    return lcfit.validate(clean, CASES[case], workers, pieces)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; by default, all")
    parser.add_argument("--real", type=Path, help="the paper's curves")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    possible = [case for case in CASES if options.real or case != "real"]
    if unknown := set(options.cases) - set(possible):
        parser.error(f"{', '.join(unknown)}: no such case, or it needs --real")
    for case in options.cases or possible:
        started = time.process_time()
        text = summary(run(case, options.real, lcfit.Workers(options.jobs)))
        print(f"== {case} ({time.process_time() - started:.0f} s of CPU)\n{text}\n", flush=True)


if __name__ == "__main__":
    main()

"""Does `calibrated` leave smooth curves whole, find true pieces, and cover true transitions?

Every case starts from raw scores and goes through normalize, clean, fit and select with default
settings. Cases that need real curves are left out unless --real names their file.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

import lcfit
from benchmarks.common import REAL, heading, row

WORKERS = lcfit.Workers(1)
ALONE = {"alone": True}

NOISES = {
    "independent": {},
    "AR(1) 0.15": {"noise": "autocorrelated", "autocorrelation": 0.15},
    "AR(1) 0.3": {"noise": "autocorrelated", "autocorrelation": 0.3},
    "AR(1) 0.5": {"noise": "autocorrelated", "autocorrelation": 0.5},
    "t, 4 degrees of freedom": {"noise": "heavy_tailed"},
    "differs between learners": {"noise": "learners"},
    "daily shifts": {"noise": "days"},
    "daily shifts, timestamps": {"noise": "days", "timestamps": True},
    "skewed response times": {"noise": "response_times"},
    "very little (σ = 0.01)": {"noise_sigma": 0.01},
    "little (σ = 0.05)": {"noise_sigma": 0.05},
    "real residuals in blocks": {"noise": "residuals"},
}
STUDIES = {
    "500 scores": {},
    "100 scores": {"length": 100},
    "2,000 scores": {"length": 2000},
    "one learner": ALONE,
}


def analyse(scores, settings):
    clean = lcfit.clean(lcfit.normalize(scores, settings, WORKERS), settings, WORKERS)
    fits = lcfit.fit(clean, settings, WORKERS)
    return clean, fits, lcfit.select(clean, fits, settings, WORKERS)


@cache
def real_study(path):
    given = {"input.layout": "rows", "normalize.method": "given", "clean.outlier_prior": 0}
    return analyse(path, given)


def study(options, case, settings=None):
    """The truth, the clean scores and the pieces. A lone learner is a task with one curve."""
    case, settings = dict(case), dict(settings or {})
    alone, real = case.pop("alone", False), ()
    if case.get("noise") == "residuals":
        clean, _, pieces = real_study(options.real)
        real = pieces, clean
    made = lcfit.simulate(
        settings | {"seed": options.seed, "simulate": {"curves": options.curves} | case}, *real
    )
    scores = made.to_arrow(made.schema.names)
    if alone:
        scores = scores.set_column(1, "task", scores["participant"])
    if case.get("noise") == "response_times":
        settings["input.better"] = "lower"
    clean, _, pieces = analyse(scores, {"input.better": "higher"} | settings)
    return made.side("truth"), clean, pieces


def counts(table, column="n_pieces"):
    return table.column(column)[table.column("piece") == 1]


def percent(flags):
    return f"{100 * np.mean(flags):.1f}"


def false_splits(options):
    studies = {name: case for name, case in STUDIES.items() if options.study in name}
    heading(
        "Smooth curves split by calibrated (and spAICc), %. Target: at most 7.", "Noise", *studies
    )
    for name, noise in NOISES.items():
        if options.noise not in name or (noise.get("noise") == "residuals" and not options.real):
            continue
        found = [study(options, noise | case | {"pieces": 1})[2] for case in studies.values()]
        split = [(counts(table) > 1, counts(table, "n_pieces_spaicc") > 1) for table in found]
        row(name, *(f"{percent(ours)} ({percent(papers)})" for ours, papers in split))


def covered(truth, clean, pieces):
    """For each transition of a curve whose count is right: whether its interval holds the truth."""
    right = counts(truth) == counts(pieces)
    found = np.repeat(right, counts(pieces)) & (pieces.column("piece") > 1)
    true = np.repeat(right, counts(truth)) & (truth.column("piece") > 1)
    # The true transition's position is that of the first kept score from there on.
    first = np.repeat(clean.curves.offsets[:-1], counts(truth))[true]
    before = np.concatenate([[0], np.cumsum(clean.column("kept"))])
    position = before[first + truth.column("start")[true] - 1] - before[first] + 1
    ends = pieces.to_arrow(["start_low", "start_high"]).filter(pa.array(found))
    low, high = (end.to_numpy() for end in ends.columns)
    return (low <= position) & (position <= high), high - low + 1


def detection(options):
    heading(
        "Curves of 1 to 4 pieces, %. Targets for the first row: at most 15 missed (25 for one "
        "learner), fewer wrong counts than spAICc, and 92 to 98 covered.",
        *("Case", "Missed", "Too many", "Wrong count", "Wrong count, spAICc"),
        *("Covered", "Median width"),
    )
    cases = {"the paper's simulation": {}, "one learner": ALONE, "drops of 0.5": {"jump": -0.5}}
    others = "AR(1) 0.3", "t, 4 degrees of freedom", "daily shifts", "little (σ = 0.05)"
    cases |= {
        name: NOISES[name] for name in (*others, "very little (σ = 0.01)", "skewed response times")
    }
    for name, case in (cases | {"2,000 scores": {"length": 2000}}).items():
        if options.noise not in name:
            continue
        truth, clean, pieces = study(options, case)
        true, ours, papers = counts(truth), counts(pieces), counts(pieces, "n_pieces_spaicc")
        inside, widths = covered(truth, clean, pieces)
        shares = ours[true > 1] == 1, ours > true, ours != true, papers != true, inside
        row(name, *map(percent, shares), f"{np.median(widths):.0f}")


def real_curves(options):
    if not options.real:
        return
    pieces = real_study(options.real)[2]
    variance = pieces.column("noise_sigma")[0] ** 2
    heading(
        f"The paper's curves (σ² = {variance:.4f}), %. Target: calibrated splits at least 25.",
        *("Criterion", "1 piece", "2", "3", "4", "More"),
    )
    for criterion in ("calibrated", "spaicc", "aicc", "aic", "bic"):
        found = counts(pieces, f"n_pieces_{criterion}").clip(max=5)
        row(criterion, *(percent(found == count) for count in range(1, 6)))


def other_settings(options):
    heading("Smooth curves split under other settings, %.", "Settings", "independent", "AR(1) 0.3")
    cases = {
        **{f"model {m}": ({}, {"fit.model": m}) for m in ("power3", "exponential", "apex")},
        "window 6, 30 scores": ({"length": 30}, {"fit.min_window": 6}),
        "window 10, 200 scores": ({"length": 200}, {"fit.min_window": 10}),
        "window 20, 60 scores": ({"length": 60}, {"fit.min_window": 20}),
        "window 200": ({}, {"fit.min_window": 200}),
        "one learner, 100 scores": (ALONE | {"length": 100}, {}),
        "tasks of 12 curves": ({"curves": 12, "tasks": -(-options.curves // 12)}, {}),
        "alpha 0.01": ({}, {"select.alpha": 0.01}),
        "alpha 0.2": ({}, {"select.alpha": 0.2}),
    }
    for name, (case, settings) in cases.items():
        noises = NOISES["independent"], NOISES["AR(1) 0.3"]
        found = [study(options, case | noise | {"pieces": 1}, settings)[2] for noise in noises]
        row(name, *(percent(counts(table) > 1) for table in found))


PARTS = {"smooth": false_splits, "pieces": detection, "real": real_curves, "other": other_settings}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--curves", type=int, default=1000, help="in each case")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--real", type=Path, default=REAL)
    parser.add_argument("--noise", default="", help="only the rows with this in their name")
    parser.add_argument("--study", default="", help="only the columns with this in their name")
    options = parser.parse_args()
    for part in options.parts or PARTS:
        PARTS[part](options)
    print(f"\n{options.curves:,} curves a case; {time.process_time():.0f} s of CPU.")


if __name__ == "__main__":
    main()

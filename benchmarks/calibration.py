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
    "AR(1) 0.9": {"noise": "autocorrelated", "autocorrelation": 0.9},
    "three wild scores": {"wild": 3},
    "t, 4 degrees of freedom": {"noise": "heavy_tailed"},
    "differs between learners": {"noise": "learners"},
    "daily shifts": {"noise": "days"},
    "daily shifts, timestamps": {"noise": "days", "timestamps": True},
    "skewed response times": {"noise": "response_times"},
    "very little (σ = 0.01)": {"noise_sigma": 0.01},
    "little (σ = 0.05)": {"noise_sigma": 0.05},
    "real residuals in blocks": {"noise": "residuals"},
    "independent, on real shapes": {"shapes": True, "noise_sigma": 0.31},
}
STUDIES = {
    "500 scores": {},
    "100 scores": {"length": 100},
    "2,000 scores": {"length": 2000},
    "one learner": ALONE,
    "among split curves": {"pieces": [1, 2, 3, 4]},
}
SHARP = {
    "sharp drops of 1.5": {"jump": -1.5},
    "sharp drops of 0.5, σ = 0.05": {"jump": -0.5, "noise_sigma": 0.05},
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
    wild = case.pop("wild", 0)
    if case.pop("shapes", False):  # least squares gives the widest range, lines included
        clean, fits, _ = real_study(options.real)
        real = (lcfit.select(clean, fits, {"select.criterion": "spaicc"}, WORKERS),)
    if case.get("noise") == "residuals":
        clean, _, pieces = real_study(options.real)
        real = pieces, clean
    made = lcfit.simulate(
        settings | {"seed": options.seed, "simulate": {"curves": options.curves} | case}, *real
    )
    scores = made.to_arrow(made.schema.names)
    if wild:  # 5 to 100 times the noise, on either side
        random, values = np.random.default_rng(options.seed), made.column("score")
        firsts = made.curves.offsets[:-1].repeat(wild)
        sizes = random.choice([-1, 1], len(firsts)) * 1.5 * 20 ** random.random(len(firsts))
        values[firsts + random.integers(made.curves.lengths[0], size=len(firsts))] += sizes
        scores = scores.set_column(scores.schema.names.index("score"), "score", pa.array(values))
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
    heading("Smooth curves split by calibrated (and spAICc), %.", "Noise", *studies)
    for name, noise in NOISES.items():
        if options.noise not in name or ("real" in name and not options.real):
            continue
        split = []
        for case in studies.values():
            many = argparse.Namespace(**vars(options))
            many.curves *= len(case.get("pieces", [1]))
            truth, _, table = study(many, {"pieces": 1} | noise | case)
            smooth = counts(truth) == 1
            split.append([counts(table, n)[smooth] > 1 for n in ("n_pieces", "n_pieces_spaicc")])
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


def misplacement(truth, pieces):
    """For each true transition, the trials to the nearest one found in its curve."""
    found, true = (
        np.repeat(np.arange(len(table.curves)), counts(table)) * 10**7 + table.column(column)
        for table, column in ((pieces, "first_trial"), (truth, "start"))
    )
    found = np.r_[-(10**7), found[pieces.column("piece") > 1], 10**15]
    true = true[truth.column("piece") > 1]
    after = np.searchsorted(found, true)
    return np.minimum(found[after] - true, true - found[after - 1])


def detection(options):
    heading(
        "Curves of 1 to 4 pieces, %.",
        *("Case", "Missed", "Too many", "Wrong count", "Wrong count, spAICc"),
        *("Within 10", "Exact", "Covered", "Median width"),
    )
    cases = {"the paper's simulation": {}, "one learner": ALONE, "drops of 0.5": {"jump": -0.5}}
    others = "AR(1) 0.3", "t, 4 degrees of freedom", "daily shifts", "little (σ = 0.05)"
    cases |= {
        name: NOISES[name] for name in (*others, "very little (σ = 0.01)", "skewed response times")
    }
    for name, case in (cases | {"2,000 scores": {"length": 2000}} | SHARP).items():
        if options.noise not in name:
            continue
        truth, clean, pieces = study(options, case)
        true, ours, papers = counts(truth), counts(pieces), counts(pieces, "n_pieces_spaicc")
        inside, widths = covered(truth, clean, pieces)
        shares = ours[true > 1] == 1, ours > true, ours != true, papers != true
        apart = misplacement(truth, pieces)
        shares += apart <= 10, apart == 0, inside
        row(name, *map(percent, shares), f"{np.median(widths):.0f}")


def real_curves(options):
    if not options.real:
        return
    pieces = real_study(options.real)[2]
    variance = pieces.column("noise_sigma")[0] ** 2
    heading(
        f"The paper's curves (σ² = {variance:.4f}), %.",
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


def other_truths(options):
    """Curves that the model could not have made, each with one change of 1 or none."""
    heading("Other truths, %.", "Truth", "1 piece", "2", "More", "Within 10", "Covered")
    random, time = np.random.default_rng(options.seed), np.arange(500.0)
    at = random.integers(100, 400, (options.curves, 1))
    since, pace = time - at, 10 ** random.uniform(1, 2, (options.curves, 1))
    learning = 1.5 * (1 - (1 + time / 4) ** -0.5)
    saturating = 1.5 * -np.expm1(-time / pace)
    truths = {
        "a step": learning + (since >= 0),
        "a ramp of 20 scores": learning + (since / 20).clip(0, 1),
        "a ramp of 100 scores": learning + (since / 100).clip(0, 1),
        "a sigmoid over about 40 scores": learning + 1 / (1 + np.exp(-(since - 20) / 8)),
        "a second exponential": saturating - np.expm1(-since.clip(min=0) / pace[::-1]),
        "one exponential (smooth)": saturating,
        "a line (smooth)": time / 300 + 0 * at,
        "no learning (smooth)": 0.0 * since,
    }
    for name, truth in truths.items():
        scores = random.normal(truth, 0.096**0.5)
        who = np.char.zfill(np.arange(len(truth)).astype(str), 6).repeat(len(time))
        pieces = analyse(
            pa.table({"participant": who, "score": scores.ravel()}), {"input.better": "higher"}
        )[2]
        found = counts(pieces)
        cells = [percent(found.clip(max=3) == count) for count in (1, 2, 3)]
        if "smooth" not in name:
            second = (pieces.column("piece") == 2) & (pieces.column("n_pieces") == 2)
            names = "first_trial", "trial_low", "trial_high"
            start, low, high = pieces.to_arrow(names).filter(pa.array(second)).to_pydict().values()
            true = at[found == 2, 0] + 1
            cells += [percent(abs(start - true) <= 10), percent((low <= true) & (true <= high))]
        row(name, *cells, *[""] * (5 - len(cells)))


PARTS = {
    "smooth": false_splits,
    "pieces": detection,
    "truths": other_truths,
    "real": real_curves,
    "other": other_settings,
}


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

"""`pool` beside R's nlme, and its time as studies grow. Times are CPU time on one thread."""

import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

import lcfit
from benchmarks.common import heading, row
from lcfit.numerics.ragged import ranges
from tests.populations import TIMES, people

SEED = 2030
EXPONENTIAL = TIMES | {"pool.model": "exponential"}
SEARCH = Path(__file__).parents[2] / "shared" / "data" / "visual_search.csv"


def timed(scores, settings):
    """With the scores in memory, as nlme's are."""
    scores = lcfit.read_scores(scores, settings)
    start = time.process_time()
    pooled = lcfit.pool(scores, settings, 1)
    return time.process_time() - start, pooled


def nlme(studies, start):
    """For each study of times, their counts and groups: the script's numbers, or none."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{at}.csv" for at in range(len(studies))]
        for path, (values, lengths, group) in zip(paths, studies, strict=True):
            person = np.repeat(np.arange(len(lengths)), lengths)
            columns = {"id": person, "group": group[person], "t": ranges(1, lengths), "rt": values}
            csv.write_csv(pa.table(columns), path)
        command = ["Rscript", Path(__file__).with_suffix(".R").with_stem("pooling_nlme")]
        printed = subprocess.check_output([*command, *map(str, start), *paths], text=True)
    return [np.array(line.split(), float) for line in printed.splitlines()]


def beside_nlme(rng):
    heading(
        "The exponential, with nlme started at the truth",
        *("People", "Studies", "nlme failed", "nlme", "pool", "Ratio", "With pool.model auto"),
        *("Error in log rate: nlme", "pool"),
    )
    for count, repeats in ((40, 60), (400, 6)):
        studies = [people(rng, count) for _ in range(repeats)]
        theirs = nlme(
            [(s.series.values, s.series.lengths, s.group) for s in studies], (0.45, 0.5, 0.03)
        )
        seconds, errors = [], []
        for study, found in zip(studies, theirs, strict=True):
            if len(found):
                spent, pooled = timed(study.table(), EXPONENTIAL)
                seconds.append([found[0], spent, timed(study.table(), TIMES)[0]])
                errors.append(
                    [found[7:], np.log(pooled.column("rate"))] - np.log(study.truth["rate"])
                )
        other, ours, auto = np.median(seconds, axis=0)
        row(
            *map(str, (count, repeats, repeats - len(seconds))),
            *(f"{other:.2f} s", f"{ours:.3f} s", f"{other / ours:.0f}", f"{other / auto:.0f}"),
            *(f"{error:.3f}" for error in np.sqrt(np.mean(np.square(errors), axis=(0, 2)))),
        )


def visual_search():
    flags = {"participant": "sub", "score": "RT", "better": "lower", "missing": ["0"]}
    flags |= {"trial": ["block", "rest_block", "trial_num"], "where": ["set_size=12"]}
    settings = {"input": flags, "pool.model": "exponential"}
    scores = lcfit.read_scores(SEARCH, settings)
    lengths = scores.curves.lengths
    (theirs,) = nlme([(scores.column("raw"), lengths, 0 * lengths)], (0.6, 0.35, 0.003))
    rows = lcfit.pool(scores, settings).side("population").to_arrow().to_pylist()
    ours = {own["measure"]: own["value"] for own in rows}
    heading("Visual search, set size 12", "", "log A", "log B", "log r")
    row("nlme", *(f"{value:.3f} ± {error:.3f}" for value, error in theirs[1:7].reshape(2, 3).T))
    gain = (ours["initial"] - ours["asymptote"]) * np.exp(ours["rate"])
    row("pool", *(f"{value:.3f}" for value in np.log([ours["asymptote"], gain, ours["rate"]])))


def growth(rng):
    heading("Time as studies grow", "Study", "Seconds", "For each")
    for count, trials in ((2500, 100), (25_000, 100), (250_000, 100), (25_000, 500)):
        seconds = timed(people(rng, count, trials, delay=10).table(), TIMES)[0]
        row(
            f"{count:,} people × {trials}",
            f"{seconds:.2f}",
            f"{seconds / count * 1e3:.3f} ms a curve",
        )
    for count in (3, 10):
        tables = [people(rng, count, 100).table(str(task)) for task in range(1000)]
        seconds = timed(
            pa.concat_tables(tables).drop_columns("group"), TIMES | {"input.group": None}
        )[0]
        row(f"1,000 tasks of {count} × 100", f"{seconds:.2f}", f"{seconds:.1f} ms a task")


def main() -> None:
    rng = np.random.default_rng(SEED)
    timed(people(rng).table(), TIMES)  # loads the kernels
    if shutil.which("Rscript"):
        beside_nlme(rng)
        if SEARCH.exists():
            visual_search()
    else:
        print("Rscript is not on PATH, so nlme is skipped.")
    growth(rng)


if __name__ == "__main__":
    main()

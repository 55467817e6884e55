"""Time and memory of reading, for the shapes that studies come in.

python -m benchmarks.reading_speed [FOLDER [CASE...]]

Files are made in FOLDER, and used again if they are there. Each figure is from a new process, so
it includes start-up.
"""

import os
import subprocess
import sys
import tempfile
from multiprocessing import get_context
from pathlib import Path

READ = "import sys, lcfit; lcfit.read_scores(sys.argv[2:], {'input.layout': sys.argv[1]})"

# Files, curves in each, scores in each curve, layout.
CASES = {
    "one-curve": (1, 1, 500, "long"),
    "many-files": (1000, 1, 500, "long"),
    "long": (1, 24_000, 500, "long"),
    "dated": (1, 24_000, 500, "long"),
    "wide": (1, 25_280, 500, "rows"),
    "short-curves": (1, 200_000, 30, "long"),
}


def make(folder, files, curves, length, layout):
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    trial = np.arange(1, length + 1)
    for file in range(files):
        scores = (np.log(trial) + rng.normal(size=(curves, length))).round(4)
        if layout == "rows":
            columns = {f"t{number}": scores[:, number - 1] for number in trial}
        else:
            columns = {"trial": np.tile(trial, curves), "score": scores.ravel()}
        if folder.name == "dated":
            seconds = rng.integers(1, 9999, scores.shape).cumsum(axis=1).ravel()
            columns["timestamp"] = np.datetime64("2020-01-01T00:00:00") + seconds
        if curves > 1:
            people = pa.array([f"p{person}" for person in range(curves)])
            repeats = length if layout == "long" else 1
            columns = {"participant": people.take(np.repeat(np.arange(curves), repeats)), **columns}
        options = csv.WriteOptions(quoting_style="none")
        csv.write_csv(pa.table(columns), folder / f"s{file}.csv", options)


def cost(*arguments):
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1000:,.0f} MB"


def measure(root, names):
    print("| Case | `read_scores` | `lcfit normalize` |\n|---|---|---|")
    for name in names or CASES:
        folder, layout = root / name, CASES[name][-1]
        if not folder.exists():  # elsewhere, as a child's peak memory starts at its parent's
            maker = get_context("spawn").Process(target=make, args=(folder, *CASES[name]))
            maker.start()
            maker.join()
        files = sorted(folder.glob("*.csv"))
        flags = ["--layout", layout, "-q", "-j", 1, "-o", root / "normalized.parquet"]
        read = cost("-c", READ, layout, *files)
        print(f"| {name} | {read} | {cost('-m', 'lcfit', 'normalize', *files, *flags)} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch), sys.argv[2:])

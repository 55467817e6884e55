"""Every speed target, as ratios to ruptures' exact search measured in the same run.

All parts take about 35 minutes, 8 GB of memory and 12 GB of temporary files. Run nothing else.
"""

import argparse
import math
import os
import shutil
import tempfile
from functools import cached_property, partial
from pathlib import Path

from benchmarks.common import REAL, heading, row
from benchmarks.speed.measure import apart, command

CURVES = 25_280  # as in the paper: 500 scores each, in four tasks

# Curves, scores in each, how they are saved, perhaps tasks and σ; then settings.
SHAPES = {
    "One curve of 500": (1, 500, "csv", []),
    "200,000 curves of 30": (200_000, 30, "parquet", []),
    "5,000 curves of 5 to 2,000": (5000, 2000, "ragged", []),
    "1,000 files of 200": (1000, 200, "files", []),
    "CSV of 12 million dated rows": (24_000, 500, "csv", []),
    "5,000 rows of 500": (5000, 500, "rows", ["input.layout=rows"]),
    **{
        f"2,000 of 500, `{model}`": (2000, 500, "parquet", [f"fit.model={model}"])
        for model in ("power4", "power3", "exponential", "apex")
    },
    "2,000 of 400, `time: trial`": (2000, 500, "gaps", ["fit.time=trial"]),
    "2,000 of 500, σ = 0.1": (2000, 500, "parquet", 1, 0.1, []),
    "2,000 of 500, σ = 0.01": (2000, 500, "parquet", 1, 0.01, []),
}
STAGES = {
    "normalize": ([], "normalized.parquet"),
    "clean": (["normalized"], "clean.parquet"),
    "fit": (["clean"], "fits.parquet"),
    "select": (["clean", "fits"], "pieces.parquet"),
    "transitions": (["clean", "pieces"], "transitions.parquet"),
    "average": (["normalized"], "averages.parquet"),
    "report": (["clean", "fits", "pieces", "transitions", "averages"], "report.html"),
    "plot": (["clean", "pieces"], "curves.png"),
    "show": (["pieces"], None),
}


class Bench:
    def __init__(self, folder, real, only):
        self.folder, self.real, self.only = folder, real, only
        self.small = self.study("small", 40, 200, "csv")
        self.ruptures = math.inf

    def quickest(self, *measures):
        """The best of three turns at each, with ruptures timed before every turn.

        A shared machine's speed drifts, so every figure is a best time, the rival's included.
        """
        turns = []
        for _ in range(3):
            self.ruptures = min(self.ruptures, apart("rivals.ruptures_seconds"))
            turns.append([measure() for measure in measures])
        return [min(costs) for costs in zip(*turns, strict=True)]

    def study(self, name, *shape):
        return apart("studies.simulated", self.folder / name, *shape)

    def run(self, files):
        cost = command("run", *files, "-o", self.folder / "out", "-q", "-j", 2)
        shutil.rmtree(self.folder / "out")
        return cost

    @cached_property
    def paper(self):
        return self.study("paper", CURVES, 500, "parquet", 4)

    @cached_property
    def whole_job(self):
        return self.quickest(partial(self.run, self.paper))[0]

    def start(self):
        heading("Starting", "Measure", "Seconds", "In R", "Target")
        one = self.study("one", 1, 500, "csv")
        fit = "fit", *one, "-o", self.folder / "fits.parquet", "-q"
        os.environ["NUMBA_CACHE_DIR"] = str(self.folder / "cache")
        times = {"First `fit`, compiling": (command(*fit), "")}
        times["First `run` after it, compiling the rest"] = self.run(self.small), ""
        times["`run` on 40 curves of 200"] = self.run(self.small), ""
        times["`fit` on one curve"] = command(*fit, repeats=5), "under 1.5 s"
        times["`--help`"] = command("--help", repeats=5), "under 0.2 s"
        for name, ((seconds, _), target) in times.items():
            row(name, f"{seconds:.2f}", f"{seconds / self.ruptures:.2f}", target)

    def fit(self):
        heading(
            f"`lcfit fit` on {CURVES:,} curves, start-up, reading and writing included. "
            "Targets: 2,000 times ruptures on one core, and 1.7 times that on two.",
            *("Curves", "ms a curve, one core", "Times ruptures", "Two cores over one"),
        )
        normalized, clean = self.folder / "normalized.parquet", self.folder / "clean.parquet"
        command("normalize", *self.paper, "-o", normalized, "-q")
        command("clean", normalized, "-o", clean, "-q")
        sources = {"Simulated, cleaned": [clean]}
        if self.real:
            real = apart("studies.repeated", self.folder / "real", self.real, CURVES)
            sources["The paper's, repeated"] = real
        for name, files in sources.items():
            fit = "fit", *files, "-o", self.folder / "fits.parquet", "-q", "-j"
            costs = self.quickest(partial(command, *fit, 1), partial(command, *fit, 2))
            one, two = (cost.seconds / CURVES for cost in costs)
            row(name, f"{one * 1000:.3f}", f"{self.ruptures / one:,.0f}", f"{one / two:.2f}")
        seconds, excess = apart("rivals.papers_method")
        name = f"The paper's method in numba ({excess:.2f}σ² worse on average)"
        row(name, f"{seconds * 1000:.0f}", f"{self.ruptures / seconds:.1f}", "")

    def vectors(self):
        heading("Vectors in the hot loops", "Loop", "Lanes")
        for name, lanes in apart("vectors.lanes").items():
            row(name, lanes)

    def job(self):
        heading("`lcfit run` on two cores", "Study", "Seconds", "Ratio", "GB", "Target")
        seconds, memory = self.whole_job
        ratio = f"1/{self.ruptures * CURVES / seconds:,.0f} of R a curve"
        row(f"{CURVES:,} curves", f"{seconds:.1f}", ratio, f"{memory:.2f}", "1/700; 2 GB")
        self._against_job("One curve of 50,000", self.study("long", 1, 50_000), "2 times; 1 GB")

    def tenfold(self):
        heading("`lcfit run` on ten times the paper", "Study", "Seconds", "Ratio", "GB", "Target")
        files = self.study("tenfold", 10 * CURVES, 500, "parquet", 4)
        self._against_job(f"{10 * CURVES:,} curves", files, "11 times; 8 GB")

    def _against_job(self, name, files, target):
        seconds, memory = self.run(files)
        ratio = f"{seconds / self.whole_job.seconds:.2f} times {CURVES:,} curves"
        row(name, f"{seconds:.1f}", ratio, f"{memory:.2f}", target)

    def shapes(self):
        heading("Each stage in R: the command / the Python function", "Study", *STAGES, "Most GB")
        for name, (*shape, assignments) in SHAPES.items():
            if self.only not in name:
                continue
            files, out = self.study("shape", *shape), self.folder / "shape"
            flags = ["-q", *(f"--set={assignment}" for assignment in assignments)]
            costs = {}
            for stage, (needs, output) in STAGES.items():
                inputs = [out / f"{need}.parquet" for need in needs] or files
                ending = ["-o", out / output] if output else ["--csv"]
                costs[stage] = command(stage, *inputs, *ending, *flags)
            calls = apart("functions.stages", files, assignments, out, self.small)
            cells = [self._pair(costs[stage].seconds, calls[stage]) for stage in STAGES]
            row(name, *cells, f"{max(cost.gigabytes for cost in costs.values()):.1f}")
            shutil.rmtree(out)

    def others(self):
        heading("The rest, in R: the command / the Python function", "Job", "Time")
        calls, output = apart("functions.others"), ("-q", "-o", self.folder / "other.parquet")
        made = command("simulate", "--curves", CURVES, *output).seconds
        row(f"`simulate`, {CURVES:,} curves", self._pair(made, calls["simulate"]))
        row("`validate`", self._pair(command("validate", *output).seconds, calls["validate"]))
        row("`config`", f"{command('config').seconds / self.ruptures:.2f}")
        row("`fit_curve`, 500 scores", f"1/{self.ruptures / calls['fit_curve']:.0f}")

    def _pair(self, *seconds):
        return " / ".join(f"{each / self.ruptures:.1f}" for each in seconds)


PARTS = "start", "fit", "vectors", "job", "tenfold", "shapes", "others"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default, all")
    parser.add_argument("--real", type=Path, default=REAL)
    parser.add_argument("--shape", default="", help="only the shapes with this in their name")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.real, options.shape)
        if options.parts and options.parts[0] != "start":
            bench.run(bench.small)  # so that nothing timed has to compile
        bench.quickest()
        print("R is ruptures' time for one curve of 500 scores: its best so far in this run.")
        for part in options.parts or PARTS:
            getattr(bench, part)()
            print(f"\nR = {bench.ruptures:.2f} s.")


if __name__ == "__main__":
    main()

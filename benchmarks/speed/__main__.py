"""lcfit's speed beside its peers and an earlier release, as ratios from one run.

The usual parts need 8 GB of memory and 12 GB of temporary files. Run nothing else meanwhile.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from functools import cached_property
from pathlib import Path

from benchmarks.common import REAL, heading, row
from benchmarks.speed.measure import Version
from benchmarks.speed.shapes import CROWDS, NEEDS, SHAPES, stage_words, with_needs

CURVES = 25_280  # as in the paper: 500 scores each, in four tasks
USUAL = "peers", "start", "model", "job", "hard", "crowds", "shapes", "tenfold"
EXTRA = "cores", "stages", "long", "others", "slow", "vectors"
VERSUS = "Now", "Earlier", "Now / earlier"


class Bench:
    def __init__(self, folder, options):
        self.folder, self.options = folder, options
        self.new = Version(folder / "cache")
        self.versions = [self.new]
        if options.old:
            self.versions.append(Version(folder / "old-cache", options.old.absolute()))
        self.small = self.study("small", 40, 200, "csv")
        # Nothing that is timed later should have to compile.
        self.first_runs = self.each(lambda version: self.run(version, self.small), turns=1)

    def each(self, measure, versions=None, turns=None):
        """The best of some turns for each version. They alternate, as a machine's speed drifts."""
        versions = versions or self.versions
        found = [[measure(own) for own in versions] for _ in range(turns or self.options.turns)]
        return [min(own) for own in zip(*found, strict=True)]

    def study(self, name, *shape):
        shutil.rmtree(self.folder / name, ignore_errors=True)
        # On a cache of its own, so that the first run finds nothing compiled.
        maker = Version(self.folder / "study-cache")
        return maker.apart("studies.simulated", self.folder / name, *shape)

    def run(self, version, files):
        cost = version.command("run", *files, "-o", self.folder / "out", "-q", "-j", 2)
        shutil.rmtree(self.folder / "out")
        return cost

    def fit(self, version, files, *flags):
        (output := self.folder / "fits.parquet").unlink(missing_ok=True)
        return version.command("fit", *files, "-o", output, "-q", *flags)

    @cached_property
    def paper(self):
        return self.study("paper", CURVES, 500, "parquet", 4)

    @cached_property
    def cleaned(self):
        for stage in ("normalize", "clean"):
            self.new.command(*stage_words(stage, self.paper, self.folder))
        return [self.folder / "clean.parquet"]

    @cached_property
    def whole_job(self):
        return self.each(lambda version: self.run(version, self.paper), [self.new])[0]

    def peers(self):
        """The fastest exact peers, with their wrong counts."""
        found, wrong, count = self.new.apart("peers.compare", self.folder, self.options.skchange)
        fit = self.each(lambda version: self.fit(version, self.cleaned, "-j", 1), [self.new])[0]
        fit, job = fit.cpu_seconds / CURVES, self.whole_job.cpu_seconds / CURVES
        heading(
            f"CPU time for a curve of 500 scores; lcfit's is of whole commands on {CURVES:,}. "
            f"Wrong counts are on {count} curves of the paper's simulation.",
            *("Method", "ms", "Times `fit`", "Times `run`", "Wrong count"),
        )
        rows = {"`lcfit fit`, one core": (fit, None), "`lcfit run`": (job, wrong)}
        for name, (seconds, share) in (rows | {k: v for k, v in found.items() if v}).items():
            ratios = f"{seconds / fit:.1f}", f"{seconds / job:.1f}"
            row(name, f"{seconds * 1000:.3g}", *ratios, "" if share is None else f"{share:.0%}")
        for name in (name for name, result in found.items() if not result):
            print(f"\n{name} is not installed, so it is skipped.")

    def start(self):
        """The first run on a machine, and small jobs."""
        one = self.study("one", 1, 500, "csv")
        heading("Starting, on two cores, in seconds", "Measure", *VERSUS)
        row("First `run`, compiling", *_versus([cost.seconds for cost in self.first_runs]))
        row("The same, CPU time", *_versus([cost.cpu_seconds for cost in self.first_runs]))
        for name, measure in {
            "`run` on 40 curves of 200": lambda version: self.run(version, self.small),
            "`fit` on one curve": lambda version: self.fit(version, one),
            "`--help`": lambda version: version.command("--help"),
        }.items():
            row(name, *_versus([cost.seconds for cost in self.each(measure, turns=2)]))

    def model(self):
        """The model of learners, and `fit_curve` in a loop."""
        heading("For a curve of 500 scores on one core, in ms", "Measure", *VERSUS)
        few, many = self.new.call("selection", [1000, 4000])
        row("`select`, in a task of 4,000 curves", *_versus([many / 4000 * 1000]))
        row("`select`, for each curve more", *_versus([(many - few) / 3000 * 1000]))
        loops = self.each(lambda version: version.call("fit_curve_loop", 100) * 1000)
        row("`fit_curve` in a loop", *_versus(loops))

    def job(self):
        """`run` on a study as large as the paper's."""
        costs = [self.whole_job]
        if self.versions[1:]:
            costs += self.each(lambda version: self.run(version, self.paper), self.versions[1:])
        _job_table(f"{CURVES:,} curves", costs)

    def tenfold(self):
        """`run` on ten times that; the earlier release too with --old-tenfold."""
        files = self.study("tenfold", 10 * CURVES, 500, "parquet", 4)
        versions = self.versions if self.options.old_tenfold else [self.new]
        costs = self.each(lambda version: self.run(version, files), versions, 1)
        _job_table(f"{10 * CURVES:,} curves", costs)
        print(f"\nThat is {costs[0].seconds / self.whole_job.seconds:.1f} times {CURVES:,} curves.")

    def long(self):
        """`run` on one curve of 50,000 scores."""
        files = self.study("long", 1, 50_000)
        _job_table("one curve of 50,000", self.each(lambda version: self.run(version, files)))

    def hard(self):
        """`fit` with very little noise, and with gaps in time."""
        heading("`lcfit fit` on one core, in seconds", "Study", *VERSUS)
        for name in ("2,000 of 500, σ = 0.01", "2,000 of 400, `time: trial`"):
            row(name, *_versus(self._hard(*SHAPES[name][:-1], assignments=SHAPES[name][-1])))

    def _hard(self, *shape, assignments):
        flags = "-j", 1, *_flags(assignments)
        few, files = self.study("few", 2, *shape[1:]), self.study("hard", *shape)
        self.each(lambda version: self.fit(version, few, *flags), turns=1)  # compiles
        return [cost.seconds for cost in self.each(lambda own: self.fit(own, files, *flags))]

    def crowds(self):
        """`average`, `pool` and `report` with a thousand tasks or groups."""
        heading("Functions on two cores, in seconds", "Study", "Stage", *VERSUS)
        for name, (*shape, assignments) in CROWDS.items():
            files, found = self.study("crowd", *shape), []
            few = self.study("few", 40, *shape[1:3])
            for index, version in enumerate(self.versions):
                stages = _offered(version, with_needs(["report"]))
                out = self.folder / "crowd" / str(index)
                found.append(version.call("stages", stages, files, assignments, out, few))
            for stage in ("average", "pool", "report"):
                row(name, f"`{stage}`", *_versus([own[stage] for own in found if stage in own]))

    def shapes(self):
        """`pool` and `forecast` on every shape of study."""
        self._on_shapes(["pool", "forecast"])

    def stages(self):
        """Every stage on every shape of study."""
        self._on_shapes(NEEDS)

    def _on_shapes(self, stages):
        stages = _offered(self.new, stages)
        names = with_needs(stages)
        heading("Seconds on two cores: the command / the function", "Study", *stages, "Most GB")
        for name, (*shape, assignments) in SHAPES.items():
            if self.options.shape not in name:
                continue
            files, out = self.study("shape", *shape), self.folder / "shape" / "out"
            few = self.study("few", min(shape[0], 20), min(shape[1], 200), *shape[2:])
            calls = self.new.call("stages", names, files, assignments, out, few)
            costs = {
                stage: self.new.command(*stage_words(stage, files, out), *_flags(assignments))
                for stage in stages
            }
            cells = [f"{costs[stage].seconds:.1f} / {calls[stage]:.1f}" for stage in stages]
            row(name, *cells, f"{max(cost.gigabytes for cost in costs.values()):.1f}")

    def cores(self):
        """`fit` on one core and on two, with the paper's real curves too."""
        heading(f"`lcfit fit` on {CURVES:,} curves", "Curves", "ms a curve", "Two cores over one")
        sources = {"Simulated, cleaned": self.cleaned}
        if real := self.options.real:
            files = self.new.apart("studies.repeated", self.folder / "real", real, CURVES)
            sources["The paper's, repeated"] = files
        for name, files in sources.items():
            one, two = (self.fit(self.new, files, "-j", jobs).seconds for jobs in (1, 2))
            row(name, f"{one / CURVES * 1000:.3f}", f"{one / two:.2f}")

    def others(self):
        """The commands that take no study."""
        heading("Other commands, in seconds", "Command", "Now")
        output = "-q", "-o", self.folder / "other.parquet"
        for words in (("simulate", "--curves", CURVES), ("validate",)):
            cost = self.each(lambda own, words=words: own.command(*words, *output), [self.new], 2)
            row(f"`{' '.join(map(str, words))}`", f"{cost[0].seconds:.1f}")
            output[-1].unlink()

    def slow(self):
        """ruptures, and the paper's own method."""
        heading("Slower searches, for a curve of 500 scores", "Method", "ms")
        row("ruptures' `Dynp`", f"{self.new.apart('slow_rivals.ruptures_seconds') * 1000:,.0f}")
        seconds, excess = self.new.apart("slow_rivals.papers_method")
        row(f"The paper's, in numba ({excess:.2f}σ² worse on average)", f"{seconds * 1000:.0f}")

    def vectors(self):
        """Whether the hot loops vectorize."""
        heading("Vectors in the hot loops", "Loop", "Lanes")
        for name, lanes in self.new.apart("vectors.lanes").items():
            row(name, lanes)


def _offered(version, stages):
    return [stage for stage in stages if stage in version.commands]


def _flags(assignments):
    return [f"--set={assignment}" for assignment in assignments]


def _versus(figures):
    """Cells under VERSUS, from this version's figure and perhaps the earlier one's."""
    ratio = [f"{figures[0] / figures[1]:.2f}"] if figures[1:] else ["", ""]
    return [*(f"{figure:.2f}" for figure in figures), *ratio]


def _job_table(name, costs):
    heading(f"`lcfit run` on {name}, on two cores", "Measure", *VERSUS)
    for measure, figures in zip(
        ("Seconds", "CPU seconds", "GB"), zip(*costs, strict=True), strict=True
    ):
        row(measure, *_versus(figures))


def _options():
    def listed(parts):
        return "\n".join(f"  {part:9}{getattr(Bench, part).__doc__}" for part in parts)

    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"usual parts:\n{listed(USUAL)}\n\nonly when named:\n{listed(EXTRA)}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("parts", nargs="*", help="by default, the usual ones")
    parser.add_argument("--old", type=Path, help="an earlier release's lcfit, beside its python")
    parser.add_argument("--old-tenfold", action="store_true", help="time it in `tenfold` too")
    parser.add_argument("--skchange", default=sys.executable, help="a Python that has skchange")
    parser.add_argument("--turns", type=int, default=1, help="take the best of this many")
    parser.add_argument("--shape", default="", help="only the shapes with this in their name")
    parser.add_argument("--real", type=Path, default=REAL, help="the paper's curves, for `cores`")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*USUAL, *EXTRA}:
        parser.error(f"there is no part {min(unknown)!r}")
    if options.old and not options.old.with_name("python").exists():
        parser.error(f"there is no python beside {options.old}")
    return options


def main():
    options = _options()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        bench = Bench(Path(folder), options)
        print(f"Compiling took {time.perf_counter() - began:.0f} s.")
        for part in options.parts or USUAL:
            began = time.perf_counter()
            getattr(bench, part)()
            print(f"\nThe part `{part}` took {time.perf_counter() - began:.0f} s.", flush=True)


if __name__ == "__main__":
    main()

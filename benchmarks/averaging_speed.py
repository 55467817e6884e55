"""CPU time and peak memory of `average` on one core, from reading to writing.

python -m benchmarks.averaging_speed [NAME]
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import lcfit
from lcfit.numerics.ragged import ranges
from lcfit.tables.provenance import Provenance

# People, tasks, and the fewest and most scores in a curve.
STUDIES = {
    "paper": (6320, 4, 500, 500),
    "ragged": (6320, 4, 1, 1000),
    "short": (200_000, 1, 30, 30),
    "tasks": (40, 200, 100, 100),
    "long": (1, 1, 50_000, 50_000),
    "tenfold": (63_200, 4, 500, 500),
}


def scores(people: int, tasks: int, fewest: int, most: int) -> lcfit.Table:
    """Exponential response times, made as they are read so that they take no memory."""
    names = pa.array([f"p{person:06}" for person in range(people)])
    lengths = np.random.default_rng(0).integers(fewest, most + 1, people)

    def reader(columns: list[str]):
        rng = np.random.default_rng(0)
        for task in range(tasks):
            for some in np.array_split(np.arange(people, dtype=np.int32), -(-people // 1000)):
                own = lengths[some]
                person, rates = np.repeat(some, own), rng.uniform(1, 20, len(some)) / most
                level = 0.5 + np.exp(-np.repeat(rates, own) * ranges(1, own))
                yield pa.table(
                    {
                        "participant": pa.DictionaryArray.from_arrays(person, names),
                        "task": pa.DictionaryArray.from_arrays(person * 0, [f"t{task:03}"]),
                        "raw": level * rng.lognormal(0, 0.1, len(level)),
                    }
                )

    provenance = Provenance.derive("scores", lcfit.Settings()).with_facts(uneven_trials=False)
    return lcfit.Table(provenance, next(reader([])).schema, tasks * lengths.sum(), reader)


def measure(name: str) -> None:
    settings, workers = {"input.better": "lower"}, lcfit.Workers(1)
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "scores.parquet"), Path(folder, "averages.parquet")
        scores(*STUDIES[name]).write(source)
        lcfit.average(scores(5, 1, 40, 40), settings, workers).write(output)  # loads the kernels
        start = time.process_time()
        lcfit.average(source, settings, workers).write(output)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    people, tasks, fewest, most = STUDIES[name]
    length = f"{fewest:,} to " * (fewest < most) + f"{most:,}"
    print(f"| {people:,} | {tasks} | {length} | {seconds:.1f} s | {peak:.1f} GB |")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print("| People | Tasks | Scores | CPU | Peak memory |\n|---|---|---|---|---|", flush=True)
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}  # as the command sets it
        for study in STUDIES:
            subprocess.run([sys.executable, "-m", __spec__.name, study], check=True, env=one_thread)

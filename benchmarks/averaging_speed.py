"""CPU time and peak memory of `average`, writing included: python -m benchmarks.averaging_speed [NAME]."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

import lcfit
from lcfit.tables.provenance import Provenance
from tests.naive_averaging import practice_study

# People, tasks and scores.
STUDIES = {
    "paper": (6320, 4, 500),
    "short": (200_000, 1, 30),
    "tasks": (40, 300, 100),
    "long": (1, 1, 50_000),
    "tenfold": (63_200, 4, 500),
}


def scores(people: int, tasks: int, length: int) -> lcfit.Table:
    """A table of scores that is made as it is read, so that it takes no memory."""
    names = pa.array([f"p{person:06}" for person in range(people)])

    def reader(columns: list[str]):
        rng = np.random.default_rng(0)
        for task in range(tasks):
            for some in np.array_split(np.arange(people, dtype=np.int32), -(-people // 1000)):
                person = np.repeat(some, length)
                rates = rng.uniform(1, 20, len(some)) / length
                raw = (
                    practice_study(rng, len(some), length, "proportional", rates).ravel()
                    if "raw" in columns
                    else np.zeros(len(person))
                )
                yield pa.table(
                    {
                        "participant": pa.DictionaryArray.from_arrays(person, names),
                        "task": pa.DictionaryArray.from_arrays(person * 0, [f"t{task:03}"]),
                        "raw": raw,
                    }
                )

    provenance = Provenance.derive("scores", lcfit.Settings())
    return lcfit.Table(provenance, next(reader([])).schema, people * tasks * length, reader)


def measure(name: str) -> None:
    settings, workers = {"input.better": "lower"}, lcfit.Workers(1)
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "scores.parquet"), Path(folder, "averages.parquet")
        scores(*STUDIES[name]).write(source)
        lcfit.average(scores(5, 1, 40), settings, workers).write(output)  # loads the kernels
        start = time.process_time()
        lcfit.average(source, settings, workers).write(output)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print("| {:,} × {} × {:,} |".format(*STUDIES[name]), f"{seconds:.1f} s | {peak:.2f} GB |")


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1])
    else:
        print("| People × tasks × scores | CPU | Peak memory |\n|---|---|---|", flush=True)
        for study in STUDIES:
            subprocess.run([sys.executable, "-m", __spec__.name, study], check=True)

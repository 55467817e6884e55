"""Time lcfit's Python functions, once they are loaded.

A script that imports nothing but lcfit, so that an earlier release's Python can run it too:
`calls.py FUNCTION ARGUMENTS`, with the arguments and the result in JSON.
"""

import io
import json
import sys
import time
from pathlib import Path

import lcfit
from lcfit.config import load_settings
from lcfit.tables.text import write_csv


class _Discard(io.RawIOBase):
    def writable(self):
        return True

    def write(self, data):
        return len(data)


def stages(names, files, assignments, folder, warm_up):
    """Seconds for each of these stages, from its input files to its written output."""
    _stages(names, warm_up, assignments, Path(folder) / "warm")
    return _stages(names, files, assignments, Path(folder))


def _stages(names, files, assignments, folder):
    settings, made = load_settings(None, assignments, {}), {}
    normalized, clean, fits, pieces = (
        folder / f"{name}.parquet" for name in ("normalize", "clean", "fit", "select")
    )

    def table(name, *sources):
        made[name] = folder / f"{name}.parquet"
        getattr(lcfit, name)(*sources, settings=settings).write(made[name])

    def report():
        results = [path for name, path in made.items() if name not in ("normalize", "forecast")]
        lcfit.report(results, folder / "report.html", settings)

    calls = {
        "normalize": lambda: table("normalize", files),
        "clean": lambda: table("clean", normalized),
        "fit": lambda: table("fit", clean),
        "select": lambda: table("select", clean, fits),
        "transitions": lambda: table("transitions", clean, pieces),
        "average": lambda: table("average", normalized),
        "pool": lambda: table("pool", normalized),
        "forecast": lambda: table("forecast", clean, pieces),
        "report": report,
        "plot": lambda: lcfit.plot(clean, pieces, folder / "curves.png", settings),
        "show": lambda: write_csv(pieces, _Discard()),
    }
    return {name: _seconds(calls[name]) for name in names}


def fit_curve_loop(count):
    """Seconds for each curve of 500 scores."""
    made = lcfit.simulate({"seed": 7, "simulate.curves": count + 4})
    curves = made.column("score").reshape(count + 4, -1)
    for scores in curves[:4]:
        lcfit.fit_curve(scores)
    return _seconds(lambda: [lcfit.fit_curve(scores) for scores in curves[4:]]) / count


def selection(counts):
    """CPU seconds of `select` on one thread, for tasks of these many curves of 500 scores."""
    seconds = []
    for count in (40, *counts):
        scores = lcfit.read_scores(lcfit.simulate({"seed": 7, "simulate.curves": count}).to_arrow())
        fits, began = lcfit.fit(scores), time.process_time()
        lcfit.select(scores, fits, workers=lcfit.Workers(1))
        seconds.append(time.process_time() - began)
    return seconds[1:]


def _seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.loads(sys.argv[2]))))

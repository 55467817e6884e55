"""Time each stage as a Python function, once it is loaded."""

import io
import time

import lcfit
from lcfit.config import load_settings
from lcfit.tables.text import write_csv


class _Discard(io.RawIOBase):
    def writable(self):
        return True

    def write(self, data):
        return len(data)


def stages(files, assignments, folder, warm_up):
    """Seconds for each stage, from its input files to its written output."""
    _stages(warm_up, [], folder / "warm")
    return _stages(files, assignments, folder)


def _stages(files, assignments, folder):
    settings = load_settings(None, assignments, {})
    names = "normalized", "clean", "fits", "pieces", "transitions", "averages"
    normalized, clean, fits, pieces, transitions, averages = (
        folder / f"{name}.parquet" for name in names
    )
    calls = {
        "normalize": lambda: lcfit.normalize(files, settings).write(normalized),
        "clean": lambda: lcfit.clean(normalized, settings).write(clean),
        "fit": lambda: lcfit.fit(clean, settings).write(fits),
        "select": lambda: lcfit.select(clean, fits, settings).write(pieces),
        "transitions": lambda: lcfit.transitions(clean, pieces, settings).write(transitions),
        "average": lambda: lcfit.average(normalized, settings).write(averages),
        "report": lambda: lcfit.report(
            [clean, fits, pieces, transitions, averages], folder / "report.html", settings
        ),
        "plot": lambda: lcfit.plot(clean, pieces, folder / "curves.png", settings),
        "show": lambda: write_csv(pieces, _Discard()),
    }
    return {name: _seconds(call) for name, call in calls.items()}


def others():
    """Seconds for the functions that take no study."""
    scores = lcfit.simulate({"simulate.curves": 4}).column("score")[-500:]
    small = {"curves": 5, "predicted_curves": 2, "variance_studies": 2}
    lcfit.validate(settings={"validate": small})
    lcfit.fit_curve(scores)
    return {
        "simulate": _seconds(lambda: list(lcfit.simulate({"simulate.curves": 25_280}).batches())),
        "validate": _seconds(lcfit.validate),
        "fit_curve": min(_seconds(lambda: lcfit.fit_curve(scores)) for _ in range(5)),
    }


def _seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began

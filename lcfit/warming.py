"""On a machine's first run, compile the later stages' kernels in a second process.

numba compiles on one thread. The second process calls a stage's kernels on a tiny study, which
leaves them in the cache, and then prints the name of that stage's table.
"""

import gc
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module

import numpy as np
import pyarrow as pa

from lcfit.config import as_settings
from lcfit.numerics import jit
from lcfit.numerics.averaging.linearity import linearity_test
from lcfit.numerics.cleaning.onsets import protect_onsets
from lcfit.numerics.models import MODELS, PIECE
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.selection.criteria import strict_pairwise
from lcfit.numerics.stats.leads import centred_excess
from lcfit.parallel import Workers
from lcfit.stages.pool import pool
from lcfit.study.core import Practice, Selection

_CURVES, _LENGTH, _BLOCKS = 4, 100, 30


def _curves() -> Array:
    noise = np.random.default_rng(0).normal(0, 0.05, (_CURVES, _LENGTH))
    return 1 - np.arange(1, _LENGTH + 1) ** -0.5 + noise


def _clean() -> None:
    series = Ragged.of(_curves())
    protect_onsets(series.values, series.offsets, 0.5, np.zeros(len(series.values)))


def _transitions() -> None:
    pieces, first = np.zeros(1, PIECE), np.zeros(1, np.int64)
    centred_excess(_curves()[0], first, pieces, [], 1)


def _average() -> None:
    linearity_test(_curves()[:, :_BLOCKS], 0.05)


def _select() -> None:
    series, settings, none = Ragged.of(_curves()), as_settings(None), np.empty(0, PIECE)
    predictions(none)
    strict_pairwise(series, none, MODELS[settings.fit.model], np.ones(_CURVES))
    _ = Selection(Practice(series, np.array([_CURVES])), none, settings, Workers(1), False).learned


def _pool() -> None:
    participant, trial = np.indices((_CURVES, _LENGTH)).reshape(2, -1) + 1
    columns = {"participant": participant, "trial": trial, "score": _curves().ravel()}
    pool(pa.table(columns), workers=1)


REHEARSALS: dict[str, Callable[[], None]] = {
    "clean": _clean,
    "transitions": _transitions,
    "averages": _average,
    "pieces": _select,
    "pooled": _pool,
}
"""For each table, calls to those of its kernels that share no code with the search.

The first three are short. Meanwhile the job compiles a kernel of `clean` that `select` needs too.
"""
_WORTH_WAITING = "pieces", "pooled"


class Warmer:
    """Starts its process only once this one has compiled a kernel, and could keep it."""

    def __init__(self, kinds: list[str]) -> None:
        self._later = kinds
        self._pending: list[str] = []
        self._process: subprocess.Popen[str] | None = None

    @property
    def started(self) -> bool:
        return self._process is not None

    def start(self) -> None:
        kinds = [kind for kind in REHEARSALS if kind in self._later]
        if self._process is not None or not kinds:
            return
        with suppress(OSError):
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, *kinds],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            )
            self._pending = kinds

    def reach(self, kind: str) -> None:
        """Before this table is made: wait for its slow kernels, unless the process has ended."""
        self._later = self._later[self._later.index(kind) + 1 :]
        if kind not in _WORTH_WAITING:
            return
        if self._pending == [kind]:  # the last wait is time enough for the report's imports
            import_module("lcfit.reporting.style")
        while kind in self._pending and self._process and self._process.stdout:
            self._process.stdout.readline()
            del self._pending[0]

    def stop(self) -> None:
        if self._process is not None:
            with self._process:
                self._process.kill()


@contextmanager
def warming(kinds: list[str], workers: Workers) -> Iterator[Warmer]:
    """For a job that makes these tables, in this order."""
    warmer = Warmer(kinds)
    # A cluster's workers compile for themselves, and a frozen program is no Python to start.
    spare = workers.spare and not hasattr(sys, "frozen")
    listeners = jit.ON_KEPT if spare and sys.executable else []
    listeners.append(warmer.start)
    try:
        yield warmer
    finally:
        listeners.remove(warmer.start)
        warmer.stop()


def _end_with_parent() -> None:
    """The pipe closes however the parent ends, even if it is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _serve(kinds: list[str]) -> None:
    gc.disable()  # compiling makes many objects and little garbage
    threading.Thread(target=_end_with_parent, daemon=True).start()
    for kind in kinds:
        REHEARSALS[kind]()
        print(kind, flush=True)


if __name__ == "__main__":
    _serve(sys.argv[1:])

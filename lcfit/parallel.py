"""Spread batches of curves over cores or a Dask cluster, with a progress bar."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any

import joblib
from tqdm import tqdm

from lcfit.cluster import on_cluster
from lcfit.errors import InputError

_REDRAW_SECONDS = 0.2
_BAR = "{l_bar}{bar}| {elapsed}<{remaining}"
_THREAD = threading.local()

log = logging.getLogger("lcfit")


def _in_turn(record: logging.LogRecord) -> bool:
    if holding := hasattr(_THREAD, "held"):
        _THREAD.held.append(record)
    return not holding


log.addFilter(_in_turn)


class _Bar(tqdm):
    """tqdm's own lock is a named semaphore. Python starts a process to track those, and that
    prints a warning when a signal ends this one."""


_Bar.set_lock(threading.RLock())


@dataclass(frozen=True)
class Workers:
    """Where the work runs. Results never depend on it.

    `jobs` is a number of threads (default: the cores this process may use), `scheduler` the
    address of a Dask scheduler, and `progress` asks for a bar when standard error is a terminal.
    """

    jobs: int | None = None
    scheduler: str | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        if self.jobs is not None and not (isinstance(self.jobs, Integral) and self.jobs >= 1):
            raise InputError(
                f"The number of workers must be a whole number from 1, not {self.jobs!r}. For a "
                "cluster, give lcfit.Workers(scheduler=ADDRESS)."
            )

    @property
    def threads(self) -> int:
        return int(self.jobs or joblib.cpu_count())

    @property
    def spare(self) -> bool:
        """Whether the work is done here, on more than one core."""
        return self.threads > 1 and self.scheduler is None

    def local(self) -> Workers:
        """The same, off the cluster: for work that is cheaper than sending its data."""
        return Workers(self.jobs, None, self.progress)

    def map[Result](
        self,
        function: Callable[..., Result],
        calls: Sequence[tuple[Any, ...]],
        label: str,
        under_way: Callable[[], float] = float,
    ) -> Iterator[Result]:
        """`function(*call)` for each call, in order.

        Threads gain only where `function` spends its time in kernels. For a cluster it must be
        importable by name, and each call should carry only its own batch's data. `under_way`
        tells the bar how many calls' worth is done, where a single call can be long.
        """
        if not self.progress:
            yield from self._results(function, calls)
            return
        with self._bar(label, len(calls), under_way) as bar:
            for done, result in enumerate(self._results(function, calls), 1):
                bar.n = max(bar.n, done)
                yield result

    @contextmanager
    def meanwhile[Result](self, function: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
        """Gives a function to call in this one's place. Given `spare` cores, it has a head start.

        What it logs is held until that call, so messages keep their order.
        """
        if not self.spare:
            yield function
            return
        held: list[logging.LogRecord] = []

        def held_back() -> Result:
            _THREAD.held = held
            return function()

        def finish() -> Result:
            wait([coming])
            for record in held:
                log.handle(record)
            return coming.result()

        with ThreadPoolExecutor(1) as thread:
            coming = thread.submit(held_back)
            yield finish

    @contextmanager
    def _bar(self, label: str, total: int, under_way: Callable[[], float]) -> Iterator[tqdm]:
        finished = threading.Event()

        def redraw() -> None:
            while not finished.wait(_REDRAW_SECONDS):
                bar.n = min(max(bar.n, under_way()), total)
                bar.refresh()

        # With disable=None, tqdm shows it on a terminal only.
        with _Bar(desc=label, total=total, leave=False, disable=None, bar_format=_BAR) as bar:
            painter = threading.Thread(target=redraw, daemon=True)
            painter.start()
            try:
                yield bar
            finally:
                finished.set()
                painter.join()

    def _results[Result](
        self, function: Callable[..., Result], calls: Sequence[tuple[Any, ...]]
    ) -> Iterator[Result]:
        if self.scheduler is not None:
            yield from on_cluster(self.scheduler, [partial(function, *call) for call in calls])
        elif len(calls) < 2 or (threads := min(self.threads, len(calls))) == 1:
            yield from (function(*call) for call in calls)
        else:  # joblib's threads would hold semaphores, as tqdm's lock does
            with ThreadPoolExecutor(threads) as pool:
                yield from pool.map(lambda call: function(*call), calls)


type WorkersLike = Workers | int | None
"""Workers, a number of threads, or all the cores."""


def as_workers(workers: WorkersLike) -> Workers:
    return workers if isinstance(workers, Workers) else Workers(workers)

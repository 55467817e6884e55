"""Spread batches of curves over cores or a Dask cluster, with a progress bar."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

from lcfit.errors import InputError

Result = TypeVar("Result")

log = logging.getLogger("lcfit")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120  # a cluster's workers can take a while to start
_REDRAW_SECONDS = 0.2
_BAR = "{l_bar}{bar}| {elapsed}<{remaining}"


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
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs must be at least 1, not {self.jobs}.")

    @property
    def threads(self) -> int:
        return self.jobs or joblib.cpu_count()

    def local(self) -> "Workers":
        """The same, off the cluster: for work that is cheaper than sending its data."""
        return Workers(self.jobs, None, self.progress)

    def map(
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
        with self._pool(len(calls)) as pool, self._bar(label, len(calls), under_way) as bar:
            results = pool(joblib.delayed(function)(*call) for call in calls)
            for done, result in enumerate(results, 1):
                bar.n = max(bar.n, done)
                yield result

    @contextmanager
    def _bar(self, label: str, total: int, under_way: Callable[[], float]) -> Iterator[tqdm]:
        hidden = None if self.progress else True  # None: tqdm shows it on a terminal only
        finished = threading.Event()

        def redraw() -> None:
            while not finished.wait(_REDRAW_SECONDS):
                bar.n = min(max(bar.n, under_way()), total)
                bar.refresh()

        with tqdm(desc=label, total=total, leave=False, disable=hidden, bar_format=_BAR) as bar:
            painter = threading.Thread(target=redraw, daemon=True)
            painter.start()
            try:
                yield bar
            finally:
                finished.set()
                painter.join()

    @contextmanager
    def _pool(self, calls: int) -> Iterator[joblib.Parallel]:
        if self.scheduler is None:
            threads = max(1, min(self.threads, calls))
            yield joblib.Parallel(threads, backend="threading", return_as="generator")
            return
        with self._connect() as client, joblib.parallel_config("dask", client=client):
            self._wait_for_worker(client)
            yield joblib.Parallel(-1, batch_size=1, return_as="generator")

    def _wait_for_worker(self, client: Any) -> None:
        if not client.nthreads():
            log.info("Waiting for a worker to join %s.", self.scheduler)
        try:
            client.wait_for_workers(1, _WORKER_SECONDS)
        except TimeoutError:
            raise InputError(
                f"No worker joined {self.scheduler} in {_WORKER_SECONDS} seconds. "
                "Start one with `dask worker`, or leave out --scheduler."
            ) from None

    def _connect(self) -> Any:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs the [dask] extra of lcfit.") from None
        try:
            return Client(self.scheduler, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {self.scheduler} ({error}). "
                "Start one with `dask scheduler`, or leave out --scheduler."
            ) from None

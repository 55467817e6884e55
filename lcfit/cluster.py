"""Run calls on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from lcfit.errors import InputError

log = logging.getLogger("lcfit")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120  # a cluster's workers can take a while to start
_PATIENCE_SECONDS = 5
# Enough are sent ahead to occupy workers that join, but not the whole study at once.
_CALLS_AHEAD, _CALLS_AHEAD_A_THREAD = 32, 4


def on_cluster[Result](address: str, calls: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """The result of each call, in order.

    joblib's Dask backend counts the threads once, and with one thread it stays on the client.
    """
    client = _connect(address)
    from distributed import KilledWorker

    waiting = iter(calls)
    sent: deque[Any] = deque()
    try:
        while True:
            ahead = _CALLS_AHEAD + _CALLS_AHEAD_A_THREAD * _threads(client, address)
            more = islice(waiting, max(ahead - len(sent), 0))
            sent.extend(client.submit(call, pure=False) for call in more)
            if not sent:
                return
            if _finishes(sent[0]):
                yield sent.popleft().result()
    except KilledWorker:
        raise ConnectionError(
            f"The workers of {address} keep dying. See their logs: they may need more memory."
        ) from None
    except Exception as error:
        # Dask raises errors of many types once its scheduler is gone, plain Exception among them.
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        raise ConnectionError(
            f"Lost the Dask scheduler at {address}. Start it again, or leave out --scheduler."
        ) from None
    finally:
        client.close()


def _finishes(future: Any) -> bool:
    """Wait for a while only, as every worker may have left."""
    try:
        future.exception(_PATIENCE_SECONDS)
    except TimeoutError:
        return False
    return True


def _threads(client: Any, address: str) -> int:
    """The cluster's threads, once it has any."""
    if threads := sum(client.nthreads().values()):
        return threads
    log.info("Waiting for a worker to join %s.", address)
    try:
        client.wait_for_workers(1, _WORKER_SECONDS)
    except TimeoutError:
        raise InputError(
            f"No worker joined {address} in {_WORKER_SECONDS} seconds. "
            "Start one with `dask worker`, or leave out --scheduler."
        ) from None
    return 1


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs the [dask] extra of lcfit.") from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address} ({error}). "
            "Start one with `dask scheduler`, or leave out --scheduler."
        ) from None

"""Write a command's files so that the old ones stay whole until all the new ones are."""

import logging
import os
import re
import secrets
import signal
import stat
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from lcfit.errors import InputError

Writer = Callable[[Path], object]

log = logging.getLogger("lcfit")


def write_atomically(
    writers: Mapping[Path, Writer], stale: Iterable[Path] = (), inputs: Iterable[Path] = ()
) -> None:
    """Call each writer on a hidden temporary path, then move all the files into place.

    They move in order, so the main output goes last: make never sees it before the rest. `stale`
    files are those of an earlier run that this one does not replace. A file keeps its permissions.
    """
    stale = [path for path in stale if path not in writers]
    check_outputs([*writers, *stale], inputs)
    main = _followed(list(writers)[-1])
    partials = {
        path: _followed(path).with_name(f".{main.name}.{secrets.token_hex(4)}.partial")
        for path in writers
    }
    with _HeldSignals() as signals, _only_writer([*stale, *writers]):
        try:
            for path, write in writers.items():
                _write_through(write, partials[path], path)
            signals.interruptible = False
            for path in stale:
                path.unlink(missing_ok=True)
            for path, partial in partials.items():
                partial.replace(_followed(path))
        finally:
            for partial in partials.values():
                if partial.exists():
                    partial.unlink()


def tidy(paths: Sequence[Path]) -> None:
    """Remove what a killed write of these files, the main output last, left behind."""
    if _leftovers(paths):
        with _only_writer(paths):
            pass


@contextmanager
def locked(path: Path, waiting: str) -> Iterator[bool]:
    """Hold a lock file, which the system frees however the process ends. False if it cannot."""
    # A marker file in place of the system's lock would outlive a killed run, and stop the next.
    lock = FileLock(path, fallback_to_soft=False)
    with suppress(OSError):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            log.info("Waiting for %s to finish.", waiting)
            lock.acquire()
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def _only_writer(paths: Sequence[Path]) -> Iterator[None]:
    """Commands that write one output take turns, so any partial file of it is a dead one's."""
    main = _followed(paths[-1])
    lock = main.with_name(f".{main.name}.partial")
    with locked(lock, f"another command that writes {paths[-1]}") as alone:
        try:
            for leftover in _leftovers(paths) - {lock} if alone else ():
                leftover.unlink(missing_ok=True)
            yield
        finally:
            with suppress(OSError):  # filelock sees that a file it waited on is gone
                lock.unlink()


def _leftovers(paths: Sequence[Path]) -> set[Path]:
    targets = [_followed(path) for path in paths]
    names = "|".join(re.escape(target.name) for target in targets)
    return {
        path
        for folder in {target.parent for target in targets}
        for path in folder.glob(".*.partial")
        if re.fullmatch(rf"\.({names})(\.[0-9a-f]{{8}})?\.partial", path.name)
    }


def _followed(path: Path) -> Path:
    """A link stays a link: what it points to is written."""
    return Path(os.path.realpath(path))


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse an output that is not a plain file, or is one of the inputs under any name."""
    sources = {_identity(path): path for path in inputs if path.exists()}
    for output in outputs:
        if not output.exists():
            continue
        if not output.is_file():
            raise InputError(f"The output {output} is not a plain file. Give -o a file's name.")
        if source := sources.get(_identity(output)):
            raise InputError(
                f"Writing {output} would overwrite the input {source}. Give -o another name."
            )


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _write_through(write: Writer, partial: Path, path: Path) -> None:
    try:
        partial.parent.mkdir(parents=True, exist_ok=True)
        old = path.stat() if path.exists() else None
        partial.touch(0o600 if old else 0o666)
        write(partial)
        with partial.open("rb+") as file:
            if old:
                with suppress(OSError, AttributeError):  # not every user or system can
                    os.chown(partial, -1, old.st_gid)
                    os.chown(partial, old.st_uid, -1)
                with suppress(PermissionError):
                    partial.chmod(stat.S_IMODE(old.st_mode))
            os.fsync(file.fileno())
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise OSError(error.errno, f"Cannot write {path}: {cause}. Nothing was replaced.") from None


class _HeldSignals:
    """Holds back Ctrl-C and SIGTERM until the block ends, then delivers them.

    While `interruptible`, a signal also unwinds the block, so that it can tidy up.
    """

    class _Stopped(BaseException):
        pass

    def __enter__(self) -> Self:
        self.interruptible = True
        self._received: int | None = None
        self._usual = {}
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._usual[number] = signal.signal(number, self._hold)
        return self

    def _hold(self, number: int, frame: object) -> None:
        self._received = number
        if self.interruptible:
            self.interruptible = False
            raise self._Stopped

    def __exit__(self, *error: object) -> None:
        for number, handler in self._usual.items():
            signal.signal(number, handler)
        if self._received is not None:
            signal.raise_signal(self._received)

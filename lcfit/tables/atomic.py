"""Write a command's files so that the old ones stay whole until all the new ones are."""

import glob
import os
import secrets
import signal
import threading
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Self

from lcfit.errors import InputError

Writer = Callable[[Path], object]


def write_atomically(
    writers: Mapping[Path, Writer], stale: Iterable[Path] = (), inputs: Iterable[Path] = ()
) -> None:
    """Call each writer on a hidden temporary path, then move all the files into place.

    They move in order, so the main output goes last: make never sees it before the rest. `stale`
    files are those of an earlier run that this one does not replace.
    """
    stale = [path for path in stale if path not in writers]
    check_outputs([*writers, *stale], inputs)
    token = secrets.token_hex(4)
    partials = {path: path.with_name(f".{path.name}.{token}.partial") for path in writers}
    with _HeldSignals() as signals:
        try:
            for path, write in writers.items():
                _write_through(write, partials[path], path)
            signals.interruptible = False
            for path in stale:
                path.unlink(missing_ok=True)
            for path, partial in partials.items():
                partial.replace(path)
        finally:
            for partial in partials.values():
                if partial.exists():
                    partial.unlink()
    for path in writers:  # what a killed run left behind
        for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
            leftover.unlink(missing_ok=True)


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
        path.parent.mkdir(parents=True, exist_ok=True)
        write(partial)
        with partial.open("rb+") as file:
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

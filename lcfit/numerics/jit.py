"""Compile kernels with numba, and keep the machine code between runs where that is safe."""

import getpass
import hashlib
import logging
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from filelock import FileLock
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger("lcfit")

# Sums may be reordered, which lets loops vectorize. Plain `fastmath=True` would also assume that
# nothing is infinite, and the dynamic programs use infinity for "impossible".
OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


def helper(function: Function) -> Function:
    """Compile a function into each kernel that calls it. A kernel must not call another kernel.

    Were it not inlined, a process would run whichever copy of it was loaded first. Copies order
    their sums differently, so the last digits of a result would depend on the state of the cache.
    """
    return cast(Function, register_jitable(forceinline=True, **OPTIONS)(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and checks no bounds."""
    root = _cache_root()
    if root is None:
        return cast(Function, numba.njit(function, **OPTIONS))
    # numba notices edits to a kernel's own file only, so the folder's name covers its imports.
    folder = root / _source_digest(function.__module__.rpartition(".")[2])
    usual_folder = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    try:
        dispatcher: Any = numba.njit(function, cache=True, **OPTIONS)
    finally:
        numba.config.CACHE_DIR = usual_folder  # type: ignore[attr-defined]
    compile_unlocked = dispatcher.compile
    lock = FileLock(folder / "lock", is_singleton=True)

    def compile_locked(signature: Any) -> Any:
        # Processes that fill a cold cache together can file one's code under another's signature.
        with global_compiler_lock, lock:
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return cast(Function, dispatcher)


@cache
def _cache_root() -> Path | None:
    """The first writable folder for compiled code, or None. The last choice serves cron."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    shared = Path(tempfile.gettempdir()) / f"lcfit-{user}"
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    for folder in (Path(chosen) if chosen else platformdirs.user_cache_path("lcfit"), shared):
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        # Cached code is executed, so in a shared place it must be ours alone.
        status = folder.lstat()
        if folder != shared or (status.st_uid == user and not status.st_mode & 0o077):
            return folder
    return None


@cache
def _source_digest(module: str) -> str:
    source = (Path(__file__).parent / f"{module}.py").read_text(encoding="utf-8")
    imported = re.findall(r"^from lcfit\.numerics\.(\w+) import", source, flags=re.MULTILINE)
    parts = [numba.__version__, source, *map(_source_digest, imported)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


class _Announcer(event.Listener):
    """Says once that a pause is the compiler's."""

    announced = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.announced and module.startswith("lcfit."):
            self.announced = True
            log.info("Compiling for this machine. Later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())

"""Compile kernels with numba, and keep the machine code between runs where that is safe."""

import getpass
import hashlib
import logging
import os
import shutil
import tempfile
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, cast

import llvmlite.binding
import numba
import numpy as np
import platformdirs
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import overload, register_jitable

log = logging.getLogger("lcfit")

# Sums may be reordered, which lets loops vectorize. Plain `fastmath=True` would also assume that
# nothing is infinite, and the dynamic programs use infinity for "impossible".
OPTIONS: dict[str, Any] = {
    "no_cfunc_wrapper": True,
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},
}


class _Unemitted(JITCodeLibrary):
    """A helper's code. numba would turn it into machine code too, which nothing ever calls."""

    def _finalize_final_module(self) -> None:
        self._finalized = True
        self._get_module_for_linking()  # the copy that callers take in
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"
        super()._finalize_final_module()


class _HelperCompiler(Compiler):
    def compile_extra(self, func: Any) -> Any:
        if hasattr(_Unemitted, "_get_module_for_linking"):  # numba may rename what is private
            self.state.library = _Unemitted(self.state.targetctx.codegen(), func.__qualname__)
        return super().compile_extra(func)


_INLINED: Any = OPTIONS | {"forceinline": True, "pipeline_class": _HelperCompiler}

ON_KEPT: list[Callable[[], None]] = []
"""Each is called when a kernel has had to be compiled, and is now in the cache."""

_CONFIG: Any = numba.config
_LOADING = threading.Lock()  # numba's cache folder is one setting for the whole process


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function into each kernel that calls it. A kernel must not call another kernel.

    Were it not inlined, a process would run whichever copy of it was loaded first. Copies order
    their sums differently, so the last digits of a result would depend on the state of the cache.
    """
    return cast(Function, register_jitable(**_INLINED)(function))


def helper_by_class(versions: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """A helper with a version for each NamedTuple that its first argument can be.

    A kernel compiles only the version that it is given.
    """

    def chosen(first: Any, *others: Any) -> Any:
        return versions[type(first)](first, *others)

    @overload(chosen, jit_options=_INLINED, strict=False)
    def _choose(*types: Any) -> Callable[..., Any]:
        return versions[types[0].instance_class]

    return chosen


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and checks no bounds."""
    compiled: dict[tuple, Callable[..., Any]] = {}
    seen: dict[tuple, Callable[..., Any]] = {}

    @wraps(function)
    def call(*arguments: Any) -> Any:
        look = tuple(map(_look, arguments))
        if look not in seen:
            signature = tuple(map(numba.typeof, arguments))
            with _LOADING:
                if signature not in compiled:
                    compiled[signature] = _load(function, signature)
            seen[look] = compiled[signature]
        return seen[look](*arguments)

    return cast(Function, call)


def _look(value: Any) -> Any:
    """What decides a value's type. numba.typeof takes longer than many a small kernel."""
    if type(value) is np.ndarray:
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_look, value)
    return type(value) if type(value) in (float, int, bool) else numba.typeof(value)


def _load(function: Callable[..., Any], signature: tuple) -> Callable[..., Any]:
    """The kernel for these types. A cache that cannot be read or written costs only a compile."""
    folder = _folder(function, signature)
    if new := not _holds_code(folder):
        _announce()
    for _ in range(2 if folder else 0):
        assert folder is not None
        if (dispatcher := _caching(function, folder)) is None:
            break
        try:
            dispatcher.compile(signature)
        except numba.NumbaError:
            raise
        except Exception:  # a damaged pickle can raise anything
            shutil.rmtree(folder, ignore_errors=True)
        if dispatcher.signatures:  # compiled, even if it could not be saved
            for listener in tuple(ON_KEPT) if new and _holds_code(folder) else ():
                listener()
            return dispatcher
    return numba.njit([signature], **OPTIONS)(function)


def _holds_code(folder: Path | None) -> bool:
    return folder is not None and any(folder.glob("*/*.nbc"))


def _caching(function: Callable[..., Any], folder: Path) -> Any:
    """A dispatcher that keeps its code in `folder`, or None if that is not writable."""
    usual, _CONFIG.CACHE_DIR = _CONFIG.CACHE_DIR, str(folder)
    try:
        dispatcher: Any = numba.njit(function, cache=True, **OPTIONS)
    except RuntimeError:
        return None
    finally:
        _CONFIG.CACHE_DIR = usual
    # numba falls back to folders where it would miss an edit to a helper.
    return dispatcher if Path(dispatcher.stats.cache_path).is_relative_to(folder) else None


def _folder(function: Callable[..., Any], signature: tuple) -> Path | None:
    """One for each kernel, signature and processor.

    numba numbers the entries of a folder, so processes that fill one together can file one's code
    under another's signature. With a single entry they write the same thing, and need no lock.
    """
    if (root := _cache_root()) is None:
        return None
    processor = llvmlite.binding.get_host_cpu_features().flatten(), _CONFIG.CPU_FEATURES
    names = llvmlite.binding.get_host_cpu_name(), _CONFIG.CPU_NAME, function.__module__
    entry = _digest(repr((signature, processor, names)).encode())
    return root / _source_digest() / f"{function.__name__}-{entry}"


@cache
def _cache_root() -> Path | None:
    """The first writable folder for compiled code, or None. The last choice serves cron."""
    user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    with suppress(OSError):
        return _writable(Path(chosen) if chosen else platformdirs.user_cache_path("lcfit"))
    with suppress(OSError):
        shared = _writable(Path(tempfile.gettempdir()) / f"lcfit-{user}")
        status = shared.lstat()
        # Cached code is executed, so in a shared place it must be ours alone.
        if status.st_uid == user and not status.st_mode & 0o077:
            return shared
    return None


def _writable(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    return folder


@cache
def _source_digest() -> str:
    """Of all of `numerics`: numba notices edits to a kernel's own file only."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return _digest(numba.__version__.encode(), *(path.read_bytes() for path in sources))


def _digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


@cache
def _announce() -> None:
    log.info("Compiling for this machine. Later runs skip this.")

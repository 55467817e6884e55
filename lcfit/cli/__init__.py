"""The `lcfit` command. Subcommands import the library only when they run."""

import atexit
import ctypes
import errno
import gc
import os
import signal
import sys
from importlib import import_module
from importlib.abc import MetaPathFinder
from typing import Any

import click

from lcfit import __version__
from lcfit.errors import InputError

_COMMANDS = (
    "run",
    "normalize",
    "clean",
    "fit",
    "select",
    "transitions",
    "average",
    "pool",
    "forecast",
    "report",
    "plot",
    "simulate",
    "validate",
    "show",
    "config",
)

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h
_LARGEST_REUSED = 1 << 27  # bytes; the holes that larger arrays leave would raise the peak


class _Commands(click.Group):
    """Lists commands in pipeline order, and turns errors into messages and exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return getattr(import_module(f"lcfit.cli.{cmd_name}_command"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2)
        except MemoryError:
            raise click.ClickException("Out of memory. Use --where to take less.") from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise  # click ends quietly when a pipe closes
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{where}{error.strerror or error}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="lcfit")
def cli() -> None:
    """Fit piecewise power laws to individual learning curves, and test whether averaging
    distorts them. Start with: lcfit run scores.csv -o results
    """


class _NoPandas(MetaPathFinder):
    """Arrow imports pandas, where that is installed, only to see if a list is a data frame.

    Dask may still have it, as it compares its packages with the scheduler's.
    """

    def find_spec(self, name: str, *_: Any) -> None:
        if name == "pandas" and "distributed" not in sys.modules:
            raise ModuleNotFoundError(name=name)


def _spare_start_up() -> None:
    """Keep pandas and the garbage collector out of a small job's way."""
    sys.meta_path.insert(0, _NoPandas())
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # or Python searches them all again as it exits


def _reuse_memory() -> None:
    """Have glibc keep freed arrays for the next. Fresh pages cost more than most work on them."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        mallopt(_M_TRIM_THRESHOLD, 4 * _LARGEST_REUSED)


def main() -> None:
    """The program's entry point."""
    # Python would wait for a kernel or a sort to return before acting on Ctrl-C. Workers are
    # threads and writes tidy up after themselves, so the process can simply end.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # lcfit spreads its own work over --jobs; BLAS threads would only compete with it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _spare_start_up()
    _reuse_memory()
    cli(prog_name="lcfit")

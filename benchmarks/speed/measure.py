"""Time commands and functions, each in a process of its own.

A child's peak memory starts at its parent's, so this process imports nothing large.
"""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cached_property
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float


class Version:
    """An installation of lcfit, with a cache of its own: this one, or the one at `program`."""

    def __init__(self, cache, program=None):
        self.environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
        # Without -I, another Python would import the lcfit of this folder or of PYTHONPATH.
        self.python = [program.with_name("python"), "-I"] if program else [sys.executable]

    @cached_property
    def commands(self):
        listed = self._printed("-m", "lcfit", "--help").split("Commands:")[1]
        return {line.split()[0] for line in listed.strip().splitlines()}

    def command(self, *arguments):
        words = [*self.python, "-m", "lcfit", *map(str, arguments)]
        began = time.perf_counter()
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL, env=self.environment)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, words)
        bytes_each = 1 if sys.platform == "darwin" else 1024
        return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * bytes_each / 1e9)

    def call(self, name, *arguments):
        """What this function of calls.py returns."""
        script = Path(__file__).with_name("calls.py")
        return json.loads(self._printed(script, name, json.dumps(arguments, default=str)))

    def _printed(self, *words):
        return subprocess.check_output([*self.python, *words], env=self.environment, text=True)

    def apart(self, name, *arguments):
        """Call `module.function` of this package in a new process."""
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            return pool.submit(_call, dict(self.environment), name, *arguments).result()


def _call(environment, name, *arguments):
    os.environ.update(environment)
    module, function = name.split(".")
    return getattr(import_module(f"{__package__}.{module}"), function)(*arguments)

"""Time commands and functions, each in a process of its own.

A child's peak memory starts at its parent's, so this process imports nothing large.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def command(*arguments, repeats=1):
    """The wall time and peak memory of the quickest of some runs of `lcfit`."""
    costs = []
    for _ in range(repeats):
        began = time.perf_counter()
        words = [sys.executable, "-m", "lcfit", *map(str, arguments)]
        process = subprocess.Popen(words, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, words)
        bytes_each = 1 if sys.platform == "darwin" else 1024
        costs.append(Cost(time.perf_counter() - began, usage.ru_maxrss * bytes_each / 1e9))
    return min(costs)


def apart(name, *arguments):
    """Call `module.function` of this package in a new process."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_call, name, *arguments).result()


def _call(name, *arguments):
    module, function = name.split(".")
    return getattr(import_module(f"{__package__}.{module}"), function)(*arguments)

import subprocess
import sys
import time

import pytest

import lcfit


@pytest.fixture(scope="session")
def small_study(tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "scores.parquet"
    lcfit.simulate({"simulate": {"curves": 12, "length": 150}}).write(path)
    return path


@pytest.fixture(scope="session")
def large_study(tmp_path_factory):
    """Long enough to fit, and to write, that a test can act midway."""
    path = tmp_path_factory.mktemp("large") / "scores.parquet"
    lcfit.simulate({"simulate": {"curves": 4000}}).write(path)
    return path


@pytest.fixture
def start():
    """Starts a Python module in its own process group, and ends it after the test."""
    started = []

    def popen(*arguments, module="lcfit", **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        options = {"stderr": subprocess.PIPE, "text": True, "start_new_session": True} | options
        started.append(subprocess.Popen(command, **options))
        return started[-1]

    yield popen
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def wait_until():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.002)

    return wait

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def real_data():
    """The folder of real curves, which may not be redistributed."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real curves in ../shared/data are absent")
    return folder


@pytest.fixture(scope="session")
def real_curves(real_data):
    """500 of Donner & Hardy's curves, one in each row."""
    return np.loadtxt(real_data / "donner_hardy_curves.csv", delimiter=",")


@pytest.fixture(scope="session")
def lcfit_command():
    """Runs the real command in a new process, and checks its exit code."""

    def run(*arguments, code=0, **options):
        command = [sys.executable, "-m", "lcfit", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert done.returncode == code, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run

"""The second process that compiles on a first run."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from lcfit import warming
from lcfit.numerics import jit
from lcfit.parallel import Workers

KINDS = ["fits", *warming.REHEARSALS]
LOADED = """
import json, sys
import lcfit
from lcfit import warming
from lcfit.numerics import jit

loaded, load = [], jit._load
jit._load = lambda f, types: loaded.append([f.__name__, repr(types)]) or load(f, types)
if sys.argv[1:]:
    made = {"simulate": {"curves": 20, "length": 200, "jump": -0.5}, "input.better": "higher"}
    lcfit.run(lcfit.simulate(made), sys.argv[1], made, workers=1)
else:
    for rehearse in warming.REHEARSALS.values():
        rehearse()
print(json.dumps(loaded))
"""
ORPHAN = """
import time
from lcfit.warming import Warmer

warmer = Warmer(["pieces", "pooled"])
warmer.start()
print(flush=True)
time.sleep(600)
"""


def kept_a_kernel():
    for listener in jit.ON_KEPT:
        listener()


def helpers():
    found = [own for own in psutil.Process().children() if own.status() != psutil.STATUS_ZOMBIE]
    return [own for own in found if warming.__name__ in own.cmdline()]


def test_it_compiles_the_very_kernels_that_a_run_needs(tmp_path):
    def loaded(*arguments):
        printed = subprocess.check_output([sys.executable, "-c", LOADED, *arguments], text=True)
        return set(map(tuple, json.loads(printed.splitlines()[-1])))

    rehearsed = loaded()
    assert rehearsed <= loaded(tmp_path)
    assert {"run_filter", "fit_pieces", "_fit"} <= {name for name, _ in rehearsed}


def test_it_starts_once_and_only_after_a_compile_and_ends_with_the_job():
    with pytest.raises(KeyError), warming.warming(KINDS, Workers(2)):
        assert not helpers()
        kept_a_kernel()
        kept_a_kernel()
        (helper,) = helpers()
        raise KeyError
    assert not helper.is_running()
    assert not jit.ON_KEPT


@pytest.mark.parametrize("workers", [Workers(1), Workers(2, "a cluster")])
def test_one_core_or_a_cluster_gets_none(workers):
    with warming.warming(KINDS, workers):
        kept_a_kernel()
        assert not helpers()


def test_a_job_goes_on_if_it_dies():
    with warming.warming(KINDS, Workers(2)) as warmer:
        kept_a_kernel()
        helpers()[0].kill()
        for kind in KINDS:
            warmer.reach(kind)


def test_it_ends_when_the_job_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    with subprocess.Popen([sys.executable, "-c", ORPHAN], stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        (helper,) = psutil.Process(job.pid).children()
        job.kill()
    with suppress(psutil.NoSuchProcess):
        while helper.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.05)
    assert not list(tmp_path.glob("*/run_filter-*/*/*.nbc"))

"""The compile cache, through a copy of jit.py with one tiny kernel, in new processes."""

import os
import resource
import shutil
import subprocess
import sys

import pytest

from lcfit.numerics import jit

KERNEL = """
from numerics.deep.steps import step
from numerics.jit import kernel

@kernel
def add(value):
    return value + step()
"""
HELPER = "from numerics.jit import helper\n\n@helper\ndef step():\n    return {}\n"
CALLS = """
import logging
from numerics.adding import add
from numerics.jit import ON_KEPT
logging.basicConfig(level=logging.INFO)
ON_KEPT.append(lambda: logging.info("Kept"))
print(*sorted(repr(add(value)) for value in {}))
"""


class Project:
    def __init__(self, folder):
        self.folder, self.cache = folder, folder / "cache"
        (folder / "numerics" / "deep").mkdir(parents=True)
        shutil.copy(jit.__file__, folder / "numerics")
        (folder / "numerics" / "adding.py").write_text(KERNEL)
        self.set_step(1)

    def set_step(self, step):
        (self.folder / "numerics" / "deep" / "steps.py").write_text(HELPER.format(step))

    def start(self, values=(1,), **options):
        return subprocess.Popen(
            [sys.executable, "-B", "-c", CALLS.format(values)],
            cwd=self.folder,
            env=os.environ | {"NUMBA_CACHE_DIR": str(self.cache)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def run(self, *values, **options):
        """What it prints, and whether it found nothing in the cache."""
        process = self.start(*values, **options)
        printed, messages = process.communicate()
        assert process.returncode == 0, messages
        return printed.strip(), "Compiling" in messages


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_an_edit_to_a_helper_recompiles(project):
    assert [project.run(), project.run()] == [("2", True), ("2", False)]
    project.set_step(5)
    assert project.run() == ("6", True)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_an_emptied_file_is_made_again(project, suffix):
    project.run()
    (path,) = project.cache.rglob(f"*.{suffix}")
    path.write_bytes(b"")
    assert project.run()[0] == "2"
    assert path.stat().st_size


def test_a_full_quota_costs_only_a_compile(project):
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))}
    assert project.run(**full) == project.run() == ("2", True)


def test_listeners_hear_only_of_code_that_is_new_and_kept(project):
    full = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))}
    heard = ["Kept" in project.start(**options).communicate()[1] for options in (full, {}, {})]
    assert heard == [False, True, False]


def test_a_folder_that_cannot_be_made_leaves_nothing_beside_the_source(project):
    project.run()
    (sources,) = project.cache.iterdir()
    shutil.rmtree(sources)
    sources.write_text("in the way")
    assert project.run() == ("2", True)
    assert not list(project.folder.rglob("*.nbc"))


def test_cold_starts_together_keep_signatures_apart(project):
    started = [project.start(order) for order in [(1, 1.5), (1.5, 1)] * 2]
    assert {process.communicate()[0] for process in started} == {"2 2.5\n"}
    assert project.run((1, 1.5)) == ("2 2.5", False)
    assert len({path.parent for path in project.cache.rglob("*.nbc")}) == 2

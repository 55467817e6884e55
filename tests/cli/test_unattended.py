"""Signals, full disks, cron and make, through the real command."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import lcfit
from tests.conftest import ROOT


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def earlier_output(tmp_path, small_study):
    lcfit.normalize(small_study).write(tmp_path / "out.parquet")
    return tmp_path / "out.parquet"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_long_fit(number, tmp_path, earlier_output, start, wait_until):
    scores = tmp_path / "long.parquet"
    lcfit.fit_curve(range(120))  # compiled, so that the signal meets a running kernel
    lcfit.simulate({"simulate": {"curves": 2, "length": 150_000}}).write(scores)
    before = contents(tmp_path)
    process = start("fit", scores, "-o", earlier_output, "-j", 2)
    wait_until(lambda: psutil.Process(process.pid).cpu_times().user > 2.5)
    process.send_signal(number)
    assert process.wait(timeout=2) == -number
    assert process.stderr.read() == ""
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_during_the_write(number, tmp_path, earlier_output, start, wait_until):
    before = contents(tmp_path)
    process = start("simulate", "--curves", 200_000, "-o", earlier_output)
    wait_until(lambda: list(tmp_path.glob(".out.parquet.*.partial")))
    process.send_signal(number)
    assert process.wait(timeout=2) == -number
    after = contents(tmp_path)
    if number == signal.SIGKILL:  # it cannot tidy up; the next write does
        after = {name: data for name, data in after.items() if not name.endswith(".partial")}
    assert after == before
    lcfit.simulate().write(earlier_output)
    assert sorted(contents(tmp_path)) == ["out.parquet", "out.truth.parquet"]


def test_a_full_disk_replaces_nothing(tmp_path, earlier_output, large_study, lcfit_command):
    before = contents(tmp_path)
    done = lcfit_command(
        *("normalize", large_study, "-o", earlier_output),
        code=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
    )
    assert f"Cannot write {earlier_output}" in done.stderr
    assert contents(tmp_path) == before


def test_two_runs_into_one_folder(tmp_path, small_study, start):
    runs = [
        start("run", small_study, "-o", tmp_path, "--set", f"clean.threshold={threshold}")
        for threshold in (0.2, 0.3)
    ]
    assert [process.wait() for process in runs] == [0, 0]
    tables = [lcfit.Table.open(path) for path in tmp_path.glob("*.parquet")]
    cleaned = {table.provenance.lineage.get("clean") for table in tables} - {None}
    assert len(cleaned) == 1


def test_make_in_parallel_under_cron(tmp_path):
    """A cold cache, no writable home, no locale, and the Makefile that users copy."""
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    (tmp_path / "tmp").mkdir()
    bare = {"PATH": "/usr/bin:/bin", "HOME": "/dev/null", "TMPDIR": str(tmp_path / "tmp")}
    command = [shutil.which("make"), "-j4", "-s", f"LCFIT={sys.executable} -m lcfit", "FLAGS=-q"]
    done = subprocess.run(
        [*command, "results/report.html"], cwd=tmp_path, env=bare, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert "<html" in (tmp_path / "results" / "report.html").read_text("utf-8")
    assert list(Path(bare["TMPDIR"]).glob("lcfit-*/**/*.nbi"))
    subprocess.run([*command, "-q", "results/report.html"], cwd=tmp_path, env=bare, check=True)
    other = [*command, "-q", "READ=--where task=words", "results/report.html"]
    assert subprocess.run(other, cwd=tmp_path, env=bare).returncode == 1

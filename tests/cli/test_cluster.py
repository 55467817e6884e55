"""A real Dask scheduler and workers, on loopback."""

import json
import os
import socket
import subprocess
import time

import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import lcfit

OPTIONS = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
QUIET = {"module": "dask", "stderr": subprocess.DEVNULL}


@pytest.fixture
def scheduler(tmp_path, start, wait_until):
    """Its address, its process, and a function that starts a worker of one thread."""
    card = tmp_path / "scheduler.json"
    process = start("scheduler", *OPTIONS, "--port", 0, "--scheduler-file", card, **QUIET)
    wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
    address = json.loads(card.read_text())["address"]

    def add_worker():
        return start("worker", address, *OPTIONS, "--nthreads", 1, "--no-nanny", **QUIET)

    return address, process, add_worker


@pytest.fixture
def cluster(scheduler):
    """A client, and the processes of two workers."""
    address, _, add_worker = scheduler
    workers = [add_worker(), add_worker()]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield client, workers


def test_a_lone_worker_and_a_late_one_both_work(scheduler):
    def slow_pid():
        time.sleep(0.05)
        return os.getpid()

    address, _, add_worker = scheduler
    first = add_worker()
    results = lcfit.Workers(scheduler=address).map(slow_pid, [()] * 2000, "")
    assert next(results) == first.pid
    late = add_worker()
    assert late.pid in results
    results.close()


def test_a_scheduler_that_dies(scheduler, tmp_path, large_study, start, wait_until):
    address, dying, add_worker = scheduler
    add_worker()
    with Client(address, set_as_default=False) as client:
        process = start("fit", large_study, "-o", tmp_path / "fits.parquet", "--scheduler", address)
        wait_until(lambda: any(client.processing().values()))
    dying.kill()
    assert process.wait() == 1
    lines = [line for line in process.stderr if not line.startswith("Waiting for a worker")]
    assert len(lines) == 1, lines
    assert f"Lost the Dask scheduler at {address}" in lines[0]
    assert not (tmp_path / "fits.parquet").exists()


def test_a_cluster_gives_the_local_results(
    cluster, tmp_path, small_study, large_study, start, wait_until
):
    client, workers = cluster
    address = client.scheduler.address
    lcfit.run(small_study, tmp_path / "here")
    assert start("run", small_study, "-o", tmp_path / "there", "--scheduler", address).wait() == 0
    for path in (tmp_path / "here").glob("*.parquet"):
        assert pq.read_table(path).equals(pq.read_table(tmp_path / "there" / path.name))

    def executed():
        return client.run(lambda dask_worker: dask_worker.state.executed_count)

    here, there = tmp_path / "here", lcfit.Workers(scheduler=address)
    for stage, needs in [
        (lcfit.pool, ["normalized"]),
        (lcfit.select, ["clean", "fits"]),
        (lcfit.forecast, ["clean", "pieces"]),
    ]:
        tables, before = [here / f"{kind}.parquet" for kind in needs], executed()
        assert stage(*tables, None, there).to_arrow() == stage(*tables).to_arrow()
        assert executed() != before

    before = executed()
    process = start("fit", large_study, "-o", tmp_path / "fits.parquet", "--scheduler", address)
    wait_until(lambda: all(count > before[name] + 1 for name, count in executed().items()))
    assert process.poll() is None
    workers[0].kill()
    assert process.wait() == 0, process.stderr.read()
    assert (
        lcfit.Table.open(tmp_path / "fits.parquet")
        .to_arrow()
        .equals(lcfit.fit(large_study).to_arrow())
    )


def test_a_scheduler_with_no_worker(small_study, monkeypatch):
    monkeypatch.setattr("lcfit.cluster._WORKER_SECONDS", 0.5)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0}
    with (
        LocalCluster(n_workers=0, **options) as empty,
        pytest.raises(lcfit.InputError, match="No worker"),
    ):
        lcfit.fit(small_study, None, lcfit.Workers(scheduler=empty.scheduler_address))


def test_an_unreachable_scheduler(tmp_path, small_study, lcfit_command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        done = lcfit_command(
            "fit", small_study, "-o", tmp_path / "fits.parquet", "--scheduler", address, code=2
        )
    assert f"Cannot reach a Dask scheduler at {address}" in done.stderr
    assert not list(tmp_path.iterdir())

"""A real Dask scheduler and two workers, on loopback."""

import json
import socket
import subprocess

import pyarrow.parquet as pq
import pytest
from distributed import Client, LocalCluster

import lcfit


@pytest.fixture
def cluster(tmp_path, start, wait_until):
    """A client, and the workers' processes."""
    card = tmp_path / "scheduler.json"
    options = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    quiet = {"module": "dask", "stderr": subprocess.DEVNULL}
    start("scheduler", *options, "--port", 0, "--scheduler-file", card, **quiet)
    wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
    address = json.loads(card.read_text())["address"]
    workers = [
        start("worker", address, *options, "--nthreads", 1, "--no-nanny", **quiet) for _ in range(2)
    ]
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield client, workers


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
    monkeypatch.setattr("lcfit.parallel._WORKER_SECONDS", 0.5)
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

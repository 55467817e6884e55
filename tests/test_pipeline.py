import errno
import fcntl
import logging
import os
import threading

import pytest

import lcfit
from lcfit import pipeline
from lcfit.warming import Warmer
from tests.studies import as_scores, noisy, stepped


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_run_works_on_a_file_system_without_locks(code, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(fcntl, "flock", refuse)
    (tmp_path / ".lcfit.lock").touch()  # as a killed run leaves it
    lcfit.run(as_scores(noisy([stepped(30, 10)[0]])), tmp_path)
    assert (tmp_path / "report.html").exists()


def test_workers_may_be_a_number(tmp_path):
    scores = as_scores(noisy([stepped(30, 10)[0]]))
    assert len(lcfit.run(scores, tmp_path, workers=2)["normalized"]) == len(scores)
    for wrong in (0, 1.5, "tcp://127.0.0.1:8786"):
        with pytest.raises(lcfit.InputError, match="number of workers"):
            lcfit.normalize(scores, workers=wrong)


def test_stages_side_by_side_give_the_same_files_and_messages(tmp_path, monkeypatch, caplog):
    made = {"simulate": {"curves": 6, "length": 120}, "transitions.control_curves": 0}
    scores, found, threads = lcfit.simulate(made), [], set()
    monkeypatch.setattr(pipeline, "_SIDE_BY_SIDE", range(10**6))
    monkeypatch.setattr(Warmer, "started", False)

    def pool(*arguments, **options):
        threads.add(threading.current_thread())
        return lcfit.pool(*arguments, **options)

    monkeypatch.setattr(pipeline, "pool", pool)
    caplog.set_level(logging.INFO, "lcfit")
    for workers in (1, 2):
        (folder := tmp_path / str(workers)).mkdir()
        monkeypatch.chdir(folder)
        caplog.clear()
        lcfit.run(scores, "out", made, workers)
        said = [text for text in caplog.messages if not text.startswith("Compiling")]
        found.append((said, {path.name: path.read_bytes() for path in folder.glob("out/*")}))
    assert found[0] == found[1]
    assert len(threads) == 2

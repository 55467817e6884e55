import errno
import fcntl
import os

import pytest

import lcfit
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

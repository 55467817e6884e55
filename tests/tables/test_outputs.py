"""What is replaced and what never is, and tables that another program has changed."""

import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lcfit
from lcfit import InputError, Table
from lcfit.tables.atomic import write_atomically
from lcfit.tables.table import as_table
from tests.studies import as_scores, noisy, stepped

FORMAT_1 = Path(__file__).parent / "format_1"
SCORES = as_scores(noisy([stepped(30, 10)[0]] * 3))
CHANGES = {
    "sorted": lambda rows: rows.sort_by("trial"),
    "edited": lambda rows: replaced(rows, "raw", pc.negate(rows["raw"])),
    "renamed": lambda rows: replaced(rows, "task", pa.array(["new"] * len(rows))),
    "blanked": lambda rows: replaced(rows, "trial", pa.nulls(len(rows), pa.int64())),
    "narrowed": lambda rows: rows.drop_columns("timestamp"),
    "widened": lambda rows: rows.append_column("more", pa.array([[1]] * len(rows))),
}


def replaced(rows, name, values):
    return rows.set_column(rows.column_names.index(name), name, values)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".lock"}


@pytest.fixture(scope="module")
def normalized():
    return lcfit.normalize(SCORES)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    lcfit.run(SCORES, folder := tmp_path_factory.mktemp("finished"))
    return folder


@pytest.fixture
def results(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "results")


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_table_is_refused(change, normalized, finished, tmp_path):
    for rows in (normalized.to_arrow(), pq.read_table(finished / "normalized.parquet")):
        pq.write_table(changed := CHANGES[change](rows), tmp_path / "changed.parquet")
        for source in (changed, tmp_path / "changed.parquet"):
            with pytest.raises(InputError, match="sorted or edited"):
                lcfit.run(source, finished)


def test_a_table_saved_again_unchanged_is_the_same_table(finished, tmp_path):
    for path in finished.glob("*.parquet"):
        rows = pq.read_table(path)
        pq.write_table(rows, tmp_path / "copy.parquet", row_group_size=7, compression="zstd")
        for source in (rows, tmp_path / "copy.parquet"):
            assert as_table(source).to_arrow() == Table.open(path).to_arrow()


def test_a_changed_table_of_format_1_is_refused(tmp_path):
    old = FORMAT_1 / "clean.parquet"
    pq.write_table(pq.read_table(old).sort_by("trial"), tmp_path / "sorted.parquet")
    with pytest.raises(InputError, match="another program"):
        Table.open(tmp_path / "sorted.parquet")
    assert as_table(Table.open(old).to_arrow()).kind == "clean"


def test_run_remakes_a_changed_table_and_tidies_up(results):
    before = contents(results)
    path = results / "clean.parquet"
    pq.write_table(CHANGES["edited"](pq.read_table(path)), path)
    for name in ("fits.parquet", "fits.skipped.parquet", "report.html"):
        (results / f".{name}.0123abcd.partial").touch()
    lcfit.run(SCORES, results)
    assert contents(results) == before


@pytest.mark.parametrize("pattern", ["report.html", "clean.parquet", "fits.s*", "report.*.svg"])
def test_run_replaces_none_of_the_users_files(pattern, results):
    path = next(results.glob(pattern))
    pq.write_table(pa.table({"mine": [1]}), path)
    mine = path.read_bytes()
    with pytest.raises(InputError, match=f"{path.name} is in the way"):
        lcfit.run(SCORES, results)
    assert path.read_bytes() == mine


def test_only_the_named_output_may_be_the_users(normalized, tmp_path):
    output, side = tmp_path / "out.parquet", tmp_path / "out.skipped.parquet"
    output.write_text("mine")
    lcfit.clean(normalized).write(output)
    output.unlink()
    normalized.write(output)
    side.write_text("mine")
    with pytest.raises(InputError, match="is in the way"):
        normalized.write(output)
    lcfit.simulate({"simulate.curves": 1}).write(output)  # which has no skipped table
    assert side.read_text() == "mine"


def test_outputs_do_not_share_their_sides(normalized, results):
    other = lcfit.normalize(SCORES, {"input.better": "lower"})
    normalized.write(results / "alpha0.05")
    other.write(results / "alpha0.01")
    for name in ("alpha0.05", "alpha0.01"):
        assert Table.open(results / name).side("skipped").path.name == f"{name}.skipped.parquet"
    with pytest.raises(InputError, match="belongs to"):
        other.write(results / "normalized")
    with pytest.raises(InputError, match=r"pieces\.noise\.parquet is in the way"):
        lcfit.report([results / "clean.parquet", results / "fits.parquet"], results / "pieces.html")


def test_the_sides_of_format_1_keep_their_names(tmp_path):
    shutil.copy(FORMAT_1 / "fits.parquet", tmp_path / "alpha0.05")
    shutil.copy(FORMAT_1 / "fits.skipped.parquet", tmp_path / "alpha0.skipped.parquet")
    Table.open(tmp_path / "alpha0.05").write(tmp_path / "beta0.05")
    for name in ("alpha0.05", "beta0.05"):
        assert Table.open(tmp_path / name).side("skipped").kind == "fits.skipped"


def test_a_rewritten_output_keeps_its_mode_and_its_link(normalized, tmp_path):
    target, link = tmp_path / "store" / "target", tmp_path / "link.parquet"
    target.parent.mkdir()
    target.touch()
    target.chmod(0o640)
    link.symlink_to(target)
    normalized.write(link)
    assert link.is_symlink()
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    assert len(Table.open(target)) == len(normalized)


def test_two_writers_of_one_output_take_turns(tmp_path, monkeypatch):
    side, main, begun, waiting = (
        tmp_path / "a",
        tmp_path / "b",
        threading.Event(),
        threading.Event(),
    )
    monkeypatch.setattr("lcfit.tables.atomic.log.info", lambda *_: waiting.set())

    def write(text, pause):
        def last(path):
            path.write_text(text)
            begun.set()
            assert not pause or waiting.wait(30)

        write_atomically({side: lambda path: path.write_text(text), main: last})

    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(write, "first", True)
        begun.wait(30)
        write("second", False)
        first.result()
    assert contents(tmp_path) == {"a": b"second", "b": b"second"}


def test_a_relative_path_with_a_colon(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("day-12:30.parquet").open("wb") as file:
        pq.write_table(SCORES, file)
    made = lcfit.run("day-12:30.parquet", "results-2024-01-15T14:30+01:00")
    assert len(lcfit.normalize(made["clean"].path)) == len(SCORES)


def test_times_are_marked_as_utc(tmp_path):
    lcfit.simulate({"simulate": {"curves": 1, "timestamps": True}}).write(tmp_path / "a.parquet")
    lcfit.clean(FORMAT_1 / "normalized.parquet").write(tmp_path / "b.parquet")
    for name in ("a.parquet", "b.parquet"):
        assert pq.read_schema(tmp_path / name).field("timestamp").type.tz == "UTC"

import csv
import io
import json
import os
import pty
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from click.testing import CliRunner

import lcfit
from lcfit.cli import cli

TABLES = ["normalized", "clean", "fits", "pieces", "transitions", "averages", "pooled"]


def invoke(*arguments, code=0):
    """The command, in this process."""
    done = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done


def values(folder):
    """Every table's rows. NaN would never equal itself, so none may hold one."""
    return {path.name: pq.read_table(path).to_pydict() for path in folder.glob("*.parquet")}


@pytest.fixture(scope="module")
def results(tmp_path_factory, small_study):
    folder = tmp_path_factory.mktemp("results")
    assert invoke("run", small_study, "-o", folder, "-q").output == ""
    return folder


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from lcfit.cli import cli; cli(['--help'], standalone_mode=False);"
        "assert not {'numpy', 'numba', 'pyarrow', 'pydantic'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_the_stages_give_what_run_gives(tmp_path, monkeypatch, small_study, results):
    monkeypatch.chdir(tmp_path)
    invoke("normalize", small_study, "-o", "normalized.parquet")
    invoke("clean", "normalized.parquet", "-o", "clean.parquet")
    invoke("fit", "clean.parquet", "-o", "fits.parquet")
    invoke("select", "clean.parquet", "fits.parquet", "-o", "pieces.parquet")
    invoke("transitions", "clean.parquet", "pieces.parquet", "-o", "transitions.parquet")
    invoke("average", "normalized.parquet", "-o", "averages.parquet")
    invoke("pool", "normalized.parquet", "-o", "pooled.parquet")
    invoke("report", *(f"{name}.parquet" for name in reversed(TABLES[1:])), "-o", "report.html")
    assert values(tmp_path) == values(results)


def test_jobs_and_row_order_change_nothing(tmp_path):
    settings = {"curves": 90, "tasks": 2, "length": 400, "timestamps": True, "outliers": 0.01}
    rows = lcfit.simulate({"simulate": settings}).to_arrow().replace_schema_metadata(None)
    rows = rows.filter(np.random.default_rng(0).random(len(rows)) < 0.95)
    for jobs, order in enumerate([np.arange(len(rows)), np.argsort(rows["score"])], 1):
        pq.write_table(rows.take(order), tmp_path / "scores.parquet")
        invoke("run", tmp_path / "scores.parquet", "-o", tmp_path / str(jobs), "-j", jobs)
    assert values(tmp_path / "1") == values(tmp_path / "2")


def test_run_again_redoes_only_what_changed(tmp_path, small_study):
    def redone(*arguments):
        messages = invoke("run", *arguments, "-o", tmp_path / "out").stderr.splitlines()
        written = [line for line in messages if line.startswith("Wrote")]
        return [name for name in [*TABLES, "report"] if any(f"/{name}." in at for at in written)]

    assert redone(small_study) == [*TABLES, "report"]
    assert redone(small_study, "-j", 1) == []
    changed = (small_study, "--set", "select.criterion=bic")
    assert redone(*changed) == ["pieces", "transitions", "report"]
    (tmp_path / "out" / "fits.skipped.parquet").unlink()
    (tmp_path / "out" / "averages.parquet").write_bytes(b"PAR1")
    assert redone(*changed) == ["fits", "averages"]
    lcfit.simulate({"seed": 1, "simulate.length": 20}).write(tmp_path / "other.parquet")
    assert redone(tmp_path / "other.parquet") == [*TABLES, "report"]


def test_run_ends_with_the_findings_even_when_up_to_date(tmp_path, small_study):
    first, again = (invoke("run", small_study, "-o", tmp_path) for _ in range(2))
    assert first.stdout == again.stdout == ""
    ending = first.stderr.partition("\nThe study\n")[2]
    assert "How fast did people learn, and how far?\n  People improved" in ending
    assert f"  {tmp_path / 'pooled.parquet'} " in ending
    assert again.stderr.endswith(ending)


def test_run_takes_its_own_tables(tmp_path, results):
    invoke("run", results / "clean.parquet", "-o", tmp_path)
    assert values(tmp_path) == values(results)


def test_an_output_that_names_an_input_is_refused(tmp_path, results):
    before = (results / "clean.parquet").read_bytes()
    (tmp_path / "link.parquet").symlink_to(results / "clean.parquet")
    (tmp_path / "x.skipped.parquet").write_bytes(before)
    for command, source, output in [
        ("fit", results / "clean.parquet", results / "clean.parquet"),
        ("fit", tmp_path / "link.parquet", results / "clean.parquet"),
        ("fit", tmp_path / "x.skipped.parquet", tmp_path / "x.parquet"),
        ("run", results / "clean.parquet", results),
    ]:
        assert "would overwrite" in invoke(command, source, "-o", output, code=2).stderr
        assert source.read_bytes() == before


def test_parquet_is_not_written_under_another_formats_name(tmp_path, small_study):
    assert "--csv" in invoke("fit", small_study, "-o", tmp_path / "fits.csv", code=2).stderr
    assert not list(tmp_path.iterdir())


def test_wrong_tables_are_refused(tmp_path, results):
    clean, fits, out = results / "clean.parquet", results / "fits.parquet", tmp_path / "out.parquet"
    names = ("cut", "foreign", "newer", "filtered", "other", "flipped")
    cut, foreign, newer, filtered, other, flipped = (tmp_path / f"{n}.parquet" for n in names)
    data = bytearray(fits.read_bytes())
    cut.write_bytes(data[:-100])
    data[pq.read_metadata(fits).row_group(0).column(10).data_page_offset + 100] ^= 1
    flipped.write_bytes(data)
    pq.write_table(pa.table({"x": [1]}), foreign)
    rows = lcfit.Table.open(fits).to_arrow()
    made = json.loads(rows.schema.metadata[b"lcfit"]) | {"format_version": 99}
    pq.write_table(rows.replace_schema_metadata({"lcfit": json.dumps(made)}), newer)
    pq.write_table(rows.slice(1), filtered)
    lcfit.clean(results / "normalized.parquet", {"clean.threshold": 0.5}).write(other)
    for arguments, cause in [
        ((clean, cut), "not a whole Parquet file"),
        ((clean, flipped), "not a whole Parquet file"),
        ((clean, foreign), "not an lcfit table"),
        ((clean, newer), "Upgrade lcfit"),
        ((clean, filtered), "rows"),
        ((fits, clean), "order of the arguments"),
        ((other, fits), "different runs"),
        ((results / "normalized.parquet", fits), "was not made from"),
        ((clean, fits, "--set", "fit.min_window=20"), "was made with 50"),
    ]:
        assert cause in invoke("select", *arguments, "-o", out, code=2).stderr
        assert not out.exists()


def test_show_describes_a_table(results):
    shown = yaml.safe_load(invoke("show", results / "pieces.parquet").stdout)
    assert (shown["kind"], shown["curves"]) == ("pieces", 12)
    assert shown["settings that shaped it"]["fit.model"] == "power4"
    for path in results.glob("*.parquet"):
        assert (
            yaml.safe_load(invoke("show", path).stdout)["rows"] == pq.read_metadata(path).num_rows
        )


def test_csv_is_exact_and_holds_no_formula(tmp_path):
    shown = {"=1+1": "'=1+1", "+a": "'+a", "-a": "'-a", "@a": "'@a", "a;=b": "a;'=b"}
    shown |= {text: text for text in ("-1.5", "001", 'é,"x"', "a-b")}
    scores = np.random.default_rng(0).random(len(shown))
    rows = pa.table({"participant": list(shown), "score": scores, "=b": scores > 2, "t": scores})
    lcfit.normalize(rows, {"input.trial": ["=b", "t"]}).write(tmp_path / "t.parquet")
    found = list(
        csv.DictReader(io.StringIO(invoke("show", tmp_path / "t.parquet", "--csv").stdout))
    )
    assert {row["participant"]: float(row["raw"]) for row in found} == dict(
        zip(shown.values(), scores, strict=True)
    )
    assert "'=b" in found[0]


def test_the_bar_shows_only_on_a_terminal(tmp_path, small_study, lcfit_command, start):
    arguments = ("fit", small_study, "-o", tmp_path / "fits.parquet")
    assert "%" not in lcfit_command(*arguments).stderr
    screen, terminal = pty.openpty()
    assert start(*arguments, stderr=terminal, env=os.environ | {"TQDM_NROWS": "24"}).wait() == 0
    assert b"fit:   0%" in os.read(screen, 10_000)

"""Tables of each released format must open in every later release. Never regenerate them.

Each folder holds what one release wrote for a simulated study. They fix no stage's answers.
"""

import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import lcfit
from tests.studies import rows

HERE = Path(__file__).parent
FOLDERS = sorted(path.parent for path in HERE.glob("format_*/**/clean.parquet"))
SESSIONS = HERE / "format_1" / "sessions"

each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda f: str(f.relative_to(HERE)))


def test_the_current_format_is_kept():
    current = lcfit.simulate({"simulate.curves": 1}).provenance.format_version
    assert HERE / f"format_{current}" in FOLDERS


@each_folder
def test_released_tables_open_whole(folder):
    for path in folder.glob("*.parquet"):
        table = lcfit.Table.open(path)
        assert table.to_arrow().to_pydict() == pq.read_table(path).to_pydict()
        for name in table.provenance.sides if "." not in table.kind else []:
            assert table.side(name).kind == f"{table.kind}.{name}"


@each_folder
def test_released_tables_feed_every_later_stage(folder, tmp_path):
    kinds = "normalized", "clean", "fits", "pieces", "transitions"
    normalized, clean, fits, pieces, transitions = (folder / f"{kind}.parquet" for kind in kinds)
    curves = lcfit.Table.open(clean).curves.keys
    for made in (lcfit.clean(normalized), lcfit.fit(clean), lcfit.select(clean, fits)):
        assert made.curves.keys == curves
    assert lcfit.average(normalized).provenance.facts["averages"]["curves"] == len(curves)
    starts = [row["start"] for row in rows(pq.read_table(pieces)) if row["piece"] > 1]
    assert lcfit.transitions(clean, pieces).column("position").tolist() == starts
    like = {"simulate": {"curves": 2, "length": 100, "noise": "residuals"}}
    assert len(lcfit.simulate(like, pieces, clean)) == 200
    assert lcfit.plot(clean, pieces, tmp_path / "curves.png", sample=2).stat().st_size
    tables = [clean, fits, pieces, transitions, *folder.glob("averages.parquet")]
    assert "<html" in lcfit.report(tables, tmp_path / "report.html").read_text("utf-8")


def test_an_old_simulated_study_can_be_analysed():
    assert len(lcfit.normalize(SESSIONS / "simulated.parquet").curves) == 14


def test_counters_of_format_1_still_mark_sessions():
    found = lcfit.transitions(SESSIONS / "clean.parquet", SESSIONS / "pieces.parquet")
    assert "new session" in {row["kind"] for row in rows(found.side("breaks"))}


def test_run_redoes_what_an_earlier_release_wrote(tmp_path):
    folder = shutil.copytree(HERE / "format_1", tmp_path / "results")
    made = lcfit.run(HERE / "format_1" / "normalized.parquet", folder)
    assert {table.provenance.lcfit_version for table in made.values()} == {lcfit.__version__}

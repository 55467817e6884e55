"""Tables of each released format must open in every later release. Never regenerate them."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

import lcfit

FOLDERS = sorted(Path(__file__).parent.glob("format_*"))


def test_the_current_format_is_kept():
    current = lcfit.simulate({"simulate.curves": 1}).provenance.format_version
    assert f"format_{current}" in [folder.name for folder in FOLDERS]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_released_tables_open_whole_and_feed_later_stages(folder, tmp_path):
    for path in folder.iterdir():
        assert lcfit.Table.open(path).to_arrow().to_pydict() == pq.read_table(path).to_pydict()
    tables = [folder / f"{name}.parquet" for name in ("clean", "fits", "pieces")]
    starts = pq.read_table(tables[2])["start"].to_pylist()
    assert lcfit.select(*tables[:2]).column("start").tolist() == starts
    tables += [folder / "transitions.parquet", folder / "averages.parquet"]
    assert "<html" in lcfit.report(tables, tmp_path / "report.html").read_text("utf-8")

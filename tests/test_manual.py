"""The manual's links lead somewhere, and the guide's commands find what its study was made with."""

import re
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner

from lcfit import Table
from lcfit.cli import cli

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "sample_data" / "README.md"])


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_guide(tmp_path, monkeypatch):
    (tmp_path / "sample_data").symlink_to(ROOT / "sample_data")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "guide.md").read_text("utf-8").replace("\\\n", " ")
    for command in re.findall(r"^lcfit (.* --.*)", text, re.MULTILINE):
        done = CliRunner().invoke(cli, shlex.split(command), catch_exceptions=False)
        assert done.exit_code == 0, (command, done.output)

    def rows(name):
        return Table.open(f"{name}.parquet").to_arrow().to_pylist()

    (ratio,) = (row for row in rows("study/pooled.contrasts") if row["measure"] == "half_time")
    assert 1 < ratio["low"] < 2 < ratio["high"]
    named = {row["participant"]: row["coincides_with"] for row in rows("study/transitions")}
    keyboards, shortcuts = {"p06", "p11", "p17"}, {"p03", "p08", "p14"}
    assert {who for who, name in named.items() if name == "keyboard"} == keyboards
    left = {row["participant"] for row in rows("adjusted/transitions")}
    assert left & (keyboards | shortcuts) == shortcuts

"""Real data sets go through `lcfit run` as they are, with flags only."""

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from lcfit import Table
from lcfit.cli import cli
from lcfit.reporting.files import answers_of

GAMIFICATION = "--participant Observer --group Condition --trial Block --trial Trial"
VISUAL_SEARCH = (
    "--participant sub --task set_size --trial block --trial rest_block --trial trial_num "
    "--score RT --better lower --missing 0"
)

# Files, flags; then rows read, scores among them, people, tasks and groups.
STUDIES = {
    "donner_hardy": ("donner_hardy_curves.csv", "--layout rows", 250_000, 250_000, 500, 1, 0),
    "visual_search": ("visual_search.csv", VISUAL_SEARCH, 151_200, 151_200 - 924, 50, 3, 0),
    "lumosity": ("lumosity/*.csv", "", 12_936, 12_936 - 196, 218, 1, 0),
    "response_times": (
        "gamification/*.csv",
        f"{GAMIFICATION} --task COA --score RT --better lower --where Correct=true",
        *(16_380, 12_844, 28, 3, 2),
    ),
    "accuracy": (
        "gamification/*.csv",
        f"{GAMIFICATION} --score Correct --better higher",
        *(16_380, 16_380, 28, 1, 2),
    ),
    "aiming": (
        "aiming.csv",
        "--trial trialno --score aimingdeviation_deg --better lower",
        *(4440, 4283, 37, 1, 0),
    ),
    "judgment": (
        "absolute_judgment.csv.gz",
        "--group cond --score correct --better higher",
        *(64_800, 64_800, 81, 1, 4),
    ),
    "rotation": ("rotation.csv", "--score reaches --better higher", 288, 288, 1, 1, 0),
    "nback": (
        "nback.csv",
        "--layout rows --participant sub --trial session",
        *(23 * 18 * 20, 23 * 18 * 20, 23, 1, 0),
    ),
}


@pytest.fixture(scope="module")
def results(real_data, tmp_path_factory):
    """A study's folder, made once. In this process, which spares the start-ups."""
    root = tmp_path_factory.mktemp("real")

    def folder(name):
        if not (root / name).exists():
            pattern, flags, *_ = STUDIES[name]
            files = map(str, real_data.glob(pattern))
            arguments = ["run", *files, *flags.split(), "-o", str(root / name), "-q", "-j", "1"]
            done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
            assert done.exit_code == 0, done.output
        return root / name

    return folder


def curves(table):
    return set(zip(table["participant"].to_pylist(), table["task"].to_pylist(), strict=True))


@pytest.mark.parametrize("name", STUDIES)
def test_every_row_and_curve_is_accounted_for(results, name):
    folder, (rows, scores, people, tasks, groups) = results(name), STUDIES[name][2:]
    clean = Table.open(folder / "clean.parquet")
    assert clean.provenance.facts["scores"]["rows_read"] == rows
    assert len(clean) == scores
    keys = clean.curves.keys
    assert [len(pc.unique(keys[column])) for column in ("participant", "task")] == [people, tasks]
    assert curves(pq.read_table(folder / "pieces.parquet")) == curves(keys)
    for stem in ("normalized", "clean", "fits", "pieces", "transitions", "averages"):
        assert ("group" in pq.read_schema(folder / f"{stem}.parquet").names) == bool(groups)
    if groups:
        assert len(pc.unique(keys["group"])) == groups
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert f"{rows:,}" in page
    assert f"{scores:,}" in page


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("aiming", ["fell from 0.54", "to −25.4 (", "no half-time", "It is neither", "misplaced"]),
        ("aiming", ["Do not average"]),
        (
            "judgment",
            ["from 0.432 (", "to 0.522 (", "cond2 ended with “correct” 0.17 (", "neither"],
        ),
        ("rotation", ["At trial 65 (", "“schedule”", "a peak of 29.7", "overstates the evidence"]),
        ("response_times", ["No smooth curve fits the scores in COA -100 and COA 100"]),
        ("visual_search", ["getting halfway took from", "may be false", "Slow drift"]),
        ("donner_hardy", ["half of that in the first", "follows a power law"]),
        ("lumosity", ["half of that in the first 4."]),
        ("nback", ["once warmed up", "half of that in the first", "could be chance"]),
    ],
)
def test_the_answers_are_short_and_follow_the_scores(results, name, parts):
    answers = [" ".join(own[1:]) for own in answers_of(results(name) / "report.html")]
    assert [part for part in parts if part not in " ".join(answers)] == []
    assert max(len(answer.split()) for answer in answers) <= 110


def test_decimal_commas_and_counters_that_restart(results):
    first = pq.read_table(results("response_times") / "clean.parquet").to_pylist()[0]
    assert (first["participant"], first["task"], first["group"]) == ("P01", "-100", "experiment")
    assert (first["trial"], first["Block"], first["raw"]) == (1, 1, 4.04099988937)


def test_errors_in_accuracy_data_are_not_outliers(results):
    clean = Table.open(results("accuracy") / "clean.parquet")
    assert clean.column("raw").sum() == 12_844
    assert clean.column("kept").all()


def test_files_name_people_and_dates_order_their_plays(results):
    first = pq.read_table(results("lumosity") / "clean.parquet").to_pylist()[0]
    assert (first["participant"], first["raw"]) == ("user001", 38)
    assert str(first["timestamp"]) == "2015-04-10 17:54:45+00:00"


def test_sessions_are_joined_and_their_resets_are_not_transitions(results):
    clean = Table.open(results("nback") / "clean.parquet")
    assert (clean.column("trial").reshape(23, 360) == range(1, 361)).all()
    assert (clean.column("raw")[::20] == 1).all()
    assert len(Table.open(results("nback") / "transitions.parquet")) <= 3

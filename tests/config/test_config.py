import pytest
import yaml

from lcfit import InputError, Settings
from lcfit.config import load_settings
from tests.conftest import ROOT


def test_the_default_file_is_what_config_prints():
    assert (ROOT / "configs" / "default.yaml").read_text("utf-8") == Settings().to_yaml()
    assert load_settings(ROOT / "configs" / "default.yaml").flat() == Settings().flat()


def test_the_papers_settings():
    paper = load_settings(ROOT / "configs" / "donner_hardy_2015.yaml")
    assert (paper.select.criterion, paper.clean.max_length) == ("spaicc", 500)


def test_later_wins(tmp_path):
    path = tmp_path / "settings.yaml"
    path.write_text("seed: 1\nfit: {min_window: 20, max_pieces: 3}\ninput: {score: a}\n")
    found = load_settings(path, ["fit.max_pieces=4", "input.score=b"], {"input.score": "c"})
    assert (found.seed, found.fit.min_window, found.fit.max_pieces) == (1, 20, 4)
    assert found.input.score == "c"
    assert load_settings(None, [], yaml.safe_load(found.to_yaml())).flat() == found.flat()


@pytest.mark.parametrize(
    ("assignment", "named"),
    [
        ("fit.modle=apex", "fit.modle"),
        ("fitt.model=apex", "fitt"),
        ("fit.model=cubic", "fit.model"),
        ("fit.min_window=0", "fit.min_window"),
        ("fit.max_pieces=true", "fit.max_pieces"),
        ("select.alpha=1.5", "select.alpha"),
        ("clean.outlier_mean=.nan", "clean.outlier_mean"),
        ("clean={min_length: 9, max_length: 3}", "min_length"),
        ("seed.x=1", "seed"),
        ("fit", "section.key=value"),
        ("fit.model=[", "YAML"),
    ],
)
def test_a_wrong_setting_is_named(assignment, named):
    with pytest.raises(InputError, match=named):
        load_settings(None, [assignment])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"- a list", "sections"),
        (b"fit: {model", "YAML"),
        (b"\xff\x00\x01", "YAML"),
        (b"fit: {model: apex}\nfit: {max_pieces: 2}", "twice"),
    ],
)
def test_a_wrong_file_is_explained(tmp_path, text, cause):
    (tmp_path / "settings.yaml").write_bytes(text)
    with pytest.raises(InputError, match=cause):
        load_settings(tmp_path / "settings.yaml")


@pytest.mark.parametrize("text", ["010", "1.10", "1:30", "2024-02-30", "no", "0x1F", "1_0", "="])
def test_text_stays_as_typed(tmp_path, text):
    path = tmp_path / "settings.yaml"
    path.write_text(
        f"input:\n  ignore: [{text}, null]\n  score: {text}\n  group: null\n"
        f"select:\n  noise_sigma:\n    {text}: 2\n"
    )
    found = load_settings(path, [f"input.missing={text}"])
    assert (found.input.ignore, found.input.missing) == ([text, "null"], [text])
    assert (found.input.score, found.input.group) == (text, None)
    assert found.select.noise_sigma == {text: 2}
    path.write_text(found.to_yaml())
    assert load_settings(path).flat() == found.flat()


@pytest.mark.parametrize(
    ("key", "text", "expected"),
    [
        ("input.missing", "#VALUE!", ["#VALUE!"]),
        ("input.missing", "*", ["*"]),
        ("input.where", "note=a: b #2", ["note=a: b #2"]),
        ("input.timestamp", "''", ""),
        ("input.header", "no", False),
        ("fit.min_window", "050", 50),
        ("select.alpha", "1e-2", 0.01),
        ("average.block", "[010, 1_000]", [10, 1000]),
        ("average.asymptote_floor", "null", None),
        ("report.noise_lag", "2", 2),
    ],
)
def test_assignments_mean_what_they_say(key, text, expected):
    assert load_settings(None, [f"{key}={text}"]).flat()[key] == expected

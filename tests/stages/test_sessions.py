"""Warm-ups, adjusted columns and what coincides with transitions, on studies with known answers."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

import lcfit
from lcfit.numerics.stats.coincidence import meetings
from tests.studies import analyse, as_scores, noisy, rows

TRIAL, PEOPLE = np.arange(240), 8
SMOOTH = 2 - (TRIAL + 8) ** -0.5 * 3
WARM_UP = -0.5 * np.exp(-(TRIAL % 40) / 4) * (TRIAL >= 40)
HARD = (TRIAL >= 90) & (TRIAL < 170)
BARE = {"input.better": "higher", "transitions.control_curves": 0, "select.alpha": 0.005}
SESSIONS = BARE | {"input.trial": ["session", "trial"]}


def study(curve, **columns):
    columns = {"session": TRIAL // 40} | columns
    tiled = {name: np.resize(values, PEOPLE * len(TRIAL)) for name, values in columns.items()}
    return as_scores(noisy([curve] * PEOPLE), **tiled)


def test_a_warm_up_is_measured_and_a_lasting_change_on_a_break_is_still_found():
    tables = analyse(study(SMOOTH + WARM_UP - 0.6 * (TRIAL >= 120)), SESSIONS)
    size, length = rows(tables["pieces"].side("effects"))
    assert (size["value"], length["value"]) == pytest.approx((-0.5, 4), rel=0.1)
    found = [(row["position"], row["coincides_with"]) for row in rows(tables["transitions"])]
    assert found == [(121, "session")] * PEOPLE
    (shared,) = rows(tables["transitions"].side("shared"))
    assert (shared["trial"], shared["learners"]) == (121, PEOPLE)


def test_a_change_that_all_share_does_not_bias_the_warm_up():
    pieces = analyse(study(SMOOTH + WARM_UP + 0.6 * (TRIAL >= 140)), SESSIONS)["pieces"]
    assert rows(pieces.side("effects"))[0]["value"] == pytest.approx(-0.5, rel=0.06)


def test_sessions_without_a_warm_up_change_nothing():
    with_sessions, without = (analyse(study(SMOOTH), own)["pieces"] for own in (SESSIONS, BARE))
    assert "effects" not in with_sessions.provenance.sides
    assert rows(with_sessions) == rows(without)


def test_only_the_column_that_explains_a_transition_is_named(tmp_path):
    scores = study(SMOOTH - 0.4 * HARD, mode=np.where(HARD, "secret", "easy"), key=TRIAL % 2)
    values = scores["score"].to_numpy().reshape(PEOPLE, -1)
    derived = {"best": np.maximum.accumulate(values, axis=1), "good": values > 1.35}
    for name, column in derived.items():
        scores = scores.append_column(name, pa.array(column.ravel()))
    csv.write_csv(
        scores.take(np.random.default_rng(0).permutation(len(scores))), tmp_path / "a.csv"
    )
    tables = analyse(tmp_path / "a.csv", BARE)
    assert tables["clean"].provenance.facts["scores"]["watched"] == ["mode", "session"]
    assert [row["coincides_with"] for row in rows(tables["transitions"])] == ["mode"] * 2 * PEOPLE
    assert "secret" not in str([(rows(own), own.provenance) for own in tables.values()])


def test_adjusting_takes_out_a_category_and_a_number():
    load = np.random.default_rng(1).normal(50, 20, PEOPLE * len(TRIAL))
    scores = study(SMOOTH - 0.4 * HARD, mode=np.where(HARD, "hard", "easy"), load=load)
    scores = scores.set_column(2, "score", pa.array(scores["score"].to_numpy() + (load - 50) / 100))
    tables = analyse(scores, BARE | {"input.adjust": ["mode", "load"]})
    slope, level = rows(tables["pieces"].side("effects"))
    assert len(tables["transitions"]) == 0
    assert (slope["level"], slope["value"]) == ("10", pytest.approx(0.1, abs=0.003))
    assert (level["level"], level["value"]) == ("hard", pytest.approx(-0.4, abs=0.02))
    pooled = lcfit.pool(tables["clean"])
    assert pooled.column("final") == pytest.approx(SMOOTH[-1], abs=0.04)
    assert rows(pooled.side("models"))[0]["levelled"]


@pytest.mark.parametrize(
    ("column", "message"),
    [("score", "scores themselves"), ("participant", "never changes"), ("gap", "needs one")],
)
def test_a_column_that_cannot_be_adjusted_for_is_refused(column, message):
    scores = study(SMOOTH, gap=np.where(TRIAL == 9, np.nan, TRIAL))
    with pytest.raises(lcfit.InputError, match=message):
        lcfit.read_scores(scores, {"input.adjust": column})


def test_the_chance_of_a_coincidence_is_the_share_of_windows_that_hold_a_change():
    marks = np.array([2, 10, 12, 29, 40])
    hit, chance = meetings(marks, np.array([[11], [14]]), np.array([[1], [30]]))
    held = [np.isin(marks, range(start, start + 4)).any() for start in range(1, 28)]
    assert (hit[0], chance[0]) == (True, pytest.approx(np.mean(held)))


def test_simulated_warm_ups_groups_and_chances():
    def scores(**changes):
        usual = {"curves": 40, "length": 200, "pieces": 1, "noise_sigma": 0, "warm_up_spread": 0}
        return lcfit.simulate({"simulate": usual | changes}).column("score").reshape(40, 200)

    plain = scores()
    assert (plain - scores(warm_up=0.5)).max(axis=1) == pytest.approx(0.5)
    gains = np.ptp(scores(groups=2, group_gain=0.5), axis=1) / np.ptp(plain, axis=1)
    assert gains == pytest.approx([1] * 20 + [0.5] * 20)
    slow = scores(groups=2, group_half_time=3)
    assert slow[:, [0, -1]] == pytest.approx(plain[:, [0, -1]])
    assert (slow[20:, 10] < plain[20:, 10]).all()
    binary = scores(noise="binary")
    assert set(binary.ravel()) == {0, 1}
    assert binary[:, -30:].mean() == pytest.approx(0.89, abs=0.04)

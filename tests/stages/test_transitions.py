import numpy as np
import pytest

import lcfit
from lcfit.stages.transitions.controls import (
    MAX_LENGTH,
    draw_sample,
    shuffled_curves,
    smooth_curves,
)
from lcfit.study.fitted import Study
from tests.studies import analyse, as_scores, noisy, rows, stepped

OLD, NEW = stepped()
HOUR = np.timedelta64(3600, "s")


@pytest.fixture(scope="module")
def tables():
    """Twelve learners who change at score 76 after a pause, and twelve who never do."""
    hours = [np.arange(150) + (at + 1) * 24 * (np.arange(150) >= 75) for at in range(24)]
    when = np.datetime64("2020-01-01T00:00:00") + np.concatenate(hours) * HOUR
    curves = noisy([NEW] * 12 + [OLD] * 12, 0.02)
    scores = as_scores(curves, timestamp=when, arm=["a"] * 12 + ["b"] * 12)
    return analyse(scores, {"input.group": "arm", "select.alpha": 0.001})


def study_of(tables):
    return Study(tables["clean"], tables["pieces"], lcfit.Settings(fit={"scale": "raw"}))


def test_a_planted_transition_is_described(tables):
    found, lead = rows(tables["transitions"]), (NEW - OLD)[75:]
    assert [(r["group"], r["piece"], r["position"], r["trial"]) for r in found] == [
        ("a", 2, 76, 76)
    ] * 12
    for at, row in enumerate(found):
        assert row["jump"] == pytest.approx(-1, abs=0.06)
        assert row["gain_25"] == pytest.approx(lead[25], abs=0.04)
        assert row["gain_50"] == pytest.approx(lead[50], abs=0.04)
        assert row["trials_to_surpass"] == pytest.approx(np.argmax(lead > 0), abs=2)
        assert row["gap_days"] == pytest.approx(at + 1 + 1 / 24)
        assert row["span_days"] == pytest.approx(at + 1 + 9 / 24)
    durations = rows(tables["transitions"].side("durations"), participant="p000")
    assert [(r["trials"], r["days"]) for r in durations] == [(75, pytest.approx(74 / 24))] * 2
    assert {row["group"] for row in rows(tables["transitions"].side("skipped"))} == {"b"}


def test_headlines_stand_beside_the_smooth_control(tables):
    controls = tables["transitions"].side("controls")
    split = {(r["group"], r["source"]): r for r in rows(controls, measure="share_split")}
    assert [split[group, "observed"]["value"] for group in (None, "a", "b")] == [0.5, 1, 0]
    assert split[None, "smooth"]["value"] < 0.1
    assert split["a", "difference"]["low"] > 0.5
    for measure in ("share_drops", "share_surpassing"):
        assert rows(controls, measure=measure, source="observed", group=None)[0]["value"] == 1


def test_transitions_after_a_pause_are_counted(tables):
    found = {
        r["measure"]: r["value"] for r in rows(tables["transitions"].side("breaks"), group="a")
    }
    assert found["share_of_transitions"] == 1
    assert found["share_of_scores"] == pytest.approx(1 / 149)
    assert found["change"] == pytest.approx(-1, abs=0.03)


def test_the_profile_is_the_lead_over_matched_curves():
    when = np.arange(24 * 150) ** 2 * np.timedelta64(1, "s") + np.datetime64("2020-01-01")
    scores = as_scores(noisy([NEW, OLD] * 12, 0.02), timestamp=when)
    profile = analyse(scores, {"select.alpha": 0.001})["transitions"].side("profile")
    whole = rows(profile, quartile=None)
    assert [row["offset"] for row in whole] == list(range(-50, 50))
    np.testing.assert_allclose([row["observed"] for row in whole], (NEW - OLD)[25:125], atol=0.03)
    assert [row["value"] for row in whole] == [row["observed"] - row["shuffled"] for row in whole]
    assert [row["transitions"] for row in rows(profile, offset=0)] == [12, 3, 3, 3, 3]


@pytest.mark.parametrize("scale", ["raw", "normalized"])
def test_a_drop_is_worse_performance_whichever_way_is_better(scale):
    curves, settings = noisy([NEW] * 10), {"fit.scale": scale, "transitions.control_curves": 0}
    up = analyse(as_scores(curves), settings)["transitions"]
    down = analyse(as_scores([9 - c for c in curves]), settings | {"input.better": "lower"})
    for name in ("jump", "gain_50"):
        np.testing.assert_allclose(down["transitions"].column(name), up.column(name), atol=1e-4)
    assert np.median(up.column("jump")) < 0


def test_uneven_trials_set_the_clock():
    old, new = stepped(300, 151)
    scores = as_scores(noisy([new[::2]], 0.01), trial=np.arange(1, 301, 2))
    (row,) = rows(analyse(scores, {"fit.time": "trial"})["transitions"])
    assert (row["position"], row["trial"], row["trials_before"]) == (76, 151, 75)  # steps of 2
    assert row["gain_25"] == pytest.approx((new - old)[200], abs=0.03)
    odd = scores.set_column(1, "trial", [np.r_[0, np.arange(3, 301, 2)]])
    (row,) = rows(analyse(odd, {"fit.time": "trial"})["transitions"])
    assert (row["position"], row["trial"], row["trials_before"]) == (76, 151, 150)
    assert row["gain_50"] == pytest.approx((new - old)[200], abs=0.03)


def test_control_curves_are_smooth_or_joined(tables):
    study, random, curve = study_of(tables), np.random.default_rng(0), np.arange(12)
    for make in (smooth_curves, shuffled_curves):
        made = make(study, curve, random).values.reshape(12, 150)
        assert np.diff(made).min() > -0.15  # the planted drop is gone
        assert np.diff(made[:, 100:]).std() == pytest.approx(0.02 * 2**0.5, rel=0.15)


def test_controls_are_capped_by_cost():
    settings = {"transitions.control_curves": 0, "fit.max_pieces": 2, "fit.min_window": 1400}
    tables = analyse(as_scores(noisy([stepped(3000)[0]])), settings)
    study = Study(tables["clean"], tables["pieces"], lcfit.Settings(fit={"min_window": 1400}))
    random = np.random.default_rng(0)
    sample = draw_sample(study, 1000, random)
    assert len(sample.curve) < 70
    assert smooth_curves(study, sample.curve, random).lengths.max() == MAX_LENGTH


def test_a_control_samples_tasks_when_there_are_too_many():
    scores = as_scores(noisy([NEW] * 12), task=list("abcdefghijkl"))
    controls = analyse(scores, {"transitions.control_curves": 4})["transitions"].side("controls")
    assert rows(controls, source="smooth", measure="share_split", task=None)[0]["n"] == 4


def test_results_do_not_depend_on_jobs(tables):
    one, two = (
        lcfit.transitions(tables["clean"], tables["pieces"], None, lcfit.Workers(jobs))
        for jobs in (1, 2)
    )
    assert one.to_arrow().equals(two.to_arrow())
    assert one.side("controls").to_arrow().equals(two.side("controls").to_arrow())

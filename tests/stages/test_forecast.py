"""forecast. benchmarks/forecasting.py has the full-size studies."""

import numpy as np
import pytest

import lcfit
from benchmarks.calibration import analyse
from lcfit.errors import InputError
from tests.studies import as_scores

AHEAD = 50
TIME = np.arange(200 + AHEAD)


def forecast(curves, settings=None):
    settings = {"input.better": "higher"} | (settings or {})
    clean, _, pieces = analyse(as_scores(list(curves)), settings)
    made = lcfit.forecast(clean, pieces, settings)
    return made, {n: made.column(n).reshape(len(curves), -1) for n in made.schema.names[3:]}


def response_times(curves=60):
    random = np.random.default_rng(1)
    level = random.uniform(400, 600, (curves, 1)) * (1 + 1.5 * (1 + TIME / 20) ** -0.7)
    return level, level * np.exp(random.normal(0, 0.15, level.shape))


def share_inside(values, low, high):
    return np.mean((low <= values) & (values <= high))


def test_forecasts_are_in_the_users_units_and_cover_what_comes():
    level, scores = response_times()
    _, made = forecast(scores[:, :-AHEAD], {"input.better": "lower"})
    assert np.abs(made["value"] / level[:, -AHEAD:] - 1).mean() < 0.03
    assert share_inside(level[:, -AHEAD:], made["low"], made["high"]) > 0.9
    assert 0.92 < share_inside(scores[:, -AHEAD:], made["score_low"], made["score_high"]) < 0.98


def test_intervals_allow_for_transitions_to_come():
    settings = {"simulate": {"curves": 150, "length": 400, "pieces": 4, "noise_sigma": 0.1}}
    scores = lcfit.simulate(settings).column("score").reshape(150, -1)
    _, made = forecast(scores[:, :250])
    came = scores[:, 250 : 250 + AHEAD]
    assert 0.92 < share_inside(came, made["score_low"], made["score_high"]) < 0.98
    widths = np.median(made["high"] - made["low"], axis=0)
    assert widths[-1] > 2 * widths[0]


def test_the_chance_of_a_target_and_the_wait():
    random = np.random.default_rng(2)
    level = np.array([[900.0], [500], [300]]) * np.exp(-TIME[:200] / 1000)
    scores = level * np.exp(random.normal(0, 0.01, level.shape))
    target = 500 * np.exp(-224 / 1000)  # the second gets there in 25 trials
    table, _ = forecast(scores, {"input.better": "lower", "forecast.target": target})
    far, near, there = table.side("target").to_arrow().to_pylist()
    assert far["probability"] < 0.05 and far["trials"] is None
    assert near["probability"] > 0.8 and 18 <= near["trials"] <= 34
    assert there["probability"] == 1 and there["trials"] == 1


def test_chances_stay_within_0_and_1():
    random = np.random.default_rng(3)
    last = np.linspace(0.02, 0.999, 40)[:, None]
    chance = last + (0.5 - last) / (1 + TIME[:200] / 10)
    _, made = forecast(np.vstack([1.0 * (random.random(chance.shape) < chance), np.ones(200)]))
    assert all(column.min() >= 0 and column.max() <= 1 for column in made.values())
    assert np.abs(made["value"][:-1, 0] - chance[:, -1]).mean() < 0.05
    assert made["value"][-1].min() > 0.97


def test_a_recovery_from_a_dip_is_not_extrapolated_without_end():
    random = np.random.default_rng(4)
    scores = random.normal(2 - (1 + TIME[:200] / 10) ** -0.5, 0.2, (30, 200))
    scores[:, -8:] -= [1.7, 1.3, 1.6, 1.6, 0.6, 0, 0, 0]
    _, made = forecast(scores, {"clean.outlier_prior": 0, "normalize.method": "given"})
    assert np.median(made["value"][:, -1]) < 3


def test_flat_and_short_curves():
    curves = [np.full(80, 7.0), np.array([1.0, 2, 3, 4, 4.5, 4.7]), np.array([1.0, 2])]
    scores = as_scores(curves)
    made = lcfit.forecast(scores, lcfit.select(scores, lcfit.fit(scores)), {"forecast.ahead": 3})
    assert np.r_[made.column("value")[:3], made.column("score_low")[:3]] == pytest.approx(7)
    assert np.isfinite(made.column("score_high")).all() and len(made) == 6
    assert len(made.side("skipped")) == 1


def test_a_target_that_a_positive_measure_cannot_reach_is_refused():
    settings = {"input.better": "lower", "fit.scale": "log", "forecast.target": -1}
    with pytest.raises(InputError, match="--target"):
        forecast(response_times(3)[1], settings)


@pytest.mark.parametrize("effect", [0, 0.28, -0.28])
def test_flat_accuracy_is_rarely_split_whichever_way_a_condition_moves_it(effect):
    random = np.random.default_rng(6)
    other = (np.arange(400) + random.integers(200, size=(200, 1))) // 100 % 2 == 1
    curves = 1.0 * (random.random(other.shape) < 0.68 + effect * other)
    scores = as_scores(list(curves), mode=np.where(other, "b", "a").ravel())
    pieces = analyse(scores, {"input.better": "higher", "input.adjust": ["mode"]})[2]
    assert np.sum(pieces.column("piece") == 2) <= 20  # 5%, and three standard errors


@pytest.mark.parametrize("step", [-1.2, 0.8])
def test_one_step_in_accuracy_is_one_transition(step):
    random, time = np.random.default_rng(1), np.arange(800)
    odds = 1 - 1 / (1 + time / 20) + step * (time >= random.integers(340, 460, (60, 1)))
    curves = 1.0 * (random.logistic(size=odds.shape) < odds)
    pieces = analyse(as_scores(list(curves)), {"input.better": "higher"})[2]
    split, more = (np.sum(pieces.column("piece") == piece) for piece in (2, 3))
    assert split >= 20
    assert more <= split / 10


def test_adjusted_accuracy_is_still_a_chance():
    random, time = np.random.default_rng(5), np.arange(400)
    hard = (time + random.integers(200, size=(30, 1))) // 100 % 2 == 1
    chance = 0.96 - 0.3 / (1 + time / 20) - 0.3 * hard
    mode = np.where(hard, "hard", "easy").ravel()
    scores = as_scores(list(1.0 * (random.random(hard.shape) < chance)), mode=mode)
    settings = {"input.better": "higher", "input.adjust": ["mode"]}
    clean, _, pieces = analyse(scores, settings)
    assert np.sum(pieces.column("piece") == 2) <= 3
    assert pieces.column("start_raw").min() >= 0 and pieces.column("end_raw").max() <= 1
    made = lcfit.forecast(clean, pieces, settings)
    assert made.column("value").mean() == pytest.approx(0.945, abs=0.04)


def test_a_very_long_curve_expects_few_transitions():
    time = np.arange(20_000)
    level = 2 - (1 + time / 50) ** -0.5 + 0.3 * (time >= 12_000)
    curve = np.random.default_rng(6).normal(level, 0.25)
    _, made = forecast([curve], {"forecast.ahead": 1000})
    assert made["value"][0, -1] == pytest.approx(level[-1], abs=0.05)

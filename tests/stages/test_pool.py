"""`pool`: honest intervals, the right verdicts, and any study that a user may bring."""

import numpy as np
import pyarrow as pa
import pytest

import lcfit
from lcfit.numerics.ragged import ranges
from tests.naive_averaging import odd_study, scores_table
from tests.populations import TIMES, coverage, people, rows, verdicts


@pytest.mark.parametrize(
    "case",
    [
        {},
        {"count": 12},
        {"trials": 15, "rate": 0.25},
        {"dropouts": 1 / 3},
        {"shifts": 0.4},
        {"noise": "binomial"},
    ],
    ids=str,
)
def test_intervals_cover(case):
    rng = np.random.default_rng(0)
    found = coverage(people(rng, **case) for _ in range(50))
    assert 0.92 <= np.mean(found.people[:3]) <= 0.98
    assert found.contrasts.mean() >= 0.9
    assert case or found.error <= 0.25


def test_equal_groups_seldom_differ():
    rng = np.random.default_rng(0)
    assert coverage(people(rng, 12, faster=0) for _ in range(200)).alarms <= 0.07


@pytest.mark.parametrize(("delay", "form"), [(None, "exponential"), (0, "power"), (30, "power")])
def test_the_verdict_on_the_form(delay, form):
    rng = np.random.default_rng(0)
    assert verdicts(people(rng, 30, 400, delay=delay) for _ in range(20)).count(form) >= 17
    assert set(verdicts(people(rng, 5, 30, delay=delay) for _ in range(20))) <= {form, "neither"}


def by_measure(found):
    return {row["measure"]: row for row in found}


def test_twice_the_rate_is_half_the_half_time():
    rng = np.random.default_rng(0)
    twins = rng.standard_normal((30, 3)).repeat(2, axis=0)
    study = people(rng, 60, 400, faster=np.log(2), rate=0.02, draws=twins)
    pooled = lcfit.pool(study.table(), TIMES)
    found = by_measure(rows(pooled, "contrasts"))
    assert [row["p_adjusted"] < 0.05 for row in found.values()] == [False, False, True]
    half = found["half_time"]
    assert (half["factor"], half["level"], half["against"]) == ("group", "b", "a")
    assert half["low"] < 0.5 < half["high"]
    assert half["comparisons"] == 3
    typical = by_measure(row for row in rows(pooled, "population") if row["group"] == "a")
    for name, truth in study.typical.items():
        assert typical[name]["value"] == pytest.approx(truth[0], rel=0.2)
    assert typical["final"]["spread"] == pytest.approx(0.09, rel=0.3)


def test_tasks_are_compared_within_people_after_the_same_practice():
    rng = np.random.default_rng(0)
    covered, widths = [], []
    for _ in range(40):
        draws = rng.standard_normal((16, 3))
        easy, hard = (people(rng, 16, n, 0, rate=0.01, draws=draws) for n in (100, 300))
        slower = hard.table("y").set_column(3, "rt", [hard.series.values * 1.1])
        pooled = lcfit.pool(pa.concat_tables([easy.table("x"), slower]), TIMES)
        final = by_measure(row for row in rows(pooled, "contrasts") if row["task"] is None)["final"]
        assert (final["level"], final["against"], final["horizon"]) == ("y", "x", 100)
        covered.append(final["low"] < 0.1 * easy.typical["final"][0] < final["high"])
        widths.append(final["high"] - final["low"])
    assert np.mean(covered) >= 0.9
    assert np.mean(widths) < 0.11  # between other people it would be about 0.2


def test_covariates(tmp_path):
    rng = np.random.default_rng(0)
    draws = rng.standard_normal((120, 3))
    age, woman = rng.uniform(20, 80, 120), rng.random(120) < 0.4
    draws[:, 2] += (50 - age) * 0.02  # each year slows learning by 1%
    draws[:, 0] += woman  # and women end 22% higher
    lines = [
        f"p{at:06},{age[at] if at else ''},{'mf'[int(woman[at])]},{at % 2}" for at in range(120)
    ]
    (tmp_path / "who.csv").write_text("\n".join(["participant,age,gender,arm", *lines]))
    settings = TIMES | {"report.covariates": ["arm"]}
    pooled = lcfit.pool(
        people(rng, 120, 400, draws=draws).table(), settings, 1, tmp_path / "who.csv"
    )
    found = {(row["factor"], row["measure"]): row for row in rows(pooled, "contrasts")}
    years, gender = found["age", "half_time"], found["gender", "final"]
    assert 1 < years["low"] < 1.01 < years["high"]
    assert (years["level"], years["people"], years["comparisons"]) == ("+1", 119, 6)
    assert (gender["level"], gender["against"]) == ("f", "m")
    assert 0 < gender["low"] < 0.1 < gender["high"]
    assert ("arm", "final") not in found  # it only repeats the groups


@pytest.mark.parametrize("noise", ["additive", "multiplicative", "binomial"])
def test_the_noise_is_chosen_from_the_scores(noise):
    scores = people(np.random.default_rng(0), 8, noise=noise, sigma=0.1).table()
    assert rows(lcfit.pool(scores, TIMES), "models")[0]["noise"] == noise


def test_a_noise_that_the_scores_rule_out_is_refused():
    with pytest.raises(lcfit.InputError, match="binomial, which needs scores that are all 0 or 1"):
        lcfit.pool(people(np.random.default_rng(0)).table(), TIMES | {"pool.noise": "binomial"})


def test_proportions_stay_within_0_and_1():
    rng = np.random.default_rng(0)
    chance = 1 - 0.5 * np.exp(-np.arange(30) / 3)
    for size in (1, 10):
        pooled = lcfit.pool(scores_table(rng.binomial(size, chance, (8, 30)) / size))
        levels = np.array([pooled.column(f"final{end}") for end in ("_low", "", "_high")])
        assert 0.5 < levels.min() <= levels.max() <= 1


@pytest.mark.parametrize("model", ["exponential", "power4", "power3", "apex"])
def test_a_set_model_and_horizon(model):
    shape = {"sigma": 0.05, "rate": 0.06, "delay": 0 if "power" in model else None}
    study, longer = (people(np.random.default_rng(0), 10, n, **shape) for n in (50, 300))
    pooled = lcfit.pool(longer.table(), TIMES | {"pool.model": model, "pool.horizon": 50})
    assert [(row["model"], row["favours"]) for row in rows(pooled, "forms")] == [(model, None)]
    assert pooled.column("final") == pytest.approx(study.truth["final"], rel=0.05)


def test_uneven_time_in_any_unit():
    study = people(np.random.default_rng(0), 20, sigma=0.05)
    trial = ranges(1, study.series.lengths)
    kept = np.isin(trial, [1, 2, 3, 5, 8, 12, 20, 30, 50, 80, 120, 200])
    found = []
    for trials in (trial, 1.7e9 + 3600 * trial):
        scores = study.table().append_column("trial", [trials]).filter(kept)
        with pytest.raises(lcfit.InputError, match=r"fit\.time"):
            lcfit.pool(scores, TIMES)
        found.append(lcfit.pool(scores, TIMES | {"fit.time": "trial"}).column("half_time"))
    assert found[1] == pytest.approx(3600 * found[0], rel=1e-4)
    assert np.median(found[0] / study.truth["half_time"]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("unit", [1e-200, -1e90])
def test_units_change_nothing(unit):
    scores = (
        people(np.random.default_rng(0), 8, noise="additive").series.values.reshape(8, -1) - 0.6
    )
    groups, settings = list("abababab"), {"input.better": "higher", "input.group": "group"}
    plain, scaled = (
        lcfit.pool(scores_table(scores * k, group=groups), settings) for k in (1, unit)
    )
    assert scaled.column("final") / unit == pytest.approx(plain.column("final"), abs=1e-3)
    p_values = [own.side("contrasts").column("p_value") for own in (plain, scaled)]
    assert p_values[1] == pytest.approx(p_values[0], rel=0.01)


def test_a_large_study_is_learned_from_a_sample_whatever_the_jobs():
    study = people(np.random.default_rng(0), 3000, 100, rate=0.06, dropouts=0.1)
    one, two = (lcfit.pool(study.table(), TIMES, jobs) for jobs in (1, 2))
    assert rows(one) == rows(two)
    assert rows(one, "contrasts") == rows(two, "contrasts")
    assert rows(one, "models")[0]["learned_from"] == 500
    half, truth = by_measure(rows(one, "contrasts"))["half_time"], study.typical["half_time"]
    assert half["low"] < truth[1] / truth[0] < half["high"] < 1.12 * half["low"]
    low, high = one.column("final_low"), one.column("final_high")
    assert 0.92 < np.mean((low < study.truth["final"]) & (study.truth["final"] < high)) < 0.98


@pytest.mark.parametrize("seed", range(150))
def test_any_study_gives_ordered_finite_answers_or_a_reason(seed):
    scores = odd_study(seed)[0]
    grouped = {"input.group": "group"} if "group" in scores.column_names else {}
    pooled = lcfit.pool(scores, {"input.better": "higher"} | grouped, 1)
    assert len(pooled) + len(pooled.side("skipped")) == len(set(scores["participant"].to_pylist()))
    for name in ("initial", "final", "half_time"):
        found = np.array([pooled.column(name + end) for end in ("_low", "", "_high")])
        assert np.isfinite(found).all()
        assert (np.diff(found, axis=0) >= 0).all()
    for row in rows(pooled, "contrasts"):
        assert -np.inf < row["low"] <= row["value"] <= row["high"] < np.inf
        assert 0 <= row["p_value"] <= row["p_adjusted"] <= 1

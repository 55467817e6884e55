"""normalize, clean and fit, through their Python functions."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import norm, rankdata

import lcfit
from lcfit.numerics.noise import pooled_noise
from lcfit.numerics.ragged import Ragged
from tests import naive


def study(curves, task="a", **extra):
    """A long table of these curves, whose participants sort in the order given."""
    lengths = [len(curve) for curve in curves]
    return pa.table(
        {
            "participant": np.repeat([f"p{at:03}" for at in range(len(curves))], lengths),
            "task": [task] * sum(lengths),
            "trial": np.concatenate([np.arange(1, length + 1) for length in lengths]),
            "score": np.concatenate(curves).astype(float),
        }
        | extra
    )


def learners(count, length, noise=0.2, seed=0):
    random = np.random.default_rng(seed)
    rise = 2 - 3 * (np.arange(length) + 3.0) ** -0.5
    return rise + random.normal(0, 1, (count, 1)) + random.normal(0, noise, (count, length))


@pytest.mark.parametrize(("better", "sign"), [("higher", 1), ("lower", -1)])
def test_each_task_is_ranked_apart_with_ties(better, sign):
    tasks = {"a": learners(4, 30).round(1), "b": 100 * learners(3, 20, seed=1)}
    data = pa.concat_tables([study(curves, task) for task, curves in tasks.items()])
    found = lcfit.normalize(data, {"input.better": better})
    expected = [norm.ppf(rankdata(sign * one) / (one.size + 1)) for one in tasks.values()]
    assert found.column("score") == pytest.approx(np.concatenate(expected), abs=1e-12)
    assert np.array_equal(found.column("raw"), data["score"])


def test_falling_scores_need_a_direction():
    with pytest.raises(lcfit.InputError, match="--better"):
        lcfit.normalize(study(-learners(5, 60)))
    renamed = study(learners(5, 60)).rename_columns({"score": "rt"})
    with pytest.raises(lcfit.InputError, match="--better"):
        lcfit.normalize(renamed, {"input.score": "rt"})


def test_accuracy_data_is_standardized_and_not_cleaned():
    correct = np.random.default_rng(0).random((12, 80)) < 0.9
    cleaned = lcfit.clean(lcfit.normalize(study(correct), {"input.better": "higher"}))
    assert cleaned.column("score") == pytest.approx(
        (correct - correct.mean()).ravel() / correct.std()
    )
    assert cleaned.column("kept").all()


def test_outliers_go_but_opening_scores_stay():
    curves = np.random.default_rng(0).normal(1.5, 0.1, (1, 40))
    curves[0, [0, 20]] = -2
    given = lcfit.normalize(study(curves), {"normalize.method": "given"})
    rows = lcfit.clean(given).to_arrow()
    assert rows["position"].to_pylist() == [*range(1, 21), None, *range(21, 40)]
    unprotected = lcfit.clean(given, {"clean.protect_first": 0})
    assert np.flatnonzero(~unprotected.column("kept")).tolist() == [0, 20]
    assert lcfit.clean(given, {"clean.outlier_prior": 0}).column("kept").all()


def test_the_drop_that_starts_a_piece_is_no_outlier():
    time = np.arange(1, 101)
    times = np.r_[400 + 600 * time**-0.5, 250 + 400 * time**-0.5]
    times = times + np.random.default_rng(2).normal(0, 15, (30, 200))
    times[:, 160] += 400
    normalized = lcfit.normalize(study(times), {"input.better": "lower"})
    kept = lcfit.clean(normalized).column("kept").reshape(30, 200)
    assert kept[:, 100].mean() > 0.75
    assert not kept[:, 160].any()
    papers = lcfit.clean(normalized, {"clean.protect_transitions": False})
    assert papers.column("kept")[100::200].mean() < 0.5


def test_length_rules_delete_no_row_and_give_reasons():
    curves = [learners(1, length)[0] for length in (30, 60, 90)]
    rules = {"clean": {"min_length": 60, "max_length": 70, "outlier_prior": 0}}
    cleaned = lcfit.clean(lcfit.normalize(study(curves)), rules)
    assert cleaned.column("kept").tolist() == [False] * 30 + [True] * 130 + [False] * 20
    [row] = cleaned.side("skipped").to_arrow().to_pylist()
    assert row["participant"] == "p000"
    assert "min_length" in row["reason"]
    fits = lcfit.fit(cleaned)
    assert fits.to_arrow()["end"].to_pylist() == [60, 70]
    assert fits.side("skipped").to_arrow()["participant"].to_pylist() == ["p000"]


def test_the_papers_curves_lose_one_percent(real_curves):
    assert pooled_noise(Ragged.of(real_curves)).variance == pytest.approx(0.0855, abs=5e-5)
    cleaned = lcfit.clean(lcfit.normalize(study(real_curves), {"normalize.method": "given"}))
    assert 1 - cleaned.column("kept").mean() == pytest.approx(0.01, abs=0.003)


def test_every_curve_is_fitted_or_skipped():
    curves = [learners(1, length)[0] for length in (1, 2, 4, 120)] + [np.ones(120), [np.nan] * 3]
    fits = lcfit.fit(study(curves))
    assert fits.curves.keys["participant"].to_pylist() == ["p002", "p003", "p004"]
    skipped = fits.side("skipped").to_arrow()
    assert skipped["participant"].to_pylist() == ["p000", "p001", "p005"]
    assert all(skipped["reason"].to_pylist())


@pytest.mark.parametrize("time", ["count", "trial"])
def test_rows_describe_the_kept_scores_on_each_tasks_scale(time):
    curves = learners(10, 130)
    curves[:, 40] -= 5
    tasks = {"raw": 100 * curves[:2], "log": np.exp(curves), "normalized": np.exp(curves) - 3}
    data = pa.concat_tables([study(own, task) for task, own in tasks.items()])
    cleaned = lcfit.clean(lcfit.normalize(data))
    kept = [row for row in cleaned.to_arrow().to_pylist() if row["kept"]]
    assert len(kept) < len(data)
    for piece in lcfit.fit(cleaned, {"fit.time": time}).to_arrow().to_pylist():
        own = [row for row in kept if all(row[n] == piece[n] for n in ("participant", "task"))]
        own = own[piece["start"] - 1 : piece["end"]]
        assert (piece["first_trial"], piece["last_trial"]) == (own[0]["trial"], own[-1]["trial"])
        clock = np.array([row["position" if time == "count" else "trial"] for row in own])
        fitted = naive.curve(piece, clock - clock[0] + 1.0)
        assert piece["scale"] == piece["task"]
        scores = [row["score" if piece["scale"] == "normalized" else "raw"] for row in own]
        scores = np.log(scores) if piece["scale"] == "log" else scores
        assert piece["sse"] == pytest.approx(((scores - fitted) ** 2).sum(), rel=1e-6)
        assert [piece["start_level"], piece["end_level"]] == pytest.approx(fitted[[0, -1]])


def test_very_uneven_trials_need_a_choice_of_time():
    trials = np.array([1, 2, 5, 10, 20, 50, 100, 200, 500, 1000])
    data = study([5 - 4 * trials**-0.3], trial=trials)
    with pytest.raises(lcfit.InputError, match=r"fit.time=trial.*fit.time=count"):
        lcfit.fit(data)
    [piece] = lcfit.fit(data, {"fit": {"time": "trial", "model": "power3"}}).to_arrow().to_pylist()
    assert [piece[name] for name in "uac"] == pytest.approx([5, 4, -0.3], rel=1e-6)

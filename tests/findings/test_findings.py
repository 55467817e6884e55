import numpy as np
import pyarrow as pa
import pytest
import statsmodels.api as sm
from scipy import stats

import lcfit
from benchmarks.replication import replicate
from lcfit.findings.gather import gather
from lcfit.findings.inputs import sort_inputs
from tests.studies import QUICK, analyse, as_scores, noisy, rows, stepped

OLD, NEW = stepped()


def findings(tables, people=None, **settings):
    return gather(sort_inputs(list(tables), settings, lcfit.Workers(1)), people)


def test_the_papers_findings_replicate(real_data, tmp_path):
    found = replicate(real_data / "donner_hardy_curves.csv", tmp_path, QUICK)
    assert found["share_drops_observed"] == pytest.approx(0.78, abs=0.04)
    assert found["share_surpassing_observed"] == pytest.approx(0.82, abs=0.04)
    assert found["median_first_piece"] == pytest.approx(123, abs=15)
    explained = [found[f"variance_{name}"] for name in ("ar", "one_piece", "piecewise")]
    assert explained == pytest.approx([0.331, 0.924, 0.961], abs=0.01)


@pytest.fixture(scope="module")
def aged():
    """Older people score lower and change course less often. Nothing else matters."""
    random, count = np.random.default_rng(0), 300
    age = random.uniform(20, 80, count)
    changes = random.random(count) < 0.5 - 0.012 * (age - 50)
    levels = -0.01 * age + random.normal(0, 0.2, count)
    curves = [
        (NEW if change else OLD) + level for change, level in zip(changes, levels, strict=True)
    ]
    people = {
        "participant": [f"p{at:03d}" for at in range(count)],
        "Age": pa.array(age, mask=np.arange(count) < 5),
        "gender": np.resize(["m", "f", "F"], count),
        "education": random.choice(["school", "college"], count, p=[0.7, 0.3]),
        "sleep": random.normal(7, 1, count),
    }
    settings = {"normalize.method": "given", "transitions.control_curves": 0}
    people["changes"] = changes
    return analyse(as_scores(noisy(curves)), settings).values(), pa.table(people)


def test_a_planted_age_effect_is_recovered(aged):
    found, people = findings(*aged).tables["regressions"], aged[1].drop_null()
    drawn = np.polyfit(people["Age"].to_numpy(), people["changes"].to_numpy(), 1)[0]
    for outcome, model, slope in [
        ("performance", "demographics", -0.01 + drawn * (NEW - OLD).mean()),
        ("transitions", "demographics", drawn),
    ]:
        for term in ("age for f", "age for m"):
            (row,) = rows(found, outcome=outcome, model=model, term=term)
            assert row["low"] < slope < row["high"] < 0
            assert row["participants"] == 295


def test_every_regression_agrees_with_statsmodels(aged):
    found = findings(*aged, **{"report.covariates": ["sleep"]}).tables
    data = {name: aged[1][name].to_numpy()[5:] for name in aged[1].column_names}
    data |= {name: found["curves"][name].to_numpy()[5:] for name in found["curves"].column_names}
    age, male = data["Age"] - data["Age"].mean(), data["gender"] == "m"
    sleep = data["sleep"] - data["sleep"].mean()
    terms = [1 + 0 * age, data["education"] == "college", male, age * ~male, age * male, sleep]
    level, gain = (stats.zscore(data[name], ddof=1) for name in ("performance", "improvement"))
    components = [stats.zscore(gain + sign * level, ddof=1) for sign in (1, -1)]
    for outcome, model, added in [
        ("performance", "demographics", []),
        ("improvement", "demographics", []),
        ("transitions", "demographics", []),
        ("transitions", "performance and improvement", [level, gain]),
        ("transitions", "skill and growth", components),
    ]:
        wanted = sm.OLS(data[outcome], np.column_stack(terms + added)).fit()
        ours = rows(found["regressions"], outcome=outcome, model=model)
        np.testing.assert_allclose(
            [(row["estimate"], row["standard_error"], 10 ** row["log10_p"]) for row in ours],
            np.column_stack([wanted.params, wanted.bse, wanted.pvalues]),
            rtol=1e-6,
        )
    assert found["correlation"]["r"][0].as_py() == pytest.approx(
        stats.pearsonr(found["curves"]["performance"], found["curves"]["improvement"])[0]
    )


def test_a_wrong_participants_file_is_refused(aged):
    with pytest.raises(lcfit.InputError, match="no column height"):
        findings(*aged, **{"report.covariates": ["height"]})
    with pytest.raises(lcfit.InputError, match="must match exactly"):
        findings(aged[0], pa.table({"participant": ["1"], "age": [30.0]}))


def test_variance_explained_and_the_likelihood_test_follow_their_formulas():
    curves = np.array(noisy([NEW, OLD] * 5, 0.1))
    tables = analyse(as_scores(list(curves)), {"transitions.control_curves": 0})
    found, pieces = findings(tables.values()).tables, tables["pieces"]
    noise, extra = (np.diff(curves, 2) ** 2).mean() / 6, len(pieces) - 10
    one = sum(row["sse"] for row in rows(tables["fits"], n_pieces=1))
    several = pieces.column("sse").sum()
    total = curves.var(axis=1, ddof=1).mean() - noise
    left = (np.diff(curves) ** 2).mean(), one / 1460, several / (1460 - 5 * extra)
    (row,) = rows(found["variance"])
    assert [row["ar"], row["one_piece"], row["piecewise"]] == pytest.approx(
        [1 - (square - noise) / total for square in left]
    )
    assert row["delta_piecewise"] == pytest.approx(1 - (left[2] - noise) / (left[1] - noise))
    (test,) = rows(found["likelihood_tests"])
    assert (test["chi_squared"], test["df"]) == (pytest.approx((one - several) / noise), 5 * extra)
    assert test["log10_p_bonferroni"] == pytest.approx(test["log10_p"] + 10 * np.log10(3))


def test_pure_noise_has_no_share_explained():
    scores = as_scores(noisy([np.zeros(90)] * 40))
    (row,) = rows(findings(analyse(scores).values()).tables["variance"])
    assert row["one_piece"] is None
    assert row["noise_share"] > 0.9


def test_what_cleaning_does_to_noise_is_not_taken_for_signal():
    level = 0.6 * np.log(np.arange(1, 100))
    tables = analyse(as_scores(noisy([level] * 1000, 1)), {"clean.outlier_prior": 0.05}).values()
    (ours,) = rows(findings(tables).tables["variance"])
    (papers,) = rows(findings(tables, report={"noise_lag": 1}).tables["variance"])
    assert ours["one_piece"] == pytest.approx(1, abs=0.06)
    assert papers["one_piece"] < 0.8


def test_groups_differ_by_what_was_planted():
    levels = np.random.default_rng(1).normal(0, 0.2, 40) + np.repeat([0.5, 0], 20)
    scores = as_scores(noisy([OLD[:60] + level for level in levels]), arm=["a"] * 20 + ["b"] * 20)
    tables = analyse(scores, {"input.group": "arm", "normalize.method": "given"})
    found = findings(tables.values()).tables
    (gap,) = rows(found["group_differences"], measure="performance")
    means = found["curves"]["performance"].to_numpy()
    welch = stats.ttest_ind(means[:20], means[20:], equal_var=False).confidence_interval()
    assert gap["low"] < 0.5 < gap["high"]
    assert (gap["low"], gap["high"]) == pytest.approx(welch, abs=0.01)
    assert all("group" in found[name].column_names for name in ("curves", "sizes", "variance"))


def test_the_true_model_wins_a_comparison():
    curves = noisy([2 - np.exp(-np.arange(90) / 15)] * 10, 0.03)
    clean = analyse(as_scores(curves))["clean"]
    fits = [lcfit.fit(clean, {"fit.model": name}) for name in ("power3", "exponential", "apex")]
    tests = findings([clean, *fits]).tables["model_tests"]
    assert rows(tests, model="apex", against="power3")[0]["log10_p"] < -10
    assert rows(tests, model="apex", against="exponential")[0]["log10_p"] > -2
    (rivals,) = rows(tests, model="exponential", against="power3")
    assert rivals["delta_aic"] > 100
    assert rivals["log10_p"] is None

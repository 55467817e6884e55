import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import integrate, special, stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from lcfit.numerics.stats.density import density
from lcfit.numerics.stats.estimates import difference, ratio
from lcfit.numerics.stats.regression import correlate, regress
from lcfit.numerics.stats.tails import chi_squared_log10_p, t_log10_p


@pytest.mark.parametrize("repeats", [1, 3])
def test_regress_agrees_with_statsmodels(repeats):
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(40), repeats)
    design, task = random.normal(size=(len(person), 3)), random.integers(3, size=len(person))
    outcome = design @ [1, 0, -0.3] + task + random.normal(size=40)[person]
    full = sm.add_constant(np.column_stack([design, task == 1, task == 2]))
    options = {"cov_type": "cluster", "cov_kwds": {"groups": person}} if repeats > 1 else {}
    expected = sm.OLS(outcome, full).fit(use_t=True, **options)
    found = [
        (c.estimate, c.standard_error, c.low, c.high, 10**c.log10_p)
        for c in regress(design, outcome, person, task)
    ]
    wanted = np.column_stack([expected.params, expected.bse, expected.conf_int(), expected.pvalues])
    found, wanted = np.array(found[1:]), wanted[1:4]
    exact = slice(2 if repeats > 1 else None)  # clustered tests are corrected for few people
    np.testing.assert_allclose(found[:, exact], wanted[:, exact], rtol=1e-8)
    widening = (found[:, 3] - found[:, 2]) / (wanted[:, 3] - wanted[:, 2])
    assert np.all((widening > 1 - 1e-8) & (widening < 1.15))


def test_clustered_tests_hold_their_level_with_few_people():
    random, person, alarms = np.random.default_rng(0), np.tile(np.arange(16), 3), []
    for _ in range(600):
        male, age = np.arange(16) < 7, random.normal(size=16)
        design = np.column_stack([male, age * male, age * ~male])[person]
        outcome = random.normal(size=16)[person] + random.normal(size=48)
        alarms.append([10**c.log10_p < 0.05 for c in regress(design, outcome, person)[1:]])
    assert 0.02 < np.mean(alarms) < 0.065


def test_what_cannot_be_estimated_has_a_reason():
    random = np.random.default_rng(1)
    column, outcome, person = random.normal(size=20), random.normal(size=20), np.arange(20)
    found = regress(np.column_stack([column, 2 * column + 1, 0 * column]), outcome, person)
    assert [c.estimate is None and bool(c.reason) for c in found] == [False, False, True, True]
    assert "too few" in regress(random.normal(size=(3, 4)), outcome[:3], person[:3])[1].reason
    assert "no variation" in regress(column[:, None], np.ones(20), person)[1].reason
    rare = regress((person < 2)[:, None] * 1.0, outcome, person // 2)[1]
    assert rare.estimate is not None
    assert rare.standard_error is None


def test_correlate_agrees_with_scipy():
    predictor, noise = np.random.default_rng(2).normal(size=(2, 30))
    expected = stats.linregress(predictor, noise - predictor)
    found = correlate(predictor, noise - predictor, np.arange(30))
    wanted = expected.rvalue, expected.slope, expected.intercept, math.log10(expected.pvalue)
    assert found[:4] == pytest.approx(wanted)
    assert correlate(0 * noise, noise, np.arange(30)).r is None


@pytest.mark.parametrize(
    ("statistic", "df"), [(3, 2), (2000, 4), (13_222, 1784), (534_030, 94_204)]
)
def test_chi_squared_tail_is_a_poisson_sum(statistic, df):
    exact = special.logsumexp(stats.poisson.logpmf(np.arange(df // 2), statistic / 2))
    assert chi_squared_log10_p(statistic, df) == pytest.approx(exact / math.log(10), rel=1e-9)


@pytest.mark.parametrize(("statistic", "df"), [(-2, 9), (60, 2000), (176, 15_684)])
def test_t_tail_matches_integration(statistic, df):
    peak = stats.t.logpdf(statistic, df)
    area = integrate.quad(lambda at: np.exp(stats.t.logpdf(at, df) - peak), abs(statistic), np.inf)
    exact = (peak + math.log(2 * area[0])) / math.log(10)
    assert t_log10_p(statistic, df) == pytest.approx(exact, rel=1e-7)


def _of(values, share, person=None):
    ones = np.ones(len(values))
    return ratio(values, ones, ones, np.arange(len(values)) if person is None else person, share)


def test_intervals_for_independent_people_are_the_textbook_ones():
    first, second = _of(np.arange(20) < 7, True), _of(np.zeros(14), True)
    assert first[1:] == pytest.approx(proportion_confint(7, 20, method="wilson"))
    expected = confint_proportions_2indep(7, 20, 0, 14, method="newcomb")
    assert difference(first, second)[1:] == pytest.approx(expected)
    values = np.random.default_rng(3).normal(size=9)
    assert _of(values, False)[1:] == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


@pytest.mark.parametrize("share", [True, False])
def test_repeating_a_person_does_not_narrow_an_interval(share):
    values = np.arange(20) < 7
    repeated = _of(np.repeat(values, 4), share, np.repeat(np.arange(20), 4))
    assert repeated == pytest.approx(_of(values, share))
    assert _of(values, share, np.zeros(20)).low is None


def test_a_share_from_two_people_has_a_wide_interval():
    found = _of(np.arange(20) % 10 < 8, True, np.arange(20) // 10)
    assert found[1:] == pytest.approx(proportion_confint(1.6, 2, method="wilson"))


def test_density_follows_the_truth_and_ignores_a_wild_value():
    sample = np.append(np.random.default_rng(4).normal(size=20_000), 1e80)
    grid, (height,) = density([sample])
    np.testing.assert_allclose(height, stats.norm.pdf(grid), atol=0.02)
    grid, (height,) = density([np.full(10, 3.0)])
    assert grid[height.argmax()] == pytest.approx(3, abs=0.01)

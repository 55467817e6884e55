"""The parts of the calibrated criterion, and the intervals."""

import numpy as np
import pytest
from lcfit.numerics.selection.evidence import statistics, weigh
from lcfit.numerics.selection.noise_models import AUTOCORRELATION, FORGETTING, MEMORY, learn_shares
from scipy.signal import lfilter

from lcfit.numerics.models import MODELS
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.optimum import most_pieces, search
from lcfit.numerics.selection.candidates import Candidates
from lcfit.numerics.selection.intervals import start_intervals
from lcfit.numerics.selection.null import critical_value, p_values
from lcfit.numerics.simulation import draw_pieces
from tests import naive
from tests.studies import noisy, stepped

POWER4 = MODELS["power4"]


def candidates(curves, model=POWER4, window=50, most=3):
    series, options = Ragged.of(curves), (model, window, most)
    fits = search(series, *options)
    return Candidates(series, fits, most_pieces(series.lengths, *options), model, window)


def test_likelihoods_follow_each_noise_models_innovations():
    curves = noisy([stepped(200, 90, drop=0.3)[1]] * 2, sigma=0.2)
    fits = candidates(curves)
    found = weigh(fits).log_likelihood
    expected = np.empty_like(found)
    for count in (1, 2, 3):
        fitted = predictions(fits.chosen(np.full(2, count))).reshape(2, -1)
        for model, (memory, forgetting) in enumerate(zip(MEMORY, FORGETTING, strict=True)):
            innovations = lfilter([1, -memory], [1, -forgetting], curves - fitted)
            expected[:, count - 1, model] = -100 * np.log((innovations**2).sum(axis=1))
    # Each curve's scale, and each model's allowance for each fit, are constants.
    gap = found - expected
    assert np.ptp(gap[0] - gap[1]) < 1e-6
    assert np.ptp(gap[0, :, 0]) < 1e-6


def test_autocorrelations_are_those_of_the_processes():
    for memory, forgetting, stated in zip(MEMORY, FORGETTING, AUTOCORRELATION, strict=True):
        response = lfilter([1, -forgetting], [1, -memory], np.eye(1, 1000)[0])
        assert stated == pytest.approx(response[1:] @ response[:-1] / (response @ response))


def test_shares_are_learned_for_each_task_apart():
    likelihoods = np.eye(len(MEMORY))[[3] * 400 + [7] * 300 + [9] * 100]
    shares = learn_shares(likelihoods, np.array([400, 0, 400]))
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares[[0, 2, 2], [3, 7, 9]] == pytest.approx([1, 0.75, 0.25], abs=0.02)
    assert shares[1].argmax() == 0


@pytest.mark.parametrize("name", MODELS)
def test_the_null_table_is_that_of_the_statistic(name):
    """At a window and a length between the table's own. A failure means: regenerate it."""
    random, model, curves, window, length = np.random.default_rng(5), MODELS[name], 1500, 18, 75
    truth = predictions(draw_pieces(random, np.ones(curves, int), length, window, model))
    fits = candidates(random.normal(truth, 0.25).reshape(curves, -1), model, window)
    found = statistics(weigh(fits), np.where(MEMORY == 0, 1, 1e-300)[None])[:, 0]
    chances = p_values(found, name, window, np.full(curves, length - 2 * window + 1))
    assert np.mean(chances <= 0.05) == pytest.approx(0.05, abs=0.018)
    assert np.mean(chances <= 0.5) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("window", [6, 37, 5000])
@pytest.mark.parametrize("room", [1, 300, 200_000])
def test_p_values_fall_with_the_statistic(window, room):
    found = np.r_[-np.inf, np.linspace(-5, 60, 200), 1e9]
    chances = p_values(found, "power4", window, np.full(len(found), room))
    assert chances[0] == 1
    assert 0 < chances[-1] < 1e-100
    assert np.all(np.diff(chances) <= 0)
    critical = critical_value(0.05, "power4", window, np.array([room]))
    assert p_values(critical, "power4", window, np.array([room])) == pytest.approx(0.05)


def test_an_interval_ends_where_the_profile_likelihood_says():
    """For a transition this faint, the cutoff is 7.7 σ²."""
    scores = noisy([stepped(60, 31, drop=0.5)[1]], sigma=0.3, seed=2)[0]
    fits = candidates([scores], MODELS["power3"], window=15)
    pieces = fits.chosen(np.array([2]))
    splits = np.arange(15, 46)
    errors = np.array(
        [
            sum(naive.window_error(part, "power3") for part in np.split(scores, [at]))
            for at in splits
        ]
    )
    plausible = splits[errors - errors.min() < 7.7 * errors.min() / (60 - 7)]
    bounds = start_intervals(fits.series, pieces, fits.model, 15, np.ones(1))
    assert bounds.tolist() == [[0, 0], [plausible[0], plausible[-1]]]
    assert 0 < np.ptp(plausible) < np.ptp(splits)

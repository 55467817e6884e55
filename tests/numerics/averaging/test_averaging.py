"""Means, smooths, the contest of power and exponential, and the linearity test, on arrays."""

import numpy as np
import pytest
from scipy import stats

from lcfit.numerics.averaging import smooths
from lcfit.numerics.averaging.contest import RIVALS, Outcome, contest, shares_if_power
from lcfit.numerics.averaging.linearity import linearity_test
from lcfit.numerics.averaging.means import arithmetic_mean, best_cut, geometric_mean
from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.windows import NO_FLOOR
from tests.naive_averaging import least_error, practice_study


def test_best_cut_keeps_the_most_scores_of_two_people_or_more():
    rng = np.random.default_rng(0)
    for _ in range(200):
        lengths = rng.geometric(0.05, rng.integers(2, 12))
        kept = {n: n * np.sum(lengths >= n) for n in sorted(lengths) if np.sum(lengths >= n) > 1}
        assert best_cut(lengths) == max(kept, key=kept.get)


def test_means_take_the_openings_of_the_chosen_curves():
    rng = np.random.default_rng(0)
    curves = [rng.uniform(1, 2, length) for length in (9, 3, 7, 12)]
    chosen, rows = np.array([0, 2, 3]), np.array([curves[i][:7] for i in (0, 2, 3)])
    assert arithmetic_mean(Ragged.of(curves), chosen, 7) == pytest.approx(rows.mean(axis=0))
    assert geometric_mean(Ragged.of(curves), chosen, 7).values == pytest.approx(stats.gmean(rows))


@pytest.mark.parametrize("width", [2, 3, 8])
def test_blocks_and_windows_match_loops(width):
    rng = np.random.default_rng(width)
    curves = [rng.normal(size=length) for length in (1, 30, width, width - 1, 17)]
    series, weights = Ragged.of(curves), smooths.triangular_weights(width)
    blocks, weighted = smooths.block_means(series, width), smooths.moving_sums(series, weights)
    level, slope = (smooths.moving_sums(series, row) for row in smooths.local_line_weights(width))
    around = np.arange(width) - smooths.lead_in(width)
    for index, curve in enumerate(curves):
        windows = [curve[at : at + width] for at in range(len(curve) - width + 1)]
        lines = [np.polyfit(around, window, 1, w=np.sqrt(weights)) for window in windows]
        assert blocks.curve(index) == pytest.approx([w.mean() for w in windows[::width]])
        assert weighted.curve(index) == pytest.approx([w @ weights for w in windows])
        assert slope.curve(index) == pytest.approx([line[0] for line in lines])
        assert level.curve(index) == pytest.approx([line[1] for line in lines])


def test_block_bias_of_the_papers_example_is_the_exact_one():
    bias = smooths.power_block_bias(1.377, -1.0279, width=5, blocks=5)
    assert bias[0] == pytest.approx(0.17, abs=0.005)  # its first-order formula gives 0.054
    assert np.all(np.diff(bias) < 0)


@pytest.mark.parametrize(("floor", "first_x"), [(NO_FLOOR, 1), (0.0, 1), (0.0, 6), (0.6, 1)])
def test_fits_are_as_good_as_a_fine_grid(floor, first_x):
    rng = np.random.default_rng(first_x)
    curves = [
        practice_study(rng, 1, length, size=0.3, shape=shape)[0]
        for length in (4, 5, 12, 40, 150)
        for shape in ("exponential", "power")
    ]
    result = contest(Ragged.of(curves), RIVALS, floor, first_x)
    for curve, pieces in zip(curves, result.pieces, strict=True):
        x = np.arange(len(curve)) + float(first_x)
        for piece, model in zip(pieces, RIVALS, strict=True):
            assert piece["u"] >= floor
            assert piece["sse"] == pytest.approx(np.sum((curve - evaluate(piece, x)) ** 2))
            assert piece["sse"] <= least_error(x, curve, model, floor) * (1 + 1e-4)


def test_a_step_far_from_the_origin_has_a_finite_scale():
    pieces = contest(Ragged.of([[5.0, *[1.0] * 20]]), RIVALS, NO_FLOOR, first_x=200).pieces
    assert np.isfinite(pieces["a"]).all()
    assert evaluate(pieces[0, 1], 200) == pytest.approx(5, abs=0.1)


def test_curves_that_say_nothing_about_form_favour_neither():
    x = np.arange(1.0, 21)
    curves = [1 + 1 / x, 1 + np.exp(-x / 5), np.full(20, 0.1), 30 - x, 1.0 + (x == 1)]
    result = contest(Ragged.of(curves), RIVALS, NO_FLOOR)
    assert result.outcome.tolist() == list(Outcome)
    assert result.best.tolist() == [[True, False], [False, True], *[[False, False]] * 3]


def test_a_fourth_parameter_must_earn_its_place():
    rng, x = np.random.default_rng(0), np.arange(1.0, 101)
    models = [*RIVALS, "power4", "apex"]
    truths = [x**-0.5, np.exp(-0.05 * x), 9 * (x + 8) ** -1, x**-0.4 * np.exp(-0.04 * x)]
    for column, truth in enumerate(truths):
        curves = Ragged.of(1 + truth + rng.normal(0, 0.005, (40, len(x))))
        assert contest(curves, models, 0.0).best[:, column].mean() >= 0.85


def test_share_if_power_is_what_noisy_power_curves_give():
    rng = np.random.default_rng(0)
    curves = Ragged.of(practice_study(rng, 1000, 40, size=0.3, shape="power"))
    share = np.mean(contest(curves, RIVALS, NO_FLOOR).outcome == Outcome.EXPONENTIAL)
    every = np.array([1000])
    assert shares_if_power(curves, every, every, NO_FLOOR, 0) == [pytest.approx(share, abs=0.1)]


def test_a_share_if_power_is_the_same_beside_others():
    curves = Ragged.of(practice_study(np.random.default_rng(0), 10, 40, size=0.3, shape="power"))
    sizes, counts = np.array([3, 7]), np.array([100, 150])
    assert shares_if_power(curves, sizes, counts, NO_FLOOR, 0) == [
        *shares_if_power(curves[:3], sizes[:1], counts[:1], NO_FLOOR, 0),
        *shares_if_power(curves[3:], sizes[1:], counts[1:], NO_FLOOR, 0),
    ]


def alarms(studies):
    return np.mean([linearity_test(curves, 0.05).p_value <= 0.05 for curves in studies])


@pytest.mark.parametrize(("noise", "most"), [("unequal", 0.07), ("proportional", 0.1), ("ar", 0.1)])
def test_false_alarms_of_the_linearity_test(noise, most):
    rng = np.random.default_rng(0)
    sizes = [(5, 80), (5, 20), (12, 40), (50, 20)] * (150 if noise == "unequal" else 60)
    assert alarms(practice_study(rng, *size, noise) for size in sizes) <= most


def test_the_linearity_test_catches_a_tenfold_spread_of_rates():
    rng, rates = np.random.default_rng(0), np.geomspace(0.02, 0.2, 12)
    assert alarms(practice_study(rng, 12, 80, "equal", rates) for _ in range(50)) >= 0.9


def test_the_linearity_test_catches_steps_at_different_trials():
    rng = np.random.default_rng(0)
    steps = np.arange(60) > rng.integers(10, 50, (12, 1))
    assert linearity_test(steps + rng.normal(0, 0.2, steps.shape), 0.05).p_value < 1e-3


def test_a_mean_that_steps_is_not_smoothed_away():
    """Flat, and then a step: at one trial for everyone, or over a few."""
    rng, time = np.random.default_rng(0), np.arange(60)

    def studies(spread):
        onsets = 11 + rng.integers(spread, size=(100, 30, 1))
        return rng.normal(rng.uniform(3, 8, onsets.shape) * (time >= onsets))

    assert alarms(studies(1)) <= 0.1
    assert alarms(studies(5)) >= 0.9


def test_the_linearity_test_ignores_units_and_the_order_of_people():
    curves = practice_study(np.random.default_rng(0), 10, 40)
    assert linearity_test(-1000 * curves[::-1], 0.05) == pytest.approx(
        linearity_test(curves, 0.05), abs=1e-3
    )

"""select, through its Python function. benchmarks/calibration.py has the full-size studies."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import chi2

import lcfit
from benchmarks import calibration
from benchmarks.calibration import counts
from lcfit.config.select_settings import CRITERIA
from tests import naive, naive_selection
from tests.studies import as_scores, noisy, rows, stepped


def selected(curves, settings=None, **columns):
    scores = as_scores(list(curves), **columns)
    return lcfit.select(scores, lcfit.fit(scores, settings), settings)


def simulated(case, curves=300, settings=None):
    options = SimpleNamespace(curves=curves, seed=11)
    return calibration.study(options, case, settings)


@pytest.fixture(scope="module", params=["power4", "power3"])
def study(request):
    """Curves, their table and their fits, and the parameters of a piece."""
    settings = {"fit.model": request.param, "fit.min_window": 25}
    made = lcfit.simulate(settings | {"simulate": {"curves": 40, "length": 200}})
    curves = made.column("score").reshape(40, -1)
    scores = as_scores(list(curves))
    return curves, scores, lcfit.fit(scores, settings), int(request.param[-1])


def by_curve(table):
    found = {}
    for row in rows(table):
        found.setdefault(row["participant"], []).append(row)
    return list(found.values())


def test_information_criteria_and_weights_match_their_formulas(study):
    curves, scores, fits, parameters = study
    pieces, variance = lcfit.select(scores, fits), naive_selection.noise_variance(curves)
    assert pieces.column("noise_sigma") ** 2 == pytest.approx(variance)
    tables = by_curve(fits), by_curve(pieces), by_curve(pieces.side("weights"))
    for own, chosen, weights in zip(*tables, strict=True):
        errors = np.bincount([row["n_pieces"] - 1 for row in own], [row["sse"] for row in own])
        for name, values in naive_selection.criteria(errors, 200, variance, parameters).items():
            assert chosen[0][f"n_pieces_{name}"] == values.argmin() + 1
            relative = np.exp((values.min() - values) / 2)
            assert [row[name] for row in weights] == pytest.approx(relative / relative.sum())


def test_spaicc_matches_the_reference_and_refits_what_it_merges(study):
    curves, scores, fits, parameters = study
    pieces = lcfit.select(scores, fits, {"select.criterion": "spaicc"})
    variance, merges = naive_selection.noise_variance(curves), 0
    for curve, own, chosen in zip(curves, by_curve(fits), by_curve(pieces), strict=True):
        liberal = [row for row in own if row["n_pieces"] == chosen[0]["n_pieces_aicc"]]
        starts = naive_selection.spaicc_starts(curve, liberal, variance, parameters)
        assert [row["start"] for row in chosen] == starts
        assert [row["end"] + 1 for row in chosen] == [*starts[1:], 201]
        errors = [row["sse"] for row in chosen]
        assert sum(errors) == pytest.approx((naive_selection.residuals(curve, chosen) ** 2).sum())
        if len(starts) < len(liberal):
            merges += 1
            parts = np.split(curve, np.array(starts[1:], int) - 1)
            best = [naive.window_error(part, chosen[0]["model"]) for part in parts]
            assert errors == pytest.approx(best, abs=0.02 * variance)
    assert merges >= 3


@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_pieces_are_those_of_the_criterion_and_the_rest_is_shared(study, criterion):
    _, scores, fits, _ = study
    default = lcfit.select(scores, fits)
    pieces = lcfit.select(scores, fits, {"select.criterion": criterion})
    assert np.array_equal(counts(pieces), counts(default, f"n_pieces_{criterion}"))
    assert np.array_equal(counts(pieces, "p_value"), counts(default, "p_value"))
    for row in rows(pieces):
        assert row["criterion"] == criterion
        if row["piece"] == 1:
            assert row["start_low"] is row["start_high"] is None
        else:
            assert 25 < row["start_low"] <= row["start"] <= row["start_high"] <= 176


def test_a_curve_is_split_exactly_when_its_p_value_is_at_most_alpha():
    made = lcfit.simulate({"simulate": {"curves": 120, "length": 200}})
    clean, fits, default = calibration.analyse(made, {})
    chances = counts(default, "p_value")
    borderline = float(chances[chances < 0.05].max())
    for alpha in (1e-4, borderline, np.nextafter(borderline, 0), 0.05, 0.2, 0.6):
        pieces = lcfit.select(clean, fits, {"select.alpha": float(alpha)})
        split = counts(pieces) > 1
        assert np.array_equal(split, counts(pieces, "p_value") <= alpha)
        assert 0 < split.sum() < len(split)
        assert alpha > 0.2 or np.array_equal(counts(pieces, "p_value"), chances)


@pytest.mark.parametrize("noise", [name for name in calibration.NOISES if "real" not in name])
def test_few_smooth_curves_are_split(noise):
    pieces = simulated(calibration.NOISES[noise] | {"pieces": 1, "length": 250})[2]
    assert np.mean(counts(pieces) > 1) <= 0.07


@pytest.mark.parametrize("noise", ["independent", "AR(1) 0.5", "daily shifts"])
@pytest.mark.parametrize("case", [{"length": 100}, {"length": 250, "alone": True}])
def test_few_are_split_when_short_or_alone(noise, case):
    pieces = simulated(calibration.NOISES[noise] | case | {"pieces": 1})[2]
    assert np.mean(counts(pieces) > 1) <= 0.07


def test_true_pieces_are_found_and_their_starts_covered():
    truth, clean, pieces = simulated({}, curves=600)
    true, found = counts(truth), counts(pieces)
    assert np.mean(found[true > 1] == 1) <= 0.15
    assert np.mean(found != true) < np.mean(counts(pieces, "n_pieces_spaicc") != true)
    assert 0.92 <= calibration.covered(truth, clean, pieces)[0].mean() <= 0.98


def test_starts_are_covered_when_noise_is_finer_than_the_shape_bank():
    settings = {"fit.scale": "raw", "fit.max_pieces": 3}
    study = simulated({"noise_sigma": 0.01, "length": 250, "pieces": 2}, settings=settings)
    inside, widths = calibration.covered(*study)
    assert inside.mean() >= 0.92
    assert np.median(widths) <= 3


def test_a_lone_learners_pieces_are_found():
    truth, _, pieces = simulated({"alone": True}, curves=200)
    assert np.mean(counts(pieces)[counts(truth) > 1] == 1) <= 0.25


def test_the_noise_table_reports_the_autocorrelation():
    pieces = simulated(calibration.NOISES["AR(1) 0.5"] | {"pieces": 1}, curves=50)[2]
    assert rows(pieces.side("noise"))[0]["autocorrelation"] == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("sigma", [0, 0.15, 0.3])
def test_rounding_a_smooth_curve_makes_no_transitions(sigma):
    smooth = [stepped(300)[0] * gain for gain in np.linspace(5, 15, 100)]
    assert np.mean(counts(selected(np.round(noisy(smooth, sigma)))) > 1) <= 0.07


def test_a_few_wild_scores_make_no_transitions():
    curves = np.array(noisy([stepped(300)[0]] * 100))
    curves += 3 * (np.random.default_rng(1).random(curves.shape) < 0.01)
    assert np.mean(counts(selected(curves)) > 1) <= 0.07


def test_noise_sigma_scales_the_papers_criteria_and_not_calibrated():
    curves, tasks = noisy([stepped()[1]] * 4, sigma=0.1), ["a", "a", "b", "b"]
    measured = selected(curves, task=tasks)
    given = selected(curves, {"select.noise_sigma": {"a": 10, "b": 0.1}}, task=tasks)
    assert counts(given, "noise_sigma").tolist() == [10, 10, 0.1, 0.1]
    for name in ("aic", "aicc", "bic", "spaicc"):
        assert counts(given, f"n_pieces_{name}").tolist() == [1, 1, 2, 2]
    shared = ["p_value", "start", "start_low", "start_high"]
    assert given.to_arrow(shared) == measured.to_arrow(shared)
    assert np.array_equal(
        given.side("noise").column("measured_sigma"), measured.side("noise").column("noise_sigma")
    )
    assert set(selected(curves, {"select.noise_sigma": 2}).column("noise_sigma")) == {2}


@pytest.mark.parametrize(
    ("sigmas", "message"), [({"a": 1}, "task 'b'"), ({"a": 1, "b": 1, "c": 1}, "'c', which is not")]
)
def test_noise_sigma_must_name_the_tasks(sigmas, message):
    with pytest.raises(lcfit.InputError, match=message):
        selected(noisy([stepped()[1]] * 2), {"select.noise_sigma": sigmas}, task=["a", "b"])


def test_the_zero_mean_check_is_a_likelihood_ratio_test():
    curves = noisy([np.zeros(60), np.arange(60.0) ** 2 / 10])
    level, bent = rows(selected(curves, task=["a", "b"]).side("noise"))
    for row, curve in zip((level, bent), curves, strict=True):
        differences = np.diff(curve, 2)
        statistic = 58 * np.log(np.mean(differences**2) / differences.var())
        assert row["zero_mean_chi_squared"] == pytest.approx(statistic)
        assert row["zero_mean_p_value"] == pytest.approx(chi2.sf(statistic, 1))
    assert bent["zero_mean_p_value"] < 0.001 < 0.5 < level["zero_mean_p_value"]


def test_results_do_not_depend_on_jobs():
    made = lcfit.simulate({"simulate": {"curves": 700, "tasks": 2, "length": 200}})
    clean, fits, one = calibration.analyse(made, {})
    three = lcfit.select(clean, fits, None, lcfit.Workers(3))
    assert one.to_arrow() == three.to_arrow()
    assert all(one.side(n).to_arrow() == three.side(n).to_arrow() for n in ("noise", "weights"))


@pytest.mark.parametrize("criterion", CRITERIA)
def test_curves_with_nothing_to_explain_get_one_piece(criterion):
    curves = [np.zeros(300), np.full(300, 0.1), np.arange(300.0), 1e6 - 0.1 * np.arange(300)]
    curves += [*noisy([stepped(99, 50)[1], np.ones(49), np.ones(4)]), np.ones(2)]
    pieces = selected(curves, {"select.criterion": criterion}, task=list("abcdefgh"))
    assert pieces.column("n_pieces").tolist() == [1] * 7
    assert pieces.column("p_value").min() > 0.5
    assert np.isfinite(pieces.column("noise_sigma")).all()
    assert [row["task"] for row in rows(pieces.side("skipped"))] == ["h"]


def test_a_study_with_no_fit_gives_an_empty_table():
    pieces = selected([np.ones(2), np.ones(1)])
    assert (len(pieces), len(pieces.side("skipped"))) == (0, 2)


def test_reaching_max_pieces_is_flagged_where_there_was_room_for_more():
    curves = noisy([stepped(200)[0], stepped(200)[1], stepped(140)[1]])
    pieces = selected(curves, {"fit.max_pieces": 2})
    assert counts(pieces).tolist() == [1, 2, 2]
    assert counts(pieces, "at_max_pieces").tolist() == [False, True, False]


def test_the_papers_curves(real_data):
    pieces = calibration.real_study(real_data / "donner_hardy_curves.csv")[2]
    assert pieces.column("noise_sigma")[0] ** 2 == pytest.approx(0.0855, abs=5e-5)
    shares = np.bincount(counts(pieces, "n_pieces_spaicc"))[1:5] / 5
    assert shares == pytest.approx([18, 31, 29, 14], abs=4)
    assert np.mean(counts(pieces) > 1) >= 0.25


def test_a_lone_learners_autocorrelation_is_not_the_priors():
    scores = np.log(np.arange(1, 1501)) + np.random.default_rng(0).normal(0, 0.3, 1500)
    (noise,) = rows(lcfit.fit_curve(scores).table.side("noise"))
    assert noise["autocorrelation"] < 0.05

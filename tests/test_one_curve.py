"""fit_curve, and with it the default criterion on a single hard curve."""

import numpy as np
import pyarrow as pa
import pytest

import lcfit
from tests import naive_selection
from tests.studies import as_scores, noisy, rows, stepped

SCORES = noisy([stepped()[1]])[0]


def test_it_gives_what_the_stages_give():
    settings = {"fit.model": "exponential", "select.criterion": "bic"}
    found, scores = lcfit.fit_curve(SCORES, settings), as_scores([SCORES])
    expected = rows(lcfit.select(scores, lcfit.fit(scores, settings), settings))
    for piece, row in zip(found.pieces, expected, strict=True):
        assert vars(piece).items() <= row.items()
    assert (found.criterion, found.p_value) == ("bic", expected[0]["p_value"])
    assert found.counts["bic"] == found.n_pieces == pa.table(found).num_rows == 2
    assert found.residuals == pytest.approx(naive_selection.residuals(SCORES, expected))
    assert "76-150" in repr(found)


@pytest.mark.parametrize("after", [50, 137, 450])
@pytest.mark.parametrize("sigma", [0, 1e-4, 0.01, 0.1])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e3, 1e6), (-1, 0)])
def test_a_sharp_change_is_found_exactly(after, sigma, scale, shift):
    found = lcfit.fit_curve(scale * noisy([stepped(500, after + 1)[1]], sigma)[0] + shift)
    assert found.transitions == [after + 1]
    assert found.pieces[1].start_low == found.pieces[1].start_high == after + 1
    assert found.p_value < 1e-6


@pytest.mark.parametrize(("length", "window"), [(100, 50), (30, 6)])
def test_a_short_curve_can_be_split(length, window):
    scores = noisy([stepped(length, length // 2 + 1)[1]], sigma=0.03)[0]
    assert lcfit.fit_curve(scores, {"fit.min_window": window}).transitions == [length // 2 + 1]


@pytest.mark.parametrize("levels", [[2, 3], [0, 1, 5]])
def test_exact_steps_are_found(levels):
    """Whole numbers may have been rounded, so a step of 1 could also be a very quick rise."""
    later = lcfit.fit_curve(np.repeat(levels, 80)).pieces[1:]
    assert [piece.start for piece in later] == [81, 161][: len(levels) - 1]
    assert all(
        piece.start - 2 <= piece.start_low <= piece.start_high == piece.start for piece in later
    )


def test_a_step_from_all_wrong_to_all_right_is_found():
    """Its interval is wider, as the last few misses could be bad luck."""
    assert lcfit.fit_curve(np.repeat([0, 1], 80)).transitions == [81]


def test_an_exact_smooth_curve_is_not_split():
    found = lcfit.fit_curve(stepped(400)[0])
    assert found.transitions == []
    assert found.fitted == pytest.approx(stepped(400)[0], abs=1e-4)


def test_missing_scores_keep_their_places():
    gaps = np.isin(np.arange(150), [3, 40, 100])
    holed = np.where(gaps, np.nan, SCORES)
    for scores in (holed, np.ma.array(SCORES, mask=gaps), np.where(gaps, None, SCORES).tolist()):
        found = lcfit.fit_curve(scores)
        assert (found.pieces[1].start, found.pieces[1].first_trial) == (74, 76)
        assert np.array_equal(np.isnan(found.fitted), gaps)


def test_trials_can_be_the_time():
    trials = np.cumsum(np.arange(1, 41))
    scores = 5 - 4 * (trials + 2.0) ** -0.4
    found = lcfit.fit_curve(scores, {"fit.time": "trial"}, trials=trials)
    assert (found.pieces[0].u, found.pieces[0].c) == pytest.approx((5, -0.4), abs=1e-3)
    assert found.fitted == pytest.approx(scores, abs=1e-4)


@pytest.mark.parametrize(
    ("scores", "trials", "message"),
    [
        ([], None, "no scores"),
        ([1, 2], None, "fewer than the 4"),
        ([1, np.inf, 3, 4, 5], None, "finite"),
        (["a"], None, "numbers"),
        (np.ones((3, 9)), None, "one dimension"),
        (range(5), range(4), "5 scores but 4 trials"),
        (range(4), [1, 3, 2, 4], "must increase"),
    ],
)
def test_bad_input_is_named(scores, trials, message):
    with pytest.raises(lcfit.InputError, match=message):
        lcfit.fit_curve(scores, trials=trials)


@pytest.mark.parametrize("kind", [complex, "timedelta64[ms]"])
def test_values_that_are_not_plain_numbers_are_refused(kind):
    with pytest.raises(lcfit.InputError, match="array of numbers"):
        lcfit.fit_curve(np.arange(20).astype(kind))


def test_scores_whose_squares_vanish_are_never_fitted_raw():
    assert lcfit.fit_curve(SCORES * 1e-90).transitions == lcfit.fit_curve(SCORES).transitions
    tiny = as_scores([SCORES * 1e-200])
    for refused in (lambda: lcfit.fit_curve(SCORES * 1e-200), lambda: lcfit.fit(tiny)):
        with pytest.raises(lcfit.InputError, match="too small"):
            refused()
    assert lcfit.fit(lcfit.normalize(tiny)).column("sse").min() > 0

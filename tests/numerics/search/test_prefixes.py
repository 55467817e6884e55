import numpy as np
import pytest

from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.optimum import most_pieces, search
from lcfit.numerics.search.prefixes import last_pieces, prefix_fits
from tests import naive
from tests.studies import noisy, stepped

WINDOW, MOST = 10, 4


def fits_of(series, model, lengths):
    """The fits of these prefixes of the first curve."""
    lasts, lengths = last_pieces(series, model, WINDOW, MOST), np.asarray(lengths)
    return prefix_fits(lasts, 0 * lengths, lengths, most_pieces(lengths, model, WINDOW, MOST))


def totals(pieces):
    return np.add.reduceat(pieces["sse"], np.flatnonzero(pieces["piece"] == 1))


def check_errors(pieces, series):
    """Each piece's `sse` is what its parameters leave, so a total below a reference's is real."""
    clock = np.arange(len(series.values)) if series.times is None else series.times
    for piece in pieces:
        window = slice(piece["start"], piece["stop"])
        fitted = naive.curve(piece, clock[window] - clock[window][0] + 1.0)
        assert piece["sse"] == pytest.approx(np.sum((series.values[window] - fitted) ** 2))
    later = pieces["piece"][1:] > 1
    assert np.array_equal(pieces["start"][1:], pieces["stop"][:-1] * later)
    assert (pieces["stop"] - pieces["start"]).min() >= WINDOW


def curve(length=60, sigma=0.2, uneven=False):
    (scores,) = noisy([stepped(length, length // 2)[1]], sigma)
    times = np.cumsum(np.random.default_rng(1).integers(1, 5, length)).astype(float)
    return Ragged(scores, np.array([0, length]), times if uneven else None)


@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize("model", MODELS)
def test_prefixes_reach_the_optimum_of_a_dense_grid(model, uneven):
    series = curve(uneven=uneven)
    for length in (10, 27, 60):
        times = series.times[:length] if uneven else None
        expected = naive.best_errors(series.values[:length], model, WINDOW, MOST, times)
        found = fits_of(series, MODELS[model], [length])
        check_errors(found, series)
        assert found["stop"][-1] == length and np.all(totals(found) <= expected * (1 + 1e-4))


@pytest.mark.parametrize("sigma", [0.3, 0.01])
def test_every_prefix_is_fitted_as_if_it_were_the_whole_curve(sigma):
    series, model = curve(150, sigma), MODELS["power4"]
    lengths = np.arange(WINDOW, 151)
    found = fits_of(series, model, lengths)
    expected = search(Ragged.of(series.values[:n] for n in lengths), model, WINDOW, MOST)
    for name in ("curve", "n_pieces", "piece"):
        assert np.array_equal(found[name], expected[name])
    check_errors(found, series)
    last = found[found["piece"] == found["n_pieces"]]
    assert np.array_equal(last["stop"], lengths[last["curve"]])
    # Two banks can lead a window to different local optima that are all but equal.
    assert np.all(totals(found) <= totals(expected) + 0.02 * sigma**2)
    assert np.mean(found["start"] == expected["start"]) > 0.99


@pytest.mark.parametrize("later", [0.0, -3.0, 1e-30, 1e90])
@pytest.mark.parametrize("constant_opening", [False, True])
def test_later_scores_change_no_bit_of_a_prefix(later, constant_opening):
    scores = curve().values
    if constant_opening:
        scores[:25] = 0.1
    for seen in (20, 41):
        changed = np.r_[scores[:seen], later * np.arange(len(scores) - seen)]
        before, after = (
            last_pieces(Ragged.of([values]), MODELS["power4"], WINDOW, MOST)
            for values in (scores, changed)
        )
        assert np.array_equal(before[:seen], after[:seen])
        assert not np.array_equal(before[seen], after[seen])


@pytest.mark.parametrize("unit", [1e-40, 1e40])
def test_units_do_not_move_transitions(unit):
    series, model = curve(), MODELS["power4"]
    scaled = Ragged(series.values * unit, series.offsets)
    found, expected = (fits_of(one, model, [35, 60]) for one in (scaled, series))
    assert np.array_equal(found["start"], expected["start"])

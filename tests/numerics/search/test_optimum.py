"""The search against slow references, and on hard curves."""

import numba
import numpy as np
import pytest

from lcfit.numerics import elementary
from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.bank import even_bank, uneven_bank
from lcfit.numerics.search.optimum import search
from lcfit.numerics.search.rows import scan_row
from lcfit.numerics.search.windows import fit_windows
from tests import naive

POWER4 = MODELS["power4"]


def learning(length, noise, seed, change=None):
    """A power law, and after `change` scores a second one."""
    time = np.arange(1.0, length + 1)
    scores = 2 - 3 * (time + 3) ** -0.5
    if change:
        scores[change:] = 3.5 - 1.2 * (time[: length - change] + 2) ** -0.4
    return scores + noise * np.random.default_rng(seed).standard_normal(length)


def errors(pieces):
    return np.bincount(pieces["n_pieces"] - 1, pieces["sse"])


def check_consistent(scores, pieces, min_window, time=None):
    """Pieces tile the curve, and each `sse` is that of the stored parameters."""
    time = np.arange(len(scores)) if time is None else time
    for count in np.unique(pieces["n_pieces"]):
        fit = pieces[pieces["n_pieces"] == count]
        assert [*fit["start"], len(scores)] == [0, *fit["stop"]]
        assert count == 1 or (fit["stop"] - fit["start"]).min() >= min_window
    for piece in pieces:
        window = slice(piece["start"], piece["stop"])
        fitted = naive.curve(piece, time[window] - time[window][0] + 1.0)
        slack = 1e-9 * len(fitted) * (scores.var() + 1e-9 * np.abs(scores).max() ** 2)
        assert piece["sse"] == pytest.approx(((scores[window] - fitted) ** 2).sum(), 1e-5, slack)


def test_real_curves_reach_the_optimum(real_curves):
    excess = []
    for scores in real_curves[::100]:
        pieces = search(Ragged.of([scores]), POWER4, 50, 10)
        check_consistent(scores, pieces, 50)
        excess.append((errors(pieces) - naive.best_errors(scores, "power4", 50, 10)) / 0.0855)
    assert np.maximum(excess, 0).mean() <= 0.02
    assert np.quantile(excess, 0.99) <= 0.3


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("uneven", [False, True])
@pytest.mark.parametrize("noise", [0.3, 0.02])
def test_every_model_reaches_the_optimum(model, uneven, noise):
    scores = learning(90, noise, seed=1, change=41)
    time = np.cumsum(np.random.default_rng(2).integers(1, 9, 90)).astype(float) if uneven else None
    pieces = search(Ragged(scores, np.array([0, 90]), time), MODELS[model], 20, 4)
    check_consistent(scores, pieces, 20, time)
    reference = naive.best_errors(scores, model, 20, 4, time)
    assert np.all(errors(pieces) <= reference + 0.05 * noise**2)


@pytest.mark.parametrize(("length", "unit"), [(560, 1.0), (120, 0.37)])
def test_uneven_time_that_is_long_or_fractional(length, unit):
    scores = learning(length, 0.1, seed=7, change=length // 3)
    time = unit * np.cumsum(np.random.default_rng(8).integers(1, 4, length))
    pieces = search(Ragged(scores, np.array([0, length]), time), MODELS["power3"], 30, 4)
    check_consistent(scores, pieces, 30, time)
    reference = naive.best_errors(scores, "power3", 30, 4, time)
    assert np.all(errors(pieces) <= reference + 0.05 * 0.1**2)


@pytest.mark.parametrize("uneven", [False, True])
def test_a_scan_stays_accurate_over_a_long_window(uneven):
    length = 30_000
    time = np.cumsum(np.random.default_rng(9).integers(1, 2 + uneven, length)).astype(float)
    bank = uneven_bank(POWER4, 50, time[-1], length) if uneven else even_bank(POWER4, 50, length)
    scores, last = learning(length, 0.01, seed=9), np.empty((2, len(bank.slack)))
    scan = numba.njit(lambda *arguments: scan_row(*arguments))
    scan(bank, scores, time, np.array([length]), np.empty(1), np.empty(1), None, last)
    power, delay, _ = bank.shapes[:, :, None]
    shapes = (1 + (time - time[0]) / (1 + delay)) ** power
    centred = shapes - shapes.mean(axis=1, keepdims=True)
    norms = np.linalg.norm(centred, axis=1)
    assert last[0] == pytest.approx(centred @ scores / norms, rel=1e-4)
    assert last[1] == pytest.approx(shapes.mean(axis=1) / norms, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize("model", MODELS)
def test_one_window_with_a_floor(model):
    random = np.random.default_rng(3)
    for _ in range(6):
        time = np.arange(1.0, random.integers(8, 80))
        scores = 3 * np.exp(-random.uniform(0.005, 0.2) * time) + random.normal(0, 0.1, len(time))
        window = np.array([0]), np.array([0]), np.array([len(time)])
        pieces = fit_windows(Ragged.of([scores]), MODELS[model], *window, floor=0.0)
        check_consistent(scores, pieces, 0)
        assert pieces["u"] >= 0
        assert pieces["sse"] <= naive.window_error(scores, model, floor=0.0) + 1e-4


def test_apex_finds_the_deeper_of_its_two_valleys():
    random, time = np.random.default_rng(6), np.arange(1.0, 81)
    for _ in range(30):
        scores = -((time + random.uniform(0, 12)) ** -random.uniform(0.05, 1.3))
        scores += random.normal(0, 0.003, len(time))
        found = search(Ragged.of([scores]), MODELS["apex"], 50, 1)["sse"]
        assert found <= naive.window_error(scores, "apex") + 0.05 * 0.003**2


@pytest.mark.parametrize("change", [50, 137, 450])
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1000, 1e6)])
@pytest.mark.parametrize("noise", [1e-3, 0])
def test_a_sharp_change_is_found_exactly(change, scale, shift, noise):
    scores = learning(500, noise, seed=change, change=change) * scale + shift
    pieces = search(Ragged.of([scores]), POWER4, 50, 10)
    check_consistent(scores, pieces, 50)
    assert pieces["start"][pieces["n_pieces"] == 2].tolist() == [0, change]
    assert errors(pieces)[1] <= 600 * (scale * (noise + 1e-7)) ** 2


def test_a_kink_with_no_jump_is_found():
    time = np.arange(1.0, 301)
    scores = 1 - (time + 1) ** -0.5
    scores[137:] = scores[136] + 0.5 * (5**-0.5 - (time[:163] + 5) ** -0.5)
    pieces = search(Ragged.of([scores]), POWER4, 50, 2)
    assert pieces["start"][-1] in (136, 137)  # the score at the kink lies on both pieces
    assert errors(pieces)[1] < 1e-12


TIME = np.arange(1.0, 201)
HARD = {
    "constant": (np.full(200, 7.25), 0),
    "zero": (np.zeros(200), 0),
    "straight": (TIME, 1e-5),
    "falling": (5 + 3 * (TIME + 2) ** -0.7, 1e-10),
    "ceiling": (np.minimum(TIME, 30), 0.1),
    "tiny": (1e-30 * (1 - TIME**-0.5), 1e-6),
    "huge": (1e90 * (1 - TIME**-0.5), 1e-6),
    "spike": (np.r_[1e6, np.zeros(199)], 1e-9),
}


@pytest.mark.parametrize("name", HARD)
def test_hard_curves_fit(name):
    scores, unexplained = HARD[name]
    for model in MODELS.values():
        pieces = search(Ragged.of([scores]), model, 50, 10)
        assert all(np.isfinite(pieces[field]).all() for field in ("u", "a", "c", "d", "r", "sse"))
        check_consistent(scores, pieces, 50)
    one = search(Ragged.of([scores]), POWER4, 50, 1)
    assert one["sse"] <= unexplained * 200 * scores.var()


def test_an_asymptote_is_identified_only_where_the_curve_levels_off():
    levelling, straight = learning(500, 0.01, 0), np.linspace(0, 1, 500)
    pieces = search(Ragged.of([levelling, straight, np.log(np.arange(5, 505))]), POWER4, 50, 1)
    assert pieces["asymptote_identified"].tolist() == [True, False, False]
    assert pieces["u"][0] == pytest.approx(2, abs=0.02)


def test_lengths_decide_the_most_pieces():
    lengths = [0, 1, 2, 3, 4, 49, 50, 99, 100]
    pieces = search(Ragged.of([learning(n, 0.3, n) for n in lengths]), POWER4, 50, 10)
    most = [pieces["n_pieces"][pieces["curve"] == at].max(initial=0) for at in range(len(lengths))]
    assert most == [0, 0, 0, 0, 1, 1, 1, 1, 2]


def test_a_curve_too_long_to_keep_its_window_costs():
    scores = learning(4000, 0.05, seed=4, change=2718)
    pieces = search(Ragged.of([scores]), POWER4, 50, 3)
    check_consistent(scores, pieces, 50)
    assert pieces["start"][pieces["n_pieces"] == 2].tolist() == [0, 2718]


def test_many_short_pieces():
    scores = learning(150, 0.3, seed=5)
    pieces = search(Ragged.of([scores]), MODELS["power3"], 6, 20)
    check_consistent(scores, pieces, 6)
    assert np.all(errors(pieces) <= naive.best_errors(scores, "power3", 6, 20) + 0.3 * 0.09)


def test_a_fit_does_not_depend_on_its_companions():
    curves = [learning(length, 0.3, length, length // 2) for length in (120, 30, 700, 260)]
    together = search(Ragged.of(curves), POWER4, 50, 10)
    for index, scores in enumerate(curves):
        alone = search(Ragged.of([scores]), POWER4, 50, 10)
        alone["curve"] = index
        assert np.array_equal(alone, together[together["curve"] == index])


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("length", [20, 200])
def test_what_is_not_finite_never_reaches_a_kernel(bad, length):
    with pytest.raises(ValueError, match="finite"):
        search(Ragged.of([np.r_[np.ones(length), bad]]), POWER4, 50, 10)


def test_exp_and_log():
    exp, log = numba.njit(elementary.exp), numba.njit(elementary.log)
    for value in np.geomspace(1e-12, 299, 200):
        assert exp(-value) == pytest.approx(np.exp(-value), rel=1e-13, abs=0)
        assert log(1 + value) == pytest.approx(np.log(1 + value), rel=1e-14, abs=0)

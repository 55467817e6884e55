"""The filter against brute force, and its invariants."""

import numpy as np
import pytest

from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.selection import priors, wander
from lcfit.numerics.selection.batch import Batch
from lcfit.numerics.selection.filtering import FIRST, LATER
from lcfit.numerics.selection.null import p_values
from lcfit.numerics.selection.places import at_peaks, reach_out
from lcfit.numerics.selection.shapes import bank
from tests import naive_learners
from tests.studies import noisy, stepped


def batch_of(curves, window, model="power4", times=None):
    series = Ragged.of(curves)
    series = Ragged(series.values, series.offsets, times)
    none = Ragged(np.empty(0), np.zeros(len(series) + 1, int))
    return Batch(series, none, np.ones(len(series)), MODELS[model], window)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("length", "window", "memory", "uneven"),
    [(21, 6, 0, False), (24, 7, 0.7, True), (78, 27, 0.5, False)],
)
def test_the_filter_matches_enumeration(model, length, window, memory, uneven):
    random = np.random.default_rng([length, len(model)])
    scores = random.normal(0, 0.3, length) + np.log(np.arange(length) + 5.0) / 4
    scores[length // 2 :] += random.choice([-0.6, 0.6])
    scores[:5] = np.sort(scores[:5])  # so that none of the opening scores is doubted
    scores[-3] += 1.5  # a wild one
    times = np.cumsum(random.integers(1, 4, length) if uneven else np.ones(length)).astype(float)
    batch = batch_of([scores], window, model, times if uneven else None)
    batch.arrays.excess[:] = 1
    kind = np.argmin(abs(wander.MEMORY - memory) + abs(wander.SHARE - 0.3))
    learners = batch.learners(batch.noise_of(np.array([kind]), np.array([0.3])), priors.DEFAULT)
    one, several, counts, chances = naive_learners.posterior(
        scores, times, window, learners[0], bank(MODELS[model])
    )
    found = batch.filtered(learners, most=length // window)
    # A t density stands in for the Gaussian in both alike, so their ratio is the closer.
    assert found.evidence[0, FIRST] == pytest.approx(one, abs=0.02 * length)
    assert found.evidence[0, LATER] - found.evidence[0, FIRST] == pytest.approx(
        several - one, abs=0.6
    )
    placed = batch.placed(learners, most=length // window)
    assert found.counts[0, : len(counts)] == pytest.approx(counts, abs=0.03)
    assert placed.counts[0, : len(counts)] == pytest.approx(counts, abs=0.03)
    assert placed.chances.cumsum() == pytest.approx(chances.cumsum(), abs=0.07)


@pytest.mark.parametrize("seed", range(4))
def test_the_posterior_is_coherent(seed):
    random = np.random.default_rng(seed)
    window = int(random.integers(6, 40))
    lengths = random.integers(2 * window, 12 * window, 12)
    batch = batch_of(
        [random.normal(size=n).cumsum() / 5 + random.normal(size=n) for n in lengths], window
    )
    learners = batch.learners(batch.noise_of(np.zeros(12, int)), priors.DEFAULT)
    found = batch.placed(learners, most=12)
    assert found.counts.sum(axis=1) == pytest.approx(1)
    for curve, (counts, starts) in enumerate(zip(found.counts, found.starts, strict=True)):
        chances = Ragged(found.chances, batch.series.offsets).curve(curve)
        assert chances.sum() == pytest.approx(counts @ np.arange(13))
        assert not chances[:window].any() and not chances[len(chances) - window + 1 :].any()
        median, low, high = starts[: counts.argmax()].T
        assert np.diff([0, *median, len(chances)]).min() >= window
        assert np.all((low <= median) & (median <= high))


def test_merging_loses_little_on_a_long_curve():
    batch = batch_of(noisy([stepped(5000, 3000, 0.2)[1] / 3] * 5, 0.3), 50)
    learners = batch.learners(batch.noise_of(np.zeros(5, int)), priors.DEFAULT)
    fine = batch.filtered(learners, slots=32).evidence
    for most in (0, 4):  # slots are merged by age alone, or by their mass too
        assert batch.filtered(learners, most).evidence == pytest.approx(fine, abs=0.5)


def test_counts_do_not_depend_on_how_many_are_counted():
    random = np.random.default_rng(0)
    batch = batch_of([np.arange(400) // 20 % 2 * 4 + random.normal(size=400) / 2], 15)
    learners = batch.learners(batch.noise_of(np.zeros(1, int)))
    whole = batch.placed(learners, 40)
    assert whole.counts.argmax() == 19
    assert whole.starts[0, :19, 0] == pytest.approx(np.arange(20, 400, 20), abs=1)
    for most in (3, 15, 16, 17, 19, 31, 32):
        found = batch.placed(learners, most)
        expected = np.r_[whole.counts[0, :most], whole.counts[0, most:].sum()]
        assert found.counts[0] == pytest.approx(expected)
        assert found.chances == pytest.approx(whole.chances)


@pytest.mark.parametrize("window", [6, 37, 5000])
@pytest.mark.parametrize("windows", [2, 7, 4000])
def test_p_values_fall_with_the_statistic(window, windows):
    found = np.r_[-np.inf, np.linspace(-8, 60, 200), 1e9]
    chances = p_values(found, "power4", window, np.full(202, windows), np.full(202, 1.7))
    assert chances[0] == 1
    assert 0 < chances[-1] < 1e-100
    assert np.all(np.diff(chances) <= 0)


@pytest.mark.parametrize(
    ("peak", "height", "high", "window", "expected"),
    [
        (22, 3, 25, 5, 22),
        (18, 3, 25, 5, 18),
        (22, 1.5, 25, 5, 20),  # not clear
        (24, 3, 25, 5, 20),  # too far
        (22, 3, 21, 5, 20),  # outside the interval
        (22, 3, 25, 19, 20),  # no room
    ],
)
def test_a_start_moves_to_a_clear_peak_nearby(peak, height, high, window, expected):
    chances = np.ones((2, 40))
    chances[1, peak] = height
    starts = np.array([[20, 15, high]])
    assert at_peaks(starts, np.array([1, 2]), Ragged.of(chances), window).tolist() == [expected]


@pytest.mark.parametrize(
    ("unbound", "expected"),
    [
        ([], [100, 110]),
        ([[70, 69, 71]], [69, 110]),
        ([[60, 60, 60], [125, 124, 127]], [100, 127]),
        ([[70, 69, 71], [112, 110, 115]], [100, 110]),  # a change in its own right
        ([[40, 10, 95], [140, 130, 145]], [100, 145]),  # a vague start is not near
        ([[20, 19, 21]], [100, 110]),  # no window pushed it so far
    ],
)
def test_only_a_stand_in_has_its_interval_stretched(unbound, expected):
    starts = np.array([[105, 100, 110]])
    reach_out(starts, np.array([[*unbound, [0, 0, 0]]]), 50)
    assert starts.tolist() == [[105, *expected]]

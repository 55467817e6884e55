import numpy as np
import pytest

from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.simulation import draw_pieces
from lcfit.numerics.stats.leads import centred_excess, trials_to_surpass
from tests import naive_transitions as naive


@pytest.mark.parametrize("model", ["power4", "exponential"])
def test_trials_to_surpass_is_the_first_lag_with_a_lead(model):
    random = np.random.default_rng(0)
    pieces = draw_pieces(random, np.full(80, 2), 200, 20, MODELS[model])
    old, new = pieces[::2], pieces[1::2].copy()
    new["u"] -= random.uniform(-0.1, 0.9, len(new))
    sign = np.where(np.arange(len(old)) % 8, 1, -1)
    found = trials_to_surpass(old, new, old["stop"], sign)
    expected = [
        naive.first_lead(*case, 1500) for case in zip(old, new, old["stop"], sign, strict=True)
    ]
    assert [lag if 0 <= lag < 1500 else None for lag in found] == expected
    assert {-1, 0} < set(found)
    assert found.max() > 128  # past the lags that are all tried


def test_centred_excess_matches_its_twin_on_ragged_curves():
    random = np.random.default_rng(1)
    pieces = draw_pieces(random, random.integers(1, 4, 12), 60, 8, MODELS["power4"])
    last = pieces["piece"] == pieces["n_pieces"]
    pieces["stop"][last] += random.integers(0, 30, 12, np.int32)
    curves = [random.normal(size=length) for length in pieces["stop"][last]]
    series, later = Ragged.of(curves), np.flatnonzero(pieces["piece"] > 1)
    origins = series.offsets[pieces["curve"]]
    totals, counts = centred_excess(series.values, origins, pieces, [later, later[:0]], 8)

    starts = [pieces["start"][later][pieces["curve"][later] == curve] for curve in range(12)]
    expected = naive.excess_windows(curves, starts, 8)
    assert counts.tolist() == [len(expected), 0]
    np.testing.assert_allclose(totals, [expected.sum(axis=0), np.zeros(16)], atol=1e-12)

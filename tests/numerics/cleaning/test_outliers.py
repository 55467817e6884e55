import numpy as np
import pytest

from lcfit.numerics.cleaning.outliers import OutlierModel, outlier_probabilities
from lcfit.numerics.ragged import Ragged
from tests import naive


@pytest.mark.parametrize("seed", range(20))
def test_posteriors_match_enumeration(seed):
    random = np.random.default_rng(seed)
    model = OutlierModel(
        prior=random.uniform(0.01, 0.4),
        mean=-1.5,
        variance=random.uniform(0.5, 2),
        walk_variance=random.uniform(0.05, 1),
        protect_first=seed % 4,
    )
    curves = [
        random.normal(0.5, 0.4, length) - 2.5 * (random.random(length) < 0.35)
        for length in (1, 3, 10)
    ]
    series = Ragged.of(curves)
    expected = np.concatenate([naive.outlier_posteriors(scores, *model) for scores in curves])
    found = outlier_probabilities(series.values, series.offsets, model)
    assert found == pytest.approx(expected, abs=1e-8)


def test_a_run_of_outliers_in_a_long_curve():
    scores = np.random.default_rng(0).normal(1.5, 0.1, 20_000)
    scores[9000:9004] = [-1.0, -2.5, -0.8, -2.2]
    model = OutlierModel(0.05, -1.5, 1.0, 0.25, 5)
    found = outlier_probabilities(scores, np.array([0, len(scores)]), model)
    assert np.flatnonzero(found > 0.25).tolist() == [9000, 9001, 9002, 9003]

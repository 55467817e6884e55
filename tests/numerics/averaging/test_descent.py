"""The bounded descent against scipy's."""

import numpy as np
import pytest
from scipy import optimize

from lcfit.numerics.averaging.descent import descend


@pytest.mark.parametrize("seed", range(10))
def test_it_finds_the_lowest_point_within_the_bounds(seed):
    rng = np.random.default_rng(seed)
    mixing, centre = rng.normal(size=(5, 8)), rng.normal(size=5)
    bounds, start = np.outer([-1.0, 1.0], np.ones(5)), np.zeros(5)

    def function(points):
        return np.sqrt(1 + ((points - centre) @ mixing) ** 2).sum(axis=-1)

    point, value = descend(function, start, bounds, np.eye(5), 1e-9)
    expected = optimize.minimize(function, start, bounds=bounds.T, tol=1e-13)
    assert value == pytest.approx(expected.fun, abs=1e-6)
    assert point == pytest.approx(expected.x, abs=1e-3)

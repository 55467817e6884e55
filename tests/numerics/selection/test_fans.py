"""The walk to each quantile, against sorting."""

import numpy as np
import pytest

from lcfit.numerics.selection.fans import fans


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("curves", [1, 30])
def test_fans_are_those_of_sorted_paths(curves, side):
    random, ranks = np.random.default_rng(curves), np.array([500, 25, 975, 0, 1000])
    normal = random.normal(size=1001)
    later = (random.normal(1, 5, (20, 1001)) * (random.random((20, 1001)) < 0.02)).cumsum(axis=0)
    spread, size = random.exponential(size=(curves, 20)), random.normal(size=curves)
    goal = random.normal(size=spread.shape)
    spread[1::3], size[1::4], goal[1::12] = 0, 0, 0  # so that many paths tie, or all
    paths = spread[..., None] * normal + size[:, None, None] * later

    found, reached = fans(spread, normal, size, later, ranks, goal, side)
    np.testing.assert_allclose(found, np.sort(paths)[..., ranks], rtol=1e-6, atol=1e-6)
    there = np.logical_or.accumulate(side * (paths - goal[..., None]) >= 0, axis=1)
    np.testing.assert_array_equal(reached, there.mean(axis=2))

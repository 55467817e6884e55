"""Under `fit.time: trial`, `average` and `pool` ignore the unit and origin of the trial column."""

import numpy as np
import pyarrow as pa
import pytest

import lcfit
from tests.naive_averaging import scores_table

SETTINGS = {"input.better": "lower", "fit.time": "trial"}
SCHEDULES = {
    "sparse": np.unique(np.geomspace(1, 500, 40).round()),
    "gaps": np.flatnonzero(np.random.default_rng(0).random(200) < 0.8) + 1.0,
}

pytestmark = [
    pytest.mark.parametrize("schedule", SCHEDULES),
    pytest.mark.parametrize(("unit", "origin"), [(1 / 24, 45_000), (1000, -7), (1, 1e6)]),
]


def study(schedule, unit=1, origin=0):
    trials, rng = SCHEDULES[schedule], np.random.default_rng(1)
    curves = 1 + rng.uniform(1, 3, (8, 1)) * trials ** -rng.uniform(0.3, 0.6, (8, 1))
    scores = scores_table(curves + rng.normal(0, 0.03, curves.shape))
    return scores.append_column("trial", pa.array(np.tile(trials * unit + origin, 8)))


def test_average(schedule, unit, origin):
    plain = lcfit.average(study(schedule), SETTINGS)
    other = lcfit.average(study(schedule, unit, origin), SETTINGS)
    for side in ("fits", "summary", "linearity", "skipped"):
        assert other.side(side).to_arrow().to_pylist() == plain.side(side).to_arrow().to_pylist()


def test_pool(schedule, unit, origin):
    plain = lcfit.pool(study(schedule), SETTINGS)
    other = lcfit.pool(study(schedule, unit, origin), SETTINGS)
    for name, size in {"initial": 1, "final": 1, "half_time": unit, "rate": 1 / unit}.items():
        assert other.column(name) == pytest.approx(plain.column(name) * size, rel=1e-4), name

"""What is drawn of single curves."""

import numpy as np
import pytest

import lcfit
from benchmarks.band_coverage import coverage
from lcfit.findings.inputs import sort_inputs
from lcfit.findings.traces import CHANCE_BINS, traces
from tests.studies import as_scores, noisy, stepped


def drawn(scores, settings=None):
    clean = lcfit.clean(lcfit.normalize(scores, settings))
    pieces = lcfit.select(clean, lcfit.fit(clean, settings))
    study = sort_inputs([clean, pieces], None, lcfit.Workers(1)).study
    return list(traces(study, np.arange(len(study.curves))))


@pytest.mark.parametrize(
    "case",
    [{}, {"memory": 0.6}, {"changing": True}, {"kind": "binary", "length": 500}, {"length": 40}],
    ids=str,
)
def test_the_band_holds_the_true_level(case):
    assert 0.91 < coverage(**{"curves": 150, "length": 200} | case).mean() < 0.99


def test_a_long_curve_is_block_means_in_its_own_units():
    times = np.exp(-noisy([stepped(3000, 1234)[1]], 0.2)[0])
    (trace,) = drawn(as_scores([times]), {"input.better": "lower", "fit.scale": "log"})
    trial, value = trace.scores
    assert (trace.block, len(trial)) == (20, pytest.approx(150, abs=5))
    assert value == pytest.approx(np.exp(-stepped(3000, 1234)[1])[trial.astype(int) - 1], rel=0.25)
    assert trace.starts[0, 0] == pytest.approx(1234, abs=2)
    assert trace.chances.argmax() == CHANCE_BINS * 1234 // 3000


def test_breaks_are_marked_and_the_level_leaves_warm_ups_out():
    level, since = stepped(200)[0], np.arange(200) % 25
    curves = noisy([level - 0.5 * np.exp(-since / 2) * (np.arange(200) >= 25)] * 8)
    scores = as_scores(curves, session=np.tile(np.arange(200) // 25, 8), run=np.tile(since, 8))
    trace = drawn(scores.drop_columns("trial"), {"input.trial": ["session", "run"]})[0]
    assert trace.breaks.tolist() == list(range(26, 200, 25))
    assert np.interp(101, *trace.levels[0][:2]) == pytest.approx(level[100], abs=0.05)
    assert np.interp(101, *trace.expected) == pytest.approx(level[100] - 0.5, abs=0.15)


def test_a_far_outlier_does_not_flatten_the_curve():
    curves = noisy([stepped()[0]] * 4)
    curves[0][60] = -100
    trace = drawn(as_scores(curves))[0]
    assert -100 in trace.outliers[1]
    assert trace.limits[0] > -1

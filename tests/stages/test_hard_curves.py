"""Curves that anyone can read by eye, from raw scores with default settings."""

import numpy as np
import pyarrow.csv
import pytest

import lcfit
from tests.studies import as_scores, noisy, rows, stepped

TIME = np.arange(300)


def analysed(scores, settings=None):
    settings = {"input.better": "higher"} | (settings or {})
    clean = lcfit.clean(lcfit.normalize(scores, settings), settings)
    return clean, lcfit.select(clean, lcfit.fit(clean, settings), settings)


def starts(curves, settings=None, alone=False):
    """For each curve, the first trials of its later pieces."""
    tasks = {"task": [f"t{at:03}" for at in range(len(curves))]} if alone else {}
    pieces = analysed(as_scores(list(curves), **tasks), settings)[1]
    return [
        own[1:].tolist()
        for own in np.split(pieces.column("first_trial"), pieces.curves.offsets[1:-1])
    ]


def test_a_phase_shorter_than_the_window_is_never_smooth():
    adapting = np.where(TIME < 80, 0, 40 * -np.expm1(-(TIME - 79) / 7))
    reversal = np.where(
        TIME < 200, adapting, np.where(TIME < 220, 90 * np.exp(-(TIME - 199) / 7) - 50, 5)
    )
    curves = noisy([reversal] * 3 + [30.0 * (abs(TIME - 150) < 8)] * 3, sigma=2)
    assert all(starts(curves, alone=True))
    for found in starts(curves[:3], {"fit.min_window": 15}):
        assert found == pytest.approx([81, 201, 221], abs=1)


@pytest.mark.parametrize("onset", [25, 100])
def test_an_interval_reaches_a_change_that_the_window_keeps_its_piece_from(onset):
    curves = noisy([30.0 * (np.arange(1, 121) >= onset)] * 6, sigma=2)
    pieces = analysed(as_scores(curves))[1]
    later = [row for row in rows(pieces) if row["piece"] > 1]
    assert len(later) == 6
    assert all(row["trial_low"] <= onset <= row["trial_high"] for row in later)


def test_a_step_that_overshoots_is_dated_by_its_start():
    level = np.where(TIME < 120, 0.0, 15.0)
    level[121:125] = 45, 70, 55, 40
    assert starts(noisy([level] * 4, sigma=1.5)) == [[121]] * 4


@pytest.mark.parametrize("size", [-1000, -15, -6, 6, 15, 1000])
def test_one_wild_score_makes_moves_and_hides_nothing(size):
    """At the transition itself, the score that would date it is lost or has a rival."""
    for level, expected in zip(stepped(160, 81, 1.5), ([], [81]), strict=True):
        curves = noisy([level], 0.1, seed=5)[0] + 0.1 * size * np.eye(160)
        for at, found in enumerate(starts(curves, alone=True), 1):
            assert found == pytest.approx(expected, abs=3 * (abs(at - 81) <= 2)), at


def test_a_lapse_that_ranks_hide_is_removed():
    """It is the slowest of all, but so are the same learner's first trials."""
    levels = [own * (1 + 2 * (TIME + 1.0) ** -0.5) for own in (300, 400, 500, 900)]
    times = np.array(levels) * np.random.default_rng(0).lognormal(0, 0.05, (4, 300))
    lapsed = times.copy()
    lapsed[3, 8], lapsed[3, 200:202] = 60_000, 60_000
    clean, pieces = analysed(as_scores(list(lapsed)), {"input.better": "lower"})
    assert not clean.column("kept")[lapsed.ravel() == 60_000].any()
    plain = analysed(as_scores(list(times)), {"input.better": "lower"})[1]
    assert pieces.column("noise_sigma") == pytest.approx(plain.column("noise_sigma"), rel=0.02)
    assert pieces.column("end_raw") == pytest.approx([own[-1] for own in levels], rel=0.02)


def test_cleaning_leaves_a_drop_that_is_over_in_three_scores():
    places = [60, 111, 190, 250]
    first, later = (lambda t: 2 - 2 * t**-0.5), (lambda t: 3.2 - 2.2 * t.clip(min=1) ** -0.6)
    curves = [np.where(at > TIME + 1, first(TIME + 1.0), later(TIME + 2.0 - at)) for at in places]
    assert starts(noisy(curves, 0.02)) == [[at] for at in places]


@pytest.mark.parametrize("outlier", [20, 80, 99])
def test_an_outlier_costs_a_curve_of_two_windows_nothing(outlier):
    curves = np.array(noisy([stepped(100, 51)[1]] * 2))
    curves[:, outlier] -= 4
    clean, pieces = analysed(as_scores(list(curves)))
    assert clean.column("kept").sum() == 198
    assert pieces.column("first_trial").tolist() == [1, 51] * 2
    assert lcfit.transitions(clean, pieces).column("trial").tolist() == [51, 51]


@pytest.mark.parametrize(
    "steps", [np.ones(300), 1 + TIME % 3, np.random.default_rng(0).exponential(1, 300)]
)
@pytest.mark.parametrize(("unit", "origin"), [(86_400, 1.7e9), (1 / 24, 45_000), (10, -500)])
def test_the_unit_and_origin_of_trials_change_nothing(steps, unit, origin):
    curves, trials = noisy(stepped(300, 151)), np.tile(np.cumsum(steps), 2)
    plain, moved = (
        analysed(as_scores(curves, trial=own), {"fit.time": "trial"})[1]
        for own in (trials, origin + unit * trials)
    )
    for name in ("start", "start_level", "end_level", "p_value"):
        assert moved.column(name) == pytest.approx(plain.column(name), rel=1e-3, abs=1e-4)


def test_levels_jumps_and_intervals_are_in_the_users_units():
    level = np.where(TIME < 150, 0.8, 0.5) * (1 + (TIME + 3.0) ** -0.5)
    times = level * np.random.default_rng(0).lognormal(0, 0.1, (12, 300))
    scores = as_scores(list(times), trial=np.tile(1000 + TIME, 12))
    for scale in ("auto", "raw", "normalized"):
        clean, pieces = analysed(scores, {"input.better": "lower", "fit.scale": scale})
        assert rows(pieces)[0]["scale"] == scale.replace("auto", "log")
        assert np.median(pieces.column("end_raw", pieces.column("piece") == 1)) == pytest.approx(
            level[149], rel=0.03
        )
        changes = lcfit.transitions(clean, pieces, {"transitions.control_curves": 0})
        assert np.median(changes.column("jump_raw")) == pytest.approx(
            level[149] - level[150], rel=0.1
        )
        low, high = (np.median(changes.column(name)) for name in ("trial_low", "trial_high"))
        assert 1148 <= low <= 1150 <= high <= 1152


def test_a_logarithm_needs_positive_scores():
    with pytest.raises(lcfit.InputError, match="no logarithm"):
        lcfit.fit(as_scores([np.arange(9.0)]), {"fit.scale": "log"})


def test_parameters_stay_in_proportion():
    pieces = analysed(
        lcfit.simulate({"simulate": {"curves": 60, "length": 200, "outliers": 0.02}})
    )[1]
    assert np.abs(pieces.column("a")).max() < 1e8


def test_the_prior_and_the_places_are_written():
    made = lcfit.simulate({"simulate": {"curves": 40, "length": 200, "jump": -1.0}})
    pieces = analysed(made)[1]
    (prior,) = rows(pieces.side("prior"))
    assert (prior["curves"], prior["jump"]) == (40, pytest.approx(-1, abs=0.15))
    expected = pieces.side("places").column("probability").sum()
    assert expected == pytest.approx(len(pieces) - 40, rel=0.1)


@pytest.mark.parametrize("truth", ["pieces", "drift"])
def test_the_report_tells_pieces_from_drift(truth, tmp_path):
    random = np.random.default_rng(0)
    steps = (random.integers(60, 240, (100, 1)) == TIME) * 1.0
    steps = steps if truth == "pieces" else random.normal(0, 0.06, steps.shape)
    tables = analysed(as_scores(noisy(steps.cumsum(axis=1), 0.3)))
    lcfit.report(tables, tmp_path / "r.html")
    assert [row["favours"] for row in rows(lcfit.Table.open(tmp_path / "r.drift.parquet"))] == [
        truth
    ]


def test_a_real_rotation(real_data):
    file, settings = real_data / "rotation.csv", {"input.score": "reaches"}
    assert len(analysed(file, settings)[1]) > 1
    found = analysed(file, settings | {"fit.min_window": 10})[1].column("first_trial")
    assert np.abs(found[:, None] - [65, 225, 241]).min(axis=0).max() <= 2


def test_real_strategies(real_data):
    table = pyarrow.csv.read_csv(real_data / "aiming.csv").drop_null()
    settings = {"input": {"score": "aimingdeviation_deg", "trial": "trialno", "better": "lower"}}
    pieces = analysed(table, settings | {"fit.min_window": 15})[1]
    aims = table.to_pandas().groupby("participant")["aimingdeviation_deg"]
    found = {who for who, own in aims if own.iloc[-50:].median() < -5}
    assert len(found) == 31
    assert len(found & {row["participant"] for row in rows(pieces, piece=2)}) >= 30

import numpy as np
import pytest
from scipy import stats

import lcfit
from lcfit.stages.simulate import true_values
from tests import naive
from tests.studies import as_scores, noisy, rows

SIGMA = 0.096**0.5


def simulate(settings=None, *real, **simulating):
    return lcfit.simulate({"simulate": simulating} | (settings or {}), *real)


def noise_of(made):
    """A row for each curve."""
    return (made.column("score") - true_values(made)).reshape(len(made.curves), -1)


def lag(noise, by=1):
    return np.mean(noise[:, by:] * noise[:, :-by]) / np.mean(noise**2)


@pytest.mark.parametrize("model", ["power4", "power3", "exponential", "apex"])
def test_scores_without_noise_follow_the_truth_table(model):
    made = simulate({"fit.model": model}, curves=6, tasks=2, length=230, noise_sigma=0)
    expected, ids = [], []
    for piece in rows(made.side("truth")):
        values = naive.curve(piece, np.arange(1.0, piece["end"] - piece["start"] + 2))
        assert values[[0, -1]] == pytest.approx([piece["start_level"], piece["end_level"]])
        free = [bounds is not None for bounds in naive.BOUNDS[model]]
        assert [piece[name] != 0 for name in "cdr"] == free
        expected += list(values)
        ids += [
            (piece["task"], piece["participant"], piece["start"] + at) for at in range(len(values))
        ]
    assert made.column("score") == pytest.approx(expected)
    assert [(row["task"], row["participant"], row["trial"]) for row in rows(made)] == ids
    assert ids == sorted(ids) and len(ids) == 2 * 6 * 230


def test_piece_lengths_are_exponential_given_their_number():
    truth = simulate(curves=3000, pieces=3).side("truth")
    lengths = (truth.column("end") - truth.column("start") + 1).reshape(-1, 3)
    assert lengths.min() == 50 and (lengths.sum(axis=1) == 500).all()
    # The paper's way: draw lengths, and reject all but the curves with three long enough pieces.
    ends = np.random.default_rng(0).exponential(200, (100_000, 3)).cumsum(axis=1)
    drawn = np.diff(ends[(ends[:, 1] < 500) & (ends[:, 2] >= 500)].clip(max=500), prepend=0)
    drawn = drawn[(drawn >= 50).all(axis=1)].round()
    for piece in range(3):
        assert stats.ks_2samp(lengths[:, piece], drawn[:, piece]).pvalue > 0.01


def test_counts_come_in_turn_and_only_where_they_fit():
    assert list(simulate(curves=6).side("truth").curves.lengths) == [1, 2, 3, 4, 1, 2]
    assert list(simulate(curves=4, length=149).side("truth").curves.lengths) == [1, 2, 1, 2]
    assert list(simulate(curves=2, length=2).side("truth").curves.lengths) == [1, 1]
    with pytest.raises(lcfit.InputError, match="3 pieces of 50 scores do not fit in 120"):
        simulate(length=120, pieces=3)


@pytest.mark.parametrize("jump", [0, -0.5, 0.25])
def test_pieces_meet_or_jump(jump):
    truth = simulate(jump=jump).side("truth")
    steps = truth.column("start_level")[1:] - truth.column("end_level")[:-1]
    assert steps[truth.column("piece")[1:] > 1] == pytest.approx(jump, abs=1e-9)


def test_built_in_ranges():
    truth = simulate(curves=2000).side("truth")
    rise, first = (
        truth.column("end_level") - truth.column("start_level"),
        truth.column("piece") == 1,
    )
    for values, bounds in (
        (rise[first], (0.8, 2.2)),
        (rise[~first], (0.2, 0.9)),
        (-truth.column("c"), (0.05, 1.3)),
        (truth.column("d"), (0.4, 12)),
    ):
        assert (values.min(), values.max()) == pytest.approx(bounds, rel=0.01)


def test_independent_noise_is_the_papers():
    noise = noise_of(simulate())
    assert stats.kstest(noise.ravel(), stats.norm(0, SIGMA).cdf).pvalue > 0.01
    assert abs(lag(noise)) < 0.015


def test_autocorrelated_noise_is_stationary():
    noise = noise_of(simulate(noise="autocorrelated", autocorrelation=0.5, curves=2000, length=50))
    assert [lag(noise), lag(noise, 2)] == pytest.approx([0.5, 0.25], abs=0.015)
    assert noise.std(axis=0)[[0, 1, -1]] == pytest.approx(SIGMA, rel=0.05)


def test_heavy_tailed_noise_is_t_with_the_same_variance():
    noise = noise_of(simulate(noise="heavy_tailed")).ravel()
    assert stats.kstest(noise, "t", (4, 0, SIGMA / 2**0.5)).pvalue > 0.01


def test_learners_differ_in_noise_around_the_same_variance():
    noise = noise_of(simulate(noise="learners", curves=2000))
    assert np.log(noise.std(axis=1)).std() == pytest.approx(0.5, abs=0.03)
    assert noise.std() == pytest.approx(SIGMA, rel=0.05)


def test_levels_shift_with_the_timestamps_day():
    made = simulate(noise="days", timestamps=True, curves=400)
    noise = noise_of(made)
    assert np.array_equal(made.column("score"), simulate(noise="days", curves=400).column("score"))
    times = made.column("timestamp").reshape(noise.shape)
    assert (np.diff(times) > np.timedelta64(0, "s")).all()
    new_day = np.diff(times) > np.timedelta64(12, "h")
    assert new_day.mean() == pytest.approx(1 / 5, abs=0.005)
    products = noise[:, 1:] * noise[:, :-1] / SIGMA**2
    assert [products[~new_day].mean(), products[new_day].mean()] == pytest.approx(
        [0.25, 0], abs=0.02
    )


@pytest.mark.parametrize("day_length", [5, 2000])
def test_a_days_trials_share_its_date(day_length):
    made = simulate(timestamps=True, curves=2, length=20_000, day_length=day_length)
    times = made.column("timestamp").reshape(2, -1)
    assert (np.diff(times) > np.timedelta64(0, "s")).all()
    new_day = np.diff(times) > np.timedelta64(1, "h")
    assert np.array_equal(new_day, np.diff(times.astype("datetime64[D]")) > np.timedelta64(0, "s"))


def test_response_times_fall_and_their_spread_shrinks_with_them():
    made = simulate(noise="response_times")
    truth = true_values(made)
    assert truth.min() >= 0.3 - 1e-9 and (np.diff(truth.reshape(100, -1)) <= 1e-9).all()
    logs = np.log(made.column("score") / truth)
    assert stats.kstest(logs, stats.norm(-(SIGMA**2) / 2, SIGMA).cdf).pvalue > 0.01
    with pytest.raises(lcfit.InputError, match="of the logarithm"):
        simulate(noise="response_times", noise_sigma=50)


@pytest.mark.parametrize(("noise", "worse"), [("independent", -1), ("response_times", 1)])
def test_lapses_are_worse(noise, worse):
    lapses = worse * noise_of(simulate(noise=noise, noise_sigma=0, outliers=0.1))
    assert lapses.min() > -1e-9 and np.mean(lapses > 0.4) == pytest.approx(0.1, abs=0.01)


def test_the_seed_settles_everything(tmp_path):
    made = simulate({"seed": 5}, noise="days", timestamps=True)
    made.write(tmp_path / "scores.parquet")
    again = lcfit.Table.open(tmp_path / "scores.parquet")
    for table in (made, simulate({"seed": 5}, noise="days", timestamps=True)):
        assert table.to_arrow().equals(again.to_arrow())
        assert table.side("truth").to_arrow().equals(again.side("truth").to_arrow())
    other = simulate({"seed": 6}, noise="days", timestamps=True)
    assert not np.isin(noise_of(other), noise_of(made)).any()
    assert not np.isin(other.side("truth").column("c"), made.side("truth").column("c")).any()


def test_batches_have_their_own_noise_and_ids():
    made = simulate(curves=5, length=200_000)
    assert list(made.curves.lengths) == [200_000] * 5
    assert abs(np.corrcoef(noise_of(made)) - np.eye(5)).max() < 0.01
    assert noise_of(made).std() == pytest.approx(SIGMA, rel=0.01)


@pytest.fixture(scope="module")
def study():
    """Scores in milliseconds, their fits and their pieces."""
    truth = true_values(simulate(curves=12, length=200, jump=-1)).reshape(12, -1)
    scores = as_scores(noisy(1000 - 100 * truth, 8))
    fits = lcfit.fit(scores)
    return scores, fits, lcfit.select(scores, fits)


@pytest.mark.parametrize("kind", [1, 2])
def test_parameters_and_noise_come_from_a_table(study, kind):
    def shapes(table, first):
        return {
            (row["c"], row["d"], round(row["end_level"] - row["start_level"], 5))
            for row in rows(table)
            if (row["piece"] == 1) == first
        }

    made = simulate(None, study[kind], curves=200)
    for first in (True, False):
        drawn = shapes(made.side("truth"), first)
        assert len(drawn) > 8 and drawn <= shapes(study[kind], first)
    assert noise_of(made).std() == pytest.approx(8, rel=0.05)
    assert noise_of(simulate(None, study[kind], noise_sigma=2)).std() == pytest.approx(2, rel=0.02)


def test_real_residuals_are_shuffled_in_blocks(study):
    scores, _, pieces = study
    fitted = [naive.curve(p, np.arange(1.0, p["end"] - p["start"] + 2)) for p in rows(pieces)]
    blocks = (scores["score"].to_numpy() - np.concatenate(fitted)).reshape(-1, 10)
    made = simulate(None, pieces, scores, noise="residuals", curves=5, length=300)
    for noise in noise_of(made):
        apart = abs(noise.reshape(-1, 1, 10) - blocks).max(axis=2)
        assert apart.min(axis=1).max() < 1e-6
        source, block = np.divmod(apart.argmin(axis=1), 20)
        assert len(set(source)) == 1
        assert sorted(block[:20]) == list(range(20)) != list(block[:20])


def test_wrong_sources_are_refused(study):
    scores, fits, pieces = study
    with pytest.raises(lcfit.InputError, match="needs a study"):
        simulate(None, fits, scores, noise="residuals")
    with pytest.raises(lcfit.InputError, match="only with"):
        simulate(None, pieces, scores)
    with pytest.raises(lcfit.InputError, match=r"fit\.model"):
        simulate({"fit.model": "apex"}, pieces)
    two_units = as_scores(noisy([np.arange(60.0)] * 2), task=["seconds", "points"])
    with pytest.raises(lcfit.InputError, match="own raw units"):
        simulate(None, lcfit.fit(two_units))


def test_the_command_writes_csv_that_reads_back(tmp_path, lcfit_command):
    output = tmp_path / "scores.csv"
    lcfit_command("simulate", "-o", output, "--curves", 3, "--set", "simulate.timestamps=true")
    made, read = simulate(curves=3, timestamps=True), lcfit.read_scores(output)
    assert np.array_equal(read.column("raw"), made.column("score"))
    assert np.array_equal(read.column("timestamp"), made.column("timestamp"))
    assert rows(lcfit.Table.open(tmp_path / "scores.truth.parquet")) == rows(made.side("truth"))

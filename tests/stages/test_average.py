"""The `average` stage: the paper's results, and a right result or a reason in each odd case."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lcfit
from benchmarks import make_response_times
from lcfit.errors import InputError
from tests.naive_averaging import figure_one, odd_study, practice_study, scores_table

X = np.arange(1.0, 61)


def average(scores, better="lower", **settings):
    scores = scores if isinstance(scores, pa.Table) else scores_table(scores)
    given = {f"average.{key}": value for key, value in settings.items()}
    if "group" in scores.column_names:
        given["input.group"] = "group"
    return lcfit.average(scores, given | {"input.better": better, "input.keep_zeros": True}, 1)


def rows(averages, side=None, **equal):
    table = (averages.side(side) if side else averages).to_arrow().to_pylist()
    return [row for row in table if all(row[key] == value for key, value in equal.items())]


def row(averages, side=None, **equal):
    (found,) = rows(averages, side, **equal)
    return found


def values(averages, method, column="value", **equal):
    return [found[column] for found in rows(averages, method=method, **equal)]


def test_figure_one():
    averages = average(figure_one())
    power, exponential = rows(averages, "fits", method="arithmetic")
    found = [power["u"], -power["a"], power["c"], power["r_squared"], exponential["r_squared"]]
    assert found == pytest.approx([0, 1.3769, -1.0279, 0.9947, 0.9844], abs=6e-5)
    assert (power["best"], exponential["best"], power["participant"]) == (True, False, None)
    assert values(averages, "geometric") == pytest.approx(figure_one()[1])
    assert row(averages, "summary", method="arithmetic")["reverses"]
    assert row(averages, "summary", method="geometric")["reverses"] is False
    assert row(averages, "linearity")["safe_to_average"] is False
    spread = row(averages, "spread")
    assert [spread["rate_min"], spread["rate_max"]] == pytest.approx([0.1, 1])
    assert spread["geometric_may_help"]


def test_visual_search(real_data):
    settings = {
        "input": {"participant": "sub", "task": "set_size", "score": "RT", "better": "lower"},
        "average": {"length": "shortest", "block": 20, "smoothed_scores": 1},
    }
    settings["input"]["where"] = "RT!=0"
    averages = lcfit.average(real_data / "visual_search.csv", settings, lcfit.Workers(1))
    for task, length, unaveraged, blocked, r_squared in [
        ("8", 989, 34, 28, [0.858, 0.886]),
        ("12", 983, 35, 30, [0.839, 0.884]),
        ("16", 961, 36, 32, [0.816, 0.859]),
    ]:
        assert row(averages, "linearity", task=task)["length"] == length
        for method, wins in (("none", unaveraged), ("block", blocked)):
            best = rows(averages, "fits", task=task, method=method, model="exponential", best=True)
            assert len(best) == wins
            assert row(averages, "summary", task=task, method=method)["exponential"] == wins
        mean = rows(averages, "fits", task=task, method="arithmetic")
        assert [fit["r_squared"] for fit in mean] == pytest.approx(r_squared, abs=5e-4)


@pytest.mark.parametrize("width", [4, 7])
def test_averages_within_an_exponential_follow_equations_3_and_5(width):
    level, scale, rate = 0.4, 2.0, 0.06
    averages = average([level + scale * np.exp(-rate * X)], block=width, window=width)
    inside = np.arange(1, width + 1)
    around, peaked = inside - (width + 1) // 2, np.minimum(inside, inside[::-1])
    decay = np.exp(-rate * around)
    expected = {
        "block": (np.exp(rate * width) * np.exp(-rate * inside).mean(), rate * width),
        "boxcar": (decay.mean(), rate),
        "weighted": (np.average(decay, weights=peaked), rate),
        "local_linear": (np.polyfit(around, decay, 1, w=np.sqrt(peaked))[1], rate),
    }
    for method, (factor, new_rate) in expected.items():
        fit = row(averages, "fits", method=method, model="exponential")
        found = [fit["u"], -fit["a"], fit["r"], fit["r_squared"]]
        assert found == pytest.approx([level, scale * factor, new_rate, 1], rel=1e-6)
        x = np.array(values(averages, method, "x"))
        exact = level + scale * factor * np.exp(-new_rate * x)
        assert values(averages, method) == pytest.approx(exact)


@pytest.mark.parametrize("sign", [1, -1])
def test_relative_rates_are_level_for_an_exponential_and_fall_for_a_power(sign):
    curves = [5 + sign * np.exp(-0.05 * X), 5 + sign * X**-0.3]
    averages = average(curves, window=3)
    level, falling = (
        values(averages, "local_linear", "relative_rate", participant=p) for p in ("p000", "p001")
    )
    assert level == pytest.approx([0.05] * 58, rel=0.01)
    assert falling[5:] == pytest.approx(0.3 / X[6:-1], rel=0.02)
    binned = [r["relative_rate"] for r in rows(averages, "relative_rates", participant="p000")]
    assert binned == pytest.approx([0.05] * 4, rel=0.01)


@pytest.mark.parametrize(
    ("shape", "model", "parameter", "truth"),
    [(np.exp(-0.1 * X), "exponential", "r", 0.1), (X**-0.6, "power3", "c", -0.6)],
)
def test_linear_differences_average_without_distortion(shape, model, parameter, truth):
    averages = average([0.2 + 3 * shape, 1 + shape, 0.6 + 0.5 * shape])
    fit = row(averages, "fits", method="arithmetic", best=True)
    assert fit["model"] == model
    assert [fit["u"], fit["a"], fit[parameter]] == pytest.approx([0.6, -1.5, truth])
    assert row(averages, "linearity")["safe_to_average"]
    plotted = rows(averages, "against_mean", participant="p000")
    assert [p["trend"] for p in plotted] == pytest.approx([2 * p["mean"] - 1 for p in plotted])


@pytest.mark.parametrize("sign", [1, -1])
def test_the_shifted_geometric_mean_of_exponentials_has_their_mean_rate(sign):
    averages = average([9 + sign * np.exp(-0.02 * X), 7 + sign * 4 * np.exp(-0.1 * X)])
    exact = 8 + sign * 2 * np.exp(-0.06 * X)
    assert values(averages, "shifted_geometric") == pytest.approx(exact, rel=1e-5)


def test_values_past_an_asymptote_are_counted_and_not_dropped():
    curves = practice_study(np.random.default_rng(0), 4, 60, rates=[0.15] * 4, size=0.03)
    averages = average(curves)
    levels = [fit["u"] for fit in rows(averages, "fits", method="none", best=True)]
    past = curves <= np.array(levels)[:, None]
    assert [v is None for v in values(averages, "shifted_geometric")] == past.any(axis=0).tolist()
    omitted = rows(averages, "omitted", method="shifted_geometric")
    assert [found["scores"] for found in omitted] == past.sum(axis=1).tolist()
    assert (
        f"{past.sum()} of their" in row(averages, "summary", method="shifted_geometric")["reason"]
    )


def test_zero_and_negative_values_void_their_points_of_the_geometric_mean():
    curves = figure_one()
    curves[0, 3], curves[2, 7] = 0, -1
    averages = average(curves)
    void = rows(averages, method="geometric", value=None)
    assert [point["x"] for point in void] == [4, 8]
    assert all("zero or negative" in point["reason"] for point in void)
    assert values(averages, "geometric")[8:] == pytest.approx(figure_one()[1, 8:])
    assert not rows(averages, "fits", method="geometric")
    assert row(averages, "spread")["asymptote_floor"] is None


def test_one_person_is_fitted_but_not_averaged():
    averages = average([1 + np.exp(-0.1 * X)])
    verdict = row(averages, "linearity")
    assert (verdict["safe_to_average"], verdict["reason"]) == (None, "there is only one person")
    assert not rows(averages, participant=None)
    assert row(averages, "fits", method="none", best=True)["r"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("length", "people", "cut"), [("auto", 3, 25), ("shortest", 4, 6), (20, 3, 20)]
)
def test_everyone_in_a_mean_is_in_every_point(length, people, cut):
    curves = [*figure_one(), np.linspace(9, 8, 6)]
    averages = average(curves, length=length)
    mean = np.mean([curve[:cut] for curve in curves[:people]], axis=0)
    assert values(averages, "arithmetic") == pytest.approx(mean)
    left_out = rows(averages, "skipped")
    assert [found["participant"] for found in left_out] == ["p003"] * (people == 3)
    assert rows(averages, "fits", method="none", participant="p003")


def test_a_last_partial_block_is_left_out_and_counted():
    averages = average(figure_one(), block=[4, 5])
    blocks = figure_one()[:, :24].reshape(3, 6, 4).mean(axis=2)
    assert values(averages, "block", width=4) == pytest.approx(blocks.ravel())
    assert values(averages, "block_arithmetic", width=4) == pytest.approx(blocks.mean(axis=0))
    omitted = rows(averages, "omitted", method="block")
    assert [(found["width"], found["scores"]) for found in omitted] == [(4, 1)] * 3
    assert row(averages, "block_bias", width=5, x=1)["bias"] == pytest.approx(0.17, abs=0.005)


def test_groups_are_averaged_separately():
    rng = np.random.default_rng(0)
    curves = practice_study(rng, 16, 60, rates=[0.03, 0.3] * 8, size=0.03)
    averages = average(scores_table(curves, group=["slow", "fast"] * 8))
    for group, own in (("slow", curves[::2]), ("fast", curves[1::2])):
        assert values(averages, "arithmetic", group=group) == pytest.approx(own.mean(axis=0))
        assert row(averages, "linearity", group=group)["safe_to_average"]
    assert row(averages, "summary", task=None, method="none")["curves"] == 16
    assert row(average(curves), "linearity")["safe_to_average"] is False


def test_noise_shows_neither_a_form_nor_safety():
    averages = average(np.random.default_rng(0).normal(5, 1, (300, 30)))
    unaveraged = row(averages, "summary", method="none")
    assert unaveraged["share_low"] > 0.8
    assert unaveraged["clear"] is False
    assert row(averages, "linearity")["safe_to_average"] is None


def test_a_share_that_only_wavers_reverses_and_settles_nothing():
    rng = np.random.default_rng(0)
    curves = [practice_study(rng, 15, 60, size=0.05, shape=s) for s in ("exponential", "power")]
    summary = rows(average(np.vstack(curves)[:-3]), "summary", curves=27)
    assert {found["favours"] for found in summary} == {"exponential", "power"}
    assert not any(found["reverses"] or found["clear"] for found in summary)


def test_very_uneven_trials_need_a_choice_of_time():
    trials = np.array([1, 2, 3, 5, 10, 20, 50, 100, 200, 500])
    curves = [1 + gain * trials**-0.4 for gain in (1, 2, 3)]
    numbers = np.concatenate([trials, trials, [*trials[:-1], 600]])
    scores = scores_table(curves).append_column("trial", pa.array(numbers))
    with pytest.raises(InputError, match=r"fit\.time=trial"):
        average(scores)
    timed, counted = (
        lcfit.average(scores, {"input.better": "lower", "fit.time": time}, lcfit.Workers(1))
        for time in ("trial", "count")
    )
    mean = row(timed, "fits", method="arithmetic", best=True)
    assert [mean["u"], mean["a"], mean["c"]] == pytest.approx([1, -1.5, -0.4])
    assert row(timed, "fits", method="none", participant="p000", best=True)["c"] == pytest.approx(
        -0.4
    )
    assert "trial numbers" in row(timed, "skipped", participant="p002")["reason"]
    assert row(counted, "fits", method="arithmetic", best=True)["model"] == "exponential"
    assert timed.provenance.fingerprint != counted.provenance.fingerprint


@pytest.mark.parametrize("seed", range(25))
def test_odd_studies_give_a_value_or_a_reason(seed):
    scores, settings = odd_study(seed)
    averages = average(scores, **settings)
    tables = [averages, *map(averages.side, averages.provenance.sides)]
    for table in tables:
        found = table.to_arrow()
        assert len(found) == len(table)
        for column in found.columns:
            assert not pa.types.is_floating(column.type) or np.isfinite(column.drop_null()).all()
    for side, column in [
        (None, "value"),
        ("fits", "r_squared"),
        ("linearity", "safe_to_average"),
        ("summary", "share_exponential"),
        ("spread", "geometric_may_help"),
    ]:
        assert all(found["reason"] for found in rows(averages, side, **{column: None}))
    accounted = rows(averages, "fits", method="none") + rows(averages, "skipped")
    curves = {(found["task"], found["participant"]) for found in accounted}
    assert len(curves) == averages.provenance.facts["averages"]["curves"]


def test_results_depend_on_neither_jobs_nor_row_order():
    rng = np.random.default_rng(0)
    scores = scores_table(practice_study(rng, 30, 40), task=["a", "b", "c"] * 10)
    scores = scores.append_column("trial", pa.array(np.tile(np.arange(40), 30)))
    settings = {"input.better": "lower", "average.smoothed_scores": 500}
    one = lcfit.average(scores, settings, lcfit.Workers(1))
    other = lcfit.average(scores.take(rng.permutation(len(scores))), settings, lcfit.Workers(3))
    assert 0 < one.provenance.facts["averages"]["smoothed_curves"] < 30
    for side in [None, *one.provenance.sides]:
        assert rows(one, side) == rows(other, side)


def test_a_normalized_table_is_averaged_on_its_raw_values():
    scores = scores_table(practice_study(np.random.default_rng(0), 12, 30))
    normalized = lcfit.normalize(scores, {"input.better": "lower"})
    assert rows(lcfit.average(normalized), "fits") == rows(average(scores), "fits")


def test_the_sample_study_by_command(lcfit_command, tmp_path):
    sample = make_response_times.PATH
    assert sample.read_text() == make_response_times.study()
    config = sample.parent.parent / "configs" / "response_times.yaml"
    flags = ["-c", config, "--score", "rt", "--where", "correct=1", "-j", 1, "-q"]
    assert not lcfit_command("average", sample, *flags, "-o", tmp_path / "a.parquet").stderr
    verdicts = pq.read_table(tmp_path / "a.linearity.parquet").to_pydict()
    assert verdicts["task"] == ["mixed_rates", "same_rate"]
    assert verdicts["safe_to_average"] == [False, True]


def test_tiny_scores_get_the_verdicts_of_ordinary_ones():
    rates = np.linspace(0.02, 0.2, 6)[:, None]
    curves = 9 - 5 * np.exp(-rates * np.arange(120)) + np.random.default_rng(0).normal(0, 0.1, 120)
    usual, tiny = (average(curves * unit, "higher") for unit in (1, 1e-200))
    for side, names in {
        "linearity": ["safe_to_average", "reason"],
        "summary": ["exponential", "power", "favours", "clear"],
        "relative_rates": ["participant", "x"],
    }.items():
        assert tiny.side(side).to_arrow(names) == usual.side(side).to_arrow(names)
    for side, name in (("mean_curve", "exponential"), ("against_mean", "trend")):
        assert tiny.side(side).column(name) * 1e200 == pytest.approx(usual.side(side).column(name))


def test_a_task_is_averaged_alike_alone_and_among_others():
    rng, tasks = np.random.default_rng(0), []
    kinds = [(60, 1, 1), (200, 1, 1), (60, -5, 1), (61, 1, 1), (60, 1, 1e-200), (5, 1, 1)]
    for name, (length, level, unit) in enumerate(kinds):
        curves = level + np.exp(-np.arange(length) / 15) + rng.normal(0, 0.03, (4, length))
        task = pa.array([f"t{name}"] * curves.size)
        tasks.append(scores_table(curves * unit).drop_columns("task").append_column("task", task))
    together, alone = average(pa.concat_tables(tasks)), [average(task) for task in tasks]
    assert together.to_arrow().to_pylist() == [
        found for own in alone for found in own.to_arrow().to_pylist()
    ]
    for side in ("fits", "linearity", "spread", "relative_rates", "omitted"):
        assert rows(together, side) == [found for own in alone for found in rows(own, side)]


def test_a_crowd_of_tasks_has_nearly_the_same_chance_share():
    curves = 1 + np.arange(1, 41) ** -0.5 + np.random.default_rng(0).normal(0, 0.1, (2, 40))
    one = scores_table(curves).drop_columns("task")
    tasks = [one.append_column("task", pa.array([f"t{at}"] * len(one))) for at in range(400)]
    alone, crowd = (
        row(average(pa.concat_tables(some)), "summary", task="t0", method="none")["share_if_power"]
        for some in (tasks[:1], tasks)
    )
    assert crowd == pytest.approx(alone, abs=0.1)

"""Summaries that compare like with like, and what the report says of `pool`'s results."""

import html
import re

import numpy as np
import pyarrow as pa
import pytest
from scipy import signal, stats

import lcfit
from lcfit.findings.gather import gather
from lcfit.findings.inputs import sort_inputs
from lcfit.findings.stretches import common_stretch
from lcfit.numerics.ragged import Ragged
from lcfit.reporting.composing import compose
from tests.naive_averaging import odd_study, scores_table
from tests.populations import TIMES, people


def found(tables, name):
    return gather(sort_inputs(tables, None, lcfit.Workers(1))).tables[name].to_pylist()


def findings(tables):
    inputs = sort_inputs(tables, None, lcfit.Workers(1))
    return " ".join(
        line for part in compose(inputs, gather(inputs)).answers for line in part.findings
    )


def test_a_stretch_is_the_same_for_all_who_last_it():
    series = Ragged.of([np.arange(40), np.arange(5), [], np.arange(50), np.arange(40) + 1])
    whole, first, last = common_stretch(series, {"all": slice(0, 5)}).means(series)
    assert whole == pytest.approx([19.5, np.nan, np.nan, 19.5, 20.5], nan_ok=True)
    assert (first[3], last[3]) == (1.5, 37.5)


def test_by_trial_a_stretch_counts_trials():
    times = np.concatenate([np.arange(1.0, 102), np.arange(11.0, 142, 2)])
    series = Ragged(times, np.array([0, 101, 167]), times)
    _, first, last = common_stretch(series, {"all": slice(0, 2)}).means(series)
    assert (first.tolist(), last.tolist()) == ([6, 16], [96.5, 107])


def test_two_who_left_early_do_not_hide_a_difference():
    rng, time = np.random.default_rng(0), np.arange(1, 301)
    ends = np.repeat([0.5, 0.35], 11) * np.exp(rng.normal(0, 0.1, 22))
    curves = [(end + 3 * time**-0.8) * np.exp(rng.normal(0, 0.2, 300)) for end in ends]
    curves[-2:] = curves[-2][:4], curves[-1][:8]
    scores = scores_table(curves, group=np.repeat(["a", "b"], 11))
    settings = {"input.better": "lower", "input.group": "group"}
    tables = [lcfit.normalize(scores, settings), lcfit.pool(scores, settings)]
    (gap,) = (row for row in found(tables, "group_differences") if row["measure"] == "raw_last")
    assert 0 < gap["low"] < 0.15 < gap["high"]
    assert "Group b ended with score 0.1" in findings(tables)


@pytest.mark.parametrize("fall", [0, 0.8])
def test_where_no_smooth_curve_fits_the_answers_come_from_the_scores(fall):
    rng, time = np.random.default_rng(0), np.arange(200)
    falls = np.repeat([0, fall], 8)[:, None] * (time >= 100)
    curves = 1 - np.exp(-time / 15) - falls + rng.normal(0, 0.2, (16, 200))
    scores = scores_table(curves, group=np.repeat(["a", "b"], 8))
    settings = {"input.better": "higher", "input.group": "group"}
    tables = [lcfit.normalize(scores, settings), lcfit.pool(scores, settings)]
    text = findings(tables)
    for part in ("No smooth curve fits", "It is neither", "over the last tenth"):
        assert (part in text) == bool(fall)
    for part in ("half of that", "halfway", "odds"):
        assert (part in text) != bool(fall)
    if fall:
        first, last = curves[:, :20].mean(axis=1), curves[:, -20:].mean(axis=1)
        assert f"from {first.mean():.3g} (" in text
        peak = curves.reshape(16, 10, 20).mean(axis=(0, 2)).max()
        assert f"by way of a peak of {peak:.3g} (" in text
        (row,) = (row for row in found(tables, "comparisons") if row["measure"] == "final")
        welch = stats.ttest_ind(last[8:], last[:8], equal_var=False)
        assert (row["low"], row["high"]) == pytest.approx(welch.confidence_interval())
        assert row["p_value"] == pytest.approx(welch.pvalue)


def test_a_task_that_no_curve_fits_is_compared_by_tenths_within_people():
    rng, time = np.random.default_rng(0), np.arange(240)
    smooth = 1 - np.exp(-time / 15) + rng.normal(0, 0.2, (2, 10, 240))
    late = 2.0 * (time[:200] >= 60) + rng.normal(0, 0.2, (10, 200))
    tasks = {"a": smooth[0], "b": smooth[1], "late": late}
    scores = pa.concat_tables(scores_table(own, name) for name, own in tasks.items())
    settings = {"input.better": "higher"}
    tables = [lcfit.normalize(scores, settings), lcfit.pool(scores, settings)]
    rows = {(r["level"], r["against"], r["measure"]): r for r in found(tables, "comparisons")}
    assert [key[:2] for key in rows if key[2] == "half_time"] == [("b", "a")]
    assert {row["comparisons"] for row in rows.values()} == {9}
    paired = stats.ttest_rel(late[:, 180:].mean(axis=1), smooth[0, :, 180:200].mean(axis=1))
    assert rows["late", "a", "final"]["p_value"] == pytest.approx(paired.pvalue)
    assert "No smooth curve fits the scores in late," in findings(tables)


@pytest.mark.parametrize("count", [1, 3, 20])
def test_good_and_bad_days_are_no_misfit(count):
    rng, time = np.random.default_rng(0), np.arange(200)
    days = signal.lfilter([0.08], [1, -0.9], rng.normal(size=(10, count, 200)))
    curves = 1 - np.exp(-time / 30) + days + rng.normal(0, 0.2, days.shape)
    scores = pa.concat_tables(scores_table(own, str(at)) for at, own in enumerate(curves))
    settings = {"input.better": "higher"}
    tables = [lcfit.normalize(scores, settings), lcfit.pool(scores, settings)]
    alarms = gather(sort_inputs(tables, None, lcfit.Workers(1))).tables.get("misfits", [])
    assert len(alarms) <= 1  # of ten tasks, each at 5%


def test_a_head_start_is_a_power_law_and_averaging_reverses_nothing():
    scores = people(np.random.default_rng(0), 30, 400, 0, delay=30, sigma=0.12).table()
    text = findings([lcfit.pool(scores, TIMES), lcfit.average(scores, TIMES)])
    assert "Learning follows a power law" in text
    assert "trials of earlier practice" in text
    assert "favour" not in text


@pytest.mark.parametrize("form", ["exponential", "power"])
def test_forms_are_compared_in_pieces(form):
    rng, time = np.random.default_rng(0), np.arange(300)
    left = np.exp(-time / 20) if form == "exponential" else (1 + time / 4) ** -0.7
    curves = [
        np.concatenate([1 - left[:cut], 1.6 - 1.2 * left[: 300 - cut]]) + rng.normal(0, 0.06, 300)
        for cut in rng.integers(100, 200, 16)
    ]
    scores = scores_table(curves)
    fits = lcfit.fit(scores)
    tables = [scores, lcfit.select(scores, fits), lcfit.pool(scores)]
    (row,) = (row for row in found(tables, "forms") if row["of"] == "pieces")
    assert row["favours"] == form
    rival = lcfit.fit(scores, {"fit.model": "exponential"})
    (test,) = found([*tables, rival], "model_tests")
    assert test["df"] == len(tables[1])  # one more parameter in each of the same pieces
    assert (test["delta_aic"] > 0) == (form == "power")


def test_a_report_of_pooled_alone_keeps_names_as_text(tmp_path):
    rng = np.random.default_rng(0)
    tasks = [people(rng, 12, rate=rate).table(name) for name, rate in (("<x>", 0.1), ("$x$", 0.02))]
    pooled = lcfit.pool(pa.concat_tables(tasks), TIMES)
    page = lcfit.report(pooled, tmp_path / "r.html").read_text("utf-8")
    assert "<x>" not in page
    (ratio,) = re.findall(
        r"In <x>, people took (\S+) \(.*?\) times as long as in \$x\$", html.unescape(page)
    )
    assert float(ratio) == pytest.approx(0.2, rel=0.4)
    assert {"r.rates.svg", "r.contrasts.svg", "r.forms.svg"} <= {p.name for p in tmp_path.iterdir()}


@pytest.mark.parametrize("seed", range(30))
def test_odd_studies_are_worded_without_missing_values(seed):
    scores = odd_study(seed)[0]
    settings = {"input.better": "higher"} | ({"input.group": "group"} if seed % 3 == 0 else {})
    text = findings([lcfit.normalize(scores, settings), lcfit.pool(scores, settings, 1)])
    assert not {"nan", "None", "inf", "–"} & set(text.replace(")", " ").replace(".", " ").split())


def test_three_who_agree_by_chance_give_no_narrow_interval():
    """Three copies of one curve have no scatter, but their transition's place is unsure."""
    time = np.arange(300)
    curve = 1 - np.exp(-time / 10) + 0.9 * (time >= 150) * (1 - np.exp(-(time - 150) / 40))
    scores = scores_table([curve + np.random.default_rng(0).normal(0, 0.2, 300)] * 3)
    pieces = lcfit.select(scores, lcfit.fit(scores))
    (row,) = (r for r in found([scores, pieces], "estimates") if r["measure"] == "first_piece")
    own = pieces.to_arrow().to_pylist()[1]
    assert row["low"] < 150 < row["high"]
    assert row["high"] - row["low"] > (own["start_high"] - own["start_low"]) / 3**0.5

import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import lcfit
from lcfit.stages.simulate import true_values
from lcfit.stages.validate.printout import summary
from tests import naive
from tests.studies import as_scores, noisy, rows

CRITERIA = "aic", "aicc", "bic", "spaicc", "calibrated"
WORKERS = lcfit.Workers(1)
SMALL = {"fit.min_window": 12, "fit.max_pieces": 5, "simulate.length": 60}
LEAST = {"validate.curves": 1, "validate.variance_studies": 0, "simulate.length": 25}


def validate(scores=None, settings=None, workers=WORKERS):
    return lcfit.validate(scores, SMALL | LEAST | (settings or {}), workers)


def by_curve(table):
    curves = {}
    for row in rows(table):
        curves.setdefault((row["task"], row["participant"]), []).append(row)
    return curves


def mean(values):
    return pytest.approx(np.mean(list(values)))


def test_table_2_and_distances_follow_from_the_stages():
    settings = SMALL | {"simulate.outliers": 0.05, "simulate.length": 90}
    table = validate(settings=settings | {"validate.curves": 15, "validate.predicted_curves": 0})
    made = lcfit.simulate(settings | {"simulate.curves": 60})
    truth, clean = by_curve(made.side("truth")), lcfit.clean(lcfit.normalize(made))
    fits = lcfit.fit(clean, settings)
    assert not clean.column("kept").all()
    assert [row["criterion"] for row in rows(table)] == list(CRITERIA)
    for row in rows(table):
        name = row["criterion"]
        pieces = lcfit.select(clean, fits, {"select.criterion": name})
        chosen, weights = by_curve(pieces), by_curve(pieces.side("weights"))
        pairs = [(len(truth[key]), len(chosen[key])) for key in truth]
        assert row["curves"] == 60
        assert row["e1"] == mean((k - m) ** 2 for k, m in pairs)
        assert row["er"] == mean(k != m for k, m in pairs)
        assert row["fp"] == mean(m > 1 for k, m in pairs if k == 1)
        assert row["fn"] == mean(m == 1 for k, m in pairs if k > 1)
        if name in ("spaicc", "calibrated"):
            assert row["ll"] is row["e2"] is None
        else:
            known = [(len(truth[key]), [fit[name] for fit in weights[key]]) for key in truth]
            assert row["ll"] == mean(-math.log(w[k - 1]) for k, w in known)
            assert row["e2"] == mean((k - np.arange(1, len(w) + 1) @ w) ** 2 for k, w in known)
        counts = rows(table.side("counts"), criterion=name)
        assert {(r["true_pieces"], r["n_pieces"]): r["curves"] for r in counts} == Counter(pairs)
        apart = [
            min((piece["first_trial"] - true["start"] for true in truth[key][1:]), key=abs)
            for key in truth
            for piece in chosen[key][1:]
            if len(truth[key]) > 1
        ]
        distances = rows(table.side("distances"), criterion=name)
        assert {r["distance"]: r["transitions"] for r in distances} == Counter(apart)
        assert row["transitions"] == len(apart)
        if apart:
            assert row["median_distance"] == np.median(np.abs(apart))
            assert row["near"] == mean(abs(one) <= 10 for one in apart)


def test_plain_jumps_are_found_where_they_are():
    clear = {"simulate.jump": 2, "simulate.noise_sigma": 0.1, "fit.scale": "raw"}
    clear |= {"clean.outlier_prior": 0, "validate.curves": 10, "validate.predicted_curves": 0}
    (row,) = rows(validate(settings=SMALL | clear | {"simulate.length": 200}), criterion="bic")
    assert (row["er"], row["median_distance"], row["near"]) == (0, 0, 1)


def test_variance_explained_is_recovered_unless_noise_is_correlated():
    def check(**simulating):
        settings = {"validate.curves": 1, "validate.predicted_curves": 0, "simulate": simulating}
        table = lcfit.validate(None, settings, WORKERS)
        return table, *table.provenance.facts["validation"]["variance"]

    table, papers, ours = check()
    assert papers["studies"] == 100 and papers["r"] > 0.99
    assert abs(papers["bias"]) < 0.001 and abs(ours["bias"]) < 0.001
    assert ours["uncorrected_bias"] < -0.05
    studies = rows(table.side("variance"), noise="simulate")
    assert ours["bias"] == mean(row["estimated"] - row["true"] for row in studies)
    assert np.mean([row["noise_variance"] for row in studies]) == pytest.approx(0.096, rel=0.01)
    # Second differences miss slow noise, which then passes for unexplained learning.
    assert check(noise="autocorrelated")[2]["high"] < -0.01


def test_the_true_variance_explained_is_that_of_the_noiseless_curves():
    settings = {"validate.variance_studies": 1, "fit.min_window": 50, "simulate.length": 100}
    table = validate(settings=settings | {"validate.predicted_curves": 0})
    counts = (1 + np.random.default_rng([0, 4]).poisson(1, 20)).clip(max=2).tolist()
    made = lcfit.simulate({"simulate": {"curves": 20, "length": 100, "pieces": counts}})
    truth, scores = true_values(made).reshape(20, -1), made.column("score").reshape(20, -1)
    (row,) = rows(table.side("variance"), noise="simulate")

    def left(curves):
        return np.mean([naive.window_error(curve, "exponential") for curve in curves])

    noise = np.mean(np.diff(scores, 2) ** 2) / 6
    estimate = 1 - (left(scores) / 97 - noise) / (scores.var(axis=1, ddof=1).mean() - noise)
    assert row["true"] == pytest.approx(1 - left(truth) / 100 / truth.var(axis=1).mean(), abs=1e-4)
    assert row["estimated"] == pytest.approx(estimate, abs=1e-4)


@pytest.fixture(scope="module")
def curves():
    """Two tasks in different units, of twelve curves with lapses. Some curves end early."""
    made = lcfit.simulate(SMALL | {"simulate": {"curves": 24, "jump": -0.7, "outliers": 0.02}})
    scores = made.column("score").reshape(24, -1) * np.repeat([1, 50], 12)[:, None]
    return [curve[: 40 if at % 5 == 0 else 60] for at, curve in enumerate(scores)]


def own(curves, uneven=False):
    trials = [np.cumsum(1 + uneven * (np.arange(len(curve)) % 3)) for curve in curves]
    scores = as_scores(curves, task=["a"] * 12 + ["b"] * 12)
    return scores.set_column(1, "trial", pa.array(np.concatenate(trials)))


@pytest.fixture(scope="module")
def predicted(curves):
    return validate(own(curves))


def own_forecasts(table):
    """For each curve, by its number of scores seen."""
    grouped = by_curve(pa.Table.from_pylist(rows(table.side("forecasts"), source="own")))
    return {key: dict(enumerate(found, 12)) for key, found in grouped.items()}


PAPERS = "aic", "aicc", "bic", "spaicc"


def test_calibrated_follows_a_step_at_once():
    scores = noisy([np.repeat([0.0, 3.0], [70, 30])], sigma=0.2)
    found = rows(
        validate(as_scores(scores), {"input.better": "higher"}).side("forecasts"), source="own"
    )
    levels = {row["trial"]: row["calibrated"] for row in found}
    assert [levels[71], levels[75], levels[100]] == pytest.approx([0, 3, 3], abs=0.35)


@pytest.mark.parametrize("time", ["count", "trial"])
def test_a_prediction_is_what_fit_and_select_make_of_the_study_so_far(curves, time):
    settings = SMALL | {"fit.time": time, "input.better": "higher"}
    found = own_forecasts(validate(own(curves, uneven=True), settings | LEAST))
    differing = Counter()
    for seen in (12, 24, 39, 47, 59):
        so_far = own([curve[:seen] for curve in curves], uneven=True)
        fits = lcfit.fit(so_far, settings)
        chosen = {name: lcfit.select(so_far, fits, {"select.criterion": name}) for name in PAPERS}
        chosen["one_piece"] = pa.Table.from_pylist(rows(fits, n_pieces=1))
        for name, table in chosen.items():
            for key, pieces in by_curve(table).items():
                if row := found[key].get(seen):
                    last = pieces[-1]
                    elapsed = row["trial"] - last["first_trial"]
                    t = elapsed + 1 if time == "trial" else seen + 2 - last["start"]
                    unit = 50 if key[0] == "b" else 1
                    assert row[name] == pytest.approx(naive.curve(last, t), abs=2e-3 * unit)
                    differing[name] += row[name] != row["one_piece"]
    assert all(differing[name] for name in PAPERS)
    assert differing["spaicc"] < differing["aicc"]


@pytest.mark.parametrize("seen", [12, 30, 45])
def test_no_prediction_sees_its_own_or_any_later_score(curves, predicted, seen):
    # These would change every rank, outlier mark, standard deviation and noise estimate.
    random = np.random.default_rng(seen)
    wild = [np.r_[curve[:seen], random.normal(-1e4, 1e3, len(curve[seen:]))] for curve in curves]
    before, after = own_forecasts(predicted), own_forecasts(validate(own(wild)))
    assert before.keys() == after.keys() and len(before) == 24
    for key, steps in before.items():
        for step, row in steps.items():
            same = [row[name] == after[key][step][name] for name in ("one_piece", *CRITERIA)]
            assert all(same) if step <= seen else not any(same)


def test_a_clean_table_is_predicted_from_its_raw_scores(curves, predicted):
    clean = lcfit.clean(lcfit.normalize(own(curves), {"input.better": "higher"}))
    assert not clean.column("kept").all()
    assert own_forecasts(validate(clean)) == own_forecasts(predicted)


def test_table_3_sums_the_forecasts(predicted):
    def error(name, found):
        return sum((row[name] - row["raw"]) ** 2 for row in found)

    forecasts = rows(predicted.side("forecasts"))
    sets = {("own", task): [r for r in forecasts if r["task"] == task] for task in "ab"}
    simulated = [row for row in forecasts if row["source"] == "simulated"]
    sets["sim1", None] = [row for row in simulated if int(row["participant"][1:]) % 2]
    sets["simm", None] = [row for row in simulated if not int(row["participant"][1:]) % 2]
    assert len(sets["own", "a"]) == 9 * 48 + 3 * 28
    for name in CRITERIA:
        changes = {}
        for (source, task), found in sets.items():
            (row,) = rows(
                predicted.side("prediction_error"), source=source, task=task, criterion=name
            )
            changes[task] = 100 * (error(name, found) / error("one_piece", found) - 1)
            assert row["percent_change"] == pytest.approx(changes[task])
            assert (row["error"], row["predictions"]) == (
                pytest.approx(error(name, found)),
                len(found),
            )
            assert row["low"] is None or row["low"] < row["percent_change"] < row["high"]
        (row,) = rows(predicted.side("prediction_error"), source="own", task=None, criterion=name)
        weights = [len(sets["own", task]) for task in "ab"]
        assert row["percent_change"] == pytest.approx(
            np.average([changes[task] for task in "ab"], weights=weights)
        )


def test_results_do_not_depend_on_jobs(curves, predicted):
    again = validate(own(curves), workers=lcfit.Workers(3))
    assert rows(again) == rows(predicted)
    for name in predicted.provenance.sides:
        assert rows(again.side(name)) == rows(predicted.side(name))


def test_a_given_sigma_counts_only_if_it_is_of_raw_scores(curves, predicted):
    given = {"select.noise_sigma": {"a": 1e3, "b": 1e6}}
    assert own_forecasts(validate(own(curves), given)) == own_forecasts(predicted)
    found = rows(
        validate(own(curves), given | {"fit.scale": "raw"}).side("forecasts"), source="own"
    )
    assert all(row["aic"] == row["one_piece"] for row in found)


def test_limits_on_curves_and_length(curves):
    table = validate(own(curves), {"validate.predicted_curves": 5, "validate.predicted_length": 30})
    assert [len(steps) for steps in own_forecasts(table).values()] == [18] * 5


def test_short_and_constant_curves_raise_nothing():
    short = validate(as_scores(noisy([np.arange(24.0), np.ones(1)])))
    assert not rows(short.side("prediction_error"), source="own")
    flat = validate(as_scores([np.full(40, 0.1)], task=["\x1b[2J"]))
    for row in rows(flat.side("prediction_error"), source="own"):
        assert (row["error"], row["percent_change"]) == (0, None)
    assert r"Task '\x1b[2J'" in summary(flat)


@pytest.mark.parametrize(
    "settings",
    [
        {"simulate.noise": "response_times"},
        {"simulate.noise_sigma": 0},
        {"simulate.pieces": 1},
        {"simulate.pieces": 5},
        {"fit.max_pieces": 1},
        {"clean.min_length": 500, "clean.max_length": 500, "input.score": "rt"},
    ],
)
def test_every_simulated_curve_is_counted(settings):
    sizes = {"validate.curves": 4, "validate.predicted_curves": 2, "validate.variance_studies": 1}
    table = validate(settings=SMALL | sizes | settings)
    assert set(table.column("curves")) == {4 if "simulate.pieces" in settings else 16}
    assert "nan" not in summary(table) and "inf" not in summary(table)


def test_impossible_studies_are_refused():
    with pytest.raises(lcfit.InputError, match="no room for two pieces"):
        validate(settings={"simulate.length": 23})
    with pytest.raises(lcfit.InputError, match="predicted_length must be over 24"):
        validate(settings={"validate.predicted_length": 24})
    uneven = pa.table({"trial": np.arange(1, 41) ** 4, "score": np.arange(40.0)})
    with pytest.raises(lcfit.InputError, match=r"fit\.time"):
        validate(uneven)


def test_the_command_prints_a_summary_unless_quiet(tmp_path, lcfit_command):
    output, scores = tmp_path / "validation.parquet", tmp_path / "ann.csv"
    scores.write_text("rt\n" + "\n".join(map(str, noisy([np.linspace(9, 5, 40)])[0])))
    sizes = SMALL | {"validate.predicted_curves": 4, "validate.variance_studies": 3}
    call = "validate", scores, "--score", "rt", "-o", output, "--curves", 3, "-j", 1
    call += tuple(f"--set={key}={value}" for key, value in sizes.items())
    printed = lcfit_command(*call).stdout
    assert printed == summary(output) + "\n"
    wrong = next(line for line in printed.splitlines() if "wrong count" in line)
    assert wrong.split()[3:] == [f"{row['er']:.1%}" for row in rows(lcfit.Table.open(output))]
    assert "Task 'all'" in printed and "Simulated, several" in printed
    quiet = lcfit_command(*call, "-q")
    assert quiet.stdout == quiet.stderr == ""

"""How well one piece and several describe the curves: Fig. 1, Table 4 and the likelihood tests."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from lcfit.config import as_settings
from lcfit.config.select_settings import CRITERIA
from lcfit.findings.inputs import Inputs
from lcfit.numerics.averaging.means import arithmetic_mean, best_cut
from lcfit.numerics.models import MODELS, PARAMETERS, Model, evaluate
from lcfit.numerics.noise import curve_noise
from lcfit.numerics.ragged import Array, Ragged, batches, offsets_of, sums
from lcfit.numerics.search.windows import fit_windows
from lcfit.numerics.stats.tails import chi_squared_log10_p
from lcfit.numerics.stats.variance import baseline_errors, parameter_count, variance_explained
from lcfit.parallel import Workers
from lcfit.study.fitted import Study
from lcfit.study.summaries import Row, Unavailable
from lcfit.tables.provenance import inherit

# The first of each pair is the second with one parameter fixed, or at its limit.
_NESTED = {(simple, full) for simple in ("power3", "exponential") for full in ("power4", "apex")}
# In n scores of pure noise, variance over σ² has a standard error of √(17/9) / √n. A share of
# anything less than three of those beyond the noise would be a ratio of two errors.
_CLEAR_OF_NOISE = 3 * (17 / 9) ** 0.5
# Cleaning keeps the scores that are like their neighbours, so their second differences understate
# σ² by about five times the share removed. Scores two apart are free of that.
HARMLESS_REMOVAL = 0.001


def mean_curves(study: Study) -> Iterator[Row]:
    """Each task's and group's mean curve, and its best single piece. Curves are cut to one length
    so that everyone is in every point."""
    series = study.series
    usable = np.flatnonzero(series.lengths > study.model.n_parameters)
    means, times, labels = [], [], []
    for ids, rows in study.strata.split(usable, across_tasks=False):
        length = best_cut(series.lengths[usable[rows]])
        members = usable[rows][series.lengths[usable[rows]] >= length]
        means.append(arithmetic_mean(series, members, length))
        times.append(np.arange(length) + 1.0)
        if series.times is not None:
            clock = arithmetic_mean(Ragged(series.times, series.offsets), members, length)
            times[-1] = clock - clock[0] + 1
        labels.append(ids | {"curves": len(members)})
    if not means:
        raise Unavailable(f"no curve has more than {study.model.n_parameters} scores")
    averaged = Ragged.of(means)
    if series.times is not None:
        averaged = Ragged(averaged.values, averaged.offsets, np.concatenate(times))
    index = np.arange(len(means))
    fits = fit_windows(averaged, study.model, index, 0 * index, averaged.lengths)
    for ids, mean, time, fit in zip(labels, means, times, fits, strict=True):
        fitted = {"r_squared": variance_explained(fit["sse"], mean.var() * len(mean), 0)}
        fitted |= {name: float(fit[name]) for name in PARAMETERS}
        yield ids | fitted | {"t": time, "value": mean, "fitted": evaluate(fit, time)}


def piece_counts(study: Study) -> Iterator[Row]:
    """Among the curves long enough to split, how many get each number of pieces."""
    eligible = study.splittable()
    numbers = np.arange(1, study.most_pieces.max() + 1)
    for criterion in CRITERIA:
        counts = study.per_curve(f"n_pieces_{criterion}")
        judged = eligible[~np.isnan(counts[eligible])]
        for ids, rows in study.strata.split(judged):
            curves = np.bincount(counts[judged[rows]].astype(int), minlength=len(numbers) + 1)[1:]
            labels = ids | {"criterion": criterion}
            yield labels | {"n_pieces": numbers, "curves": curves, "share": curves / len(rows)}


class Errors(NamedTuple):
    """One description of the curves: each one's squared error and count of parameters."""

    sse: Array
    parameters: Array


class Comparison:
    """Every model's errors on the curves that all of them fitted, with scores to spare."""

    def __init__(self, inputs: Inputs) -> None:
        self.study = main = inputs.study
        series, studies = main.series, [main]
        choosing = {"seed": main.settings.seed, "select": main.settings.select.model_dump()}
        for own in inputs.rivals.values():
            given = as_settings(None if "pieces" in own else choosing)
            rival = inputs.study_of(own, inherit(given, [table.made for table in own.values()]))
            studies.append(replace(rival, alike=main))
        spare = [study.lengths > study.model.n_parameters for study in studies]
        self.curve = curve = np.flatnonzero(np.all(spare, axis=0))
        if not len(curve):
            raise Unavailable("no fitted curve has more scores than its model has parameters")
        self.lengths = main.lengths[curve]
        self.noise = main.per_curve("noise_sigma")[curve] ** 2
        self.baselines = [Errors(sse[curve], 0 * curve + 1) for sse in baseline_errors(series)]
        self.single: dict[str, Errors] = {}
        self.piecewise: dict[str, Errors] = {}
        for study in studies:
            name, each = study.model.name, study.model.n_parameters
            single = study.one_piece(curve, inputs.workers)
            self.single[name] = Errors(single["sse"], 0 * curve + each)
            self.piecewise[name] = Errors(
                study.total(study.pieces["sse"])[curve],
                parameter_count(study.n_pieces[curve], each),
            )


def variance(comparison: Comparison) -> Iterator[Row]:
    """Table 4, for each model. Mean squares are pooled over curves, in the study's unit.

    Unless σ is given, each row subtracts the noise of its own curves, as groups may differ in it.
    """
    study, curve = comparison.study, comparison.curve
    weight = study.to_unit[curve] ** 2
    measured = study.settings.select.noise_sigma == "auto"
    noises = weight * (_own_noise(study)[curve] if measured else comparison.noise)
    for ids, rows in study.strata.split(curve):
        lengths = comparison.lengths[rows]
        noise = float(np.average(noises[rows], weights=lengths - 2))
        floor = noise * (1 + _CLEAR_OF_NOISE / np.sqrt(lengths.sum()))
        for name, piecewise in comparison.piecewise.items():
            total, steps, one, several = (
                errors.sse[rows] @ weight[rows] / (lengths - errors.parameters[rows]).sum()
                for errors in (*comparison.baselines, comparison.single[name], piecewise)
            )
            shares = {
                share: variance_explained(left, baseline, noise)
                if min(baseline, total) > floor
                else None
                for share, (left, baseline) in {
                    "ar": (steps, total),
                    "one_piece": (one, total),
                    "piecewise": (several, total),
                    "delta_one_piece": (one, steps),
                    "delta_piecewise": (several, one),
                }.items()
            }
            reason = "too little is left beyond the noise" if None in shares.values() else None
            labels = ids | {"model": name, "curves": len(rows)}
            noise_share = min(noise / total, 1.0) if total else None
            yield labels | {"noise_share": noise_share} | shares | {"reason": reason}


def _own_noise(study: Study) -> Array:
    lag = study.settings.report.noise_lag
    cleaned = study.outlier_share > HARMLESS_REMOVAL if lag == "auto" else lag == 2
    wide = cleaned & (study.lengths > 4)
    return np.where(wide, curve_noise(study.series, 2), study.own_noise)


def likelihood_tests(comparison: Comparison) -> Iterator[Row]:
    """Several pieces against one, with the Bonferroni correction for each curve's choice among its
    numbers of pieces."""
    study, name = comparison.study, comparison.study.model.name
    study.later()
    choices = np.log10(study.most_pieces[comparison.curve])
    for ids, rows, test in _ratio_tests(
        comparison, comparison.single[name], comparison.piecewise[name]
    ):
        tested = test["log10_p"] is not None
        corrected = min(0.0, test["log10_p"] + choices[rows].sum()) if tested else None
        reason = None if tested else "no curve has a transition"
        yield ids | test | {"log10_p_bonferroni": corrected, "reason": reason}


def model_tests(comparison: Comparison, workers: Workers) -> Iterator[Row]:
    """Each pair of models, both on the main model's pieces. `delta_aic` > 0 favours `model`.

    With their own numbers of pieces, AIC would side with whichever was split more often.
    """
    if len(comparison.piecewise) < 2:
        raise Unavailable("only one model's fits were given")
    by_size = sorted(comparison.single, key=lambda name: MODELS[name].n_parameters)
    errors = {name: _on_same_pieces(comparison, MODELS[name], workers) for name in by_size}
    for simple, full in combinations(by_size, 2):
        for ids, _, test in _ratio_tests(comparison, errors[simple], errors[full]):
            reason = "the fuller model has no more parameters" if test["log10_p"] is None else None
            if (simple, full) not in _NESTED:
                test["log10_p"], reason = None, "the models are not nested"
            gain = {"delta_aic": test["chi_squared"] - 2 * test["df"], "reason": reason}
            yield ids | {"model": full, "against": simple} | test | gain


def _on_same_pieces(comparison: Comparison, model: Model, workers: Workers) -> Errors:
    study, curve = comparison.study, comparison.curve
    series = study.series

    def fit(part: Array) -> Array:
        pieces = study.pieces[study.pieces_of(part)]
        fits = fit_windows(series, model, pieces["curve"], pieces["start"], pieces["stop"])
        return sums(fits["sse"], offsets_of(study.n_pieces[part]))

    calls = [(curve[part],) for part in batches(comparison.lengths, 1 << 17)]
    sse = np.concatenate(list(workers.local().map(fit, calls, model.name)))
    return Errors(sse, parameter_count(study.n_pieces[curve], model.n_parameters))


def _ratio_tests(
    comparison: Comparison, simple: Errors, full: Errors
) -> Iterator[tuple[Row, Array, Row]]:
    """With σ known, twice the log likelihood ratio is the fall in squared error over σ²."""
    noisy = np.flatnonzero(comparison.noise > 0)
    if not len(noisy):
        raise Unavailable("the scores have no noise")
    for ids, members in comparison.study.strata.split(comparison.curve[noisy]):
        rows = noisy[members]
        statistic = float(np.sum((simple.sse[rows] - full.sse[rows]) / comparison.noise[rows]))
        df = int(np.sum(full.parameters[rows] - simple.parameters[rows]))
        log10_p = chi_squared_log10_p(statistic, df) if df > 0 else None
        yield ids, rows, {"chi_squared": statistic, "df": df, "log10_p": log10_p}

"""Compute every table that the inputs allow."""

from collections.abc import Callable
from functools import cache
from typing import Any

import pyarrow as pa

from lcfit.findings import (
    account,
    changes,
    comparisons,
    demographics,
    learners,
    pooled_curves,
    tenths,
)
from lcfit.findings.conditions import coinciding
from lcfit.findings.futures import outlook
from lcfit.findings.inputs import Inputs
from lcfit.findings.misfits import misfits
from lcfit.findings.pieces_or_drift import against_drift
from lcfit.findings.turning_points import listed_transitions
from lcfit.study.summaries import Summaries


def gather(inputs: Inputs, people: pa.Table | None = None) -> Summaries:
    """Every table that these inputs allow, and the reason for each of the others."""
    found, study = Summaries(), inputs.study
    found.add("curves", learners.curve_table, inputs)
    curves = found.tables.get("curves")
    who = demographics.Demographics(study, people, curves)
    comparison = cache(lambda: comparisons.Comparison(inputs))
    cohorts = cache(lambda: list(pooled_curves.cohorts(inputs)))
    unfit = cache(lambda: tenths.unfit(inputs, found.tables.get("misfits")))
    found.add("covariates", who.covariates)  # first, as a wrong participants file is refused here
    makers: dict[str, Callable[[], Any]] = {
        "regressions": who.regressions,
        "correlation": lambda: demographics.correlation(study, curves),
        "sizes": lambda: account.sizes(study),
        "skipped_curves": lambda: account.skipped_curves(inputs),
        "estimates": lambda: learners.estimates(inputs, curves),
        "group_differences": lambda: learners.group_differences(
            inputs, found.tables.get("estimates")
        ),
        "fitted_curves": lambda: pooled_curves.fitted_curves(inputs),
        "mean_scores": lambda: pooled_curves.mean_scores(cohorts()),
        "misfits": lambda: misfits(inputs, cohorts()),
        "tenths": lambda: tenths.tenths(inputs, unfit()),
        "comparisons": lambda: tenths.contrasts(inputs, unfit()),
        "forms": lambda: pooled_curves.forms(inputs),
        "noise": lambda: learners.noise(study, curves),
        "mean_curves": lambda: comparisons.mean_curves(study),
        "piece_counts": lambda: comparisons.piece_counts(study),
        "variance": lambda: comparisons.variance(comparison()),
        "likelihood_tests": lambda: comparisons.likelihood_tests(comparison()),
        "model_tests": lambda: comparisons.model_tests(comparison(), inputs.workers),
        "coinciding": lambda: coinciding(inputs),
        "transition_list": lambda: listed_transitions(inputs),
        "outlook": lambda: outlook(inputs),
        "surpassing": lambda: changes.surpassing(inputs),
        "gains": lambda: changes.gains(inputs),
        "gain_bins": lambda: changes.gain_bins(inputs),
        "first_pieces": lambda: changes.first_pieces(inputs),
        "duration_changes": lambda: changes.duration_changes(inputs),
        "parameters": lambda: changes.parameters(study),
        "piece_means": lambda: changes.piece_means(study),
    }
    # This one is all kernels, while the others keep only one core busy.
    with inputs.workers.meanwhile(lambda: list(against_drift(study, inputs.workers))) as drift:
        for name, make in (makers | {"drift": drift}).items():
            found.add(name, make)
    return found

"""Donner & Hardy's check that the share of variance explained is recovered through the noise."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcfit.config import Settings
from lcfit.numerics.models import MODELS
from lcfit.numerics.noise import pooled_noise
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.search.windows import fit_windows
from lcfit.numerics.stats.estimates import ratio
from lcfit.numerics.stats.variance import baseline_errors, variance_explained
from lcfit.stages.simulate import true_values
from lcfit.study.summaries import Row
from lcfit.tables.table import Table

STUDY_CURVES = 20
_TRANSITION_RATE = 0.01  # a trial: piece lengths are exponential
_MEAN_NOISE_VARIANCE = 0.01  # of an exponential distribution over studies
_MOST_PIECES = 50
_MODEL = MODELS["exponential"]  # wrong for these curves, so that it leaves something unexplained

SCHEMA = pa.schema(
    {"noise": pa.string(), "study": pa.int64()}
    | dict.fromkeys(
        ("noise_variance", "measured_variance", "true", "estimated", "uncorrected"), pa.float64()
    )
)


def variance_studies(simulated: Callable[[dict[str, Any]], Table], settings: Settings) -> pa.Table:
    """A row for each study, under the paper's noise and then under that of `simulate`.

    `simulated` makes curves with some settings changed.
    """
    studies, length = settings.validation.variance_studies, settings.simulate.length
    if not studies:
        return SCHEMA.empty_table()
    random, curves = np.random.default_rng([settings.seed, 4]), studies * STUDY_CURVES
    counts = 1 + random.poisson(_TRANSITION_RATE * length, curves)
    counts = counts.clip(max=min(length // settings.fit.min_window, _MOST_PIECES))
    made = simulated({"simulate.curves": curves, "simulate.pieces": counts.tolist()})
    truth = true_values(made).reshape(studies, STUDY_CURVES, length)
    sigmas = np.sqrt(random.exponential(_MEAN_NOISE_VARIANCE, (studies, 1, 1)))
    noisy = {
        "paper": truth + sigmas * random.standard_normal(truth.shape),
        "simulate": made.column("score").reshape(truth.shape),
    }
    true = [variance_explained(*_errors(Ragged.of(study)), 0.0) for study in truth]
    rows = [
        {"noise": noise, "study": at + 1, "true": true[at]} | _estimates(scores[at], truth[at])
        for noise, scores in noisy.items()
        for at in range(studies)
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def variance_summary(studies: pa.Table) -> Iterator[Row]:
    """For each noise: the mean error of the estimates with its 95% interval, and their correlation
    with the truth.
    """
    usable = studies.drop_null()
    for noise in usable["noise"].unique().to_pylist():
        part = usable.filter(pc.field("noise") == noise)
        true, estimated, plain = (part[n].to_numpy() for n in ("true", "estimated", "uncorrected"))
        ones = np.ones(len(part))
        bias = ratio(estimated - true, ones, ones, np.arange(len(part)), share=False)
        varied = true.std() > 0 and estimated.std() > 0
        yield {
            "noise": noise,
            "studies": len(part),
            "true": float(true.mean()),
            "bias": bias.value,
            "low": bias.low,
            "high": bias.high,
            "r": float(np.corrcoef(true, estimated)[0, 1]) if varied else None,
            "uncorrected_bias": float((plain - true).mean()),
        }


def _estimates(scores: Array, truth: Array) -> Row:
    series, length = Ragged.of(scores), scores.shape[1]
    left, total = _errors(series)
    noise = pooled_noise(series).variance
    left_square = left / (len(series) * (length - _MODEL.n_parameters))
    return {
        "noise_variance": np.mean((scores - truth) ** 2),
        "measured_variance": noise,
        "estimated": variance_explained(left_square, total / (len(series) * (length - 1)), noise),
        "uncorrected": variance_explained(left, total, 0.0),
    }


def _errors(series: Ragged) -> tuple[float, float]:
    """The squared error about each curve's one fitted piece, and about its mean."""
    curves = np.arange(len(series))
    fits = fit_windows(series, _MODEL, curves, 0 * curves, series.lengths)
    return fits["sse"].sum(), baseline_errors(series)[0].sum()

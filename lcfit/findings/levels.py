"""Chosen curves' fitted levels and bands, in the user's units."""

from contextlib import suppress

import numpy as np

from lcfit.findings.bands import Band, Noise, piece_bands
from lcfit.findings.inputs import side_of
from lcfit.numerics.predictions import predictions
from lcfit.numerics.ragged import Array, offsets_of, ranges, sums
from lcfit.numerics.stats.binary import is_binary
from lcfit.study.fitted import Study
from lcfit.study.summaries import Unavailable

_MOST_CORRELATION = 0.9


def start_bounds(study: Study, rows: Array) -> Array:
    """[piece, first or last]: the 95% interval of each one's start, as positions from 0."""
    ends = study.table.to_arrow(["start_low", "start_high"]).take(rows).columns
    return np.column_stack([end.fill_null(1).to_numpy() for end in ends]) - 1


def two_values(study: Study, curve: Array) -> Array:
    """[curve, lower or upper]: on the fitted scale, if its task's scores take two; else NaN."""
    ends, tasks = np.full((len(curve), 2), np.nan), list(study.curves.tasks.values())
    for members in (tasks[at] for at in np.unique(study.strata.task[curve])):
        scores = study.series.values[study.curves.rows(members)]
        if study.kept.taken_out is not None:
            scores = (scores + study.kept.taken_out[study.curves.rows(members)]).round(9)
        if len(scores) and is_binary(scores) and scores.min() < scores.max():
            ends[slice(*np.searchsorted(curve, [members.start, members.stop]))] = (
                scores.min(),
                scores.max(),
            )
    return ends


def level_bands(study: Study, curve: Array, ends: Array) -> Band:
    """For the pieces of these curves, which ascend. `ends` are their `two_values`.

    A level is without warm-ups, and has each adjusted column at its reference.
    """
    rows = study.pieces_of(curve)
    pieces = study.pieces[rows]
    ends = ends[np.searchsorted(curve, pieces["curve"])]
    noise = Noise(_long_run(study, pieces), study.outlier_share[pieces["curve"]], ends)
    found = piece_bands(pieces, start_bounds(study, rows), study.series, study.model, noise)
    drawn = np.stack(found[1:], axis=1)
    owner = pieces["curve"].repeat(3 * drawn.shape[2])
    drawn = study.kept.in_own_units(owner, drawn.ravel()).reshape(drawn.shape)
    value, first, second = drawn.transpose(1, 0, 2)
    return Band(found.position, value, np.minimum(first, second), np.maximum(first, second))


def _long_run(study: Study, pieces: Array) -> Array:
    """For each piece, its task's long-run ratio. Where `select` gave none, as for short curves,
    that of an AR(1) process like the piece's own residuals."""
    ratios = np.full(len(pieces), np.nan)
    with suppress(Unavailable):
        noise = side_of(study.table, "noise").to_arrow()
        if "long_run_ratio" in noise.column_names:
            given = dict(
                zip(noise["task"].to_pylist(), noise["long_run_ratio"].to_numpy(), strict=True)
            )
            ratios = study.curves.by_task(given)[pieces["curve"]]
    if len(rest := pieces[np.isnan(ratios)]):
        count, series = rest["stop"] - rest["start"], study.series
        misses = series.values[ranges(series.offsets[rest["curve"]] + rest["start"], count)]
        own = offsets_of(count)
        misses -= predictions(rest, series)
        products = misses * np.roll(misses, 1)
        products[own[:-1]] = 0
        # Fitting takes about 1 / n from the correlation for each parameter that it uses.
        alike = sums(products, own) / np.maximum(sums(misses**2, own), 1e-300) + 3 / count
        alike = alike.clip(0, _MOST_CORRELATION)
        ratios[np.isnan(ratios)] = (1 + alike) / (1 - alike)
    return ratios

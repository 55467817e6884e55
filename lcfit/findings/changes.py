"""Transitions and pieces, summarized: Figs. 2b, 2d, 3 and 4."""

from collections.abc import Iterator

import numpy as np

from lcfit.findings.inputs import Inputs
from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import Array, batches
from lcfit.numerics.stats.density import density
from lcfit.numerics.stats.regression import correlate
from lcfit.stages.transitions import GAIN_LAGS
from lcfit.study.fitted import Study, to_unit
from lcfit.study.summaries import Row, Unavailable
from lcfit.tables.table import Table

FEWEST = 10
"""Curves or transitions needed to describe a distribution or a correlation."""

_LONGEST_WAIT = 200
_JUMP_BINS = 10
_MOST_PIECES = 4
_PIECE_TRIALS = 100
_PERCENTILES = np.arange(101) / 100


def _located(inputs: Inputs, table: Table, *names: str) -> list[Array]:
    """Each row's curve in the study, then these columns, with NaN for null."""
    if not len(inputs.table("transitions")):
        raise Unavailable("no curve has a transition")
    curve = np.repeat(inputs.strata.curves.locate(table.curves), table.curves.lengths)
    return [curve, *(column.to_numpy() for column in table.to_arrow(names).columns)]


def surpassing(inputs: Inputs) -> Iterator[Row]:
    """Fig. 2b: the share of new pieces that have led the old one within so many trials."""
    curve, waits = _located(inputs, inputs.table("transitions"), "trials_to_surpass")
    trials = np.arange(_LONGEST_WAIT + 1)
    for ids, rows in inputs.strata.split(curve):
        passed = np.searchsorted(np.sort(waits[rows]), trials, side="right")
        yield ids | {"trials": trials, "share": passed / len(rows)}


def _gains(inputs: Inputs) -> tuple[Array, Array, dict[int, Array]]:
    """Each transition's curve, and its jump and gains in the study's unit."""
    names = ["noise_sigma", "jump", *(f"gain_{lag}" for lag in GAIN_LAGS)]
    curve, sigma, *changes = _located(inputs, inputs.table("transitions"), *names)
    if len(curve) < FEWEST:
        raise Unavailable(f"there are fewer than {FEWEST} transitions")
    scale = to_unit(inputs.facts["transitions"]["unit"], sigma)
    jump, *gains = (change * scale for change in changes)
    return curve, jump, dict(zip(GAIN_LAGS, gains, strict=True))


def gains(inputs: Inputs) -> Iterator[Row]:
    """Fig. 2d's correlations and slopes of each later gain on the jump, and the mean gains."""
    curve, jump, later = _gains(inputs)
    for ids, rows in inputs.strata.split(curve):
        if len(rows) < FEWEST:
            continue
        dropped, person = jump[rows] < 0, inputs.strata.person[curve[rows]]
        for lag, gain in later.items():
            means = {
                name: float(gain[rows][which].mean()) if which.any() else None
                for name, which in (("mean_after_drop", dropped), ("mean_after_rise", ~dropped))
            }
            line = correlate(jump[rows], gain[rows], person)
            yield ids | {"lag": lag, "transitions": len(rows)} | line._asdict() | means


def gain_bins(inputs: Inputs) -> Iterator[Row]:
    """Fig. 2d's points: mean gains in bins of the jump that hold equally many transitions."""
    _, jump, later = _gains(inputs)
    for members in np.array_split(np.argsort(jump), min(_JUMP_BINS, 2 * len(jump) // FEWEST)):
        means = {f"gain_{lag}": gain[members].mean() for lag, gain in later.items()}
        yield {"transitions": len(members), "jump": jump[members].mean()} | means


def first_pieces(inputs: Inputs) -> Iterator[Row]:
    """Fig. 3, left: percentiles of the first piece's duration, in curves with several."""
    durations = inputs.side("transitions", "durations")
    curve, piece, count, trials, days = _located(
        inputs, durations, "piece", "n_pieces", "trials", "days"
    )
    for unit, values in (("trials", trials), ("days", days)):
        first = np.flatnonzero((piece == 1) & (count > 1) & ~np.isnan(values))
        for ids, rows in inputs.strata.split(curve[first]):
            spread = np.quantile(values[first[rows]], _PERCENTILES)
            labels = ids | {"unit": unit, "curves": len(rows)}
            yield labels | {"quantile": _PERCENTILES, "duration": spread}


def duration_changes(inputs: Inputs) -> Iterator[Row]:
    """Fig. 3, right: the density of a piece's length less the length of the one before."""
    curve, before, after = _located(
        inputs, inputs.table("transitions"), "trials_before", "trials_after"
    )
    if len(curve) < FEWEST:
        raise Unavailable(f"there are fewer than {FEWEST} transitions")
    for ids, rows in inputs.strata.split(curve):
        if len(rows) >= FEWEST:
            change = after[rows] - before[rows]
            grid, heights = density([change])
            labels = ids | {"median": float(np.median(change))}
            yield labels | {"change": grid, "density": heights[0]}


def _same_count(study: Study) -> tuple[Row, Array]:
    """Labels for the curves that Fig. 4 shows, and the indices of their pieces (curves × pieces).

    They all have one number of pieces, and come from one task if tasks share no scale.
    """
    study.later()
    pooled = study.unit != "noise SDs"
    for count in range(_MOST_PIECES, 1, -1):
        curve = np.flatnonzero(study.n_pieces == count)
        sets = study.strata.split(curve, across_tasks=pooled)
        ids, rows = max(sets, key=lambda found: len(found[1]), default=({}, curve))
        if len(rows) >= FEWEST:
            labels = ids | {"n_pieces": count, "curves": len(rows)}
            return labels, study.pieces_of(curve[rows]).reshape(-1, count)
    raise Unavailable(f"no {FEWEST} curves on one scale share a number of pieces from two to four")


def parameters(study: Study) -> Iterator[Row]:
    """Fig. 4a-d: each parameter's density in the first, second... piece.

    u and a are taken only where the asymptote is identified, so each piece's last fitted level is
    given too. The others span many orders of magnitude, and are on a log scale.
    """
    labels, rows = _same_count(study)
    pieces = study.pieces[rows]
    identified = [own[own["asymptote_identified"]] for own in pieces.T]
    variables = {
        "end_level": list(study.table.column("end_level")[rows].T),
        "u": [own["u"] for own in identified],
        "asinh(a)": [np.arcsinh(own["a"]) for own in identified],
    }
    for name, text in (("c", "log10(-c)"), ("d", "log10(d)"), ("r", "log10(r)")):
        if any(getattr(study.model, name)):
            variables[text] = list(np.log10(abs(pieces[name])).T)
    for name, samples in variables.items():
        shown = {at: own for at, own in enumerate(samples, 1) if len(own) >= FEWEST}
        if shown:
            grid, heights = density(list(shown.values()))
            for (piece, own), height in zip(shown.items(), heights, strict=True):
                ids = {"parameter": name, "piece": piece, "pieces": len(own)}
                summary = labels | ids | {"median": float(np.median(own))}
                yield summary | {"x": grid, "density": height}


def piece_means(study: Study) -> Iterator[Row]:
    """Fig. 4e: the mean fitted first, second... piece, over its first 100 trials."""
    labels, rows = _same_count(study)
    time = np.arange(1, min(_PIECE_TRIALS, 2 * study.settings.fit.min_window) + 1)
    for piece, own in enumerate(study.pieces[rows].T, 1):
        parts = batches(np.full(len(own), len(time)), 1 << 18)
        total = sum(evaluate(own[part, None], time).sum(axis=0) for part in parts)
        yield labels | {"piece": piece} | {"t": time, "value": np.divide(total, len(own))}

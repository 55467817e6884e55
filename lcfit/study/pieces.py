"""Fitted pieces: between the kernels' records and the rows of the fits and pieces tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from lcfit.config.fit_settings import Fit
from lcfit.numerics.models import PARAMETERS, PIECE, evaluate
from lcfit.numerics.ragged import Array
from lcfit.study.scores import Kept
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table


def end_trials(pieces: Array, trials: Array, offsets: Array) -> Array:
    """In two rows, the trial of each piece's first score and of its last."""
    return trials[offsets[pieces["curve"]] + [pieces["start"], pieces["stop"] - 1]]


def piece_columns(
    pieces: Array, ends: Array, fit: Fit, time_unit: Array | float
) -> dict[str, Array]:
    """What the fits and pieces tables say of PIECE records, given their `end_trials`."""
    first, last = ends
    end_time = pieces["stop"] - pieces["start"]
    if fit.time == "trial":
        end_time = (last - first) / time_unit + 1
    return {
        "n_pieces": pieces["n_pieces"],
        "piece": pieces["piece"],
        "start": pieces["start"] + 1,
        "end": pieces["stop"],
        "first_trial": first,
        "last_trial": last,
        **{name: pieces[name] for name in (*PARAMETERS, "sse")},
        "start_level": evaluate(pieces, 1.0),
        "end_level": evaluate(pieces, end_time),
        "asymptote_identified": pieces["asymptote_identified"],
    }


def trial_bounds(pieces: Array, bounds: Array, trials: Array, offsets: Array) -> dict[str, Array]:
    """The interval of each piece's start as trials, from `bounds` as positions from 0."""
    low, high = trials[offsets[pieces["curve"]] + bounds.T]
    return {"trial_low": low, "trial_high": high}


def pieces_table(
    kept: Kept,
    pieces: Array,
    ends: Array,
    provenance: Provenance,
    sides: Mapping[str, pa.Table | Table],
    extra: Mapping[str, Any] | None = None,
) -> Table:
    """A table of PIECE records whose `curve` indexes `kept.curves`, given their `end_trials`.

    `extra` adds whole columns.
    """
    curves, fit = kept.curves, kept.settings.fit
    units = curves.by_task(kept.time_units)
    scales = pa.array(curves.by_task(kept.scales), pa.string()).dictionary_encode()

    def build(rows: slice) -> pa.Table:
        part = pieces[rows]
        columns = {
            "model": pa.DictionaryArray.from_arrays(np.zeros(len(part), np.int32), [fit.model]),
            "scale": scales.take(part["curve"]),
            **piece_columns(part, ends[:, rows], fit, units[part["curve"]]),
            "time_unit": units[part["curve"]],
            **{name: column[rows] for name, column in (extra or {}).items()},
        }
        return curves.table(part["curve"], columns)

    return Table.built(build, len(pieces), provenance, sides)


def read_pieces(table: Table, kept: Kept) -> Array:
    """The rows of a fits or pieces table as PIECE records whose `curve` indexes `kept.curves`."""
    pieces = np.zeros(len(table), PIECE)
    pieces["curve"] = np.repeat(kept.curves.locate(table.curves), table.curves.lengths)
    same = ["n_pieces", "piece", *PARAMETERS, "sse", "asymptote_identified"]
    first = 0
    for batch in table.batches([*same, "start", "end"]):
        part = pieces[first : first + len(batch)]
        first += len(batch)
        for name in same:
            part[name] = batch[name].to_numpy()
        part["start"] = batch["start"].to_numpy() - 1
        part["stop"] = batch["end"].to_numpy()
    return pieces

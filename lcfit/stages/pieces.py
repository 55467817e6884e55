"""Fitted pieces: between the kernels' records and the rows of the fits and pieces tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from lcfit.numerics.models import PIECE, evaluate
from lcfit.numerics.ragged import Array
from lcfit.stages.scores import Kept
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import BATCH_ROWS, Table


def pieces_table(
    kept: Kept,
    pieces: Array,
    provenance: Provenance,
    sides: Mapping[str, pa.Table],
    extra: Mapping[str, Any] | None = None,
) -> Table:
    """A table of PIECE records whose `curve` indexes `kept.curves`. `extra` adds whole columns."""
    curves, trials = kept.curves, kept.column("trial")
    first_trial = trials[curves.offsets[pieces["curve"]] + pieces["start"]]
    last_trial = trials[curves.offsets[pieces["curve"]] + pieces["stop"] - 1]
    scales = pa.array(curves.by_task(kept.scales), pa.string()).dictionary_encode()
    fit = kept.settings.fit

    def build(rows: slice) -> pa.Table:
        part = pieces[rows]
        first, last = first_trial[rows], last_trial[rows]
        end_time = last - first + 1 if fit.time == "trial" else part["stop"] - part["start"]
        columns = {
            "model": pa.DictionaryArray.from_arrays(np.zeros(len(part), np.int32), [fit.model]),
            "scale": scales.take(part["curve"]),
            "n_pieces": part["n_pieces"],
            "piece": part["piece"],
            "start": part["start"] + 1,
            "end": part["stop"],
            "first_trial": first,
            "last_trial": last,
            **{name: part[name] for name in ("u", "a", "c", "d", "r", "sse")},
            "start_level": evaluate(part, 1.0),
            "end_level": evaluate(part, end_time),
            "asymptote_identified": part["asymptote_identified"],
            **{name: column[rows] for name, column in (extra or {}).items()},
        }
        return curves.table(part["curve"], columns)

    def reader(columns: list[str]) -> Iterator[pa.Table]:
        return (build(slice(at, at + BATCH_ROWS)) for at in range(0, len(pieces), BATCH_ROWS))

    return Table(provenance, build(slice(0, 0)).schema, len(pieces), reader, sides)


def read_pieces(table: Table, kept: Kept) -> Array:
    """The rows of a fits or pieces table as PIECE records whose `curve` indexes `kept.curves`."""
    pieces = np.zeros(len(table), PIECE)
    pieces["curve"] = np.repeat(kept.curves.locate(table.curves), table.curves.lengths)
    same = ["n_pieces", "piece", "u", "a", "c", "d", "r", "sse", "asymptote_identified"]
    first = 0
    for batch in table.batches([*same, "start", "end"]):
        part = pieces[first : first + len(batch)]
        first += len(batch)
        for name in same:
            part[name] = batch[name].to_numpy()
        part["start"] = batch["start"].to_numpy() - 1
        part["stop"] = batch["end"].to_numpy()
    return pieces

"""Single transitions in the user's units: when, how surely, how large, and with what."""

import numpy as np
import pyarrow as pa

from lcfit.findings.inputs import Inputs
from lcfit.findings.levels import start_bounds
from lcfit.numerics.ragged import Array
from lcfit.study.fitted import Study
from lcfit.study.pieces import trial_bounds

MOST_LISTED = 400

_FROM_TRANSITIONS = ("trials_to_surpass", "coincides_with")


def causes(inputs: Inputs) -> Array | None:
    """For each piece, what its start coincides with, or None; if the transitions table says."""
    table, study = inputs.tables.get("transitions"), inputs.study
    if table is None or study.chosen is None or "coincides_with" not in table.schema.names:
        return None
    found = np.full(len(study.pieces), None, object)
    found[study.pieces["piece"] > 1] = table.to_arrow(["coincides_with"])[0].to_pylist()
    return found


def listed_transitions(inputs: Inputs) -> pa.Table:
    """Each transition, in the order of the pieces; of very many, the first.

    `before` is the level at the old piece's last score; `after` and `reached` are those at the new
    piece's first and last.
    """
    study = inputs.study
    later = study.later()[:MOST_LISTED]
    curve = study.pieces["curve"][later]
    first, last, bounds = _in_own_units(study, later)
    columns = {
        "trial": study.table.column("first_trial")[later],
        **bounds,
        "before": last[later - 1],
        "after": first[later],
        "reached": last[later],
        "last_trial": study.table.column("last_trial")[later],
        "p_value": study.per_curve("p_value")[curve],
    }
    if (table := inputs.tables.get("transitions")) is not None:
        more = table.to_arrow([name for name in _FROM_TRANSITIONS if name in table.schema.names])
        columns |= {name: more[name][: len(later)].combine_chunks() for name in more.column_names}
    return study.curves.table(curve, columns)


def _in_own_units(study: Study, later: Array) -> tuple[Array, Array, dict[str, Array]]:
    """Each piece's first and last level, and the intervals of `later` as trials. The pieces table
    has them from format 2 on; before that, they take the scores."""
    table = study.table
    if "start_raw" in table.schema.names:
        ends = table.to_arrow(["trial_low", "trial_high"]).take(later)
        bounds = {name: ends[name].to_numpy() for name in ends.column_names}
        return table.column("start_raw"), table.column("end_raw"), bounds
    first, last = (
        study.kept.in_own_units(study.pieces["curve"], table.column(name))
        for name in ("start_level", "end_level")
    )
    places, trials = start_bounds(study, later), study.kept.column("trial")
    return first, last, trial_bounds(study.pieces[later], places, trials, study.curves.offsets)

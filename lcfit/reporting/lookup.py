"""The curves that the page can show on request, packed small."""

import base64
import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from lcfit.numerics.ragged import Array
from lcfit.stages.findings.traces import Trace

MOST_CURVES = 10_000
MOST_SCORES = 2_000_000

_MOST_BYTES = 5_500_000
_LEVELS = 500  # finer than the drawing's pixels


def lookup_data(curves: Iterable[Trace], total: int) -> dict[str, Any]:
    """What templates/lookup.html needs, for as many of `curves` as there is room for."""
    entries, size = [], 0
    for trace in curves:
        entry = [trace.participant, trace.task, _packed(trace)]
        size += len(json.dumps(entry))
        if size > _MOST_BYTES:
            break
        entries.append(entry)
    return {"curves": sorted(entries), "total": total}


def _packed(trace: Trace) -> str:
    """Values become whole levels between the lowest and the highest, and runs become steps."""
    drawn = np.concatenate([trace.value, *(fitted for _, fitted in trace.pieces)])
    low, step = drawn.min(), np.ptp(drawn) / _LEVELS or 1 / _LEVELS

    def levels(values: Array) -> Array:
        return np.rint((values - low) / step).astype(int)

    def changes(values: Array) -> list[float]:
        return [values[0].item(), *(values[1:] - values[:-1]).tolist()]

    record = {
        "group": trace.group,
        "scale": trace.scale,
        "p": trace.p_value,
        "low": low,
        "step": step,
        "trials": changes(trace.trial),
        "levels": levels(trace.value).tolist(),
        "outliers": np.flatnonzero(trace.outlier).tolist(),
        "unused": np.flatnonzero(~(trace.kept | trace.outlier)).tolist(),
        "pieces": [changes(levels(fitted)) for _, fitted in trace.pieces],
        "intervals": trace.intervals.tolist(),
    }
    text = json.dumps(record, separators=(",", ":"))
    return base64.b64encode(zlib.compress(text.encode(), 4)).decode()

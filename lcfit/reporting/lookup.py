"""The curves that the page can show on request, packed small."""

import base64
import json
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from lcfit.findings.traces import Trace

MOST_CURVES = 10_000
MOST_SCORES = 2_000_000

_MOST_BYTES = 5_500_000
_LEVELS = 500  # finer than the drawing's pixels


def lookup_data(curves: Iterable[Trace], total: int) -> dict[str, Any]:
    """What templates/lookup.html needs, for as many of `curves` as there is room for."""
    entries, size = [], 0
    for trace in curves:
        entry = [trace.participant, trace.task, _packed(trace)]
        size += len(json.dumps(entry[:2])) + len(entry[2])
        if size > _MOST_BYTES:
            break
        entries.append(entry)
    return {"curves": sorted(entries), "total": total}


def _packed(trace: Trace) -> str:
    """A line of JSON, then 16-bit levels between the lowest and highest value: each score's, then
    the pieces' as steps, which compress better. `gaps` are the steps in trial other than 1."""
    count, lines = len(trace.value), [fitted for _, fitted in trace.pieces]
    drawn = np.concatenate([trace.value, *lines])
    low = drawn.min()
    step = (drawn.max() - low) / _LEVELS or 1 / _LEVELS
    levels = np.rint((drawn - low) / step).astype("<i2")
    levels[count + 1 :] = levels[count + 1 :] - levels[count:-1]
    gaps = trace.trial[1:] - trace.trial[:-1]
    (uneven,) = (gaps != 1).nonzero()
    record = {
        "group": trace.group,
        "scale": trace.scale,
        "p": trace.p_value,
        "low": low,
        "step": step,
        "count": count,
        "first": trace.trial[0].item(),
        "gaps": [uneven.tolist(), gaps[uneven].tolist()],
        "longGap": trace.long_gap,
        "outliers": trace.outlier.nonzero()[0].tolist(),
        "unused": (~(trace.kept | trace.outlier)).nonzero()[0].tolist(),
        "pieces": [len(fitted) for fitted in lines],
        "intervals": trace.intervals.tolist(),
    }
    content = json.dumps(record).encode() + b"\n" + levels.tobytes()
    return base64.b64encode(zlib.compress(content, 1)).decode()

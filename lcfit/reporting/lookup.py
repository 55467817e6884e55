"""The curves that the page can show on request, packed small."""

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from lcfit.findings.traces import Trace

MOST_CURVES = 10_000
MOST_SCORES = 2_000_000

_MOST_BYTES = 5_500_000
_STEPS = 250  # of the values' range: about a pixel, and one byte
_PLACES = 4000  # of the trials' range, where those are not whole


def lookup_data(
    curves: Iterable[Trace], total: int, tasks: Mapping[str, str], measure: str
) -> dict[str, Any]:
    """What templates/lookup.html needs, for as many of `curves` as there is room for."""
    entries, size = [], 0
    for trace in curves:
        entry = [trace.participant, tasks[trace.task], _packed(trace)]
        size += len(json.dumps(entry[:2])) + len(entry[2])
        if size > _MOST_BYTES:
            break
        entries.append(entry)
    return {"curves": sorted(entries), "total": total, "measure": measure}


def _packed(trace: Trace) -> str:
    """A line of JSON, and then the parts that it lists as [name, rows, columns].

    First come all their trials, as 16-bit steps in `unit`; then a byte for each value, from 1 at
    `low` (0 is below it, and 255 above the range); then a byte for each chance of a transition.
    """
    parts = [(name, getattr(trace, name)) for name in ("scores", "outliers", "unused", "expected")]
    parts += [("level", line) for line in trace.levels] + [("breaks", trace.breaks[None])]
    parts += [] if trace.future is None else [("future", trace.future)]
    parts = [(name, part) for name, part in parts if part.size]
    (low, high), first = trace.limits, trace.span[0]
    trials = np.concatenate([part[0] for _, part in parts]) - first
    last = float(trials.max())
    unit = 1 if trace.step >= 1 and 0 < last < 2**15 else last / _PLACES or 1
    places = np.rint(trials / unit).astype("<i2")
    places[1:] = places[1:] - places[:-1]
    values = (np.concatenate([part[1:].ravel() for _, part in parts]) - low) / (high - low)
    record = {
        "group": trace.group,
        "p": trace.p_value,
        "span": trace.span,
        "unit": unit,
        "low": low,
        "step": (high - low) / _STEPS,
        "block": trace.block,
        "starts": trace.starts.tolist(),
        "causes": trace.causes,
        "parts": [[name, *part.shape] for name, part in parts],
    }
    levels = np.concatenate([values * _STEPS + 1.5, trace.chances * 255])
    levels = np.minimum(np.maximum(levels, 0), 255)
    content = [json.dumps(record).encode(), b"\n", places.tobytes(), levels.astype("u1").tobytes()]
    packer = zlib.compressobj(1, wbits=10, memLevel=4)  # the defaults take longer to set up
    return base64.b64encode(packer.compress(b"".join(content)) + packer.flush()).decode()

"""The rows of the large tables, as numpy records, and their conversion to Arrow."""

from collections.abc import Iterable
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lcfit.numerics.averaging.contest import FEWEST_POINTS, Contest, Outcome
from lcfit.numerics.averaging.smooths import lead_in
from lcfit.numerics.models import MODELS, PARAMETERS
from lcfit.numerics.ragged import Array
from lcfit.tables.curves import Curves

SMOOTHS = ("boxcar", "weighted", "local_linear")
ACROSS_PEOPLE = ("arithmetic", "geometric", "shifted_geometric", "block_arithmetic")
METHODS = ("none", "cut", "block", *SMOOTHS, *ACROSS_PEOPLE)


class Averaging(NamedTuple):
    """One way to average. `size` names a width alike in every task: short, long or its number."""

    method: str
    width: int = 0
    size: str | None = None

    @property
    def first_x(self) -> int:
        return 1 + lead_in(self.width) if self.method in SMOOTHS else 1

    def rows_of(self, records: Array) -> Array:
        same = records["method"] == METHODS.index(self.method)
        return records.compress(same & (records["width"] == self.width))


class Reason(Enum):
    """Why a value is null, or scores were not used."""

    NOT_POSITIVE = "a value that is zero or negative has no logarithm"
    PAST_ASYMPTOTE = "a value at or past its curve's fitted asymptote has no logarithm"
    NO_ASYMPTOTE = "a curve's asymptote is not identified"
    NO_RELATIVE_RATE = "no relative rate: the value is at or past the fitted asymptote"
    PARTIAL_BLOCK = "the last block is not whole"
    BEYOND_CUT = "beyond the length that curves are cut to"
    TOO_FEW = f"under {FEWEST_POINTS} points, too few to fit"
    FLAT = "the curve is flat, so it has no R² and favours neither form"
    STRAIGHT = "the curve is a straight line, which favours neither form"
    TIED = "the three-parameter power law and the exponential fit equally well"

    @property
    def code(self) -> int:
        return _REASONS.index(self.value)


_REASONS = [reason.value for reason in Reason]
_NONE = -1
_WORDS = {
    "method": METHODS,
    "model": list(MODELS),
    "favours": ["power", "exponential", "neither"],
    "reason": _REASONS,
}
_NEITHER = {
    Outcome.FLAT: Reason.FLAT,
    Outcome.STRAIGHT: Reason.STRAIGHT,
    Outcome.TIED: Reason.TIED,
}


def _record(**fields: str) -> np.dtype:
    """`curve` is any one of the curves behind a mean. A `width` of 0 and NaN stand for null."""
    fields = {"curve": "i4", "method": "i1", "width": "i4", **fields, "reason": "i1"}
    return np.dtype(list(fields.items()), align=True)


POINT = _record(x="i4", value="f8", slope="f8", relative_rate="f8")
OMISSION = _record(scores="i4")
FIT = _record(
    model="i1",
    points="i4",
    **dict.fromkeys([*PARAMETERS, "sse", "r_squared", "bic"], "f8"),
    **dict.fromkeys(["best", "beats_line", "asymptote_identified"], "?"),
    favours="i1",
)


def records(dtype: np.dtype, averaging: Averaging, curve: Array, **fields: Any) -> Array:
    """A record for each entry of `curve`. Floats and a reason that are not given are null."""
    rows = np.empty(np.shape(curve), dtype)
    known = {"curve": curve, "method": METHODS.index(averaging.method), "width": averaging.width}
    given = {"reason": _NONE} | known | fields
    for name in dtype.names or ():
        rows[name] = given.get(name, np.nan)
    return rows


def reasons(*cases: tuple[Array, Reason]) -> Array:
    """For each row, the code of the first reason whose mask holds."""
    codes = np.full(cases[0][0].shape, _NONE, np.int8)
    for mask, reason in reversed(cases):
        codes[mask] = reason.code
    return codes


def omissions(averaging: Averaging, curve: Array, scores: Array, reason: Reason) -> Array:
    """A record for each curve that has scores which were not used."""
    some = scores > 0
    return records(OMISSION, averaging, curve[some], scores=scores[some], reason=reason.code)


def fit_records(averaging: Averaging, curve: Array, models: list[str], result: Contest) -> Array:
    """A record for each curve and each model fitted to it."""
    outcome = result.outcome[:, None]
    return records(
        FIT,
        averaging,
        np.broadcast_to(curve[:, None], result.pieces.shape),
        model=[list(MODELS).index(name) for name in models],
        points=result.pieces["stop"],
        **{name: result.pieces[name] for name in (*PARAMETERS, "sse")},
        r_squared=result.r_squared,
        bic=result.bic,
        best=result.best,
        beats_line=result.beats_line,
        asymptote_identified=result.settles,
        favours=np.minimum(outcome, _WORDS["favours"].index("neither")),
        reason=reasons(*((outcome == case, reason) for case, reason in _NEITHER.items())),
    ).compress(result.fitted.ravel())


def has(rows: Array, field: str, word: str) -> Array:
    """A mask of the records whose model, say, is this one."""
    return rows[field] == _WORDS[field].index(word)


def having(rows: Array, field: str, word: str) -> Array:
    return rows.compress(has(rows, field, word))


def joined(dtype: np.dtype, parts: Iterable[Array]) -> Array:
    """Records end to end. They are copied as bytes, as numpy would go field by field."""
    raw = np.dtype((np.void, dtype.itemsize))
    return np.concatenate([np.empty(0, raw), *(part.view(raw) for part in parts)]).view(dtype)


def by_curve(dtype: np.dtype, parts: Iterable[Array]) -> Array:
    """The records of all the parts, each curve's together and in the order of the parts."""
    rows = joined(dtype, parts)
    return rows.take(np.argsort(rows["curve"], kind="stable"))


def to_arrow(curves: Curves, rows: Array, across: bool = True) -> pa.Table:
    """Records as a table. With `across`, those of means across people have no participant."""
    columns = {}
    for name in (rows.dtype.names or ())[1:]:
        values = np.ascontiguousarray(rows[name])
        if name in _WORDS:
            codes = pa.array(values.astype(np.int32), mask=values == _NONE)
            columns[name] = pa.DictionaryArray.from_arrays(codes, _WORDS[name], safe=False)
        else:
            columns[name] = pa.array(
                values, mask=values == 0 if name == "width" else np.isnan(values)
            )
    table = curves.table(rows["curve"], columns)
    if not across:
        return table
    means = rows["method"] >= METHODS.index(ACROSS_PEOPLE[0])
    people = curves.table(pa.array(rows["curve"], mask=means), {})["participant"]
    return table.set_column(table.column_names.index("participant"), "participant", people)

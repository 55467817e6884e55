"""The verdicts on averaging, in words. Each takes the rows of a table beside `averages`."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from lcfit.reporting.wording import counted, fixed, listed, number, percent
from lcfit.stages.average.average_rows import ACROSS_PEOPLE
from lcfit.study.summaries import Row
from lcfit.tables.schema import ONLY_TASK

_KINDS = {
    "none": "Not averaged",
    "cut": "Not averaged, cut",
    "block": "Blocks",
    "boxcar": "Boxcar",
    "weighted": "Weighted",
    "local_linear": "Local linear",
    "arithmetic": "Arithmetic mean",
    "geometric": "Geometric mean",
    "shifted_geometric": "Shifted geometric mean",
    "block_arithmetic": "Mean of blocks",
}
_OTHER = {"power": "exponential", "exponential": "power"}
_NAMES = {"power": "three-parameter power law", "exponential": "exponential"}
NO_HEAD_START = (
    "This is Heathcote & Brown's contest, whose power law allows no earlier practice. One that "
    "starts after some can lose it to the exponential, so lcfit pool is the better judge of form."
)
_INSTEAD = (
    "Use each person's own curve and the typical person's, from lcfit pool, or average blocks of "
    "trials within each person."
)
_MOST_REASONS = 3
_MOST_NAMED = 4


def cohort_key(row: Row) -> tuple[str | None, str | None]:
    return row["task"], row.get("group")


def cohort_name(row: Row) -> str:
    task, group = cohort_key(row)
    if task is None:
        return "All together"
    if task == ONLY_TASK:
        return "Everyone" if group is None else group
    return task if group is None else f"{task} ({group})"


def kind_name(row: Row, widths: bool = False) -> str:
    """A kind of averaging, by the name of its width that all tasks share or by the width itself."""
    size = (widths and row["width"]) or row["size"]
    return _KINDS[row["method"]] + (f", {size}" if size else "")


def interval(row: Row) -> str:
    return f"{percent(row['share_low'])} to {percent(row['share_high'])}"


def where(rows: list[Row], total: int, every: str = "every") -> str:
    """` in tasks A and B`, or nothing in a study of one task and group."""
    if total == 1:
        return ""
    grouped = rows[0].get("group") is not None
    noun = "group" if grouped and all(row["task"] == ONLY_TASK for row in rows) else "task"
    if len(rows) == total:
        return f" in {every} " + noun
    return f" in {noun}{'s' if len(rows) > 1 else ''} {listed(map(cohort_name, rows), _MOST_NAMED)}"


def safety(linearity: list[Row], alpha: float, brief: bool = False) -> str:
    """May I average? Unless `brief`, also what to do if not, and why the rest cannot be told."""
    unsafe, safe, unknown = (
        [row for row in linearity if row["safe_to_average"] is verdict]
        for verdict in (False, True, None)
    )
    sentences, total = [], len(linearity)
    tested = sum(row["p_value"] is not None for row in linearity)
    if unsafe:
        verdict = (
            f"Do not average across people{where(unsafe, total, 'any')}: their curves differ in "
            "shape, so the mean curve may have a form that no person's has."
        )
        if len(unsafe) < tested and tested * alpha >= 0.25:
            verdict += (
                f" Of {tested:,} tests, {len(unsafe):,} raised an alarm; chance alone would give "
                f"about {number(tested * alpha, 1)}."
            )
        sentences += [verdict] if brief else [verdict, _INSTEAD]
    if safe:
        sentences.append(
            f"Averaging across people appears safe{where(safe, total)}: there is no sign that "
            "their broad shapes differ."
        )
    if unknown and brief and sentences:
        sentences.append("Elsewhere the data cannot tell.")
    elif unknown:
        why = "; or ".join(list(dict.fromkeys(row["reason"] for row in unknown))[:_MOST_REASONS])
        there = " elsewhere" if unsafe or safe else where(unknown, total, "any")
        sentences.append(f"The data cannot tell whether averaging is safe{there}: {why}.")
        if not unsafe and any(row["curves"] > 1 for row in unknown):
            sentences.append("Fit each person's curve rather than the mean.")
    return " ".join(sentences)


def form(summary: list[Row]) -> str:
    """Power or exponential? The first row is of all curves together."""
    row, *cohorts = (row for row in summary if row["method"] == "none")
    if row["share_exponential"] is None:
        return f"Power or exponential cannot be told: {row['reason']}."
    if row["curves"] == 1:
        better, worse = row["favours"], _OTHER[row["favours"]]
        high, low = (fixed(row[f"r_squared_{name}"], 3) for name in (better, worse))
        line = ", but no better than a straight line does" if row["straight"] else ""
        names = f"The {_NAMES[better]} fits the curve better than the {_NAMES[worse]}"
        return f"{names} (R² {high}, {low}){line}."
    clear = {
        name: some
        for name in _OTHER
        if (some := [one for one in cohorts if one["clear"] and one["favours"] == name])
    }
    if clear and (not row["clear"] or _OTHER[row["favours"]] in clear):
        lead = "Individual curves favour " + "; and ".join(
            f"the {_NAMES[name]}{where(some, len(cohorts))}" for name, some in clear.items()
        )
        lead += (
            ", but settle nothing elsewhere" if sum(map(len, clear.values())) < len(cohorts) else ""
        )
        lead += ". Over all curves,"
    elif row["clear"]:
        better, worse = _NAMES[row["favours"]], _NAMES[_OTHER[row["favours"]]]
        lead = f"Individual curves favour the {better} over the {worse}:"
    else:
        lead = "Individual curves do not settle three-parameter power law or exponential:"
    return (
        f"{lead} the exponential fits better in {row['exponential']:,} of "
        f"{counted(row['exponential'] + row['power'], 'curve')}, or "
        f"{percent(row['share_exponential'])} (95% interval {interval(row)})"
        + (f", but {row['reason']}." if row["reason"] else ".")
        + (
            f" That leaves out {counted(row['neither'], 'curve')} favouring neither."
            if row["neither"]
            else ""
        )
    )


def reversals(summary: list[Row], firm: bool = False, laws: Mapping[str, str] | None = None) -> str:
    """Where a mean across people favours the other form: the first such mean of each cohort.

    With `firm`, only where the curves' own majority is clear, or unanimous. With `laws`, only
    where that is the task's law too.
    """
    own = {cohort_key(r): r for r in summary if r["method"] == "none" and r["task"] is not None}
    first: dict[Any, Row] = {}
    for row in summary:
        if row["method"] in ACROSS_PEOPLE and row["reverses"] and row["task"] is not None:
            before = own[cohort_key(row)]
            if laws and laws.get(row["task"]) != _OTHER[row["favours"]]:
                continue
            if not firm or before["clear"] or before["share_exponential"] in (0, 1):
                first.setdefault(cohort_key(row), row)
    alike = defaultdict(list)
    for row in first.values():
        alike[row["method"], row["favours"]].append(row)
    sentences = [
        f"Averaging reverses the verdict{where(rows, len(own))}: the {_KINDS[method].lower()} "
        f"favours the {_NAMES[name]}, while most of the curves in it favour the "
        f"{_NAMES[_OTHER[name]]}."
        for (method, name), rows in alike.items()
    ]
    if unclear := [own[key] for key in first if not own[key]["clear"]]:
        there = "" if len(unclear) == len(first) else where(unclear, len(own))
        sentences.append(f"The curves' own majority is not a clear one{there}.")
    return " ".join(sentences)

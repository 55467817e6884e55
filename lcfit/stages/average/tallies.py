"""What the fits say: the paper's Figures 2 and 3, the spread of rates, and the bias of blocks."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from lcfit.numerics.averaging.smooths import power_block_bias
from lcfit.numerics.models import evaluate
from lcfit.numerics.ragged import Array
from lcfit.numerics.stats.estimates import wilson
from lcfit.stages.average.across import ARITHMETIC, Means
from lcfit.stages.average.average_rows import ACROSS_PEOPLE, Averaging, has, having
from lcfit.stages.average.plan import Cohort, Task
from lcfit.stages.average.within import CUT, UNAVERAGED
from lcfit.study.summaries import Row

GEOMETRIC_LIMIT = 0.3
"""Above this ratio of asymptote to scale, a geometric mean distorts as an arithmetic one does."""

_FOUR_PARAMETERS = ("power4", "apex")
_QUANTILES = {"min": 0, "p10": 0.1, "p25": 0.25, "median": 0.5, "p75": 0.75, "p90": 0.9, "max": 1}
# A slow exponential can mimic a line and a power cannot. Of noisy lines, half or more fit no better
# by an exponential, so a majority with over this share of such wins says nothing about form.
_MOST_STRAIGHT = 1 / 3
# share_if_power takes fitted noise for signal, and noise for independent. In simulations with
# autocorrelation up to 0.5 it fell short of the truth by up to about this.
_CHANCE_MARGIN = 0.2
_BIAS_BLOCKS = 50  # the bias shrinks with the square of x or faster

SUMMARY = {
    "method": pa.string(),
    "width": pa.int32(),
    "size": pa.string(),
    **dict.fromkeys(["curves", "exponential", "power", "neither", "straight"], pa.int32()),
    **dict.fromkeys(
        ["share_exponential", "share_low", "share_high", "share_if_power"], pa.float64()
    ),
    "favours": pa.string(),
    **dict.fromkeys(["clear", "reverses"], pa.bool_()),
    **dict.fromkeys(["r_squared_exponential", "r_squared_power"], pa.float64()),
    **dict.fromkeys(["median_r", "median_c"], pa.float64()),
    **{f"best_{model}": pa.int32() for model in _FOUR_PARAMETERS},
    "reason": pa.string(),
}
SPREAD = {
    "asymptote_floor": pa.float64(),
    **dict.fromkeys(["curves", "identified", "falling"], pa.int32()),
    **{f"{what}_{name}": pa.float64() for what in ("rate", "ratio") for name in _QUANTILES},
    **dict.fromkeys(["rate_spread", "share_over_limit"], pa.float64()),
    "geometric_may_help": pa.bool_(),
    "reason": pa.string(),
}
BLOCK_BIAS = {
    **dict.fromkeys(["width", "x"], pa.int32()),
    **dict.fromkeys(["centre", "bias", "share_of_change"], pa.float64()),
}
MEAN_CURVE = np.dtype(
    [("curve", "i4"), *((name, "f8") for name in ("x", "value", "power3", "exponential"))]
)


def tally(fits: Array, models: list[str], person: Array | None) -> Row:
    """Which form these fits favour. `person` says whose each curve is, unless they are means."""
    power, exponential = having(fits, "model", "power3"), having(fits, "model", "exponential")
    won = {form: has(power, "favours", form) for form in ("exponential", "power", "neither")}
    wins = {form: int(np.count_nonzero(own)) for form, own in won.items()}
    straight = np.count_nonzero(won["exponential"] & ~exponential["beats_line"])
    row: Row = wins | {"curves": len(power), "straight": straight}
    for model in set(_FOUR_PARAMETERS) & set(models):
        row[f"best_{model}"] = np.count_nonzero(having(fits, "model", model)["best"])
    changing = ~np.isnan(power["r_squared"])
    if count := np.count_nonzero(changing):
        row["r_squared_exponential"] = exponential["r_squared"][changing].sum() / count
        row["r_squared_power"] = power["r_squared"][changing].sum() / count
        row["median_r"] = _median(exponential["r"][changing])
        row["median_c"] = _median(power["c"][changing])
    deciding = power["curve"][~won["neither"]]
    people = len(set((deciding if person is None else person[deciding]).tolist()))
    if not people:
        why = "no curve favours either form" if len(power) else "no curve could be fitted"
        return row | {"reason": why}
    share = wins["exponential"] / (wins["exponential"] + wins["power"])
    low, high = wilson(share, people)
    row |= {"share_exponential": share, "share_low": low, "share_high": high}
    favours = "exponential" if share > 0.5 else "power" if share < 0.5 else "neither"
    return row | {"favours": favours}


def _median(values: Array) -> float:
    """numpy's takes ten times as long for a few values."""
    ordered = np.sort(values)
    return float(ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


def _doubt(row: Row) -> str | None:
    """Why the majority among unaveraged curves does not settle their form, if it does not."""
    if "favours" not in row:
        return row["reason"]
    if row["favours"] == "exponential" and row["straight"] > _MOST_STRAIGHT * row["exponential"]:
        return "the exponential often wins only by being nearer a straight line"
    if row["share_low"] <= 0.5 <= row["share_high"]:
        return "the majority is within sampling error"
    if (
        row["favours"] == "exponential"
        and row["share_low"] <= (row["share_if_power"] or 0) + _CHANCE_MARGIN
    ):
        return (
            f"the interval's lower end is not over {100 * _CHANCE_MARGIN:.0f} points above the "
            f"{row['share_if_power']:.0%} that power curves would give with this noise"
        )
    return None


def compare(
    ids: Row,
    fits: dict[Averaging, Array],
    unfitted: dict[Averaging, str],
    models: list[str],
    person: Array,
    chance: float | None,
) -> list[Row]:
    """Rows of the summary. A mean is compared with the same people's curves, cut as it is."""
    rows: dict[Averaging, Row] = {}
    for kind, fitted in fits.items():
        units = None if kind.method in ACROSS_PEOPLE else person
        rows[kind] = ids | kind._asdict() | {"width": kind.width or None}
        rows[kind] |= tally(fitted, models, units)
        if kind in unfitted:
            rows[kind]["reason"] = unfitted[kind]
    rows[UNAVERAGED]["share_if_power"] = chance
    doubt = _doubt(rows[UNAVERAGED])
    rows[UNAVERAGED] |= {"clear": doubt is None, "reason": doubt}
    for kind, row in rows.items():
        before = CUT if kind.method in ACROSS_PEOPLE and CUT in rows else UNAVERAGED
        forms = {row.get("favours"), rows[before].get("favours")}
        if kind != UNAVERAGED and kind.method not in ACROSS_PEOPLE and "favours" in row:
            # Averaging within curves adds no evidence, so it settles nothing that they did not.
            row["clear"] = doubt is None and not row["share_low"] <= 0.5 <= row["share_high"]
        if kind not in (UNAVERAGED, CUT) and None not in forms:
            # A share that moves from 48% to 52% is no reversal. A mean has no share to move.
            moved = not row["share_low"] <= rows[before]["share_exponential"] <= row["share_high"]
            opposed = forms == {"exponential", "power"}
            row["reverses"] = opposed and (moved or kind.method in ACROSS_PEOPLE)
    return list(rows.values())


def spread(task: Task, cohort: Cohort, unaveraged: Array) -> Row:
    """Rates, and asymptote-to-scale ratios, of the exponential fits that identify an asymptote."""
    fitted = having(unaveraged, "model", "exponential")
    known = fitted[fitted["asymptote_identified"]]
    falling = np.count_nonzero(fitted["a"] < 0)
    row: Row = cohort.ids | {
        "asymptote_floor": task.floor if np.isfinite(task.floor) else None,
        "curves": len(fitted),
        "identified": len(known),
        "falling": falling,
    }
    if not len(known):
        return row | {"reason": "no curve's exponential fit identifies an asymptote"}
    row |= _quantiles("rate", known["r"])
    row["rate_spread"] = row["rate_p90"] / row["rate_p10"]
    ratios = np.abs(known["u"] / known["a"])
    row |= _quantiles("ratio", ratios) | {"share_over_limit": np.mean(ratios > GEOMETRIC_LIMIT)}
    if 2 * falling <= len(fitted):
        return row | {"geometric_may_help": False, "reason": "most curves do not fall"}
    if row["share_over_limit"] >= 0.5:
        return row | {"geometric_may_help": False}
    if 2 * np.count_nonzero(ratios <= GEOMETRIC_LIMIT) > len(fitted):
        return row | {"geometric_may_help": True}
    return row | {"reason": "too few curves identify an asymptote"}


def _quantiles(what: str, values: Array) -> Row:
    ranks = np.arange(len(values))
    found = np.interp(np.multiply([*_QUANTILES.values()], ranks[-1]), ranks, np.sort(values))
    return {f"{what}_{name}": value for name, value in zip(_QUANTILES, found, strict=True)}


def block_bias(task: Task, cohort: Cohort, fits: Array) -> Iterator[Row]:
    """The exact bias of each opening block, were the power fit among these records the truth."""
    for fit in having(fits, "model", "power3")[:1]:
        change = float(abs(evaluate(fit, 1.0) - evaluate(fit, fit["points"])))
        for _, width, _ in task.blocks:
            blocks = min(fit["points"] // width, _BIAS_BLOCKS) if change else 0
            biases = power_block_bias(-fit["a"], fit["c"], width, blocks).tolist()
            for x, bias in enumerate(biases, 1):
                where = {"width": width, "x": x, "centre": x * width - (width - 1) / 2}
                yield cohort.ids | where | {"bias": bias, "share_of_change": abs(bias) / change}


def mean_curve(cohort: Cohort, means: Means) -> Array:
    """The arithmetic mean beside its two fits, if it has them."""
    points, fits = ARITHMETIC.rows_of(means.points), ARITHMETIC.rows_of(means.fits)
    rows = np.empty(len(points) if len(fits) else 0, MEAN_CURVE)
    if len(fits):
        for name in ("curve", "x", "value"):
            rows[name] = points[name]
        if cohort.times is not None:
            rows["x"] = cohort.times
        for model in ("power3", "exponential"):
            rows[model] = evaluate(having(fits, "model", model), rows["x"])
    return rows

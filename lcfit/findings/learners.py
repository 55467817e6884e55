"""Each curve's performance, improvement and noise, and how groups differ."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, groupby

import numpy as np
import pyarrow as pa
from scipy import special

from lcfit.errors import InputError
from lcfit.findings.doubts import transition_measures
from lcfit.findings.inputs import Inputs
from lcfit.findings.stretches import common_stretch
from lcfit.numerics.noise import pooled_noise
from lcfit.numerics.ragged import Array, Ragged
from lcfit.numerics.stats.tails import chi_squared_log10_p
from lcfit.stages.normalize import normalize
from lcfit.study.fitted import Study
from lcfit.study.summaries import MAX_GROUPS, Measure, Row, Unavailable, gap_between

_FEWEST_FOR_NOISE = 3
_PER_CURVE = (
    *("scores", "transitions", "performance", "improvement"),
    *("raw_first", "raw_last", "own_sigma", "task_sigma", "compared_to"),
)


def curve_table(inputs: Inputs) -> pa.Table:
    """A row for each curve. What the given tables cannot tell is null.

    Levels are over the task's common stretch, so they are null for a curve that stops before.
    """
    study = inputs.study
    count = len(study.curves)
    columns = dict.fromkeys(_PER_CURVE, np.full(count, np.nan))
    if study.chosen is not None:
        columns["scores"] = study.lengths
        columns["transitions"] = np.where(study.most_pieces > 1, study.n_pieces - 1, np.nan)
        columns["task_sigma"] = study.per_curve("noise_sigma")
    if study.scores is not None:
        columns["scores"] = lengths = study.curves.lengths
        raw = study.kept.series("raw")
        stretch = common_stretch(raw, study.curves.tasks)
        columns["compared_to"] = np.where(stretch.end > 0, stretch.end, np.nan)
        _, columns["raw_first"], columns["raw_last"] = stretch.means(raw)
        del raw
        if (normal := _normal_scores(inputs)) is not None:
            columns["performance"], first, last = stretch.means(normal)
            columns["improvement"] = special.ndtr(last) - special.ndtr(first)
        own = np.sqrt(study.own_noise)
        columns["own_sigma"] = np.where(lengths >= _FEWEST_FOR_NOISE, own, np.nan)
    arrays = {name: pa.array(values, from_pandas=True) for name, values in columns.items()}
    arrays["transitions"] = arrays["transitions"].cast(pa.int64())
    return study.curves.table(np.arange(count), arrays)


def _normal_scores(inputs: Inputs) -> Ragged | None:
    """None for raw scores whose direction was never given."""
    study = inputs.study
    if study.kept.table.kind != "scores":
        fitted = set(study.kept.scales.values()) == {"normalized"}
        return study.series if fitted else study.kept.series("normalized")
    try:
        normalized = normalize(study.kept.table, study.settings, inputs.workers)
    except InputError:
        return None
    return Ragged(normalized.column("score"), study.curves.offsets)


def estimates(inputs: Inputs, curves: pa.Table | None) -> Iterator[Row]:
    """The main figures of each task and group, with intervals."""
    study, strata = inputs.study, inputs.strata

    def mean(values: Array) -> Measure:
        return Measure(np.nan_to_num(values), ~np.isnan(values))

    def share_positive(values: Array) -> Measure:
        return Measure(values > 0, ~np.isnan(values), True)

    measures = {}
    if curves is not None:
        column = {name: curves[name].to_numpy() for name in _PER_CURVE}
        on_task_scale = {name: mean(column[name]) for name in ("raw_first", "raw_last")}
        yield from strata.estimates(on_task_scale, across_tasks=False)
        measures = {name: mean(column[name]) for name in ("performance", "improvement")} | {
            "share_improved": share_positive(column["improvement"]),
            "share_split": share_positive(column["transitions"]),
        }
    if study.chosen is not None:
        measures |= transition_measures(inputs)
        limited = study.per_curve("at_max_pieces")
        measures["share_at_max_pieces"] = Measure(limited > 0, study.most_pieces > 1, True)
    for row in strata.estimates(measures):
        if row["measure"] in ("transitions", "first_piece") and row["low"] is not None:
            row["low"] = max(row["low"], 0.0)  # they are counts
        yield row
    with suppress(Unavailable):
        for row in inputs.side("transitions", "controls").to_arrow().to_pylist():
            if row.pop("source") == "observed" and row["measure"] not in measures:
                yield row


def group_differences(inputs: Inputs, found: pa.Table | None) -> Iterator[Row]:
    """`group` less `other`, for each pair of groups, task and measure in `found`."""
    groups = inputs.strata.all_groups
    if len(groups) > MAX_GROUPS:
        raise Unavailable(
            f"there are {len(groups):,} groups, and at most {MAX_GROUPS} are compared"
        )
    if len(groups) < 2 or found is None:
        raise Unavailable("there are not two groups")
    order = [(name, "ascending") for name in ("task", "measure", "group")]
    rows = [row for row in found.sort_by(order).to_pylist() if row["group"] is not None]
    for (task, measure), members in groupby(rows, lambda row: (row["task"], row["measure"])):
        for pair in combinations(members, 2):
            ids = {"task": task, "group": pair[0]["group"], "other": pair[1]["group"]}
            yield ids | {"measure": measure} | gap_between(*pair)


def noise(study: Study, curves: pa.Table | None) -> Iterator[Row]:
    """Each task's σ, the test that second differences have mean 0, and its learners' own σ."""
    series = study.series
    assert curves is not None  # there are scores
    own, used = curves["own_sigma"].to_numpy(), curves["task_sigma"].to_numpy()
    measured = np.flatnonzero(~np.isnan(own))
    by_task = {name: pooled_noise(series[task]) for name, task in study.curves.tasks.items()}
    for ids, rows in study.strata.split(measured, across_tasks=False):
        pooled, selected = by_task[ids["task"]], np.fmax.reduce(used[measured[rows]])
        spread = np.quantile(own[measured[rows]], [0.05, 0.25, 0.5, 0.75, 0.95]).tolist()
        yield ids | {
            "scale": study.kept.scales[ids["task"]],
            "curves": len(rows),
            "task_sigma": pooled.variance**0.5,
            "selection_sigma": selected,
            "chi_squared": pooled.chi_squared,
            "log10_p": chi_squared_log10_p(pooled.chi_squared, 1),
            **dict(zip(("own_5", "own_25", "own_50", "own_75", "own_95"), spread, strict=True)),
        }

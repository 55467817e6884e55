"""`normalize`: put each task's scores on a normal scale, with higher better."""

import logging

from lcfit.config import SettingsLike
from lcfit.numerics.cleaning.ranks import count_distinct, rank_normalize
from lcfit.numerics.ragged import Array
from lcfit.parallel import WorkersLike, as_workers
from lcfit.reading import ScoresLike, read_scores
from lcfit.study.scores import as_read, direction, open_scores, skipped
from lcfit.tables.provenance import Provenance
from lcfit.tables.schema import NormalizedFacts, Normalizing
from lcfit.tables.table import Table

log = logging.getLogger("lcfit")

# With fewer, as in accuracy data, ranks say little and the outlier model takes errors for outliers.
MIN_DISTINCT_VALUES = 10


def normalize(
    scores: ScoresLike, settings: SettingsLike = None, workers: WorkersLike = None
) -> Table:
    """Add `score`: within each task, over all people and trials, Φ⁻¹(midrank / (N + 1)).

    A task with under 10 distinct values is standardized instead.
    """
    scores, settings = open_scores(as_read(read_scores(scores, settings)), settings)
    sign = direction(scores, settings)
    values, curves = scores.column("raw"), scores.curves
    by_task = {task: values[curves.rows(members)] for task, members in curves.tasks.items()}
    few_valued = [
        task
        for task, part in by_task.items()
        if count_distinct(part, MIN_DISTINCT_VALUES) < MIN_DISTINCT_VALUES
    ]
    methods: dict[str, Normalizing] = dict.fromkeys(by_task, settings.normalize.method)
    if settings.normalize.method == "rank" and few_valued:
        methods |= dict.fromkeys(few_valued, "standardized")
        log.info(
            "%d of %d tasks have under %d distinct values: standardized, and not cleaned.",
            *(len(few_valued), len(by_task), MIN_DISTINCT_VALUES),
        )
    calls = [(part, methods[task], sign) for task, part in by_task.items()]
    list(as_workers(workers).local().map(_transform, calls, "normalize"))

    facts = NormalizedFacts(
        better="higher" if sign > 0 else "lower", methods=methods, few_valued=few_valued
    )
    provenance = Provenance.derive("normalized", settings, [scores.provenance])
    provenance = provenance.with_facts({"normalized": facts})
    return scores.extended(provenance, {"score": values.__getitem__}, {"skipped": skipped(scores)})


def _transform(values: Array, method: str, sign: int) -> None:
    """In place."""
    values *= sign
    if method == "rank":
        rank_normalize(values)
    elif method == "standardized":
        values -= values[0]  # a constant task then has no rounding error to magnify
        values -= values.mean()
        values /= values.std() or 1.0

"""Are the pieces more than slow drift? Each predicts learners that it was not learned from."""

from collections.abc import Iterator

import numpy as np

from lcfit.numerics.selection.drift import held_out_evidence
from lcfit.numerics.stats.estimates import ratio
from lcfit.parallel import Workers
from lcfit.study.core import Practice, openings_of
from lcfit.study.fitted import Study
from lcfit.study.summaries import Row, Unavailable

FEWEST_LEARNERS = 12
MOST_TASKS = 4

_MOST_KNOWN, _MOST_UNSEEN = 60, 300


def against_drift(study: Study, workers: Workers) -> Iterator[Row]:
    """For the largest tasks that have a transition: the gain in log evidence for each curve.

    A small task is halved, and each half takes a turn at being held out.
    """
    study.later()
    usable, task = study.splittable(), study.strata.task
    sizes = np.bincount(task[usable])
    changing = np.unique(task[study.n_pieces > 1])
    tasks = changing[np.argsort(-sizes[changing], kind="stable")][:MOST_TASKS]
    if not len(tasks := np.sort(tasks[sizes[tasks] >= FEWEST_LEARNERS])):
        raise Unavailable(f"it takes {FEWEST_LEARNERS} learners in a task, and a transition")
    random, calls, owners = np.random.default_rng([study.settings.seed, 6]), [], []
    for at in tasks:
        curves = random.permutation(usable[task[usable] == at])[: _MOST_KNOWN + _MOST_UNSEEN]
        removed = None if study.kept.removed is None else study.kept.removed[curves]
        practice = Practice(study.series[curves], np.array([len(curves)]), removed=removed)
        batch, index = practice.batch(study.settings.fit), np.arange(len(curves))
        parts = np.split(index, [min(len(curves) // 2, _MOST_KNOWN)])
        known, unseen = (openings_of(batch, part) for part in parts)
        turns = [(known, unseen), (unseen, known)][: 1 if len(unseen) > _MOST_KNOWN else 2]
        calls += turns
        owners += [at] * len(turns)
    found = list(workers.map(held_out_evidence, calls, "drift"))
    for at in tasks:
        one, pieces, drift = np.hstack(
            [f for f, own in zip(found, owners, strict=True) if own == at]
        )
        ones = np.ones(len(one))
        lead = ratio(pieces - drift, ones, ones, np.arange(len(one)), share=False)
        yield {
            "task": list(study.curves.tasks)[at],
            "curves": len(one),
            "gain_pieces": float(np.mean(pieces - one)),
            "gain_drift": float(np.mean(drift - one)),
            **lead._asdict(),
            "favours": "pieces"
            if (lead.low or 0) > 0
            else "drift"
            if (lead.high or 0) < 0
            else "neither",
        }

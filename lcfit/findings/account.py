"""What was read, skipped and removed."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from lcfit.findings.inputs import SCORE_KINDS, Inputs
from lcfit.numerics.ragged import sums
from lcfit.study.fitted import Study
from lcfit.study.summaries import Row, Unavailable


def sizes(study: Study) -> Iterator[Row]:
    """People, curves and scores. Lengths are of the curves that have any kept score."""
    kept = study.curves.lengths if study.scores is not None else study.lengths
    read, outliers = kept, np.zeros_like(kept)
    if study.scores is not None:
        read = study.scores.curves.lengths
        if study.kept.mask is not None:
            unkept = ~study.kept.mask
            removed = np.zeros_like(unkept)
            probability = study.scores.column("outlier_probability", unkept)
            removed[unkept] = probability > study.settings.clean.threshold
            outliers = sums(removed, study.scores.curves.offsets)
    for ids, rows in study.strata.split(np.arange(len(kept))):
        lengths = kept[rows][kept[rows] > 0] if kept[rows].any() else np.zeros(1, int)
        yield ids | {
            "participants": len(np.unique(study.strata.person[rows])),
            "curves": len(rows),
            "scores": int(read[rows].sum()),
            "outliers": int(outliers[rows].sum()) if study.scores is not None else None,
            "kept": int(kept[rows].sum()),
            "shortest": int(lengths.min()),
            "median_length": float(np.median(lengths)),
            "longest": int(lengths.max()),
        }


def skipped_curves(inputs: Inputs) -> Iterator[Row]:
    """How many curves were left out for each reason. A curve counts where it was first left out."""
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for kind in (*SCORE_KINDS, "fits", "pieces"):
        with suppress(Unavailable):
            for row in inputs.side(kind, "skipped").to_arrow().to_pylist():
                first.setdefault((row["participant"], row["task"]), (kind, row["reason"]))
    if not first:
        raise Unavailable("no curve was skipped")
    for (kind, reason), count in Counter(first.values()).items():
        yield {"table": kind, "reason": reason, "curves": count}

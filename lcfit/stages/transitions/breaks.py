"""Whether transitions fall where a session or block starts, or after a pause."""

from collections.abc import Iterator

import numpy as np

from lcfit.study.fitted import Study, to_unit
from lcfit.study.summaries import Measure, Row, Unavailable


def breaks(study: Study) -> Iterator[Row]:
    """For each kind of break: the shares of scores and of transitions that follow one, and the
    mean change in performance across one, in the study's unit and in noise SDs."""
    study.splittable()
    if not study.kept.breaks:
        raise Unavailable("no timestamps or outer --trial counters mark sessions")
    series = study.series if study.kept.taken_out is None else study.kept.series()
    later = study.pieces[study.pieces["piece"] > 1]
    count = len(series)
    sigma = study.per_curve("noise_sigma")
    transitions = np.bincount(later["curve"], minlength=count)
    for name, follows in study.kept.breaks.items():
        at = np.flatnonzero(follows)
        seen = np.diff(np.searchsorted(at, series.offsets))
        owner = np.arange(count).repeat(seen)
        change = study.signs * np.bincount(owner, series.values[at] - series.values[at - 1], count)
        coincide = follows[series.offsets[later["curve"]] + later["start"]]
        measures = {
            "share_of_scores": Measure(seen, (series.lengths - 1) * (study.most_pieces > 1), True),
            "share_of_transitions": Measure(
                np.bincount(later["curve"], coincide, count), transitions, True
            ),
            "change": Measure(change * study.to_unit, seen),
            "change_in_sigmas": Measure(change * to_unit("noise SDs", sigma), seen),
        }
        yield from study.strata.estimates(measures, labels={"kind": name})

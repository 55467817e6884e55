import numpy as np

from lcfit.numerics.models import MODELS
from lcfit.numerics.ragged import Ragged
from lcfit.numerics.search.optimum import search
from lcfit.numerics.selection.intervals import start_intervals
from tests import naive
from tests.studies import noisy, stepped


def test_an_interval_ends_where_the_profile_likelihood_says():
    """For a transition this faint, the cutoff is 7.7 σ²."""
    scores = noisy([stepped(60, 31, drop=0.5)[1]], sigma=0.3, seed=2)[0]
    series, model = Ragged.of([scores]), MODELS["power3"]
    pieces = search(series, model, 15, 2)[1:]
    splits = np.arange(15, 46)
    errors = np.array(
        [
            sum(naive.window_error(part, "power3") for part in np.split(scores, [at]))
            for at in splits
        ]
    )
    plausible = splits[errors - errors.min() < 7.7 * errors.min() / (60 - 7)]
    bounds = start_intervals(series, pieces, model, 15, np.ones(1))
    assert bounds.tolist() == [[0, 0], [plausible[0], plausible[-1]]]
    assert 0 < np.ptp(plausible) < np.ptp(splits)

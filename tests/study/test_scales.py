import numpy as np
import pytest

import lcfit
from lcfit.study.scores import Kept, open_scores
from tests.studies import as_scores


@pytest.mark.parametrize("better", ["higher", "lower"])
@pytest.mark.parametrize("few_valued", [False, True])
def test_a_scale_leads_both_ways(better, few_valued):
    raw = np.random.default_rng(0).lognormal(size=(3, 200))
    raw = (raw > 1).astype(float) if few_valued else raw
    table = lcfit.normalize(as_scores(raw), {"input.better": better})
    scale = Kept(*open_scores(table, {"fit.scale": "normalized"})).maps["all"]
    assert scale.forward(raw.ravel()) == pytest.approx(table.column("score"))
    assert scale.inverse(table.column("score")) == pytest.approx(raw.ravel())
    assert scale.forward(scale.inverse(np.array([-9.0, 9.0]))) == pytest.approx([-9, 9])

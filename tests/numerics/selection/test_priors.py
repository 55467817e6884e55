"""Learning the prior on transitions."""

import numpy as np
import pytest

from lcfit.numerics.selection import priors


@pytest.mark.parametrize("distance", [0.05, 0.2, 1.0])
def test_steps_climb_to_a_sharp_peak_without_overshooting(distance):
    peak = priors.DEFAULT.copy()
    peak[priors.JUMP] += distance

    def evidence(numbers):  # all curves agree, so their scatter shows no curvature
        logs = -20 * (numbers[:, priors.JUMP] - peak[priors.JUMP]) ** 2
        return logs, logs

    numbers, misses = priors.DEFAULT[None], [distance]
    for _ in range(3):
        numbers = priors.step(evidence, np.array([30]), numbers)
        misses.append(abs(numbers[0, priors.JUMP] - peak[priors.JUMP]))
    assert max(misses) == distance
    assert misses[-1] < 0.03

"""Settings for simulating curves and validating the criteria on them."""

from pydantic import PositiveInt

from lcfit.config.base import Section


class Simulate(Section):
    """Simulating curves with known truth."""

    length: PositiveInt = 500
    """Scores in each curve."""


class Validate(Section):
    """Measuring how well each criterion does."""

    curves: PositiveInt = 1000
    """Curves for each number of pieces."""

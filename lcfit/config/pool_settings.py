"""Settings for pooling curves in one mixed model."""

from typing import Annotated, Literal

from pydantic import Field

from lcfit.config.base import Section
from lcfit.config.fit_settings import ModelName


class Pool(Section):
    """How fast and how far each person learned."""

    model: Literal["auto"] | ModelName = "auto"
    """auto (the next three, each by its evidence) | exponential | power4 | power3 | apex."""
    horizon: Literal["auto"] | Annotated[float, Field(gt=1, le=1e18)] = "auto"
    """The trial at which final is taken, where a curve's first is 1 | auto (the median length)."""
    noise: Literal["auto", "additive", "multiplicative", "binomial"] = "auto"
    """auto (from each task's scores) | additive | multiplicative | binomial (0/1 scores)."""

"""Settings for forecasts."""

from typing import Annotated

from pydantic import Field

from lcfit.config.base import Section


class Forecast(Section):
    """Where each learner will be after more practice."""

    ahead: Annotated[int, Field(ge=1, le=10_000)] = 50
    """Trials to look ahead; at most 10,000."""
    target: float | None = None
    """A level in your own units: how likely is each learner to reach it, and when?"""

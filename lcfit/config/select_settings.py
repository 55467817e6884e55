"""Settings for choosing the number of pieces."""

from typing import Annotated, Literal, get_args

from pydantic import Field, PositiveFloat

from lcfit.config.base import Section

Criterion = Literal["calibrated", "spaicc", "aicc", "aic", "bic"]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
PAPERS_FIRST = sorted(CRITERIA, key=lambda name: (name == "calibrated", name))
"""The same, in the order of the paper's tables."""


class Select(Section):
    """Choosing each curve's number of pieces."""

    criterion: Criterion = "calibrated"
    """calibrated | spaicc (the paper's) | aicc | aic | bic."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The most that calibrated may split a smooth curve, as a probability."""
    noise_sigma: Literal["auto"] | PositiveFloat | dict[str, PositiveFloat] = "auto"
    """Noise standard deviation on the fitted scale: auto | a number | {task: number, ...}."""

"""Settings for normalizing, cleaning and fitting."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from lcfit.config.base import Section

ModelName = Literal["power4", "power3", "exponential", "apex"]


class Normalize(Section):
    """Putting each task's scores on a normal scale."""

    method: Literal["rank", "given"] = "rank"
    """rank | given (scores are on the normal scale already)."""


class Clean(Section):
    """Finding outliers, and the length rules."""

    outlier_prior: Annotated[float, Field(ge=0, lt=1)] = 0.05
    """Prior probability that a score is an outlier; 0 turns removal off."""
    outlier_mean: float = -1.5
    """Mean of outliers, on the normal scale."""
    outlier_variance: PositiveFloat = 1.0
    """Variance of outliers."""
    walk_variance: Literal["auto"] | PositiveFloat = "auto"
    """Variance of a step between scores. auto is max(0.25, 2.6 σ²); the paper's is 0.25."""
    threshold: Annotated[float, Field(gt=0, le=1)] = 0.25
    """Remove a score whose probability of being an outlier is above this."""
    protect_first: Annotated[int, Field(ge=0)] = 5
    """Opening scores that are never outliers; the paper's is 0."""
    protect_transitions: bool = True
    """Keep a sharp drop or rise that the next scores follow; the paper's is false."""
    remove_spikes: bool = True
    """Remove a raw score that lies absurdly far from its neighbours, on either side; ranks hide
    those. The paper's is false."""
    min_length: PositiveInt | None = None
    """Skip curves with fewer kept scores; the paper's is 500."""
    max_length: PositiveInt | None = None
    """Keep only this many opening scores of a curve; the paper's is 500."""

    @model_validator(mode="after")
    def _lengths_in_order(self) -> Self:
        if self.min_length and self.max_length and self.min_length > self.max_length:
            raise ValueError("min_length must not exceed max_length")
        return self


class Fit(Section):
    """Fitting pieces to each curve."""

    model: ModelName = "power4"
    """power4 | power3 | exponential | apex."""
    min_window: Annotated[int, Field(ge=6, le=1_000_000)] = 50
    """Fewest scores in a piece; at least 6."""
    max_pieces: Annotated[int, Field(ge=1, le=50)] = 10
    """Most pieces in a curve; at most 50."""
    scale: Literal["normalized", "raw", "log", "auto"] = "auto"
    """raw | log | normalized | auto (for each task, the first that has steady, even noise)."""
    time: Literal["count", "trial"] | None = None
    """count (kept scores) | trial (your numbers). Unset: count, but refuse very uneven trials."""

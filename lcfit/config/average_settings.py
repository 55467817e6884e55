"""Settings for the averaging checks."""

from typing import Annotated, Literal

from pydantic import Field

from lcfit.config.base import Section

Length = Annotated[int, Field(ge=1, le=1_000_000_000, strict=True)]
Width = Annotated[Length, Field(ge=2)]


class Average(Section):
    """Averaging curves, and testing whether that distorts them."""

    block: Literal["auto"] | Length | list[Length] = "auto"
    """auto (one short, one long) | a length | a list of lengths."""
    length: Literal["auto", "shortest"] | Length = "auto"
    """Where to cut curves. auto keeps the most scores in means across people, and cuts nothing
    else; shortest (the paper's) or a number cuts every curve for everything."""
    asymptote_floor: Literal["auto"] | float | None = "auto"
    """auto (0 where all values are positive and lower is better, else none) | a number | null."""
    window: Literal["auto"] | Width | list[Width] = "auto"
    """Width of the moving-window smooths: auto (about a short block) | a width | a list."""
    smoothed_scores: Length | Literal["all"] = 1_000_000
    """Most scores to smooth | all. In a larger study, a random sample of curves is smoothed."""
    extra_models: list[Literal["power4", "apex"]] = []
    """Four-parameter models to fit beside power3 and exponential: any of power4, apex."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """Averaging is unsafe where the linearity test's p-value is at most this."""

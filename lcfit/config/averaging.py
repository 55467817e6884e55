"""Settings for the averaging checks."""

from typing import Literal

from pydantic import PositiveInt

from lcfit.config.base import Section


class Average(Section):
    """Averaging curves, and testing whether that distorts them."""

    block: Literal["auto"] | PositiveInt | list[PositiveInt] = "auto"
    """auto (one short, one long) | a length | a list of lengths."""
    length: Literal["auto", "shortest"] | PositiveInt = "auto"
    """Where to cut curves to average across people: auto | shortest (the paper's) | a number."""
    asymptote_floor: Literal["auto"] | float | None = "auto"
    """auto (0 where all values are positive and lower is better, else none) | a number | null."""

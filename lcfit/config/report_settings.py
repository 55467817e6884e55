"""Settings for the transitions' controls and the report."""

from typing import Annotated, Literal

from pydantic import Field

from lcfit.config.base import Section
from lcfit.config.input_settings import Texts


class Transitions(Section):
    """Describing transitions."""

    control_curves: Annotated[int, Field(ge=0, le=100_000)] = 1000
    """Most curves in the smooth control, and twice the most in the shuffled one. 0: no controls."""


class Report(Section):
    """The report."""

    covariates: Texts = []
    """Further columns of the participants file to regress on."""
    noise_lag: Literal["auto", 1, 2] = "auto"
    """Spacing of the scores that measure noise for variance explained. auto is 2 where clean has
    removed scores, which makes neighbours alike; the paper's is 1."""
    figure_format: Literal["svg", "pdf"] = "svg"
    """Format of the figure files beside the page: svg | pdf."""

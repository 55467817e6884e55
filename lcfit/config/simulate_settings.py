"""Settings for simulating curves and validating the criteria on them."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from lcfit.config.base import Section

NoiseKind = Literal[
    "independent",
    "autocorrelated",
    "heavy_tailed",
    "learners",
    "days",
    "response_times",
    "residuals",
]
Counts = Annotated[
    list[Annotated[int, Field(ge=1, le=50)]],
    Field(min_length=1),
    BeforeValidator(lambda counts: counts if isinstance(counts, list | tuple) else [counts]),
]


class Simulate(Section):
    """Simulating curves with known truth. They follow fit.model and fit.min_window."""

    curves: Annotated[int, Field(ge=1, le=10_000_000)] = 100
    """Curves in each task."""
    tasks: Annotated[int, Field(ge=1, le=10_000)] = 1
    """Tasks; every participant does each."""
    length: Annotated[int, Field(ge=2, le=200_000)] = 500
    """Scores in each curve."""
    pieces: Counts = [1, 2, 3, 4]
    """Numbers of pieces, given to the curves in turn. Those too many for the length are unused."""
    jump: Annotated[float, Field(ge=-1000, le=1000)] = 0.0
    """Change in level at each transition; negative is a drop. With 0, pieces meet."""
    noise: NoiseKind = "independent"
    """independent | autocorrelated | heavy_tailed | learners | days | response_times | residuals"""
    noise_sigma: Literal["auto"] | Annotated[float, Field(ge=0, le=1e9)] = "auto"
    """Standard deviation of the noise; for response_times, of its logarithm. auto is the paper's
    √0.096 or, for the other kinds with --fits, that of the fits' residuals."""
    autocorrelation: Annotated[float, Field(gt=-1, lt=1)] = 0.3
    """Lag-1 correlation of autocorrelated noise."""
    day_length: Annotated[float, Field(ge=1)] = 5.0
    """Mean number of trials in a day, for timestamps and for days noise."""
    day_shift: Annotated[float, Field(ge=0, le=100)] = 0.5
    """Standard deviation of each day's level under days noise, as a multiple of noise_sigma."""
    block: Annotated[int, Field(ge=1)] = 10
    """Length of the blocks in which real residuals are shuffled."""
    outliers: Annotated[float, Field(ge=0, le=1)] = 0.0
    """Share of scores that are lapses, far worse than the curve."""
    timestamps: bool = False
    """Whether to write a timestamp for each score."""

    @model_validator(mode="after")
    def _sigma_is_logarithmic(self) -> Self:
        # A σ in milliseconds would make every score 0.
        if self.noise == "response_times" and self.noise_sigma != "auto" and self.noise_sigma > 3:
            raise ValueError("noise_sigma of at most 3: for response_times it is of the logarithm")
        return self


class Validate(Section):
    """Measuring how well each criterion does."""

    curves: Annotated[int, Field(ge=1, le=100_000)] = 1000
    """Simulated curves for each number of pieces in simulate.pieces."""
    predicted_curves: Annotated[int, Field(ge=0, le=10_000)] = 200
    """Simulated curves, and your own, whose scores are predicted; the paper's is 1000."""
    predicted_length: Annotated[int, Field(ge=13, le=5000)] = 1000
    """Predict no further into a curve than this many scores; at most 5000."""
    variance_studies: Annotated[int, Field(ge=0, le=1000)] = 100
    """Simulated studies for the check on variance explained; at most 1000."""

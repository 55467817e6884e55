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
    "binary",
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
    """independent | autocorrelated | heavy_tailed | learners | days | response_times | residuals |
    binary (scores of 0 or 1)"""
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
    """Whether to write a timestamp for each score. With a warm_up, one always is."""
    warm_up: Annotated[float, Field(ge=0, le=1e9)] = 0.0
    """How much worse each later day's first score is; for response_times, as a share."""
    warm_up_length: Annotated[float, Field(gt=0, le=1e6)] = 5.0
    """Scores in which a warm-up fades by a factor of e."""
    warm_up_spread: Annotated[float, Field(ge=0, le=3)] = 0.3
    """Standard deviation over learners of the logarithm of their warm-up."""
    warm_up_growth: Annotated[float, Field(ge=0, le=10)] = 0.0
    """Share of the warm-up that is added for each doubling of the pause, from one day."""
    accuracy_start: Annotated[float, Field(gt=0, lt=1)] = 0.55
    """A typical learner's lowest chance of a 1, for binary noise."""
    accuracy_end: Annotated[float, Field(gt=0, lt=1)] = 0.9
    """A typical learner's highest chance of a 1, for binary noise."""
    groups: Annotated[int, Field(ge=1, le=20)] = 1
    """Groups of participants, of equal size. With more than 1, there is a column `group`."""
    group_half_time: Annotated[float, Field(ge=1, le=100)] = 1.0
    """Each group's pieces run this many times as slowly as the one before's, to the same levels."""
    group_gain: Annotated[float, Field(ge=0, le=1)] = 1.0
    """Each group gains this share of what the one before does, from the same start."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        # A σ in milliseconds would make every score 0.
        if self.noise == "response_times" and self.noise_sigma != "auto" and self.noise_sigma > 3:
            raise ValueError("noise_sigma of at most 3: for response_times it is of the logarithm")
        if self.accuracy_start > self.accuracy_end:
            raise ValueError("an accuracy_start that is no higher than accuracy_end")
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

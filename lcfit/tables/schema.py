"""The columns of the tables of scores, and what each stage records about its work."""

from typing import Any, Literal, NotRequired, TypedDict

FORMAT_VERSION = 2

ID_COLUMNS = ("participant", "task", "group")
ONLY_TASK = "all"
"""The task of a study that names none."""

SCORE_COLUMNS = {
    "scores": ("trial", "timestamp", "raw"),
    "normalized": ("score",),
    "clean": ("outlier_probability", "kept", "position"),
}
"""Each kind of table of scores, in order, and the columns that it adds to those before it."""

CHANGES = "changed_columns"
"""A column of the tables of scores, where their facts have `watched`."""

RESERVED_COLUMNS = (*ID_COLUMNS, *(name for added in SCORE_COLUMNS.values() for name in added))
"""A user's column is never carried through under one of these names."""

type ScaleName = Literal["raw", "log", "normalized"]
type Normalizing = Literal["rank", "given", "standardized"]


class RowCounts(TypedDict):
    rows_read: int
    rows_filtered: int
    rows_missing: int
    scores: int


class AdjustedColumn(TypedDict):
    title: str
    """The user's name for it, and then the table's."""
    column: str
    levels: list[str] | None
    """A category's values, the reference first; None for a number."""


class ScoresFacts(RowCounts):
    files: int
    score_column: str
    has_timestamps: bool
    uneven_trials: bool
    counters: NotRequired[list[str]]
    """The columns that carry --trial counters, outermost first. Tables of scores have it."""
    adjusted: NotRequired[list[AdjustedColumn]]
    watched: NotRequired[list[str]]
    """The user's other columns that change now and then: bit i of `CHANGES` is for the i-th."""


class NormalizedFacts(TypedDict):
    better: Literal["higher", "lower"]
    methods: dict[str, Normalizing]
    few_valued: list[str]


class CleanedTask(TypedDict):
    walk_variance: float | None
    outliers: int


class CleanFacts(TypedDict):
    outliers: int
    in_short_curves: int
    beyond_max_length: int
    tasks: dict[str, CleanedTask]


class FitsFacts(TypedDict):
    scales: dict[str, ScaleName]
    time_units: NotRequired[dict[str, float]]
    """Under `fit.time: trial`, the step in trial that counts as 1. Format 1 always used 1."""


class PiecesFacts(TypedDict):
    effects: bool
    """Whether `calibrated` took warm-ups or adjusted columns out of the scores."""
    effect_tasks: NotRequired[list[str]]
    """The tasks that have any, so that later stages need not search the others again."""


class TransitionsFacts(TypedDict):
    unit: str
    missing: dict[str, str]
    """Why each absent side table could not be made."""


class AveragesFacts(TypedDict):
    curves: int
    smoothed_curves: int
    time: Literal["count", "trial"]


class PooledFacts(TypedDict):
    time: Literal["count", "trial"]


class SimulatedFacts(TypedDict):
    noise_sigma: float


class ValidationFacts(TypedDict):
    pieces: list[int]
    noise_sigma: float
    variance: list[dict[str, Any]]


class Facts(TypedDict, total=False):
    """What each stage behind a table found, by the kind of table it made. All are JSON values."""

    scores: ScoresFacts
    normalized: NormalizedFacts
    clean: CleanFacts
    fits: FitsFacts
    pieces: PiecesFacts
    transitions: TransitionsFacts
    averages: AveragesFacts
    pooled: PooledFacts
    simulated: SimulatedFacts
    validation: ValidationFacts

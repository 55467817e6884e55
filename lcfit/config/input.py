"""Settings for reading a user's file."""

from typing import Annotated, Literal

from pydantic import BeforeValidator

from lcfit.config.base import Section

Texts = Annotated[list[str], BeforeValidator(lambda v: v if isinstance(v, list | tuple) else [v])]


class Input(Section):
    """How to read your files. Each key is also a flag."""

    participant: str | None = None
    """Column that says who. With none, each file is one participant, named by its stem."""
    task: Texts = []
    """Columns that name the task or condition. A curve is one participant in one task."""
    group: str | None = None
    """Column that holds a between-people group."""
    trial: Texts = []
    """Columns that give the order of practice, outermost counter first."""
    score: str | None = None
    """Column that holds the measure."""
    timestamp: str | None = None
    """Column that says when each score was taken."""
    better: Literal["higher", "lower"] | None = None
    """higher | lower. Required unless the column is named score or normalize.method is given."""
    where: Texts = []
    """Keep only these rows: COL=VALUE, COL!=VALUE or COL!= (not empty); * is a wildcard."""
    missing: Texts = []
    """Further score values that mean no score; * is a wildcard."""
    strip: Texts = []
    """Suffixes to remove from scores, such as ms or %."""
    header: bool | None = None
    """Whether files have a header row, where that cannot be told."""
    layout: Literal["long", "rows", "columns"] = "long"
    """long (one score a row) | rows (one curve a row) | columns (one curve a column)."""

"""Users' files in, a table of scores out.

sources: what was given, and its digest. formats (delimited, workbooks, json_lines, typed), header:
a file as a `Sheet` of cells. layouts: which column is what. cells, score_values, times, where:
cells as values. records, adjusted_columns: all rows as arrays. ordering, doubts, assembly: curves
in order. other_columns, derived: where the remaining columns change.
"""

import pyarrow as pa

from lcfit.config import SettingsLike, as_settings
from lcfit.config.input_settings import Input
from lcfit.reading.assembly import MAX_CURVE_LENGTH, assemble
from lcfit.reading.formats import open_sheet
from lcfit.reading.layouts import Rows
from lcfit.reading.participants import read_participants
from lcfit.reading.records import Records, read_records
from lcfit.reading.sources import MAX_FILE_BYTES, ScoresLike, Source, content_of, gather
from lcfit.tables.provenance import Provenance
from lcfit.tables.table import Table

__all__ = [
    "MAX_CURVE_LENGTH",
    "MAX_FILE_BYTES",
    "ScoresLike",
    "identify",
    "read_participants",
    "read_scores",
]


def read_scores(source: ScoresLike, settings: SettingsLike = None) -> Table:
    """A user's data as a table of kind `scores`, read as the `input` settings say.

    Its columns are participant, task, [group], trial, timestamp, raw and any carried, sorted by
    task, participant and trial; curves with no score are in the side table `skipped`. An lcfit
    table of scores, normalized or clean is returned as it is.
    """
    sources = gather(source)
    if isinstance(sources, Table):
        return sources
    flags = as_settings(settings).input
    records = _records(sources, flags)
    pa.default_memory_pool().release_unused()
    return assemble(records, flags, _provenance(sources, settings), len(sources))


def identify(source: ScoresLike, settings: SettingsLike = None) -> Provenance:
    """The provenance that `read_scores` would give, less its facts, without parsing anything."""
    sources = gather(source)
    return sources.provenance if isinstance(sources, Table) else _provenance(sources, settings)


def _provenance(sources: list[Source], settings: SettingsLike) -> Provenance:
    return Provenance.derive("scores", as_settings(settings), content=content_of(sources))


def _records(sources: list[Source], flags: Input) -> Records:
    sheets = [open_sheet(source.data, flags) for source in sources]
    simulated = all(source.simulated for source in sources)
    if simulated and flags.group is None and all("group" in sheet.headers for sheet in sheets):
        flags = flags.model_copy(update={"group": "group"})
    return read_records(Rows(sheets, flags), flags)

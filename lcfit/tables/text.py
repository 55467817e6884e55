"""`show`: a table as text, either described or as CSV."""

from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import yaml

from lcfit.tables.schema import SCORE_COLUMNS
from lcfit.tables.table import TableLike, as_table, plain, zoned

# A spreadsheet takes a cell that opens with one of these for a formula, and where the comma is the
# decimal mark it also opens a cell after a semicolon. A plain negative number is harmless.
FORMULA = r"(^|;)([\s\"]*[=+\-@＝＋－＠])"
PLAIN_NUMBER = r"^[+-]?\d+(\.\d+)?$"
_LISTED_TASKS = 20


def describe(table: TableLike) -> str:
    """What a table holds, and what it was made from and with, as YAML."""
    table = as_table(table)
    made = table.provenance
    summary: dict[str, object] = {"kind": made.kind, "rows": len(table)}
    if made.kind in (*SCORE_COLUMNS, "simulated", "fits", "pieces"):
        tasks = list(table.curves.tasks)
        more = [f"and {len(tasks) - _LISTED_TASKS:,} more"] if len(tasks) > _LISTED_TASKS else []
        summary |= {
            "curves": len(table.curves),
            "participants": pc.count_distinct(table.curves.keys["participant"]).as_py(),
            "tasks": tasks[:_LISTED_TASKS] + more,
        }
    if made.kind == "pieces":
        counts = pc.value_counts(table.curves.lengths).to_pylist()
        summary["curves with each number of pieces"] = dict(
            sorted((count["values"], count["counts"]) for count in counts)
        )
    summary |= {
        "columns": {field.name: str(field.type) for field in plain(table.schema)},
        "beside it": made.sides,
        "lcfit version": made.lcfit_version,
        "format version": made.format_version,
        "fingerprints": made.lineage,
        "settings that shaped it": {key: made.settings[key] for key in made.shaped_by},
        "found by each stage": made.facts,
    }
    return yaml.safe_dump(summary, sort_keys=False, allow_unicode=True, width=100)


def write_csv(table: TableLike, sink: BinaryIO) -> None:
    """Write the rows as UTF-8 CSV, with an apostrophe before text that could act as a formula."""
    table = as_table(table)
    names = _inert(pa.array(table.schema.names)).to_pylist()
    for index, batch in enumerate(table.batches()):
        batch = batch.cast(zoned(batch.schema, None))  # a spreadsheet takes ...Z for text
        columns = [_inert(column.combine_chunks()) for column in batch.columns]
        options = pyarrow.csv.WriteOptions(include_header=index == 0, batch_size=1 << 14)
        pyarrow.csv.write_csv(pa.table(columns, names), sink, options)


def _inert(text: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(text.type):
        return _inert(text.dictionary).take(text.indices)
    if text.type != pa.string():
        return text
    escaped = pc.replace_substring_regex(text, FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(text, PLAIN_NUMBER), text, escaped)

"""How many of the study's transitions a break or a change in a column may explain."""

from collections.abc import Iterator

from lcfit.findings.inputs import Inputs
from lcfit.study.summaries import Row


def coinciding(inputs: Inputs) -> Iterator[Row]:
    """For each break or column, over all tasks; the one with the most transitions first."""
    found = inputs.side("transitions", "coincidences").to_arrow()
    totals = found.group_by("coincides_with", use_threads=False).aggregate(
        [("transitions", "sum"), ("expected", "sum")]
    )
    watched = inputs.facts["scores"].get("watched", [])
    for row in totals.sort_by([("transitions_sum", "descending")]).to_pylist():
        yield {
            "coincides_with": row["coincides_with"],
            "is_column": row["coincides_with"] in watched,
            "transitions": row["transitions_sum"],
            "of": len(inputs.table("transitions")),
            "expected": row["expected_sum"],
        }

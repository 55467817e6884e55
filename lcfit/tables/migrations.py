"""The metadata of tables in earlier formats, brought up to date. Their rows stay as they are."""

from dataclasses import replace

import pyarrow as pa

from lcfit.tables.provenance import Provenance
from lcfit.tables.schema import RESERVED_COLUMNS, SCORE_COLUMNS


def migrated(provenance: Provenance, schema: pa.Schema) -> Provenance:
    """`format_version` still says what was written."""
    if provenance.format_version == 1 and provenance.kind in SCORE_COLUMNS:
        # Format 1 carried no columns of the user's but counters, and did not name them.
        facts = provenance.facts["scores"].copy()
        facts["counters"] = [name for name in schema.names if name not in RESERVED_COLUMNS]
        return replace(provenance, facts=provenance.facts | {"scores": facts})
    return provenance

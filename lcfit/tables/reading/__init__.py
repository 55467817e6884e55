"""Users' files in, a table of scores out."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from lcfit.config import SettingsLike, as_settings
from lcfit.tables.provenance import METADATA_KEY, Provenance
from lcfit.tables.table import Table, as_table

MAX_CURVE_LENGTH = 200_000
ScoresLike: TypeAlias = Table | pa.Table | str | Path | Sequence[str | Path]


def _items(source: Any) -> list[Any]:
    return list(source) if isinstance(source, list | tuple) else [source]


def _own(item: Any) -> Table | None:
    if isinstance(item, str | Path):
        if Path(item).suffix != ".parquet" or METADATA_KEY not in (
            pq.read_metadata(item).metadata or {}
        ):
            return None
    elif not isinstance(item, Table) and METADATA_KEY not in (item.schema.metadata or {}):
        return None
    table = as_table(item, "scores", "normalized", "clean", "simulated")
    return None if table.kind == "simulated" else table


def identify(source: ScoresLike, settings: SettingsLike = None) -> Provenance:
    items = _items(source)
    if (own := _own(items[0])) is not None:
        return own.provenance
    digest = hashlib.sha256()
    for item in items:
        if isinstance(item, str | Path):
            digest.update(Path(item).read_bytes())
        else:
            for column in pa.table(item).columns:
                for chunk in column.chunks:
                    digest.update(chunk.buffers()[-1] or b"")
    return Provenance.derive("scores", as_settings(settings), content=digest.hexdigest())


def _load(item: Any, flags: Any) -> pa.Table:
    if not isinstance(item, str | Path):
        data = pa.table(item)
    elif Path(item).suffix == ".parquet":
        data = pq.read_table(item)
    else:
        data = csv.read_csv(item, csv.ReadOptions(autogenerate_column_names=flags.layout == "rows"))
    if flags.layout == "rows":
        values = np.column_stack([column.to_numpy() for column in data.columns])
        who = np.repeat(np.arange(len(values)) + 1, values.shape[1])
        return pa.table({"participant": who, "score": values.ravel()})
    data = data.rename_columns([name.lower() for name in data.column_names])
    if (flags.participant or "participant").lower() not in data.column_names:
        stem = Path(item).stem if isinstance(item, str | Path) else "1"
        data = data.append_column("participant", pa.repeat(stem, len(data)))
    return data


def read_scores(source: ScoresLike, settings: SettingsLike = None) -> Table:
    items = _items(source)
    if (own := _own(items[0])) is not None:
        return own
    flags = as_settings(settings).input
    data = pa.concat_tables([_load(item, flags) for item in items], promote_options="permissive")
    rows = len(data)

    def column(name: str | None, default: str) -> Any:
        name = (name or default).lower()
        return data[name] if name in data.column_names else None

    task = column(next(iter(flags.task), None), "task")
    ids = {"participant": column(flags.participant, "participant")}
    ids["task"] = pa.repeat("all", rows) if task is None else task
    if (group := column(flags.group, "group")) is not None:
        ids["group"] = group
    trial = column(flags.trial[0] if len(flags.trial) == 1 else None, "trial")
    when = column(flags.timestamp, "timestamp")
    timed = when is not None and pa.types.is_timestamp(when.type) and when.null_count < rows
    table = pa.table(
        {name: values.cast(pa.string()) for name, values in ids.items()}
        | {
            "trial": np.arange(rows) + 1 if trial is None else trial.cast(pa.int64()),
            "timestamp": (when if timed else pa.nulls(rows)).cast(pa.timestamp("us")),
            "raw": column(flags.score, "score").cast(pa.float64()),
        }
    )
    table = table.filter(pc.is_finite(table["raw"]))
    table = table.sort_by([(n, "ascending") for n in ("task", "participant", "trial")])
    table = table.combine_chunks()
    for index, name in enumerate(ids):
        table = table.set_column(index, name, table[name].dictionary_encode())
    provenance = identify(source, settings).with_facts(
        files=len(items),
        rows_read=rows,
        rows_filtered=0,
        rows_missing=rows - len(table),
        scores=len(table),
        score_column=flags.score or "score",
        has_timestamps=timed,
        uneven_trials=False,
    )
    skipped = pa.table({name: pa.array([], pa.string()) for name in [*ids, "reason"]})
    return Table.of(table, provenance, {"skipped": skipped})


def read_participants(path: str | Path, settings: SettingsLike = None) -> pa.Table:
    options = csv.ConvertOptions(column_types={"participant": pa.string()})
    data = (
        pq.read_table(path)
        if Path(path).suffix == ".parquet"
        else csv.read_csv(path, convert_options=options)
    )
    numeric = [f.with_type(pa.float64()) if pa.types.is_integer(f.type) else f for f in data.schema]
    return data.cast(pa.schema(numeric))

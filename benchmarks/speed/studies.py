"""Write the studies that are timed."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

import lcfit

_GROUP = 5  # curves


def simulated(folder, curves, length, form="parquet", tasks=1, sigma="auto"):
    """The paper's simulation, with timestamps, as a user would have it. Returns the files."""
    folder.mkdir(parents=True)
    settings = {"curves": curves // tasks, "tasks": tasks, "length": length, "timestamps": True}
    made = lcfit.simulate({"seed": 7, "simulate": settings | {"noise_sigma": sigma}})
    if form == "parquet":
        schema = made.schema
        with pq.ParquetWriter(folder / "scores.parquet", schema, store_schema=False) as writer:
            for batch in made.batches():
                writer.write_table(batch)
        return [folder / "scores.parquet"]

    rows, random = made.to_arrow(made.schema.names), np.random.default_rng(0)
    if form == "ragged":
        lengths = np.geomspace(5, length, curves)[random.permutation(curves)]
        rows = rows.filter(rows["trial"].to_numpy() <= lengths.repeat(length))
    elif form == "gaps":
        rows = rows.filter(random.random(len(rows)) < 0.8)
    elif form == "groups":
        groups = pa.array(np.arange(len(rows)) // (_GROUP * length)).cast(pa.string())
        rows = rows.append_column("group", groups)
    if form == "files":
        for curve in range(curves):
            own = rows.slice(curve * length, length).select(["trial", "score"])
            csv.write_csv(own, folder / f"s{curve}.csv")
    elif form == "rows":
        np.savetxt(folder / "scores.csv", rows["score"].to_numpy().reshape(-1, length), "%.5f", ",")
    else:
        csv.write_csv(rows, folder / "scores.csv")
    return sorted(folder.iterdir())


def repeated(folder, source, curves):
    """A file with one curve in each row, repeated until there are this many."""
    folder.mkdir(parents=True)
    real = np.loadtxt(source, delimiter=",")
    length = real.shape[1]
    columns = {
        "participant": np.arange(curves).repeat(length),
        "trial": np.tile(np.arange(1, length + 1), curves),
        "score": np.resize(real, (curves, length)).ravel(),
    }
    pq.write_table(pa.table(columns), folder / "scores.parquet")
    return [folder / "scores.parquet"]

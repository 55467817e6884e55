from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

import lcfit
from lcfit.cli.common import FILE, Job, command, log, output_option

if TYPE_CHECKING:
    from lcfit.tables.table import Table


@command
@output_option("scores.parquet or scores.csv")
@click.option("--curves", "simulate__curves", type=int, help="Curves in each task.")
@click.option("--length", "simulate__length", type=int, help="Scores in each curve.")
@click.option("--noise", "simulate__noise", metavar="KIND", help="See `lcfit config` for kinds.")
@click.option("--fits", type=FILE, help="Draw parameters from this fits or pieces table.")
@click.option("--scores", type=FILE, help="The scores behind --fits, for --noise residuals.")
def simulate(job: Job, output: Path, fits: Path | None, scores: Path | None) -> None:
    """Make curves whose true pieces are known.

    The truth goes beside them, in STEM.truth.parquet. The settings are under `simulate`.
    """
    from lcfit.tables.atomic import write_atomically

    table = lcfit.simulate(job.settings, fits, scores)
    if output.suffix.lower() != ".csv":
        job.save(table, output)
        return
    write_atomically(table.writers(output) | {output: partial(_write_csv, table)}, (), job.inputs)
    log.info("Wrote %s (%s rows).", output, f"{len(table):,}")


def _write_csv(table: "Table", path: Path) -> None:
    from pyarrow import csv

    with csv.CSVWriter(str(path), table.schema) as writer:
        for batch in table.batches():
            writer.write_table(batch)

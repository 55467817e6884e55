from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import lcfit
from lcfit.cli.job import FILE, Job, command, log, output_option

if TYPE_CHECKING:
    from lcfit.tables.table import Table


def simulation_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """The flags that `simulate` and `validate` share."""
    options = [
        click.option("--length", "simulate__length", type=int, help="Scores in a simulated curve."),
        click.option("--noise", "simulate__noise", metavar="KIND", help="See `lcfit config`."),
        click.option("--fits", type=FILE, help="Draw parameters from this fits or pieces table."),
        click.option("--scores", type=FILE, help="Those behind --fits, for --noise residuals."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


@command
@output_option("scores.parquet or scores.csv")
@click.option("--curves", "simulate__curves", type=int, help="Curves in each task.")
@click.option("--groups", "simulate__groups", type=int, help="Groups of participants.")
@click.option("--warm-up", "simulate__warm_up", type=float, help="The loss at a day's first score.")
@simulation_options
def simulate(job: Job, output: Path, fits: Path | None, scores: Path | None) -> None:
    """Make curves whose true pieces are known.

    The truth goes beside them, in STEM.truth.parquet. The settings are under `simulate`.
    """
    table = lcfit.simulate(job.settings, fits, scores)
    if output.suffix.lower() != ".csv":
        job.save(table, output)
        return
    table.write(output, job.inputs, partial(_write_csv, table))
    log.info("Wrote %s (%s rows).", output, f"{len(table):,}")


def _write_csv(table: Table, path: Path) -> None:
    from pyarrow import csv

    from lcfit.tables.table import zoned

    with csv.CSVWriter(str(path), zoned(table.schema, None)) as writer:
        for batch in table.batches():
            writer.write_table(batch.cast(zoned(batch.schema, None)))

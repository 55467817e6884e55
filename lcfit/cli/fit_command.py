from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option


@command
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@output_option("fits.parquet")
@input_options
def fit(job: Job, files: tuple[Path, ...], output: Path) -> None:
    """Find each curve's best fit with 1, 2, 3... pieces.

    FILE is clean.parquet or, to fit raw values with no normalizing or cleaning, your own.
    """
    job.save(lcfit.fit(files, job.settings, job.workers), output)

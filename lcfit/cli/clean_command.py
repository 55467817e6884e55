from pathlib import Path

import click

import lcfit
from lcfit.cli.job import FILE, Job, command, output_option


@command
@click.argument("normalized", type=FILE)
@output_option("clean.parquet")
def clean(job: Job, normalized: Path, output: Path) -> None:
    """Mark outliers and apply the length rules."""
    job.save(lcfit.clean(normalized, job.settings, job.workers), output)

from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option


@command
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@output_option("normalized.parquet")
@input_options
def normalize(job: Job, files: tuple[Path, ...], output: Path) -> None:
    """Read scores and put each task's on a normal scale."""
    job.save(lcfit.normalize(files, job.settings, job.workers), output)

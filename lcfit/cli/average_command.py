from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option


@command
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@output_option("averages.parquet")
@input_options
def average(job: Job, files: tuple[Path, ...], output: Path) -> None:
    """Power or exponential, and is it safe to average?

    Averages raw values across people and within curves, fits both functions before and after,
    and tests whether people differ only in level and scale (Heathcote & Brown). FILE is your own,
    or any lcfit table of scores.
    """
    job.save(lcfit.average(files, job.settings, job.workers), output)

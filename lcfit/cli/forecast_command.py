from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option


@command
@click.argument("files", metavar="SCORES...", type=FILE, nargs=-1, required=True)
@click.argument("pieces", type=FILE)
@output_option("forecasts.parquet")
@click.option(
    "--ahead", "forecast__ahead", type=int, metavar="N", help="Trials ahead. Default: 50."
)
@click.option(
    "--target",
    "forecast__target",
    type=float,
    metavar="VALUE",
    help="A level to reach, in your units.",
)
@input_options
def forecast(job: Job, files: tuple[Path, ...], pieces: Path, output: Path) -> None:
    """Where will each learner be after more practice?

    SCORES is clean.parquet, or your own files if you fitted those. PIECES is what select wrote.
    """
    job.save(lcfit.forecast(files, pieces, job.settings, job.workers), output)

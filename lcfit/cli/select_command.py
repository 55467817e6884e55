from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option


@command
@click.argument("scores", metavar="SCORES...", type=FILE, nargs=-1, required=True)
@click.argument("fits", type=FILE)
@output_option("pieces.parquet")
@click.option(
    "--criterion",
    "select__criterion",
    metavar="NAME",
    help="calibrated (default), spaicc (the paper's), aicc, aic or bic.",
)
@input_options
def select(job: Job, scores: tuple[Path, ...], fits: Path, output: Path) -> None:
    """Choose each curve's number of pieces.

    SCORES is what `fit` was given, such as clean.parquet, and FITS is what it wrote.
    """
    job.save(lcfit.select(scores, fits, job.settings, job.workers), output)

from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option
from lcfit.cli.report_command import participants_options


@command
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@output_option("pooled.parquet")
@participants_options
@input_options
def pool(job: Job, files: tuple[Path, ...], output: Path, participants: Path | None) -> None:
    """How fast did each person learn, and do groups differ?

    Fits a nonlinear mixed model to each task: everyone's first and final level and half-time in
    your units, contrasts between groups and tasks, and the evidence for a power law or an
    exponential. FILE is your own, or any lcfit table of scores.
    """
    job.save(lcfit.pool(files, job.settings, job.workers, participants), output)

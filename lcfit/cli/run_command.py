from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option
from lcfit.cli.report_command import participants_options


@command
@click.argument("files", metavar="FILE...", type=FILE, nargs=-1, required=True)
@output_option("results", "The folder to write", folder=True)
@participants_options
@input_options
def run(job: Job, files: tuple[Path, ...], output: Path, participants: Path | None) -> None:
    """Run every stage, from your files to report.html, and print the findings.

    Run it again, and only the stages whose inputs or settings have changed are redone.
    """
    lcfit.run(files, output, job.settings, job.workers, participants)

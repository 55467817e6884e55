from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, output_option


@command
@click.argument("files", metavar="SCORES...", type=FILE, nargs=-1, required=True)
@click.argument("pieces", type=FILE)
@output_option("transitions.parquet")
@input_options
def transitions(job: Job, files: tuple[Path, ...], pieces: Path, output: Path) -> None:
    """Describe each transition, beside two controls.

    SCORES is clean.parquet, or your own files if you fitted those. PIECES is what select wrote.
    """
    job.save(lcfit.transitions(files, pieces, job.settings, job.workers), output)

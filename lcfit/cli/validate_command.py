import logging
from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, log, output_option
from lcfit.cli.simulate_command import simulation_options


@command
@click.argument("files", metavar="[FILE...]", type=FILE, nargs=-1)
@output_option("validation.parquet")
@click.option("--curves", "validate__curves", type=int, help="Curves for each number of pieces.")
@simulation_options
@input_options
def validate(
    job: Job, files: tuple[Path, ...], output: Path, fits: Path | None, scores: Path | None
) -> None:
    """Measure how well each criterion does.

    Runs Donner & Hardy's validation studies on simulated curves. FILE, your own or any lcfit
    table of scores, adds how well each criterion predicts your curves' next scores.
    """
    from lcfit.stages.validate.printout import summary

    table = lcfit.validate(files or None, job.settings, job.workers, fits, scores)
    job.save(table, output)
    if log.isEnabledFor(logging.INFO):
        click.echo(summary(table))

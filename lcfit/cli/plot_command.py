from pathlib import Path

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, log, output_option


@command
@click.argument("files", metavar="SCORES...", type=FILE, nargs=-1, required=True)
@click.argument("pieces", type=FILE)
@output_option("curves.png, curves.svg or curves.pdf", "The figure to write")
@click.option(
    "--learner", "--id", "learners", metavar="ID", multiple=True, help="Who to draw (repeatable)."
)
@click.option(
    "--in-task", "tasks", metavar="NAME", multiple=True, help="Only this task (repeatable)."
)
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    metavar="N",
    help="Draw this many curves, chosen by the seed. Default: 12, if no learner is named.",
)
@click.option(
    "--ahead",
    "forecast__ahead",
    type=int,
    metavar="N",
    help="Draw each curve's forecast for the next N trials too.",
)
@input_options
def plot(
    job: Job,
    files: tuple[Path, ...],
    pieces: Path,
    output: Path,
    learners: tuple[str, ...],
    tasks: tuple[str, ...],
    sample: int | None,
) -> None:
    """Draw learners' curves in your units, with the fitted level, its band and any transitions.

    SCORES is clean.parquet, or your own files if you fitted those. PIECES is what select wrote.
    Choose curves with --learner and --in-task; --participant and --task name columns, as elsewhere.
    """
    asked = click.get_current_context().params["forecast__ahead"]  # a settings file does not ask
    lcfit.plot(files, pieces, output, job.settings, learners, tasks, sample, asked, job.workers)
    log.info("Wrote %s.", output)

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import lcfit
from lcfit.cli.input_options import input_options
from lcfit.cli.job import FILE, Job, command, log, output_option


def participants_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags for regressions on who the learners are."""
    function = click.option(
        "--covariate",
        "report__covariates",
        metavar="COL",
        multiple=True,
        help="A further column of the participants file to regress on (repeatable).",
    )(function)
    return click.option(
        "--participants",
        type=FILE,
        help="A file with a row for each participant: id, and age, gender or education.",
    )(function)


@command
@click.argument("tables", metavar="TABLE...", type=FILE, nargs=-1, required=True)
@output_option("report.html", "The page to write")
@participants_options
@input_options
def report(job: Job, tables: tuple[Path, ...], output: Path, participants: Path | None) -> None:
    """Write the results as one page, with tables and figures beside it.

    Give any of clean, fits, pieces, transitions, averages, pooled and forecasts, in any order. Add
    other models' fits or pieces to compare them. If you fitted raw values, give your own files in
    place of clean.
    """
    lcfit.report(tables, output, job.settings, job.workers, participants)
    log.info("Wrote %s.", output)

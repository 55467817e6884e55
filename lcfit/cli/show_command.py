import sys
from pathlib import Path

import click

from lcfit.cli.job import FILE, Job, command


@command
@click.argument("table", type=FILE)
@click.option("--csv", is_flag=True, help="Print all the rows as CSV instead.")
def show(job: Job, table: Path, csv: bool) -> None:
    """Print a table's summary and provenance, or its rows."""
    from lcfit.tables.text import describe, write_csv

    if csv:
        write_csv(table, sys.stdout.buffer)
        sys.stdout.flush()
    else:
        click.echo(describe(table), nl=False)

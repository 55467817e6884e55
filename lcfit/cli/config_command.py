import click

from lcfit.cli.input_options import input_options
from lcfit.cli.job import Job, command


@command
@input_options
def config(job: Job) -> None:
    """Print the effective settings, as commented YAML."""
    click.echo(job.settings.to_yaml(), nl=False)

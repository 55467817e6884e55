import click

from lcfit.cli.common import Job, command
from lcfit.cli.input_options import input_options


@command
@input_options
def config(job: Job) -> None:
    """Print the effective settings, as commented YAML."""
    click.echo(job.settings.to_yaml(), nl=False)

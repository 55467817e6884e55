"""What all commands share: the common options, and the job that they describe."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from lcfit.config import Settings
    from lcfit.parallel import Workers
    from lcfit.tables.table import Table

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

log = logging.getLogger("lcfit")


@dataclass(frozen=True)
class Job:
    """A command's settings and workers, and every file that it was given to read."""

    settings: Settings
    workers: Workers
    inputs: list[Path]

    def save(self, table: Table, output: Path) -> None:
        table.write(output, self.inputs)
        log.info("Wrote %s (%s rows).", output, f"{len(table):,}")


def output_option(
    example: str, help: str = "The table to write", folder: bool = False
) -> Decorator:
    def check_suffix(_: click.Context, __: click.Parameter, path: Path) -> Path:
        suffix = path.suffix.lower()
        if example.endswith(".parquet") and suffix in (".csv", ".tsv", ".xlsx", ".json", ".html"):
            raise click.BadParameter(
                f"this table is Parquet, not {suffix}. Write {path.with_suffix('.parquet')}; "
                "`lcfit show TABLE --csv` then gives CSV."
            )
        return path

    return click.option(
        "-o",
        "--output",
        callback=check_suffix,
        type=click.Path(path_type=Path, file_okay=not folder, dir_okay=folder),
        required=True,
        help=f"{help}, such as {example}.",
    )


def command(function: Callable[..., None]) -> click.Command:
    """Make a command with the common options. `function` gets a Job, then its own parameters.

    An option whose parameter is named `section__key` is a flag for that setting, and wins over
    `--set`.
    """

    @wraps(function)
    def invoke(
        assignments: tuple[str, ...],
        jobs: int | None,
        scheduler: str | None,
        quiet: bool,
        **own: Any,
    ) -> None:
        import pyarrow as pa

        from lcfit.config import load_settings
        from lcfit.parallel import Workers
        from lcfit.tables.atomic import check_outputs

        logging.basicConfig(format="%(message)s", level=logging.ERROR, force=True)
        # Dask logs a traceback for each lost connection; lcfit reports those that matter.
        logging.getLogger("distributed").addHandler(logging.NullHandler())
        logging.getLogger("distributed").propagate = False
        log.setLevel(logging.ERROR if quiet else logging.INFO)
        inputs = [
            path
            for name, value in own.items()
            for path in (value if isinstance(value, tuple) else [value])
            if isinstance(path, Path) and name != "output"
        ]
        if own.get("output") and not own["output"].is_dir():
            check_outputs([own["output"]], inputs)
        flags = {name.replace("__", "."): own.pop(name) for name in list(own) if "__" in name}
        given = {key: value for key, value in flags.items() if value not in (None, ())}
        settings = load_settings(own.pop("config"), assignments, given)
        workers = Workers(jobs, scheduler, progress=not quiet)
        pa.set_cpu_count(workers.threads)
        function(Job(settings, workers, inputs), **own)

    made = click.command()(invoke)
    made.params += [
        click.Option(["-c", "--config"], type=FILE, help="A YAML file of settings."),
        click.Option(
            ["--set", "assignments"],
            multiple=True,
            metavar="SECTION.KEY=VALUE",
            help="Change one setting (repeatable).",
        ),
        click.Option(
            ["-j", "--jobs"],
            type=click.IntRange(min=1),
            help="Cores to use. Default: all that this process may.",
        ),
        click.Option(["--scheduler"], metavar="ADDRESS", help="Fit on this Dask cluster."),
        click.Option(["-q", "--quiet"], is_flag=True, help="Print nothing but errors."),
    ]
    return made

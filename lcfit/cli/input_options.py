"""The flags that say how to read a user's file."""

from collections.abc import Callable
from typing import Any

import click


def input_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add a flag for each key under `input:`."""
    for name in ("participant", "group", "score", "timestamp", "better", "layout"):
        function = click.option(f"--{name}", f"input__{name}")(function)
    for name in ("task", "trial", "where", "missing", "strip"):
        function = click.option(f"--{name}", f"input__{name}", multiple=True)(function)
    return click.option("--header/--no-header", "input__header", default=None)(function)

"""The flags that say how to read a user's file."""

from collections.abc import Callable
from typing import Any

import click

# For each key under `input:`, its metavar or its choices, and its help.
_FLAGS: dict[str, tuple[str | list[str], str]] = {
    "participant": ("COL", "Who. With no such column, each file is one, named by its stem."),
    "task": ("COL", "Task or condition. A curve is one participant in one task."),
    "group": ("COL", "A between-people group."),
    "trial": (
        "COL",
        "Order of practice, outermost counter first. Default: timestamp, else row order.",
    ),
    "score": ("COL", "The measure."),
    "timestamp": ("COL", "When each score was taken."),
    "adjust": ("COL", "A trial-level category or number whose effect is to be taken out."),
    "better": (["higher", "lower"], "Which way scores improve. Needed unless they are `score`."),
    "where": (
        "COL=VALUE",
        "Keep only these rows. Also COL!=VALUE and COL!= (not empty); * is a wildcard.",
    ),
    "missing": ("TEXT", "A further value that means no score; * is a wildcard."),
    "strip": ("TEXT", "A suffix or prefix to remove from scores, such as ms or %."),
    "recode": ("TEXT=NUMBER", "A score written as a word, such as Correct=1."),
    "layout": (
        ["long", "rows", "columns"],
        "One score a row (default), one curve a row, or one curve a column.",
    ),
    "ignore": (
        "COL",
        "A column to pass over, as one of a wide sheet with no scores; * is a wildcard.",
    ),
    "ids": (["exact", "merge"], "Whether ids such as Ann and ann are two or one."),
    "decimal": (["point", "comma"], "The decimal mark, for numbers such as 1,234."),
    "date_order": (["dmy", "mdy"], "Day or month first, for dates such as 03/04/2020."),
    "time_unit": (["s", "ms", "us", "ns", "days"], "The unit of numeric timestamps."),
    "delimiter": ("CHAR", "The character between fields, or tab or space. Default: detected."),
    "encoding": ("NAME", "The text encoding, unless UTF-8, UTF-16 or Windows-1252."),
    "sheet": ("NAME", "The sheet to read, where several in a workbook hold scores."),
}
_REPEATABLE = ("task", "trial", "adjust", "where", "missing", "strip", "recode", "ignore")
_SWITCHES = {
    "header": "Whether files have a header row, where that cannot be told.",
    "keep_zeros": "A 0 or -1 far below the other scores is real, not no response.",
    "keep_trial_order": "The --trial counters are in order, though the file follows another.",
}


def input_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """Add a flag for each key under `input:`."""
    for key, text in reversed(_SWITCHES.items()):
        flag = key.replace("_", "-")
        switch = click.option(f"--{flag}/--no-{flag}", f"input__{key}", default=None, help=text)
        function = switch(function)
    for key, (takes, text) in reversed(_FLAGS.items()):
        function = click.option(
            f"--{key.replace('_', '-')}",
            f"input__{key}",
            type=click.Choice(takes, case_sensitive=False) if isinstance(takes, list) else str,
            metavar=takes if isinstance(takes, str) else None,
            multiple=key in _REPEATABLE,
            help=f"{text} Repeatable." if key in _REPEATABLE else text,
        )(function)
    return function

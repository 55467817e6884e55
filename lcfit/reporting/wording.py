"""Numbers as a results section prints them. A missing value is a dash."""

import math
import re
from collections.abc import Iterable, Sequence

MISSING = "–"


def number(value: float | None, digits: int = 3) -> str:
    """With `digits` significant digits, but every digit before the point."""
    if value is None:
        return MISSING
    whole = isinstance(value, int) or 10 ** (digits - 1) <= abs(value) < 1e12
    return (f"{value:,.0f}" if whole else f"{value + 0.0:.{digits}g}").replace("-", "−")


def span(values: Iterable[float]) -> str:
    """`3 to 8`, or `3` if they all print alike."""
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(number(value) for value in (ordered[0], ordered[-1])))


def trial_number(trial: float) -> str:
    """Every digit, as trials may be fractions or large."""
    return f"{trial:,.12g}".replace("-", "−")


def fixed(value: float | None, decimals: int = 2) -> str:
    return MISSING if value is None else f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float | None, decimals: int = 0) -> str:
    """Only none is 0%, and only all is 100%."""
    if share is None:
        return MISSING
    text = fixed(100 * share, decimals)
    return ({"0": "<1", "100": ">99"}.get(text, text) if 1e-9 < share < 1 - 1e-9 else text) + "%"


def p_value(log10_p: float | None) -> str:
    """From its logarithm, so that one too small for a float still prints."""
    if log10_p is None:
        return MISSING
    if log10_p >= -3:
        return f"{10**log10_p:.3f}"
    exponent = str(min(math.ceil(log10_p), -3))
    return "< 10" + exponent.translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))


def p_of(chance: float) -> str:
    return p_value(math.log10(max(chance, 1e-300)))


def odds(log10_odds: float) -> str:
    """`30 to 1`, or `1 to 30`."""
    size = abs(log10_odds)
    many = "over a million" if size > 6 else f"{float(f'{10**size:.2g}'):,g}"
    return f"{many} to 1" if log10_odds >= 0 else f"1 to {many}"


def printable(text: object) -> str:
    """A user's text as typed, but with spaces for control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))


def counted(count: int, noun: str) -> str:
    """`1 curve`, `2,000 curves`."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def task_names(tasks: Iterable[str], columns: Sequence[str]) -> dict[str, str]:
    """What to call each task, in order. Bare numbers follow their column's name: `set_size 8`."""
    ordered = sorted(tasks)
    if not all(re.fullmatch(r"-?\d+(\.\d+)?", task) for task in ordered):
        return {task: task for task in ordered}
    lead = f"{columns[0]} " if len(columns) == 1 and columns[0].casefold() != "task" else ""
    return {task: lead + task for task in sorted(ordered, key=float)}


def listed(items: Iterable[str], most: int = 6) -> str:
    """`a, b and c`; past `most` items, `a, b and 7 more`."""
    names = list(items)
    if len(names) > most:
        names[most - 1 :] = [f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))

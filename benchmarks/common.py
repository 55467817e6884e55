"""What the benchmarks share: Markdown tables, and the real curves."""

from pathlib import Path

_CURVES = Path(__file__).parents[2] / "shared" / "data" / "donner_hardy_curves.csv"
REAL = _CURVES if _CURVES.exists() else None
"""Donner & Hardy's curves, where the tests find them. They may not be redistributed."""


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def heading(title, *names):
    print(f"\n{title}\n")
    row(*names)
    print("|---" * len(names) + "|")

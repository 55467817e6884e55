"""What `run` prints at its end: the report's answers, and the files worth opening."""

import textwrap
from collections.abc import Mapping
from pathlib import Path

from lcfit.reporting.files import answers_of, beside
from lcfit.reporting.wording import printable
from lcfit.tables.table import Table

_WIDTH = 96
_WORTH_OPENING = {
    "pooled": "each learner's first and final level, and half-time",
    "transitions": "each change of course, with its interval",
}


def closing_words(page: Path, tables: Mapping[str, Table]) -> str:
    lines = []
    for question, *paragraphs in answers_of(page):
        lines += ["", question]
        for paragraph in map(printable, paragraphs):
            lines += textwrap.wrap(paragraph, _WIDTH, initial_indent="  ", subsequent_indent="  ")
    files = {str(page): "these answers with their figures, every learner, and the methods"}
    files |= {str(tables[k].path): about for k, about in _WORTH_OPENING.items() if len(tables[k])}
    if beside(page, "misfits.parquet").exists():  # the answers set its figures aside
        files.pop(str(tables["pooled"].path), None)
    lines += ["", "Worth opening (lcfit show TABLE --csv prints a table)"]
    lines += [f"  {path:{max(map(len, files))}}  {about}" for path, about in files.items()]
    return "\n".join(lines)

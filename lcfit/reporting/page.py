"""Contents in, one self-contained HTML page and its figure files out."""

import base64

import jinja2

from lcfit import __version__
from lcfit.reporting.files import encoded_answers
from lcfit.reporting.section import Contents
from lcfit.reporting.style import render, warn_of_lost
from lcfit.tables.text import FORMULA, PLAIN_NUMBER

_MOST_ROWS = 400
_SCROLL_ROWS = 48


def build_page(
    contents: Contents, figure_format: str = "svg", stamp: str = ""
) -> tuple[str, dict[str, bytes]]:
    """The page, and the content of each figure's file by its name."""
    lost: set[str] = set()
    drawn = {
        chart.name: render(chart.draw, "svg", figure_format, name=chart.name, lost=lost)
        for chart in contents.charts
    }
    warn_of_lost(lost, "set report.figure_format=svg")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("lcfit.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        contents=contents,
        spoken=encoded_answers(contents.spoken),
        csv_rules={"formula": FORMULA, "number": PLAIN_NUMBER},
        images={name: base64.b64encode(files["svg"]).decode() for name, files in drawn.items()},
        lookup=contents.lookup,
        stamp=stamp,
        most_rows=_MOST_ROWS,
        scroll_rows=_SCROLL_ROWS,
        version=__version__,
    )
    return page, {name: files[figure_format] for name, files in drawn.items()}

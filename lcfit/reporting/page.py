"""Sections in, one self-contained HTML page and its figure files out."""

import base64
from collections.abc import Mapping, Sequence
from typing import Any

import jinja2

from lcfit import __version__
from lcfit.reporting.section import Section
from lcfit.reporting.style import render, warn_of_lost

_MOST_ROWS = 400
_SCROLL_ROWS = 48


def build_page(
    sections: Sequence[Section],
    figure_format: str = "svg",
    lookup: Mapping[str, Any] | None = None,
    stamp: str = "",
) -> tuple[str, dict[str, bytes]]:
    """The page, and the content of each figure's file by its name."""
    charts = [chart for section in sections for chart in section.charts]
    lost: set[str] = set()
    drawn = {
        chart.name: render(chart.draw, "svg", figure_format, name=chart.name, lost=lost)
        for chart in charts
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
        sections=sections,
        images={name: base64.b64encode(files["svg"]).decode() for name, files in drawn.items()},
        lookup=lookup,
        stamp=stamp,
        most_rows=_MOST_ROWS,
        scroll_rows=_SCROLL_ROWS,
        version=__version__,
    )
    return page, {name: files[figure_format] for name, files in drawn.items()}

"""How every figure looks, and how it becomes a file."""

import io
import logging
import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from lcfit.reporting.files import figure_mark
from lcfit.reporting.wording import listed, printable

log = logging.getLogger("lcfit")

Drawing = Callable[[], Figure]

# Okabe and Ito's palette, which all common kinds of colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
INK, GREY, PALE = "#222222", "#888888", "#CCCCCC"

MAX_PANELS = len(PALETTE)
"""The most tasks or groups that one figure shows. Tables list the rest."""

MOST_VECTOR_POINTS = 1500

_WIDTH_INCHES = 9.0
_LONGEST_LABEL = 40
_STYLE: dict[str, Any] = {
    "text.parse_math": False,  # an id such as $a_b$ shows as typed
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.titley": 1.0,  # fixed, which spares a costly search for room
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.formatter.useoffset": False,
    "figure.labelsize": 9,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "savefig.dpi": 150,
    "svg.fonttype": "none",  # text stays text, and the viewer supplies any missing glyph
    "svg.hashsalt": "lcfit",
    "pdf.fonttype": 42,
}
_NO_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def render(
    draw: Drawing, *formats: str, name: str = "", lost: set[str] | None = None
) -> dict[str, bytes]:
    """Call `draw` in lcfit's style, and give its figure in each format (svg, pdf or png).

    A report's figure has a `name`, which its file records. `lost` collects the characters that
    a PNG or PDF shows as boxes.
    """
    files = {}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = draw()
        if layout := figure.get_layout_engine():  # once: savefig would rehearse each drawing
            layout.execute(figure)
            figure.set_layout_engine(None)
        for form in dict.fromkeys(formats):
            buffer, mark = io.BytesIO(), {"Creator": figure_mark(name)} if name else {}
            figure.savefig(buffer, format=form, metadata=_NO_DATE.get(form, {}) | mark)
            files[form] = buffer.getvalue()
        if lost is not None and set(formats) != {"svg"}:
            font = get_font(findfont(FontProperties()))
            letters = {letter for text in figure.findobj(Text) for letter in text.get_text()}
            lost |= {letter for letter in letters - {"\n"} if not font.get_char_index(ord(letter))}
    return files


def warn_of_lost(lost: set[str], remedy: str) -> None:
    """One message for all that `render` collected. `remedy` says how to get SVG."""
    if lost:
        log.warning(
            "The font lacks some characters (%s), so they are drawn as boxes. SVG keeps them: %s.",
            *(listed(sorted(lost)), remedy),
        )


def panels(
    count: int, columns: int = 4, height: float = 2.5, wide: bool = False, **shared: Any
) -> tuple[Figure, list[Axes]]:
    """A figure as wide as the page, with `count` panels in rows that are `height` inches high.

    A lone panel is narrower, unless `wide`.
    """
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    width = _WIDTH_INCHES if columns > 1 or wide else _WIDTH_INCHES * 2 / 3
    figure = Figure((width, rows * height + 0.4), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def label(text: object) -> str:
    """A user's text for a figure: as typed, but without control characters, and not too long."""
    plain = printable(text)
    half = _LONGEST_LABEL // 2
    return plain if len(plain) <= _LONGEST_LABEL else f"{plain[:half]}…{plain[1 - half :]}"


def legend(figure: Figure, entries: Mapping[str, Artist], columns: int = 4) -> None:
    """One legend under all the panels."""
    figure.legend(list(entries.values()), list(entries), loc="outside lower center", ncols=columns)


def inset_legend(axes: Axes, place: Any) -> None:
    """A small legend of the lines that were given a label, even one that starts with `_`."""
    lines = [line for line in axes.lines if not str(line.get_label()).startswith("_child")]
    names = [str(line.get_label()) for line in lines]
    axes.legend(lines, names, loc=place, fontsize=8, handlelength=1.4, labelspacing=0.3)


def log_scale(axis: Axis) -> None:
    """Make `axes.xaxis` or `axes.yaxis` logarithmic. matplotlib's own labels would be TeX."""
    axis.axes.set(**{"xscale" if axis is axis.axes.xaxis else "yscale": "log"})
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,), numticks=7))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axis.set_minor_formatter(NullFormatter())

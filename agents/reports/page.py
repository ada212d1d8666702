"""A report as one HTML page, with its charts inside it."""

import base64
import io
import math
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from golf_agents.reports.document import Column, Document, Section
from golf_agents.reports.templating import fill
from golf_agents.statistics import Estimate
from golf_env.support import printable

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "golf",
    "pdf.fonttype": 42,  # TrueType, as many journals refuse Type 3
    "text.parse_math": False,
    "font.size": 9,
}
_LONGEST_LABEL = 44


def to_html(document: Document) -> str:
    """Return a page that loads nothing and runs no script."""
    return fill("page.html", document=document, chart=_chart)


def _chart(section: Section) -> str:
    """Draw a section's charted columns as dots with intervals, and return a data URL."""
    columns = [column for column in section.filled_columns() if column.key in section.charts]

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, len(columns), sharey=True, squeeze=False)[0]
        for axes, column in zip(panels, columns, strict=True):
            _draw(axes, section, column)

    return data_url(drawing(0.8 + 0.3 * len(section.rows), draw))


def drawing(
    inches: float, draw: Callable[[Figure], None], form: str = "svg", width: float = 9
) -> bytes:
    """Let a function fill a figure of this height, in which text stays text. Return its file."""
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # The browser has its own fonts.
        draw(figure := Figure((width, inches), layout="constrained"))
        for axes in figure.axes:
            axes.grid(color="#e6e6e6")
            axes.spines[["top", "right"]].set_visible(False)
        date = "CreationDate" if form == "pdf" else "Date"
        figure.savefig(image, format=form, metadata={date: None, "Creator": None})
    return image.getvalue()


def data_url(svg: bytes) -> str:
    """Return a drawing as a page holds it."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _draw(axes: "matplotlib.axes.Axes", section: Section, column: Column) -> None:
    for y, (_, row) in enumerate(section.rows):
        if isinstance(cell := row.get(column.key), Estimate):
            if math.isfinite(cell.half_width):
                axes.plot([cell.low, cell.high], [y, y], "|-", color="#1b6e4f", linewidth=1.5)
            axes.plot(cell.value, y, "o", color="#1b6e4f", markersize=4)
    labels = [printable(label) for label, _ in section.rows]
    short = [
        s if len(s) <= _LONGEST_LABEL else f"{s[:12]}...{s[15 - _LONGEST_LABEL :]}" for s in labels
    ]
    axes.set_yticks(range(len(short)), short)
    axes.set_ylim(len(short) - 0.5, -0.5)
    axes.set_title(column.heading)
    if column.percent:
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        axes.set_xlim(-0.03, 1.03)
    else:
        axes.axvline(0, color="#888888", linewidth=0.8)

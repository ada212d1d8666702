"""Draws figures with matplotlib, in which a user's names stay whole, and stay text."""

import base64
import io
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import TextToPath

from golf_agents.reports.wrapping import wrapped
from golf_env.support import printable

LABEL_POINTS = 8
MISSING_LETTERS = "The font lacks some letters, which are written as their Unicode numbers."
_POINTS_PER_INCH = 72
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "golf",
    "pdf.fonttype": 42,  # TrueType, as many journals refuse Type 3
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 9,
}


def drawing(width: float, height: float, draw: Callable[[Figure], None], form: str) -> bytes:
    """Let a function fill a figure of so many inches, and return its file."""
    image = io.BytesIO()
    with matplotlib.rc_context(_STYLE):
        draw(figure := Figure((width, height), layout="constrained"))
        for axes in figure.axes:
            axes.set_axisbelow(True)
            axes.grid(color="#808080", alpha=0.2)
            axes.spines[["top", "right"]].set_visible(False)
        metadata = {"CreationDate" if form == "pdf" else "Date": None, "Creator": None}
        figure.savefig(image, format=form, metadata=metadata, transparent=form == "svg")
    return image.getvalue()


def data_url(svg: bytes) -> str:
    """Return a drawing as a page holds it."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def missing_letters(text: str) -> set[str]:
    """Return the letters of a text that none of the fonts in matplotlib's settings has."""
    families = matplotlib.rcParams["font.family"]
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in families]
    return {x for x in printable(text) if not any(font.get_char_index(ord(x)) for font in fonts)}


def label(text: str, inches: float) -> str:
    """Write a text in lines of this width. Letters that would all be boxes become numbers."""
    missing = missing_letters(text)
    spelt = "".join(f"[U+{ord(x):04X}]" if x in missing else x for x in printable(text))
    font, measure = FontProperties(size=LABEL_POINTS), TextToPath().get_text_width_height_descent

    def fits(line: str) -> bool:
        return bool(measure(line, font, ismath=False)[0] <= inches * _POINTS_PER_INCH)

    return wrapped(spelt, fits)

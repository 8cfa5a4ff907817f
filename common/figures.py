"""Plots as data addresses, which a self-contained page can hold."""

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#1f5f9e", "#d9711c", "#b4bac1"
_STYLE: dict[Any, Any] = {
    # Names are text, even between dollar signs, and the browser supplies their glyphs.
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "autocast",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def embed_figure(draw: Callable[[Figure, Any], None], subject: Any) -> str:
    """`draw(figure, subject)` gets a figure as wide as the page, which it may resize."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure(figsize=(10, 3.4)), io.BytesIO()
        figure.subplots_adjust(left=0.07, right=0.98, bottom=0.14, top=0.91)
        draw(figure, subject)
        figure.savefig(file, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(file.getvalue()).decode()}"

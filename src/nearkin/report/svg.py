"""Matplotlib figures as inline SVG whose text stays text, for the browser's fonts to draw."""

import io
import re
import warnings
from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

INK, MUTED, ACCENT = "#1c2530", "#5d6b7a", "#1f66b0"

Arguments = ParamSpec("Arguments")

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,  # Labels are users' text, in which $ is a dollar.
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": "#b8c2cc",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e9edf1",
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.minor.size": 0,
    "legend.frameon": False,
}


def chart(
    height: float = 3.1,
) -> Callable[[Callable[Concatenate[Axes, Arguments], None]], Callable[Arguments, Markup]]:
    """Turn a function that draws on axes into one that returns an `<svg>` element.

    A chart is as wide as a phone, so its text is never scaled down far.
    """

    def decorate(draw: Callable[Concatenate[Axes, Arguments], None]) -> Callable[Arguments, Markup]:
        @wraps(draw)
        def render(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Markup:
            text = io.StringIO()
            with mpl.rc_context(), warnings.catch_warnings():
                mpl.rcdefaults()  # The user's own Matplotlib settings must not reach the page.
                mpl.rcParams.update({**_STYLE, "svg.hashsalt": draw.__name__})
                # Matplotlib's font only measures the text, so its gaps do not show.
                warnings.filterwarnings("ignore", "Glyph .* missing from font")
                figure = Figure(figsize=(4.2, height), layout="constrained")
                draw(figure.add_subplot(), *args, **kwargs)
                blank = dict.fromkeys(["Date", "Creator", "Format", "Type"])
                figure.savefig(text, format="svg", metadata=blank, transparent=True, dpi=150)
            return _inline(text.getvalue())

        return render

    return decorate


def _inline(document: str) -> Markup:
    """Drop what only a file needs, and the group ids, which would repeat from chart to chart."""
    svg = document[document.index("<svg") :]
    box = re.findall(r'viewBox="[^"]*"', svg)[0]
    svg = f'<svg {box} aria-hidden="true"' + svg[svg.index(">") :]
    return Markup(re.sub(r'<g id="[^"]*"', "<g", svg))

"""Figures in the house style: each is a file under `figures/` and an image inside the page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from ogive.files import whole_file
from ogive.results.storage import SIGNATURE
from ogive.text import printable

WIDTH = 9.0  # inches: the page's column
_PAPER_WIDTH = 6.5  # a journal's text width, so that the type is not shrunk
# Okabe and Ito's colours, which colour-blind readers can tell apart, and four more.
COLORS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"),
    *("#332288", "#999933", "#882255", "#44aa99"),
)
MARKERS = "osD^vP<>X*h"
INK, GREY, RED = "#1f2933", "#9aa5b1", "#b42318"
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # an item may be called $x$
    "text.usetex": False,
    "svg.fonttype": "none",  # the browser sets the text, in any script
    "pdf.fonttype": 42,  # TrueType: many journals refuse Type 3
    "svg.hashsalt": "ogive",
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "text.color": INK,
    "axes.prop_cycle": cycler(color=COLORS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 9,
    "axes.labelcolor": INK,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
    "savefig.dpi": 130,  # of the parts drawn with rasterized=True
}


@dataclass(frozen=True)
class Figures:
    folder: Path
    pdf: bool = False

    def add(self, name: str, figure: Figure, description: str) -> Markup:
        """Save `figures/NAME.svg`, and return the `<img>` that embeds it."""
        figure.savefig(image := io.BytesIO(), format="svg", metadata={"Date": None})
        if self.pdf:
            self.add_pdf(name, figure)
        return self.add_svg(name, image.getvalue(), description)

    def add_each[Result](
        self, plots: Mapping[str, tuple[Callable[[Result], Figure | None], str]], result: Result
    ) -> dict[str, Markup | None]:
        """`plots` has each name's drawing function and description. One that does not apply to
        this result gives None."""
        return {
            name: self.add(name, figure, description) if (figure := draw(result)) else None
            for name, (draw, description) in plots.items()
        }

    def add_pdf(self, name: str, figure: Figure) -> None:
        """`figures/NAME.pdf`, with nothing rasterised."""
        for artist in figure.findobj(lambda artist: artist.get_rasterized()):
            artist.set_rasterized(False)
        figure.set_figwidth(min(figure.get_figwidth(), _PAPER_WIDTH))
        with whole_file(self.folder / "figures" / f"{name}.pdf") as draft:
            figure.savefig(
                draft, format="pdf", metadata={"CreationDate": None, "Creator": SIGNATURE}
            )

    def add_svg(self, name: str, image: bytes, description: str) -> Markup:
        with whole_file(self.folder / "figures" / f"{name}.svg") as draft:
            draft.write_bytes(image + f"\n<!-- {SIGNATURE} -->\n".encode())
        encoded = base64.b64encode(image).decode()
        return Markup('<img src="data:image/svg+xml;base64,{}" alt="{}">').format(
            encoded, description
        )


@contextmanager
def drawing(folder: Path, pdf: bool = False) -> Iterator[Figures]:
    """Make and add all figures inside this block, so that they get the style."""
    with house_style():
        yield Figures(folder, pdf)


@contextmanager
def house_style() -> Iterator[None]:
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # only used for layout
        # These are raised by ArviZ's own calls, so a user can do nothing about them.
        warnings.filterwarnings("ignore", category=FutureWarning, module="arviz_")
        yield


def new_figure(height: float, width: float = WIDTH, layout: Any = "constrained") -> Figure:
    """A figure that pyplot does not know of, so it needs no display and no closing."""
    return Figure(figsize=(width, height), layout=layout)


def colors_of(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(COLORS), strict=False))


def label(name: object, most: int = 24) -> str:
    """A user's name for something, on one line and short enough for an axis."""
    text = printable(" ".join(str(name).split()))
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"


def log_axis(axes: Any, which: str = "x", dense_to: float = 300) -> None:
    """A logarithmic axis with plain numbers; the usual labels need mathtext, which is off.
    It marks 2 and 5 too if its ends are within the ratio `dense_to`."""
    from matplotlib import ticker

    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(ticker.LogLocator(subs=(1,) if high > dense_to * low else (1, 2, 5)))
    axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))
    axis.set_minor_locator(ticker.NullLocator())


def category_colors(top: int) -> dict[int, str]:
    """For the scores that get a curve: a right answer's alone, or all from dark to light."""
    if top == 1:
        return {1: COLORS[0]}
    scale = mpl.colormaps["plasma"]
    return {k: mpl.colors.to_hex(scale(0.85 * k / top)) for k in range(top + 1)}

"""Figures drawn as images for the page."""

import base64
import io
import re
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

from steelyard.render.figures import Figure
from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes

_PIXELS_PER_INCH = 96
# In points. A figure whose text a phone would shrink below this is drawn again for phones.
_SMALLEST_TEXT = 5.9
_NEEDLESS_DIGITS = re.compile(rb"(?<=\.\d\d)\d+|\n")
_FONT_SIZE = re.compile(rb"<text [^>]*?([\d.]+)px")
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "steelyard",
    "font.sans-serif": ["DejaVu Sans"],
    # In inches. A browser may draw small text a little wider than Matplotlib measured it.
    "figure.constrained_layout.w_pad": 0.1,
}


class Image(NamedTuple):
    source: str
    width: int
    height: int


@dataclass(frozen=True)
class Picture:
    figure: Figure
    image: Image
    on_phone: Image | None
    # Where the slider's marker goes, if the plot shows it.
    track: dict[str, Any] | None

    @property
    def wide(self) -> bool:
        return self.figure.size[0] > 1.3 * canvas.SIZE[0]


def picture(figure: Figure) -> Picture:
    ax, svg = _drawn(figure, figure.size)
    if figure.track:
        return Picture(figure, _image(ax, svg), None, figure.track(ax))
    smallest = min(map(float, _FONT_SIZE.findall(svg)))
    on_phone = None
    if smallest * canvas.PHONE_WIDTH / figure.size[0] < _SMALLEST_TEXT:
        size = canvas.PHONE_WIDTH, figure.size[1]
        on_phone = _image(*_drawn(figure, size, canvas.PHONE))
    return Picture(figure, _image(ax, svg), on_phone, None)


def _drawn(figure: Figure, size: canvas.Size, gid: str | None = None) -> tuple[Axes, bytes]:
    from matplotlib import style
    from matplotlib.figure import Figure as Sheet

    svg = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that Matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        ax = (sheet := Sheet(size, layout="constrained", gid=gid)).add_subplot()
        figure.draw(ax)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        sheet.savefig(svg, format="svg", dpi=130, metadata=no_metadata)
    return ax, svg.getvalue()


def _image(ax: Axes, svg: bytes) -> Image:
    # Cutting the coordinates of paths to a hundredth of a point saves a third of their size.
    svg = re.sub(rb'<path d="[^"]*', lambda path: _NEEDLESS_DIGITS.sub(b"", path[0]), svg)
    width, height = (round(side * _PIXELS_PER_INCH) for side in canvas.inches(ax))
    return Image(f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}", width, height)

"""What every plot shares: its axes, its colours, users' text and the legend."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple

from steelyard.support.display import literal, percent
from steelyard.support.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Size = tuple[float, float]

SIZE: Size = 5.4, 4.6
INK = "#333333"
GUIDE: dict[str, Any] = {"color": "#777777", "linestyle": (0, (2, 2)), "linewidth": 1, "zorder": 1}
MARKERS = "o", "s", "D", "^", "v"
DASHES = "-", "--", "-.", ":"
# Okabe and Ito's palette for colour-blind readers, without its pale yellow.
COLORS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
_LONGEST_NAME = 28
_LEGEND_CHARACTERS = 54


class Look(NamedTuple):
    color: str
    dashes: str
    marker: str


def look(index: int) -> Look:
    """Models differ in more than colour, so that a grey print tells them apart."""
    return Look(
        COLORS[index % len(COLORS)], DASHES[index % len(DASHES)], MARKERS[index % len(MARKERS)]
    )


def check_installed(purpose: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(
            f"{purpose} needs {' and '.join(missing)}. Install the plot extra: "
            "pip install 'steelyard[plot]'"
        )


def axes(ax: "Axes | None", size: Size = SIZE) -> "Axes":
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def shown(name: object) -> str:
    """A user's text, shortened, as Matplotlib must be given it to draw it literally."""
    text, half = literal(name), _LONGEST_NAME // 2
    if len(text) > _LONGEST_NAME:
        text = f"{text[:half]}…{text[1 - half :]}"
    # A legend leaves out any label that starts with an underscore.
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")


def as_percent(share: float, _position: object = None) -> str:
    return percent(round(share, 12))


def finish(ax: "Axes", xlabel: str, ylabel: str, grid: Any = "both") -> "Axes":
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color="#888888", alpha=0.2, linewidth=0.6)
    _add_legend(ax)
    return ax


def _two_columns_fit(labels: list[str]) -> bool:
    half = (len(labels) + 1) // 2
    widths = (max(map(len, column), default=0) for column in (labels[:half], labels[half:]))
    return sum(widths) <= _LEGEND_CHARACTERS


def _add_legend(ax: "Axes") -> None:
    from matplotlib.transforms import offset_copy

    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if not entries:
        return
    place: dict[str, Any] = {}
    figure: Any = ax.figure
    # Only a layout engine makes room below the axes, where a legend hides no data.
    if figure.figure.get_layout_engine() is not None:
        place = {
            # Flush right, a wide legend runs under the names on the left and not off the edge.
            "loc": "upper right",
            "bbox_to_anchor": (1, 0),
            "borderaxespad": 0,
            "bbox_transform": offset_copy(ax.transAxes, figure.figure, y=-38, units="points"),
            "ncols": 2 if _two_columns_fit(list(entries)) else 1,
            "frameon": False,
        }
    ax.legend(entries.values(), entries, fontsize=9, columnspacing=1.2, **place)

"""What every plot shares: its axes, its colours, users' text and the legend."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from steelyard.render.plots.names import short_names
from steelyard.support.display import percent
from steelyard.support.errors import InputError

# Matplotlib is an extra and slow to import, so annotations take its type from here.
if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any

Size = tuple[float, float]
T = TypeVar("T")

SIZE: Size = 5.4, 4.6
# In inches, on a screen of 360 pixels.
PHONE_WIDTH = 3.55
# The gid of a figure that the page draws again for phones.
PHONE = "phone"
INK = "#333333"
GUIDE: dict[str, Any] = {"color": "#777777", "linestyle": (0, (2, 2)), "linewidth": 1, "zorder": 1}
MARKERS = "o", "s", "D", "^", "v"
DASHES = "-", "--", "-.", ":"
# Okabe and Ito's palette for colour-blind readers, without its pale yellow.
COLORS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"
# Of the text in legends and beside axes, on average.
CHARACTERS_PER_INCH = 14
_MOST_LEGEND_LINES = 4
_MOST_TICK_STEPS = 8


class Look(NamedTuple):
    color: str
    dashes: str
    marker: str

    def line(self, with_markers: bool = False) -> dict[str, Any]:
        """As the keywords of `ax.plot`."""
        marker = self.marker if with_markers else None
        return {"color": self.color, "linestyle": self.dashes, "marker": marker}


def look(index: int) -> Look:
    """Models differ in more than colour, so that a grey print tells them apart."""
    return Look(
        COLORS[index % len(COLORS)], DASHES[index % len(DASHES)], MARKERS[index % len(MARKERS)]
    )


def looks(order: Iterable[Any], models: Iterable[Any]) -> dict[Any, Look]:
    """Plots that share an `order` give a model the same look, whichever models they draw."""
    return {model: look(index) for index, model in enumerate(dict.fromkeys([*order, *models]))}


def series(by_model: Mapping[str, T], order: Iterable[str] = ()) -> Iterator[tuple[str, Look, T]]:
    """Each model's name for the legend, its look, and what is drawn of it."""
    of_model = looks(order, by_model)
    for name, (model, drawn) in zip(short_names(by_model), by_model.items(), strict=True):
        yield name, of_model[model], drawn


def band(ax: Axes, x: Any, low: Any, high: Any, color: str = INK, label: str = "") -> None:
    ax.fill_between(x, low, high, color=color, alpha=0.18, linewidth=0, label=label)


def check_installed(purpose: str, *modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise InputError(
            f"{purpose} needs {' and '.join(missing)}. Install the plot extra: "
            "pip install 'steelyard[plot]'"
        )


def axes(ax: "Axes | None", size: Size = SIZE) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def inches(ax: Axes) -> Size:
    """The width and height of the whole figure."""
    figure: Any = ax.figure
    width, height = figure.figure.get_size_inches()
    return float(width), float(height)


def on_phone(ax: Axes) -> bool:
    return ax.figure.get_gid() == PHONE


def as_percent(share: float, _position: object = None) -> str:
    return percent(round(share, 12))


def in_percent(ax: Axes) -> None:
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(as_percent)


def finish(ax: Axes, xlabel: str, ylabel: str, grid: Any = "both") -> Axes:
    ax.set(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid, color="#888888", alpha=0.2, linewidth=0.6)
    _space_numbers(ax)
    _add_legend(ax)
    return ax


def _characters_across(ax: Axes) -> int:
    return int(CHARACTERS_PER_INCH * inches(ax)[0] * ax.get_position().width)


def _space_numbers(ax: Axes) -> None:
    """Write large numbers in full, and thin out the x ticks until their labels are clear."""
    from matplotlib.ticker import MaxNLocator, ScalarFormatter

    for axis in (ax.xaxis, ax.yaxis):
        size = max(map(abs, axis.get_view_interval()))
        if isinstance(axis.get_major_formatter(), ScalarFormatter) and 1e4 <= size < 1e9:
            axis.set_major_formatter("{x:,.12g}")
    locator = ax.xaxis.get_major_locator()
    if not isinstance(locator, MaxNLocator):
        return
    names = (line for label in ax.get_yticklabels() for line in label.get_text().split("\n"))
    room = _characters_across(ax) - max(map(len, names), default=0)
    span = abs(ax.get_xlim()[1] - ax.get_xlim()[0])
    for steps in range(_MOST_TICK_STEPS, 0, -1):
        locator.set_params(nbins=steps)
        ticks = list(locator())
        longest = max(map(len, ax.xaxis.get_major_formatter().format_ticks(ticks)))
        # Digits are wider than the average character, and a gap must be left between labels.
        if len(ticks) < 2 or room * abs(ticks[1] - ticks[0]) / span >= 1.25 * longest + 2:
            return


def _two_columns_fit(labels: list[str], room: int) -> bool:
    half = (len(labels) + 1) // 2
    widths = (max(map(len, column), default=0) for column in (labels[:half], labels[half:]))
    return sum(widths) + 6 <= room


def _wrapped(label: str, room: int) -> str:
    lines = textwrap.wrap(label, room, max_lines=_MOST_LEGEND_LINES, placeholder="…")
    # A dollar sign must stay with the backslash that keeps it from starting a formula.
    return "\n".join(lines).replace("\\\n$", "\n\\$")


def _add_legend(ax: Axes) -> None:
    from matplotlib.transforms import offset_copy

    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    if not entries:
        return
    place: dict[str, Any] = {}
    room = max(_characters_across(ax), 30)
    figure: Any = ax.figure
    # Only a layout engine makes room below the axes, where a legend hides no data.
    if figure.figure.get_layout_engine() is not None:
        place = {
            # Flush right, a wide legend runs under the names on the left and not off the edge.
            "loc": "upper right",
            "bbox_to_anchor": (1, 0),
            "borderaxespad": 0,
            "bbox_transform": offset_copy(ax.transAxes, figure.figure, y=-38, units="points"),
            "ncols": 2 if _two_columns_fit(list(entries), room) else 1,
            "frameon": False,
        }
    texts = [_wrapped(label, room) for label in entries]
    ax.legend(entries.values(), texts, fontsize=9, columnspacing=1.2, **place)

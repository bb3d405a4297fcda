"""A metric in each period, with its band and any change."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from steelyard.content.rows import ChangePoint, Result
from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.support.display import percent

SIZE: canvas.Size = canvas.SIZE[0], 3.9
_MOST_MARKERS = 30


def _places(times: Sequence[Any]) -> Any:
    return np.array(times, "datetime64[s]" if isinstance(times[0], str) else np.float64)


def over_time(
    ax: Axes,
    label: str,
    series: Mapping[str, Sequence[Result]],
    changes: Sequence[ChangePoint],
    level: float,
) -> Axes:
    from matplotlib import dates

    for name, look, results in canvas.series(series):
        times = _places([result.group for result in results])
        value, low, high = np.array([(r.value, r.low, r.high) for r in results], np.float64).T
        # A value between two undefined ones has no line.
        is_sparse = len(times) <= _MOST_MARKERS or np.isnan(value).any()
        ax.plot(times, value, **look.line(is_sparse), ms=3, lw=1.3, label=name)
        canvas.band(ax, times, low, high, look.color)
        for change in (change for change in changes if change.key.model == results[0].model):
            (time,) = _places([change.key.group])
            levels = np.repeat([change.before, change.after], 2)
            steps = np.array([times[0], time, time, times[-1]])
            ax.plot(steps, levels, color=canvas.INK, lw=1.1, label="before and after a change")
    canvas.band(ax, [], [], [], label=f"{percent(level)} interval")
    if times.dtype.kind == "M":
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    unit = str(results[0].key.breakdown)
    return canvas.finish(ax, "Time" if unit == "period" else unit.capitalize(), label)

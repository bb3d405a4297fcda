"""Predictions against the truth, and errors against predictions."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from steelyard.render.plots import canvas
from steelyard.render.plots.canvas import Axes
from steelyard.render.plots.names import short_names
from steelyard.summaries.regression import RegressionRows
from steelyard.support.arrays import Floats

MOST_DOTS = 2000
_CELLS = 60
_MOST_TREND_BINS = 15
_CONTOUR_SHARES = 0.5, 0.9


class _Cloud(NamedTuple):
    model: str
    x: Floats
    y: Floats
    weights: Floats | None
    prediction: Floats


def _clouds(samples: Mapping[str, RegressionRows], output: int, errors: bool) -> Iterator[_Cloud]:
    for model, sample in zip(short_names(samples), samples.values(), strict=True):
        rows: Any = slice(None) if sample.weights is None else sample.weights > 0
        truth, guess = (
            sample.columns[name][rows, output].astype(np.float64, copy=False)
            for name in ("truth", "guess")
        )
        x, y = (guess, guess - truth) if errors else (truth, guess)
        yield _Cloud(model, x, y, None if sample.weights is None else sample.weights[rows], guess)


def outputs(samples: Mapping[str, RegressionRows]) -> int:
    return int(next(iter(samples.values())).columns["truth"].shape[1])


def _span(*columns: Any) -> tuple[float, float]:
    low, high = min(map(np.min, columns)), max(map(np.max, columns))
    margin = 0.04 * (high - low if high - low > 1e-12 * abs(high) else abs(high) or 1)
    return low - margin, high + margin


def _trend(cloud: _Cloud) -> list[Floats]:
    """Mean x and y among like predictions. Bins of the truth would tilt even a perfect model."""
    bins = min(_MOST_TREND_BINS, int(len(cloud.x) ** (1 / 3)))
    edges = np.quantile(cloud.prediction, np.linspace(0, 1, bins + 1))[1:-1]
    bin_of_row = np.searchsorted(edges, cloud.prediction)
    weights = 1 if cloud.weights is None else cloud.weights
    sizes = np.bincount(bin_of_row, cloud.weights)
    return [np.bincount(bin_of_row, v * weights)[sizes > 0] / sizes[sizes > 0] for v in cloud[1:3]]


def _draw_density(ax: Axes, cloud: _Cloud, limits: Any, color: str, alone: bool) -> None:
    counts, across, up = np.histogram2d(cloud.x, cloud.y, _CELLS, limits, weights=cloud.weights)
    if alone:
        from matplotlib.colors import LinearSegmentedColormap

        shades = LinearSegmentedColormap.from_list("density", ["#e2e2e2", color])
        filled = np.where(counts > 0, counts, np.nan).T
        mesh = ax.pcolormesh(across, up, filled, cmap=shades, norm="log", rasterized=True)
        label = "Rows" if cloud.weights is None else "Weight"
        ax.figure.colorbar(mesh, ax=ax, label=label, format="{x:,g}").minorticks_off()
        return
    from scipy.ndimage import gaussian_filter

    # Filled cells would hide each other, so each model gets outlines.
    smooth = gaussian_filter(counts, 1)
    densest = np.sort(smooth.ravel())[::-1]
    levels = densest[np.searchsorted(np.cumsum(densest) / densest.sum(), _CONTOUR_SHARES)]
    centres = [(edge[1:] + edge[:-1]) / 2 for edge in (across, up)]
    ax.contour(*centres, smooth.T, np.unique(levels) * (1 - 1e-9), colors=color, linewidths=0.9)
    ax.plot([], [], color=canvas.INK, linewidth=0.9, label="densest 50% and 90% of rows")


def _draw(ax: Axes, clouds: list[_Cloud], limits: Any, only: int | None) -> None:
    alone = len(clouds) == 1 or only is not None
    for index, cloud in enumerate(clouds) if only is None else [(only, clouds[only])]:
        color, _, marker = canvas.look(index)
        if len(cloud.x) > MOST_DOTS:
            _draw_density(ax, cloud, limits, color, alone)
        else:
            sizes = 1 if cloud.weights is None else np.sqrt(cloud.weights / cloud.weights.mean())
            style: dict[str, Any] = {"color": color, "marker": marker, "linewidths": 0}
            alpha = 0.8 if len(cloud.x) < 50 else 0.35
            ax.scatter(cloud.x, cloud.y, 16 * sizes, alpha=alpha, rasterized=True, **style)
        x, y = _trend(cloud)
        label = "mean of like predictions" if alone else f"{cloud.model}: mean"
        if len(x) > 1 or not alone:
            line = canvas.INK if alone else color
            ax.plot(x, y, color=line, marker=marker, ms=5, mec="white", zorder=3, label=label)
    ax.set(xlim=limits[0], ylim=limits[1])


def _which(samples: Mapping[str, RegressionRows], output: int) -> str:
    return f", output {output}" if outputs(samples) > 1 else ""


def predicted_vs_true(
    ax: Axes, samples: Mapping[str, RegressionRows], output: int, only: int | None = None
) -> Axes:
    """With `only`, the model at that position is drawn alone, on the scale of them all."""
    clouds = list(_clouds(samples, output, errors=False))
    span = _span(clouds[0].x, *(cloud.y for cloud in clouds))
    _draw(ax, clouds, (span, span), only)
    ax.plot(span, span, **canvas.GUIDE, label="prediction = truth")
    which = _which(samples, output)
    return canvas.finish(ax, f"Truth{which}", f"Prediction{which}")


def residuals(
    ax: Axes, samples: Mapping[str, RegressionRows], output: int, only: int | None = None
) -> Axes:
    clouds = list(_clouds(samples, output, errors=True))
    limits = _span(*(cloud.x for cloud in clouds)), _span(0, *(cloud.y for cloud in clouds))
    _draw(ax, clouds, limits, only)
    ax.axhline(0, **canvas.GUIDE, label="no error")
    return canvas.finish(ax, f"Prediction{_which(samples, output)}", "Error (prediction − truth)")

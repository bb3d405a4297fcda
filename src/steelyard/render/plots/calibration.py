"""The reliability diagram."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from steelyard.inference.estimation import Estimator
from steelyard.metrics.declaration import Metric
from steelyard.metrics.formula import Share
from steelyard.metrics.probabilities import N_BINS, PROBABILITIES, calibration_curve
from steelyard.render.plots import canvas
from steelyard.summaries.probabilities import ProbabilitySample, ProbabilitySums
from steelyard.support.display import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _observed(sums: ProbabilitySums, *, n_bins: int) -> Share:
    return Share(sums._sum("bin_observed", n_bins), sums._sum("bin_weight", n_bins))


# As a metric with a value for each bin, it gets the intervals that any share of rows would.
_BY_BIN = replace(PROBABILITIES, support=lambda m, sums: m.formula(sums).whole)
_OBSERVED = Metric("observed", "observed rate", _BY_BIN, _observed, (0, 1), "higher")


def calibration(
    ax: "Axes",
    samples: Mapping[str, ProbabilitySample],
    estimator: Estimator,
    n_bins: int = N_BINS,
) -> "Axes":
    for index, (model, sample) in enumerate(samples.items()):
        curve = calibration_curve(sample.summary, n_bins=n_bins)
        (readings,) = estimator.read_each(sample, [_OBSERVED.under(n_bins=n_bins)])
        ends = np.array([(r.estimate.low, r.estimate.high) for r in readings if r.n > 0])
        color, dashes, marker = canvas.look(index)
        ax.vlines(curve.predicted, ends[:, 0], ends[:, 1], color=color, alpha=0.55, linewidth=2)
        style: dict[str, Any] = {"color": color, "linestyle": dashes, "marker": marker}
        ax.plot(curve.predicted, curve.observed, lw=1, ms=5, label=canvas.shown(model), **style)
    ax.plot([0, 1], [0, 1], **canvas.GUIDE, label="perfect calibration")
    label = f"{percent(estimator.settings.level)} interval"
    ax.plot([], [], "|", color=canvas.INK, alpha=0.55, ms=10, mew=2, label=label)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(canvas.as_percent)
    if any(sample.columns["stated"].ndim == 2 for sample in samples.values()):
        return canvas.finish(ax, "Stated probability of the likeliest class", "Share that is right")
    return canvas.finish(ax, "Stated probability", "Share that is positive")

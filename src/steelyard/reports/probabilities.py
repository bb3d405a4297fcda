"""The part of a report about predicted probabilities."""

import math
from collections.abc import Sequence

import numpy as np

from steelyard.metrics.declaration import measure
from steelyard.metrics.probabilities import (
    N_BINS,
    brier_score,
    cross_entropy,
    expected_calibration_error,
    perplexity,
    top_k_accuracy,
)
from steelyard.render.content import Section
from steelyard.reports.draft import Draft, Line, Samples, counted
from steelyard.results import Infinite, Result
from steelyard.summaries.sums import TermSample
from steelyard.support.display import percent, plural

UNITS = {None: "nats", math.e: "nats", 2: "bits", 10: "hartleys"}
_MISCALIBRATED = 0.02


def add(
    draft: Draft,
    samples: Samples,
    base: float | None,
    ranks: Sequence[int] = (),
    more: Sequence[tuple[str, Result]] = (),
    note: str = "",
) -> None:
    """Add the table, with `more` results at its end."""
    unit = UNITS.get(base, f"base {base}")
    loss = Line(measure(cross_entropy, base=base), {"unit": unit}, f"cross-entropy ({unit})")
    brier = Line(measure(brier_score))
    calibration = Line(measure(expected_calibration_error), {"n_bins": N_BINS})
    top = [Line(measure(top_k_accuracy, k=k), {"k": k}, f"top-{k} accuracy") for k in ranks]
    results = draft.measured(samples, [loss, Line(measure(perplexity)), brier, calibration, *top])
    for _, result in results:
        if result.metric == "expected_calibration_error" and (result.low or 0) > _MISCALIBRATED:
            message = f"stated probabilities are off by {percent(result.value)} on average."
            draft.find("miscalibrated", result.model, message)
    results += impossible_rows(draft, samples, results[: len(samples)], "row")
    draft.blocks.append(Section("Probabilities", [*results, *more], note))
    draft.compare(samples, [loss, brier])
    draft.keep_rows("probabilities", samples)
    draft.settings["unit"] = unit
    two_classes = next(iter(samples.values())).summary._frequencies.shape[-1] == 2
    brier_form = (
        "the mean of (p − y)², from 0 to 1" if two_classes else "summed over classes, from 0 to 2"
    )
    draft.conventions.append(
        f"Cross-entropy is the unclipped mean in {unit}, the Brier score is {brier_form}, and "
        f"calibration uses {N_BINS} equal bins; their baseline predicts the class frequencies."
    )


def _count_impossible(sample: TermSample) -> int:
    return int(np.count_nonzero(sample.row_totals(("impossible",))))


def impossible_rows(
    draft: Draft, samples: Samples, losses: Sequence[tuple[str, Result]], noun: str
) -> list[tuple[str, Result]]:
    """Count and explain the rows behind each infinite loss."""
    counts = []
    for (model, sample), (label, loss) in zip(samples.items(), losses, strict=True):
        if isinstance(loss.value, Infinite):
            rows = sample.add_up(_count_impossible) if sample.weighted else loss.value.rows
            counts.append((f"{noun}s at probability 0", counted(model, "impossible_rows", rows)))
            message = (
                f"{label} is infinite because the truth has probability 0 in {plural(rows, noun)}."
            )
            draft.find("infinite-cross-entropy", model, message)
    return counts

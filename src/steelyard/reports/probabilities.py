"""The part of a report about predicted probabilities."""

import math
from collections.abc import Sequence

import numpy as np

from steelyard.metrics.declaration import named
from steelyard.metrics.probabilities import N_BINS
from steelyard.render.content import Section
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Labelled, Line, Samples, counted, lines_of
from steelyard.results import Infinite
from steelyard.support.display import percent, plural

UNITS = {None: "nats", math.e: "nats", 2: "bits", 10: "hartleys"}
_MISCALIBRATED = 0.02


def add(
    draft: Draft,
    samples: Samples,
    base: float | None,
    ranks: Sequence[int] = (),
    more: Labelled | None = None,
    note: str = "",
) -> dict[str, Line]:
    """Add the table, with `more` results at its end. Give the lines that groups may show."""
    unit = UNITS.get(base, f"base {base}")
    loss = Line(
        named("cross_entropy", base=base), samples, {"unit": unit}, f"cross-entropy ({unit})"
    )
    perplexity, brier = lines_of(["perplexity", "brier_score"], samples)
    calibration = Line(named("expected_calibration_error"), samples, {"n_bins": N_BINS})
    top = [
        Line(named("top_k_accuracy", k=k), samples, {"k": k}, f"top-{k} accuracy") for k in ranks
    ]
    lines = [loss, perplexity, brier, calibration, *top]
    draft.estimate(lines, compared=[loss, brier])
    results = draft.results(lines)
    # Each model is a chance of a false alarm, so they share the risk.
    errors = draft.estimates[calibration]
    least = errors.spread.bounds(draft.inference.tail / len(samples))[0]
    for index in np.flatnonzero(least[:, 0] > _MISCALIBRATED).tolist():
        message = f"stated probabilities are off by {percent(errors.values[index, 0])} on average."
        draft.find("miscalibrated", list(samples)[index], message)
    results += impossible_rows(draft, loss, "row")
    draft.blocks.append(Section("Probabilities", [*results, *(more or ())], note))
    draft.compare([loss, brier])
    if draft.source.in_memory:
        draft.evidence["probabilities"] = samples
    draft.settings["unit"] = unit
    two_classes = len(next(iter(samples.values())).classes) == 2
    brier_form = (
        "the mean of (p − y)², from 0 to 1" if two_classes else "summed over classes, from 0 to 2"
    )
    draft.conventions.append(
        f"Cross-entropy is the unclipped mean in {unit}, the Brier score is {brier_form}, and "
        f"calibration uses {N_BINS} equal bins; their baseline predicts the class frequencies."
    )
    return {"loss": loss, "calibration": calibration}


def impossible_rows(draft: Draft, loss: Line, noun: str) -> Labelled:
    """Count and explain the rows behind each infinite loss."""
    counts = []
    for (model, sample), value in zip(
        loss.samples.items(), draft.estimates[loss].values[:, 0], strict=True
    ):
        if isinstance(value, Infinite):
            rows = sample.total(("impossible",), power=0)[0]
            counts.append((f"{noun}s at probability 0", counted(model, "impossible_rows", rows)))
            cause = f"the truth has probability 0 in {plural(rows, noun)}"
            message = f"{loss.label} is infinite because {cause}."
            draft.find("infinite-cross-entropy", model, message)
    return counts

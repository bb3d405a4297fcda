"""The figures of a detection report that change with the prevalence, at the user's base rate."""

from collections.abc import Sequence
from dataclasses import replace

from steelyard.analysis.data import Samples
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.plan import Part, Section
from steelyard.metrics.lookup import named
from steelyard.support.display import exact_percent, percent
from steelyard.tasks.parts.points import ReportedPoint

_OF_PROBABILITIES = "cross_entropy", "brier_score", "expected_calibration_error"
_AT_A_THRESHOLD = "negative_predictive_value", "f1", "mcc", "accuracy"


def base_rate_part(
    base_rate: float, scores: Samples, stated: Samples, points: Sequence[ReportedPoint]
) -> Part:
    read = {"average_precision": scores}
    read |= dict.fromkeys(_OF_PROBABILITIES, stated) if stated else {}
    every = [Estimand(named(name).but(base_rate=base_rate), rows) for name, rows in read.items()]
    for name in _AT_A_THRESHOLD:
        every += [p.estimand(named(name).but(base_rate=base_rate)) for p in points if p.estimands]
    where = f"a base rate of {exact_percent(base_rate)}"
    carried = [
        replace(
            estimand,
            name=f"{estimand.key.metric}_at_base_rate",
            at={**estimand.at, "base_rate": base_rate},
            title=estimand.long_label,
            long_title=f"{estimand.long_label} ({where})",
        )
        for estimand in every
    ]
    note = (
        f"Figures at a base rate of {percent(base_rate)} assume that recall and the false positive "
        "rate carry over to it."
    )
    return Part(sections=[Section(f"At {where}", carried)], method_notes=[note])

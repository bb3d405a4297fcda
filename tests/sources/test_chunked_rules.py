"""Operating points, amounts and clinical metrics on rows in chunks."""

import numpy as np
import pytest
from scipy.special import expit

import steelyard as sy

pytestmark = pytest.mark.slow


ROWS = 20_000
RNG = np.random.default_rng(0)
TRUTH = RNG.random(ROWS) < 0.4
RISKS = {"a": expit(RNG.normal(1.5 * TRUTH) - 1), "b": expit(RNG.normal(TRUTH).round(1))}
OPTIONS = {
    "max_alerts": [300, 0.4],
    "min_recall": 0.95,
    "cost_fp": 1,
    "cost_fn": 3,
    "threshold": {"a": 0.4, "b": 0.6},
    "amounts": RNG.lognormal(3, 1, ROWS),
    "probabilities": True,
    "reps": 20,
}


@pytest.mark.parametrize("validated", [False, True])
def test_merged_steps_give_the_values_and_nearly_the_bounds(splitter, validated):
    # In so little memory, neighbouring steps of the ranking are merged.
    split = splitter([700, 9000], ROWS, 2_000_000)
    reports = []
    for form in (split, lambda values: values):
        validation = (form(TRUTH[::-1]), form({k: v[::-1] * 0.98 for k, v in RISKS.items()}))
        options = {**form(OPTIONS), "validation": validation if validated else None}
        reports.append(sy.detection_report(form(TRUTH), form(RISKS), **options).to_dict())
    for actual, expected in zip(*(report["results"] for report in reports), strict=True):
        assert (actual["metric"], actual["at"]) == (expected["metric"], expected["at"])
        assert actual["value"] == pytest.approx(expected["value"], rel=1e-10)
        if "bootstrap" not in (expected["method"] or "") and isinstance(expected["high"], float):
            width = expected["high"] - expected["low"]
            assert actual["low"] == pytest.approx(expected["low"], abs=0.02 * width)

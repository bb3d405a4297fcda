"""Findings on a headline metric whose best value lies inside its range."""

import numpy as np
from report_lookup import said
from scipy.special import expit

import steelyard as sy

RNG = np.random.default_rng(0)
LOGITS = RNG.normal(0, 1.5, 6000)
TRUTH = RNG.random(6000) < expit(LOGITS)


def report(risks, **options):
    return sy.detection_report(TRUTH, risks, metrics="calibration_slope", reps=50, **options)


def test_the_nearer_model_is_named():
    for stretch in (2, 0.5):
        made = report({"off": expit(stretch * LOGITS), "right": expit(LOGITS)})
        assert said(made, "better-model").startswith("right beats off on calibration slope")


def test_slopes_on_either_side_have_no_winner():
    made = report({"a": expit(LOGITS / 0.7), "b": expit(LOGITS / 1.3)})
    assert "cannot tell if a or b is nearer to 1" in said(made, "cannot-tell")

"""What `time=` adds to a report of 10^6 rows, and what the look at the order of rows costs."""

from functools import partial
from unittest import mock

import numpy as np
from speed import labelled, measured, scored, show, timed

import steelyard as sy

ROWS = 10**6
PLAIN = "the report without it"


def reports():
    (truth, a), (_, b) = scored(ROWS, 0.1), scored(ROWS, 0.1, seed=1)
    return {
        "`detection_report`": partial(sy.detection_report, truth, a),
        "`detection_report`, two models": partial(sy.detection_report, truth, {"a": a, "b": b}),
        "`classification_report`": partial(sy.classification_report, *labelled(ROWS, 10)),
        "`regression_report`": partial(sy.regression_report, *measured(ROWS)),
    }


def main():
    seconds = np.sort(np.random.default_rng(0).integers(364 * 86_400, size=ROWS))
    time = np.datetime64("2024-01-01", "s") + seconds
    for name, work in reports().items():
        plain = timed(work)[0]
        in_time, report = timed(partial(work, time=time))
        assert report.to_dict()["settings"]["periods"] == 52
        show(f"{name}, with `time=` over 52 weeks", in_time / plain, PLAIN, most=1.3)
        with mock.patch("steelyard.analysis.periods.variance_inflation", return_value=None):
            unchecked = timed(work)[0]
        show(f"{name}, with the check of the rows' order", plain / unchecked, PLAIN, most=1.05)

import matplotlib
import numpy as np
import pytest

import steelyard as sy

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    from matplotlib import pyplot

    pyplot.close("all")


@pytest.fixture(scope="session")
def detector():
    """Labels, and two models' scores. The second has many ties."""
    rng = np.random.default_rng(0)
    truth = rng.random(3000) < 0.3
    sharp, coarse = (rng.normal(size=3000) + gap * truth for gap in (2, 1))
    return truth, {"sharp": sharp, "coarse": coarse.round(1)}


@pytest.fixture(scope="session")
def detection(detector):
    truth, scores = detector
    groups = np.array(["x", "y", "z"])[np.arange(len(truth)) % 3]
    options = {"max_fpr": 0.01, "threshold": 0.55, "base_rate": 0.001, "reps": 100}
    return sy.detection_report(truth, scores, groups=groups, seen_groups=["x", "y"], **options)


@pytest.fixture(scope="session")
def detection_page(detection, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "report.html"
    detection.save(path)
    return path

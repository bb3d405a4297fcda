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


@pytest.fixture(scope="session")
def reports():
    """A report of each task, with long names that differ late and numbers that take room."""
    rng, rows = np.random.default_rng(0), 240
    models = [f"experiments/2024/baseline_{size}/checkpoints/final.safetensors" for size in "SL"]
    sites = [f"Saint Bartholomew's Hospital, ward {ward}, intensive care unit" for ward in "123"]
    shared = {"groups": sites * (rows // 3), "reps": 30}

    def by_model(predict):
        return {model: predict(noise) for model, noise in zip(models, (1, 2), strict=True)}

    sick, price = rng.random(rows) < 0.4, rng.normal(300_000, 25_000, rows)
    kind = np.array([f"category_of_products_number_{i % 12}_in_the_catalogue" for i in range(rows)])
    scores = by_model(lambda noise: 1 / (1 + np.exp(rng.normal(1, noise, rows) - 2 * sick)))
    guesses = by_model(lambda noise: np.where(rng.random(rows) < noise / 5, kind[::-1], kind))
    prices = by_model(lambda noise: price + rng.normal(0, 9000 * noise, rows))
    said = [f"please call {'supercalifragilistic' * 3} on line {i}" for i in range(rows)]
    heard = by_model(lambda noise: [s.replace("l", "r", rng.integers(2 * noise)) for s in said])
    log_probs = by_model(lambda noise: -rng.exponential(noise, rows))
    return {
        "detect": sy.detection_report(sick, scores, max_fpr=0.05, probabilities=True, **shared),
        "classify": sy.classification_report(kind, guesses, **shared),
        "regress": sy.regression_report(price, prices, **shared),
        "wer": sy.sequence_report(said, heard, **shared),
        "perplexity": sy.perplexity_report(log_probs, **shared),
    }


@pytest.fixture(scope="session")
def pages(reports, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    for task, report in reports.items():
        report.save(folder / f"{task}.html")
    return {task: folder / f"{task}.html" for task in reports}


@pytest.fixture(scope="session")
def gated_page(tmp_path_factory):
    """Of 20 groups, the first 6 fail a gate. A second gate passes."""
    groups = np.repeat(np.arange(20), 10)
    gates = ["mean_score > 0.1", "mean_score[group=*] > 0.5"]
    names = [f"g{group}" for group in groups]
    path = tmp_path_factory.mktemp("gated") / "report.html"
    sy.benchmark_report(groups >= 6, groups=names, require=gates, reps=20).save(path)
    return path


@pytest.fixture
def tab(browser):
    """Each module that opens pages says which `browser` it needs."""
    yield browser
    assert browser.complaints() == []


@pytest.fixture
def show(tab, tmp_path):
    def opened(report, **options):
        report.save(tmp_path / "r.html")
        tab.open(tmp_path / "r.html", **options)

    return opened

"""Populations with a known truth, for measuring coverage and false alarms.

Each draws rows for two equally good models, `a` and `b`, whose errors are correlated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import stats
from scipy.special import ndtr, ndtri, softmax

import steelyard as sy
from steelyard.metrics.registry import measure
from steelyard.summaries.edits import COUNTS, EditRows
from steelyard.summaries.sums import Terms

BUDGET = 0.05
SIZES = 100, 1000, 10_000
RANDOM_POPULATIONS = 24


@dataclass(frozen=True)
class Population:
    situation: str
    name: str
    # From a generator and each row's cluster to a truth and two models' predictions, by kind.
    draw: Callable
    sizes: tuple = SIZES
    # The mean rows a cluster, which None lets grow with the sample, and the spread of their log.
    cluster_rows: int | None = 1
    unevenness: float = 0
    # The spread of the logarithm of the weights.
    weight_spread: float = 0
    only: tuple = ()

    def measures(self, kind, rows):
        """Ranking metrics that no report shows are slow, so they get fewer cells."""
        if self.only:
            return [measure for measure in MEASURES[kind] if measure.metric.name in self.only]
        thorough = "10% positive" in self.name and (rows < 10_000 or "weak" in self.name)
        return MEASURES[kind][: 3 if kind == "scores" and not thorough else None]

    def clusters(self, rng, rows, samples):
        """Each row's cluster, for samples one after another. None spans two samples."""
        size = self.cluster_rows or max(10, rows // 100)
        if size == 1:
            return np.arange(rows * samples)
        spread = rng.lognormal(
            -(self.unevenness**2) / 2, self.unevenness, 2 * rows * samples // size
        )
        starts = np.cumsum(np.maximum(np.rint(size * spread), 1)).astype(int)
        first = np.arange(rows * samples) % rows == 0
        first[starts[starts < len(first)]] = True
        return np.cumsum(first) - 1


def noise(rng, clusters, columns=()):
    """Standard normal noise for two models: half is shared, and half is any cluster's."""

    def one():
        noise = rng.normal(size=(len(clusters), *columns))
        if clusters[-1] + 1 == len(clusters):
            return noise
        return (noise + rng.normal(size=(clusters[-1] + 1, *columns))[clusters]) / 2**0.5

    shared = one()
    return [(shared + one()) / 2**0.5 for _ in "ab"]


def with_tails(normal, freedom):
    """Student's t with so many degrees of freedom and variance 1, in the order of the normals."""
    if freedom is None:
        return normal
    grid = np.linspace(-6.5, 6.5, 1301)
    return np.interp(normal, grid, stats.t.ppf(ndtr(grid), freedom) * (1 - 2 / freedom) ** 0.5)


def detector(rng, clusters, *, area, share, step=0, tails=None, negative_weight=1):
    """Scores are rounded to a `step`. Negatives that were sampled down weigh more."""
    truth = (rng.random(clusters[-1] + 1) < share)[clusters]
    gap = 2**0.5 * ndtri(area)
    scores = [gap * truth + with_tails(error, tails) for error in noise(rng, clusters)]
    scores = [np.round(score / step) * step for score in scores] if step else scores
    drawn = {"scores": (truth, *scores), "flags": (truth, *(s > gap / 2 + 0.5 for s in scores))}
    if negative_weight != 1:
        drawn["weights"] = np.where(truth, 1.0, negative_weight)
    return drawn


def classifier(rng, clusters, *, gap, sizes=(0.45, 0.3, 0.15, 0.08, 0.02)):
    truth = rng.choice(5, len(clusters), p=sizes)
    evidence = [gap * np.eye(5)[truth] + error for error in noise(rng, clusters, [5])]
    chances = [softmax(gap * seen + np.log(sizes), axis=1) for seen in evidence]
    return {"chances": (truth, *chances), "classes": (truth, *(c.argmax(axis=1) for c in chances))}


def regressor(rng, clusters, *, skew=0, tails=None):
    """Errors are normal, Student's or, with `skew` as the spread of their log, log-normal."""
    signal = 20 + 3 * noise(rng, clusters)[0]
    errors = [
        np.exp(skew * e) - np.exp(skew**2 / 2) if skew else with_tails(e, tails)
        for e in noise(rng, clusters)
    ]
    return {"numbers": (signal, *(signal + error for error in errors))}


def recogniser(rng, clusters, *, rate):
    words = 1 + rng.poisson(15, len(clusters))
    chances = (np.minimum(rate * np.exp(error - 0.5), 1) for error in noise(rng, clusters))
    losses = [-np.exp(0.8 * error) for error in noise(rng, clusters)]
    edits = (words, *(rng.binomial(words, chance) for chance in chances))
    return {"edits": edits, "log_probs": (words, *losses)}


FIVE = {"labels": range(5)}
MEASURES = {
    "scores": [
        measure(sy.roc_auc),
        measure(sy.average_precision),
        measure(sy.recall_at_fpr, max_fpr=BUDGET),
        measure(sy.partial_roc_auc, max_fpr=0.1),
        measure(sy.equal_error_rate),
        measure(sy.precision_at_recall, min_recall=0.8),
        measure(sy.recall_at_precision, min_precision=0.8),
    ],
    "flags": [
        *map(measure, (sy.accuracy, sy.recall, sy.precision, sy.false_positive_rate)),
        *map(measure, (sy.negative_predictive_value, sy.f1, sy.mcc, sy.cohen_kappa)),
        measure(sy.balanced_accuracy),
        measure(sy.f_beta, beta=2),
    ],
    "classes": [
        *map(measure, (sy.accuracy, sy.balanced_accuracy, sy.mcc)),
        *(measure(sy.f1, average=how) for how in ("macro", "weighted")),
    ],
    "chances": [
        *(
            measure(m, **FIVE)
            for m in (sy.cross_entropy, sy.brier_score, sy.expected_calibration_error)
        ),
        measure(sy.top_k_accuracy, k=2, **FIVE),
    ],
    "numbers": list(map(measure, (sy.mse, sy.mae, sy.mape, sy.r2, sy.explained_variance))),
    "edits": [measure(sy.word_error_rate)],
    "log_probs": [measure(sy.perplexity_from_log_probs)],
}
# The metrics whose default test is measured.
TESTED = {"roc_auc", "average_precision", "recall_at_fpr", "accuracy", "f1", "mcc", "cross_entropy"}
TESTED |= {"mse", "mae", "r2", "word_error_rate"}


def samples_in(kind, source):
    """The models `a` and `b` of a source. Edits are drawn as counts, with no text to align."""
    if kind != "edits":
        return MEASURES[kind][0].samples_in(source, ["a", "b"])
    chunk, words = source.chunk, source.chunk["y_true"]
    counts = (zip(COUNTS, (chunk[m], 0 * words, 0 * words, words), strict=True) for m in "ab")
    return [Terms(source, chunk.hold(EditRows({}, **dict(edits))), ()) for edits in counts]


def _fixed():
    models = {
        "weak": {"area": 0.7},
        "near-perfect": {"area": 0.99},
        "tied": {"area": 0.85, "step": 1},
    }
    for share in (0.02, 0.1, 0.5):
        for name, model in models.items():
            draw = partial(detector, share=share, **model)
            yield Population("Detectors", f"{name} detector, {share:.0%} positive", draw)
    for name, gap in {"weak": 1, "near-perfect": 4}.items():
        yield Population("Classifiers", f"{name} classifier", partial(classifier, gap=gap))
    for name, skew in {"normal": 0, "skewed": 0.5, "very skewed": 1}.items():
        yield Population("Regressors", f"{name} errors", partial(regressor, skew=skew))
    for name, rate in {"weak": 0.25, "near-perfect": 0.005}.items():
        yield Population("Transcripts", f"{name} recogniser", partial(recogniser, rate=rate))
    others = {
        "detector": partial(detector, area=0.85, share=0.3),
        "classifier": partial(classifier, gap=2),
        "errors": regressor,
        "recogniser": partial(recogniser, rate=0.1),
    }
    for name, draw in others.items():
        yield Population("Clusters", f"clustered {name}", draw, cluster_rows=None)
    for name in ("detector", "errors"):
        yield Population("Weights", f"weighted {name}", others[name], weight_spread=0.7)


def _at_switches():
    """Sizes at which most samples fall just below a switch between methods, and just above."""
    rare, even = (partial(detector, area=0.85, share=share) for share in (0.1, 0.5))
    near = partial(Population, "Either side of a switch")
    yield near("exact or Wilson", rare, (140, 300), only=("recall",))
    yield near("beta or logit", even, (50, 80), only=("roc_auc",))
    yield near("resampled or influence", rare, (850, 1200), only=("average_precision", "mcc"))
    yield near("the rarest class", partial(classifier, gap=2), (1200, 2000), only=("f1",))
    yield near("no bound", partial(regressor, skew=0.5), (1990, 2010), only=("r2",))
    calibration = ("expected_calibration_error",)
    yield near("rows or pools", partial(classifier, gap=2), (8100, 8300), only=calibration)


def _at_random(seed):
    rng = np.random.default_rng(seed)

    def between(low, high):
        return float(f"{np.exp(rng.uniform(np.log(low), np.log(high))):.2g}")

    def perhaps(value, chance, otherwise=None):
        return value if rng.random() < chance else otherwise

    for number in range(RANDOM_POPULATIONS):
        design, task = (
            {},
            (detector, detector, detector, detector, classifier, regressor)[number % 6],
        )
        if rng.random() < 0.4:
            design = {"cluster_rows": round(between(3, 20)), "unevenness": between(0.3, 1.2)}
        design["weight_spread"] = perhaps(between(0.3, 1), 0.25, 0)
        if task is detector:
            settings = {"area": 1 - between(0.005, 0.35), "share": between(0.02, 0.5)}
            settings |= {
                "step": perhaps(between(0.1, 1), 0.3),
                "tails": perhaps(between(3, 10), 0.5),
            }
            settings["negative_weight"] = perhaps(between(3, 100), 0.4, 1)
        elif task is classifier:
            sizes = between(0.35, 0.95) ** np.arange(5)
            settings = {"gap": between(1, 4), "sizes": sizes / sizes.sum()}
        else:
            settings = {"skew": perhaps(between(0.2, 1), 0.5, 0), "tails": between(5, 30)}
        said = (f"{k} {np.round(v, 3)}" for k, v in (settings | design).items() if np.any(v))
        name, rows = f"{task.__name__}: {', '.join(said)}", round(between(200, 5000))
        yield Population("Drawn at random", name, partial(task, **settings), (rows,), **design)


def populations(seed):
    return [*_fixed(), *_at_switches(), *_at_random(seed)]

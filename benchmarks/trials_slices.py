"""How often a slice is found where there is none, and where one was planted.

A planted slice holds 5% of the rows. It counts as found if a rule for the right model shares at
least half of the rows that are in either of the two.
"""

import operator
from functools import cache, partial

import numpy as np
from real_populations import SHARED, real_populations
from scipy import signal, stats

import steelyard as sy
from steelyard.data.tables.conditions import parse_conditions

ROWS, REPS = 5000, 200
OPERATORS = {"=": operator.eq, ">=": operator.ge, "<": operator.lt}


def features_of(rng, rows=ROWS):
    return {
        "age": rng.integers(20, 80, rows),
        "region": rng.choice(list("abcde"), rows),
        "income": np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(10, 1, rows)),
        "shop": rng.zipf(1.5, rows).astype(str),
        "noise": rng.normal(size=rows),
        "flag": rng.integers(2, size=rows),
    }


def planted_in(features):
    return (features["age"] >= 65) & (features["region"] == "a")


def rows_of(rule, features):
    def of(condition):
        column = features[condition.column.name]
        if column.dtype.kind != "U" and not condition.value:
            return np.isnan(column) == (condition.operator == "=")
        value = condition.value if column.dtype.kind == "U" else condition.number
        return OPERATORS[condition.operator](column, value)

    return np.logical_and.reduce([of(condition) for condition in parse_conditions([rule])])


def slices_of(report, features, *inputs, **options):
    return report(*inputs, slices=features, reps=REPS, **options).to_dict()["slices"]


def finds(slices, features, planted, **sides):
    rows = (rows_of(row["rule"], features) for row in slices if sides.items() <= row.items())
    return any(2 * (inside & planted).sum() >= (inside | planted).sum() for inside in rows)


def claims(search, features, planted=None, **sides):
    """`search` takes the rows to be harmed, and gives the slices."""
    planted = planted_in(features) if planted is None else planted
    return {
        "A slice, wrongly": ("false alarm", bool(search(np.zeros_like(planted)))),
        "The planted slice": ("power", finds(search(planted), features, planted, **sides)),
    }


def accuracy(rng):
    """Errors rise from 10% to 30%. The textbook test is told the slice, and has all the rows."""
    features, luck = features_of(rng), rng.random(ROWS)
    planted = planted_in(features)

    def search(harmed):
        return slices_of(sy.benchmark_report, features, luck > np.where(harmed, 0.3, 0.1))

    wrong = luck <= np.where(planted, 0.3, 0.1)
    table = np.bincount(2 * planted + wrong).reshape(2, 2)
    known = "power", stats.fisher_exact(table).pvalue < 0.05
    return claims(search, features) | {"Fisher's test of the known slice": known}


def mixed_classes(rng):
    """The hard class is four times as common in the slice."""
    features, luck = features_of(rng), rng.random(ROWS)
    truth = rng.random(ROWS) < np.where(features["age"] >= 65, 0.8, 0.2)

    def search(harmed):
        right = luck < np.where(truth, 0.6, 0.95) - 0.35 * harmed
        return slices_of(sy.classification_report, features, truth, truth == right)

    return claims(search, features)


def ranking(rng):
    """The score tells nothing in the slice. Elsewhere the prevalence follows a feature."""
    features, noise = features_of(rng), rng.normal(size=ROWS)
    truth = rng.random(ROWS) < np.where(features["flag"], 0.3, 0.05)

    def search(harmed):
        return slices_of(
            sy.detection_report, features, truth, noise + 2 * truth * ~harmed, threshold=1
        )

    return claims(search, features)


def long_tails(rng):
    """Errors have Student's distribution with 3 degrees of freedom, and triple in the slice."""
    features, truth, errors = features_of(rng), rng.normal(size=ROWS), rng.standard_t(3, ROWS)

    def search(harmed):
        return slices_of(sy.regression_report, features, truth, truth + errors * (1 + 2 * harmed))

    return claims(search, features)


def two_models(rng):
    """The new model is better by 3 points, but in the slice worse by 22."""
    features, (shared, *alone) = features_of(rng), rng.random((3, ROWS))
    old, new = (np.where(rng.random(ROWS) < 0.7, shared, luck) for luck in alone)

    def search(harmed):
        scores = {"old": old < 0.85, "new": new < 0.88 - 0.25 * harmed}
        return slices_of(sy.benchmark_report, features, scores)

    return claims(search, features, model="new", against="old")


def clustered(people, rng):
    """All features are a person's, and so is much of the luck. A fifth of the people are harmed."""
    person = rng.integers(people, size=ROWS)
    features = {name: values[person] for name, values in features_of(rng, people).items()}
    luck = rng.normal(size=people)[person] / 2 + rng.normal(size=ROWS)

    def search(harmed):
        return slices_of(sy.benchmark_report, features, luck + harmed < 1.2, clusters=person)

    return claims(search, features, features["region"] == "a")


def drifting(rng):
    """Over 100 days the accuracy wanders, in each region and in all, and so does one feature."""
    features, day = features_of(rng), np.arange(ROWS) * 100 // ROWS
    paths = signal.lfilter([0.51**0.5], [1, -0.7], rng.normal(size=(7, 120)))[:, 20:]
    features["noise"] = paths[5, day]
    region = np.unique(features["region"], return_inverse=True)[1]
    luck = (paths[region, day] + paths[6, day]) / 4 + rng.normal(size=ROWS)

    def search(harmed):
        return slices_of(sy.benchmark_report, features, luck + 1.5 * harmed < 1.3, time=day)

    return claims(search, features)


def weighted(rng):
    features, luck, weights = features_of(rng), rng.random(ROWS), rng.lognormal(0, 1, ROWS)

    def search(harmed):
        right = luck > np.where(harmed, 0.5, 0.1)
        return slices_of(sy.benchmark_report, features, right, sample_weight=weights)

    return claims(search, features)


@cache
def population(name):
    return next(each for each in real_populations() if each.name == name).load()


def real(name, report, rng):
    """Real predictions beside made-up features. In the slice they are those of other rows."""
    truth, guess, _ = population(name)
    rows, others = rng.integers(len(truth), size=(2, ROWS))
    features = features_of(rng)

    def search(harmed):
        return slices_of(report, features, truth[rows], guess[np.where(harmed, others, rows)])

    return claims(search, features)


def real_features(rng):
    """Ten features of real e-mails, which go with the class, beside errors that go only with it."""
    table = spam()[rng.integers(len(spam()), size=ROWS)]
    features, truth = {f"x{k}": table[:, k] for k in range(2, 57, 6)}, table[:, -1] == 1
    luck, column = rng.random(ROWS), features["x56"]

    def search(harmed):
        right = luck < np.where(truth, 0.8, 0.95) - 0.35 * harmed
        return slices_of(sy.classification_report, features, truth, truth == right)

    return claims(search, features, column < np.quantile(column, 0.05))


@cache
def spam():
    return np.loadtxt(SHARED / "spambase.csv", delimiter=",", skiprows=1)


SCENARIOS = {
    "Slices of accuracy": accuracy,
    "Slices with another mix of classes": mixed_classes,
    "Slices of ROC AUC": ranking,
    "Slices of long-tailed errors": long_tails,
    "Slices of two models": two_models,
    "Slices of 40 clusters": partial(clustered, 40),
    "Slices of 300 clusters": partial(clustered, 300),
    "Slices of drifting days": drifting,
    "Slices of weighted rows": weighted,
    "Slices of real risks of death": partial(real, "Deaths, rivals", sy.detection_report),
    "Slices of real diamond prices": partial(real, "Diamond prices, rivals", sy.regression_report),
}
if SHARED.exists():
    SCENARIOS |= {
        "Slices by real features": real_features,
        "Slices of real intrusion scores": partial(real, "Intrusions, rivals", sy.detection_report),
    }

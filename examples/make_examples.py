"""Write the example prediction files, from models fitted to data that scikit-learn bundles."""

import csv
import math
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl
from sklearn import datasets
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import steelyard as sy

HERE = Path(__file__).parent
FOLDS = KFold(5, shuffle=True, random_state=0)
WORDS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]


def write(name, columns, delimiter=",", header=True):
    with (HERE / name).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        writer.writerows([list(columns)] * header)
        writer.writerows(zip(*columns.values(), strict=True))


def held_out(model, features, truth, method="predict"):
    pipeline = make_pipeline(StandardScaler(), model)
    return cross_val_predict(pipeline, features, truth, cv=FOLDS, method=method)


def tumours():
    data = datasets.load_breast_cancer()
    malignant, radius = data.target == 0, data.data[:, 0]
    means = data.data[:, :10]
    columns = {
        "diagnosis": np.where(malignant, "malignant", "benign"),
        "size": np.select([radius < 14, radius < 18], ["small", "medium"], "large"),
        "logistic": held_out(LogisticRegression(), means, malignant, "predict_proba")[:, 1].round(
            6
        ),
        "bayes": held_out(GaussianNB(), means[:, [1, 4, 5, 6]], malignant, "predict_proba")[
            :, 1
        ].round(6),
    }
    order = np.random.default_rng(0).permutation(len(radius))
    for name, rows in {"tumours_validation.csv": order[:200], "tumours.csv": order[200:]}.items():
        write(name, {key: values[rows] for key, values in columns.items()})


def last_release():
    rows = pl.read_csv(HERE / "tumours_validation.csv")
    scores = {"bayes": rows["bayes"]}
    report = sy.detection_report(rows["diagnosis"], scores, pos_label="malignant", threshold=0.5)
    report.save(HERE / "last_release.json")


def payments():
    """Simulated. The newer model also sees whether the device is new."""
    rng = np.random.default_rng(0)
    for name in ("payments_validation.csv", "payments.csv"):
        fraud = rng.random(4000) < 0.04
        amount = rng.lognormal(3.5 + 0.7 * fraud, 0.9)
        behaviour, device = rng.normal(1.8 * fraud), rng.normal(1.4 * fraud)
        odds = {"old": 1.8 * behaviour - 3, "new": 1.8 * behaviour + 1.4 * device - 5.8}
        scores = {model: (1 / (1 + np.exp(-own))).round(4) for model, own in odds.items()}
        write(name, {"fraud": fraud.astype(int), "amount": amount.round(2), **scores})


def progression():
    """Two models fitted to 100 patients, and their risks for the others."""
    data = datasets.load_diabetes()
    fast, development = data.target > 200, np.arange(len(data.target)) < 100
    columns = {"fast": fast[~development].astype(int)}
    columns["sex"] = np.where(data.data[~development, 1] > 0, "b", "a")
    for name, strength in {"shrunk": 0.2, "unpenalised": 1e6}.items():
        model = make_pipeline(StandardScaler(), LogisticRegression(C=strength, max_iter=1000))
        risks = model.fit(data.data[development], fast[development]).predict_proba(data.data)
        columns[name] = [f"{risk:.6g}" for risk in risks[~development, 1]]
    write("progression.csv", columns)


def wines():
    data = datasets.load_wine()
    cultivar, features = np.array(["a", "b", "c"])[data.target], data.data[:, :4]
    chances = held_out(LogisticRegression(), features, cultivar, "predict_proba").round(5)
    columns = {
        "cultivar": cultivar,
        "strength": np.where(features[:, 0] < 13, "light", "strong"),
        "logistic": held_out(LogisticRegression(), features, cultivar),
        "neighbour": held_out(KNeighborsClassifier(1), features, cultivar),
    }
    write("wines.csv", columns | {f"p_{name}": chances[:, i] for i, name in enumerate("abc")})


def diabetes():
    features, progression = datasets.load_diabetes(return_X_y=True, scaled=False)
    columns = {
        "age": np.where(features[:, 0] < 50, "under 50", "50 and over"),
        "progression": progression.astype(int),
        "linear": held_out(LinearRegression(), features, progression).round(2),
        "neighbours": held_out(KNeighborsRegressor(3), features, progression).round(2),
    }
    write("diabetes.csv", columns)


def digit_strings():
    """Read strings of handwritten digits as words. A recogniser skips a digit it is unsure of."""
    images, digits = datasets.load_digits(return_X_y=True)
    lines = np.array_split(np.random.default_rng(0).permutation(len(digits))[:1200], 150)
    ids = [f"line{number:03}" for number in range(len(lines))]
    readings = {"reference": (digits, np.ones(len(digits)))}
    for name, model in {
        "recogniser_a": LogisticRegression(C=0.02),
        "recogniser_b": KNeighborsClassifier(30),
    }.items():
        chances = held_out(model, images, digits, "predict_proba")
        readings[name] = chances.argmax(axis=1), chances.max(axis=1)
    for name, (read, sureness) in readings.items():
        texts = [" ".join(WORDS[read[i]] for i in line if sureness[i] > 0.4) for line in lines]
        write(f"{name}.tsv", {"id": ids, "text": texts}, "\t", header=False)


def letters():
    """Score the letters of one data set's description with models of the others' letters."""

    def sentences(*loaders):
        text = " ".join(loader().DESCR for loader in loaders).lower()
        found = (" ".join(re.findall("[a-z]+", part)) for part in text.split("."))
        return [sentence for sentence in found if 20 < len(sentence) < 120]

    training = " ".join(
        sentences(datasets.load_iris, datasets.load_wine, datasets.load_breast_cancer)
    )
    singles, pairs = Counter(training), Counter(pairwise(training))
    rows = [
        (
            number,
            round(math.log((singles[letter] + 1) / (len(training) + 27)), 5),
            round(math.log((pairs[before, letter] + 1) / (singles[before] + 27)), 5),
        )
        for number, sentence in enumerate(
            sentences(datasets.load_digits, datasets.load_diabetes, datasets.load_linnerud)
        )
        for before, letter in pairwise(" " + sentence)
    ]
    write(
        "letters.csv",
        dict(zip(("sentence", "unigram", "bigram"), zip(*rows, strict=True), strict=True)),
    )


if __name__ == "__main__":
    for make in (
        tumours,
        last_release,
        payments,
        progression,
        wines,
        diabetes,
        digit_strings,
        letters,
    ):
        make()

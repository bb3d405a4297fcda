"""Metrics as scikit-learn scorers and inside pandas."""

import inspect

import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

import steelyard as sy

pytestmark = pytest.mark.slow


X, SPECIES = load_iris(return_X_y=True)
FOLDS = KFold(3, shuffle=True, random_state=0)
PROBABLE = {"response_method": "predict_proba"}


@pytest.mark.parametrize(
    ("name", "scorer", "target"),
    [
        ("roc_auc", make_scorer(sy.roc_auc, **PROBABLE), SPECIES == 1),
        ("roc_auc_ovr", make_scorer(sy.roc_auc, **PROBABLE), SPECIES),
        ("f1_macro", make_scorer(sy.f1, average="macro"), SPECIES),
        (
            "neg_log_loss",
            make_scorer(sy.cross_entropy, greater_is_better=False, **PROBABLE),
            SPECIES,
        ),
    ],
)
def test_cross_validation(name, scorer, target):
    ours, theirs = (
        cross_val_score(LogisticRegression(), X[:, :2], target, cv=FOLDS, scoring=scoring)
        for scoring in (scorer, name)
    )
    assert ours == pytest.approx(theirs)


def test_a_named_positive_class_picks_its_own_column_of_probabilities():
    names = pd.Series(SPECIES == 0).map({True: "attack", False: "normal"})
    scorer = make_scorer(sy.roc_auc, pos_label="attack", **PROBABLE)
    assert scorer(LogisticRegression().fit(X, names), X, names) == 1


def test_scorers_work_in_other_processes():
    inputs, scorer = (X[:, 1:], X[:, 0]), make_scorer(sy.r2)
    scoring = {"ours": scorer, "theirs": "r2"}
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 99]}, scoring=scoring, refit="ours", cv=FOLDS)
    results = search.set_params(n_jobs=2).fit(*inputs).cv_results_
    assert results["mean_test_ours"] == pytest.approx(results["mean_test_theirs"])
    scores = cross_val_score(Ridge(0.1), *inputs, scoring=scorer, cv=FOLDS, n_jobs=2)
    assert scores.mean() == pytest.approx(results["mean_test_theirs"][0])


def test_pandas_groupby_gives_floats_with_nan_for_the_undefined():
    frame = pd.DataFrame({"site": list("ababc"), "y": [0, 0, 1, 1, 1], "s": [1, 4, 2, 3, 5]})
    with pytest.warns(sy.UndefinedMetricWarning):
        areas = frame.groupby("site")[["y", "s"]].apply(lambda rows: sy.roc_auc(rows.y, rows.s))
    assert areas.dtype == float
    assert areas.fillna(-1).to_dict() == {"a": 1, "b": 0, "c": -1}


def test_predictions_go_by_one_name():
    public = [getattr(module, name) for module in (sy, sy.plot) for name in module.__all__]
    signatures = [[*inspect.signature(f).parameters] for f in public if inspect.isfunction(f)]
    after_truth = {names[names.index("y_true") + 1] for names in signatures if "y_true" in names}
    assert after_truth == {"y_pred", "a"}  # compare takes two models, a and b

import csv
import json
import math
import pickle

import numpy as np
import pytest
from sklearn import metrics as sk

import steelyard as sy

pytestmark = pytest.mark.slow


TRUTH = [0, 1, 2, 0, 1, 2]
GUESSES = {"old": [0, 1, 2, 1, 2, 0], "new": [0, 0, 0, 0, 0, 0]}


def counts(report):
    return [(r["a"], r["b"], r["lost"], r["gained"]) for r in report.to_dict()["flips"]]


def lines(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_labels_flip_between_right_and_wrong():
    assert counts(sy.classification_report(TRUTH, GUESSES)) == [("old", "new", 2, 1)]
    assert counts(sy.classification_report(TRUTH, GUESSES["old"])) == []


def test_a_headline_of_the_users_does_not_change_what_a_right_row_is():
    report = sy.classification_report(TRUTH, GUESSES, metrics=["mcc"])
    assert counts(report) == [("old", "new", 2, 1)]


def test_counts_count_and_weights_do_not():
    report = sy.classification_report(TRUTH, GUESSES, counts=[1, 5, 0, 3, 1, 1])
    assert counts(report) == [("old", "new", 5, 3)]
    report = sy.classification_report(TRUTH, GUESSES, sample_weight=[1, 5, 0, 3, 1, 1])
    assert counts(report) == [("old", "new", 1, 1)]


@pytest.mark.parametrize(
    ("make", "lost", "gained"),
    [
        (lambda: sy.regression_report([0, 0, 0, 0], {"a": [1, 1, 3, 1], "b": [2, 2, 1, -1]}), 2, 1),
        (lambda: sy.benchmark_report({"a": [0.5, 0.2, 0.1], "b": [0.4, 0.2, 0]}), 2, 0),
        (lambda: sy.benchmark_report({"a": [5, 2, 1], "b": [4, 2, 0]}, better="lower"), 0, 2),
        (lambda: sy.sequence_report(["x y", ""], {"a": ["x y", ""], "b": ["x z", "w"]}), 2, 0),
        (lambda: sy.translation_report(["ab", "cd"], {"a": ["ab", "c"], "b": ["a", "c"]}), 1, 0),
        (lambda: sy.perplexity_report({"a": [-1, -2, -3], "b": [-math.inf, -1, -3]}), 1, 1),
        (
            lambda: sy.detection_report(
                [1, 1, 0, 0], {"a": [0.9, 0.6, 0.7, 0], "b": [0.1, 0.2, 0.3, 0]}, threshold=0.5
            ),
            2,
            1,
        ),
        (
            lambda: sy.classification_report(
                [[1, 1], [1, 0]], {"a": [[1, 1], [0, 1]], "b": [[1, 0], [1, 1]]}
            ),
            1,
            0,
        ),
    ],
)
def test_every_task_has_flips(make, lost, gained):
    assert counts(make()) == [("a", "b", lost, gained)]


@pytest.mark.parametrize("better", ["higher", "lower"])
def test_many_models_are_counted_as_few_are(better):
    scores = np.random.default_rng(0).integers(0, 2, (10, 50))
    report = sy.benchmark_report({str(k): row for k, row in enumerate(scores)}, better=better)
    merits = scores if better == "higher" else -scores
    assert len(counts(report)) == 45
    for a, b, lost, gained in counts(report):
        gap = merits[int(a)] - merits[int(b)]
        assert (lost, gained) == ((gap > 0).sum(), (gap < 0).sum())


def test_the_file_has_every_row_and_keeps_text_as_text(tmp_path):
    names = ["p", "=1+1", "r", "s", "t", "u"]
    sy.classification_report(TRUTH, GUESSES, row_names=names, flips=tmp_path / "flips.csv")
    assert lines(tmp_path / "flips.csv") == [
        ["a", "b", "id", "change", "a_score", "b_score"],
        ["old", "new", "'=1+1", "lost", "1", "0"],
        ["old", "new", "r", "lost", "1", "0"],
        ["old", "new", "s", "gained", "0", "1"],
    ]


def test_ignored_rows_keep_their_place_in_the_ids(tmp_path):
    guesses = {"a": [0, 0, 1], "b": [0, 0, 0]}
    sy.classification_report([-100, 0, 1], guesses, ignore_index=-100, flips=tmp_path / "f.csv")
    assert [line[2] for line in lines(tmp_path / "f.csv")] == ["id", "2"]


def test_the_file_needs_two_models_and_a_fit_name(tmp_path):
    with pytest.raises(sy.InputError, match="two models"):
        sy.classification_report(TRUTH, GUESSES["old"], flips=tmp_path / "flips.csv")
    with pytest.raises(sy.InputError, match=r"\.csv"):
        sy.classification_report(TRUTH, GUESSES, flips=tmp_path / "flips.xlsx")


def test_flips_are_a_snapshot_that_is_pickled_and_stored(tmp_path):
    guesses = {name: np.array(labels) for name, labels in GUESSES.items()}
    report = sy.classification_report(TRUTH, guesses)
    guesses["new"][:] = TRUTH
    assert counts(pickle.loads(pickle.dumps(report))) == [("old", "new", 2, 1)]
    report.save(tmp_path / "report.json")
    frame = sy.Report.load(tmp_path / "report.json").to_frame("flips")
    assert frame.rows() == [("old", "new", 2, 1, "accuracy")]


def test_the_page_lists_ids_as_text(tmp_path):
    names = ["p", "<i>q</i>", "r", "s", "t", "u"]
    report = sy.classification_report(TRUTH, GUESSES | {"best": TRUTH}, row_names=names)
    pickle.loads(pickle.dumps(report)).save(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<bdi>&lt;i&gt;q&lt;/i&gt;</bdi>, <bdi>r</bdi>" in page
    assert "<i>q" not in page
    data = json.loads(page.partition('id="flipped-rows">')[2].partition("</script>")[0])
    assert data["ids"] == names[1:]
    assert data["ahead"] == [[0, 2, 0], [1, 0, 0], [3, 4, 0]]


def test_dask_gives_the_same_flips(tmp_path):
    da = pytest.importorskip("dask.array")
    truth, a, b = np.random.default_rng(0).integers(0, 3, (3, 300))
    y, *models = (da.from_array(column, chunks=70) for column in (truth, a, b))
    report = sy.classification_report(
        y, dict(zip("ab", models, strict=True)), flips=tmp_path / "flips.csv"
    )
    lost, gained = (a == truth) & (b != truth), (a != truth) & (b == truth)
    assert counts(report) == [("a", "b", lost.sum(), gained.sum())]
    ids = [int(line[2]) for line in lines(tmp_path / "flips.csv") if line[3] == "lost"]
    assert ids == np.flatnonzero(lost).tolist()


@pytest.mark.parametrize(
    ("metric", "peer", "is_graded"),
    [
        (sy.roc_auc, sk.roc_auc_score, True),
        (sy.average_precision, sk.average_precision_score, True),
        (sy.rmse, sk.root_mean_squared_error, True),
        (sy.r2, sk.r2_score, True),
        (sy.f1, sk.f1_score, False),
        (sy.mcc, sk.matthews_corrcoef, False),
    ],
)
def test_influence_is_the_weight_times_the_derivative_by_it(metric, peer, is_graded):
    rng = np.random.default_rng(1)
    truth, weights = rng.integers(0, 2, 12), rng.uniform(0.5, 2, 12)
    guess = truth + rng.normal(size=12)
    guess = guess if is_graded else (guess > 0.5) * 1
    slopes = [
        np.subtract(*(peer(truth, guess, sample_weight=weights * (1 + s)) for s in (step, -step)))
        for step in 1e-6 * np.eye(12)
    ]
    influence = sy.influence(metric, truth, guess, sample_weight=weights)
    assert influence == pytest.approx(np.array(slopes) / 2e-6, abs=1e-7)


def test_influence_needs_a_value_and_a_declared_metric():
    assert np.isnan(sy.influence(sy.roc_auc, [1, 1], [0.2, 0.3])).all()
    assert sy.influence(sy.rmse, [1, 2], [1, 2]).tolist() == [0, 0]
    with pytest.raises(sy.InputError, match="own metrics"):
        sy.influence(sk.accuracy_score, [0, 1], [0, 1])

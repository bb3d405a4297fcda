"""Agreement with scikit-learn and jiwer wherever the conventions agree."""

from functools import partial

import jiwer
import numpy as np
import pytest
from declared_cases import labels, numbers, probabilities, scores, transcripts
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve

import steelyard as sy

SIZE = 80
close = partial(pytest.approx, rel=1e-9, abs=1e-12)


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.fixture(params=["unweighted", "weighted"])
def weights(request):
    if request.param == "unweighted":
        return None
    return np.random.default_rng(9).uniform(0.1, 3, SIZE) * (np.arange(SIZE) % 7 > 0)


def assert_agree(ours, theirs, rows, weights, **options):
    expected = theirs(rows.truth, rows.a, sample_weight=weights, **options)
    assert ours(rows.truth, rows.a, sample_weight=weights, **options) == close(expected)


@pytest.mark.parametrize("classes", [2, 5])
def test_metrics_of_the_whole_matrix(rng, weights, classes):
    rows = labels(rng, SIZE, classes)
    for pair in [
        (sy.accuracy, sk.accuracy_score),
        (sy.error_rate, sk.zero_one_loss),
        (sy.balanced_accuracy, sk.balanced_accuracy_score),
        (sy.mcc, sk.matthews_corrcoef),
        (sy.cohen_kappa, sk.cohen_kappa_score),
        (lambda *rows, **given: sy.confusion_matrix(*rows, **given).matrix, sk.confusion_matrix),
    ]:
        assert_agree(*pair, rows, weights)


@pytest.mark.parametrize(
    ("classes", "options"),
    [
        (2, {}),
        (2, {"pos_label": 0}),
        *((25, {"average": how}) for how in ("macro", "micro", "weighted", None)),
        *(
            (4, {"average": how, "labels": [3, 0, 9]})
            for how in ("macro", "micro", "weighted", None)
        ),
    ],
    ids=str,
)
def test_metrics_of_each_class(rng, weights, classes, options):
    rows = labels(rng, SIZE, classes)
    for ours, theirs in [
        (sy.precision, sk.precision_score),
        (sy.recall, sk.recall_score),
        (sy.f1, sk.f1_score),
        (sy.dice, sk.f1_score),
        (sy.jaccard, sk.jaccard_score),
        (partial(sy.f_beta, beta=0.5), partial(sk.fbeta_score, beta=0.5)),
    ]:
        pair = partial(ours, if_undefined=0), partial(theirs, zero_division=0)
        assert_agree(*pair, rows, weights, **options)


def test_rates_of_the_negative_class(rng, weights):
    rows = labels(rng, SIZE)
    assert_agree(sy.specificity, partial(sk.recall_score, pos_label=0), rows, weights)
    negative_precision = partial(sk.precision_score, pos_label=0)
    assert_agree(sy.negative_predictive_value, negative_precision, rows, weights)


def test_areas_on_tied_scores(rng, weights):
    rows = scores(rng, SIZE)
    assert_agree(sy.roc_auc, sk.roc_auc_score, rows, weights)
    assert_agree(sy.average_precision, sk.average_precision_score, rows, weights)
    standardized = partial(sy.partial_roc_auc, standardized=True)
    for budget in (0.03, 0.25, 1):
        assert_agree(standardized, sk.roc_auc_score, rows, weights, max_fpr=budget)


@pytest.mark.parametrize("average", ["macro", "micro", "weighted", None])
def test_areas_of_each_class_against_the_rest(rng, weights, average):
    rows = probabilities(rng, SIZE)
    tied, options = np.round(rows.a, 1), {"average": average, "sample_weight": weights}
    for ours, theirs in [
        (sy.roc_auc, sk.roc_auc_score),
        (sy.average_precision, sk.average_precision_score),
    ]:
        assert ours(rows.truth, tied, **options) == close(theirs(rows.perfect, tied, **options))


def test_curves(rng, weights):
    rows = scores(rng, SIZE)
    inputs = rows.truth, rows.a
    fpr, tpr, thresholds = sk.roc_curve(*inputs, sample_weight=weights, drop_intermediate=False)
    roc, det, pr = (
        curve(*inputs, sample_weight=weights) for curve in (sy.roc_curve, sy.det_curve, sy.pr_curve)
    )
    assert roc.thresholds.tolist() == det.thresholds.tolist() == thresholds.tolist()
    np.testing.assert_allclose([roc.fpr, roc.tpr, det.fpr, 1 - det.fnr], [fpr, tpr] * 2)
    precision, recall, thresholds = sk.precision_recall_curve(*inputs, sample_weight=weights)
    np.testing.assert_allclose(
        [pr.thresholds, pr.precision, pr.recall],
        [thresholds[::-1], precision[-2::-1], recall[-2::-1]],
    )


def test_probability_matrices(rng, weights):
    rows = probabilities(rng, SIZE)
    assert_agree(sy.cross_entropy, sk.log_loss, rows, weights)
    assert_agree(sy.top_k_accuracy, sk.top_k_accuracy_score, rows, weights, k=2)
    loss = sk.log_loss(rows.truth, rows.a, sample_weight=weights)
    logits = np.log(rows.a) + rng.uniform(-900, 900, (SIZE, 1))
    for truth in (rows.truth, rows.perfect, np.array(["a", "b", "c"])[rows.truth]):
        actual = sy.perplexity(truth, logits, from_logits=True, sample_weight=weights)
        assert actual == close(np.exp(loss))
    squares = 3 * sk.mean_squared_error(rows.perfect, rows.a, sample_weight=weights)
    assert sy.brier_score(rows.truth, rows.a, sample_weight=weights) == close(squares)


def test_probabilities_of_the_positive_class(rng, weights):
    rows = scores(rng, SIZE)
    stated = 1 / (1 + np.exp(-rows.a))
    for ours, theirs in [(sy.cross_entropy, sk.log_loss), (sy.brier_score, sk.brier_score_loss)]:
        weighted = partial(ours, rows.truth, sample_weight=weights)
        expected = close(theirs(rows.truth, stated, sample_weight=weights))
        assert weighted(stated) == expected
        assert weighted(np.column_stack([1 - stated, stated])) == expected
        assert weighted(rows.a, from_logits=True) == expected


def test_calibration_curve(rng):
    stated = rng.integers(0, 17, 200) / 16
    truth = rng.random(200) < stated
    curve = sy.calibration_curve(truth, stated, n_bins=8)
    expected = calibration_curve(truth, stated, n_bins=8)
    np.testing.assert_allclose([curve.observed, curve.predicted], expected)


@pytest.mark.parametrize(
    ("shape", "options"),
    [((), {}), ((3,), {"multioutput": "uniform_average"}), ((3,), {"multioutput": "raw_values"})],
)
def test_regression(rng, weights, shape, options):
    rows = numbers(rng, SIZE, shape)
    for pair in [
        (sy.mse, sk.mean_squared_error),
        (sy.rmse, sk.root_mean_squared_error),
        (sy.mae, sk.mean_absolute_error),
        (sy.mape, sk.mean_absolute_percentage_error),
        (sy.r2, sk.r2_score),
        (sy.explained_variance, sk.explained_variance_score),
    ]:
        assert_agree(*pair, rows, weights, **options)


def test_r2_of_summed_outputs_weighs_them_by_variance(rng, weights):
    theirs = partial(sk.r2_score, multioutput="variance_weighted")
    assert_agree(sy.r2, theirs, numbers(rng, SIZE, (3,)), weights)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(sy.word_error_rate, jiwer.wer), (sy.character_error_rate, jiwer.cer)]
)
def test_error_rates(rng, ours, theirs):
    rows, times = transcripts(rng, 40), np.arange(40) % 3
    assert ours(rows.truth, rows.b) == close(theirs(rows.truth, rows.b))
    repeated = rows.take(np.repeat(np.arange(40), times))
    assert ours(rows.truth, rows.b, sample_weight=times) == close(
        theirs(repeated.truth, repeated.b)
    )

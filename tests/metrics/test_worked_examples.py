"""Published and hand-calculated figures, compared to the digits that they are known to."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest

import steelyard as sy

pytestmark = pytest.mark.filterwarnings("ignore::steelyard.UndefinedMetricWarning")


def cells(counts):
    return counts.tp, counts.fn, counts.fp, counts.tn


class TestLabels:
    @pytest.mark.parametrize(
        ("metric", "value"),
        [
            (sy.accuracy, 0.7127),
            (sy.error_rate, 0.2873),
            (sy.precision, 0.6264),
            (sy.recall, 0.6713),
            (sy.false_positive_rate, 0.2604),
            (sy.specificity, 0.7396),
            (sy.f1, 0.6480),
            (sy.mcc, 0.4065),
            (sy.jaccard, 0.4793),
        ],
    )
    def test_spam_rule_from_rows_and_from_counts(self, spambase, metric, value):
        assert round(metric(spambase.Class, spambase.rule), 4) == value
        counts = sy.ConfusionMatrix.from_counts(tp=1217, fn=596, fp=726, tn=2062)
        assert round(metric(counts), 4) == value

    def test_spam_rule_counts(self, spambase):
        assert cells(sy.confusion_matrix(spambase.Class, spambase.rule)) == (1217, 596, 726, 2062)

    @pytest.mark.parametrize(
        ("metric", "bounds"),
        [
            (sy.accuracy, (0.700, 0.726)),
            (sy.precision, (0.605, 0.648)),
            (sy.recall, (0.650, 0.693)),
            (sy.false_positive_rate, (0.244, 0.277)),
        ],
    )
    def test_spam_rule_wald_intervals(self, spambase, metric, bounds):
        estimate = sy.interval(metric, spambase.Class, spambase.rule, method="wald")
        assert (round(estimate.low, 3), round(estimate.high, 3)) == bounds

    def test_spam_rule_f1_bootstrap(self, spambase):
        estimate = sy.bootstrap(sy.f1, spambase.Class, spambase.rule)
        assert (estimate.low, estimate.high) == pytest.approx((0.631, 0.666), abs=0.003)

    def test_spam_rule_against_flagging_nothing(self, spambase):
        nothing = np.zeros(len(spambase), bool)
        comparison = sy.compare(sy.accuracy, spambase.Class, spambase.rule, nothing, method="t")
        assert round(comparison.difference, 4) == 0.1067
        assert (round(comparison.low, 3), round(comparison.high, 3)) == (0.088, 0.125)

    def test_flagging_everything_and_nothing(self, spambase):
        truth, ones = spambase.Class, np.ones(len(spambase), int)
        metrics = sy.accuracy, sy.recall, sy.precision, sy.f1
        assert [round(metric(truth, ones), 4) for metric in metrics] == [0.394, 1, 0.394, 0.5653]
        accuracy, recall, precision, f1 = (metric(truth, 0 * ones) for metric in metrics)
        assert (round(accuracy, 4), recall) == (0.606, 0)
        assert (precision.reason, f1.reason) == ("no positive predictions", "no true positives")

    def test_three_class_matrix(self):
        matrix = np.array([[3, 7, 0], [0, 50, 0], [0, 12, 18]])
        rows = np.divmod(np.repeat(np.arange(9), matrix.ravel()), 3)
        assert sy.confusion_matrix(*rows).matrix.tolist() == matrix.tolist()
        assert sy.accuracy(*rows) == 71 / 90
        assert sy.recall(*rows, average=None).tolist() == [0.3, 1, 0.6]
        assert sy.balanced_accuracy(*rows) == pytest.approx(1.9 / 3)
        for metric in (sy.precision, sy.recall, sy.f1):
            assert metric(*rows, average="micro") == pytest.approx(71 / 90)

    @pytest.mark.parametrize(
        ("fp", "tn", "fpr", "alerts"),
        [(64, 399896, "1.60e-04", 3), (3200, 396760, "8.00e-03", 101)],
    )
    def test_rare_positives(self, fp, tn, fpr, alerts):
        matrix = sy.ConfusionMatrix.from_counts(tp=32, fn=8, fp=fp, tn=tn)
        recall, rate = sy.recall(matrix), sy.false_positive_rate(matrix)
        assert (recall, f"{rate:.2e}") == (0.8, fpr)
        assert sy.precision(matrix) == pytest.approx(1 / alerts)
        assert sy.precision_at_base_rate(recall, rate, 1e-4) == pytest.approx(1 / alerts)

    @pytest.mark.parametrize(("method", "high"), [("wilson", 0.003827), ("exact", 0.003682)])
    def test_none_of_a_thousand(self, method, high):
        estimate = sy.proportion_interval(0, 1000, method=method)
        assert (estimate.value, estimate.low, round(estimate.high, 6)) == (0, 0, high)

    def test_identities_of_f_scores(self):
        matrix = sy.ConfusionMatrix.from_counts(tp=7, fn=3, fp=13, tn=20)
        assert sy.jaccard(matrix) == pytest.approx(sy.f1(matrix) / (2 - sy.f1(matrix)))
        assert sy.f_beta(matrix, beta=1e-6) == pytest.approx(7 / 20)
        assert sy.f_beta(matrix, beta=1e6) == pytest.approx(7 / 10)


class TestScores:
    def test_four_scores(self):
        rows = [1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]
        assert (sy.roc_auc(*rows), sy.average_precision(*rows)) == pytest.approx((0.75, 5 / 6))
        for budget, recall, threshold in ((0, 0.5, 0.9), (0.5, 1, 0.7)):
            assert sy.recall_at_fpr(*rows, max_fpr=budget) == recall
            assert sy.threshold_at_fpr(*rows, max_fpr=budget) == threshold

    @pytest.mark.parametrize(
        ("column", "area", "bounds"),
        [
            ("word_freq_remove", 0.7031303, (0.69, 0.71)),
            ("word_freq_george", 0.3633321, (0.35, 0.37)),
            ("char_freq_!", 0.8290461, (0.82, 0.84)),
            ("capital_run_length_average", 0.7882004, (0.77, 0.80)),
        ],
    )
    def test_spambase_columns(self, spambase, column, area, bounds):
        estimate = sy.bootstrap(sy.roc_auc, spambase.Class, spambase[column])
        assert round(estimate.value, 7) == area
        assert (estimate.low, estimate.high) == pytest.approx(bounds, abs=0.007)
        assert round(1 - sy.roc_auc(spambase.Class, -spambase[column]), 7) == area

    @pytest.mark.parametrize(
        ("threshold", "counts", "rates"),
        [
            (0.3, (1805, 8, 2024, 764), [0.4714, 0.9956, 0.6398, 0.5584]),
            (0.4, (1435, 378, 906, 1882), [0.6130, 0.7915, 0.6909, 0.7209]),
            (0.5, (910, 903, 499, 2289), [0.6458, 0.5019, 0.5649, 0.6953]),
            (0.6, (398, 1415, 258, 2530), [0.6067, 0.2195, 0.3224, 0.6364]),
            (0.7, (94, 1719, 111, 2677), [0.4585, 0.0518, 0.0932, 0.6023]),
            (0.85, (5, 1808, 29, 2759), []),
        ],
    )
    def test_spambase_thresholds(self, spambase, threshold, counts, rates):
        point = sy.at_threshold(spambase.Class, spambase.score, threshold=threshold)
        f1 = sy.f1(spambase.Class, spambase.score >= threshold)
        assert cells(point) == counts
        actual = np.round([point.precision, point.recall, f1, point.accuracy], 4)
        assert actual[: len(rates)].tolist() == rates

    def test_spambase_best_f1_and_one_percent_budget(self, spambase):
        point = sy.best_threshold(spambase.Class, spambase.score, metric=sy.f1)
        f1 = sy.f1(spambase.Class, spambase.score >= point.threshold)
        actual = np.round([f1, point.threshold, point.precision, point.recall], 4)
        assert actual.tolist() == [0.7008, 0.3573, 0.5908, 0.8610]
        assert sy.recall_at_fpr(spambase.Class, spambase.score, max_fpr=0.01) == 4 / 1813

    def test_nsl_kdd_threshold_carried_to_the_test_set(self, shared_data):
        folder = shared_data / "nsl-kdd"
        valid, test = (pl.read_csv(folder / name) for name in ("valid.csv", "test.csv"))
        chosen = sy.threshold_at_fpr(
            valid["label"], valid["score_gb"], max_fpr=0.001, pos_label="attack"
        )
        assert chosen == 0.8978722288479859
        point = sy.at_threshold(
            test["label"], test["score_gb"], threshold=chosen, pos_label="attack"
        )
        assert cells(point) == (7639, 12833 - 7639, 245, 9711 - 245)
        assert round(point.precision_at_base_rate(0.001), 5) == 0.02307
        attacks = test.filter(label="attack")["attack_type"]
        unseen = sy.unseen_groups((folder / "train_types.txt").read_text().split(), attacks)
        assert (len(unseen), attacks.is_in(unseen).sum()) == (18, 3752)


class TestProbabilities:
    @pytest.mark.parametrize(("base", "total"), [(2, 1.321928), (None, 0.9162907), (10, 0.39794)])
    def test_summed_cross_entropy_in_each_unit(self, base, total):
        actual = sy.cross_entropy([0, 1], [[0.8, 0.2], [0.5, 0.5]], base=base, reduction="sum")
        assert actual == pytest.approx(total, abs=1e-7)

    @pytest.mark.parametrize(("true", "bits"), [(0, 1), (1, 2), (2, 2)])
    def test_one_row(self, true, bits):
        assert sy.cross_entropy([true], [[0.5, 0.25, 0.25]], base=2, labels=[0, 1, 2]) == bits

    @pytest.mark.parametrize("count", [2, 7, 50])
    def test_uniform_perplexity_is_the_number_of_classes(self, count):
        uniform = np.full((count, count), 1 / count)
        assert sy.perplexity(range(count), uniform) == pytest.approx(count)
        for base in (2, math.e, 10):
            logs = [math.log(1 / count, base)] * 3
            assert sy.perplexity_from_log_probs(logs, base=base) == pytest.approx(count)

    def test_world_cup_forecasts(self, shared_data):
        games = pd.read_csv(shared_data / "as-saved" / "fivethirtyeight_world_cup.csv")
        stated = ["prob1", "probtie", "prob2"]
        happened = games[[f"{name}_outcome" for name in stated]]
        assert round(sy.cross_entropy(happened, games[stated]), 6) == 0.899169


class TestRegression:
    def test_a_poor_constant(self):
        rows = [1, 2, 3, 4], [10] * 4
        assert (sy.sse(*rows), sy.r2(*rows)) == (230, -45)

    def test_an_offset(self):
        rows = [2, 4, 6, 8, 10], [3, 5, 7, 9, 11]
        assert (sy.r2(*rows), sy.explained_variance(*rows)) == (0.875, 1)

    def test_vector_residuals(self):
        truth = np.arange(10).reshape(5, 2)
        guess, metrics = truth + np.array([3, 4]), (sy.mse, sy.rmse, sy.mae)
        assert [metric(truth, guess) for metric in metrics] == [25, 5, 7]
        averaged = [metric(truth, guess, multioutput="uniform_average") for metric in metrics]
        assert averaged == [12.5, 3.5, 3.5]

    @pytest.mark.parametrize(("degree", "r2"), [(1, 0.605948), (2, 0.687559)])
    def test_mpg_on_horsepower(self, shared_data, degree, r2):
        cars = pd.read_csv(shared_data / "auto.csv")
        fitted = np.polyval(np.polyfit(cars.horsepower, cars.mpg, degree), cars.horsepower)
        assert round(sy.r2(cars.mpg, fitted), 6) == r2


@pytest.mark.parametrize(
    ("reference", "hypothesis", "edits", "rate"),
    [
        ("the cat sat on the mat", "the cat sit on mat", (1, 1, 0), 1 / 3),
        ("yes", "no " * 100, (1, 0, 99), 100),
    ],
    ids=["short", "long hypothesis"],
)
def test_word_errors(reference, hypothesis, edits, rate):
    counts = sy.edit_counts(reference, hypothesis)
    assert (counts.substitutions, counts.deletions, counts.insertions) == edits
    assert sy.word_error_rate(reference, hypothesis) == rate

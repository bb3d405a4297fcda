"""Columns of every library, and numbers of every width, give the same answers."""

import uuid
from datetime import datetime

import ml_dtypes
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import steelyard as sy

TRUTH, SCORES = [1, 0, 1, 0], [0.9, 0.8, 0.7, 0.6]


class Tensor:
    """Like a tensor that records gradients, it converts only once it is detached."""

    def __init__(self, values, attached=True):
        self.values, self.attached = np.array(values), attached
        self.dtype, self.shape = self.values.dtype, self.values.shape

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return (Tensor(row, self.attached) for row in self.values)

    @property
    def ndim(self):
        return self.values.ndim

    def detach(self):
        return Tensor(self.values, attached=False)

    def __array__(self, dtype=None, copy=None):
        if self.attached:
            raise RuntimeError("detach it first")
        return self.values


def read_only_strided(values):
    array = np.repeat(values, 2)[::2]
    array.flags.writeable = False
    return array


NULLABLE = {
    "list": list,
    "tuple": tuple,
    "object array": lambda values: np.array(values, object),
    "pandas": lambda values: pd.Series(values, index=[7, 5, 3, 1]),
    "pandas nullable": lambda values: pd.Series(pd.array(values)),
    "pandas categorical": lambda values: pd.Series(values, dtype="category"),
    "pandas arrow": lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    "pandas frame": lambda values: pd.DataFrame({"only": values}),
    "polars": pl.Series,
    "polars frame": lambda values: pl.DataFrame({"only": values}),
    "arrow": pa.array,
    "arrow chunks": lambda values: pa.chunked_array([values[:1], values[1:]]),
    "arrow dictionary": lambda values: pa.chunked_array([pa.array(values).dictionary_encode()]),
}
KINDS = {
    **NULLABLE,
    "read-only strided": read_only_strided,
    "big-endian": lambda values: (a := np.array(values)).astype(a.dtype.newbyteorder(">")),
    "column": lambda values: np.array(values)[:, None],
    "tensor": Tensor,
}


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS.keys())
def test_every_kind_of_column(kind):
    assert sy.roc_auc(kind(TRUTH), kind(SCORES), sample_weight=kind([3, 1, 1, 1])) == 7 / 8
    assert sy.recall(kind([True, False, True, False]), kind([True, True, False, False])) == 0.5
    assert sy.precision(kind(list("abab")), kind(list("aaab")), pos_label="a") == 2 / 3
    assert sy.mae(kind(TRUTH), kind(SCORES)) == pytest.approx(0.45)
    assert sy.brier_score(kind(TRUTH), kind(SCORES)) == pytest.approx(0.275)
    assert sy.perplexity_from_log_probs(kind([-1.0, -2.0, -2.0, -3.0]), base=2) == pytest.approx(4)
    by_group = sy.recall_by_group(
        kind(TRUTH), kind(SCORES), groups=kind(list("yyxx")), threshold=0.8
    )
    assert by_group == [("y", 1, 1, 1), ("x", 1, 0, 0)]


@pytest.mark.parametrize("kind", NULLABLE.values(), ids=NULLABLE.keys())
@pytest.mark.parametrize("values", [[1, 0], [True, False], [1.0, 0.0], ["a", "b"]], ids=str)
def test_a_gap_is_refused_in_every_kind_of_column(kind, values):
    whole, gappy = kind(values * 2), kind([*values, None, values[0]])
    for metric in (sy.accuracy,) if values[0] == "a" else (sy.accuracy, sy.roc_auc, sy.mse):
        with pytest.raises(sy.InputError, match="y_pred, row 2: the value is missing"):
            metric(whole, gappy)


def test_a_masked_value_is_missing():
    with pytest.raises(sy.InputError, match="y_pred, row 1: the value is missing"):
        sy.mse([1, 2], np.ma.array([1, 2], mask=[0, 1]))


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["z", "b", "unused", "a"])], ids=str)
def test_polars_categories_go_by_name(dtype):
    matrix = sy.confusion_matrix(pl.Series(list("zab"), dtype=dtype), list("zaa"))
    assert matrix.labels == ("a", "b", "z")
    assert matrix.matrix.tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("kind", [list, Tensor, pd.DataFrame, pd.Series, pl.Series, pa.array])
def test_every_kind_of_matrix(kind):
    assert sy.cross_entropy([0, 1], kind([[0.5, 0.5], [0.75, 0.25]]), base=2) == 1.5


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u4", "i8", "u8", "f2", "f4"])
def test_labels_of_every_width(dtype):
    truth, guess = np.array([[0, 100, 127, 127], [0, 127, 127, 100]], dtype)
    assert sy.confusion_matrix(truth, guess).matrix.tolist() == [[1, 0, 0], [0, 0, 1], [0, 1, 1]]


@pytest.mark.parametrize(("negative", "positive"), [(False, True), (0, 1), (-1, 1), (0.0, 1.0)])
def test_the_positive_class_is_inferred_where_there_is_no_doubt(negative, positive):
    matrix = sy.confusion_matrix([positive] * 3, [positive, negative, negative])
    assert matrix.matrix.tolist() == [[0, 0], [2, 1]]


def test_a_named_positive_class_comes_last_and_the_axes_are_printed():
    matrix = sy.confusion_matrix(list("aaab"), list("abbb"), pos_label="a")
    assert (matrix.labels, matrix.matrix.tolist()) == (("b", "a"), [[1, 0], [2, 1]])
    assert (matrix.tp, matrix.fn, matrix.fp, matrix.tn) == (1, 2, 0, 1)
    assert str(matrix).startswith("truth \\ predicted")


@pytest.mark.parametrize("threshold", [0.7, np.float64(0.7), np.float32(0.7), 0.1])
def test_float32_scores_are_flagged_as_numpy_would(threshold):
    scores = np.float32([0.7, 0.1, 0.7, 0.9])
    expected = np.count_nonzero(scores >= threshold)
    for inputs in ((TRUTH, scores), (sy.operating_points(TRUTH, scores),)):
        point = sy.at_threshold(*inputs, threshold=threshold)
        assert point.tp + point.fp == expected


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_printed_threshold_flags_the_same_rows(dtype):
    scores = np.array(SCORES, dtype)
    printed = str(sy.threshold_at_fpr(TRUTH, scores, max_fpr=0.5))
    for column in (scores, scores.astype(np.float64)):
        assert (column >= float(printed)).tolist() == [True, True, True, False]


@pytest.mark.parametrize("kind", [list, np.uint64, pl.Series, pd.array, pa.array])
def test_large_integer_scores_keep_their_order(kind):
    scores = kind([2**60 + step for step in (4, 3, 2, 1)])
    assert sy.roc_auc(TRUTH, scores) == 0.75
    assert sy.threshold_at_fpr(TRUTH, scores, max_fpr=0.5) == 2**60 + 2
    assert sy.at_threshold(TRUTH, scores, threshold=2**60 + 2).fp == 1


@pytest.mark.parametrize("start", [2**60, 2**63 - 3, 2**70])
@pytest.mark.parametrize("kind", ["list", "object array"])
def test_python_integers_are_ranked_exactly_or_refused(start, kind):
    try:
        outcome = sy.roc_auc(TRUTH, KINDS[kind]([start + step for step in (4, 3, 2, 1)]))
    except sy.InputError as refusal:
        outcome = refusal.argument
    assert outcome in (0.75, "y_pred")


def test_float32_input_is_summed_in_float64():
    errors = np.float32([2**24] + [1] * 999)
    assert sy.mae(np.zeros(1000, np.float32), errors) == (2**24 + 999) / 1000


def test_variances_are_centred_also_across_batches():
    truth = 1e12 + np.array([2, 4, 6, 8, 10])
    parts = (
        sy.regression_sums(truth[:2], truth[:2] + 1),
        sy.regression_sums(truth[2:], truth[2:] + 1),
    )
    assert sy.r2(truth, truth + 1) == pytest.approx(0.875)
    assert sy.r2(sum(parts)) == pytest.approx(0.875)


def test_probabilities_rounded_in_a_file_are_accepted():
    assert sy.cross_entropy([0], [[0.33] * 3]) == pytest.approx(-np.log(0.33))


def test_dates_as_groups_stay_dates():
    days = np.array(["2020-01-01"] * 4, "datetime64[ns]")
    (only,) = sy.recall_by_group(TRUTH, SCORES, groups=days, threshold=0.5)
    assert pd.Timestamp(str(only.group)) == datetime(2020, 1, 1)


def test_text_is_put_in_nfc_and_nothing_else():
    assert sy.word_error_rate("caf\u00e9 Noir.", "cafe\u0301 noir") == 0.5


def test_lists_of_tensors_that_need_gradients():
    assert sy.roc_auc(list(Tensor(TRUTH)), list(Tensor(SCORES))) == 0.75
    rows = Tensor([[0.5, 0.5], [0.75, 0.25]])
    for stated in (list(rows), [list(row) for row in rows]):
        assert sy.cross_entropy([0, 1], stated, base=2) == 1.5
    assert (
        sy.cross_entropy(
            [Tensor([0, 1, -100])], [Tensor([*rows.values, [0, 0]])], base=2, ignore_index=-100
        )
        == 1.5
    )


def test_bfloat16():
    class Brain(Tensor):
        """NumPy cannot take such a tensor until it is widened."""

        def detach(self):
            self.dtype = "torch.bfloat16"
            return self

        def float(self):
            return Tensor(self.values, attached=False)

    for kind in (Brain, lambda values: np.array(values, ml_dtypes.bfloat16)):
        assert sy.roc_auc(kind(TRUTH), kind(SCORES)) == 0.75
        assert sy.mae(kind([1, 2]), list(kind([1.5, 2])) if kind is not Brain else [1.5, 2]) == 0.25
        assert sy.perplexity(
            [[0, 1]], kind(np.ones((1, 2, 2000))), from_logits=True
        ) == pytest.approx(2000)


MONTHS = pd.period_range("2020-01", periods=2, freq="M").repeat(2)
IDS = [uuid.UUID(int=number) for number in (1, 1, 2, 2)]
ARROW_IDS = pa.array([each.bytes for each in IDS], pa.uuid())


@pytest.mark.parametrize(
    "names",
    [
        MONTHS,
        pd.Series(MONTHS),
        IDS,
        pd.Series(IDS),
        ARROW_IDS,
        pd.Series(pd.arrays.ArrowExtensionArray(ARROW_IDS)),
    ],
)
def test_periods_and_uuids_name_groups_clusters_and_rows(names):
    design = dict.fromkeys(("groups", "clusters", "row_names"), names)
    report = sy.regression_report([1, 2, 3, 4], [1, 2, 3, 9], reps=10, **design).to_dict()
    last = "2020-02" if isinstance(names[0], pd.Period) else str(IDS[-1])
    actual = {row["group"]: row["value"] for row in report["results"] if row["metric"] == "mae"}
    assert (actual[last], report["settings"]["clusters"]) == (2.5, 2)
    assert report["details"][0]["rows"][0][0] == last


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("classes", "names"),
    [
        (["ham", "spam"], ["p_ham", "p_spam"]),
        (["ham", "spam"], ["Ham prob", "Spam prob"]),
        (["ham", "spam"], ["probHam", "probSpam"]),
        (["ham", "spam"], ["p_other", "p_spam"]),
        (["not spam", "spam"], ["P(not_spam)", "P(spam)"]),
        (["<=50K", ">50K"], [".pred_<=50K", ".pred_>50K"]),
        ([-1, 1], ["p_-1", "p_1"]),
        ([False, True], ["p_false", "p_true"]),
        ([2, 10], ["class2", "class10"]),
    ],
)
def test_columns_are_never_read_against_their_names(frame, classes, names):
    columns = dict(zip(names, ([0.5, 0.75], [0.5, 0.25]), strict=True))
    assert sy.cross_entropy(classes, frame(columns), base=2) == 1.5
    swapped = frame(dict(reversed(columns.items())))
    assert sy.cross_entropy(classes, swapped, labels=classes[::-1], base=2) == 1.5
    for metric in (sy.cross_entropy, sy.roc_auc):
        with pytest.raises(sy.InputError, match="and are read as"):
            metric(classes, swapped)


def test_columns_counted_from_1_do_not_name_classes_counted_from_0():
    stated = pd.DataFrame([[0.5, 0.25, 0.25]] * 3, columns=["V1", "V2", "V3"])
    assert sy.cross_entropy([0, 1, 2], stated, base=2) == pytest.approx(5 / 3)


def test_outputs_are_never_read_against_their_names():
    with pytest.raises(sy.InputError, match="and are read as"):
        sy.mse(pd.DataFrame({"x": [1], "y": [2]}), pd.DataFrame({"y_hat": [2], "x_hat": [1]}))


def test_the_truth_may_be_column_numbers_where_a_class_is_absent():
    stated = [[0.5, 0.25, 0.25]] * 2
    assert sy.cross_entropy([0, 2], stated, base=2) == 1.5
    assert sy.cross_entropy([1, 2], pd.DataFrame(stated, columns=["p0", "p1", "p2"]), base=2) == 2
    assert sy.cross_entropy([1, 2], stated, base=2, ignore_index=-100) == 2
    # These might as well count from 1.
    with pytest.raises(sy.InputError, match=r"labels=range\(3\)"):
        sy.cross_entropy([1, 2], stated)


def test_a_probability_within_float32_rounding_of_the_range_is_in_range():
    assert sy.cross_entropy([1, 0], [1.0000001, -1e-8]) == 0
    assert sy.cross_entropy([0], [1.0000001]) == np.inf
    assert sy.brier_score([0], np.float32([[1.0000001, 0]])) == 0
    with pytest.raises(sy.InputError, match=r"1\.00001 is not a probability"):
        sy.brier_score([1], [1.00001])


def test_many_tied_negative_halves_are_ranked_as_wider_numbers_are():
    # NumPy's own sort gets these wrong on some processors.
    rng = np.random.default_rng(0)
    truth, scores = rng.random(60_000) < 0.5, rng.choice([-3.0, -2, -1, 1, 2], 60_000)
    halves = scores.astype(np.float16)
    assert sy.roc_auc(truth, halves) == pytest.approx(roc_auc_score(truth, scores), rel=1e-12)
    for share in (0.1, 0.3, 0.5):
        assert sy.percentile(halves, share) == np.quantile(scores, share)


@pytest.mark.parametrize(
    ("truth", "names"),
    [
        (["ham", "spam"], ["prob_spam", "proba_ham"]),
        ([False, True], ["p_1", "p_0"]),
        ([-1, 1], ["p_+1", "p_-1"]),
        ([0, 1], ["p_pos", "p_neg"]),
    ],
)
def test_column_names_in_other_words_still_show_their_order(truth, names):
    frame = pd.DataFrame([[0.1, 0.9], [0.9, 0.1]], columns=names)
    with pytest.raises(sy.InputError, match="Put them in that order"):
        sy.cross_entropy(truth, frame)
    assert sy.cross_entropy(truth, frame[names[::-1]]) == pytest.approx(-np.log(0.9))


def test_with_pass_at_k_a_frame_of_benchmark_scores_must_say_if_it_holds_models():
    with pytest.raises(sy.InputError, match="models or samples"):
        sy.benchmark_report(pd.DataFrame({"old": [0, 1], "new": [1, 1]}), k=1)

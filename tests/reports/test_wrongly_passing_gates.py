"""Gates that must fail, each on evidence that looks good and is not."""

import numpy as np
import pytest

import steelyard as sy


@pytest.fixture
def loaded(tmp_path):
    def load(report):
        report.save(tmp_path / "report.json")
        return sy.Report.load(tmp_path / "report.json")

    return load


def test_perplexities_of_different_tokens_in_a_loaded_report(loaded):
    report = loaded(sy.perplexity_report({"a": [[-1] * 4] * 30, "b": [[-1.5]] * 30}))
    (failure,) = report.check("perplexity[model=a, against=b] < 0")
    assert "tokens differ" in failure


def test_a_loss_that_the_resamples_are_too_few_to_show(loaded):
    def fit(y_true, y_pred):
        return -float(np.mean(np.square(y_true - y_pred)))

    rng, groups = np.random.default_rng(0), np.arange(400) % 8
    error, gate = rng.normal(size=400), "fit[model=new, against=old, group=*] not worse"
    models = {"new": error * np.where(groups == 3, 50, 0.9), "old": error}
    report = sy.regression_report(np.zeros(400), models, groups=groups, metrics=fit, reps=200)
    for each in report, loaded(report):
        (failure,) = each.check(gate)
        assert "--reps" in failure
        assert "group 3" in failure


def risks():
    rng = np.random.default_rng(0)
    risk = 0.4 * rng.random(6000)
    return rng.random(6000) < risk, risk


def test_a_ratio_is_nearer_to_1_on_its_own_scale():
    y, risk = risks()
    # Observed / expected is 0.4 and 1.7, which is off by a factor of 2.5 and of 1.7.
    report = sy.detection_report(y, {"new": risk * 2.5, "old": risk / 1.7}, probabilities=True)
    assert report.check("observed_expected_ratio[model=new, against=old] not worse")
    assert report.check("observed_expected_ratio[model=old, against=new] better") == []


def test_being_as_far_off_on_the_other_side_is_not_better():
    y, risk = risks()
    old = sy.detection_report(y, risk * 1.25, probabilities=True)
    new = sy.detection_report(y, risk / 1.22, probabilities=True, against=old)
    assert new.check("observed_expected_ratio[against=stored] better")


def test_ignoring_the_hardest_class_is_no_improvement():
    y = np.arange(300) % 3
    with pytest.raises(sy.InputError, match="ignored label has changed"):
        sy.classification_report(
            y, y % 2, ignore_index=2, against=sy.classification_report(y, y % 2)
        )


def test_incomplete_stored_results(loaded):
    whole = [[1, 0, 1, 1]] * 40
    old = loaded(sy.benchmark_report({"a": [[0]] * 10 + whole[10:], "b": whole}))
    new = sy.benchmark_report({"a": whole, "b": whole}, against=old)
    (failure,) = new.check("mean_score[against=stored] not worse")
    assert "model a" in failure
    assert "stored results are incomplete" in failure


def test_a_model_that_lacks_the_metric():
    y = np.arange(60) % 2
    report = sy.classification_report(y, {"a": y, "b": 1 - y}, y_prob={"a": 0.1 + 0.8 * y})
    assert report.check("roc_auc > 0.9") == ["'roc_auc > 0.9' fails: b has no macro ROC AUC."]
    assert report.check("roc_auc[model=a] > 0.9") == []


def test_the_cheapest_threshold_of_noise_saves_nothing():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    gates, flattered = ["expected_cost.high < 0.5", "expected_cost[against=baseline] better"], 0
    for _ in range(12):
        # The best of a few draws stands in for the lucky ones among many.
        draws = rng.normal(size=(8, 100))
        luck = np.cumsum(2 * y[np.argsort(-draws)] - 1, axis=1).max(axis=1)
        report = sy.detection_report(y, draws[luck.argmax()], cost_fp=1, cost_fn=1, reps=20)
        flattered += report["expected_cost"].high < 0.5
        assert len(report.check(gates)) == 2
    assert flattered
    skilled = sy.detection_report(y, rng.normal(size=100) + 3 * y, cost_fp=1, cost_fn=1, reps=20)
    assert skilled.check(gates) == []


def test_a_run_that_lacks_a_query_is_not_shown_to_be_no_worse():
    qrels = {f"q{k}": {"a": 1} for k in range(40)}
    old = {query: ["a"] for query in qrels}
    report = sy.retrieval_report(qrels, {"new": dict(list(old.items())[1:]), "old": old})
    (failure,) = report.check("ndcg@10[model=new, against=old] not worse")
    assert "no gate passes on such evidence" in failure
    assert report.check("ndcg@10[model=new] > 0.9")


def test_a_vanished_group_fails_on_a_metric_that_was_not_stored():
    y, groups = np.arange(90) % 2, np.repeat(list("abc"), 30)
    old = sy.classification_report(y, y, groups=groups)
    new = sy.classification_report(y[:60], y[:60], groups=groups[:60], against=old)
    (failure,) = new.check("mcc[group=*] > 0.5")
    assert failure.endswith("and not in these rows) for group c.")


def test_shifted_scores_are_no_improvement():
    y, risk = risks()
    old = sy.detection_report(y, risk, max_fpr=0.05)
    codes = {f.code for f in sy.detection_report(y, risk + 2, max_fpr=0.05, against=old).findings}
    assert "got-worse" in codes
    assert "got-better" not in codes


def test_a_threshold_for_another_base_rate_is_not_compared():
    y, risk = risks()
    old, costs = None, {"cost_fp": 1, "cost_fn": 5}
    for base_rate in (0.1, 0.3):
        old = sy.detection_report(y, risk, **costs, base_rate=base_rate, against=old, reps=20)
    (failure,) = old.check("recall[against=stored, threshold_from=rows] better")
    assert "the base rate has changed" in failure
    assert old.check("roc_auc[against=stored] not worse") == []


def test_few_resamples_name_no_weak_group():
    def miss(y_true, y_pred):
        return float(np.mean(np.abs(y_true - y_pred) / y_true))

    rng, groups = np.random.default_rng(0), np.arange(200) % 4
    y = np.where(groups == 3, 2, 10) + rng.random(200)
    guess = y + rng.normal(size=200)
    for reps, code in ((20, "few-resamples"), (400, "weak-group")):
        report = sy.regression_report(y, guess, groups=groups, metrics=miss, reps=reps)
        said = [
            f for f in report.findings if "miss" in f.message.lower() and "group 3" in f.message
        ]
        assert [finding.code for finding in said] == [code]


def test_a_vanished_class_fails_unless_it_was_only_predicted(loaded):
    y = np.repeat(list("abcd"), 30)
    old = sy.classification_report(y, np.where(y == "d", "e", y))
    new = sy.classification_report(y[:90], y[:90], against=loaded(old))
    for report in new, loaded(new):
        for gate in "f1[class=*] > 0.5", "recall[class=*, against=stored] not worse":
            (failure,) = report.check(gate)
            assert failure.endswith("and not in these rows) for class d.")
    assert new.check("f1[class=a] > 0.5") == []
    assert "These rows lack the class d of the stored report." in str(new)


def test_fewer_outputs_are_no_improvement():
    y = np.arange(90.0).reshape(30, 3)
    with pytest.raises(sy.InputError, match="number of outputs has changed"):
        sy.regression_report(y[:, :2], y[:, :2] + 1, against=sy.regression_report(y, y + 1))


def test_groups_whose_ids_are_too_long_for_a_float():
    good, bad = 2**60, 2**60 + 1
    report = sy.regression_report([0] * 4, [1, 1, 9, 9], groups=[good, good, bad, bad])
    assert report[f"mae[group={bad}]"].value == 9
    assert report.check(f"mae[group={good}] < 2") == []
    assert len(report.check(f"mae[group={bad}] < 2")) == 1


def test_a_label_that_only_the_gate_ignores():
    truth, guess, gate = [0, 0, 0, 1, 2], [0, 0, 0, 1, 1], "accuracy[ignore_index=0] > 0.6"
    with pytest.raises(sy.InputError, match="ignore_index is the same for every metric"):
        sy.classification_report(truth, guess, require=gate)
    (failure,) = sy.classification_report(truth, guess, ignore_index=0).check(gate)
    assert "is 0.5000" in failure


@pytest.mark.parametrize("names", [None, ["a", "b", "c"]])
def test_some_labels_of_a_multilabel_model(names):
    truth, guess = np.ones((4, 3), int), np.array([[1, 1, 1], [1, 0, 0], [1, 0, 0], [1, 1, 0]])
    report = sy.classification_report(truth, guess, labels=names)
    chosen = "b|c" if names else "1|2"
    (failure,) = report.check(f"recall[average=macro, labels={chosen}] > 0.5")
    assert "is 0.3750" in failure


def test_one_label_of_a_multilabel_model_against_another_model():
    truth = np.ones((100, 3), int)
    new, old = truth.copy(), truth.copy()
    new[:50, 0], old[:20, 0], old[:80, 1:] = 0, 0, 0
    report = sy.classification_report(truth, {"new": new, "old": old})
    assert report["recall[class=0, model=new, against=old]"].difference == pytest.approx(0.5 - 0.8)
    assert len(report.check("recall[class=*, model=new, against=old] not worse")) == 1


# At a threshold of 0.5: 10 found, 10 missed, 10 false alarms and 170 passed.
RARE = np.repeat([1, 1, 0, 0], [10, 10, 10, 170])
SCORES = np.repeat([0.9, 0.1, 0.9, 0.1], [10, 10, 10, 170]) + np.arange(200) / 1e4


@pytest.mark.parametrize("order", [1, -1])
def test_another_gates_form_of_the_metric_does_not_stand_in(order):
    gates = ["jaccard[pos_label=0] > 0.5", "jaccard > 0.5"][::order]
    (failure,) = sy.detection_report(RARE, SCORES, threshold=0.5, require=gates).unmet
    assert "is 0.3333" in failure


@pytest.mark.parametrize(("negative", "positive"), [(0, 1), (1, 0), ("ham", "spam")])
def test_a_metrics_own_positive_class_is_named_as_in_the_truth(negative, positive):
    truth = np.where(RARE, positive, negative)
    report = sy.detection_report(truth, SCORES, pos_label=positive, threshold=0.5, base_rate=0.01)
    for label, jaccard in ((positive, 10 / 30), (negative, 170 / 190)):
        assert report[f"jaccard[pos_label={label}]"].value == pytest.approx(jaccard)
        cost = report[f"expected_cost[cost_fp=1, cost_fn=1, pos_label={label}]"].value
        assert cost == pytest.approx(0.01 * 10 / 20 + 0.99 * 10 / 180)


def test_other_prices_than_those_that_chose_the_threshold():
    gate = "expected_cost[cost_fp=1, cost_fn=50] < 1"
    with pytest.raises(sy.InputError, match="chooses a threshold by its own prices"):
        sy.detection_report(RARE, SCORES, cost_fp=1, cost_fn=5, require=gate)


def test_a_guarantee_from_rows_that_are_repeated():
    design = {"folds": np.arange(600) % 2, "repeats": np.arange(600) // 200}
    with pytest.raises(sy.InputError, match="each repeat holds every row again"):
        sy.detection_report([*RARE] * 3, [*SCORES] * 3, max_fpr=0.01, confidence=0.95, **design)


@pytest.mark.parametrize("design", [{"folds": np.arange(200) % 10}, {"sample_weight": [0.1] * 200}])
def test_a_total_that_is_smaller_by_its_design(design):
    stored = sy.regression_report(RARE, SCORES)
    worse = sy.regression_report(RARE, 2 * SCORES - RARE, against=stored, **design)
    with pytest.raises(sy.InputError, match="no sse to compare with"):
        worse.check("sse[against=stored] < 0")


def test_as_many_alerts_among_fewer_rows():
    stored = sy.detection_report([*RARE] * 5, [*SCORES] * 5, max_alerts=50)
    report = sy.detection_report(RARE, SCORES, max_alerts=50, against=stored)
    (failure,) = report.check("recall[against=stored, threshold_from=rows] > 0")
    assert "1,000 then, 200 now" in failure


def test_a_stored_threshold_at_a_budget_that_is_no_longer_reported(loaded):
    stored = sy.detection_report(RARE, SCORES, max_fpr=[0.5, 0.1])
    report = sy.detection_report(RARE, SCORES + 1, max_fpr=0.5, against=stored)
    for each in (report, loaded(report)):
        assert each.check("false_positive_rate[max_fpr=0.1, against=stored] not worse")
        assert not each.check("recall[against=stored] not worse")


def test_the_other_class_than_the_one_that_was_inferred():
    stored = sy.classification_report(RARE, y_prob=SCORES)
    with pytest.raises(sy.InputError, match=r"positive class has changed \(1 then, 0 now"):
        sy.classification_report(RARE, y_prob=1 - SCORES, pos_label=0, against=stored)


def test_a_hamming_loss_over_more_labels():
    truth, guess = (np.column_stack([labels, labels]) for labels in (RARE, 1 * (SCORES > 0.5)))
    stored = sy.classification_report(truth, guess)
    padded = (np.pad(labels, [(0, 0), (0, 8)]) for labels in (truth, guess))
    report = sy.classification_report(*padded, against=stored)
    (failure,) = report.check("hamming_loss[against=stored] < 0")
    assert "number of labels has changed" in failure


def test_a_mean_over_groups_without_the_hard_one():
    scores, groups = 1 * (np.arange(300) % 3 > 0), np.arange(300) % 3
    stored, gate = sy.benchmark_report(scores, groups=groups), "mean_score_over_groups"
    easy = sy.benchmark_report(scores[groups > 0], groups=groups[groups > 0], against=stored)
    (failure,) = easy.check(f"{gate}[against=stored] >= 0")
    assert "the set of groups has changed" in failure
    same = sy.benchmark_report(scores, groups=groups, against=stored)
    assert not same.check(f"{gate}[against=stored] >= 0")


def with_a_hard_class(sizes, **options):
    """The first row of each class is missed, and so is every row of the last."""
    truth = np.repeat(["a", "b", "c", "hard"], sizes)
    guess = np.where(truth == "hard", "a", np.roll(truth, 1))
    return sy.classification_report(truth, np.where(guess == "hard", "b", guess), **options)


@pytest.mark.parametrize("metric", ["f1[average=macro, ", "balanced_accuracy["])
@pytest.mark.parametrize(("then", "now"), [(50, 0), (0, 50), (1, 0), (0, 1), (9, 0)])
def test_a_mean_over_classes_without_the_hard_one(metric, then, now, loaded):
    stored = loaded(with_a_hard_class([100, 100, 100, then]))
    report = with_a_hard_class([100, 100, 100, now], against=stored)
    (failure,) = report.check(f"{metric}against=stored] > -1")
    assert "only one of the reports has rows of class hard" in failure
    assert not report.check("recall[class=b, against=stored] not worse")


def test_a_mean_over_the_same_classes_in_other_numbers():
    stored = with_a_hard_class([1000, 1000, 1000, 50])
    report = with_a_hard_class([100, 100, 100, 5], against=stored)
    assert not report.check("f1[average=macro, against=stored] not worse")


def test_a_mean_over_named_classes_outlasts_the_others():
    metric = "f1[average=macro, labels=b|c]"
    stored = with_a_hard_class([100, 100, 100, 50], metrics=[metric])
    report = with_a_hard_class([100, 100, 100, 0], metrics=[metric], against=stored)
    assert not report.check(metric.replace("]", ", against=stored] not worse"))


@pytest.mark.parametrize(("tokens", "passes"), [(21, True), (40, False)])
def test_more_tokens_for_each_byte_of_other_text(tokens, passes):
    def report(rows, tokens, **options):
        lengths = {"n_tokens": [tokens] * rows, "n_bytes": [80] * rows}
        return sy.perplexity_report(-50.0 - np.arange(rows) % 3, **lengths, **options)

    failures = report(59, tokens, against=report(60, 20)).check("perplexity[against=stored] < 0")
    assert (not failures) == passes

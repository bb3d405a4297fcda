"""What holds for the verdicts of every task."""

import numpy as np
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


ROWS = 180
WORDS = np.array(list("abcdefghijklmnopqrstuvwxyz"))


def detection(rng):
    y = np.arange(ROWS) % 3 == 0
    # Ties keep a model from spending its budget, which a sharper model can.
    score = (rng.normal(size=ROWS) + y).round(rng.choice([0, 3]))
    return [y], lambda gain: score + np.where(y, gain, -gain)


def classification(rng):
    y, luck = np.arange(ROWS) % 3, rng.random(ROWS)
    return [y], lambda gain: np.where(luck + gain / 2 > 0.45, y, (y + 1) % 3)


def regression(rng):
    y, error = 9 + rng.normal(size=ROWS), rng.standard_t(3, ROWS)
    return [y], lambda gain: y + error / (1 + gain)


def language_model(rng):
    loss = rng.exponential(2, ROWS)
    return [], lambda gain: -loss / (1 + gain)


def benchmark(rng):
    luck = rng.random(ROWS)
    return [], lambda gain: 1.0 * (luck + gain / 2 > 0.5)


def texts(rng):
    said, luck = rng.choice(WORDS, (ROWS, 7)), rng.random((ROWS, 7))

    def heard(gain):
        return [" ".join(row) for row in np.where(luck + gain[:, None] / 2 > 0.3, said, "0")]

    return [[" ".join(row) for row in said]], heard


def spans(rng):
    luck = rng.random((ROWS, 3))
    tags = np.array(["B-PER", "B-LOC", "B-ORG"])
    return [[tags.tolist()] * ROWS], lambda gain: np.where(
        luck + gain[:, None] / 2 > 0.4, tags, "O"
    ).tolist()


def retrieval(rng):
    score = rng.normal(size=ROWS)

    def run(gain):
        return {
            f"q{k}": {"a": s, "b": -0.5, "c": 0.3} for k, s in enumerate((score + gain).tolist())
        }

    return [{f"q{k}": {"a": 1} for k in range(ROWS)}], run


# Each task's report, its rows, and its gates' metrics. A gain above 0 makes a row no worse.
TASKS = {
    "detect": (sy.detection_report, detection, ["roc_auc", "recall"]),
    "classify": (sy.classification_report, classification, ["accuracy", "macro F1"]),
    "regress": (sy.regression_report, regression, ["mse", "mae", "r2"]),
    "perplexity": (sy.perplexity_report, language_model, ["perplexity"]),
    "benchmark": (sy.benchmark_report, benchmark, ["mean_score"]),
    "wer": (sy.sequence_report, texts, ["wer"]),
    "bleu": (sy.translation_report, texts, ["bleu", "chrf"]),
    "spans": (sy.span_report, spans, ["span_f1"]),
    "retrieve": (sy.retrieval_report, retrieval, ["ndcg@10"]),
}
GROUPS, FOLDS = np.arange(ROWS) // 3 % 4, np.arange(ROWS) // 12 % 5
DESIGNS = {
    "rows": {},
    "clusters": {"clusters": np.arange(ROWS) // 5, "sample_weight": 1 + np.arange(ROWS) % 7},
    "folds": {"folds": FOLDS},
}


def gates(metrics, *claims):
    places = "", ", group=*"
    return [
        f"{metric}[model=new, against=old{place}]{claim}"
        for metric in metrics
        for place in places
        for claim in claims
    ]


def assert_never_worse(report):
    data = report.to_dict()
    rows = [*data["comparisons"], *data["group_comparisons"]]
    assert rows
    assert not [row for row in rows if row["winner"] == "old"]
    blamed = {("better-model", "old"), ("worse-in-group", "new"), ("metrics-disagree", None)}
    assert not [f for f in report.findings if (f.code, f.model) in blamed]
    assert report.unmet == []


def pair(predict, rng):
    gain = rng.choice([0.03, 0.3, 1.5]) * rng.random(ROWS) + 1e-3
    models = {"new": predict(gain), "old": predict(0 * gain)}
    return dict(list(models.items())[:: rng.choice([1, -1])])


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("task", TASKS)
def test_a_model_that_is_better_on_every_row_is_never_called_worse(task, design):
    make_report, draw, metrics = TASKS[task]
    rng = np.random.default_rng([len(task), len(design)])
    truth, predict = draw(rng)
    options = {"groups": GROUPS, "require": gates(metrics, " not worse"), **DESIGNS[design]}
    options |= {"max_fpr": 0.1} if task == "detect" else {}
    assert_never_worse(make_report(*truth, pair(predict, rng), reps=400, **options))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("rule", "is_validated"),
    [
        ({"threshold": 0.5}, False),
        *(
            (rule, is_validated)
            for is_validated in (False, True)
            for rule in (
                {"max_fpr": 0.2},
                {"max_alerts": 50},
                {"min_recall": 0.6},
                {"cost_fp": 1, "cost_fn": 2},
            )
        ),
    ],
    ids=str,
)
def test_nor_at_a_threshold(rule, is_validated, seed):
    rng = np.random.default_rng(seed)
    (y,), predict = detection(rng)
    gain = 0.3 * rng.random(ROWS) + 1e-3
    models, held_out = (
        {"new": scores(gain), "old": scores(0 * gain)} for scores in (predict, detection(rng)[1])
    )
    metrics = ["recall", "false_positive_rate", "precision", "f1"]
    if is_validated or "cost_fp" in rule:
        # These thresholds may really trade one rate for another, which a gate must see.
        metrics = ["expected_cost" if "cost_fp" in rule else "f1"]
    options = {"groups": GROUPS, "require": gates(metrics, " not worse"), **rule}
    options |= {"validation": (y, held_out)} if is_validated else {}
    assert_never_worse(sy.detection_report(y, models, reps=400, **options))


def verdicts(report, names):
    """With each group by what it was called at first."""
    data = report.to_dict()
    winners = {
        (table, row["metric"], row["a"], row["b"], names.get(row.get("group")), row["winner"])
        for table in ("comparisons", "group_comparisons")
        for row in data[table]
    }
    passed = {(row["gate"], names.get(row["group"]), row["passed"]) for row in data["gates"]}
    return sorted((f.code, str(f.model)) for f in report.findings), winners, passed


@pytest.mark.parametrize("what", ["runs", "folds"])
@pytest.mark.parametrize("task", TASKS)
def test_renumbering_runs_folds_or_groups_changes_no_verdict(task, what):
    make_report, draw, metrics = TASKS[task]
    rng = np.random.default_rng([len(task), len(what)])
    truth, predict = draw(rng)
    # One group is clearly lost, so that there are verdicts of each kind.
    gains = {"new": np.where(GROUPS == 1, -0.5, 0.5), "old": np.zeros(ROWS)}
    runs = {m: [predict(g + 0.2 * rng.random(ROWS)) for _ in range(3)] for m, g in gains.items()}

    def judged(order, groups, folds):
        if what == "runs":
            models, design = {m: sy.Runs([r[k] for k in order]) for m, r in runs.items()}, {}
        else:
            models, design = {m: r[0] for m, r in runs.items()}, {"folds": folds[FOLDS]}
        require = gates(metrics, " better", " not worse")
        design |= {"max_fpr": 0.1} if task == "detect" else {}
        report = make_report(
            *truth, models, groups=groups[GROUPS], require=require, reps=400, **design
        )
        return verdicts(report, {name: k for k, name in enumerate(groups.tolist())})

    first = judged([0, 1, 2], np.arange(4), np.arange(5))
    assert first == judged([2, 0, 1], np.array(["z", "10", "b", "9"]), np.array([40, 7, 9, 1, 3]))

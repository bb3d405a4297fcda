"""Files as their authors saved them, each by one command."""

import csv

import jiwer
import pytest
from pytest import approx  # noqa: PT013

pytestmark = pytest.mark.slow


@pytest.fixture
def saved(shared_data):
    return shared_data / "as-saved"


def test_weka(command, saved):
    report = command.report(f"classify '{saved}/weka_j48_cv.csv' --truth actual --pred predicted")
    assert report.value_of("accuracy") == approx(602 / 4620)


def test_headlines(command, saved):
    line = f"classify '{saved}/headlines_two_models.jsonl' --truth gold --pred pred"
    paired = command.report(f"{line} --model arm --id id")
    assert paired.values_of("accuracy") == approx({"regex": 0.342, "student": 0.854})
    macro = paired.values_of("f1", average="macro")
    assert macro == approx({"regex": 0.3372, "student": 0.840}, abs=5e-4)
    grouped = command.report(f"{line} --group arm")
    assert grouped.value_of("accuracy", "regex") == approx(0.342)


def test_world_cup(command, saved):
    flags = " ".join(f"--truth {c}_outcome --prob {c}" for c in ("prob1", "probtie", "prob2"))
    report = command.report(f"classify '{saved}/fivethirtyeight_world_cup.csv' {flags}")
    assert report.value_of("cross_entropy") == approx(0.899169, abs=5e-7)


def test_four_recognisers(command, saved):
    path = saved / "pandas_index_tabs_asr.csv"
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    models = [name for name in rows[0] if "_transcription_" in name]
    report = command.report(f"wer '{path}' --truth actual --pred " + " --pred ".join(models))
    said = [row["actual"] for row in rows]
    expected = {model: jiwer.wer(said, [row[model] for row in rows]) for model in models}
    assert report.values_of("word_error_rate") == approx(expected)
    assert len({(row["a"], row["b"]) for row in report["comparisons"] if row["b"] in models}) == 6


def test_nsl_kdd(command, shared_data):
    folder = shared_data / "nsl-kdd"
    report = command.report(
        f"detect '{folder}/test.csv' --truth label --positive attack --score score_gb "
        f"--score score_lr --validation '{folder}/valid.csv' --max-fpr 0.001 --base-rate 0.0001 "
        f"--group attack_type --seen-groups '{folder}/train_types.txt'"
    )
    expected = {"score_gb": 0.957949, "score_lr": 0.797644}
    assert report.values_of("roc_auc") == approx(expected, abs=5e-7)
    assert report.value_of("recall", threshold=0.8978722288479859) == approx(7639 / 12833)


def test_librispeech(command, shared_data):
    files = " ".join(
        f"'{shared_data}/librispeech/{n}.tsv'" for n in ("reference", "rnnt", "rnnt_lm")
    )
    report = command.report(f"wer {files} --speaker-pattern '^[^-]+'")
    assert report.values_of("word_error_rate") == approx(
        {"rnnt": 1921 / 52576, "rnnt_lm": 1467 / 52576}
    )

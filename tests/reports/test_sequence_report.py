"""The figures and findings of a report on transcripts."""

from functools import partial

import pytest
from report_lookup import listing, result, said

import steelyard as sy

score = partial(sy.sequence_report, reps=200)
COUNTS = "substitutions", "deletions", "insertions", "reference_length"


@pytest.mark.parametrize("costs", ["unit", "nist"])
def test_librispeech_published_figures(shared_data, costs):
    published = {"rnnt": ([1501, 225, 195], 3.6538), "rnnt_lm": ([1084, 187, 196], 2.7902)}

    def read(name):
        lines = (shared_data / "librispeech" / f"{name}.tsv").read_text().splitlines()
        return dict(sorted(line.split("\t") for line in lines))

    reference = read("reference")
    report = score(
        list(reference.values()),
        {name: list(read(name).values()) for name in published},
        costs=costs,
        clusters=[utterance.split("-")[0] for utterance in reference],
    )
    for model, (split, percent) in published.items():
        *edits, length = (result(report, name, model=model)["value"] for name in COUNTS)
        assert (sum(edits), length) == (sum(split), 52_576)
        assert edits == split or costs == "unit"
        assert round(100 * result(report, "word_error_rate", model=model)["value"], 4) == percent
    assert report.to_dict()["settings"]["clusters"] == 40
    assert said(report, "better-model").startswith("rnnt_lm beats rnnt")


def test_worst_utterances_and_commonest_substitutions():
    report = score(
        ["go left", "left left", "stop"], ["go lift", "lift lift", "stop"], row_names=[*"xyz"]
    )
    assert [row[:3] for row in listing(report, "worst_utterances")] == [["y", 2, 2], ["x", 1, 2]]
    assert listing(report, "substitutions") == [["left", "lift", 3]]
    assert not said(report, "empty-hypotheses") + said(report, "style-errors")


def test_empty_hypotheses_are_counted():
    assert "1 utterance" in said(score(["go", "stop", ""], ["go", "", ""]), "empty-hypotheses")


def test_errors_of_style_are_pointed_out_until_normalised():
    texts = ["Go left.", "Stop!"], ["go left", "stop"]
    assert "100%" in said(score(*texts), "style-errors")
    report = score(*texts, normalize="basic")
    assert result(report, "word_error_rate")["value"] == 0
    assert not said(report, "style-errors")
    assert "case and punctuation were ignored" in report.to_text(full=True)


@pytest.mark.parametrize(
    ("unit", "texts"),
    [("character", (["left"], ["lift"])), ("token", ([[1, 2, 3, 4]], [[1, 3, 4]]))],
)
def test_other_units(unit, texts):
    assert result(score(*texts, unit=unit), f"{unit}_error_rate")["value"] == 0.25


def test_a_speaker_who_is_one_cluster_gets_the_interval_of_the_own_utterances():
    references = ["go left now please"] * 24
    heard = [" ".join(references[0].split()[: 4 - row * row % 7 % 4]) for row in range(24)]
    speakers = ["ann"] * 9 + ["bo"] * 15
    report = sy.sequence_report(references, heard, clusters=speakers, groups=speakers)
    for speaker, rows in (("ann", slice(9)), ("bo", slice(9, None))):
        alone = sy.interval(sy.word_error_rate, references[rows], heard[rows])
        actual = result(report, "word_error_rate", group=speaker)
        assert actual["low"] < actual["high"]
        assert (actual["low"], actual["high"]) == pytest.approx((alone.low, alone.high))
    assert "within one cluster has the interval of its own rows" in " ".join(
        report.to_text(full=True).split()
    )

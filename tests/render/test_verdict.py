import pytest
from made_up import contrast, report_of, result
from page_reading import Page, saved

import steelyard as sy
from steelyard.content.findings import Finding
from steelyard.render.verdict import adjustment_note, verdict


def content_of(models, findings=(), contrasts=()):
    results = [result(model, "BLEU", 30.0, 28.0, 32.0) for model in models]
    return report_of(results, findings, contrasts)._content


def sentences(content):
    return [statement.sentence for statement in verdict(content)]


@pytest.mark.parametrize(
    ("winners", "sentence"),
    [
        (["b"], "y is better than x on BLEU."),
        ([None], "The data cannot tell which model is better on BLEU."),
        (["b", None, "a"], "y is the best of the 3 models on BLEU."),
        ([None, "a", "a"], "No model is clearly the best on BLEU: x and y lost to no other."),
    ],
)
def test_a_winner_must_beat_every_other_model(winners, sentence):
    contrasts = [contrast(*pair, w) for pair, w in zip(["xy", "xz", "yz"], winners, strict=False)]
    assert sentences(content_of("xyz", contrasts=contrasts)) == [sentence]


def test_models_that_cannot_be_compared_are_not_called_equal():
    contrasts = [contrast("x", "y", None, sy.Undefined("one row"))]
    assert sentences(content_of("xy", [], contrasts)) == ["The models cannot be compared on BLEU."]


def test_models_with_different_tokenizers_get_the_reason_and_no_score():
    report = sy.perplexity_report(
        {"fine": [-9, -8, -7], "coarse": [-8, -8, -8]},
        n_tokens={"fine": [4, 4, 4], "coarse": [2, 2, 2]},
    )
    last = verdict(report._content)[-1]
    assert last.sentence.startswith("The models are not compared on")
    assert [finding.code for finding in last.findings] == ["different-tokenizers"]


def test_bad_news_comes_before_the_winner():
    codes = {"budget-held": "x", "budget-broken": "y", "requirement-unmet": "x", "other": "y"}
    findings = [Finding(code, model, "") for code, model in codes.items()]
    assert sentences(content_of("xy", findings, [contrast("x", "y", "a")])) == [
        "x did not meet the requirements.",
        "y broke the false-alarm budget.",
        "x is better than y on BLEU.",
        "x kept within the false-alarm budget.",
    ]


def test_one_model_is_judged_against_the_baseline_and_scored():
    assert sentences(content_of("x", [Finding("beats-baseline", "x", "")])) == [
        "The model did better than the baseline.",
        "The model's BLEU is 30.00 (95% interval 28.00 to 32.00).",
    ]


def test_the_note_says_if_p_values_are_adjusted():
    pairs = [contrast(*pair, None) for pair in ("xy", "xz", "yz")]
    assert "adjusted for the 3 pairs" in adjustment_note(content_of("xyz", [], pairs))
    assert "are not adjusted" in adjustment_note(content_of("xy", [], pairs[:1]))
    assert adjustment_note(content_of("x")) == ""


def test_a_page_of_a_new_task_shows_each_finding_once(tmp_path):
    findings = [Finding(code, "x", f"About {code}.") for code in ("better-model", "new-code")]
    report = sy.Report(content_of("xy", findings, [contrast("x", "y", "a")]))
    texts = Page(saved(report, tmp_path / "r.html")).texts
    assert [text for text in texts if "About" in text] == [finding.message for finding in findings]
    assert texts[texts.index("Verdict") + 1] == "x is better than y on BLEU."

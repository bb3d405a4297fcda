"""The figures, signatures and findings of a report on translations."""

import pickle

import pytest
from report_lookup import result, said
from sacrebleu.metrics import BLEU, CHRF

import steelyard as sy


@pytest.fixture
def texts(examples):
    files = (examples / "translation").iterdir()
    return {file.stem: file.read_text(encoding="utf-8").splitlines() for file in files}


@pytest.mark.parametrize("tokenize", ["13a", "intl"])
@pytest.mark.parametrize("second", [None, "fluent", "some"])
def test_scores_lengths_and_signatures_are_sacrebleus(texts, tokenize, second):
    texts["some"] = [None, *texts["fluent"][1:]]
    streams = [texts[name] for name in ("reference", second) if name]
    references = list(zip(*streams, strict=True))
    report = sy.translation_report(references, texts["literal"], tokenize=tokenize, reps=20)
    settings, bleu, chrf = report.to_dict()["settings"], BLEU(tokenize=tokenize), CHRF()
    words, characters = (scorer.corpus_score(texts["literal"], streams) for scorer in (bleu, chrf))
    names = "bleu", "chrf", "hypothesis_length", "reference_length"
    assert [result(report, name)["value"] for name in names] == pytest.approx(
        [words.score, characters.score, words.sys_len, words.ref_len], abs=1e-9
    )
    assert settings["signature"] == str(bleu.get_signature())
    assert settings["chrf_signature"] == str(chrf.get_signature())
    assert settings["signature"] in report.to_text(full=True)


def test_documents_as_clusters_and_groups(texts):
    systems, documents = {name: texts[name] for name in ("fluent", "literal")}, texts["documents"]
    report = sy.translation_report(
        texts["reference"], systems, clusters=documents, groups=documents, reps=200
    )
    assert report.to_dict()["settings"]["clusters"] == 6
    assert "fluent beats literal on BLEU" in said(report, "better-model")
    soup = result(report, "bleu", model="literal", group="soup")
    expected = BLEU().corpus_score(texts["literal"][4:8], [texts["reference"][4:8]])
    assert soup["low"] < soup["value"] == pytest.approx(expected.score)
    assert pickle.loads(pickle.dumps(report)).to_dict() == report.to_dict()


def test_the_page_says_that_higher_is_better(texts, tmp_path):
    sy.translation_report(texts["reference"], texts["fluent"], reps=20).save(tmp_path / "a.html")
    assert "Higher is better." in (tmp_path / "a.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("references", "translations", "options", "codes"),
    [
        (["we meet at six."], ["we meet at ten."], {}, set()),
        (["we meet at six."], ["we meet at ten ."], {}, {"tokenized-text"}),
        (["we meet at six or so"], ["we meet at six"], {}, {"short-translations"}),
        (["we meet"], ["we meet"], {}, {"no-four-words"}),
        (["a b c d", "e"], ["a b c d e", ""], {}, {"empty-hypotheses"}),
        (["a b c d", ""], ["a b c d", "e"], {}, {"empty-references"}),
        (["a b c é"], ["a b c e\u0301"], {}, {"unicode-forms"}),
        (["我们六点见面"], ["我们七点见面"], {"tokenize": "zh"}, set()),
    ],
)
def test_findings(references, translations, options, codes):
    report = sy.translation_report(references * 60, translations * 60, reps=20, **options)
    assert {finding.code for finding in report.findings} == codes


def test_chrf_can_name_the_winner(texts):
    systems = {name: texts[name] for name in ("fluent", "literal")}
    report = sy.translation_report(texts["reference"], systems, metrics="chrF", reps=100)
    assert "fluent beats literal on chrF" in said(report, "better-model")

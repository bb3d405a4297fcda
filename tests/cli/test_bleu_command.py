from pathlib import Path

import pytest
from sacrebleu import corpus_bleu, corpus_chrf

FIRST = ["we meet at six today", "the cafe\u0301 is shut; go on", "it rains a lot in May"]
SECOND = ["we shall meet at six", "the bar is closed", "there is much rain in May"]
SYSTEM = ["we shall meet at ten today", "the café is shut; go", "it rains much in May"]


def lines(texts, ids=None):
    return "".join(f"{ids[k]}\t{t}\n" if ids else f"{t}\n" for k, t in enumerate(texts))


def assert_scores(report, *references, tokenize="13a"):
    expected = corpus_bleu(SYSTEM, references, tokenize=tokenize), corpus_chrf(SYSTEM, references)
    actual = [report.value_of(name) for name in ("bleu", "chrf")]
    assert actual == pytest.approx([each.score for each in expected], abs=1e-9)


@pytest.fixture(autouse=True)
def files(command):
    command.write(r_txt=lines(FIRST), s_txt=lines(SECOND), h_txt=lines(SYSTEM))


def test_text_is_scored_as_it_is(command):
    assert_scores(command.report("bleu r.txt h.txt"), FIRST)


def test_a_byte_order_mark_and_windows_line_ends(command):
    Path("r.txt").write_bytes(lines(FIRST).replace("\n", "\r\n").encode("utf-8-sig"))
    assert_scores(command.report("bleu r.txt h.txt"), FIRST)


def test_more_references_and_a_tokenizer(command):
    report = command.report("bleu r.txt new=h.txt --reference s.txt --tokenize char")
    assert_scores(report, FIRST, SECOND, tokenize="char")
    assert report["settings"]["signature"].startswith("nrefs:2|case:mixed|eff:no|tok:char|")


@pytest.mark.parametrize("flag", ["--documents d.txt", "--document-pattern '^[^-]+'"])
def test_files_with_ids(command, flag):
    ids = ["a-1", "a-2", "b-1"]
    command.write(r_txt=lines(FIRST, ids), h_txt=lines(SYSTEM[::-1], ids[::-1]))
    command.write(s_txt=lines(SECOND[:2], ids), d_txt="b-1 b\na-1 a\na-2 a\n")
    report = command.report(f"bleu r.txt h.txt --reference s.txt --missing empty {flag}")
    assert_scores(report, FIRST, [*SECOND[:2], None])
    assert report["settings"]["clusters"] == 2


def test_a_table(command):
    second = [*SECOND[:2], ""]
    rows = map(",".join, zip(FIRST, second, SYSTEM, "aab", strict=True))
    command.write(t_csv=lines(["r,s,h,d", *rows]))
    report = command.report("bleu t.csv --truth r --reference s --pred h --cluster d")
    assert_scores(report, FIRST, [*SECOND[:2], None])
    assert report["settings"]["clusters"] == 2


def test_documents_by_line(command):
    command.write(d_txt="news\tone\nnews\tone\nnews\ttwo\n\n")
    report = command.report("bleu r.txt h.txt --documents d.txt --group document")
    assert report["settings"]["clusters"] == 2
    expected = corpus_bleu(SYSTEM[:2], [FIRST[:2]]).score
    assert report.value_of("bleu", "news one") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reference two.txt", "two.txt: it has 2 lines, but r.txt has 3"),
        ("--reference s.txt --reference s.txt", "'s.txt' is named twice"),
        ("--reference s.txt --output s.txt", "is one of the inputs"),
        ("--documents two.txt", "two.txt: it has 2 lines, but the reference has 3"),
        ("--documents gap.txt", "gap.txt, line 2: the line is blank"),
        ("--documents s.txt --document-pattern x", "both give the documents"),
        ("--cluster d", "--documents or --document-pattern with --group document"),
        ("--tokenize moses", "--tokenize: 'moses' is not one of"),
    ],
)
def test_faults(command, flags, message):
    command.write(two_txt="a\nb\n", gap_txt="a\n\nb\n")
    assert message in command.refusal(f"bleu r.txt h.txt {flags}")

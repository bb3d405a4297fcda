"""Subtitles, WMT's XML and SGML, and the output of fairseq-generate."""

from pathlib import Path

import pytest
import sacrebleu

pytestmark = pytest.mark.slow


SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>the cat</i>
sat

2
00:00:03,000 --> 00:00:04,000
on mat 7
"""
VTT = """WEBVTT - a title
Kind: captions

NOTE not spoken

intro
00:01.000 --> 00:02.500 align:start
<v Ann>the cat <00:02.000>sit

00:03.000 --> 00:04.000
on &#109;at
"""
FIRST = ["we meet at six today", "it rains a lot in May", "salt & pepper are on the table"]
SECOND = ["we are meeting at six", None, "the salt and pepper are there"]
SYSTEM = ["we are meeting at six today", "it often rains in May", "salt & pepper are on a table"]


def segments(texts, escape=True):
    lines = (f'<seg id="{n}">{text}</seg>\n' for n, text in enumerate(texts, 1) if text)
    return "".join(lines).replace("&", "&amp;" if escape else "&")


def wmt(*sides):
    """Two documents, and a test suite that has only the sources' and the systems' sides."""
    text = "<?xml version='1.0' encoding='utf-8'?>\n<dataset id='d'><collection id='c'>\n"
    for name, span in (("news", slice(2)), ("blog", slice(2, 3)), ("suite", slice(1))):
        text += f'<doc id="{name}"><src lang="de"><p>{segments(["x"] * len(FIRST[span]))}</p></src>'
        for tag, author, texts in sides:
            if (name, tag) != ("suite", "ref"):
                text += f'<{tag} lang="en" {author}><p>\n{segments(texts[span])}</p></{tag}>\n'
        text += "</doc>\n"
    return text + "</collection></dataset>\n"


def sgml(kind, texts, order=(0, 1)):
    documents = [("news", texts[:2]), ("blog", texts[2:])]
    body = "".join(
        f'<DOC docid={documents[i][0]} sysid="s">\n<p>\n{segments(documents[i][1], False)}</DOC>\n'
        for i in order
    )
    return f'<{kind} setid="t" trglang="en">\n{body}</{kind}>\n'


def fairseq(system, ids=(2, 0, 1)):
    text = "2024-05-01 10:00:00 | INFO | fairseq_cli.generate | loading model(s)\n"
    for n in ids:
        text += f"S-{n}\tx\nT-{n}\t{FIRST[n]}\n"
        for hypothesis in (system[n], "second best"):
            text += f"H-{n}\t-0.5\t▁{hypothesis}\nD-{n}\t-0.5\t{hypothesis}\nP-{n}\t-0.1 -0.9\n"
    return text


def expected(*references):
    return pytest.approx(sacrebleu.corpus_bleu(SYSTEM, references).score)


@pytest.fixture(params=["\n", "\r\n"], ids=["unix", "windows"])
def files(command, request):
    a, b = ("ref", 'translator="A"', FIRST), ("ref", 'translator="B"', SECOND)
    ours, copy = ("hyp", 'system="ours"', SYSTEM), ("hyp", 'system="copy"', FIRST)
    texts = {
        "ref.srt": SRT,
        "same.vtt": VTT,
        "moved.vtt": "WEBVTT\n\n00:01.000 --> 00:04.000\nthe cat sit on mat\n",
        "spoken.txt": "the cat sat on\nmat 7\n",
        "ref.txt": "\n".join(FIRST),
        "sys.txt": "\n".join(SYSTEM),
        "long.txt": "\n".join([*SYSTEM, "for the test suite"]),
        "a.xml": wmt(a),
        "ab.xml": wmt(a, b),
        "all.xml": wmt(a, ours, copy),
        "sys.xml": wmt(ours),
        "ref.sgm": sgml("refset", FIRST),
        "sys.sgm": sgml("tstset", SYSTEM, (1, 0)),
        "sys.out": fairseq(SYSTEM),
        "copy.out": fairseq(FIRST, (0, 1, 2)),
    }
    for name, text in texts.items():
        encoding = "utf-8" if request.param == "\n" else "utf-8-sig"
        Path(name).write_text(text, encoding, newline=request.param)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("names", "rows"),
    [("ref.srt same.vtt", 2), ("ref.srt moved.vtt", 1), ("spoken.txt same.vtt", 1)],
)
def test_subtitles(command, names, rows):
    report = command.report(f"wer {names}")
    assert (report["rows"], report.value_of("word_error_rate")) == (rows, pytest.approx(2 / 6))
    assert any("scored whole" in one["message"] for one in report["findings"]) == (rows == 1)


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    "names",
    [
        "a.xml sys.xml",
        "a.xml sys.txt",
        "a.xml long.txt",
        "ref.sgm sys.sgm",
        "ref.sgm sys.txt",
        "sys.out",
        "ref.txt sys.out",
        "sys.out sys.out",
    ],
)
def test_one_system(command, names):
    assert command.report(f"bleu {names}").value_of("bleu") == expected(FIRST)


@pytest.mark.usefixtures("files")
def test_several_references_and_systems(command):
    assert command.report("bleu ab.xml sys.txt").value_of("bleu") == expected(FIRST, SECOND)
    assert command.report("bleu a.xml sys.txt --reference ab.xml").value_of("bleu") == expected(
        FIRST, SECOND
    )
    scores = {"ours": expected(FIRST), "copy": pytest.approx(100)}
    assert command.report("bleu all.xml").values_of("bleu") == scores
    assert command.report("bleu ours=sys.out copy.out").values_of("bleu") == scores


@pytest.mark.usefixtures("files")
def test_documents_are_clusters_and_groups(command):
    command.write(documents_txt="news\nnews\nblog\n")
    plain = command.report("bleu ref.txt sys.txt --documents documents.txt --group document")
    assert command.report("bleu a.xml sys.txt --group document")["results"] == plain["results"]


def test_markup_is_not_scored(command):
    command.write(r_sgm=sgml("refset", ["a b c d"] * 3), h_sgm=sgml("tstset", ["e f g h"] * 3))
    assert command.report("bleu r.sgm h.sgm").value_of("bleu") == 0


def test_fairseq_output_that_a_spreadsheet_saved(command):
    command.write(p_out='S-0\tx\t\nT-0\t"go, ""Al"""\t\nD-0\t-0,5\t"go, Al"\n')
    assert command.report("wer p.out").value_of("word_error_rate") == 0.5


@pytest.mark.usefixtures("files")
@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("wer ref.srt x", SRT.replace("03,000 -->", "03,000 ->"), "line 6: this is not one whole"),
        ("wer ref.srt x", SRT.replace("\n\n", "\n"), "line 1: this is not one whole cue"),
        ("wer ref.srt x", SRT.replace("</i>\n", "</i>\n\n"), "line 5: this is not one whole cue"),
        ("wer ref.srt x", SRT[:-15], "line 6: this is not one whole cue"),
        ("wer ref.srt x", "utt1\tthe cat\nutt2\tsat\n", "lines with ids cannot be paired"),
        ("bleu ref.srt moved.vtt", "", "pair cue by cue"),
        ("wer ab.xml sys.txt", "", "several references"),
        ("bleu sys.xml long.txt", "", "it holds no references"),
        ("bleu ref.txt sys.xml", "", "it has 3 lines, but sys.xml has 4 segments"),
        ("wer ref.srt x", "[Script Info]\nTitle: t\n", "markup would be scored"),
        ("wer ref.srt x", "[00:01.000 --> 00:02.000] the cat\n", "not one whole cue"),
        ("bleu a.xml ab.xml", "", "no system's output"),
        ("bleu a.xml", "", "name a hypothesis file"),
        ("bleu a.xml x", "one\ntwo\n", "it has 2 lines"),
        ("bleu x sys.txt", wmt(("ref", "", FIRST))[:-30], "not valid XML"),
        ("bleu x sys.txt", sgml("refset", FIRST)[:-10], "cut short"),
        ("bleu x sys.txt", sgml("refset", FIRST).replace("</seg>", "", 1), "line 4: this <seg>"),
        ("bleu ref.sgm x", sgml("tstset", SYSTEM, (0,)), "'blog-1' (ref.sgm, line 9) is missing"),
        ("bleu x", fairseq(SYSTEM, (2, 0)), "sentence 1 is missing"),
        ("bleu x", fairseq(SYSTEM) * 2, "is already on line"),
        ("bleu x", fairseq(SYSTEM) + "T-3\tcut here\n", "the id '3'"),
        ("bleu x", "T-0\tgo\nH-0\t-1\tg@@ o\n", "--post-process"),
        ("bleu sys.out x", fairseq(SYSTEM).replace("a lot", "<<unk>>"), "this reference differs"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals(command, line, text, message):
    Path("x").write_text(text, "utf-8")
    assert message in command.refusal(line)

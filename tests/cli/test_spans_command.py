import json

import polars as pl
import pytest

pytestmark = pytest.mark.slow

# Two of the three true spans are found. Read as one sentence, the first two would be one.
WORDS = [["#1", "Ada"], ["Lin", '"', "Rome"]]
GOLD = [["O", "I-PER"], ["I-PER", "O", "I-LOC"]]
GUESS = [["O", "I-PER"], ["O", "O", "I-LOC"]]


def conll(*columns, gap=" "):
    sentences = (zip(*sentence, strict=True) for sentence in zip(*columns, strict=True))
    return "\n\n".join("\n".join(map(gap.join, tokens)) for tokens in sentences) + "\n"


@pytest.mark.parametrize(
    ("flag", "expected"), [("", [0.418632, 0.407777]), ("--strict", [0.418632, 0.413055])]
)
def test_wnut17(command, shared_data, flag, expected):
    columns = "--truth gold --pred uh_ritual --pred spinningbytes --sentence sentence"
    report = command.report(f"spans {shared_data}/wnut17.csv {columns} {flag}")
    assert list(report.values_of("span_f1").values()) == pytest.approx(expected, abs=1e-6)
    assert report.values_of("span_precision")["uh_ritual"] == pytest.approx(0.575365, abs=1e-6)
    assert report.values_of("span_recall")["uh_ritual"] == pytest.approx(0.329008, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (conll(WORDS, GOLD, GUESS), "--truth 2 --pred 3"),
        (
            "-DOCSTART- O\n\n# id = 1\n" + conll(WORDS, GOLD, GUESS, gap="\t"),
            "--truth -2 --pred -1",
        ),
        ("g\tp\n" + conll(GOLD, GUESS, gap="\t"), "--truth g --pred p"),
        (
            "s,g,p\n7,O,O\n7,I-PER,I-PER\n3,I-PER,O\n3,O,O\n3,I-LOC,I-LOC\n",
            "--truth g --pred p --sentence s",
        ),
        (
            "d,s,g,p\na,1,O,O\na,1,I-PER,I-PER\nb,1,I-PER,O\nb,1,O,O\nb,1,I-LOC,I-LOC\n",
            "--truth g --pred p --sentence s --cluster d",
        ),
        (
            json.dumps([{"g": g, "p": p} for g, p in zip(GOLD, GUESS, strict=True)]),
            "--truth g --pred p",
        ),
        (f'g,p\nO I-PER,"{GUESS[0]}"\nI-PER O I-LOC,"{GUESS[1]}"\n', "--truth g --pred p"),
    ],
)
def test_forms_of_a_file(command, text, flags):
    command.write(t_txt=text)
    assert command.report(f"spans t.txt {flags}").value_of("span_f1") == 0.8


def test_lists_in_parquet_with_groups(command):
    pl.DataFrame({"g": GOLD, "p": GUESS, "k": ["x", "y"]}).write_parquet("t.parquet")
    report = command.report("spans t.parquet --truth g --pred p --group k")
    assert (report.value_of("span_recall", "x"), report.value_of("span_recall", "y")) == (1, 0.5)


def test_sentences_recur_in_each_repeat_of_a_cross_validation(command):
    lines = [
        f"{s},{s % 2},{repeat},B-PER,{'B-PER' if s < 2 + 2 * repeat else 'B-LOC'}\n"
        for repeat in (0, 1)
        for s in range(4)
    ]
    command.write(t_csv="s,fold,repeat,g,p\n" + "".join(lines))
    line = "spans t.csv --truth g --pred p --sentence s --fold fold --repeat repeat"
    assert command.report(line).value_of("span_f1") == 0.75


def test_a_conll_file_for_each_model(command):
    command.write(gold_txt=conll(WORDS, GOLD), a_txt=conll(WORDS, GUESS), b_txt=conll(GOLD))
    report = command.report("spans gold.txt a.txt b.txt --truth -1 --pred -1 --output r.json")
    assert report.values_of("span_f1") == {"a": 0.8, "b": 1}
    assert command.run("show r.json --require 'span_f1[class=PER] > 0.7'").exit_code == 1
    command.write(a_txt=conll(WORDS, GOLD, GUESS), b_txt=conll(WORDS, GOLD, GOLD))
    assert command.report("spans a.txt b.txt --truth 2 --pred 3").values_of("span_f1")["a"] == 0.8
    whole = conll(WORDS, GOLD, GOLD)
    for other in (
        conll(WORDS, GUESS, GOLD),
        whole.replace("Lin", "Li"),
        whole.replace("\n\n", "\n"),
    ):
        command.write(b_txt=other)
        assert "does not match a.txt, line 4" in command.refusal(
            "spans a.txt b.txt --truth 2 --pred 3"
        )


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a O O\nb O\n", "--truth 2 --pred 3", "line 2: this line has 2 fields"),
        ("a O O\n\nb O PER\n", "--truth 2 --pred 3", "line 3, column '3': 'PER' is not a tag"),
        ("a O O\n", "--truth 2 --pred 4", "no column '4'"),
        ("a O O\n", "--truth 3 --pred -1", "the same column"),
        ("g,p\nO,O\nB-X,O\n", "--truth g --pred p", "--sentence"),
        ("g,p\nO O,O O\nO O,O\n", "--truth g --pred p", "line 3, column 'p': it has 1 tags"),
        ("s,g,p\n1,O,O\n2,O,O\n1,O,O\n", "--truth g --pred p --sentence s", "line 4"),
        ("s,g,p,k\n1,O,O,x\n1,O,O,y\n", "--truth g --pred p --sentence s --group k", "differs"),
        ("s,g,p\n1,O,O\n1,O,\n2,O,O\n", "--truth g --pred p --sentence s --drop-missing", "token"),
    ],
)
def test_refusals_name_the_place(command, text, flags, message):
    command.write(t_txt=text)
    assert message in " ".join(command.refusal(f"spans t.txt {flags}").split())


def test_listed_spans_in_each_format(command):
    true, guess = [[(0, 2, "PER"), (4, 5, "LOC")], []], [[(0, 2, "PER")], [(1, 3, "LOC")]]
    rows = [{"g": g, "p": p} for g, p in zip(true, guess, strict=True)]
    command.write(t_json=json.dumps(rows))
    pl.DataFrame({"g": map(str, true), "p": map(str, guess)}).write_csv("t.csv")
    keys = "start", "end", "label"
    objects = [
        {name: [dict(zip(keys, span, strict=True)) for span in row[name]] for name in row}
        for row in rows
    ]
    pl.DataFrame(objects).write_parquet("t.parquet")
    for file in "t.json", "t.csv", "t.parquet":
        assert command.report(f"spans {file} --truth g --pred p").value_of("span_f1") == 0.5
    for span in [0.5, 2, "PER"], [2, 2, "PER"], {"from": 0}:
        command.write(t_json=f"{json.dumps(rows[0])}\n{json.dumps({'g': [], 'p': [span]})}")
        assert "line 2" in command.refusal("spans t.json --truth g --pred p")


def test_a_listed_tag_may_have_a_space_and_a_sentence_no_tags(command):
    rows = [{"g": ["B-vitamin B", "I-vitamin B"], "p": ["B-vitamin B", "O"]}, {"g": [], "p": []}]
    command.write(t_json=json.dumps(rows))
    report = command.report("spans t.json --truth g --pred p")
    assert (report["rows"], report.value_of("true_spans"), report.value_of("span_f1")) == (2, 1, 0)

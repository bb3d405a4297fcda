"""NIST's notation, timed files, headers and indexes. Counts marked sclite are from sclite 2.10."""

import random
from pathlib import Path

import pandas as pd
import pytest

from steelyard.alignment.edits import count_edits
from steelyard.data.transcripts.pairing import filled_in
from steelyard.data.transcripts.reading import read_transcripts
from steelyard.support.errors import InputError

pytestmark = pytest.mark.slow


TABBED = "u1\tgo left\nu2\tstop\n"
CTM = ";; words\nu2 A 0.5 0.2 stop 0.9\nu1 A 10.0 0.2 left\nu1 A 9.1 0.2 go 1e-3 lex ann\n"
STM = """;; segments
f A s 0 2.0 <o,f0> a b
f A s 3 5.0 c d
f A t 5 7.0 IGNORE_TIME_SEGMENT_IN_SCORING
f A t 8 9.0 e
"""
TIMED_WORDS = """f A 0.1 0.2 a
f A 1.8 0.4 b 0.9
f A 2.2 0.2 x
f A 3 1 c
f A 4.5 0.4 d
f A 5.5 0.2 y
f A 7.2 0.2 z
f A 8 0.5 e
f A 10 1 w
"""
ALTERNATIVES = """u1 A 0.1 0.2 go
u1 A * * <ALT_BEGIN>
u1 A 1 0.2 right
u1 A * * <ALT>
u1 A 1 0.2 left
u1 A * * <ALT_END>
u2 A 0.1 0.2 stop
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(reference, hypothesis, suffixes=("txt", "txt"), **options):
    paths = f"ref.{suffixes[0]}", f"hyp.{suffixes[1]}"
    for path, text in zip(paths, (reference, hypothesis), strict=True):
        Path(path).write_bytes(text.encode())
    return read_transcripts(paths, **options)


def heard(transcripts):
    return dict(zip(transcripts.ids, filled_in(transcripts.hypotheses["hyp"]), strict=True))


def totals(transcripts):
    counts = count_edits(
        transcripts.reference, filled_in(transcripts.hypotheses["hyp"]), costs="nist"
    )
    return counts.sum(axis=1).tolist()


class TestTrn:
    @pytest.mark.parametrize("marked", ["<s> go left </s>", "<S>go left</S>", "<s> {go/@} left"])
    def test_sentence_marks_are_not_words(self, marked):
        plain, marked = "go left (u1)\n", f"{marked} (u1)\n"
        assert totals(read(marked, plain)) == totals(read(plain, marked)) == [0, 0, 0, 2]

    @pytest.mark.parametrize(
        ("reference", "hypothesis", "sclite"),
        [
            ("x { @ / uh huh } c", "x uh c", [0, 1, 0, 4]),
            ("a @ b", "a b", [0, 0, 0, 2]),
            ("a b", "a @ b", [0, 0, 0, 2]),
            ("a @ b", "a c b", [0, 0, 1, 2]),
            ("a;x b;y;z", "a; b", [0, 0, 0, 2]),
            ("a ; b", "a b", [0, 1, 0, 3]),
            ("a ;x b", "a ;y b", [0, 0, 0, 3]),
            (r"a\;x b", "a;x b", [1, 0, 0, 2]),
            ("{ a;t / @;t } c", "c", [0, 0, 0, 1]),
            ("a* *b", "a b", [1, 0, 0, 2]),
            ("a b", "{ a / c } b", [0, 0, 0, 2]),
        ],
    )
    def test_notation(self, reference, hypothesis, sclite):
        assert totals(read(f"{reference} (u1)\n", f"{hypothesis} (u1)\n")) == sclite

    def test_comments(self):
        text = "** made today\n**old (u2)\n;; more\ngo (u1)\n"
        assert heard(read(text, text)) == {"u1": "go"}

    def test_equal_texts_stay_equal_across_forms(self):
        assert totals(read("yes; no @ me@x (u1)\n", "u1\tyes; no @ me@x\n")) == [0, 0, 0, 3]

    def test_other_files_have_no_notation(self):
        text = "u1\t<s> a;b @\n"
        assert heard(read(text, text)) == {"u1": "<s> a;b @"}
        assert heard(read(text, "a;b @ (u1)\n", verbatim=True)) == {"u1": "a;b @"}


class TestTimed:
    @pytest.mark.parametrize("ids", [False, True])
    @pytest.mark.parametrize("reference", [TABBED, "go left (u1)\nstop (u2)\n", CTM])
    @pytest.mark.parametrize("separator", [" ", "\t"])
    def test_ctm_words_are_read_in_time_order(self, reference, separator, ids):
        transcripts = read(reference, CTM.replace(" ", separator), ids=ids)
        assert heard(transcripts) == {"u1": "go left", "u2": "stop"}

    def test_one_line_of_ctm(self):
        assert heard(read("u1 go\n", "u1 A 0.1 0.2 go\n", ids=True)) == {"u1": "go"}
        with pytest.raises(InputError, match="--ids"):
            read("go\n", "u1 A 0.1 0.2 go\n")

    def test_digits_are_not_times(self):
        text = "u1 1 2 3 4\nu2 5 6 7 8\n"
        assert heard(read(text, text, ids=True)) == {"u1": "1 2 3 4", "u2": "5 6 7 8"}
        assert read("1 2 3.5 4 5\n", "1 2 3.5 4 6\n").reference == ["1 2 3.5 4 5"]
        assert heard(read("u1\tgo\n", "u1 1 2 3 go\n", ("txt", "ctm"))) == {"u1": "go"}

    def test_channels_are_kept_apart(self):
        reference = "call A 0.0 0.5 hello\ncall B 0.2 0.5 yes\n"
        transcripts = read(reference, "call B 0.1 0.5 yeah\n", missing="empty")
        assert heard(transcripts) == {"call-A": "", "call-B": "yeah"}

    def test_ctm_alternatives(self):
        assert totals(read(TABBED, ALTERNATIVES)) == [0, 0, 0, 3]

    @pytest.mark.parametrize("suffixes", [("txt", "txt"), ("stm", "ctm")])
    def test_words_fall_into_the_segments_that_sclite_gives_them(self, suffixes):
        transcripts = read(STM, TIMED_WORDS, suffixes)
        assert transcripts.reference == ["a b", "c d", "e"]
        assert heard(transcripts) == {"s-000": "a", "s-001": "b x c d", "t-000": "z e w"}

    @pytest.mark.parametrize(
        ("reference", "hypothesis", "message"),
        [
            (TABBED, CTM + "u2 A 0.9 on\n", "hyp.txt, line 5: a line of a CTM file"),
            (TABBED, CTM + "u2 A 0.9 0.1 new york\n", "line 5: a line of a CTM file"),
            (TABBED, CTM + "u2 A * * <ALT_BEGIN>\n", "line 5: <ALT_BEGIN> has no <ALT_END>"),
            (TABBED, CTM + "u2 A * * <ALT>\n", "line 5: <ALT> has no <ALT_BEGIN>"),
            (TABBED, "u1 A 0.1 0.2 go\n", "'u2' .* is missing.*--missing empty"),
            (TABBED, STM, "hyp.txt: this is an STM file"),
            (STM, TABBED, "ref.txt is an STM file, so the hypotheses must be CTM"),
            (STM, CTM, "line 2: the reference has no recording 'u2'"),
            (STM + "f A s 9.5 9.1 a\n", TIMED_WORDS, "ref.txt, line 6: a line of an STM file"),
        ],
    )
    def test_faults_are_named(self, reference, hypothesis, message):
        with pytest.raises(InputError, match=message):
            read(reference, hypothesis)


class TestFirstLine:
    @pytest.mark.parametrize("separator", [" ", "\t"])
    @pytest.mark.parametrize(
        "rows",
        [
            [("spk_a", "text"), ("spk_b", "go")],
            [("spk_a", "reference"), ("spk_1", "go")],
            [("a", "sentence"), ("b", "go")],
            [("u1", "text"), ("u2", "go")],
        ],
    )
    def test_an_utterance_is_not_a_header(self, rows, separator):
        text = "".join(f"{separator.join(row)}\n" for row in rows)
        assert heard(read(text, text, ids=True)) == dict(rows)

    @pytest.mark.parametrize("header", ["id text", "utt_id text", "id whisper", "my_clip\ttext"])
    def test_a_header_is(self, header):
        text = f"{header}\n" + (TABBED if "\t" in header else TABBED.replace("\t", " "))
        assert heard(read(text, text, ids=True)) == {"u1": "go left", "u2": "stop"}


@pytest.mark.parametrize("suffix", ["tsv", "txt"])
class TestPandasIndex:
    frame = pd.DataFrame({"id": ["u2", "u1", "u3"], "text": ['say "go"', "", "on"]}, [7, 7, 0])

    @pytest.mark.parametrize(
        "saved",
        [
            lambda frame: frame,
            lambda frame: frame.set_index("id").rename_axis(None),
            lambda frame: frame.rename_axis("Unnamed: 0").reset_index(),
            lambda frame: frame.rename(columns={"id": "utt", "text": "model_a"}),
        ],
    )
    def test_it_is_left_out(self, saved, suffix):
        text = saved(self.frame).to_csv(sep="\t")
        transcripts = read("u1\ta\nu2\tb\nu3\tc\n", text, (suffix, suffix))
        assert heard(transcripts) == {"u1": "", "u2": 'say "go"', "u3": "on"}

    @pytest.mark.parametrize("index", [False, True])
    def test_a_text_of_several_lines(self, suffix, index):
        texts = {"u1": 'go\n"left"\nnow', "u2": "stop\nhere"}
        text = pd.DataFrame(texts.items(), columns=["id", "text"]).to_csv(sep="\t", index=index)
        assert heard(read(text, text, (suffix, suffix))) == texts

    def test_it_is_the_id_if_there_is_no_other(self, suffix):
        text = pd.Series(["go left", "stop"]).to_csv(sep="\t")
        assert heard(read(text, text, (suffix, suffix))) == {"0": "go left", "1": "stop"}

    def test_a_table_of_texts_is_still_refused(self, suffix):
        text = pd.DataFrame({"ref": ["a", "b"], "hyp": ["a", "c"]}).to_csv(sep="\t")
        with pytest.raises(InputError, match="--truth and --pred"):
            read(text, text, (suffix, suffix))


SAMPLES = [
    ("go left\n\nstop\n", "go\nx\nstop\n"),
    (TABBED, '\tid\ttext\n0\tu2\t"a ""b"""\n1\tu1\tgo\n'),
    ("id text\nu1 go left\nu2 stop\n", "u2 stop\nu1\n"),
    ("<s> a { b / c;t / @ } </s> (u1)\n** note\nd (u2)\n", "{ a / b } (U1 -20)\n@ (u2)\n"),
    (TABBED, CTM),
    (CTM, ALTERNATIVES),
    (STM, TIMED_WORDS),
]
PIECES = [*'\t\n\r {}/@;*()"\\<>.-,\0\ufeff\u3000\x1c٣', "1e999", "<ALT>", "9" * 5000, "x" * 5000]


def damaged(text, draw):
    for _ in range(draw.randint(0, 3)):
        at = draw.randint(0, len(text))
        piece = draw.choice([draw.choice(PIECES), "", text[draw.randint(0, at) : at]])
        text = text[:at] + piece + text[at + draw.choice([0, 0, 1, 5, 50]) :]
    return text


def check_damaged_files(seed):
    draw = random.Random(seed)
    texts = [damaged(text, draw) for text in draw.choice(SAMPLES)]
    suffixes = draw.choices(["txt", "tsv", "trn", "ctm", "stm"], [12, 1, 1, 1, 1], k=2)
    options = {"ids": draw.random() < 0.5, "missing": draw.choice(["error", "empty"])}
    try:
        transcripts = read(*texts, suffixes, **options)
    except InputError as error:
        message = str(error)
    else:
        assert count_edits(
            transcripts.reference, filled_in(transcripts.hypotheses["hyp"])
        ).shape == (
            4,
            len(transcripts.ids),
        )
        return
    assert message.startswith(("ref.", "hyp.")), texts
    assert len(message) < 500, texts


def test_damaged_files_are_read_or_refused_briefly_with_their_name():
    for seed in range(600):
        check_damaged_files(seed)

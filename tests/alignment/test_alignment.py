import dataclasses
import pickle
import random
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from collections import Counter

import jiwer
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from steelyard.alignment import bit_vectors, effort, search
from steelyard.alignment import edits as alignment
from steelyard.alignment.edits import align, commonest_substitutions, count_edits
from steelyard.support import limits
from steelyard.support.errors import InputError

pytestmark = pytest.mark.slow


COSTS = {"unit": (1, 1), "nist": (4, 3)}
KINDS = ("substitution", "deletion", "insertion")


def textbook_steps(said, heard, costs):
    """The full table, walked back in the documented order: diagonal, insertion, deletion."""
    substitution, gap = COSTS[costs]
    table = [[gap * (i + j) for j in range(len(heard) + 1)] for i in range(len(said) + 1)]

    def diagonal(i, j):
        return table[i - 1][j - 1] + substitution * (said[i - 1] != heard[j - 1])

    for i in range(1, len(said) + 1):
        for j in range(1, len(heard) + 1):
            table[i][j] = min(diagonal(i, j), table[i][j - 1] + gap, table[i - 1][j] + gap)
    i, j, steps = len(said), len(heard), []
    while i or j:
        if i and j and table[i][j] == diagonal(i, j):
            i, j = i - 1, j - 1
            steps.append(("match" if said[i] == heard[j] else "substitution", said[i], heard[j]))
        elif j and table[i][j] == table[i][j - 1] + gap:
            j -= 1
            steps.append(("insertion", None, heard[j]))
        else:
            i -= 1
            steps.append(("deletion", said[i], None))
    return steps[::-1]


def textbook_counts(said, heard, costs):
    kinds = Counter(kind for kind, _, _ in textbook_steps(said, heard, costs))
    return [*(kinds[kind] for kind in KINDS), len(said)]


def total_cost(counts, costs):
    substitution, gap = COSTS[costs]
    return substitution * counts[0] + gap * (counts[1] + counts[2])


def totals(reference, hypothesis, **options):
    return count_edits(reference, hypothesis, **options).sum(axis=1).tolist()


def random_pairs(seed, pairs, longest):
    """Few distinct words make many ties; the lengths are unrelated."""
    draw = random.Random(seed)
    for _ in range(pairs):
        words = ["a", "b", "ab", "ba", "é", "猫", "😀", "aa"][: draw.randint(1, 8)]
        yield tuple(draw.choices(words, k=draw.randint(0, longest)) for _ in range(2))


@pytest.fixture(params=["interpreted", "compiled", "bit vectors"])
def either_path(request, monkeypatch):
    monkeypatch.setattr(effort, "_has_compiled", threading.Event())
    if request.param != "interpreted":
        monkeypatch.setattr(alignment, "_BATCH_SIZE", 40)
        monkeypatch.setattr(alignment, "_BATCHES_WORTH_COMPILING", 0)
    if request.param == "bit vectors":
        monkeypatch.setattr(search, "_STEPS_A_STRETCH", 0)


@pytest.mark.usefixtures("either_path")
class TestCounts:
    @pytest.mark.parametrize(
        ("reference", "hypothesis", "expected"),
        [
            ("the cat sat on the mat", "the cat sit on mat", [1, 1, 0, 6]),
            ("yes", " ".join(["no"] * 100), [1, 0, 99, 1]),
            (["yes", "a b c d"], ["no", "a b c d"], [1, 0, 0, 5]),
            ("", "uh huh", [0, 0, 2, 0]),
            ("", "", [0, 0, 0, 0]),
            (["go left", ""], ["go left", "um"], [0, 0, 1, 2]),
            ("turn\tleft\u00a0now\n", " turn  left now", [0, 0, 0, 3]),
            ("cafe\u0301 noir", "caf\u00e9 noir", [0, 0, 0, 2]),
            ("Hello, world", "hello world", [1, 0, 0, 2]),
            ("{ a / b }", "a", [0, 4, 0, 5]),
            ("a\0b \ud800 c\u200bd", "a\0c \ud800 c\u200bd", [1, 0, 0, 3]),
        ],
    )
    def test_by_hand(self, reference, hypothesis, expected):
        assert totals(reference, hypothesis) == expected

    def test_every_kind_of_white_space_splits(self):
        spaces = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace()]
        words = len(spaces) + 1
        assert totals("w".join(["", *spaces, ""]), "w " * words) == [0, 0, 0, words]

    @pytest.mark.parametrize("costs", COSTS)
    @pytest.mark.parametrize(("pairs", "longest"), [(300, 7), (12, 150)])
    def test_against_the_textbook(self, costs, pairs, longest):
        cases = list(random_pairs(1, pairs, longest))
        references, hypotheses = ([" ".join(case[side]) for case in cases] for side in (0, 1))
        counts = count_edits(references, hypotheses, costs=costs)
        assert counts.dtype == np.int64
        assert counts.T.tolist() == [textbook_counts(*case, costs) for case in cases]
        for said, heard in cases:
            assert list(align(said, heard, costs=costs).steps) == textbook_steps(said, heard, costs)

    def test_characters_are_those_of_single_spaced_words(self):
        assert totals(" ab \t cd ", "abcx", unit="character") == [1, 1, 0, 5]
        assert totals("e\u0301😀", "\u00e9😁", unit="character") == [1, 0, 0, 2]

    def test_words_match_only_when_equal(self):
        # The Thue-Morse word and its complement collide under any polynomial hash modulo 2**64.
        word = "".join("ab"[n.bit_count() % 2] for n in range(2048))
        complement = word.translate(str.maketrans("ab", "ba"))
        said, heard = f"{word} {word} \0a misunderstood", f"{complement} {word} a misunderstand"
        assert totals(said, heard) == [3, 0, 0, 4]

    def test_tokens_match_only_when_equal(self):
        # Python hashes -1 like -2 and 0 like 2**61 - 1, and "a" has code point 97.
        said, heard = [[-1, 0, "a", (1, 2), 1]], [[-2, 2**61 - 1, 97, (1, 2), 1.0]]
        assert totals(said, heard, unit="token") == [3, 0, 0, 5]

    def test_string_tokens_are_normalised_but_never_split(self):
        assert totals([["e\u0301", "a b", ""]], [["\u00e9", "a b"]], unit="token") == [0, 1, 0, 3]
        said, heard = [["Hi", ",", 7], ["!"], ["You"]], [["hi", 7, "."], [], ["me"]]
        counts = count_edits(said, heard, unit="token", normalize="basic")
        assert counts.T.tolist() == [[0, 0, 0, 2], [0, 0, 0, 0], [1, 0, 0, 1]]

    def test_commonest_substitutions(self):
        said = ["a cat sat", "the dog ran", "the Cat ran off", "a cat"]
        heard = ["a cat sit", "the dog ran", "the hat ran", "a hat"]
        expected = [("cat", "hat", 2), ("sat", "sit", 1)]
        assert commonest_substitutions(said, heard, normalize="case") == expected
        assert commonest_substitutions(said, heard, normalize="case", most=1) == expected[:1]
        assert commonest_substitutions("seen", "soon", unit="character") == [("e", "o", 2)]
        assert commonest_substitutions(said, said) == []


sentences = st.lists(st.sampled_from(["a", "b", "cat", "hat"]), min_size=1, max_size=12).map(
    " ".join
)


@given(st.lists(st.tuples(sentences, sentences), min_size=1, max_size=5))
def test_rates_agree_with_jiwer(pairs):
    references, hypotheses = map(list, zip(*pairs, strict=True))
    for unit, oracle in (("word", jiwer.wer), ("character", jiwer.cer)):
        *errors, length = totals(references, hypotheses, unit=unit)
        assert sum(errors) / length == pytest.approx(oracle(references, hypotheses))


def test_ties_and_costs():
    assert totals("a b", "b c") == [2, 0, 0, 2]
    assert totals("a b", "b c", costs="nist") == [0, 1, 1, 2]
    assert [step.kind for step in align("a b", "c").steps] == ["deletion", "substitution"]


@pytest.mark.parametrize("costs", COSTS)
def test_a_pair_too_hard_for_the_interpreter_keeps_the_tie_order(costs):
    draw = random.Random(2)
    said, heard = (draw.choices(range(12), k=length) for length in (900, 800))
    assert list(align(said, heard, costs=costs).steps) == textbook_steps(said, heard, costs)


@pytest.mark.parametrize("costs", COSTS)
def test_a_pair_of_100_000_words_takes_little_memory(costs):
    said = [f"w{n}" for n in range(100_000)]
    heard = []
    for n, word in enumerate(said):
        heard += {10: ["wrong"], 40: [], 70: [word, "extra"]}.get(n % 100, [word])
    reference, hypothesis = " ".join(said), " ".join(heard)
    count_edits(reference, reference, costs=costs)
    tracemalloc.start()
    try:
        assert totals(reference, hypothesis, costs=costs) == [1000, 1000, 1000, 100_000]
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


def test_long_and_lopsided_pairs_agree_with_rapidfuzz():
    draw = random.Random(3)
    for lengths in ((4000, 4000), (3, 50_000), (50_000, 40)):
        said, heard = ("".join(draw.choices("abcdef", k=length)) for length in lengths)
        assert sum(totals(said, heard, unit="character")[:3]) == Levenshtein.distance(said, heard)


def test_narrow_bands_and_thin_strips_keep_the_tie_order(monkeypatch):
    monkeypatch.setattr(alignment, "_BATCHES_WORTH_COMPILING", 0)
    monkeypatch.setattr(search, "_STEPS_A_STRETCH", 0)
    for name, value in (("_FIRST_BAND", 1), ("_BAND_GROWTH", 2), ("_STRIPS", 2), ("_MOST_HELD", 9)):
        monkeypatch.setattr(bit_vectors, name, value)
    draw = random.Random(5)
    for said, unrelated in random_pairs(6, 8, 400):
        moved = [word for word in said[70:] + said[:70] if draw.random() < 0.9]
        for heard in (unrelated, moved):
            assert list(align(said, heard).steps) == textbook_steps(said, heard, "unit")


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
@pytest.mark.parametrize(("costs", "pairs"), [("nist", 1), ("unit", 2)])
def test_ctrl_c_ends_an_alignment_that_would_take_minutes(costs, pairs):
    script = f"""
import random, signal
from steelyard.alignment.edits import count_edits
signal.signal(signal.SIGINT, signal.default_int_handler)
import polars  # The command does, and that changes how signals arrive.
said, heard = ("".join(random.choices("abcdef", k=10**6)) for _ in range(2))
count_edits(said[:3000], heard[:3000], unit="character", costs={costs!r})
print(flush=True)
count_edits([said] * {pairs}, [heard] * {pairs}, unit="character", costs={costs!r})
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        try:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in child.communicate(timeout=20)[1]
        finally:
            child.kill()


def test_small_input_does_not_load_numba():
    script = (
        "import sys; from steelyard.alignment.edits import count_edits; "
        "count_edits(['a b c d e'] * 1000, ['a x c e'] * 1000, costs='nist'); "
        "sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


class TestInput:
    @pytest.mark.parametrize(
        "column",
        [
            tuple,
            iter,
            np.array,
            pd.Series,
            pl.Series,
            pa.array,
            lambda rows: pa.chunked_array([rows]),
            lambda rows: pd.Series(rows, dtype="category"),
            lambda rows: np.array(rows)[:, None],
            lambda rows: pd.DataFrame({"text": rows}),
            lambda rows: pl.DataFrame({"text": rows}),
        ],
    )
    def test_columns_of_text(self, column):
        assert totals(column(["a b", "c"]), column(["a", "d"])) == [1, 1, 0, 3]

    @pytest.mark.parametrize("column", [np.array, pd.Series, pl.Series, pa.array])
    def test_columns_of_tokens(self, column):
        assert totals(column([[1, 2], [3, 4]]), [(1,), np.array([3, 5])], unit="token") == [
            1,
            1,
            0,
            4,
        ]

    @pytest.mark.parametrize(
        ("hypothesis", "unit", "row", "message"),
        [
            ([], "word", None, "empty"),
            (None, "word", None, "got NoneType"),
            ({"a", "b"}, "word", None, "got set"),
            (["a", None], "word", 1, "missing"),
            (["a", float("nan")], "word", 1, "missing"),
            (pd.Series(["a", None], dtype="string"), "word", 1, "missing"),
            (pl.Series(["a", None]), "character", 1, "missing"),
            (["a", 5], "word", 1, "got int"),
            ([b"a", b"b"], "word", 0, "Decode"),
            ([["a"], ["b"]], "word", 0, "token_error_rate"),
            ([["a"], "b c"], "token", 1, "got a string"),
            ([1, 2], "token", 0, "got int"),
            ([["a"], None], "token", 1, "missing"),
            ([["a"], [None]], "token", 1, "missing"),
            ([["a"], [["b"]]], "token", 1, "cannot be compared"),
        ],
    )
    def test_bad_input_is_refused_with_its_place(self, hypothesis, unit, row, message):
        reference = [["a"], ["b"]] if unit == "token" else ["a", "b"]
        with pytest.raises(InputError, match=message) as refusal:
            count_edits(reference, hypothesis, unit=unit)
        assert (refusal.value.argument, refusal.value.row) == ("y_pred", row)

    def test_rows_must_pair(self):
        with pytest.raises(InputError, match="y_pred"):
            count_edits(["a", "b"], "ab")
        with pytest.raises(InputError, match="index"):
            count_edits(pd.Series(["a", "b"]), pd.Series(["b", "a"], index=[1, 0]))
        with pytest.raises(InputError, match="two strings or two token lists"):
            align("a b", ["a", "b"])

    @pytest.mark.parametrize("option", ["unit", "normalize", "costs"])
    def test_unknformula_options(self, option):
        with pytest.raises(InputError, match=f"{option}: 'other' is not one of"):
            count_edits("a", "a", **{option: "other"})

    def test_the_limit_counts_tokens_of_the_unit(self, monkeypatch):
        monkeypatch.setattr(limits, "MAX_TRANSCRIPT_TOKENS", 3)
        assert totals("one two three", "one") == [0, 2, 0, 3]
        with pytest.raises(InputError, match="row 1: the transcript has 4 words"):
            count_edits(["a", "a b c d"], ["a", "a"])
        with pytest.raises(InputError, match="4 characters"):
            count_edits("four", "a", unit="character")


class TestAlignment:
    def test_it_is_a_frozen_picklable_value(self):
        result = align("a b c d e", "x a y c e")
        assert (result.substitutions, result.deletions, result.insertions) == (1, 1, 1)
        assert (result.errors, result.reference_length) == (3, 5)
        assert pickle.loads(pickle.dumps(result)) == result
        with pytest.raises(dataclasses.FrozenInstanceError):
            result.steps = ()

    def test_wide_characters_line_up(self):
        assert str(align("猫 が 好き だ", "cat が だ")).split("\n") == [
            "REF  猫  が 好き だ",
            "HYP  cat が **** だ",
            "     S      D",
        ]

    def test_characters_are_set_close(self):
        text = str(align("kitten", "sitting", unit="character"))
        assert text == "REF  kitten*\nHYP  sitting\n     S   S I"

    def test_it_wraps_between_tokens(self):
        text = align("one two three", "one too three").to_text(width=12)
        assert text == "REF  one two\nHYP  one too\n         S\n\nREF  three\nHYP  three"
        assert max(map(len, str(align("abc " * 99, "abc")).split("\n"))) == 80

    def test_invisible_characters_are_spelled_out(self):
        text = str(align("\x1b[2J a", "\u200b a"))
        assert text == "REF  \\x1b[2J a\nHYP  \\u200b  a\n     S"

    def test_html_is_escaped(self):
        page = align("<script> a", "b&c a")._repr_html_()
        assert "&lt;script&gt;<br>b&amp;c<br>S" in page
        assert "<script>" not in page

    def test_nothing_against_nothing(self):
        assert str(align("", "")) == "REF\nHYP"

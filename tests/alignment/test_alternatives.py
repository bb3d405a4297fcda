import pickle
import random
import re
import shutil
import subprocess
import threading

import pytest
from rapidfuzz.distance import Levenshtein

from steelyard.alignment import choices, effort, search
from steelyard.alignment.edits import align, count_edits
from steelyard.inputs.text import Alternatives
from steelyard.support.errors import InputError

# The costs of an insertion, a deletion and a substitution.
WEIGHTS = {"unit": (1, 1, 1), "nist": (3, 3, 4)}


def totals(reference, hypothesis, **options):
    counts = count_edits(Alternatives(reference), Alternatives(hypothesis), **options)
    return counts[:, 0].tolist()


def cost_of(counts, costs):
    gap, _, substitution = WEIGHTS[costs]
    return substitution * counts[0] + gap * (counts[1] + counts[2])


def random_transcript(draw, most_options):
    """A transcript in NIST's notation, and all of its readings."""
    written, readings = [], [""]
    for _ in range(draw.randint(1, 3)):
        options = [
            " ".join(draw.choices(["a", "b", "ab"], k=draw.randint(0, 2)))
            for _ in range(draw.randint(1, most_options))
        ]
        braced = "{ " + " / ".join(option or "@" for option in options) + " }"
        written.append(braced if len(options) > 1 else options[0])
        readings = [f"{start} {end}".strip() for start in readings for end in options]
    return " ".join(written), readings


@pytest.fixture(params=["short", "long", "long, with many errors"])
def any_length(request, monkeypatch):
    """Short transcripts take the routes that longer ones would."""
    monkeypatch.setattr(effort, "_has_compiled", threading.Event())
    if request.param != "short":
        monkeypatch.setattr(choices, "_SHORT", 0)
    if request.param == "long, with many errors":
        monkeypatch.setattr(effort, "_INTERPRETED_STEPS", 0)
        monkeypatch.setattr(search, "_STEPS_A_STRETCH", 0)


@pytest.mark.usefixtures("any_length")
@pytest.mark.slow
class TestAnyLength:
    @pytest.mark.parametrize(
        ("reference", "hypothesis", "expected"),
        [
            ("x { a / b c / @ } y", "x a y", [0, 0, 0, 3]),
            ("x { a / b c / @ } y", "x b c y", [0, 0, 0, 4]),
            ("x { a / b c / @ } y", "x y", [0, 0, 0, 2]),
            ("x {a/b c/@} y", "x b d y", [1, 0, 0, 4]),
            ("{ a { b / c } / d }", "a c", [0, 0, 0, 2]),
            ("{laugh} and/or { a / b }", "{laugh} and/or b", [0, 0, 0, 3]),
            ("{ a / @ }", "b", [1, 0, 0, 1]),
            ("{ @ / a }", "b", [0, 0, 1, 0]),
            ("x { @ / uh huh } c", "x uh c", [0, 0, 1, 2]),
        ],
    )
    def test_by_hand(self, reference, hypothesis, expected):
        assert totals(reference, hypothesis) == expected

    @pytest.mark.parametrize(
        ("reference", "hypothesis", "expected"),
        [
            ("x { @ / uh huh } c", "x uh c", [0, 1, 0, 4]),
            ("x { uh huh / @ } c", "x uh c", [0, 1, 0, 4]),
            ("{ a / @ }", "b", [0, 0, 1, 0]),
            ("{ a / a b c }", "a b", [0, 0, 1, 1]),
            ("{ a b c / a }", "a b", [0, 1, 0, 3]),
            ("a b", "{ a / a b c }", [0, 1, 0, 2]),
            ("a b", "{ a b c / a }", [0, 0, 1, 2]),
            ("a b", "a { c / @ } b", [0, 0, 0, 2]),
            ("{ a / d } b", "{ c / d e } b", [0, 0, 1, 2]),
        ],
    )
    def test_counts_that_sclite_2_10_gives(self, reference, hypothesis, expected):
        assert totals(reference, hypothesis, costs="nist") == expected

    @pytest.mark.parametrize("costs", WEIGHTS)
    @pytest.mark.parametrize("unit", ["word", "character"])
    def test_no_readings_are_cheaper(self, unit, costs):
        draw = random.Random(4)
        split = str.split if unit == "word" else list
        for options in [(3, 1), (1, 3), (2, 2)] * 50:
            (reference, said), (hypothesis, heard) = (random_transcript(draw, n) for n in options)
            possible = {
                (Levenshtein.distance(split(a), split(b), weights=WEIGHTS[costs]), len(split(a)))
                for a in said
                for b in heard
            }
            counts = totals(reference, hypothesis, unit=unit, costs=costs)
            assert (cost_of(counts, costs), counts[3]) in possible
            assert cost_of(counts, costs) == min(possible)[0]


@pytest.mark.skipif(not shutil.which("sctk"), reason="NIST's sctk is not installed")
def test_against_sclite(tmp_path):
    draw = random.Random(7)
    pairs = [[random_transcript(draw, n)[0] for n in (3, draw.randint(1, 2))] for _ in range(300)]
    for side, name in enumerate(("ref", "hyp")):
        lines = (f"{pair[side]} (s_{n:03})\n" for n, pair in enumerate(pairs))
        (tmp_path / name).write_text("".join(lines))
    command = "sctk sclite -r ref trn -h hyp trn -i rm -o pra stdout"
    shown = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    scores = [list(map(int, line.split())) for line in re.findall(r"#I\) (.*)", shown)]
    expected = [[s, d, i, correct + s + d] for correct, s, d, i in scores]
    assert [totals(*pair, costs="nist") for pair in pairs] == expected


def test_they_survive_normalising_and_pickling_and_are_left_as_they_were():
    reference = pickle.loads(pickle.dumps(Alternatives("{ OK, / All-right } go")))
    steps = align(reference, "all right go", normalize="basic").steps
    assert [step.reference for step in steps] == ["all", "right", "go"]
    references = [reference]
    count_edits(references, ["go"])
    assert references[0] is reference


@pytest.mark.parametrize("costs", WEIGHTS)
@pytest.mark.slow
def test_three_to_the_power_200_readings(costs):
    many, one = "{ a / b c / @ } x " * 200, "a x b c x x b c x " * 50
    assert totals(many, one, costs=costs) == totals(one, many, costs=costs) == [0, 0, 0, 450]


@pytest.mark.parametrize(("spoken", "length"), [("uh", 20_001), ("", 20_000)])
def test_one_optional_word_in_a_long_utterance(spoken, length):
    said = [f"w{n}" for n in range(20_000)]
    heard = [word if n % 10 != 5 else "wrong" for n, word in enumerate(said)]
    reference = " ".join([*said[:9000], "{ uh / @ }", *said[9000:]])
    hypothesis = " ".join([*heard[:9000], spoken, *heard[9000:]])
    assert totals(reference, hypothesis) == [2000, 0, 0, length]


def test_long_transcripts_with_many_choices_in_both_are_refused():
    with pytest.raises(InputError, match=r"y_pred, row 0: both .* Split them"):
        totals("{ a / b } c " * 1000, "{ a / c } b " * 1000)

import functools
import sys

import pytest

from steelyard.alignment.edits import align, commonest_substitutions, count_edits
from steelyard.inputs import normalization
from steelyard.inputs.normalization import Normalizer
from steelyard.inputs.text import Alternatives
from steelyard.support.errors import InputError


def totals(reference, hypothesis, **options):
    return count_edits(reference, hypothesis, **options).sum(axis=1).tolist()


@pytest.mark.parametrize(
    ("text", "normalize", "expected"),
    [
        ("Straße, İstanbul ΟΔΟΣ!", "case", "strasse, istanbul οδοσ!"),
        ("¿Qué? «Rien» — (nada).", "basic", "qué rien nada"),
        ("We’re 'well' the dogs' o'clock", "basic", "we're well the dogs o'clock"),
        ("well-known and/or so...yes U.S.", "basic", "well known and or so yes us"),
        ("3.14, 1,000 at 9:30. $5 + 2", "basic", "3.14 1,000 at 9:30 $5 + 2"),
        ("你好，世界——再见。", "basic", "你好世界再见"),
        ("नमस्ते, दुनिया।", "basic", "नमस्ते दुनिया"),
        ("مَرْحَبًا، كيف؟", "basic", "مَرْحَبًا كيف"),
        ("[a] b\\ ^c", "basic", "a b ^c"),
        ("ＡＢＣ１２ ｶﾞｷﾞ", "nfkc", "ABC12 ガギ"),
        (
            "Mr. Lee's colour, uh, won't [noise] fade",
            "whisper",
            "mister lee is color will not fade",
        ),
        ("twenty-five dollars", "whisper", "$25"),
        ("the cause is kinda odd", "whisper", "the cause is kinda odd"),
        ("Cafe\u0301!", lambda text: text.replace("é", "e\u0300"), "Cafè!"),
    ],
)
def test_normalised_forms(text, normalize, expected):
    assert Normalizer(normalize)([text])[0].split() == expected.split()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-5 .5 -.5 +5 5.", "-5 .5 -.5 +5 5"),
        ('(-5) "-5" [.5], −5 –5', "-5 -5 .5 -5 -5"),
        ("-$5 $-5 $.50 x=-5 5,-3", "-$5 $-5 $.50 x=-5 5 -3"),
        ("气温-5度 ３．１４ ٣٫٥", "气温-5度 ３.１４ ٣٫٥"),
        ("covid-19 5-10 5%-10% 5€-9€", "covid 19 5 10 5 10 5€ 9€"),
        ("so ...5 --5 - 5 no.5", "so 5 5 5 no5"),
    ],
)
def test_a_number_keeps_its_sign_and_point(text, expected):
    assert Normalizer("basic")([text])[0].split() == expected.split()


def test_a_function_applies_to_every_unit_and_to_alternatives():
    options = {"normalize": lambda text: text.replace("z", "s")}
    assert totals("realize it", "realise", **options) == [0, 1, 0, 2]
    assert totals("az", "as", unit="character", **options) == [0, 0, 0, 2]
    assert totals([["z", 1]], [["s", 1]], unit="token", **options) == [0, 0, 0, 2]
    assert totals(Alternatives("{ a / z } b"), "s b", **options) == [0, 0, 0, 2]
    assert commonest_substitutions("z", "a", **options) == [("s", "a", 1)]


def test_spaces_can_be_left_out_of_characters():
    options = {"unit": "character", "ignore_spaces": True}
    assert totals("今天 天气\u3000好", "今 天天汽好", **options) == [1, 0, 0, 5]
    assert totals(Alternatives("a { c / bc } d"), "ab cd", **options) == [0, 0, 0, 4]
    assert align("a b", "ab", **options).errors == 0


@pytest.mark.parametrize(("language", "errors"), [(None, 1), ("en", 1), ("tr", 0), ("az_AZ", 0)])
def test_turkic_languages_fold_i_in_their_own_way(language, errors):
    assert (
        totals("ISPARTA İZMİR", "ısparta izmir", normalize="case", language=language)[0] == errors
    )
    assert totals("SIK", "sik", normalize="basic", language=language)[0] == 1 - errors


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalize": str.split}, "normalize: the function returned list"),
        ({"normalize": ["case"]}, "normalize: .* is not one of"),
        ({"ignore_spaces": True}, "ignore_spaces: .*unit='character'"),
        ({"language": "tr"}, "language: .*normalize='case'"),
        (
            {"language": "Turkish", "normalize": "case"},
            "language: 'Turkish' is not a language code",
        ),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        count_edits("a", "b", **options)


def test_whisper_without_its_extra_names_the_extra(monkeypatch):
    normalization._whisper.cache_clear()
    monkeypatch.setitem(sys.modules, "whisper_normalizer.english", None)
    with pytest.raises(InputError, match=r"steelyard\[whisper\]"):
        count_edits("a", "b", normalize="whisper")


def test_a_function_is_named_in_plain_data():
    assert Normalizer(str.lower).name == "function str.lower"
    assert Normalizer(functools.partial(str.strip)).name == "function str.strip"
    assert Normalizer("basic").name == "basic"

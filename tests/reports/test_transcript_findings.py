import pytest

import steelyard as sy
from steelyard.alignment.edits import count_edits
from steelyard.tasks.parts.transcript_findings import (
    model_findings,
    normalization_sentence,
)

PLAIN = {"unit": "word", "normalize": None, "costs": "unit"}


def findings_of(references, hypotheses, **options):
    settings = PLAIN | options
    counts = count_edits(references, hypotheses, **settings)
    return dict(model_findings(references, hypotheses, counts, settings))


@pytest.mark.parametrize("mark", ["<unk>", "[door slams]", "{laugh}", "(%hesitation)", "</s>"])
@pytest.mark.parametrize("normalize", [None, "basic"])
def test_marks_in_brackets_are_pointed_out(mark, normalize):
    sentence = findings_of([f"go {mark}", "on"], ["go", f"{mark} on"], normalize=normalize)
    assert f"2 times in the references and hypotheses: {mark!r}" in sentence["bracketed-marks"]


def test_marks_that_are_not_scored_are_not_pointed_out():
    assert not findings_of(["go [noise]"], ["go <unk>"], normalize="whisper")
    assert not findings_of(["1 < 2 and 3 > 2 (as we know)"], ["1 < 2"])


@pytest.mark.parametrize(
    "text",
    [
        "今日は晴れです",
        "你好吗",
        "วันนี้อากาศดี ไปเที่ยวกัน",
        "ສະບາຍດີຕອນເຊົ້າ",
        "ខ្ញុំស្រឡាញ់អ្នក",
        "བཀྲ་ཤིས་བདེ་ལེགས",
    ],
)
def test_words_are_not_scored_in_a_script_without_spaces(text):
    for score in sy.word_error_rate, sy.edit_counts, sy.sequence_report:
        with pytest.raises(sy.InputError, match=r"no spaces between words.*--unit character"):
            score([text], [text])
    assert not findings_of([text], [text], unit="character")


@pytest.mark.parametrize(
    "text",
    [
        "今日 は 晴れ です",
        "วัน นี้ อากาศ ดี",
        "오늘은 날씨가 좋습니다",
        "a long " * 20 + "東京都庁 trip",
        "",
    ],
)
def test_text_that_is_split_into_words_is_scored(text):
    assert sy.edit_counts([text], [text]).reference_length == len(text.split())


def test_the_normalisation_is_described():
    assert normalization_sentence(PLAIN | {"normalize": str.lower}) == (
        "Text was normalised by the function str.lower."
    )
    options = {"normalize": "case", "language": "tr", "ignore_spaces": True}
    assert normalization_sentence(PLAIN | options) == (
        "Letter case was ignored. Case followed the rules of the language 'tr'. "
        "Spaces were not counted."
    )

"""Scripts that put no spaces between words, where a count of words means nothing."""

import unicodedata
from collections import Counter

from steelyard.inputs.normalization import Normalizer

UNSPACED = "the references are in a script that has no spaces between words"
# So many texts are enough to see how they are written.
_SAMPLE = 2000
# How Unicode's names start for the letters of these scripts.
_UNSPACED_SCRIPTS = (
    *("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA", "BOPOMOFO", "YI "),
    *("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN", "TAI ", "NEW TAI LUE"),
    *("JAVANESE", "BALINESE", "BUGINESE", "TANGUT", "NUSHU"),
)
# Text that was split into words has shorter ones than this, on average. A letter in Chinese or
# Japanese is a syllable or more, and it counts double.
_LETTERS_IN_A_WORD = 6
_FEWEST_OF_A_LANGUAGE = 10


def lacks_spaces(references: list[str], normalizer: Normalizer) -> bool:
    """Whether texts are in such a script, and were not split into words by the normalizer."""
    sample = references[:: len(references) // _SAMPLE + 1]
    if all(map(str.isascii, sample)):
        return False
    texts = normalizer(sample)
    weights = {
        letter: 1 + (unicodedata.east_asian_width(letter) == "W")
        for letter in set("".join(texts))
        if unicodedata.name(letter, "").startswith(_UNSPACED_SCRIPTS)
    }
    holding = [text for text in texts if not weights.keys().isdisjoint(text)]
    # One language of a multilingual test set is judged by itself, as its group would be scored.
    is_language = len(holding) >= max(_FEWEST_OF_A_LANGUAGE, len(texts) / 200)
    return bool(holding) and _are_unsplit(holding if is_language else texts, weights)


def _are_unsplit(texts: list[str], weights: dict[str, int]) -> bool:
    text = " ".join(texts)
    letters = sum(weights.get(letter, 0) * times for letter, times in Counter(text).items())
    words = sum(not weights.keys().isdisjoint(word) for word in text.split())
    never_split = words <= len(texts) and letters > 4 * words
    # A few quoted names among other words do little harm.
    return 10 * letters > len(text) and (never_split or letters > _LETTERS_IN_A_WORD * words)

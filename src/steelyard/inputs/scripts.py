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


def lacks_spaces(references: list[str], normalizer: Normalizer) -> bool:
    """Whether texts are in such a script, and were not split into words by the normalizer."""
    sample = references[:: len(references) // _SAMPLE + 1]
    if all(map(str.isascii, sample)):
        return False
    text = " ".join(normalizer(sample))
    weights = {
        letter: 1 + (unicodedata.east_asian_width(letter) == "W")
        for letter in set(text)
        if unicodedata.name(letter, "").startswith(_UNSPACED_SCRIPTS)
    }
    if not weights:
        return False
    letters = sum(weights.get(letter, 0) * times for letter, times in Counter(text).items())
    words = sum(not weights.keys().isdisjoint(word) for word in text.split())
    never_split = words <= len(sample) and letters > 4 * words
    # A few quoted names among other words do little harm.
    return 10 * letters > len(text) and (never_split or letters > _LETTERS_IN_A_WORD * words)

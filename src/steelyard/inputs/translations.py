"""References of translations, checked, and the tokenizers that BLEU is defined with."""

from collections.abc import Callable
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from steelyard.inputs.columns import is_missing
from steelyard.inputs.normalization import Normalizer
from steelyard.inputs.scripts import UNSPACED, lacks_spaces
from steelyard.inputs.text import as_list, as_transcripts
from steelyard.support.arrays import Bools, Column
from steelyard.support.errors import InputError, check_choice


class Assumed(str):
    """A default, which can be told from the same value when a caller names it."""


_ARGUMENT = "y_true"
DEFAULT_TOKENIZER: str = Assumed("13a")
# The tokenizers that find words only between spaces and punctuation.
_NEED_SPACES = "13a", "intl", "none"
# A limit keeps references that were passed the wrong way round from filling the memory.
MAX_REFERENCES = 100
# The median token is no longer than this, in characters.
_LONGEST_TOKEN = 10


class References(NamedTuple):
    """Both are (references × segments). A segment with fewer references is filled up with ""."""

    texts: list[list[str]]
    present: Bools


def as_references(values: Column) -> References:
    """From a string for each segment, or a list of them in which None stands for no reference."""
    rows = as_list(values)
    if not rows or all(isinstance(row, str) for row in rows):
        texts = as_transcripts(values, _ARGUMENT)
        return References([texts], np.ones((1, len(texts)), bool))
    segments = [_references_of(row, number) for number, row in enumerate(rows)]
    counts = np.array([len(segment) for segment in segments])
    texts = [
        as_transcripts([segment[k] if k < len(segment) else "" for segment in segments], _ARGUMENT)
        for k in range(counts.max())
    ]
    return References(texts, np.arange(len(texts))[:, None] < counts)


def refuse_tokens(references: References, translations: list[str]) -> None:
    """Refuse lists of tokens, which would be read as many references of one word each.

    Real references may lack spaces too, as in Chinese, but each is about as long as a translation.
    """
    if len(references.texts) == 1:
        return
    if any(len(text.split()) > 1 for texts in references.texts for text in texts):
        return
    lengths = np.array([list(map(len, texts)) for texts in references.texts])
    if np.median(lengths[references.present]) > _LONGEST_TOKEN:
        return
    segments = zip(translations, *references.texts, strict=True)
    shared = [
        sum(text in translation for text in texts if text) for translation, *texts in segments
    ]
    too_long = sum(map(len, translations)) > 1.5 * lengths.max(axis=0).sum()
    if too_long and (references.present.sum(axis=0).mean() >= 4 or np.mean(shared) > 1):
        problem = "each segment seems to be a list of tokens, and a list holds several references."
        raise InputError(f'{problem} Pass text that is not split, or " ".join(tokens).', _ARGUMENT)


def refuse_unspaced(references: References, tokenize: str) -> None:
    if tokenize in _NEED_SPACES and lacks_spaces(references.texts[0], Normalizer()):
        raise InputError(
            f"{UNSPACED}, so BLEU with the tokenizer {tokenize} would count a whole phrase as one "
            "word. Pass tokenize='zh' for Chinese, 'ja-mecab' for Japanese, or 'char'."
        )


def _references_of(row: Any, number: int) -> list[str]:
    given = as_list(row)
    texts = [text for text in ([row] if given is None else given) if not is_missing(text)]
    if not texts:
        raise InputError("the reference is missing. Give each segment one.", _ARGUMENT, number)
    if len(texts) > MAX_REFERENCES:
        problem = f"the segment has {len(texts):,} references, and the limit is {MAX_REFERENCES}."
        advice = "Pass one list for each segment, of texts and not of tokens."
        raise InputError(f"{problem} {advice}", _ARGUMENT, number)
    if not all(isinstance(text, str) for text in texts):
        problem = "a reference is not a string. Pass text that is not split into tokens."
        raise InputError(problem, _ARGUMENT, number)
    return texts


class Tokenizer(NamedTuple):
    """One of sacreBLEU's, with the name and the version that a signature gives."""

    words: Callable[[str], list[str]]
    name: str
    version: str


def tokenizer(name: str) -> Tokenizer:
    try:
        import sacrebleu
    except ImportError:
        problem = "BLEU needs sacreBLEU's tokenizers. Run: pip install 'steelyard[bleu]'"
        raise InputError(problem) from None
    check_choice(name, tuple(sacrebleu.BLEU.TOKENIZERS), "tokenize")
    try:
        spaced = _loaded(name)
    except (ImportError, RuntimeError, OSError) as error:
        # sacreBLEU's message names the package that this tokenizer lacks.
        problem = f"sacreBLEU cannot load {name!r}. {' '.join(str(error).split())}"
        raise InputError(problem, "tokenize") from None
    of_piece = cache(lambda piece: spaced(piece).split())

    def words(text: str) -> list[str]:
        if name != "13a":
            return str(spaced(text.rstrip())).split()
        # No rule of 13a looks past a space, so it is enough to tokenize each distinct word once.
        return list(chain.from_iterable(map(of_piece, text.rstrip().split(" "))))

    return Tokenizer(words, spaced.signature(), sacrebleu.__version__)


@cache
def _loaded(name: str) -> Any:
    from sacrebleu.metrics.bleu import BLEU

    return BLEU(tokenize=name).tokenizer

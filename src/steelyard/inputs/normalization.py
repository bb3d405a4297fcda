"""What is done to a transcript's text before it is compared."""

import functools
import re
import threading
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from steelyard.support.errors import InputError, listing

Normalize: TypeAlias = Literal["case", "basic", "nfkc", "whisper"] | Callable[[str], str] | None

_NAMES = (None, "case", "basic", "nfkc", "whisper")
_LANGUAGE_CODE = re.compile(r"([a-z]{2,3})(?:[-_][a-z0-9]{1,8}){0,3}", re.IGNORECASE)
# Unicode folds case in one way for all languages but these, where I is the capital of ı.
_TURKIC = frozenset({"tr", "tur", "az", "aze"})

_APOSTROPHES = "'’"
# Besides the dashes: marks that stand between words without a space.
_SEPARATORS = "/…፡"
_WITHIN_NUMBERS = frozenset(".,:．٫")
_SIGN_AND_POINT = re.compile(r"(?:(?<![-‐‑–－])([-‐‑–－]))?(?:(?<![.．])([.．٫]))?$")
_BEFORE_NUMBERS = "\"',:;，：、。"

# The library has these rules, but neither Whisper nor the Open ASR leaderboard does.
_NOT_WHISPERS_RULES = (r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b")

# Batches are aligned on threads, and a user's function may not be safe on them.
_one_at_a_time = threading.RLock()


@dataclass(frozen=True)
class Normalizer:
    """The options that say how texts are made alike. Call it on a list of texts.

    >>> Normalizer("basic")(["“Don’t,” said the well-known Dr. No."])
    ["don't said the well known dr no"]
    """

    normalize: Normalize = None
    ignore_spaces: bool = False
    language: str | None = None

    def __post_init__(self) -> None:
        if not callable(self.normalize) and self.normalize not in _NAMES:
            problem = f"{listing([self.normalize])} is not one of {listing(_NAMES)}"
            raise InputError(f"{problem}, or a function of a string.", "normalize")
        if self.language is None:
            return
        if not isinstance(self.language, str) or not _LANGUAGE_CODE.fullmatch(self.language):
            problem = f"{listing([self.language])} is not a language code, such as 'tr' or 'en-GB'."
            raise InputError(problem, "language")
        if self.normalize not in ("case", "basic"):
            problem = "it only changes how case is ignored. Add normalize='case' or 'basic'."
            raise InputError(problem, "language")

    def __call__(self, texts: Iterable[str]) -> list[str]:
        forms = _composed(texts, "NFKC" if self.normalize == "nfkc" else "NFC")
        if callable(self.normalize):
            forms = _composed(_applied(self.normalize, forms))
        elif self.normalize == "whisper":
            forms = list(map(_whisper(), forms))
        elif self.normalize == "case":
            forms = _composed(self._folded(forms))
        elif self.normalize == "basic":
            forms = _composed(_unpunctuated(self._folded(forms)))
        return ["".join(text.split()) for text in forms] if self.ignore_spaces else forms

    @property
    def name(self) -> str | None:
        """`normalize` as plain data: a function is given by its name."""
        if not callable(self.normalize):
            return self.normalize
        function = getattr(self.normalize, "func", self.normalize)
        return f"function {getattr(function, '__qualname__', type(function).__qualname__)}"

    def _folded(self, texts: list[str]) -> list[str]:
        if self.language and re.split("[-_]", self.language.lower())[0] in _TURKIC:
            texts = [text.replace("I", "ı") for text in texts]
        # Folding leaves the dot of a Turkish İ behind as a combining mark.
        return [text.casefold().replace("i\u0307", "i") for text in texts]


def single_spaced(text: str) -> str:
    """The characters that are scored: those of the words, joined by single spaces."""
    return " ".join(text.split())


def _composed(texts: Iterable[str], form: Literal["NFC", "NFKC"] = "NFC") -> list[str]:
    return list(map(functools.partial(unicodedata.normalize, form), texts))


def _applied(function: Callable[[str], str], texts: list[str]) -> list[str]:
    with _one_at_a_time:
        forms = list(map(function, texts))
    for form in forms:
        if not isinstance(form, str):
            problem = f"the function returned {type(form).__name__}. It must return a string."
            raise InputError(problem, "normalize")
    return forms


@functools.cache
def _whisper() -> Callable[[str], str]:
    try:
        from whisper_normalizer.english import EnglishTextNormalizer  # type: ignore[import-untyped]
    except ImportError:
        problem = "'whisper' needs an extra package. Run: pip install 'steelyard[whisper]'"
        raise InputError(problem, "normalize") from None
    normalizer = EnglishTextNormalizer()
    for rule in _NOT_WHISPERS_RULES:
        normalizer.replacers.pop(rule, None)
    # It is slow, and a report reads each reference again for every model.
    return functools.lru_cache(maxsize=2**16)(normalizer)


def _unpunctuated(texts: list[str]) -> list[str]:
    texts = [text.replace("\N{MINUS SIGN}", "-") for text in texts]
    marks = sorted(c for c in set("".join(texts)) if unicodedata.category(c).startswith("P"))
    if not marks:
        return texts
    runs = re.compile(f"[{re.escape(''.join(marks))}]+")
    return [runs.sub(_in_place_of_punctuation, text) for text in texts]


def _in_place_of_punctuation(match: re.Match[str]) -> str:
    marks, text = match[0], match.string
    before = text[match.start() - 1] if match.start() else " "
    after = text[match.end()] if match.end() < len(text) else " "
    if marks in _WITHIN_NUMBERS and before.isdecimal() and after.isdecimal():
        return marks.replace("．", ".")
    if (after.isdecimal() or unicodedata.category(after) == "Sc") and (
        start := _start_of_number(marks, text[max(match.start() - 2, 0) : match.start()], after)
    ):
        return f" {start}" if before.isdecimal() else start
    if before.isspace() or after.isspace():
        return ""
    # Chinese and Japanese have no spaces, so one put here would count as a character.
    if _is_wide(before) and _is_wide(after):
        return ""
    if len(marks) == 1 and marks in _APOSTROPHES:
        return "'"
    separates = ".." in marks or any(
        mark in _SEPARATORS or unicodedata.category(mark) == "Pd" for mark in marks
    )
    return " " if separates else ""


def _start_of_number(marks: str, preceding: str, after: str) -> str:
    """The minus sign and decimal point with which punctuation before a number ends, if any."""
    match = _SIGN_AND_POINT.search(marks)
    if match is None or not match[0]:
        return ""
    sign, point = "-" if match[1] else "", "." if match[2] and after.isdecimal() else ""
    context = f"  {preceding}{marks[: match.start()]}"
    earlier, last = context[-2], context[-1]
    kind = unicodedata.category(last)
    # After a word or a quantity, as in covid-19 or 5%-10%, a dash joins and a point ends.
    opens = (
        last.isspace()
        or last in _BEFORE_NUMBERS
        or kind in ("Ps", "Pi", "Sm")
        or (kind == "Sc" and not earlier.isdecimal())
        or (bool(sign) and _is_wide(last))
    )
    return sign + point if opens else ""


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) == "W"

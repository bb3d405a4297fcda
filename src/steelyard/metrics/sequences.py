"""Error rates of transcripts and other sequences."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, Unpack

from steelyard.inputs.normalization import Normalize
from steelyard.metrics.declaration import AnySample, Family, Keywords, constant
from steelyard.metrics.formula import Outcome, Ratio
from steelyard.metrics.registry import MetricOptions, measure, metric
from steelyard.sources.source import Source
from steelyard.summaries.edits import COUNTS, DEFAULTS, EditCounts, edits_of, plain_settings
from steelyard.summaries.sums import stored
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError, check_choice

_SILENCE = constant(1, "an empty transcript")


class SequenceOptions(MetricOptions, total=False):
    normalize: Normalize
    costs: Literal["unit", "nist"]
    ignore_spaces: bool
    language: str | None


def as_utterances(texts: Column) -> Column:
    """A single string is one utterance, and an iterator is read once."""
    return (
        [texts] if isinstance(texts, str) else list(texts) if isinstance(texts, Iterator) else texts
    )


def _family(unit: str) -> Family:
    def settings(options: Keywords) -> Keywords:
        return {"unit": unit, **{name: options[name] for name in DEFAULTS}}

    def read(source: Source, arguments: Sequence[str], options: Keywords) -> list[AnySample]:
        return [edits_of(source, argument, settings(options)) for argument in arguments]

    def read_counts(counts: EditCounts, options: Keywords) -> AnySample:
        for name, asked in plain_settings(settings(options)).items():
            if asked not in (counts.settings[name], DEFAULTS.get(name)):
                problem = f"this summary was counted with {name}={counts.settings[name]!r}."
                raise InputError(f"{problem} Count again with {asked!r}.", "y_true")
        return stored(counts)

    return Family("Sequences", EditCounts, read, DEFAULTS, read_counts, as_column=as_utterances)


def edit_counts(
    y_true: Column,
    y_pred: Column,
    *,
    unit: Literal["word", "character", "token"] = "word",
    normalize: Normalize = None,
    costs: Literal["unit", "nist"] = "unit",
    ignore_spaces: bool = False,
    language: str | None = None,
    sample_weight: Column = None,
) -> EditCounts:
    """S, D, I and N: a summary that stands in for the transcripts in an error rate, and adds up.

    >>> edit_counts("the cat sat on the mat", "the cat sit on mat")
    EditCounts(substitutions=1, deletions=1, insertions=0, reference_length=6)
    """
    check_choice(unit, tuple(RATES), "unit")
    settings = {"normalize": normalize, "costs": costs, "ignore_spaces": ignore_spaces}
    rate = measure(RATES[unit], language=language, sample_weight=sample_weight, **settings)
    counts: EditCounts = rate.read(y_true, y_pred).summary
    return counts.holding((name,) for name in COUNTS)


def _error_rate(counts: EditCounts) -> Ratio:
    return Ratio(counts.errors, counts.scalar("reference_length"), "no reference tokens")


@metric(_family("word"), "word error rate", (0, math.inf), "lower", _SILENCE, ("WER",))
def word_error_rate(counts: EditCounts, **_: Unpack[SequenceOptions]) -> Outcome:
    """The word edits that turn the references into the hypotheses, per reference word.

    (S + D + I) / N, pooled over all utterances, so it may exceed 1. Takes two strings or two
    lists of strings. Undefined without reference words.

    >>> word_error_rate(["yes", "turn left right now"], ["no", "turn left right now"])
    0.2
    """
    return _error_rate(counts)


@metric(_family("character"), "character error rate", (0, math.inf), "lower", _SILENCE, ("CER",))
def character_error_rate(counts: EditCounts, **_: Unpack[SequenceOptions]) -> Outcome:
    """The word error rate's formula on characters, with one space between words.

    Undefined without reference characters.

    >>> character_error_rate("left", "lift")
    0.25
    """
    return _error_rate(counts)


@metric(_family("token"), "token error rate", (0, math.inf), "lower", _SILENCE, ("PER",))
def token_error_rate(counts: EditCounts, **_: Unpack[SequenceOptions]) -> Outcome:
    """The word error rate's formula on lists of any tokens, such as phones or ids.

    Undefined without reference tokens.

    >>> token_error_rate([[7, 8, 9, 10]], [[7, 9, 10]])
    0.25
    """
    return _error_rate(counts)


RATES = {"word": word_error_rate, "character": character_error_rate, "token": token_error_rate}

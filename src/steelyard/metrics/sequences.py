"""Error rates of transcripts and other sequences."""

import math
from collections.abc import Mapping
from typing import Any, Literal, Unpack

from steelyard.metrics.declaration import Family, Options, constant, metric
from steelyard.metrics.formula import Outcome, Ratio
from steelyard.metrics.options import is_summary
from steelyard.summaries.edits import EditCounts, EditSample
from steelyard.summaries.sample import Sample, SummarySample
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError

_SILENCE = constant(1, "an empty transcript")
_DEFAULTS = {"normalize": None, "costs": "unit"}


class SequenceOptions(Options, total=False):
    normalize: Literal["case", "basic"] | None
    costs: Literal["unit", "nist"]


def _family(unit: str) -> Family:
    def read(y_true: Column, y_pred: Column, options: Mapping[str, Any]) -> Sample:
        settings = {"unit": unit, **{name: options[name] for name in _DEFAULTS}}
        if not is_summary(y_true, y_pred, options["sample_weight"], EditCounts):
            return EditSample.read(y_true, y_pred, options["sample_weight"], **settings)
        for name, asked in settings.items():
            if asked not in (y_true._settings[name], _DEFAULTS.get(name)):
                problem = f"this summary was counted with {name}={y_true._settings[name]!r}."
                raise InputError(f"{problem} Count again with {asked!r}.", "y_true")
        return SummarySample(y_true, y_true._weight, None)

    return Family("Sequences", _DEFAULTS, read, lambda measure, counts: counts._weight)


def edit_counts(
    y_true: Column,
    y_pred: Column,
    *,
    unit: Literal["word", "character", "token"] = "word",
    normalize: Literal["case", "basic"] | None = None,
    costs: Literal["unit", "nist"] = "unit",
    sample_weight: Column = None,
) -> EditCounts:
    """S, D, I and N: a summary that stands in for the transcripts in an error rate, and adds up.

    >>> edit_counts("the cat sat on the mat", "the cat sit on mat")
    EditCounts(substitutions=1, deletions=1, insertions=0, reference_length=6)
    """
    settings = {"unit": unit, "normalize": normalize, "costs": costs}
    sample = EditSample.read(y_true, y_pred, sample_weight, **settings)
    counts: EditCounts = sample.summary
    return counts._holding((name,) for name in sample.columns)


def _error_rate(counts: EditCounts) -> Ratio:
    return Ratio(counts._errors, counts._scalar("reference_length"), "no reference tokens")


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

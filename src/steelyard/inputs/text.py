"""Transcripts and token lists, checked."""

import re
from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any, TypeAlias

from steelyard.inputs.columns import check_same_rows, is_missing, refuse_chunked
from steelyard.inputs.normalization import Normalizer, single_spaced
from steelyard.support import limits
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError, check_choice

UNITS = ("word", "character", "token")

# A stretch of text, or a choice between readings that are themselves lists of parts.
Part: TypeAlias = "str | tuple[list[Part], ...]"

_MAX_NESTING = 20
_MARK_OR_BRACE = re.compile(r"\{[^\s{}/]+\}|\{|\}")


class Alternatives(str):
    """A transcript in NIST's notation: `{ a / b c / @ }` is "a", "b c" or no word.

    A mark such as `{laugh}`, with neither a space nor a slash, is an ordinary word.
    """

    parts: list[Part]

    def __init__(self, text: str) -> None:
        # One list of readings for the whole text, and one for each brace that is open.
        groups: list[list[list[Part]]] = [[[]]]
        start = 0
        for brace in _MARK_OR_BRACE.finditer(text):
            if len(brace[0]) > 1:
                continue
            _add_stretch(text[start : brace.start()], groups)
            start = brace.end()
            if brace[0] == "{":
                if len(groups) > _MAX_NESTING:
                    raise InputError(f"alternatives are nested more than {_MAX_NESTING} deep.")
                groups.append([[]])
            elif len(groups) == 1:
                raise InputError("a '}' has no '{'. Write alternatives as { a / b c / @ }.")
            else:
                readings = tuple(groups.pop())
                groups[-1][-1].append(readings)
        _add_stretch(text[start:], groups)
        if len(groups) > 1:
            raise InputError("a '{' has no '}'. Write alternatives as { a / b c / @ }.")
        self.parts = groups[0][0]

    @property
    def has_choices(self) -> bool:
        return any(isinstance(part, tuple) for part in self.parts)


def _add_stretch(text: str, groups: list[list[list[Part]]]) -> None:
    """Add the text between two braces to the reading that is open."""
    stretches = [text.strip()]
    if len(groups) > 1:
        stretches = [" ".join(w for w in piece.split() if w != "@") for piece in text.split("/")]
    for number, stretch in enumerate(stretches):
        if number:
            groups[-1].append([])
        if stretch:
            groups[-1][-1].append(stretch)


def as_transcript_pairs(
    reference: Column, hypothesis: Column, unit: str = "word"
) -> tuple[list[Any], list[Any]]:
    """Both arguments as checked lists of the same length."""
    references = as_transcripts(reference, "y_true", unit)
    hypotheses = as_transcripts(hypothesis, "y_pred", unit)
    check_same_rows(
        {
            "y_true": reference if hasattr(reference, "iloc") else references,
            "y_pred": hypothesis if hasattr(hypothesis, "iloc") else hypotheses,
        }
    )
    return references, hypotheses


def as_transcripts(values: Column, argument: str, unit: str = "word") -> list[Any]:
    """A list of strings as they were given or, for the unit "token", of token lists."""
    check_choice(unit, UNITS, "unit")
    refuse_chunked(values, argument)
    rows = [values] if isinstance(values, str) else as_list(values)
    if rows is None:
        wanted = "a list of token lists" if unit == "token" else "a string or a list of strings"
        raise InputError(f"got {type(values).__name__}. Pass {wanted}.", argument)
    if not rows:
        raise InputError("it is empty. Pass at least one transcript.", argument)
    if unit == "token":
        rows = [_checked_tokens(tokens, argument, row) for row, tokens in enumerate(rows)]
    elif len(getattr(values, "shape", ())) == 2 and values.shape[1] == 1:
        return as_transcripts([row[0] for row in rows], argument, unit)
    elif not all(issubclass(kind, str) for kind in set(map(type, rows))):
        row = next(row for row, text in enumerate(rows) if not isinstance(text, str))
        raise InputError(_why_not_text(rows[row]), argument, row)
    _check_lengths(rows, argument, unit)
    return rows


def rows_with_alternatives(transcripts: list[Any]) -> list[int]:
    if Alternatives not in set(map(type, transcripts)):
        return []
    return [row for row, text in enumerate(transcripts) if isinstance(text, Alternatives)]


def as_list(values: Any) -> list[Any] | None:
    """The items of an ordered collection, or None for anything else."""
    if isinstance(values, list):
        return values
    if isinstance(values, str | bytes | Mapping | Set) or getattr(values, "ndim", 1) == 0:
        return None
    if hasattr(values, "columns") and hasattr(values, "to_numpy"):
        values = values.to_numpy()
    for method in ("to_pylist", "to_list", "tolist"):
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values) if isinstance(values, Iterable) else None


def _why_not_text(value: object) -> str:
    if is_missing(value):
        return 'the transcript is missing. Use "" for one with no words, or leave the row out.'
    if isinstance(value, bytes):
        return "got bytes. Decode them to a string."
    mend = "Pass a string" if as_list(value) is None else "Use token_error_rate for token lists"
    return f"got {type(value).__name__} where a string is expected. {mend}."


def _checked_tokens(values: object, argument: str, row: int) -> list[Hashable]:
    tokens = as_list(values)
    if tokens is None:
        if is_missing(values):
            problem = "the token list is missing. Use [] for one with no tokens."
        elif isinstance(values, str):
            problem = "got a string where a token list is expected. Split it, or use "
            problem += "word_error_rate. One utterance is written [[token, ...]]."
        else:
            problem = f"got {type(values).__name__} where a token list is expected. "
            problem += "One utterance is written [[token, ...]]."
        raise InputError(problem, argument, row)
    if set(map(type, tokens)) <= {str, int}:
        return tokens
    # A tensor of one number hashes by identity, so equal ones would never match.
    tokens = [token.item() if getattr(token, "ndim", 1) == 0 else token for token in tokens]
    try:
        distinct = set(tokens)
    except TypeError as error:
        problem = f"a token cannot be compared ({error}). Use strings, numbers or tuples."
        raise InputError(problem, argument, row) from None
    if any(map(is_missing, distinct)):
        raise InputError("a token is missing (None or NaN). Remove it.", argument, row)
    return tokens


def _check_lengths(rows: list[Any], argument: str, unit: str) -> None:
    most = limits.MAX_TRANSCRIPT_TOKENS
    if max(map(len, rows)) <= most:
        return
    for row, text in enumerate(rows):
        if len(text) <= most:
            continue
        if unit != "token":
            text = text.split() if unit == "word" else single_spaced(Normalizer()([text])[0])
        if len(text) > most:
            raise InputError(
                f"the transcript has {len(text):,} {unit}s, and the limit is {most:,}. "
                "Split it into utterances.",
                argument,
                row,
            )

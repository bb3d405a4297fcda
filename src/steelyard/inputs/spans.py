"""Spans from tags, as conlleval and seqeval find them, or from lists of (start, end, type)."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import chain, count
from numbers import Integral
from typing import Any, Self

import numpy as np

from steelyard.inputs.columns import MISSING, is_missing
from steelyard.support.arrays import Bools, Column, Ints
from steelyard.support.errors import InputError, quoted

_TAG = re.compile(r"O|([BIESLUM])(?:[-_](\S(?:.*\S)?))?")
_OUTSIDE, _BEGIN, _INSIDE, _END, _SINGLE = range(5)
_ROLES = dict(zip("BIMELSU", (_BEGIN, _INSIDE, _INSIDE, _END, _END, _SINGLE, _SINGLE), strict=True))
# The type of a bare B or I.
_UNTYPED = "span"
# In IOB1, the share of spans that may open with a needless B by mistake.
_MOST_STRAY = 0.05
# A position is its sentence's number times this, plus its offset there.
_STRIDE = 1 << 31


@dataclass(frozen=True)
class Spans:
    """Each span's first position, the one after its last, and its type's place in `types`."""

    start: Ints
    end: Ints
    type: Ints
    types: tuple[str, ...]
    # The number of tags in each sentence, and their scheme. None for lists of spans.
    lengths: Ints | None = None
    scheme: str | None = None
    # How many spans break the scheme, whether or not they are among these.
    invalid: int = 0

    @property
    def sentence(self) -> Ints:
        return self.start // _STRIDE

    def only(self, chosen: Bools) -> Self:
        return replace(self, start=self.start[chosen], end=self.end[chosen], type=self.type[chosen])


def is_tag(value: object) -> bool:
    return isinstance(value, str) and _TAG.fullmatch(value) is not None


def not_a_tag(value: object) -> str:
    advice = "Write O, or a prefix and a type, as in B-PER and I-PER."
    if isinstance(value, Integral) or str(value).isdecimal():
        advice = "Replace the ids of the tags by their names, such as B-PER."
    return MISSING if is_missing(value) else f"{quoted(value)} is not a tag. {advice}"


def spans_of(sentences: Column, argument: str, strict: bool, truth: Spans | None = None) -> Spans:
    """With `strict`, only those that follow the scheme of the `truth`."""
    for to_list in ("to_pylist", "to_list", "tolist"):
        sentences = getattr(sentences, to_list)() if hasattr(sentences, to_list) else sentences
    if odd := {
        k for k in set(map(type, sentences)) if issubclass(k, str) or not hasattr(k, "__len__")
    }:
        row = next(row for row, sentence in enumerate(sentences) if type(sentence) in odd)
        problem = f"{quoted(sentences[row])} is not a list. Pass a list of tags for each sentence."
        raise InputError(MISSING if is_missing(sentences[row]) else problem, argument, row)
    lengths = np.fromiter(map(len, sentences), np.int64, len(sentences))
    first = next(chain.from_iterable(sentences), None)
    if first is None or (hasattr(first, "__len__") and not isinstance(first, str)):
        return _listed(sentences, argument)
    if truth is not None and truth.lengths is not None:
        for row in np.flatnonzero(lengths != truth.lengths)[:1].tolist():
            problem = f"it has {lengths[row]:,} tags, and the truth has {truth.lengths[row]:,}."
            raise InputError(f"{problem} Give every token one tag.", argument, row)
    return _tagged(sentences, lengths, argument, strict, truth.scheme if truth else None)


def _tagged(
    sentences: Column, lengths: Ints, argument: str, strict: bool, scheme: str | None
) -> Spans:
    tags: dict[Any, int] = defaultdict(count().__next__)
    try:
        each = map(tags.__getitem__, chain.from_iterable(sentences))
        codes = np.fromiter(each, np.int32, int(lengths.sum()))
        forms = [form for tag in tags if isinstance(tag, str) and (form := _TAG.fullmatch(tag))]
    except TypeError:
        forms = []
    if not forms or len(forms) < len(tags):
        every = ((row, tag) for row, sentence in enumerate(sentences) for tag in sentence)
        row, tag = next(pair for pair in every if not is_tag(pair[1]))
        raise InputError(not_a_tag(tag), argument, row)
    types = tuple(sorted({form[2] or _UNTYPED for form in forms if form[1]}))
    numbers = {name: number for number, name in enumerate(types)}
    role = np.array([_ROLES.get(form[1], _OUTSIDE) for form in forms], np.int8)[codes]
    # From here on, only the tags within spans.
    token = np.flatnonzero(role)
    kind = np.array([numbers.get(form[2] or _UNTYPED, 0) for form in forms])[codes[token]]
    role, ends = role[token], np.cumsum(lengths)
    sentence = np.searchsorted(ends, token, "right")
    position = sentence * _STRIDE + token - (ends - lengths)[sentence]
    touches = np.diff(position, prepend=-2) == 1
    follows = touches & (kind == np.roll(kind, 1))
    scheme = _scheme(role, follows, scheme)
    if strict and scheme == "IOE":
        problem = "these tags have E and no B. Strict scoring takes IOB1, IOB2, IOBES and BILOU."
        raise InputError(problem, argument)
    is_stray = (role == _BEGIN) & ~follows & (scheme == "IOB1")
    is_open = np.isin(role, (_BEGIN, _INSIDE)) & ~(is_stray & strict)
    goes_on = follows & np.isin(role, (_INSIDE, _END)) & np.roll(is_open, 1)
    first, last = np.flatnonzero(~goes_on), np.flatnonzero(~np.roll(goes_on, -1))
    if scheme == "IOB1":
        # seqeval also drops a lone B that a B of another type follows.
        before_other = np.roll(touches & ~follows & (role == _BEGIN), -1)
        is_valid = ~is_stray[first] & ~((role == _BEGIN) & before_other)[last]
    elif scheme == "IOBES":
        is_valid = (role[first] == _SINGLE) | ((role[first] == _BEGIN) & (role[last] == _END))
    else:
        is_valid = (role[first] == _BEGIN) | (scheme == "IOE")
    invalid = int((~is_valid).sum())
    spans = Spans(position[first], position[last] + 1, kind[first], types, lengths, scheme, invalid)
    return spans.only(is_valid) if strict else spans


def _scheme(role: Ints, follows: Bools, of_truth: str | None) -> str | None:
    """BILOU is IOBES in other letters. In IOB1, a B only parts two spans of one type."""
    begins = role == _BEGIN
    if (role >= _END).any():
        is_ioe = of_truth in (None, "IOE") and not (begins | (role == _SINGLE)).any()
        return "IOE" if is_ioe else "IOBES"
    if of_truth or not len(role):
        return of_truth
    return "IOB2" if begins[~follows].mean() > _MOST_STRAY else "IOB1"


def _listed(sentences: Column, argument: str) -> Spans:
    spans: dict[tuple[int, int, str], None] = {}
    for row, sentence in enumerate(sentences):
        for span in sentence:
            is_triple = isinstance(span, list | tuple | np.ndarray) and len(span) == 3
            start, end, kind = span if is_triple else (None, None, None)
            is_whole = isinstance(start, Integral) and isinstance(end, Integral)
            if not (is_whole and 0 <= start < end < _STRIDE) or is_missing(kind):  # type: ignore[operator]
                problem = f"{quoted(span)} is not (start, end, type), with 0 <= start < end."
                raise InputError(f"{problem} The end is not part of the span.", argument, row)
            key = row * _STRIDE + int(start), row * _STRIDE + int(end), str(kind)  # type: ignore[arg-type]
            if key in spans:
                raise InputError(f"{quoted(span)} is listed twice. List it once.", argument, row)
            spans[key] = None
    types = tuple(sorted({kind for _, _, kind in spans}))
    numbers = {name: number for number, name in enumerate(types)}
    table = np.array([(start, end, numbers[kind]) for start, end, kind in spans], np.int64)
    starts, ends, kinds = table.reshape(-1, 3).T
    return Spans(starts, ends, kinds, types)

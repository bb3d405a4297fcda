"""Transcripts as integers: two tokens have the same code only if they are equal."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.inputs.text import normalized, single_spaced
from steelyard.support.arrays import Array
from steelyard.support.parallel import kernel

_LAST_SPACE = 0x3000


class Coded(NamedTuple):
    """Transcript t is `codes[bounds[t]:bounds[t + 1]]`, and `token` reverses a code."""

    codes: Array
    bounds: Array
    token: Callable[[int], Hashable]


def encode(transcripts: list[Any], unit: str, normalize: str | None, *, compiled: bool) -> Coded:
    if unit == "token":
        return _normalized_tokens(_encode_tokens(transcripts), normalize)
    texts = normalized(transcripts, normalize)
    if unit == "character":
        texts = list(map(single_spaced, texts))
        return Coded(_code_points("".join(texts)), _bounds(texts), chr)
    if not compiled:
        return _encode_tokens([text.split() for text in texts])
    # Making a Python string of every word would cost more than aligning them.
    joined = " ".join([*texts, ""])
    ends = _bounds(texts)[1:] + np.arange(1, len(texts) + 1)
    codes, bounds, spans = _encode_words(_code_points(joined), ends, _space_table())
    return Coded(codes, bounds, lambda code: joined[spans[code, 0] : spans[code, 1]])


def _bounds(sequences: Sequence[Sequence[Hashable]]) -> Array:
    return np.cumsum([0, *map(len, sequences)], dtype=np.int64)


def _code_points(text: str) -> Array:
    # Writable, like the other codes, so that Numba compiles one version of the search.
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.int32)


def _encode_tokens(sequences: Sequence[Sequence[Hashable]]) -> Coded:
    vocabulary: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    tokens = itertools.chain.from_iterable(sequences)
    codes = np.fromiter(map(vocabulary.__getitem__, tokens), np.int32)
    return Coded(codes, _bounds(sequences), list(vocabulary).__getitem__)


def _normalized_tokens(coded: Coded, normalize: str | None) -> Coded:
    """Normalise the tokens that are strings, and drop those that were only punctuation."""
    tokens = [coded.token(code) for code in range(coded.codes.max(initial=-1) + 1)]
    strings = [token for token in tokens if isinstance(token, str)]
    forms: dict[Hashable, Hashable] = dict(
        zip(strings, normalized(strings, normalize), strict=True)
    )
    merged = _encode_tokens([[forms.get(token, token) for token in tokens]])
    kept = np.array([forms.get(token) != "" or token == "" for token in tokens], bool)[coded.codes]
    bounds = coded.bounds - np.searchsorted(np.flatnonzero(~kept), coded.bounds)
    return Coded(merged.codes[coded.codes[kept]], bounds, merged.token)


@functools.cache
def _space_table() -> Array:
    """Which code points `str.split` splits on. The last entry stands for all higher ones."""
    return np.array([chr(point).isspace() for point in range(_LAST_SPACE + 2)])


@kernel
def _encode_words(points: Array, ends: Array, is_space: Array) -> tuple[Array, Array, Array]:
    """Codes, bounds and each code's span in `points`, where every text ends with a space."""
    most = len(points) // 2 + 1
    codes = np.empty(most, np.int32)
    spans = np.empty((most, 2), np.int64)
    bounds = np.zeros(len(ends) + 1, np.int64)
    bits = int(np.log2(most * 1.25)) + 1
    slots = np.full(1 << bits, -1, np.int32)
    words = distinct = start = 0
    for text in range(len(ends)):
        while start < ends[text]:
            stop = start
            digest = np.uint64(0)
            while not is_space[min(points[stop], _LAST_SPACE + 1)]:
                digest = (digest + np.uint64(points[stop])) * np.uint64(0x9E3779B97F4A7C15)
                stop += 1
            if stop > start:
                slot = np.int64(digest >> np.uint64(64 - bits))
                while slots[slot] >= 0:
                    known, at = spans[slots[slot], 0], start
                    if spans[slots[slot], 1] - known == stop - start:
                        while at < stop and points[at] == points[known + at - start]:
                            at += 1
                        if at == stop:
                            break
                    slot = (slot + 1) & (len(slots) - 1)
                if slots[slot] < 0:
                    slots[slot] = distinct
                    spans[distinct, 0], spans[distinct, 1] = start, stop
                    distinct += 1
                codes[words] = slots[slot]
                words += 1
            start = stop + 1
        bounds[text + 1] = words
    return codes[:words], bounds, spans[:distinct]

"""Transcripts as integers: two tokens have the same code only if they are equal."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from steelyard.inputs.normalization import Normalizer, single_spaced
from steelyard.support.arrays import Array
from steelyard.support.parallel import kernel

# What `str.split` splits on, within ASCII and beyond it.
_IS_SPACE = np.array([bytes([byte]).decode("ascii", "ignore").isspace() for byte in range(256)])
_WIDE_SPACES = list(filter(str.isspace, map(chr, range(0x80, 0x3001))))


class TokenCodes(NamedTuple):
    """Transcript t is `codes[bounds[t]:bounds[t + 1]]`, and `token` reverses a code."""

    codes: Array
    bounds: Array
    token: Callable[[int], Hashable]


def encode(
    transcripts: list[Any], unit: str, normalizer: Normalizer, *, compiled: bool
) -> TokenCodes:
    if unit == "token":
        return _normalized_tokens(encode_tokens(transcripts), normalizer)
    texts = normalizer(transcripts)
    if unit == "character":
        return encode_characters(list(map(single_spaced, texts)))
    return _encode_many_words(texts) if compiled else encode_tokens([t.split() for t in texts])


def encode_characters(texts: Sequence[str]) -> TokenCodes:
    return TokenCodes(_code_points("".join(texts)), _bounds(texts), chr)


def _bounds(sequences: Sequence[Sequence[Hashable]]) -> Array:
    return np.cumsum([0, *map(len, sequences)], dtype=np.int64)


def _code_points(text: str) -> Array:
    # Writable, like the other codes, so that Numba compiles one version of the search.
    return np.frombuffer(bytearray(text, "utf-32-le", "surrogatepass"), np.int32)


def encode_tokens(sequences: Sequence[Sequence[Hashable]]) -> TokenCodes:
    vocabulary: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    tokens = itertools.chain.from_iterable(sequences)
    codes = np.fromiter(map(vocabulary.__getitem__, tokens), np.int32)
    return TokenCodes(codes, _bounds(sequences), list(vocabulary).__getitem__)


def _normalized_tokens(coded: TokenCodes, normalizer: Normalizer) -> TokenCodes:
    """Normalise the tokens that are strings, and drop those that were only punctuation."""
    tokens = [coded.token(code) for code in range(coded.codes.max(initial=-1) + 1)]
    strings = [token for token in tokens if isinstance(token, str)]
    forms: dict[Hashable, Hashable] = dict(zip(strings, normalizer(strings), strict=True))
    merged = encode_tokens([[forms.get(token, token) for token in tokens]])
    kept = np.array([forms.get(token) != "" or token == "" for token in tokens], bool)[coded.codes]
    bounds = coded.bounds - np.searchsorted(np.flatnonzero(~kept), coded.bounds)
    return TokenCodes(merged.codes[coded.codes[kept]], bounds, merged.token)


def _encode_many_words(texts: list[str]) -> TokenCodes:
    """Words coded straight from UTF-8: a string for each would cost more than aligning them."""
    joined = " ".join([*texts, ""])
    for space in _WIDE_SPACES:
        joined = joined.replace(space, " " * len(_utf8(space)))
    content = _utf8(joined)
    sizes = _bounds(texts if all(map(str.isascii, texts)) else list(map(_utf8, texts)))
    codes, starts, stops = _number_words(np.frombuffer(content, np.uint8), _IS_SPACE)
    return TokenCodes(
        codes,
        np.searchsorted(starts, sizes + np.arange(len(sizes))),
        lambda code: content[starts[code] : stops[code]].decode("utf-8", "surrogatepass"),
    )


def _utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


@kernel
def _number_words(content: Array, is_space: Array) -> tuple[Array, Array, Array]:
    """For each word: the index of the first word equal to it, its start and its stop.

    The content ends with a space.
    """
    most = len(content) // 2 + 1
    starts, stops = np.empty(most, np.int64), np.empty(most, np.int64)
    keys = np.empty(most, np.uint64)
    words = start = key = np.uint64(0)
    # No branch here depends on the text, since a processor cannot predict where words end.
    for at in range(len(content)):
        starts[words], stops[words], keys[words] = start, at, key
        space = is_space[content[at]]
        words += np.uint64(space & (np.uint64(at) > start))
        start = np.uint64(at + 1) if space else start
        # UTF-8 has no byte above 244, so base 251 gives each word of up to 8 bytes its own key.
        key = (key * np.uint64(251) + np.uint64(content[at] + 1)) * np.uint64(not space)

    count = int(words)
    bits = int(np.log2(count + 1)) + 2
    slots = np.full(1 << bits, -1, np.int32)
    codes = np.empty(count, np.int32)
    for word in range(count):
        size = stops[word] - starts[word]
        slot = np.int64(keys[word] * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits))
        while slots[slot] >= 0:
            known = slots[slot]
            if keys[known] == keys[word] and stops[known] - starts[known] == size:
                # Given equal keys and equal beginnings, the last 8 bytes are equal too.
                same = True
                for at in range(size - 8):
                    same &= content[starts[known] + at] == content[starts[word] + at]
                if same:
                    break
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot] = word
        codes[word] = slots[slot]
    return codes, starts[:count], stops[:count]

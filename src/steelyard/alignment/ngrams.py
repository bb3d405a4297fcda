"""The n-grams that translations share with their references, segment by segment."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from steelyard.alignment.codes import encode_characters, encode_tokens
from steelyard.support.arrays import Array, Ints, bin_sums, distinct

# Segments are counted about this many characters at a time, so that the arrays stay in the cache.
_BLOCK = 1 << 17

# The tokens of a text: its words, or a string of its characters.
Split = Callable[[str], Sequence[Hashable]]


class Overlap(NamedTuple):
    """Lengths in tokens, and the matching n-grams of each order."""

    # (references × segments) and (systems × segments)
    reference_lengths: Ints
    lengths: Ints
    # (systems × references × segments × orders). Pooled references count as one.
    matches: Ints


def overlap(
    references: Sequence[Sequence[str]],
    systems: Sequence[Sequence[str]],
    split: Split,
    orders: int,
    *,
    pooled: bool,
) -> Overlap:
    """Each reference and each system has a text for every segment.

    An n-gram matches at most as often as the reference has it. With `pooled`, that is as often as
    any one of the references has it.

    >>> overlap([["a b a"]], [["a a a b"]], str.split, 2, pooled=True).matches.ravel().tolist()
    [3, 1]
    """
    sides, count = [*references, *systems], len(references)
    lengths, matches = [], []
    for block in _blocks(sides):
        texts = [split(text) for side in sides for text in side[block]]
        coded = encode_characters(texts) if isinstance(texts[0], str) else encode_tokens(texts)  # type: ignore[arg-type]
        lengths.append(np.diff(coded.bounds).reshape(len(sides), -1))
        by_order = []
        for times, segments in _shared_ngrams(coded.codes, lengths[-1], count, orders):
            allowed = times[:count].max(axis=0, keepdims=True) if pooled else times[:count]
            shared = np.minimum(times[count:, None], allowed)
            by_order.append(bin_sums(shared, segments, lengths[-1].shape[1]))
        matches.append(np.stack(by_order, axis=-1).astype(np.int64))
    every = np.concatenate(lengths, axis=1)
    return Overlap(every[:count], every[count:], np.concatenate(matches, axis=2))


def ngram_totals(lengths: Ints, orders: int) -> Ints:
    """How many n-grams of each order there are in texts of these lengths."""
    return np.asarray(np.maximum(lengths[..., None] - np.arange(orders), 0))


def _blocks(sides: Sequence[Sequence[str]]) -> list[slice]:
    sizes = sum(np.fromiter(map(len, side), np.int64, len(side)) + 1 for side in sides)
    starts = np.flatnonzero(np.diff(np.cumsum(sizes) // _BLOCK)) + 1
    return [slice(*ends) for ends in pairwise([0, *starts.tolist(), len(sides[0])])]


def _shared_ngrams(
    codes: Array, lengths: Ints, references: int, orders: int
) -> Iterator[tuple[Ints, Ints]]:
    """For each order: how often each side has each n-gram of the references, and its segment.

    An n-gram is numbered by the number of its first n − 1 tokens and by its last token. The
    number of the empty n-gram is its segment, so different segments share none.
    """
    sides, width = lengths.shape
    text = np.repeat(np.arange(lengths.size), lengths.ravel())
    side, gram = np.divmod(text, width)
    end, at = np.cumsum(lengths)[text], np.arange(len(codes))
    segments, vocabulary = np.arange(width), int(codes.max(initial=0)) + 1
    for _ in range(orders):
        keys, gram = distinct(gram * vocabulary + codes[at])
        known = np.zeros(len(keys), bool)
        known[gram[side < references]] = True
        segments = segments[keys[known] // vocabulary]
        # An n-gram that no reference has cannot start a longer match either.
        kept, gram = known[gram], (np.cumsum(known) - 1)[gram]
        times = np.bincount((side * len(segments) + gram)[kept], minlength=sides * len(segments))
        yield times.reshape(sides, len(segments)), segments
        kept &= at + 1 < end
        side, gram, end, at = side[kept], gram[kept], end[kept], at[kept] + 1

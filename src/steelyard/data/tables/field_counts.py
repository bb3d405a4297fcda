"""Whether every line of delimited text is one whole row, at the speed of reading it.

Each kind of byte becomes a string of bits, so that one operation looks at 64 bytes.
"""

import numpy as np

from steelyard.data.tables.layout import Content, Layout
from steelyard.support.arrays import Array
from steelyard.support.parallel import in_threads, thread_count

_BLOCK_BYTES = 1 << 20
_LONGEST_BLANK_END = 1 << 12
_NEWLINE, _RETURN, _QUOTE, _SPACE = b'\n\r" '


def count_whole_rows(content: Content, layout: Layout) -> tuple[int, bool]:
    """The lines under the header (0 unless each is as wide as it), and whether any has a quote."""
    above = content[: layout.start]
    if above.count(b"\r") != above.count(b"\r\n"):
        return 0, False
    tail = content[max(layout.start, len(content) - _LONGEST_BLANK_END) :]
    end = len(content) - len(tail) + len(tail.rstrip(b"\r\n"))
    everything = np.frombuffer(content, np.uint8)
    blocks, start = [], layout.start
    while start < end:
        newline = content.find(b"\n", start + _BLOCK_BYTES, end)
        stop = end if newline < 0 else newline
        blocks.append((everything[start:stop], content.find(b'"', start, stop) >= 0))
        start = stop + 1
    separator, gaps = ord(layout.separator), len(layout.names) - 1
    # Polars reads meanwhile, and on two cores a third thread only gets in the way.
    each = in_threads if len(blocks) > 1 and thread_count() > 2 else map
    counts = list(each(lambda block: _count_lines(block[0], block[1], separator, gaps), blocks))
    return sum(counts) if all(counts) else 0, any(has_quotes for _, has_quotes in blocks)


def _count_lines(block: Array, has_quotes: bool, separator: int, gaps: int) -> int:
    """The lines of a block if each has `gaps` separators outside quotes, or else 0."""
    newlines, separators = _bits(block, _NEWLINE), _bits(block, separator)
    newlines[-1] |= np.uint64(1 << len(block) % 64)
    if has_quotes:
        quotes = _bits(block, _QUOTE)
        quoted = _running_parity(quotes)
        # Polars would keep a quote that follows a space as part of the value.
        opens_late = quotes & quoted & _one_later(_bits(block, _SPACE))
        # Before 2.2, it would drop the text that follows a closing quote.
        may_follow = separators | newlines | quotes | _bits(block, _RETURN)
        closes_early = _one_later(quotes & ~quoted) & ~may_follow
        if (newlines & quoted | opens_late | closes_early).any():
            return 0
        separators &= ~quoted
    lines, gaps_seen = np.bitwise_count(newlines), np.bitwise_count(separators)
    total = int(lines.sum(dtype=np.uint32))
    if gaps_seen.sum(dtype=np.uint32) != gaps * total:
        return 0
    # With the total right, counting in single bytes, which wrap at 256, is enough.
    step = np.uint8(gaps % 256)
    balance = gaps_seen - step * lines
    surplus = np.cumsum(balance, dtype=np.uint8) - balance
    # At each newline of each word in turn, the separators so far must match the lines so far.
    for turn in range(lines.max()):
        surplus -= step
        later = newlines & (newlines - np.uint64(1))
        before = np.bitwise_count(separators & (newlines - later - np.uint64(1)))
        if ((surplus + before != 0) & (lines > turn)).any():
            return 0
        newlines = later
    return total


def _bits(block: Array, byte: int) -> Array:
    """A bit for each byte, set where it is this one, with room for one more at the end."""
    words = np.zeros(len(block) // 64 + 1, dtype="<u8")
    packed = np.packbits(block == byte, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def _one_later(bits: Array) -> Array:
    moved: Array = bits << 1
    moved[1:] |= bits[:-1] >> 63
    return moved


def _running_parity(bits: Array) -> Array:
    """Set from each odd-numbered set bit up to the next."""
    parity = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        parity ^= parity << shift
    parity[1:] ^= -np.bitwise_xor.accumulate(parity[:-1] >> 63)
    return parity

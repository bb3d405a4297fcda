"""Numbers and users' text as people read them."""

import html
import math
import re
import sys
from collections.abc import Sequence
from typing import SupportsFloat

# Control codes, line separators, lone surrogates and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# The signs that our own text uses.
_PLAIN = dict(zip("−–—²×·’", "---2x*'", strict=True))
_PLAIN |= {"…": "...", "≤": "<=", "≥": ">=", "Σ": "sum ", "√": "sqrt ", "β": "beta"}
_PLAIN |= {"σ": "sigma", "π": "pi", "₂": "2"}


def literal(value: object) -> str:
    """Text with its control characters spelled out, so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], str(value))


def width(text: str) -> int:
    """The terminal columns that text takes."""
    from rich.cells import cell_len

    return cell_len(text)


def for_console(text: str) -> str:
    """With plain signs in place of those that standard output cannot encode."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {ord(s): plain for s, plain in _PLAIN.items() if not s.encode(encoding, "ignore")}
    return text.translate(lacking)


def pad(text: str, columns: int, *, right: bool = False) -> str:
    space = " " * (columns - width(text))
    return space + text if right else text + space


def number(value: float) -> str:
    """Four significant digits, and more where four would round a value to 1."""
    if isinstance(value, int):
        return f"{value:,}"
    size = abs(value)
    if not math.isfinite(size) or size == 0:
        return f"{value + 0.0:g}"
    if size < 1e-5 or size >= 1e12:
        return f"{value:.3e}"
    if size >= 999.95:
        return f"{value:,.0f}"
    # Nearer to 1 than this is a rounding error.
    if 0.9999 < size < 1 - 1e-14:
        return f"{value:.{min(1 - math.floor(math.log10(1 - size)), 16)}f}"
    return f"{value:#.4g}" if size >= 1e-4 else f"{value:.8f}"


def count(value: float) -> str:
    """A count, which weights may have made fractional."""
    return f"{int(value):,}" if value == int(value) else number(float(value))


def percent(share: float) -> str:
    """Three significant digits, and more where three would round a share to 100%."""
    digits = 3 if not 0.999 < share < 1 else 1 - math.floor(math.log10(1 - share))
    return f"{float(f'{100 * share:.{digits}g}'):.12g}%"


def plural(amount: SupportsFloat, noun: str) -> str:
    amount = float(amount)
    many = re.sub("(?<=[^aeiou])y$", "ie", noun) + ("es" if noun[-1] == "s" else "s")
    return f"{count(amount)} {noun if amount == 1 else many}"


def grid(rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Cells in columns: the first `left` are set flush left and the others flush right."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(pad(cell, widths[i], right=i >= left) for i, cell in enumerate(row)).rstrip()
        for row in rows
    )


def html_grid(rows: Sequence[Sequence[str]]) -> str:
    """Cells as a notebook table whose first row and first column are headings."""

    def cell(text: str, heading: bool) -> str:
        tag = "th" if heading else "td"
        return f"<{tag}>{html.escape(text)}</{tag}>"

    lines = (
        "".join(cell(text, i == 0 or j == 0) for j, text in enumerate(row))
        for i, row in enumerate(rows)
    )
    # The classes stop a notebook from typesetting dollar signs in users' text.
    start = '<table class="tex2jax_ignore mathjax_ignore">'
    return start + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>"


def exact_percent(share: float) -> str:
    """A share that the user gave, with all its digits."""
    return f"{100 * share:.12g}%"


def digits_beside(value: float, limit: float, digits: int) -> int:
    """So many significant digits, or as many more as show that a value is above a limit."""
    while value > limit and float(f"{value:.{digits}g}") <= limit and digits < 17:
        digits += 1
    return digits


def percent_beside(share: float, limit: float) -> str:
    """`percent`, which never rounds a share down to a limit that it breaks."""
    digits = digits_beside(share, limit, 3)
    return percent(share) if digits == 3 else f"{100 * share:.{digits}g}%"

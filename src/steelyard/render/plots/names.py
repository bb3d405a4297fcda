"""Users' names as plots show them: literally, and short but still distinct."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from steelyard.support.display import literal, width

LONGEST = 28
# The characters kept before a place where two names start to differ.
_LEAD = 3


def as_drawn(text: str) -> str:
    """Text as Matplotlib must be given it to draw it literally."""
    # A legend leaves out any label that starts with an underscore.
    start = "\u200b" if text.startswith("_") else ""
    # The mark keeps a number that follows a right-to-left name from being drawn before it.
    end = "\u200e" if any(unicodedata.bidirectional(c) in ("R", "AL") for c in text) else ""
    return start + text.replace("$", r"\$") + end


def short_names(names: Iterable[object], longest: int = LONGEST) -> list[str]:
    """The names, with parts of the long ones left out. Parts that tell them apart are kept."""
    texts = [literal(name) for name in names]
    alike = defaultdict(list)
    for text in texts:
        alike[_cut(text, [], longest)].append(text)
    cut = {text: _cut(text, group, longest) for group in alike.values() for text in group}
    # As a last resort, names that still look the same are numbered.
    times, seen, distinct = Counter(cut[text] for text in texts), Counter[str](), []
    for short in (cut[text] for text in texts):
        seen[short] += 1
        distinct.append(as_drawn(f"{short} ({seen[short]})" if times[short] > 1 else short))
    return distinct


def _fork(text: str, other: str) -> int:
    """The first place where two texts differ."""
    pairs = enumerate(zip(text, other, strict=False))
    return next((place for place, (a, b) in pairs if a != b), min(len(text), len(other)))


def _cut(text: str, alike: Sequence[str], longest: int) -> str:
    """Keep the start, the end, and the places where the text first differs from those alike."""
    if width(text) <= longest:
        return text
    forks = sorted({_fork(text, other) for other in alike if other != text})
    room = longest * len(text) // width(text) - 1 - len(forks)
    size = max(room // (len(forks) + 2), 1)
    lead = min(_LEAD, size // 2)
    starts = len(text) - size, *(fork - lead for fork in forks)
    kept = {start + step for start in starts for step in range(size)}
    kept |= set(range(max(room - len(kept), 1)))
    runs = groupby(enumerate(text), lambda pair: pair[0] in kept)
    return "".join("".join(c for _, c in run) if keep else "…" for keep, run in runs)

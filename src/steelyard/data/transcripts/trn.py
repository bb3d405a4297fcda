"""NIST's trn files, and the notation for words that trn, CTM and STM files share."""

import re

from steelyard.data.transcripts.file import (
    PERHAPS_ID,
    SAMPLE,
    SURELY_ID,
    Entry,
    TranscriptFile,
    are_ids,
    most,
)
from steelyard.inputs.text import Alternatives
from steelyard.support.errors import InputError

_TRN_ID = re.compile(r"\(\s*([^\s()]+)(?:\s+-?[\d.]+)?\s*\)\s*$")
# A slash or a brace ends a tag only where it may belong to alternatives.
_TAG = re.compile(r"(?<!\\);\S*")
_TAG_AMONG_ALTERNATIVES = re.compile(r"(?<!\\);[^\s/{}]*")
_NO_WORD = re.compile(r"</?s>|(?<!\S)@(?!\S)", re.IGNORECASE)
_FINAL_STAR = re.compile(r"(?<=\S)\*(?!\S)")
_ANY_NOTATION = re.compile(r"[;<@*{}]")


def uncommented(file: TranscriptFile) -> list[tuple[int, str]]:
    return [(n, line) for n, line in file.filled if not line.startswith((";;", "**"))]


def is_trn(file: TranscriptFile) -> bool:
    sample = uncommented(file)[:SAMPLE]
    endings = [ending[1] for _, line in sample if (ending := _trn_ending(line))]
    lines = len(sample)
    # Plain text may end in asides such as (laughs), though hardly on every line.
    beyond_asides = len(endings) == lines > 2 or most(map(PERHAPS_ID.search, endings), lines)
    if file.verbatim:
        # Written text does end in years and asides, line after line.
        beyond_asides = most(map(SURELY_ID.search, endings), lines)
    return ".trn" in file.suffixes or (beyond_asides and are_ids(endings, lines))


def trn_entries(file: TranscriptFile) -> list[Entry]:
    entries = []
    for number, line in uncommented(file):
        ending = _trn_ending(line)
        if ending is None:
            raise file.error("the line does not end with an id. Write it as: words (id)", number)
        entries.append(Entry(ending[1], line[: ending.start()].strip(), number))
    return entries


def spoken(entry: Entry, file: TranscriptFile, *, has_alternatives: bool) -> Entry:
    """The entry with only what is scored: no tags, no sentence marks and no bare @."""
    if not _ANY_NOTATION.search(entry.text):
        return entry
    braced = has_alternatives and ("{" in entry.text or "}" in entry.text)
    text = (_TAG_AMONG_ALTERNATIVES if braced else _TAG).sub(_in_place_of_tag, entry.text)
    text = _FINAL_STAR.sub("", _NO_WORD.sub(" ", text.replace("\\;", ";"))).strip()
    try:
        if braced and (parsed := Alternatives(text)).has_choices:
            text = parsed
    except InputError as error:
        raise file.error(error.problem, entry.line) from None
    return entry._replace(text=text)


def _in_place_of_tag(tag: re.Match[str]) -> str:
    """Nothing, unless the tag has no word before it: sclite counts that as a word too."""
    return "" if tag.string[max(tag.start() - 1, 0) : tag.start()].strip() else ";"


def _trn_ending(line: str) -> re.Match[str] | None:
    return _TRN_ID.match(line, max(line.rfind("("), 0))

"""Lines that start with an id: `id<TAB>text`, and Kaldi's `id text`."""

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

_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_TEXT_HEADER = re.compile(
    r"((ref(erence)?|hyp(othesis)?|pred(iction|icted)?|text|transcript(ion)?|sentence)[ _-]?){1,2}",
    re.IGNORECASE,
)
_ID_HEADER = re.compile(
    r"((utt|utterance|audio|wav|clip|file|recording|segment|sample|sentence|speaker|u?id|name|path"
    r"|key|index)[ _-]?){1,3}",
    re.IGNORECASE,
)
# How pandas heads its index: as it writes it, and after it has read such a file back.
_INDEX_HEADER = re.compile(r'(""|"?Unnamed: \d+"?|)\t')
# Sentences soon repeat a first word, so this many different ones are ids however they look.
_TOO_MANY_TO_BE_WORDS = 50


def is_tabbed(file: TranscriptFile) -> bool:
    rows = _rows(file)
    return most(("\t" in row for _, row in rows), len(rows))


def has_id_column(file: TranscriptFile) -> bool:
    # An editor may have stripped the tab from the line of an empty transcript.
    fields = [line.split("\t", 1) for _, line in _without_index(file)[:SAMPLE]]
    starts = [row[0].strip() for row in fields if len(row) > 1 or " " not in row[0].strip()]
    if not any(len(row) > 1 for row in fields):
        return False
    if ".tsv" in file.suffixes and is_tabbed(file):
        return True
    if most(map(PERHAPS_ID.search, starts), len(fields)):
        return are_ids(starts, len(fields))
    return is_tabbed(file) and are_ids([s for s in starts if " " not in s], len(fields))


def leading_id_entries(file: TranscriptFile) -> list[Entry]:
    tabbed = is_tabbed(file)
    entries = []
    for number, line in _without_index(file):
        separator = "\t" if tabbed and "\t" in line else None
        utterance, *text = line.split(separator, 1)
        fields = utterance.strip(), "".join(text).strip()
        if separator and '"' in line:
            fields = _unquoted(*fields)
        if not fields[0]:
            raise file.error("the line has no id before its tab. Add one.", number)
        entries.append(Entry(*fields, number))
    tabular = [
        entry.line
        for entry in entries
        if "\t" in entry.text or (not tabbed and re.search("[,;|]", entry.id))
    ]
    if len(entries) > 1 and most(tabular, len(entries)):
        raise file.error(
            "expected an id, a tab or a space, and a text, but found other columns. "
            "To read a table, name its columns with --truth and --pred.",
            tabular[0],
        )
    return entries[1:] if _starts_with_header(entries, tabbed) else entries


def _rows(file: TranscriptFile) -> list[tuple[int, str]]:
    """The filled lines, with a quoted text that a table writer spread over several as one."""
    rows: list[tuple[int, str]] = []
    opened = None
    for row in file.filled:
        line = row[1]
        if "\t" in line:
            opened = len(rows) if '\t"' in line and line.count('"') % 2 else None
        rows.append(row)
        if opened is not None and "\t" not in line and line.count('"') % 2:
            start, _, cell = "\n".join(part for _, part in rows[opened:]).rpartition("\t")
            if _QUOTED.fullmatch(cell):
                rows[opened:] = [(rows[opened][0], f"{start}\t{cell}")]
            opened = None
    return rows


def _without_index(file: TranscriptFile) -> list[tuple[int, str]]:
    """The filled lines, less the row numbers that pandas writes before the ids.

    Where there is no other column of ids, the index is one, and only its header is left out.
    """
    lines = _rows(file)
    while len(lines) > 1 and _INDEX_HEADER.match(lines[0][1]):
        if not all(line[0] != "\t" and "\t" in line for _, line in lines[1:SAMPLE]):
            break
        names = [name.strip('"') for name in lines[0][1].split("\t")[1:]]
        # Texts with more columns after them are a table, and are refused as one.
        if len(names) == 1 or _TEXT_HEADER.fullmatch(names[0]):
            return lines[1:]
        lines = [(n, rest) for n, line in lines if (rest := line.split("\t", 1)[-1]).strip()]
    return lines


def _starts_with_header(entries: list[Entry], tabbed: bool) -> bool:
    """Whether the first line names the columns. One word such as "text" does not show that."""
    if len(entries) < 2:
        return False
    first, others = entries[0], entries[1:SAMPLE]
    names_text = bool(_TEXT_HEADER.fullmatch(first.text))
    unlike_the_rest = not SURELY_ID.search(first.id) and all(
        PERHAPS_ID.search(entry.id) for entry in others
    )
    if _ID_HEADER.fullmatch(first.id):
        return names_text or (len(first.text.split()) == 1 and (tabbed or unlike_the_rest))
    has_digits = [any(map(str.isdecimal, entry.id)) for entry in (first, *others)]
    if tabbed and all(has_digits[1:]):
        unlike_the_rest = first.id[:3] not in {entry.id[:3] for entry in others}
    return names_text and unlike_the_rest and not has_digits[0]


def _unquoted(utterance: str, text: str) -> tuple[str, str]:
    """Undo a table writer's quoting. Quotation marks that are not doubled belong to the text."""
    quotes_all = _QUOTED.fullmatch(utterance)
    if _QUOTED.fullmatch(text) and (quotes_all or '""' in text or "\n" in text):
        text = text[1:-1].replace('""', '"')
    return utterance[1:-1] if quotes_all else utterance, text


def first_words(file: TranscriptFile) -> list[str]:
    return [line.split(None, 1)[0] for _, line in file.filled]


def may_start_with_ids(file: TranscriptFile, others: list[TranscriptFile]) -> bool:
    starts = first_words(file)
    words = starts[:SAMPLE]
    rests = ["".join(line.split(None, 1)[1:]) for _, line in file.filled[:SAMPLE]]
    lines = len(words)
    if not most(rests, lines):
        return False
    # A run of codes or of numbers is a transcript in its own right.
    stand_out = {
        word
        for word, rest in zip(words, rests, strict=True)
        if not rest or _shape(word) != _shape(rest.split(None, 1)[0])
    }
    if lines > 2 and most(map(SURELY_ID.search, stand_out), lines):
        return True
    for other in others:
        shared = set(words).intersection(first_words(other))
        fewest = min(lines, len(other.filled))
        looks_like_id = (PERHAPS_ID if lines > 1 else SURELY_ID).search
        if most(map(looks_like_id, shared & stand_out), fewest):
            return True
        reordered = lines > 2 and starts != first_words(other)
        if len(shared) == lines == fewest and (reordered or lines >= _TOO_MANY_TO_BE_WORDS):
            return True
    return False


def _shape(word: str) -> tuple[bool, bool, bool]:
    return any(map(str.isalpha, word)), any(map(str.isdecimal, word)), "_" in word

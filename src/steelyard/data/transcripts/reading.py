"""Transcript files: parallel lines, `id<TAB>text`, Kaldi's `id text` and NIST's trn."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

from steelyard.data.text import file_name, read_text
from steelyard.inputs.text import Alternatives
from steelyard.support.display import plural
from steelyard.support.errors import InputError, check_choice, listing

_TRN_ID = re.compile(r"\(\s*([^\s()]+)(?:\s+-?[\d.]+)?\s*\)\s*$")
# No ordinary word looks like utt1, spk_a or 1089-134686, though one may look like 12 or x-ray.
_SURELY_ID = re.compile(r"^[^\W\d].*\d|\d-\w|\w_\w")
_PERHAPS_ID = re.compile(r"\d|\w[-_./]\w")
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_JSON_RECORD = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')
_TABLE_SUFFIXES = frozenset({".csv", ".json", ".jsonl", ".ndjson"})
_TEXT_HEADER = re.compile(
    r"((ref(erence)?|hyp(othesis)?|pred(iction|icted)?|text|transcript(ion)?|sentence)[ _-]?){1,2}",
    re.IGNORECASE,
)
_ID_HEADER = re.compile(
    r"((utt|utterance|audio|file|segment|sample)[ _-]?)?(id|name|path)|utt|utterance|file|key",
    re.IGNORECASE,
)
# Sentences soon repeat a first word, so this many different ones are ids however they look.
_TOO_MANY_TO_BE_WORDS = 50
# The lines that decide a file's form. Every line is then held to that form.
_SAMPLE = 1000


@dataclass(frozen=True)
class Transcripts:
    """Utterances in the reference's order, with each model's hypotheses in the same order."""

    ids: list[str]
    reference: list[str]
    hypotheses: dict[str, list[str]]


class _Entry(NamedTuple):
    id: str
    text: str
    line: int


def read_transcripts(
    reference: str,
    hypotheses: Sequence[str],
    *,
    ids: bool = False,
    missing: str = "error",
    encoding: str = "utf-8",
) -> Transcripts:
    """Pair a reference file with hypothesis files, by id where they have ids and else by line.

    `ids` says that lines start with an id; trn and `id<TAB>text` are recognised without it.
    With `missing="empty"`, an id that a hypothesis file lacks is a transcript of no words.
    """
    check_choice(missing, ("error", "empty"), "missing")
    names = _model_names(hypotheses)
    files = [_File(path, encoding) for path in (reference, *hypotheses)]
    if not files[0].lines:
        raise InputError("the file is empty.", files[0].path)
    if ids or _carry_ids(files):
        utterances, (said, *heard) = _joined_by_id(files, missing)
    else:
        utterances, (said, *heard) = _paired_by_line(files)
    return Transcripts(utterances, said, dict(zip(names, heard, strict=True)))


def speakers_from_file(path: str, ids: Sequence[str], encoding: str = "utf-8") -> list[str]:
    """Each utterance's speaker, from lines of `id speaker` (Kaldi's utt2spk)."""
    file = _File(path, encoding)
    entries = file.leading_id_entries()
    for entry in entries:
        if not entry.text or (not file.is_tabbed and len(entry.text.split()) > 1):
            raise file.error(entry.line, "expected an utterance id and then one speaker.")
    exact = file.by_id(entries, str)
    # The ids of a trn file match regardless of case.
    folded = {entry.id.casefold(): entry for entry in entries}
    speakers = []
    for utterance in ids:
        found = exact.get(utterance)
        if found is None and len(folded) == len(exact):
            found = folded.get(utterance.casefold())
        if found is None:
            raise InputError(f"no line gives the speaker of {utterance!r}. Add one.", file.path)
        speakers.append(found.text)
    return speakers


def speakers_from_pattern(pattern: str, ids: Sequence[str]) -> list[str]:
    """Each utterance's speaker: the pattern's first group in its id, or else the whole match.

    >>> speakers_from_pattern("^[^-]+", ["61-70968-0000", "121-127105-0003"])
    ['61', '121']
    """
    try:
        compiled = re.compile(pattern)
    except re.error as error:
        problem = f"the speaker pattern {pattern!r} is not a regular expression: {error}."
        raise InputError(problem) from None
    speakers = []
    for utterance in ids:
        found = compiled.search(utterance)
        speaker = found[min(compiled.groups, 1)] if found else None
        if not speaker:
            raise InputError(
                f"the speaker pattern {pattern!r} finds no speaker in the id {utterance!r}. "
                "For the part before the first hyphen, use '^[^-]+'."
            )
        speakers.append(speaker)
    return speakers


class _File:
    def __init__(self, path: str, encoding: str) -> None:
        self.path = file_name(str(path))
        self.suffixes = PurePath(self.path.lower()).suffixes
        text = unicodedata.normalize("NFC", read_text(path, encoding))
        # Not splitlines, which also breaks at form feeds and Unicode's separators.
        self.lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if not self.lines[-1]:
            self.lines.pop()
        self.filled = [(n, line) for n, line in enumerate(self.lines, 1) if line.strip()]

    def error(self, line: int, problem: str) -> InputError:
        return InputError(problem, f"{self.path}, line {line}")

    @cached_property
    def trn_lines(self) -> list[tuple[int, str]]:
        return [(n, line) for n, line in self.filled if not line.startswith(";;")]

    @cached_property
    def is_trn(self) -> bool:
        sample = self.trn_lines[:_SAMPLE]
        endings = [found[1] for _, line in sample if (found := _trn_ending(line))]
        lines = len(sample)
        # Plain text may end in asides such as (laughs), though hardly on every line.
        beyond_asides = len(endings) == lines > 2 or _most(map(_PERHAPS_ID.search, endings), lines)
        return ".trn" in self.suffixes or (beyond_asides and _are_ids(endings, lines))

    @cached_property
    def is_table(self) -> bool:
        sample = [line for _, line in self.filled[:_SAMPLE]]
        named = not _TABLE_SUFFIXES.isdisjoint(self.suffixes[-1 - (".gz" in self.suffixes) :])
        return named or _most(map(_JSON_RECORD.match, sample), len(sample))

    @cached_property
    def is_tabbed(self) -> bool:
        return _most(("\t" in line for _, line in self.filled), len(self.filled))

    @cached_property
    def has_id_column(self) -> bool:
        # An editor may have stripped the tab from the line of an empty transcript.
        fields = [line.split("\t", 1) for _, line in self.filled[:_SAMPLE]]
        starts = [row[0].strip() for row in fields if len(row) > 1 or " " not in row[0].strip()]
        if not any(len(row) > 1 for row in fields):
            return False
        if ".tsv" in self.suffixes and self.is_tabbed:
            return True
        if _most(map(_PERHAPS_ID.search, starts), len(fields)):
            return _are_ids(starts, len(fields))
        return self.is_tabbed and _are_ids([s for s in starts if " " not in s], len(fields))

    @cached_property
    def first_words(self) -> list[str]:
        return [line.split(None, 1)[0] for _, line in self.filled]

    def entries(self, *, is_reference: bool) -> list[_Entry]:
        if not self.is_trn:
            return self.leading_id_entries()
        return [self._trn_entry(n, line, is_reference) for n, line in self.trn_lines]

    def leading_id_entries(self) -> list[_Entry]:
        entries = []
        for number, line in self.filled:
            separator = "\t" if self.is_tabbed and "\t" in line else None
            utterance, *text = line.split(separator, 1)
            if not utterance.strip():
                raise self.error(number, "the line has no id before its tab. Add one.")
            fields = utterance.strip(), "".join(text).strip()
            if separator and '"' in line:
                fields = _unquoted(*fields)
            entries.append(_Entry(*fields, number))
        tabular = [
            entry.line
            for entry in entries
            if "\t" in entry.text or (not self.is_tabbed and re.search("[,;|]", entry.id))
        ]
        if len(entries) > 1 and _most(tabular, len(entries)):
            raise self.error(
                tabular[0],
                "expected an id, a tab or a space, and a text, but found other columns. "
                "To read a table, name its columns with --truth and --pred.",
            )
        return entries[1:] if len(entries) > 1 and _is_header(entries[0]) else entries

    def by_id(self, entries: list[_Entry], key: Callable[[str], str]) -> dict[str, _Entry]:
        indexed: dict[str, _Entry] = {}
        for entry in entries:
            first = indexed.setdefault(key(entry.id), entry)
            if first is not entry:
                problem = f"the id {entry.id!r} is already on line {first.line}. Keep one of them."
                raise self.error(entry.line, problem)
        return indexed

    def _trn_entry(self, number: int, line: str, is_reference: bool) -> _Entry:
        ending = _trn_ending(line)
        if ending is None:
            raise self.error(number, "the line does not end with an id. Write it as: words (id)")
        text = line[: ending.start()].strip()
        if "{" in text or "}" in text:
            try:
                parsed = Alternatives(text)
            except InputError as error:
                raise self.error(number, error.problem) from None
            if parsed.has_choices and not is_reference:
                raise self.error(number, "only the reference, named first, may hold alternatives.")
            text = parsed if parsed.has_choices else text
        return _Entry(ending[1], text, number)


def _is_header(entry: _Entry) -> bool:
    if _TEXT_HEADER.fullmatch(entry.text):
        return not any(map(str.isdecimal, entry.id))
    return bool(_ID_HEADER.fullmatch(entry.id)) and " " not in entry.text


def _unquoted(utterance: str, text: str) -> tuple[str, str]:
    """Undo a table writer's quoting. Quotation marks that are not doubled belong to the text."""
    quotes_all = _QUOTED.fullmatch(utterance)
    if _QUOTED.fullmatch(text) and (quotes_all or '""' in text):
        text = text[1:-1].replace('""', '"')
    return utterance[1:-1] if quotes_all else utterance, text


def _trn_ending(line: str) -> re.Match[str] | None:
    return _TRN_ID.match(line, max(line.rfind("("), 0))


def _most(tests: Iterable[object], total: int) -> bool:
    return 2 * sum(map(bool, tests)) > total


def _are_ids(fields: list[str], lines: int) -> bool:
    """Whether fields from the same place in a file's lines are ids. A few lines may be faulty."""
    if _most(map(_SURELY_ID.search, fields), lines):
        return True
    return lines > 1 and _most(set(fields), lines)


def _carry_ids(files: list[_File]) -> bool:
    """Whether the files are plainly keyed by id. It refuses files that only may be."""
    filled = [file for file in files if file.filled]
    keyed = [file for file in filled if file.is_trn or file.has_id_column]
    plain = [file for file in filled if file not in keyed]
    if keyed and not plain:
        return True
    if keyed:
        raise InputError(
            f"its lines carry ids, but those of {plain[0].path} do not seem to. If they start "
            "with an id, pass --ids; otherwise give ids in every file or in none.",
            keyed[0].path,
        )
    for file in filled:
        if file.is_table:
            raise InputError(
                "this seems to be a table. Name its columns with --truth and --pred, and pair "
                "several files with --id. If each line is only a transcript, rename it to .txt.",
                file.path,
            )
        if _may_start_with_ids(file, [other for other in filled if other is not file]):
            raise InputError(
                f"its lines seem to start with ids ({listing(file.first_words[:3])}). Pass --ids "
                "to join on them. If they are words, put an id before each line and pass --ids.",
                file.path,
            )
    return False


def _may_start_with_ids(file: _File, others: list[_File]) -> bool:
    words = file.first_words[:_SAMPLE]
    rests = ["".join(line.split(None, 1)[1:]) for _, line in file.filled[:_SAMPLE]]
    lines = len(words)
    if not _most(rests, lines):
        return False
    # A run of codes or of numbers is a transcript in its own right.
    stand_out = {
        word
        for word, rest in zip(words, rests, strict=True)
        if not rest or _shape(word) != _shape(rest.split(None, 1)[0])
    }
    if lines > 2 and _most(map(_SURELY_ID.search, stand_out), lines):
        return True
    for other in others:
        shared = set(words).intersection(other.first_words)
        fewest = min(lines, len(other.filled))
        looks_like_id = (_PERHAPS_ID if lines > 1 else _SURELY_ID).search
        if _most(map(looks_like_id, shared & stand_out), fewest):
            return True
        reordered = lines > 2 and file.first_words != other.first_words
        if len(shared) == lines == fewest and (reordered or lines >= _TOO_MANY_TO_BE_WORDS):
            return True
    return False


def _shape(word: str) -> tuple[bool, bool, bool]:
    return any(map(str.isalpha, word)), any(map(str.isdecimal, word)), "_" in word


def _paired_by_line(files: list[_File]) -> tuple[list[str], list[list[str]]]:
    # Blank lines past the end of the shortest file pair with nothing.
    shortest = min(files, key=lambda file: len(file.lines))
    count = len(shortest.lines)
    for file in files:
        if not count or (file.filled and file.filled[-1][0] > count):
            longer = file if count else files[0]
            raise InputError(
                f"it has {plural(count, 'line')}, but {longer.path} has {len(longer.lines):,}. "
                "Files without ids pair line by line; write an empty transcript as a blank line.",
                shortest.path,
            )
    return [str(n) for n in range(1, count + 1)], [file.lines[:count] for file in files]


def _joined_by_id(files: list[_File], missing: str) -> tuple[list[str], list[list[str]]]:
    reference, *others = files
    key: Callable[[str], str] = str.casefold if any(file.is_trn for file in files) else str
    said = reference.by_id(reference.entries(is_reference=True), key)
    if not said:
        raise InputError("the file holds no transcripts.", reference.path)
    columns = [[entry.text for entry in said.values()]]
    for file in others:
        heard = file.by_id(file.entries(is_reference=False), key)
        if extra := [entry for utterance, entry in heard.items() if utterance not in said]:
            raise file.error(
                extra[0].line,
                f"the id {extra[0].id!r} is not in {reference.path}{_likewise(extra)}. "
                "Correct the id or remove the line.",
            )
        absent = [entry for utterance, entry in said.items() if utterance not in heard]
        if absent and missing == "error":
            raise InputError(
                f"the id {absent[0].id!r} ({reference.path}, line {absent[0].line}) is missing"
                f"{_likewise(absent)}. Pass --missing empty to score its words as deletions.",
                file.path,
            )
        columns.append([heard[utterance].text if utterance in heard else "" for utterance in said])
    return [entry.id for entry in said.values()], columns


def _likewise(entries: list[_Entry]) -> str:
    others = [entry.id for entry in entries[1:]]
    return f"; the same goes for {listing(others, 3)}" if others else ""


def _model_names(paths: Sequence[str]) -> list[str]:
    """Each file's stem, or as much more of its path as tells it from the others."""
    if not paths:
        raise InputError("name at least one hypothesis file after the reference.")
    choices = []
    for path in map(PurePath, paths):
        folders = path.parent.parts
        tails = [folders[start:] for start in range(len(folders), -1, -1)]
        stem = PurePath(path.name.removesuffix(".gz")).stem
        choices.append([PurePath(*t, last).as_posix() for last in (stem, path.name) for t in tails])
    names = []
    for given, own in zip(paths, choices, strict=True):
        rivals = [other for other in choices if other is not own]
        if any(other[-1] == own[-1] for other in rivals):
            raise InputError("this hypothesis file is named twice. Name it once.", str(given))
        taken = {name for other in rivals for name in other}
        names.append(next((name for name in own if name not in taken), own[-1]))
    return names

"""A reference file paired with hypothesis files, by id or by line."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from steelyard.data.tables.paths import Argument
from steelyard.data.transcripts import timed, trn
from steelyard.data.transcripts.file import SAMPLE, Entry, TranscriptFile, most
from steelyard.data.transcripts.leading_ids import (
    first_words,
    has_id_column,
    leading_id_entries,
    may_start_with_ids,
)
from steelyard.data.transcripts.names import hypothesis_names
from steelyard.support.display import plural
from steelyard.support.errors import InputError, check_choice, listing, quoted

_JSON_RECORD = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')
_TABLE_SUFFIXES = frozenset({".csv", ".json", ".jsonl", ".ndjson"})


@dataclass(frozen=True)
class Transcripts:
    """Utterances in the reference's order, with each model's hypotheses in the same order."""

    ids: list[str]
    reference: list[str]
    hypotheses: dict[str, list[str]]
    # None where such a file has no line for an id.
    more_references: Sequence[Sequence[str | None]]
    # If not, the ids are the numbers of the lines.
    has_ids: bool


def read_transcripts(
    reference: str,
    hypotheses: Sequence[str | Argument],
    *,
    ids: bool = False,
    missing: str = "error",
    encoding: str = "utf-8",
    more_references: Sequence[str] = (),
    verbatim: bool = False,
) -> Transcripts:
    """Pair a reference file with hypothesis files, by id where they have ids and else by line.

    `ids` says that lines start with an id; the other forms are recognised without it. With
    `missing="empty"`, an id that a hypothesis file lacks is a transcript of no words. `verbatim`
    text is not put in NFC, and the tags, marks and alternatives of NIST's formats stay in it.
    """
    check_choice(missing, ("error", "empty"), "missing")
    if not hypotheses:
        raise InputError("name at least one hypothesis file after the reference.")
    models = [Argument(file, (file,)) if isinstance(file, str) else file for file in hypotheses]
    names = hypothesis_names(models)
    paths = reference, *(model.path for model in models), *more_references
    files = [TranscriptFile(path, encoding, verbatim=verbatim) for path in paths]
    if not files[0].lines:
        raise InputError("the file is empty.", files[0].path)
    forms = list(map(_nist_form, files))
    others: Sequence[Sequence[str | None]]
    if has_ids := ids or _carry_ids(files, forms):
        entries = _entries(files, forms, not verbatim)
        key = str.casefold if any(forms) else str
        utterances, said, others = _joined_by_id(files, entries, key, missing)
    else:
        utterances, columns = _paired_by_line(files)
        said, others = columns[0], columns[1:]
    heard = {name: [text or "" for text in others[k]] for k, name in enumerate(names)}
    return Transcripts(utterances, said, heard, others[len(names) :], has_ids)


def _nist_form(file: TranscriptFile) -> str | None:
    return timed.timed_form(file) or ("trn" if trn.is_trn(file) else None)


def _is_table(file: TranscriptFile) -> bool:
    sample = [line for _, line in file.filled[:SAMPLE]]
    named = not _TABLE_SUFFIXES.isdisjoint(file.suffixes[-1:])
    return named or most(map(_JSON_RECORD.match, sample), len(sample))


def _entries(
    files: list[TranscriptFile], forms: list[str | None], notation: bool
) -> list[list[Entry]]:
    timed_entries = timed.timed_entries(files, forms)
    found = []
    for file, form in zip(files, forms, strict=True):
        if file in timed_entries:
            entries = timed_entries[file]
        else:
            entries = trn.trn_entries(file) if form else leading_id_entries(file)
        # Equal texts must stay equal, so what one file loses as notation, all of them lose.
        if notation and any(forms):
            entries = [trn.spoken(e, file, has_alternatives=bool(form)) for e in entries]
        found.append(entries)
    return found


def _carry_ids(files: list[TranscriptFile], forms: list[str | None]) -> bool:
    """Whether the files are plainly keyed by id. It refuses files that only may be."""
    filled = [file for file in files if file.filled]
    keyed = [
        file
        for file, form in zip(files, forms, strict=True)
        if file.filled and (form or has_id_column(file))
    ]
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
        if _is_table(file):
            raise InputError(
                "this seems to be a table. Name its columns with --truth and --pred, and pair "
                "several files with --id. If each line is only a transcript, rename it to .txt.",
                file.path,
            )
        if may_start_with_ids(file, [other for other in filled if other is not file]):
            raise InputError(
                f"its lines seem to start with ids ({listing(first_words(file)[:3])}). Pass --ids "
                "to join on them. If they are words, put an id before each line and pass --ids.",
                file.path,
            )
    return False


def _paired_by_line(files: list[TranscriptFile]) -> tuple[list[str], list[list[str]]]:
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


def _joined_by_id(
    files: list[TranscriptFile], entries: list[list[Entry]], key: Callable[[str], str], missing: str
) -> tuple[list[str], list[str], list[list[str | None]]]:
    reference = files[0]
    said = reference.by_id(entries[0], key)
    if not said:
        raise InputError("the file holds no transcripts.", reference.path)
    columns = []
    for file, own in zip(files[1:], entries[1:], strict=True):
        heard = file.by_id(own, key)
        if extra := [entry for utterance, entry in heard.items() if utterance not in said]:
            raise file.error(
                extra[0].line,
                f"the id {quoted(extra[0].id)} is not in {reference.path}{_likewise(extra)}. "
                "Correct the id or remove the line.",
            )
        absent = [entry for utterance, entry in said.items() if utterance not in heard]
        if absent and missing == "error":
            raise InputError(
                f"the id {quoted(absent[0].id)} ({reference.path}, line {absent[0].line}) is "
                f"missing{_likewise(absent)}. Pass --missing empty to score it as a "
                "text of no words.",
                file.path,
            )
        columns.append(
            [heard[utterance].text if utterance in heard else None for utterance in said]
        )
    return [entry.id for entry in said.values()], [entry.text for entry in said.values()], columns


def _likewise(entries: list[Entry]) -> str:
    others = [entry.id for entry in entries[1:]]
    return f"; the same goes for {listing(others, 3)}" if others else ""

"""Which form each transcript file has, and its entries in that form."""

import re

from steelyard.data.transcripts import timed, trn
from steelyard.data.transcripts.file import SAMPLE, Entry, TranscriptFile, most
from steelyard.data.transcripts.leading_ids import (
    first_words,
    has_id_column,
    leading_id_entries,
    may_start_with_ids,
)
from steelyard.support.errors import listing

_JSON_RECORD = re.compile(r'\s*\[?\s*\{\s*"[^"]*"\s*:')
_OTHER_MARKUP = ("<?xml", "<tt ", "[Script Info]")
_TABLE_SUFFIXES = frozenset({".csv", ".json", ".jsonl", ".ndjson"})


def nist_form(file: TranscriptFile) -> str | None:
    return timed.timed_form(file) or ("trn" if trn.is_trn(file) else None)


def keyed_entries(
    files: list[TranscriptFile], forms: list[str | None], notation: bool
) -> list[list[Entry]]:
    timed_entries = timed.timed_entries(files, forms)
    by_file = []
    for file, form in zip(files, forms, strict=True):
        if (entries := timed_entries.get(file)) is None:
            entries = trn.trn_entries(file) if form else leading_id_entries(file)
        # Equal texts must stay equal, so what one file loses as notation, all of them lose.
        if notation and any(forms):
            entries = [trn.spoken(e, file, has_alternatives=bool(form)) for e in entries]
        by_file.append(entries)
    return by_file


def carry_ids(files: list[TranscriptFile]) -> bool:
    """Whether the files are plainly keyed by id. It refuses files that only may be."""
    filled = [file for file in files if file.filled]
    for file in filled:
        if file.filled[0][1].lstrip().startswith(_OTHER_MARKUP):
            raise file.error(
                "its markup would be scored as words. Save it as plain text, SRT or WebVTT."
            )
    keyed = [file for file in filled if nist_form(file) or has_id_column(file)]
    plain = [file for file in filled if file not in keyed]
    if keyed and not plain:
        return True
    if keyed:
        raise keyed[0].error(
            f"its lines carry ids, but those of {plain[0].path} do not seem to. If they start "
            "with an id, pass --ids; otherwise give ids in every file or in none."
        )
    for file in filled:
        sample = [line for _, line in file.filled[:SAMPLE]]
        is_named = not _TABLE_SUFFIXES.isdisjoint(file.suffixes[-1:])
        if is_named or most(map(_JSON_RECORD.match, sample), len(sample)):
            raise file.error(
                "this seems to be a table. Name its columns with --truth and --pred, and pair "
                "several files with --id. If each line is only a transcript, rename it to .txt."
            )
        if may_start_with_ids(file, [other for other in filled if other is not file]):
            raise file.error(
                f"its lines seem to start with ids ({listing(first_words(file)[:3])}). Pass --ids "
                "to join on them. If they are words, put an id before each line and pass --ids."
            )
    return False


def refuse_ids(files: list[TranscriptFile], ids: bool, beside: str) -> None:
    if files and (ids or carry_ids(files)):
        problem = f"lines with ids cannot be paired with {beside}. Give the texts alone."
        raise files[0].error(problem)

"""References and hypotheses in one order, by their ids."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from steelyard.data.join import ABSENT, Join
from steelyard.data.transcripts.file import Entry, TranscriptFile, composed
from steelyard.support.errors import listing, quoted

# One reference's or one model's texts, and the file that holds them.
Side = tuple[TranscriptFile, list[Entry]]


@dataclass(frozen=True)
class Transcripts:
    """Utterances in the reference's order, with each model's hypotheses in the same order."""

    ids: list[str]
    reference: list[str]
    # None where a model's file lacks the id.
    hypotheses: Mapping[str, Sequence[str | None]]
    # None where such a reference has no text for an id.
    more_references: Sequence[Sequence[str | None]]
    # If not, the ids are the numbers of the lines.
    has_ids: bool
    # Each text's document, where a file names them.
    documents: list[str] | None = None
    # Whether each file is one text, since they are subtitles that are cut differently.
    is_uncut: bool = False


def filled_in(texts: Sequence[str | None]) -> list[str]:
    return [text or "" for text in texts]


def join_entries(sides: Sequence[Side], key: Callable[[str], str] = str) -> Join:
    """Ids are equal if their keys are. A side must not repeat one."""
    keys = ([key(composed(entry.id)) for entry in entries] for _, entries in sides)
    join = Join([pl.Series(ids, dtype=pl.String) for ids in keys])
    for index, (file, entries) in enumerate(sides):
        if repeat := join.repeat(index):
            entry, first = (entries[row] for row in repeat)
            problem = f"the id {quoted(entry.id)} is already on line {first.line}."
            raise file.error(f"{problem} Keep one of them.", entry.line)
    return join


def joined(
    sides: Sequence[Side], key: Callable[[str], str], missing: str
) -> tuple[list[str], list[list[str | None]]]:
    """The ids of the first side, and every side's texts in their order."""
    reference, said = sides[0]
    if not said:
        raise reference.error("the file holds no transcripts.")
    join = join_entries(sides, key)
    columns = []
    for index, (file, entries) in enumerate(sides):
        if extra := [entries[row] for row in join.unmatched(index, 0)]:
            raise file.error(
                f"the id {quoted(extra[0].id)} is not in {reference.path}{_likewise(extra)}. "
                "Correct the id or remove the line.",
                extra[0].line,
            )
        if missing == "error" and (absent := [said[row] for row in join.unmatched(0, index)]):
            raise file.error(
                f"the id {quoted(absent[0].id)} ({reference.path}, line {absent[0].line}) is "
                f"missing{_likewise(absent)}. Pass --missing empty to score it as a "
                "text of no words."
            )
        rows = join.partners(0, index).tolist()
        columns.append([None if row == ABSENT else entries[row].text for row in rows])
    return [entry.id for entry in said], columns


def _likewise(entries: list[Entry]) -> str:
    others = [entry.id for entry in entries[1:]]
    return f"; the same goes for {listing(others, 3)}" if others else ""

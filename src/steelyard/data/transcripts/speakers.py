"""Each utterance's speaker, from a file or from its id. `noun` may call it a document."""

import re
from collections.abc import Sequence

import polars as pl

from steelyard.data.join import Join
from steelyard.data.transcripts.file import TranscriptFile, composed
from steelyard.data.transcripts.leading_ids import is_tabbed, leading_id_entries
from steelyard.data.transcripts.pairing import join_entries
from steelyard.support.display import plural
from steelyard.support.errors import InputError, quoted


def speakers_from_file(
    path: str, ids: Sequence[str], encoding: str = "utf-8", noun: str = "speaker"
) -> list[str]:
    """Each utterance's speaker, from lines of `id speaker` (Kaldi's utt2spk)."""
    file = TranscriptFile(path, encoding)
    entries = leading_id_entries(file)
    tabbed = is_tabbed(file)
    for entry in entries:
        if not entry.text or (not tabbed and len(entry.text.split()) > 1):
            raise file.error(entry.line, f"expected an id and then one {noun}.")
    join_entries([(file, entries)])
    listed = [entry.id for entry in entries]
    # The ids of a trn file match regardless of case.
    is_caseless = len(set(map(str.casefold, listed))) == len(listed)
    key = str.casefold if is_caseless else str
    keys = ([key(composed(name)) for name in names] for names in (ids, listed))
    join = Join([pl.Series(names, dtype=pl.String) for names in keys])
    for row in join.unmatched(0, 1):
        raise InputError(f"no line gives the {noun} of {quoted(ids[row])}. Add one.", file.path)
    return [entries[row].text for row in join.partners(0, 1)]


def speakers_by_line(path: str, count: int, encoding: str, noun: str) -> list[str]:
    """The speakers of texts that have no ids, from a file with a line for each text."""
    file = TranscriptFile(path, encoding)
    if (lines := file.filled[-1][0] if file.filled else 0) != count:
        problem = f"it has {plural(lines, 'line')}, but the reference has {count:,}."
        raise InputError(f"{problem} Write the {noun} of each line of the reference.", file.path)
    speakers = [" ".join(line.split()) for line in file.lines[:count]]
    if "" in speakers:
        raise file.error(speakers.index("") + 1, f"the line is blank. Write its {noun}.")
    return speakers


def speakers_from_pattern(pattern: str, ids: Sequence[str], noun: str = "speaker") -> list[str]:
    """Each utterance's speaker: the pattern's first group in its id, or else the whole match.

    >>> speakers_from_pattern("^[^-]+", ["61-70968-0000", "121-127105-0003"])
    ['61', '121']
    """
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        problem = f"the {noun} pattern {quoted(pattern)} is not a regular expression"
        raise InputError(f"{problem}: {quoted(str(error))}.") from None
    speakers = []
    for utterance in ids:
        match = compiled.search(utterance)
        speaker = match[min(compiled.groups, 1)] if match else None
        if not speaker:
            raise InputError(
                f"the {noun} pattern {quoted(pattern)} finds no {noun} in the id "
                f"{quoted(utterance)}. For the part before the first hyphen, use '^[^-]+'."
            )
        speakers.append(speaker)
    return speakers

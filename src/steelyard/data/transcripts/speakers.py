"""Each utterance's speaker, from a file or from its id. `noun` may call it a document."""

import re
from collections.abc import Sequence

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
            raise file.error(f"expected an id and then one {noun}.", entry.line)
    join_entries([(file, entries)])
    # The ids of a trn file match regardless of case.
    key = str.casefold if len({entry.id.casefold() for entry in entries}) == len(entries) else str
    speakers = {key(composed(entry.id)): entry.text for entry in entries}
    for utterance in ids:
        if key(composed(utterance)) not in speakers:
            raise file.error(f"no line gives the {noun} of {quoted(utterance)}. Add one.")
    return [speakers[key(composed(utterance))] for utterance in ids]


def speakers_by_line(path: str, count: int, encoding: str, noun: str) -> list[str]:
    """The speakers of texts that have no ids, from a file with a line for each text."""
    file = TranscriptFile(path, encoding)
    if (lines := file.filled[-1][0] if file.filled else 0) != count:
        problem = f"it has {plural(lines, 'line')}, but the reference has {count:,}."
        raise file.error(f"{problem} Write the {noun} of each line of the reference.")
    speakers = [" ".join(line.split()) for line in file.lines[:count]]
    if "" in speakers:
        raise file.error(f"the line is blank. Write its {noun}.", speakers.index("") + 1)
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

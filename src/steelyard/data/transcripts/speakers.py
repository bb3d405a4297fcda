"""Each utterance's speaker, from a file or from its id."""

import re
from collections.abc import Sequence

from steelyard.data.transcripts.file import TranscriptFile
from steelyard.data.transcripts.leading_ids import is_tabbed, leading_id_entries
from steelyard.support.errors import InputError, quoted


def speakers_from_file(path: str, ids: Sequence[str], encoding: str = "utf-8") -> list[str]:
    """Each utterance's speaker, from lines of `id speaker` (Kaldi's utt2spk)."""
    file = TranscriptFile(path, encoding)
    entries = leading_id_entries(file)
    tabbed = is_tabbed(file)
    for entry in entries:
        if not entry.text or (not tabbed and len(entry.text.split()) > 1):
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
            raise InputError(
                f"no line gives the speaker of {quoted(utterance)}. Add one.", file.path
            )
        speakers.append(found.text)
    return speakers


def speakers_from_pattern(pattern: str, ids: Sequence[str]) -> list[str]:
    """Each utterance's speaker: the pattern's first group in its id, or else the whole match.

    >>> speakers_from_pattern("^[^-]+", ["61-70968-0000", "121-127105-0003"])
    ['61', '121']
    """
    try:
        compiled = re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        problem = f"the speaker pattern {quoted(pattern)} is not a regular expression"
        raise InputError(f"{problem}: {quoted(str(error))}.") from None
    speakers = []
    for utterance in ids:
        found = compiled.search(utterance)
        speaker = found[min(compiled.groups, 1)] if found else None
        if not speaker:
            raise InputError(
                f"the speaker pattern {quoted(pattern)} finds no speaker in the id "
                f"{quoted(utterance)}. For the part before the first hyphen, use '^[^-]+'."
            )
        speakers.append(speaker)
    return speakers

"""A file that lists groups, one a line."""

from collections.abc import Sequence

from steelyard.data.tables.columns import plain_name
from steelyard.data.tables.labels import case_question, fold
from steelyard.data.tables.request import LetterCase
from steelyard.data.text import file_name, read_text
from steelyard.support.errors import InputError


def read_names(
    path: str, encoding: str, groups: Sequence[str], letter_case: LetterCase | None
) -> list[str]:
    """The names, spelled as in `groups` where they are among them."""
    exact, by_folded = set(groups), {fold(group): group for group in groups}
    names = []
    for line, text in enumerate(read_text(path, encoding).splitlines(), 1):
        name = plain_name(text)
        # R and spreadsheets may quote each name.
        name = name[1:-1] if name.startswith('"') and name.endswith('"') else name
        alike = by_folded.get(fold(name))
        if alike and name not in exact and letter_case is not LetterCase.KEEP:
            if letter_case is None:
                raise InputError(f"{file_name(path)}, line {line}: {case_question(name, alike)}")
            name = alike
        if name:
            names.append(name)
    if not names:
        raise InputError(f"{file_name(path)}: the file is empty. Write one name a line.")
    return names

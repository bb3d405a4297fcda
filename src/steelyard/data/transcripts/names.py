"""The names that models take from their transcript files.

Unlike a table's, such a name keeps the file's stem after its folder, as it did in release 0.1.0.
"""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from steelyard.data.tables.paths import Argument
from steelyard.data.transcripts.file import unpacked_name
from steelyard.support.errors import InputError, quoted


def hypothesis_names(files: Sequence[Argument]) -> list[str]:
    """Each file's given name, or else its stem and as much of its path as tells it apart."""
    automatic = iter(_names_from_paths([file.path for file in files if file.name is None]))
    names = [file.name or next(automatic) for file in files]
    for name, times in Counter(names).items():
        if times > 1:
            raise InputError(f"two models are named {quoted(name)}. Rename one with NAME=FILE.")
    return names


def _names_from_paths(paths: Sequence[str]) -> list[str]:
    choices = []
    for path in map(PurePath, paths):
        folders = path.parent.parts
        tails = [folders[start:] for start in range(len(folders), -1, -1)]
        stem = PurePath(unpacked_name(path.name)).stem
        choices.append([PurePath(*t, last).as_posix() for last in (stem, path.name) for t in tails])
    names = []
    for given, own in zip(paths, choices, strict=True):
        rivals = [other for other in choices if other is not own]
        if any(other[-1] == own[-1] for other in rivals):
            raise InputError("this file is named twice. Name it once.", str(given))
        taken = {name for other in rivals for name in other}
        names.append(next((name for name in own if name not in taken), own[-1]))
    return names

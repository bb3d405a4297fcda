"""Files that each hold one model's output, and the names that the models take."""

import glob
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from steelyard.data.tables.files import expand
from steelyard.support.errors import InputError, quoted


class ModelFile(NamedTuple):
    path: str
    name: str | None = None


def model_files(arguments: Sequence[str]) -> list[ModelFile]:
    """The files that paths, globs and NAME=FILE stand for.

    A path that exists is taken as it is, even if it holds "=", as in lr=0.1/output.txt.
    """
    files = []
    for argument in arguments:
        name, equals, pattern = argument.partition("=")
        if not equals or os.path.exists(argument) or glob.glob(argument, recursive=True):
            files += [ModelFile(path) for path in expand([argument])]
            continue
        paths = expand([pattern]) if name and pattern else []
        if len(paths) != 1:
            raise InputError(f"{quoted(argument)} must be a name and one file, as in old=a.txt.")
        files.append(ModelFile(paths[0], name))
    return files


def model_names(files: Sequence[ModelFile]) -> list[str]:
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
        stem = PurePath(path.name.removesuffix(".gz")).stem
        choices.append([PurePath(*t, last).as_posix() for last in (stem, path.name) for t in tails])
    names = []
    for given, own in zip(paths, choices, strict=True):
        rivals = [other for other in choices if other is not own]
        if any(other[-1] == own[-1] for other in rivals):
            raise InputError("this file is named twice. Name it once.", str(given))
        taken = {name for other in rivals for name in other}
        names.append(next((name for name in own if name not in taken), own[-1]))
    return names

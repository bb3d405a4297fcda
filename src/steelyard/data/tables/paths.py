"""What the FILE arguments stand for: paths, globs, folders of parts, and NAME=FILE."""

import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from steelyard.data.text import STANDARD_INPUT, file_name, unpacked_name
from steelyard.support.errors import InputError

# What Spark, Dask and Hadoop leave beside the parts of a table.
_MARKER = re.compile(r"_SUCCESS|_temporary|_(common_)?metadata|_(started|committed)_.*|\..*\.crc")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Argument:
    """One table: a file, or the files of a folder or of a named glob. `name` is from NAME=FILE."""

    path: str
    files: tuple[str, ...]
    name: str | None = None


def file_arguments(patterns: Sequence[str]) -> list[Argument]:
    arguments = []
    for pattern in patterns:
        name, paths = _name_and_paths(pattern)
        if len(paths) > 1 or len(patterns) > 1:
            paths = [path for path in paths if not _MARKER.fullmatch(os.path.basename(path))]
        if name is None:
            arguments += [Argument(path, _files_at(path)) for path in paths]
        elif paths:
            files = tuple(file for path in paths for file in _files_at(path))
            arguments.append(Argument(paths[0] if len(paths) == 1 else pattern, files, name))
    if not arguments:
        raise InputError(f"{patterns[0]}: no file here holds a table. Check the path.")
    refuse_same_file(arguments)
    return arguments


def refuse_same_file(arguments: Sequence[Argument]) -> None:
    seen = set()
    for path in (file for argument in arguments for file in argument.files):
        if os.path.realpath(path) in seen:
            raise InputError(f"{file_name(path)}: this file is named twice. Name it once.")
        seen.add(os.path.realpath(path))


def model_names(arguments: Sequence[Argument]) -> list[str]:
    """Each one's NAME, or else its file's name, or else as much of its path as tells it apart."""
    names = [argument.name or _stem(argument.path) for argument in arguments]
    for shared in [name for name, count in Counter(names).items() if count > 1]:
        alike = [i for i, a in enumerate(arguments) if names[i] == shared and not a.name]
        for i, name in zip(alike, _differences([arguments[i].path for i in alike]), strict=True):
            names[i] = name
    if len(set(names)) < len(names):
        names = [argument.name or file_name(argument.path) for argument in arguments]
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"two files are called {name!r}. Give each a NAME of its own.")
    return names


def is_part(path: str) -> bool:
    """Whether this is named as one of a table's many files, any of which may be empty."""
    return os.path.basename(path).startswith(("part-", "part."))


def partition_values(path: str) -> dict[str, str | None]:
    """The columns that folders such as day=1/ stand for."""
    pairs = (folder.partition("=") for folder in Path(path).parts[:-1])
    return {
        unquote(name): None if value == _NULL_PARTITION else unquote(value)
        for name, sign, value in pairs
        if name and sign
    }


def _name_and_paths(pattern: str) -> tuple[str | None, list[str]]:
    # A path with an equals sign in it, such as day=1/part.csv, is a path.
    if paths := _matches(pattern):
        return None, paths
    name, _, rest = pattern.partition("=")
    if name and (paths := _matches(rest)):
        return name, paths
    if glob.escape(pattern) != pattern:
        raise InputError(f"{pattern}: no file matches this pattern. Check the path.")
    return None, [pattern]


def _matches(pattern: str) -> list[str]:
    if pattern == STANDARD_INPUT or os.path.exists(pattern):
        return [pattern]
    return sorted(glob.glob(pattern, recursive=True))


def _files_at(path: str) -> tuple[str, ...]:
    if not os.path.isdir(path):
        return (path,)
    if os.path.isdir(os.path.join(path, "_delta_log")):
        raise InputError(
            f"{path}: this is a Delta table, whose files also hold deleted rows. "
            "Save it as plain Parquet."
        )
    if files := tuple(_parts_in(path)):
        return files
    raise InputError(f"{path}: this is a folder with no table in it. Check the path.")


def _parts_in(folder: str) -> Iterator[str]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.startswith(".") or (entry.name.startswith("_") and "=" not in entry.name):
            continue
        yield from _parts_in(entry.path) if entry.is_dir() else [entry.path]


def _stem(path: str) -> str:
    if os.path.isdir(path):
        return Path(os.path.abspath(path)).name.removesuffix(".parquet")
    return Path(unpacked_name(file_name(path))).stem


def _differences(paths: Sequence[str]) -> list[str]:
    """Paths without the folders that all start with, nor the names that all end with."""
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    for end, rest in ((-1, slice(-1)), (0, slice(1, None))):
        while all(len(steps) > 1 for steps in parts) and len({steps[end] for steps in parts}) == 1:
            parts = [steps[rest] for steps in parts]
    return ["/".join(steps) for steps in parts]

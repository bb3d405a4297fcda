"""Dotted paths into JSON, and the records that lie at one."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from steelyard.support.errors import InputError, listing

ABSENT = object()
WHOLE_DOCUMENT = "."
_DEEPEST = 8


class _WithRepeat(dict[str, Any]):
    """An object that had one key twice."""

    repeated: str


def with_repeats_marked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        mapping = _WithRepeat(mapping)
        mapping.repeated = next(key for key, later in pairwise(keys) if key == later)
    return mapping


def follow(value: Any, path: str) -> Any:
    """The value at a path, or ABSENT. Keys may hold dots, and a number picks from a list."""
    if isinstance(value, list):
        index, dot, rest = path.partition(".")
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(value)):
            return ABSENT
        return follow(value[int(index)], rest) if dot else value[int(index)]
    if not isinstance(value, dict):
        return ABSENT
    if path in value:
        return value[path]
    end = len(path)
    while (end := path.rfind(".", 0, end)) > 0:
        if (inner := follow(value.get(path[:end]), path[end + 1 :])) is not ABSENT:
            return inner
    return ABSENT


def _paths(record: dict[str, Any], depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        yield key, value
        if isinstance(value, dict) and depth:
            yield from ((f"{key}.{path}", inner) for path, inner in _paths(value, depth - 1))


def leaf_paths(record: dict[str, Any]) -> Iterator[str]:
    """The dotted paths to the single values within a record's objects."""
    for path, value in _paths(record):
        if path not in record and not isinstance(value, dict | list):
            yield path


def paths_to_records(document: dict[str, Any]) -> list[str]:
    """The paths to lists of records and to objects of records, the longest first."""
    sizes = {}
    for path, value in [*_paths(document), (WHOLE_DOCUMENT, document)]:
        items = list(value.values()) if isinstance(value, dict) else value
        if isinstance(items, list) and items and all(isinstance(item, dict) for item in items):
            sizes[path] = len(items)
    return sorted(sizes, key=lambda path: -sizes[path])


def records_at(document: dict[str, Any], path: str, file: str) -> Iterator[dict[str, Any]]:
    """An object's keys become the column `id`, and bare values the column `value`."""
    container = document if path == WHOLE_DOCUMENT else follow(document, path)
    if not isinstance(container, dict | list):
        offered = paths_to_records(document)
        mend = f"There are records under {listing(offered)}." if offered else "Check the path."
        raise InputError(f"{file}: there is no list or object at --records {path!r}. {mend}")
    if isinstance(container, _WithRepeat):
        raise InputError(
            f"{file}: the id {container.repeated!r} is repeated under {path!r}. Keep one."
        )
    for key, value in container.items() if isinstance(container, dict) else enumerate(container):
        record = value if isinstance(value, dict) else {"value": value}
        yield {"id": key} | record if isinstance(container, dict) else record

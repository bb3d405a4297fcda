"""Raw cells from JSON Lines and from a JSON list of records."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import polars as pl

from steelyard.data.tables.columns import Column, Places, Table, folded_name, numbered
from steelyard.data.tables.request import Wanted
from steelyard.support.errors import InputError

# Every key, and the columns under those that are used.
_Keyed: TypeAlias = tuple[list[str], dict[str, Column]]

# Numbers stay as they were written, so that one parser reads them for every format.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=float)


def read_records(
    text: str, file: str, wanted: Sequence[Wanted]
) -> tuple[list[str], Callable[[Mapping[Wanted, int]], Table]]:
    """The keys of the records, and a function that gives the cells under some of them."""
    used = {folded_name(want.name) for want in wanted}
    names, columns = _read_with_polars(text, file, used) or _read_one_by_one(text, file, used)
    return names, lambda positions: {want: columns[names[i]] for want, i in positions.items()}


def _read_with_polars(text: str, file: str, used: set[str]) -> _Keyed | None:
    """Clean JSON Lines: a record on each line, with one plain value under each used key."""
    names = list(next(_records(text, file), (0, {}))[1])
    schema = {name: pl.String for name in names if folded_name(name) in used}
    if not text.startswith("{") or len(schema) != len(used):
        return None
    content = text.rstrip().encode()
    try:
        frame = pl.read_ndjson(content, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    odd = pl.any_horizontal(pl.all().str.contains(r"^[\[{]").fill_null(True)).any()
    if frame.height != content.count(b"\n") + 1 or frame.select(odd).item():
        return None
    places = numbered(file, range(1, frame.height + 1))
    return names, {cells.name: Column(cells.name, cells, places) for cells in frame}


def _read_one_by_one(text: str, file: str, used: set[str]) -> _Keyed:
    keys: dict[str, None] = {}
    values: dict[str, list[Any]] = {}
    lines: list[int] = []
    for line, record in _records(text, file):
        if not record.keys() <= keys.keys():
            for key in record:
                if key not in keys and folded_name(key) in used:
                    values[key] = [None] * len(lines)
                keys[key] = None
        for key, column in values.items():
            column.append(record.get(key))
        lines.append(line)
    if not keys:
        raise InputError(f"{file}: there are no records. Save the predictions again.")
    places = numbered(file, lines)
    return list(keys), {key: _column(key, cells, places) for key, cells in values.items()}


def _column(name: str, values: Sequence[Any], places: Places) -> Column:
    column = Column(name, pl.Series(list(map(_cell, values)), dtype=pl.String), places)
    for row, value in enumerate(values):
        if isinstance(value, dict) or (isinstance(value, list) and len(value) != 1):
            raise column.error(
                "this is a list or an object, not one value. Save one value under each key, "
                'and a record for each row, as to_json(orient="records") does in pandas.',
                row,
            )
    return column


def _cell(value: Any) -> str | None:
    if isinstance(value, list) and len(value) == 1:
        return _cell(value[0])
    if isinstance(value, str):
        # JSON can spell half a character, which no UTF-8 string can hold.
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    return None if value is None or value != value else str(value).lower()


def _records(text: str, file: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record, with the line on which it starts."""
    position = _skip(text, 0)
    in_list = text.startswith("[", position)
    position = _skip(text, position + in_list)
    line, counted = 1, 0
    while position < len(text) and not (in_list and text[position] == "]"):
        line += text.count("\n", counted, position)
        counted = position
        try:
            record, position = _DECODER.raw_decode(text, position)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(
                f"{file}, line {line}: this record is not valid JSON ({error}). "
                "Correct it, or save the file again if it was cut short."
            ) from None
        if not isinstance(record, dict):
            raise InputError(
                f'{file}, line {line}: this is not a record. Write each row as {{"name": value}}.'
            )
        yield line, record
        position = _skip(text, position)
    if in_list and text[position:].strip() != "]":
        raise InputError(
            f"{file}, line {line}: the list of records does not end with the file. "
            "Save it again, as one list."
        )


def _skip(text: str, position: int) -> int:
    while position < len(text) and text[position] in " \t\r\n,":
        position += 1
    return position

"""Raw cells from JSON Lines and from a JSON list of records."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from steelyard.data.columns import Column, Table, folded_name, numbered
from steelyard.data.request import Wanted
from steelyard.support.errors import InputError

# Numbers stay as they were written, so that one parser reads them for every format.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=float)


def read_records(
    text: str, file: str, wanted: Sequence[Wanted]
) -> tuple[list[str], Callable[[Mapping[Wanted, int]], Table]]:
    """The keys of the records, and a function that gives the cells under some of them."""
    used = {folded_name(want.name) for want in wanted}
    is_used: dict[str, bool] = {}
    records, lines = [], []
    for line, record in _records(text, file):
        if not record.keys() <= is_used.keys():
            is_used.update({key: folded_name(key) in used for key in record})
        records.append({key: value for key, value in record.items() if is_used[key]})
        lines.append(line)
    if not is_used:
        raise InputError(f"{file}: there are no records. Save the predictions again.")
    names, places = list(is_used), numbered(file, lines)

    def column(name: str) -> Column:
        cells = [_cell(record.get(name)) for record in records]
        return Column(name, pl.Series(cells, dtype=pl.String), places)

    def checked(name: str) -> Column:
        found = column(name)
        for row, record in enumerate(records):
            value = record.get(name)
            if isinstance(value, dict) or (isinstance(value, list) and len(value) != 1):
                raise found.error(
                    "this is a list or an object, not one value. Save one value under each key, "
                    'and a record for each row, as to_json(orient="records") does in pandas.',
                    row,
                )
        return found

    return names, lambda positions: {want: checked(names[i]) for want, i in positions.items()}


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

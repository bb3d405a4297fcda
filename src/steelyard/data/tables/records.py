"""Raw cells from JSON Lines, from a JSON list of records, and from records within a document."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from steelyard.data.tables.columns import Column, Places, Table, folded_name, numbered
from steelyard.data.tables.nested import (
    ABSENT,
    follow,
    leaf_paths,
    paths_to_records,
    records_at,
    with_repeats_marked,
)
from steelyard.data.tables.request import LIST_MARK, LISTING_KINDS, Field, Kind
from steelyard.support.errors import InputError

# Numbers stay as they were written, so that one parser reads them for every format.
_AS_WRITTEN: dict[str, Any] = {"parse_float": str, "parse_int": str, "parse_constant": float}
_DECODER = json.JSONDecoder(**_AS_WRITTEN)
_GAP = re.compile(r"[ \t\r\n,]*")
_DOCUMENT_DECODER = json.JSONDecoder(**_AS_WRITTEN, object_pairs_hook=with_repeats_marked)


@dataclass(frozen=True)
class Records:
    """Every key, and the values under the keys and dotted paths that are used."""

    names: list[str]
    values: Mapping[str, pl.Series | list[Any]]
    places: Places
    # What to do if a column is not there.
    advice: str = ""

    def read(self, positions: Mapping[Field, int]) -> Table:
        return {want: self._column(self.names[i], want.kind) for want, i in positions.items()}

    def _column(self, name: str, kind: Kind) -> Column:
        values = self.values.get(name, [None] * len(self.places.parts[0].numbers))
        if isinstance(values, pl.Series):
            return Column(name, values, self.places)
        values = [_joined(value, kind) for value in values] if kind in LISTING_KINDS else values
        column = Column(name, pl.Series(list(map(_cell, values)), dtype=pl.String), self.places)
        for row, value in enumerate(values):
            if isinstance(_only(value), dict | list):
                raise column.error(
                    "this is a list or an object, not one value. Name one value in it by a dotted "
                    f"path, such as {next(leaf_paths({name: value}), f'{name}.0')!r}. Or save "
                    'a record for each row, as to_json(orient="records") does in pandas.',
                    row,
                )
        return column


def read_records(text: str, file: str, wanted: Sequence[Field], within: str | None) -> Records:
    """`within` is the dotted path to the records, if the text is a document that holds them."""
    if within is not None:
        documents = (document for _, document in json_records(text, file, _DOCUMENT_DECODER))
        records = (
            record for document in documents for record in records_at(document, within, file)
        )
        return read_decoded(enumerate(records, 1), file, wanted, "record")
    return _read_with_polars(text, file, wanted) or read_decoded(
        json_records(text, file), file, wanted, "line"
    )


def _read_with_polars(text: str, file: str, wanted: Sequence[Field]) -> Records | None:
    """Clean JSON Lines: a record on each line, with one plain value under each used key."""
    used = {folded_name(want.name) for want in wanted}
    names = list(next(json_records(text, file), (0, {}))[1]) if text.startswith("{") else []
    schema = {name: pl.String for name in names if folded_name(name) in used}
    if len(schema) != len(used):
        return None
    content = text.rstrip().encode()
    try:
        frame = pl.read_ndjson(content, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    odd = pl.any_horizontal(pl.all().str.contains(r"^[\[{]").fill_null(True)).any()
    if frame.height != content.count(b"\n") + 1 or frame.select(odd).item():
        return None
    return Records(names, frame.to_dict(), numbered(file, range(1, frame.height + 1)))


def read_decoded(
    records: Iterable[tuple[int, dict[str, Any]]], file: str, wanted: Sequence[Field], unit: str
) -> Records:
    used = {folded_name(want.name) for want in wanted}
    keys: dict[str, None] = {}
    values: dict[str, list[Any]] = {}
    nested: dict[str, list[Any]] = {want.name: [] for want in wanted if "." in want.name}
    lines: list[int] = []
    record: dict[str, Any] = {}
    for line, record in records:
        if not record.keys() <= keys.keys():
            for key in record:
                if key not in keys and folded_name(key) in used:
                    values[key] = [None] * len(lines)
                keys[key] = None
        for key, column in values.items():
            column.append(record.get(key))
        for path, column in nested.items():
            column.append(follow(record, path))
        lines.append(line)
    if not keys:
        raise InputError(f"{file}: there are no records. Save the predictions again.")
    taken = set(map(folded_name, keys))
    for path, column in nested.items():
        if folded_name(path) not in taken and any(value is not ABSENT for value in column):
            values[path] = [None if value is ABSENT else value for value in column]
    # The other paths are listed only so that an error can offer them.
    offered = [path for path in leaf_paths(record) if folded_name(path) not in used | taken]
    inner = paths_to_records(record) if len(lines) == 1 and unit == "line" else []
    advice = f"If the rows are under {inner[0]!r}, pass --records {inner[0]!r}." if inner else ""
    return Records([*(keys | values), *offered], values, numbered(file, lines, unit), advice)


def _joined(value: Any, kind: Kind) -> Any:
    """A list as one text. One of labels or references is missing if one of them is."""
    if kind is Kind.SENTENCE and isinstance(value, list):
        return repr(value)
    if not isinstance(value, list) or any(isinstance(item, dict | list) for item in value):
        return value
    items = [_cell(item) for item in value]
    if kind is Kind.REFERENCE and len(items) < 2:
        return items[0] if items else None
    return None if None in items else LIST_MARK + LIST_MARK.join(map(str, items))


def _only(value: Any) -> Any:
    while isinstance(value, list) and len(value) == 1:
        value = value[0]
    return value


def _cell(value: Any) -> str | None:
    value = _only(value)
    if isinstance(value, str):
        # JSON can spell half a character, which no UTF-8 string can hold.
        return value if value.isascii() else value.encode(errors="backslashreplace").decode()
    return None if value is None or value != value else str(value).lower()


def json_records(
    text: str, file: str, decoder: json.JSONDecoder = _DECODER
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each record, with the line on which it starts."""

    def skip(position: int) -> int:
        return next(_GAP.finditer(text, position)).end()

    position = skip(0)
    in_list = text.startswith("[", position)
    position = skip(position + in_list)
    line, counted = 1, 0
    while position < len(text) and not (in_list and text[position] == "]"):
        line += text.count("\n", counted, position)
        counted = position
        try:
            record, position = decoder.raw_decode(text, position)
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
        position = skip(position)
    if in_list and text[position:].strip() != "]":
        raise InputError(
            f"{file}, line {line}: the list of records does not end with the file. "
            "Save it again, as one list."
        )

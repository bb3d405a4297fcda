"""Judgments and runs from files: TREC's, BEIR's JSON, and tables."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.join import Join
from steelyard.data.tables.columns import Lines, Places, Table, one_row_each
from steelyard.data.tables.pairing import refuse_missing
from steelyard.data.tables.paths import Argument
from steelyard.data.tables.reading import open_tables
from steelyard.data.tables.request import Field, Kind, ReadOptions
from steelyard.data.text import as_utf8, decoded, file_name, read_unpacked
from steelyard.inputs.queries import COLUMN_NAMES, column_for, is_rank, is_table
from steelyard.support.errors import InputError, listing

# The fields of a line, by the one that holds its value. More may follow those of a run.
_TREC_FIELDS = {
    "relevance": ("query", "iteration", "document", "relevance"),
    "score": ("query", "Q0", "document", "rank", "score", "tag"),
}
_FIRST_LINE = re.compile(rb"^[ \t]*[^#\s].*", re.MULTILINE)
_TREC_LINE = re.compile(rb"\s*[^\s,;|\"{\[]+\s+\S+\s+\S+\s+[-+]?\d[\d.]*(\s.*)?")
_BLOCK_BYTES = 1 << 24


@contextmanager
def entries(
    argument: Argument, role: str, named: Mapping[str, str | None], options: ReadOptions
) -> Iterator[Any]:
    """A file's judgments or run, by the `role` of its values. An error within names its line.

    `named` holds the columns that the user chose, by role.
    """
    given, places = _read(argument, role, named, options)
    try:
        yield given
    except InputError as error:
        place = file_name(argument.path)
        if places and error.row is not None:
            place = places.of(error.row)
        raise InputError(f"{place}: {error.problem}") from None


def _read(
    argument: Argument, role: str, named: Mapping[str, str | None], options: ReadOptions
) -> tuple[Any, Places | None]:
    path, name = argument.path, file_name(argument.path)
    if argument.files == (path,):
        content = as_utf8(read_unpacked(path), path, options.encoding)
        content = content.removeprefix(b"\xef\xbb\xbf")
        content = content if b"\n" in content else content.replace(b"\r", b"\n")
        first = _FIRST_LINE.search(content)
        is_trec = first and _TREC_LINE.fullmatch(first[0])
        by_query = first and first[0].lstrip().startswith(b"{") and _json(content, path)
        if (is_trec or by_query) and named[role]:
            raise InputError(f"{name}: this is not a table, so it has no columns for --{role}.")
        if is_trec or by_query:
            return _trec(content, path, role) if is_trec else (by_query, None)
        if first and not os.path.isfile(path):
            raise InputError(f"{name}: only TREC and JSON can be piped in. Name the table's file.")
        del content, first
    roles = "query", "document", role
    kinds = {each: Kind.NUMBER if each == role else Kind.KEY for each in roles}
    table = read_columns(argument, kinds, named, [], options)
    columns = {want.flag[2:]: column.values for want, column in table.items()}
    if role == "score" and is_rank(list(table)[-1].name):
        columns["rank"] = columns.pop("score")
    return pl.DataFrame(columns), next(iter(table.values())).places


def read_columns(
    argument: Argument,
    roles: Mapping[str, Kind],
    named: Mapping[str, str | None],
    more: Sequence[Field],
    options: ReadOptions,
) -> Table:
    """The columns of a table that have these roles, in their order, and then `more`."""
    # BEIR calls the relevance a score.
    usual = {role: (*COLUMN_NAMES[role], *["score"] * (role == "relevance")) for role in roles}
    offered = [
        Field(name, kind, f"--{role}")
        for role, kind in roles.items()
        for name in filter(None, [named[role]] if named[role] else usual[role])
    ]
    (table,) = open_tables([f"table={argument.path}"], [*offered, *more], options)
    file, wanted = table.files[0], []
    for role, kind in roles.items():
        if (name := named[role] or column_for(role, file.names)) is None:
            layouts = " or ".join(f"`{' '.join(fields)}`" for fields in _TREC_FIELDS.values())
            raise InputError(
                f"{file.header_place}: there is no column for the {role} among "
                f"{listing(file.names, 30)}. Name it with --{role}, or add a header. The lines of "
                f"a TREC file are {layouts}."
            )
        wanted.append(Field(name, kind, f"--{role}"))
    read = table.read([*wanted, *more]).table
    for column in read.values():
        refuse_missing(column, "value")
    return {want: read[want] for want in (*wanted, *more)}


def of_queries(table: Table, queries: list[str]) -> Table:
    """A row for each judged query. The first column holds the ids, which may repeat."""
    ids = next(iter(table.values()))
    join = Join([pl.Series(queries), ids.values])
    if lacking := [queries[row] for row in join.unmatched(0, 1)]:
        raise ids.error(f"the judged query {listing(lacking, 3)} is not here. Add a row for it.")
    return one_row_each(table, join.partners(1, 1), join.partners(0, 1), "query")


def _json(content: bytes, path: str) -> dict[str, Any] | None:
    """`{query: {document: value}}` or `{query: [documents]}`. None for records."""

    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(mapping := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{file_name(path)}: {key!r} is listed twice. List it once.")
        return mapping

    with suppress(json.JSONDecodeError, RecursionError):
        document = json.loads(decoded(content, path, "utf-8"), object_pairs_hook=once_each)
        return None if is_table(document) else document
    return None


def _trec(content: bytes, path: str, role: str) -> tuple[pl.DataFrame, Places]:
    frames, skipped, start, line = [], [], 0, 1
    while start < len(content):
        end = content.find(b"\n", start + _BLOCK_BYTES) + 1 or len(content)
        frame, is_entry = _trec_block(memoryview(content)[start:end], path, role, line)
        frames.append(frame)
        skipped.append(line - 1 + (~is_entry).arg_true().to_numpy())
        start, line = end, line + len(is_entry)
    gaps = np.concatenate(skipped)
    lines = np.delete(np.arange(1, line), gaps) if len(gaps) else range(1, line)
    return pl.concat(frames), Places((Lines(file_name(path), lines),))


def _trec_block(
    lines: memoryview, path: str, role: str, line: int
) -> tuple[pl.DataFrame, pl.Series]:
    """The entries of some lines, and which lines hold one and are not blank or comments."""
    fields = _TREC_FIELDS[role]
    # Under a header, Polars gives a row for every line.
    header = " ".join([*fields, *["more"] * (role == "relevance")])
    block = (f"{header}\n".encode() + lines).replace(b"\t", b" ")
    if not block.isascii():
        decoded(block, path, "utf-8", line - 1)
    frame = _fields(block, fields)
    needed = pl.all_horizontal(pl.col(fields).is_not_null())
    is_whole = needed & pl.col("more").is_null() if role == "relevance" else needed
    if not frame.select(is_whole.all()).item():
        # Fields may be aligned by runs of spaces, which takes longer to undo than to rule out.
        while b"  " in block:
            block = block.replace(b"  ", b" ")
        block = block.replace(b"\n ", b"\n")
        frame = _fields(block, fields)
    is_entry = frame.select(~pl.col("query").str.starts_with("#").fill_null(True)).to_series()
    for row in (is_entry & ~frame.select(is_whole).to_series()).arg_true().head(1):
        text = block.split(b"\n")[row + 1].decode().strip()
        advice = "The judgments come first, and then the runs. " * (line + row == 1)
        raise InputError(
            f"{file_name(path)}, line {line + row}: {text!r} is not of the form "
            f"`{' '.join(fields)}`, with a number as the {role}. {advice}Ids cannot hold spaces."
        )
    return frame.select("query", "document", role).filter(is_entry), is_entry


def _fields(block: bytes, fields: Sequence[str]) -> pl.DataFrame:
    """A row for each line. A field is null if it is lacking, or not the number it should be."""
    return pl.read_csv(
        block,
        separator=" ",
        quote_char=None,
        infer_schema=False,
        schema_overrides={f: pl.Float64 for f in fields if f in ("rank", "score", "relevance")},
        ignore_errors=True,
        truncate_ragged_lines=True,
    )

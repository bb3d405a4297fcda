"""Tags by sentence, from CoNLL files and from tables."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.tables.cells import Notation, as_numbers
from steelyard.data.tables.columns import Column, Table, first_row, numbered, one_row_each
from steelyard.data.tables.paths import Argument, model_names
from steelyard.data.tables.request import Field, Kind
from steelyard.data.text import file_name, read_text
from steelyard.inputs.spans import is_tag, not_a_tag
from steelyard.support.arrays import Ints
from steelyard.support.errors import InputError

# In a CoNLL file, the column that counts the -DOCSTART- lines.
DOCUMENT = "document"
# A tag in a list that is printed as one, or joined by spaces.
_LISTED_TAG = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,'"\[\]]+)""")
_LISTED_SPANS = re.compile(r"\[\s*[\[({]")
_FIELD = re.compile(r"[^ \t]+")


@dataclass(frozen=True)
class Sentences:
    """Each model's tags and the true ones. `described` has a row for each sentence."""

    truth: list[list[Any]]
    models: dict[str, list[list[Any]]]
    described: Table

    @classmethod
    def of_tokens(
        cls, table: Table, truth: Field, models: Mapping[str, Column], starts: Ints
    ) -> "Sentences":
        """From a row for each token. `starts` are the rows at which sentences start."""
        sizes = np.diff(starts, append=len(table[truth].values))
        others = {want: column for want, column in table.items() if want != truth}
        described = one_row_each(others, np.repeat(starts, sizes), starts, "sentence")

        def split(column: Column) -> list[list[str]]:
            tags = _checked(column).to_list()
            return [tags[i : i + n] for i, n in zip(starts.tolist(), sizes.tolist(), strict=True)]

        tags = {model: split(column) for model, column in models.items()}
        return cls(split(table[truth]), tags, described | {truth: table[truth].take(starts)})


def _checked(column: Column) -> pl.Series:
    values = column.values
    for value in values.unique(maintain_order=True):
        if not is_tag(value):
            raise column.error(not_a_tag(value), int(column.rows_holding(value)[0]))
    return values


def _lists(column: Column) -> list[list[Any]]:
    """Each cell's tags, or its spans."""
    sentences: list[list[Any]] = []
    for row, cell in enumerate(column.values):
        if not _LISTED_SPANS.match(cell):
            sentences.append(list(map("".join, _LISTED_TAG.findall(cell))))
            continue
        try:
            sentences.append(list(map(_span, ast.literal_eval(cell))))
        except (SyntaxError, ValueError, TypeError, LookupError, RecursionError):
            problem = "write each span as (start, end, type), or as an object with those keys."
            raise column.error(problem, row) from None
    return sentences


def _span(given: Any) -> tuple[Any, ...]:
    if isinstance(given, dict):
        given = given["start"], given["end"], given.get("type", given.get("label"))
    *ends, kind = given
    # The numbers of a JSON file come as text.
    return *(int(str(end)) for end in ends), kind


def table_sentences(
    table: Table, truth: Field, models: Mapping[str, Column], keys: Sequence[Field]
) -> Sentences:
    """A row is a token, and `keys` tell its sentence. Without them, a row may be a sentence."""
    if keys:
        ids = pl.DataFrame({str(i): table[key].values for i, key in enumerate(keys)})
        ids = ids.select(id=pl.struct(pl.all()))
        starts = ids.select(pl.col("id").rle_id().is_first_distinct()).to_series().arg_true()
        if (again := first_row(~ids["id"].gather(starts).is_first_distinct())) is not None:
            problem = (
                "this sentence also has rows further up. Keep its tokens together and in order. "
                "If each document counts its sentences anew, name the documents with --cluster."
            )
            raise table[keys[0]].error(problem, int(starts[again]))
        return Sentences.of_tokens(table, truth, models, starts.to_numpy().astype(np.intp))
    if table[truth].values.str.contains(r"^\[|[\s,]").any():
        return Sentences(_lists(table[truth]), {m: _lists(c) for m, c in models.items()}, table)
    places = table[truth].places
    lines = np.concatenate([part.numbers for part in places.parts])
    if places.rows is not None or not (np.diff(lines) > 1).any():
        problem = "each row is one token, so name the column of their sentences with --sentence."
        raise table[truth].error(problem)
    return Sentences.of_tokens(
        table, truth, models, np.flatnonzero(np.diff(lines, prepend=-2) != 1)
    )


def conll_sentences(
    files: Sequence[Argument],
    truth: Field,
    predicted: Sequence[Field],
    extras: Sequence[Field],
    encoding: str,
) -> Sentences:
    """The first file holds the truth. So do the others, if that is in a column of its own."""
    read = [_Conll(file.path, encoding) for file in files]
    first, names = read[0], model_names(files)
    table = {want: first.column(want) for want in (truth, *extras)}
    is_apart = any(first.index(want) == first.index(truth) for want in predicted)
    if is_apart and len(files) == 1:
        raise InputError("--truth and --pred name the same column. Add the files of predictions.")
    models = {}
    for file, name in list(zip(read, names, strict=True))[is_apart:]:
        file.check_like(first, None if is_apart else truth)
        for want in predicted:
            of_column = f"{name if files[1:] else 'column'} {want.name}"
            models[of_column if predicted[1:] else name] = file.column(want)
    return Sentences.of_tokens(table, truth, models, first.starts)


class _Conll:
    """A token a line, in fields that spaces or tabs part. A blank line ends a sentence."""

    def __init__(self, path: str, encoding: str) -> None:
        self.name, self.rows = file_name(path), list[list[str]]()
        lines, starts, self.documents = list[int](), list[int](), list[str]()
        document, is_new = 0, True
        for number, line in enumerate(re.split(r"\r\n?|\n", read_text(path, encoding)), 1):
            fields = _FIELD.findall(line)
            if not fields or fields[0] in ("-DOCSTART-", "-X-"):
                document, is_new = document + (fields[:1] == ["-DOCSTART-"]), True
                continue
            # A token may be a hashtag, or # itself.
            if is_new and fields[0].startswith("#") and not any(map(is_tag, fields[1:])):
                continue
            starts += [len(lines)] * is_new
            is_new = False
            lines.append(number)
            self.rows.append(fields)
            self.documents.append(str(document))
        if not lines:
            raise InputError(f"{self.name}: there are no tokens. Give a line for each.")
        self.places, self.starts = numbered(self.name, lines), np.array(starts)
        self.width = len(self.rows[0])
        for row, fields in enumerate(self.rows):
            if len(fields) != self.width:
                raise InputError(
                    f"{self.places.of(row)}: this line has {len(fields)} fields, and "
                    f"{self.places.of(0, with_file=False)} has {self.width}. Give every token the "
                    "same fields, with no spaces in them."
                )

    def index(self, want: Field) -> int:
        if not (is_position(want.name) and 0 < abs(int(want.name)) <= self.width):
            raise InputError(
                f"{self.name}: there is no column {want.name!r} for {want.flag}. Those of a CoNLL "
                f"file are 1 to {self.width}, or -1 for the last, and {DOCUMENT!r}. For a table "
                "without a header, add --sentence."
            )
        return (int(want.name) - (int(want.name) > 0)) % self.width

    def column(self, want: Field) -> Column:
        if want.name == DOCUMENT:
            return Column(DOCUMENT, pl.Series(self.documents), self.places)
        index = self.index(want)
        column = Column(want.name, pl.Series([row[index] for row in self.rows]), self.places)
        return as_numbers(column, Notation()) if want.kind is Kind.NUMBER else column

    def check_like(self, first: "_Conll", truth: Field | None) -> None:
        """Refuse other sentences, other words or another truth than the first file has."""
        size = min(len(self.rows), len(first.rows))
        differs = np.zeros(size, bool)
        differs[[row for row in np.setxor1d(self.starts, first.starts) if row < size]] = True
        has_words = not any(all(is_tag(row[0]) for row in file.rows) for file in (self, first))
        for want in filter(None, [truth, Field("1", Kind.KEY, "") if has_words else None]):
            differs |= (
                self.column(want).values[:size] != first.column(want).values[:size]
            ).to_numpy()
        if differs.any() or len(self.rows) != len(first.rows):
            row = int(differs.argmax()) if differs.any() else size - 1
            raise InputError(
                f"{self.places.of(row)}: from here on the file does not match "
                f"{first.places.of(row)}. Give both the same sentences, tokens and truth."
            )


def is_position(name: str) -> bool:
    return re.fullmatch(r"-?[0-9]+", name) is not None

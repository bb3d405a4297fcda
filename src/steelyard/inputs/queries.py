"""Judgments and runs in any form, checked, and where each run ranks the judged documents."""

import re
from collections.abc import Collection, Iterable, Mapping, Set
from dataclasses import dataclass
from itertools import chain
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from steelyard.inputs.columns import (
    MISSING,
    check_finite,
    check_same_rows,
    is_missing,
    library_of,
    numbers,
)
from steelyard.support.arrays import Column, Floats, Ints
from steelyard.support.errors import InputError, listing, quoted

if TYPE_CHECKING:
    import polars as pl

# The names that each column of a table may have, the likeliest first.
COLUMN_NAMES = {
    "query": ("query_id", "query-id", "qid", "q_id", "_id", "query", "topic", "user_id", "user"),
    "document": (
        *("document_id", "doc_id", "docid", "docno", "corpus-id", "pid", "document", "doc"),
        *("item_id", "item"),
    ),
    "relevance": ("relevance", "rel", "grade", "label"),
    "score": ("score", "rank"),
}


@dataclass(frozen=True)
class Judgments:
    """`table` has the number of each row's query, its document, a hash of both, and its grade."""

    queries: list[str]
    table: "pl.DataFrame"
    # The queries as they were given, also those without judgments.
    given: list[str]

    def __len__(self) -> int:
        return len(self.queries)


@dataclass(frozen=True)
class JudgedRun:
    """The query, rank from 1 and grade of each judged document in a run, by query and rank."""

    judgments: Judgments
    query: Ints
    rank: Ints
    grade: Floats
    # How many documents the run has for each judged query.
    retrieved: Ints
    unjudged_queries: list[str]
    # The judged queries that the run does not even list.
    absent_queries: list[str]

    def __len__(self) -> int:
        return len(self.judgments)


def column_for(role: str, names: Iterable[Any]) -> Any:
    """The name among these that stands for one of `COLUMN_NAMES`, or None."""
    spelled = {str(name).strip().casefold(): name for name in names}
    # BEIR calls the relevance a score.
    more = ("score",) * (role == "relevance" and "corpus-id" in spelled)
    return next((spelled[name] for name in COLUMN_NAMES[role] + more if name in spelled), None)


def is_rank(name: object) -> bool:
    """Whether a column that orders documents, such as bm25_rank, has the best one lowest."""
    return re.search(r"(?<![a-z])rank$", str(name).strip().casefold()) is not None


def is_collection(value: object) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def is_table(given: Any) -> bool:
    if isinstance(given, Mapping):
        return len(given) < 100 and all(column_for(r, given) for r in ("query", "document"))
    return hasattr(given, "columns")


def judgments_of(given: Any, argument: str) -> Judgments:
    if isinstance(given, Judgments):
        return given
    table, listed = _entries(given, "relevance", argument)
    if table.is_empty():
        raise InputError("it is empty. Pass at least one judgment.", argument)
    queries = table["query"].unique(maintain_order=True).to_list()
    return Judgments(queries, _numbered(table, queries), listed or queries)


def judged_run(judgments: Judgments, given: Any, argument: str) -> JudgedRun:
    """The order is trec_eval's: by score, and then by document id, both descending."""
    if isinstance(given, JudgedRun):
        return given
    run, listed = _entries(given, "score", argument, judgments.given)
    run, stretches = _by_query_and_score(run)
    present, judged = listed or stretches["query"].to_list(), set(judgments.queries)
    if judged.isdisjoint(present):
        raise InputError(
            f"none of its queries is judged. It has {listing(present, 3)}, and the judgments have "
            f"{listing(judgments.queries, 3)}. Give both the same ids.",
            argument,
        )
    sizes, scores = stretches["len"].to_numpy().astype(np.intp), run["score"].to_numpy()
    starts = np.cumsum(sizes) - sizes
    is_new = np.append(True, scores[1:] != scores[:-1])[: len(run)]
    is_new[starts] = True
    # Only the documents that tie with a judged one need their ids compared.
    may_be_judged = run["hash"].is_in(judgments.table["hash"].implode()).to_numpy()
    tie = np.cumsum(is_new, dtype=np.uint32)
    is_wanted = np.zeros(len(run) + 1, bool)
    is_wanted[tie[may_be_judged]] = True
    rows = np.flatnonzero(is_wanted[tie])
    tied = run[rows].with_columns(tie=tie[rows]).sort("tie", "document", descending=[False, True])
    tied = tied.with_columns(rank=rows - starts[np.searchsorted(starts, rows, "right") - 1] + 1)
    ranked = _numbered(tied, judgments.queries).join(judgments.table, on=["query", "document"])
    ranked, stretches = ranked.sort("query", "rank"), _numbered(stretches, judgments.queries)
    retrieved = np.zeros(len(judgments), np.intp)
    retrieved[stretches["query"].to_numpy()] = stretches["len"].to_numpy()
    return JudgedRun(
        judgments,
        ranked["query"].to_numpy().astype(np.intp),
        ranked["rank"].to_numpy(),
        ranked["relevance"].to_numpy(),
        retrieved,
        [query for query in present if query not in judged],
        sorted(judged.difference(present)),
    )


def _by_query_and_score(run: "pl.DataFrame") -> tuple["pl.DataFrame", "pl.DataFrame"]:
    """The rows in order, as most runs already have them, and how many each query has."""
    stretches, scores = run["query"].rle().struct.unnest(), run["score"].to_numpy()
    rises = np.flatnonzero(scores[1:] > scores[:-1]) + 1
    starts = stretches["len"].cum_sum().to_numpy()
    if stretches["value"].is_duplicated().any() or not np.isin(rises, starts).all():
        run = run.sort("query", "score", descending=True)
        stretches = run["query"].rle().struct.unnest()
    return run, stretches.rename({"value": "query"})


def by_query(judgments: Judgments, values: Column, argument: str) -> Column:
    """An entry for each judged query, from a mapping or from entries in the judgments' order."""
    if library_of(values) == "pandas" and hasattr(values, "index"):
        # Its index holds the ids, unless it only counts the rows.
        is_counted = type(values.index).__name__ == "RangeIndex" and not values.index.start
        if not is_counted or set(judgments.queries) <= set(map(str, values.index)):
            if not values.index.is_unique:
                raise InputError("a query is twice in its index. Give each one value.", argument)
            values = values.to_dict()
    if isinstance(values, Mapping):
        values = dict(zip(_ids(list(values), argument), values.values(), strict=True))
    elif values is None or len(judgments.given) == len(judgments):
        return values
    else:
        check_same_rows({"the judgments": judgments.given, argument: values})
        values = dict(zip(judgments.given, values, strict=True))
    if lacking := [query for query in judgments.queries if query not in values]:
        problem = f"it lacks the judged query {listing(lacking, 3)}. Give every query a value."
        raise InputError(problem, argument)
    return [values[query] for query in judgments.queries]


def judged_runs(
    qrels: Any, runs: Mapping[str, Any], argument: str
) -> tuple[Judgments, dict[str, JudgedRun]]:
    """`runs` are by argument, and `argument` is that of the judgments."""
    judgments = judgments_of(qrels, argument)
    return judgments, {name: judged_run(judgments, run, name) for name, run in runs.items()}


def paired_queries(columns: Mapping[str, Column], models: Collection[str]) -> dict[str, Column]:
    """The judgments, the runs of these arguments and all else, with a row for each query."""
    judgments, runs = judged_runs(columns["y_true"], {m: columns[m] for m in models}, "y_true")
    paired = {"y_true": judgments, **runs}
    return paired | {n: by_query(judgments, v, n) for n, v in columns.items() if n not in paired}


def _numbered(table: "pl.DataFrame", queries: list[str]) -> "pl.DataFrame":
    """The rows of these queries, each with its query's position among them."""
    import polars as pl

    number = pl.col("query").cast(pl.Enum(queries), strict=False).to_physical().cast(pl.UInt32)
    return table.with_columns(number).drop_nulls("query")


def _entries(
    given: Any, role: str, argument: str, order: list[str] | None = None
) -> tuple["pl.DataFrame", list[str]]:
    """A row for each query and document. Also the queries, if they were listed apart from that.

    The entries of a plain list are of the queries in `order`, or else are known by position.
    """
    if is_table(given):
        names = list(getattr(given, "column_names", getattr(given, "columns", given)))
        query, document, value = (_needed(r, names, argument) for r in ("query", "document", role))
        check_same_rows({argument: given[query]})
        table = _table(given[query], given[document], given[value], role, argument)
        return table.with_columns(score=-table["score"]) if is_rank(value) else table, []
    if given is None:
        raise InputError("it is missing. Pass the judgments and a run.", argument)
    is_mapping, is_series = isinstance(given, Mapping), library_of(given) == "pandas"
    is_keyed = is_mapping or is_series
    keys = list(given if is_mapping else given.index) if is_keyed else None
    check_same_rows({argument: keys} if is_keyed else {"the judgments": order, argument: given})
    queries = _ids(keys or order or list(range(len(given))), argument)
    for query in queries.filter(queries.is_duplicated()).head(1):
        raise InputError(f"query {query!r} is listed twice. List it once.", argument)
    entries = list(given.values() if is_mapping else given)

    def of_query(error: InputError, row: int) -> InputError:
        if is_keyed:
            return InputError(f"in query {queries[row]!r}, {error.problem}", argument)
        return InputError(error.problem, argument, row)

    try:
        valued = [_valued(entry, role, row) for row, entry in enumerate(entries)]
    except InputError as error:
        raise of_query(error, error.row or 0) from None
    rows = np.repeat(np.arange(len(entries)), list(map(len, entries)))
    try:
        documents, values = list(chain.from_iterable(entries)), list(chain.from_iterable(valued))
        return _table(queries.gather(rows), documents, values, role, argument), queries.to_list()
    except InputError as error:
        raise error if error.row is None else of_query(error, int(rows[error.row])) from None


def _needed(role: str, names: list[Any], argument: str) -> Any:
    if (name := column_for(role, names)) is None:
        problem = f"it has no column {role!r}. Its columns are {listing(names, 30)}. Rename one."
        raise InputError(problem, argument)
    return name


def _valued(entry: Any, role: str, row: int) -> Iterable[Any]:
    """A plain list holds the relevant documents, or a run's documents from the best on."""
    if isinstance(entry, Mapping):
        return entry.values()
    if not is_collection(entry):
        problem = f"{quoted(entry)} is not a mapping from documents to their {role}, nor a list."
        raise InputError(MISSING if is_missing(entry) else problem, row=row)
    if role == "score" and isinstance(entry, Set):
        raise InputError("a set has no order. Pass a list, or each document's score.", row=row)
    return [1] * len(entry) if role == "relevance" else range(len(entry), 0, -1)


def _table(
    queries: Column, documents: Column, values: Column, role: str, argument: str
) -> "pl.DataFrame":
    import polars as pl

    amounts = numbers(values, argument).astype(np.float64, copy=False)
    if role == "relevance":
        check_finite(amounts, argument)
    ids = {"query": _ids(queries, argument), "document": _ids(documents, argument)}
    table = pl.DataFrame({**ids, role: amounts})
    # Equal hashes are rare, and only then are the ids themselves compared.
    table = table.with_columns(hash=ids["query"].hash(1) ^ ids["document"].hash(2))
    hashes = table["hash"].sort()
    if (hashes[1:] == hashes[:-1]).any():
        again = table.select(~pl.struct("query", "document").is_first_distinct()).to_series()
        for row in again.arg_true().head(1):
            query, document, *_ = table.row(row)
            problem = f"document {document!r} is listed twice for query {query!r}. List it once."
            raise InputError(problem, argument, row)
    return table


def _ids(values: Column, argument: str) -> "pl.Series":
    """As text, so that 7 and "7" are one id."""
    import polars as pl

    is_whole = isinstance(values, pl.Series) and not values.has_nulls()
    if is_whole and (values.dtype == pl.String or values.dtype.is_integer()):
        return pl.Series(values.cast(pl.String))
    listed = values if isinstance(values, list) else np.asarray(values, object).tolist()
    kinds = set(map(type, listed))
    if odd := {kind for kind in kinds if kind is bool or not issubclass(kind, str | Integral)}:
        row = next(row for row, value in enumerate(listed) if type(value) in odd)
        problem = (
            f"{quoted(listed[row])} is not an id. Ids are text or integers, and scores go in a "
            "mapping such as {'d7': 0.9}."
        )
        raise InputError(MISSING if is_missing(listed[row]) else problem, argument, row)
    return pl.Series(listed if kinds == {str} else list(map(str, listed)), dtype=pl.String)

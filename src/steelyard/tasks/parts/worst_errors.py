"""The rows on which a regressor errs most."""

import heapq
from collections.abc import Iterator
from typing import Any

import numpy as np

from steelyard.analysis.data import Data, names_in
from steelyard.analysis.plan import Case, Remark
from steelyard.content.findings import some
from steelyard.content.rows import Listing
from steelyard.metrics.lookup import named
from steelyard.sources.chunk import Chunk
from steelyard.summaries.regression import Regression, RegressionRows
from steelyard.summaries.terms import weighed
from steelyard.support.display import number, percent, plural

WORST_ROWS = 5


def worst_errors(data: Data, model: str, sample: Regression) -> Iterator[Case | Remark]:
    candidates = (row for rows in sample.each(_worst_of_chunk, ["row_names"]) for row in rows)
    if not (rows := heapq.nlargest(WORST_ROWS, candidates, key=lambda row: row[-1])):
        return
    listing = Listing("worst_rows", model, ["row", "truth", "prediction", "squared error"], rows)
    yield Case("Largest errors", listing)
    shares = np.cumsum([row[-1] for row in rows]) / named("sse").value(sample.summary)
    few = int(np.searchsorted(shares, 0.5, "right")) + 1
    # Among normal errors, the largest tenth makes under half.
    if few <= len(rows) and few * 15 <= data.source.size and not data.source.counted:
        names, share = some([row[0] for row in rows[:few]], WORST_ROWS), min(shares[few - 1], 1)
        sentence = f"{percent(share)} of the squared error comes from {plural(few, 'row')}"
        yield Remark("few-rows-dominate", model, f"{sentence}: {names}.")


def _worst_of_chunk(chunk: Chunk, rows: RegressionRows) -> list[list[Any]]:
    squares, mass = rows.squared(), chunk.mass()
    squares = squares.sum(axis=1) if squares.shape[1] > 1 else squares[:, 0]
    if not np.isfinite(squares.sum()):
        rows.check_values()
    squares = squares if mass is None else weighed(squares, mass)
    # The worst rows are at least as bad as the worst of a few.
    least = np.sort(squares[:: len(squares) // 1000 + 1])[-WORST_ROWS:][0]
    worst = np.flatnonzero(squares >= least if least else squares)
    order = worst[np.argsort(-squares[worst], kind="stable")[:WORST_ROWS]].tolist()

    def shown(column: str, row: int) -> Any:
        values = rows.columns[column][row].tolist()
        return values[0] if len(values) == 1 else ", ".join(map(number, values))

    return [
        [name, shown("truth", row), shown("guess", row), float(squares[row])]
        for name, row in zip(names_in(chunk, order), order, strict=True)
    ]

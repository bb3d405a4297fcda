"""Each query's score, and what it would score on average with its documents in a random order."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from steelyard.inputs.queries import JudgedRun
from steelyard.summaries.sums import Sums
from steelyard.support.arrays import Array, Floats, Ints, distinct


class QuerySums(Sums):
    """Sums over the judged queries."""


class Hits:
    """The relevant documents of a run, down to rank `k`. Each array of totals is by query."""

    def __init__(self, run: JudgedRun, k: int | None, relevant_from: float) -> None:
        self.run, self.k, self.retrieved = run, k, run.retrieved
        self.cutoff = min(k or 2**62, 2**62)
        self.depth = np.minimum(run.retrieved, self.cutoff)
        relevant = run.grade >= relevant_from
        top = relevant & (run.rank <= self.cutoff)
        self.query, self.rank, self.grade = run.query[top], run.rank[top], run.grade[top]
        self.relevant = _relevant_counts(run, relevant_from)
        self.at_any_rank, self.in_top = self.total(run.query, relevant), self.total(self.query)

    def total(self, query: Ints, values: Array | None = None) -> Floats:
        return np.bincount(query, values, len(self.run)).astype(np.float64)

    @property
    def expected_in_top(self) -> Floats:
        return _over(self.at_any_rank * self.depth, self.retrieved)

    def sum_over_ranks(self, term: Callable[[Ints], Floats]) -> Floats:
        """For each query, the sum of a term over the ranks that count."""
        sums: Floats = np.append(0, np.cumsum(term(np.arange(1, self.depth.max() + 1))))
        return sums[self.depth]

    def mean_at_first_hit(self, term: Callable[[Ints], Array]) -> Floats:
        """The mean, over random orders, of a term of the rank of the first relevant document."""
        base = int(self.retrieved.max()) + 1
        pairs, pair_of = distinct(self.retrieved * base + self.at_any_rank.astype(np.int64))
        means = []
        for size, hits in (divmod(pair, base) for pair in pairs.tolist()):
            ranks = np.arange(1, min(size - hits + 1, size, self.cutoff) + 1)
            chance = hits / (size - ranks + 1)
            none_before = np.cumprod(np.append(1, 1 - chance))[:-1]
            means.append((none_before * chance * term(ranks)).sum())
        return np.asarray(np.array(means)[pair_of])


class QueryScores(NamedTuple):
    actual: Floats
    shuffled: Floats


def query_scores(
    run: JudgedRun,
    scores: Callable[[Hits], QueryScores],
    shuffled: bool,
    k: int | None,
    relevant_from: float = np.finfo(np.float64).tiny,
) -> Floats:
    """The term of a metric or of its baseline. By default every grade above 0 counts."""
    return np.minimum(scores(Hits(run, k, relevant_from))[shuffled], 1)


def discounted_gain(hits: Hits) -> QueryScores:
    run = hits.run
    best = hits.run.judgments.table.sort("query", "relevance", descending=[False, True])
    query, gain = best["query"].to_numpy(), np.maximum(best["relevance"].to_numpy(), 0)
    rank = _places(query)
    ideal = hits.total(query, gain * _discount(rank) * (rank <= hits.cutoff))
    mean_gain = _over(hits.total(run.query, np.maximum(run.grade, 0)), hits.retrieved)
    return QueryScores(
        _over(hits.total(hits.query, hits.grade * _discount(hits.rank)), ideal),
        _over(mean_gain * hits.sum_over_ranks(_discount), ideal),
    )


def reciprocal_rank(hits: Hits) -> QueryScores:
    actual = hits.total(hits.query, (_places(hits.query) == 1) / hits.rank)
    return QueryScores(actual, hits.mean_at_first_hit(lambda rank: 1 / rank))


def precision_at_hits(hits: Hits) -> QueryScores:
    actual = hits.total(hits.query, _places(hits.query) / hits.rank)
    # Given a hit at some rank, each rank above it holds one with the chance `another`.
    another = _over(hits.at_any_rank - 1, hits.retrieved - 1)
    harmonic = hits.sum_over_ranks(lambda rank: 1 / rank)
    shuffled = _over(hits.at_any_rank, hits.retrieved) * (
        harmonic + another * (hits.depth - harmonic)
    )
    return QueryScores(_over(actual, hits.relevant), _over(shuffled, hits.relevant))


def share_of_relevant(hits: Hits) -> QueryScores:
    return QueryScores(*(_over(top, hits.relevant) for top in (hits.in_top, hits.expected_in_top)))


def share_of_top(hits: Hits) -> QueryScores:
    places = hits.retrieved if hits.k is None else np.full(len(hits.run), float(hits.k))
    return QueryScores(*(_over(top, places) for top in (hits.in_top, hits.expected_in_top)))


def best_share_of_top(run: JudgedRun, k: int | None, relevant_from: float) -> float:
    """With one relevant document a query, no run has a precision@10 above 0.1."""
    return 1.0 if k is None else float(_relevant_counts(run, relevant_from).max(initial=1)) / k


def any_hit(hits: Hits) -> QueryScores:
    # A certain hit is exactly 1, which a sum of chances may miss.
    is_certain = hits.depth > hits.retrieved - hits.at_any_rank
    shuffled = np.where(is_certain, 1, hits.mean_at_first_hit(np.ones_like))
    return QueryScores(np.sign(hits.in_top), shuffled)


def _relevant_counts(run: JudgedRun, relevant_from: float) -> Floats:
    """How many relevant documents each query has, retrieved or not."""
    judged = run.judgments.table
    is_relevant = judged["relevance"].to_numpy() >= relevant_from
    return np.bincount(judged["query"].to_numpy(), is_relevant, len(run)).astype(np.float64)


def _places(query: Ints) -> Ints:
    """Each entry's place from 1 among those of its query. The queries are in order."""
    return np.arange(1, len(query) + 1) - np.searchsorted(query, query)


def _discount(rank: Ints) -> Floats:
    return np.asarray(1 / np.log2(rank + 1))


def _over(part: Array, whole: Array) -> Floats:
    """A query with nothing to find, or nothing retrieved, scores 0."""
    return np.asarray(np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0))

"""Metrics of ranked search results, as `trec_eval -c` computes them. A row is a judged query."""

from collections.abc import Callable, Sequence
from typing import Unpack

from steelyard.inputs.queries import paired_queries
from steelyard.metrics.declaration import AnySample, Baseline, Family, Keywords, Measure
from steelyard.metrics.formula import Outcome, Ratio, Share
from steelyard.metrics.registry import MetricOptions, metric
from steelyard.sources.source import MemorySource, Source
from steelyard.summaries import queries
from steelyard.summaries.looked_up import looked_up
from steelyard.summaries.queries import Hits, QueryScores, QuerySums, query_scores

RANDOM_ORDER = "a random order of the same documents"
_Scores = Callable[[Hits], QueryScores]


def _read(source: Source, arguments: Sequence[str], options: Keywords) -> list[AnySample]:
    assert isinstance(source, MemorySource)
    return [looked_up(source, QuerySums, source.chunk[argument]) for argument in arguments]


QUERIES = Family("Retrieval", QuerySums, _read, paired=paired_queries)


def _mean(sums: QuerySums, scores: _Scores, *settings: float | None) -> Ratio:
    return Ratio(sums.scalar(query_scores, scores, False, *settings), sums.weight, "no queries")


def _shuffled(scores: _Scores) -> Baseline:
    def value(measure: Measure, sums: QuerySums) -> Outcome:
        total = sums.scalar(query_scores, scores, True, *measure.formula_options.values())
        return Ratio(total, sums.weight, "no queries")

    return Baseline(RANDOM_ORDER, value)


@metric(QUERIES, "nDCG", (0, 1), "higher", _shuffled(queries.discounted_gain))
def ndcg(sums: QuerySums, *, k: int | None = None, **_: Unpack[MetricOptions]) -> Outcome:
    """How near the top the most relevant documents are: normalised discounted cumulative gain.

    The sum of grade / log2(rank + 1) over the first k results, divided by that sum for the best
    order of all judged documents, and averaged over the judged queries. A query scores 0 if the
    run lacks it or no grade is above 0.

    >>> ndcg({"q1": {"a": 1}}, {"q1": {"a": 0.2, "b": 0.9, "c": 0.4}}, k=10)
    0.5
    """
    return _mean(sums, queries.discounted_gain, k)


@metric(QUERIES, "MRR", (0, 1), "higher", _shuffled(queries.reciprocal_rank), ("RR", "recip_rank"))
def mrr(
    sums: QuerySums, *, k: int | None = None, relevant_from: float = 1, **_: Unpack[MetricOptions]
) -> Outcome:
    """How soon the first relevant document comes: the mean reciprocal rank.

    1 / its rank, or 0 if there is none in the first k results, averaged over the judged queries.

    >>> mrr({"q1": ["a"], "q2": ["c"]}, {"q1": ["a", "b"], "q2": ["b", "c"]})
    0.75
    """
    return _mean(sums, queries.reciprocal_rank, k, relevant_from)


@metric(QUERIES, "MAP", (0, 1), "higher", _shuffled(queries.precision_at_hits))
def mean_average_precision(
    sums: QuerySums, *, k: int | None = None, relevant_from: float = 1, **_: Unpack[MetricOptions]
) -> Outcome:
    """The precision at the rank of each relevant document, averaged within and then over queries.

    A relevant document that is not in the first k results counts as a precision of 0. For one
    ranking of all rows, as in detection, see `average_precision`.

    >>> mean_average_precision({"q1": ["a", "d"]}, {"q1": ["a", "b", "c", "d"]})
    0.75
    """
    return _mean(sums, queries.precision_at_hits, k, relevant_from)


@metric(QUERIES, "recall@k", (0, 1), "higher", _shuffled(queries.share_of_relevant), ("R@k",))
def recall_at_k(
    sums: QuerySums, *, k: int | None = None, relevant_from: float = 1, **_: Unpack[MetricOptions]
) -> Outcome:
    """The share of a query's relevant documents that are in its first k results.

    It is averaged over the judged queries. One without a relevant document scores 0.

    >>> recall_at_k({"q1": ["a", "d"]}, {"q1": ["a", "b", "c", "d"]}, k=3)
    0.5
    """
    return _mean(sums, queries.share_of_relevant, k, relevant_from)


@metric(QUERIES, "precision@k", (0, 1), "higher", _shuffled(queries.share_of_top), ("P@k",))
def precision_at_k(
    sums: QuerySums, *, k: int | None = None, relevant_from: float = 1, **_: Unpack[MetricOptions]
) -> Outcome:
    """The share of a query's first k results that are relevant.

    It is averaged over the judged queries. The divisor is k even where a run has fewer results.
    Without k, it is the number of results.

    >>> precision_at_k({"q1": ["a", "d"]}, {"q1": ["a", "b"]}, k=4)
    0.25
    """
    most = queries.best_share_of_top(sums.settings["whole"], k, relevant_from)
    return _mean(sums, queries.share_of_top, k, relevant_from)._replace(most=most)


@metric(QUERIES, "hit rate", (0, 1), "higher", _shuffled(queries.any_hit), ("success@k", "hit@k"))
def hit_rate(
    sums: QuerySums, *, k: int | None = None, relevant_from: float = 1, **_: Unpack[MetricOptions]
) -> Outcome:
    """The share of the judged queries with a relevant document in their first k results.

    >>> hit_rate({"q1": ["a"], "q2": ["c"]}, {"q1": ["a", "b"], "q2": ["b", "c"]}, k=1)
    0.5
    """
    return Share(*_mean(sums, queries.any_hit, k, relevant_from))

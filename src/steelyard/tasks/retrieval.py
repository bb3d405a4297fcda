"""The report on search results and recommendations."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from steelyard.analysis.data import Data, by_run
from steelyard.analysis.models import Model, columns_of, models_of
from steelyard.analysis.options import Options
from steelyard.analysis.plan import Fact, Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver, metric_specs
from steelyard.content.findings import some
from steelyard.content.keys import UNNAMED, At, Key
from steelyard.content.rows import Result
from steelyard.inputs.queries import (
    JudgedRun,
    Judgments,
    by_query,
    is_collection,
    is_table,
    judged_runs,
)
from steelyard.inputs.runs import Runs
from steelyard.metrics.options import check_options
from steelyard.metrics.retrieval import RANDOM_ORDER
from steelyard.summaries.looked_up import looked_up
from steelyard.summaries.queries import Hits, QuerySums
from steelyard.support.display import percent, plural

_SHOWN = "ndcg@10", "mrr", "map", "recall@100", "precision@10"
_TOP = 10
# From this share of unjudged results on, a run may be better than its scores say.
_MANY_UNJUDGED = 0.1


@task("retrieve")
def retrieval_report(qrels: Any, runs: Any, *, relevant_from: float = 1, **options: Any) -> Plan:
    """How well runs rank the relevant documents, with intervals and paired tests over queries.

    `groups`, `clusters` and the other options with a value for each query take a mapping from
    queries to values, or the values in the order in which `qrels` first names the queries.

    Parameters
    ----------
    qrels : mapping or data frame
        `{query: {document: grade}}`, `{query: [relevant documents]}`, or a frame with the columns
        query, document and relevance.
    runs : mapping or data frame, or a mapping from names to such
        `{query: {document: score}}`, `{query: [documents, best first]}`, or a frame with the
        columns query, document and score.

    Returns
    -------
    Report
        Its headline is nDCG@10. The values equal those of `trec_eval -c`.

    Examples
    --------
    >>> report = retrieval_report({"q1": {"a": 1}}, {"q1": {"a": 0.2, "b": 0.9, "c": 0.4}})
    >>> report["ndcg@10"].value
    0.5
    """
    check_options({"relevant_from": relevant_from})
    models = models_of(runs, "runs") if _has_names(runs) else [Model("model", {"runs": runs})]
    judgments, judged = judged_runs(qrels, columns_of(models), "qrels")
    options = {"row_names": judgments.given} | {k: v for k, v in options.items() if v is not None}
    groups = options.get("groups")
    if isinstance(groups, Mapping) and not any(map(is_collection, groups.values())):
        options["groups"] = {UNNAMED: groups}
    described = {a: by_query(judgments, v, a) for a, v in Options(**options).columns.items()}
    data = Data.of(options, models, {"y_true": judgments, **judged, **described})
    ranked = data.each(judged.__getitem__)
    samples = by_run(partial(looked_up, data.source, QuerySums), ranked)
    resolver = MetricResolver(QuerySums, samples, {"relevant_from": relevant_from})
    scores = [e for spec in metric_specs(_SHOWN) for e in resolver.estimands(spec, data)]
    unjudged = {model: _unjudged_share(each) for model, each in ranked.items()}
    coverage = [
        counts("queries without results", "missing_queries", by_run(_missing_count, ranked)),
        Fact(
            f"unjudged share of the top {_TOP}",
            [Result(Key("unjudged_share", At(k=_TOP), m), v) for m, v in unjudged.items()],
        ),
    ]
    remarks = list(_judgment_remarks(next(iter(judged.values())), relevant_from))
    for model, each in ranked.items():
        remarks += _run_remarks(model, each, unjudged[model])
    return Plan(
        data,
        f"Retrieval for {plural(data.source.observations, 'query')}",
        scores[0],
        sections=[
            Section("Scores", scores, f"The baseline is {RANDOM_ORDER}."),
            Section("Coverage", coverage),
            *by_group(data, [scores[0], scores[1], scores[3]], watched=scores[:1]),
        ],
        compared=scores,
        against_baseline={scores[0]: RANDOM_ORDER},
        remarks=remarks,
        resolvers=[resolver],
        settings={"relevant_from": relevant_from},
        method_notes=[
            "Scores are means over the judged queries, as in trec_eval -c. Documents with equal "
            "scores are ordered by id, descending.",
            f"A document is relevant from grade {relevant_from:g}. In nDCG the gain is the grade.",
        ],
    )


def _has_names(runs: Any) -> bool:
    """Whether these are several runs by name, or `Runs`, and not the queries of one."""
    if not isinstance(runs, Mapping) or is_table(runs):
        return isinstance(runs, Runs)
    for entry in runs.values():
        if isinstance(entry, Runs | JudgedRun) or is_table(entry):
            return True
        inner = entry.values() if isinstance(entry, Mapping) else entry
        for first in inner if is_collection(entry) else ():
            return is_collection(first)
    return False


def _missing_count(run: JudgedRun) -> float:
    return int((run.retrieved == 0).sum())


def _unjudged_share(runs: Sequence[JudgedRun]) -> float:
    shown = sum(int(np.minimum(run.retrieved, _TOP).sum()) for run in runs)
    return (shown - sum(int((run.rank <= _TOP).sum()) for run in runs)) / max(shown, 1)


def _queries(judgments: Judgments, chosen: Any) -> list[str]:
    return [judgments.queries[query] for query in np.flatnonzero(chosen)]


def _counted(names: Sequence[str]) -> str:
    return f"{plural(len(names), 'query')} ({some(names)})"


def _judgment_remarks(run: JudgedRun, relevant_from: float) -> Iterator[Remark]:
    if names := _queries(run.judgments, Hits(run, None, relevant_from).relevant == 0):
        sentence = (
            f"no document has a grade of {relevant_from:g} or more for {_counted(names)}. There "
            "every run scores 0, except that nDCG counts any grade above 0."
        )
        yield Remark("no-relevant-documents", None, sentence, names)


def _run_remarks(model: str, runs: Sequence[JudgedRun], unjudged: float) -> Iterator[Remark]:
    judgments = runs[0].judgments
    if names := _queries(judgments, np.any([run.retrieved == 0 for run in runs], axis=0)):
        sentence = f"the run has no results for {_counted(names)}, and scores 0 there."
        yield Remark("items-scored-zero", model, sentence, names)
    if names := list(dict.fromkeys(query for run in runs for query in run.absent_queries)):
        sentence = (
            f"the run lacks {_counted(names)}, and may be unfinished. If nothing was found there, "
            "give an empty list, or in a TREC file a line with a made-up document."
        )
        yield Remark("incomplete-results", model, sentence, names)
    if names := list(dict.fromkeys(query for run in runs for query in run.unjudged_queries)):
        sentence = f"left out for lack of judgments: {_counted(names)}."
        yield Remark("unjudged-queries", model, sentence, names)
    # Where only the relevant documents are listed, most results are unjudged by design.
    is_pooled = (judgments.table["relevance"] <= 0).any()
    if unjudged == 1 or (is_pooled and unjudged >= _MANY_UNJUDGED):
        advice = "Check the document ids." if unjudged == 1 else "The run may be underrated."
        sentence = (
            f"{percent(unjudged)} of the top {_TOP} results have no judgment, and count as not "
            f"relevant. {advice}"
        )
        yield Remark("unjudged-results", model, sentence)

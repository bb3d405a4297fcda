"""steelyard retrieve"""

from typing import Annotated

import typer

from steelyard.cli.options import CommandOptions, option
from steelyard.data.tables.request import Kind
from steelyard.support.errors import InputError


def retrieve(
    qrels: Annotated[
        str, typer.Argument(metavar="QRELS", help="The judgments: TREC, BEIR, JSON or a table.")
    ],
    runs: Annotated[
        list[str],
        typer.Argument(metavar="RUN", help="Each system's results. NAME=FILE names the system."),
    ],
    shared: CommandOptions,
    relevant_from: float = option(
        "--relevant-from", "GRADE", "The lowest grade that counts as relevant.", default=1
    ),
    queries: str | None = option(
        "--queries",
        "FILE",
        "A table of the queries, with the columns for --group, --cluster and --weight. The "
        "default is QRELS.",
    ),
    query: str | None = option("--query", "COL", "The tables' query ids."),
    document: str | None = option("--document", "COL", "The tables' document ids."),
    relevance: str | None = option("--relevance", "COL", "The grades, if QRELS is a table."),
    score: list[str] | None = option(
        "--score", "COL", "The scores, if RUN is a table. Repeat to compare its columns."
    ),
) -> None:
    """How well search results or recommendations rank the relevant documents.

    The scores equal those of `trec_eval -c`. The query is the unit of sampling.

    \b
    Examples:
      steelyard retrieve qrels.txt bm25.run dense.run.gz --metric recall@20
      steelyard retrieve qrels.txt dense.run --queries queries.csv --group language
      steelyard retrieve pairs.csv pairs.csv --score old --score new
    """
    from steelyard.cli.invocation import Invocation, refuse_repeats
    from steelyard.data.queries import entries, of_queries, read_columns
    from steelyard.data.tables.paths import file_arguments, model_names
    from steelyard.inputs.queries import judged_run, judgments_of
    from steelyard.tasks.retrieval import retrieval_report

    shared.refuse_row_options("each RUN is a model, and is scored on every judged query")
    refuse_repeats(score or (), "--score")
    run, reading = Invocation(shared, [qrels, *runs, queries]), shared.reading()
    (judged, *others), files = file_arguments([qrels]), file_arguments(runs)
    if others:
        raise InputError(f"{qrels}: this names several files. Give one file of judgments.")
    named = {"query": query, "document": document, "relevance": relevance, "score": None}
    with entries(judged, "relevance", named, reading) as given:
        judgments = judgments_of(given, "qrels")
    if extras := list(shared.extra_columns().values()):
        source = file_arguments([queries])[0] if queries else judged
        try:
            table = read_columns(source, {"query": Kind.KEY}, named, extras, reading)
        except InputError as error:
            advice = f" For {extras[0].flag}, name a table of the queries with --queries."
            raise InputError(f"{error}{advice * (not queries)}") from None
        run.describe(of_queries(table, judgments.queries))
    elif queries:
        raise InputError("--queries: name one of its columns with --group, --cluster or --weight.")
    models = {}
    for file, name in zip(files, model_names(files), strict=True):
        for column in score or [""]:
            model = name if len(score or ()) < 2 else f"{name} {column}" if files[1:] else column
            with entries(file, "score", named | {"score": column}, reading) as given:
                models[model] = judged_run(judgments, given, "runs")
            del given
    run.report(retrieval_report, judgments, models, relevant_from=relevant_from)

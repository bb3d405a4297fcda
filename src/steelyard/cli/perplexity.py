"""steelyard perplexity"""

from typing import Annotated

from steelyard.cli.options import Files, Shared, option
from steelyard.data.tables.request import Kind


def perplexity(
    files: Files,
    log_prob: Annotated[
        list[str],
        option("--log-prob", "COL", "Each token's log-probability. Repeat to compare models."),
    ],
    shared: Shared,
    base: Annotated[
        float | None, option("--base", "N", "The base of the logarithms, if it is not e.")
    ] = None,
) -> None:
    """How surprised a language model is, from a row for each token.

    \b
    Example:
      steelyard perplexity tokens.csv --log-prob small --log-prob large --cluster document
    """
    from steelyard.cli.evaluation import Evaluation, one_column_each
    from steelyard.reports.perplexity import perplexity_report

    run = Evaluation(shared, files)
    found = run.read(files, [], one_column_each(log_prob, Kind.NUMBER, "--log-prob"))
    run.report(perplexity_report, run.by_model("log_probs", found), base=base)

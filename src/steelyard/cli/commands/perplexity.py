"""steelyard perplexity"""

from typing import Any

from steelyard.cli.options import REQUIRED, CommandOptions, Files, option
from steelyard.data.tables.request import Field, Kind
from steelyard.support.errors import InputError


def perplexity(
    files: Files,
    shared: CommandOptions,
    log_prob: list[str] = option(
        "--log-prob",
        "COL",
        "Each row's log-probability. Repeat to compare models.",
        default=REQUIRED,
    ),
    tokens: list[str] | None = option(
        "--tokens",
        "COL",
        "The number of tokens that a row's log-probability is summed over. Give it once, or "
        "once for each --log-prob.",
    ),
    n_bytes: str | None = option(
        "--bytes", "COL", "The length in bytes of a row's text, for bits per byte."
    ),
    base: float | None = option("--base", "N", "The base of the logarithms, if it is not e."),
) -> None:
    """How surprised a language model is, from a row for each token or each document.

    \b
    Examples:
      steelyard perplexity tokens.csv --log-prob small --log-prob large --cluster document
      steelyard perplexity a.csv b.csv --id document --log-prob total --tokens n --bytes size
    """
    from steelyard.cli.invocation import Invocation, one_column_each
    from steelyard.tasks.perplexity import perplexity_report

    models = one_column_each(log_prob, Kind.NUMBER, "--log-prob")
    if tokens:
        if len(tokens) not in (1, len(models)):
            raise InputError(
                f"--tokens: it is given {len(tokens)} times. Give it once, or once for each "
                "--log-prob."
            )
        for columns, name in zip(models.values(), tokens * len(models), strict=False):
            columns.append(Field(name, Kind.NUMBER, "--tokens"))
    sizes = [] if n_bytes is None else [Field(n_bytes, Kind.NUMBER, "--bytes")]
    run = Invocation(shared, files)
    predictions = run.read(files, sizes, models)
    given: dict[str, Any] = {}
    if sizes:
        given["n_bytes"] = run.argument("n_bytes", predictions.shared[sizes[0]])
    for model, table in predictions.models.items():
        for keyword, column in zip(("log_probs", "n_tokens"), table.values(), strict=False):
            given.setdefault(keyword, {})[model] = run.argument(keyword, column, model=model)
    run.report(perplexity_report, **given, base=base)

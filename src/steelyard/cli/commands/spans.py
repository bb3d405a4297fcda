"""steelyard spans"""

from typing import Annotated

import typer

from steelyard.cli.options import REQUIRED, CommandOptions, option, switch
from steelyard.data.tables.request import Field, Kind
from steelyard.support.errors import InputError


def spans(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE", help="A table or a CoNLL file. NAME=FILE names the model."),
    ],
    shared: CommandOptions,
    truth: str = option(
        "--truth",
        "COL",
        "The true tags. In a CoNLL file a number: 2, or -1 for the last.",
        default=REQUIRED,
    ),
    pred: list[str] = option(
        "--pred", "COL", "Predicted tags. Repeat to compare models.", default=REQUIRED
    ),
    sentence: str | None = option("--sentence", "COL", "The sentence of each token in a table."),
    strict: bool = switch(
        "--strict", "Leave out spans whose tags break their scheme, as seqeval can."
    ),
) -> None:
    """How well entities or other spans are found, from IOB, IOBES or BILOU tags.

    The scores equal conlleval's and seqeval's. The sentence is the unit of sampling.

    \b
    Examples:
      steelyard spans tokens.csv --truth gold --pred crf --pred bert --sentence sentence
      steelyard spans output.conll --truth -2 --pred -1 --cluster document
      steelyard spans gold.conll crf.conll bert.conll --truth -1 --pred -1
    """
    from steelyard.cli.invocation import Invocation, one_column_each
    from steelyard.data.sentences import conll_sentences, is_position, table_sentences
    from steelyard.data.tables.columns import RowNames
    from steelyard.data.tables.pairing import compound_key
    from steelyard.data.tables.paths import file_arguments
    from steelyard.tasks.spans import span_report

    run, extras = Invocation(shared, files), shared.extra_columns()
    # Without --sentence, a cell may hold the list of a sentence's tags or spans.
    kind = Kind.KEY if sentence else Kind.SENTENCE
    true, models = Field(truth, kind, "--truth"), one_column_each(pred, kind, "--pred")
    keys, is_by_token = [Field(sentence, Kind.KEY, "--sentence")] if sentence else [], True
    if sentence is None and is_position(truth):
        shared.refuse_row_options("CoNLL files are paired line by line")
        predicted, described = [want for (want,) in models.values()], list(extras.values())
        read = conll_sentences(file_arguments(files), true, predicted, described, shared.encoding)
    else:
        table = run.read(files, [true, *keys], models)
        keys += [extras[name] for name in ("clusters", "repeats") if keys and name in extras]
        read = table_sentences(table.shared, true, table.of_kind(kind), keys)
        is_by_token = bool(keys) or len(read.truth) < len(table.shared[true].values)
        if is_by_token and table.dropped:
            raise InputError("--drop-missing: leaving out a token changes spans. Give it a tag.")
        if is_by_token and table.filtered and not keys:
            raise InputError("--where: it hides where sentences end. Name them with --sentence.")
        if not is_by_token:
            run.by_model("y_pred", table)
    run.describe(read.described)
    run.argument("y_true", read.described[true])
    if is_by_token:
        ids = [read.described[key] for key in keys[::-1]]
        lines = RowNames(read.described[true].places, len(read.truth))
        run.name_rows(compound_key(ids).values if ids else lines)
    run.report(span_report, read.truth, read.models, strict=strict)

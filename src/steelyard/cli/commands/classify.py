"""steelyard classify"""

from typing import Literal

from steelyard.cli.options import REQUIRED, CommandOptions, Files, choice, option, switch
from steelyard.cli.scale import Scale
from steelyard.support.errors import InputError

_BASES = {"nats": None, "bits": 2, "hartleys": 10}


def classify(
    files: Files,
    shared: CommandOptions,
    scale: Scale,
    truth: list[str] = option(
        "--truth", "COL", "The true labels. If one-hot, repeat as CLASS=COL.", default=REQUIRED
    ),
    pred: list[str] | None = option("--pred", "COL", "Predicted labels. Repeat to compare models."),
    prob: list[str] | None = option(
        "--prob",
        "CLASS=COL",
        "A class's probabilities. Repeat for each class; one serves for two. "
        "For several models, write MODEL::CLASS=COL.",
    ),
    from_logits: bool = switch("--from-logits", "--prob holds logits."),
    unit: Literal["nats", "bits", "hartleys"] = choice(
        "--unit", "The unit of cross-entropy.", default="nats"
    ),
    top_k: list[int] | None = option(
        "--top-k", "K", "Also report top-k accuracy. Repeatable.", max=10**9
    ),
    ignore_index: str | None = option(
        "--ignore-index", "LABEL", "Leave out rows with this true label, such as -100."
    ),
    multilabel: str | None = option(
        "--multilabel", "SEP", "A cell lists labels, as in a;b with SEP ';', or is a list."
    ),
) -> None:
    """How well labels or class probabilities match the truth.

    \b
    Examples:
      steelyard classify results.csv --truth species --pred forest --pred boosting
      steelyard classify results.csv --truth animal --prob cat=p_cat --prob dog=p_dog
    """
    from steelyard.cli.class_columns import read_classes, read_label_sets
    from steelyard.cli.invocation import Invocation
    from steelyard.tasks.classification import classification_report

    if not pred and not prob:
        raise InputError("name the predictions with --pred COL or --prob CLASS=COL.")
    if not prob and (from_logits or top_k):
        raise InputError("--from-logits and --top-k need probabilities: add --prob CLASS=COL.")
    run = Invocation(shared, files, scale)
    if multilabel is None:
        columns = read_classes(run, files, truth, pred or [], prob or [], ignore_index)
    elif prob or len(truth) > 1 or ignore_index is not None:
        raise InputError("--multilabel takes one --truth and --pred, not --prob or --ignore-index.")
    else:
        columns = read_label_sets(run, files, truth[0], pred or [], multilabel)
    run.report(
        classification_report,
        **columns,
        from_logits=from_logits,
        base=_BASES[unit],
        k=top_k or None,
    )

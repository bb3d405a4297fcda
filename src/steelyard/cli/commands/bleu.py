"""steelyard bleu"""

from typing import Annotated

from steelyard.cli.options import CommandOptions, option
from steelyard.cli.texts import Clusters, Ids, MissingOption, Pred, TextFiles, Texts, Truth
from steelyard.inputs.translations import DEFAULT_TOKENIZER


def bleu(
    files: TextFiles,
    shared: CommandOptions,
    truth: Truth = None,
    pred: Pred = None,
    reference: Annotated[
        list[str] | None,
        option(
            "--reference", "FILE", "One more reference: a file, or a table's column. Repeatable."
        ),
    ] = None,
    tokenize: Annotated[
        str,
        option("--tokenize", "NAME", "BLEU's tokenizer: 13a, intl, zh, ja-mecab, char, none, ..."),
    ] = DEFAULT_TOKENIZER,
    ids: Ids = False,
    missing: MissingOption = "error",
    documents: Annotated[
        str | None,
        option(
            "--documents",
            "FILE",
            "Each segment's document, one a line, or lines of `id document` if the segments have "
            "ids. Documents are clusters.",
        ),
    ] = None,
    document_pattern: Annotated[
        str | None, option("--document-pattern", "REGEX", "Find the document in the id: '^[^-]+'.")
    ] = None,
) -> None:
    """How close translations are to their references, by BLEU and chrF.

    The scores equal sacreBLEU's. With --documents or --document-pattern, `--group document`
    reports each document.

    \b
    Examples:
      steelyard bleu reference.txt system_a.txt system_b.txt --documents documents.txt
      steelyard bleu reference.zh system.zh --reference second.zh --tokenize zh
      steelyard bleu results.csv --truth target --pred output --cluster article
    """
    from steelyard.tasks.translations import translation_report

    flags = "--documents", "--document-pattern"
    texts = Texts.read(
        files,
        shared,
        truth,
        pred,
        Clusters("document", flags, documents, document_pattern, by_line=True),
        ids=ids,
        missing=missing,
        more_references=reference or (),
        verbatim=True,
    )
    several = list(zip(texts.reference, *texts.more_references, strict=True))
    truths = several if texts.more_references else texts.reference
    texts.run.report(
        translation_report, truths, texts.hypotheses, tokenize=tokenize, **texts.keywords
    )

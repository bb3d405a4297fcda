"""steelyard bleu"""

from functools import partial

from steelyard.cli.options import CommandOptions, option
from steelyard.cli.texts import Clusters, TextFiles, TextOptions, report_on_texts
from steelyard.inputs.translations import DEFAULT_TOKENIZER


def bleu(
    files: TextFiles,
    texts: TextOptions,
    shared: CommandOptions,
    reference: list[str] | None = option(
        "--reference", "FILE", "One more reference: a file, or a table's column. Repeatable."
    ),
    tokenize: str = option(
        "--tokenize",
        "NAME",
        "BLEU's tokenizer: 13a, intl, zh, ja-mecab, char, none, ...",
        default=DEFAULT_TOKENIZER,
    ),
    documents: str | None = option(
        "--documents",
        "FILE",
        "Each segment's document, one a line, or lines of `id document` if the segments have "
        "ids. Documents are clusters.",
    ),
    document_pattern: str | None = option(
        "--document-pattern", "REGEX", "Find the document in the id: '^[^-]+'."
    ),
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
    clusters = Clusters("document", flags, documents, document_pattern, by_line=True)
    make_report = partial(translation_report, tokenize=tokenize)
    report_on_texts(make_report, files, shared, texts, clusters, reference or (), verbatim=True)

"""The report on translations."""

import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from steelyard.analysis.data import Data, by_run, first_runs
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import columns_of, models_of
from steelyard.analysis.plan import Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.inputs.frames import as_models
from steelyard.inputs.translations import (
    DEFAULT_TOKENIZER,
    References,
    Tokenizer,
    refuse_unspaced,
    tokenizer,
)
from steelyard.metrics.registry import measure
from steelyard.metrics.translations import bleu, chrf
from steelyard.summaries.ngrams import NgramCounts, character_ngrams, texts_of, word_ngrams
from steelyard.support.arrays import Column
from steelyard.support.display import percent, plural
from steelyard.tasks.parts.transcript_findings import text_columns

# From here on, the brevity penalty takes a tenth of the score.
_SHORT = 0.9


@task("bleu")
def translation_report(
    y_true: Column, y_pred: Column, *, tokenize: str = DEFAULT_TOKENIZER, **options: Any
) -> Plan:
    """BLEU and chrF of translations, with intervals, paired tests and signatures.

    Parameters
    ----------
    y_true : list of str, or list of lists of str
        The reference of each segment, or a list of references for each segment.
    y_pred : list of str, or a mapping from names to such lists
        Each system's translation of each segment, not tokenized.
    tokenize : str, default "13a"
        The tokenizer of BLEU: one of sacreBLEU's, such as "intl", "zh", "char" or "none".

    Returns
    -------
    Report
        Its settings hold the `signature` of BLEU and the `chrf_signature`.

    Examples
    --------
    >>> translation_report(["we meet at six today"], ["we meet at six tonight"]).check("bleu > 66")
    []
    """
    models = models_of(as_models(y_pred), "y_pred")
    data = Data.of(options, models, text_columns(y_true, models))
    references, systems = texts_of(data.source, list(columns_of(models)))
    refuse_unspaced(references, tokenize)
    splitter = tokenizer(tokenize)
    words = data.together(lambda _: word_ngrams(data.source, references, systems, splitter))
    characters = data.together(lambda _: character_ngrams(data.source, references, systems))
    scores = [
        Estimand(measure(bleu, tokenize=tokenize), words),
        Estimand(measure(chrf), characters),
    ]
    proposed = by_run(lambda run: run.summary.scalar("proposed"), words)
    expected = by_run(lambda run: run.summary.scalar("expected"), words)
    lengths = [counts("words", "hypothesis_length", proposed)]
    lengths += [counts("reference words", "reference_length", expected)]
    remarks = list(_empty_references(references))
    for model, texts in first_runs(data.together(lambda _: systems)).items():
        said = _system_findings(references.texts[0], texts, words[model][0].summary)
        remarks += [Remark(code, model, text) for code, text in said]
    of_bleu, of_chrf = _signatures(references, splitter)
    return Plan(
        data,
        f"Translations of {plural(data.source.observations, 'segment')}",
        scores[0],
        sections=[Section("Scores", [*scores, *lengths]), *by_group(data, scores)],
        # BLEU is 0 for any segment of under four words.
        by_row=scores[1],
        compared=scores,
        remarks=remarks,
        resolvers=[MetricResolver(NgramCounts, models, {"tokenize": tokenize})],
        settings={"tokenize": str(tokenize), "signature": of_bleu, "chrf_signature": of_chrf},
        method_notes=[
            "BLEU and chrF are pooled over segments, and run from 0 to 100.",
            f"The signature of BLEU is {of_bleu} and that of chrF is {of_chrf}.",
        ],
    )


def _signatures(references: References, splitter: Tokenizer) -> tuple[str, str]:
    """The settings of BLEU and of chrF, in the form that sacreBLEU gives them."""
    count = len(references.texts) if references.present.all() else "var"
    start, end = f"nrefs:{count}|case:mixed", f"version:{splitter.version}"
    return (
        f"{start}|eff:no|tok:{splitter.name}|smooth:exp|{end}",
        f"{start}|eff:yes|nc:6|nw:0|space:no|{end}",
    )


def _empty_references(references: References) -> Iterator[Remark]:
    blank = np.array([[not text.strip() for text in texts] for texts in references.texts])
    if empty := int((blank & references.present).any(axis=0).sum()):
        sentence = (
            f"a reference is empty for {plural(empty, 'segment')}. It counts as a reference of no "
            "words, as in sacreBLEU."
        )
        yield Remark("empty-references", None, sentence)


def _system_findings(
    references: list[str], texts: list[str], words: NgramCounts
) -> Iterator[tuple[str, str]]:
    pairs = list(zip(references, texts, strict=True))
    if empty := sum(bool(wanted.strip()) and not text.strip() for wanted, text in pairs):
        yield "empty-hypotheses", f"the translation is empty for {plural(empty, 'segment')}."
    length, wanted = words.scalar("proposed"), words.scalar("expected")
    if length and not words.sum("proposed").all():
        yield "no-four-words", "no translation has four words, so BLEU is 0. Read chrF instead."
    elif length < _SHORT * wanted:
        yield (
            "short-translations",
            f"the translations have only {percent(round(float(length / wanted), 2))} as many "
            "words as the references, and BLEU's brevity penalty lowers the score for that.",
        )
    if sum(text.rstrip().endswith(" .") for text in texts) > len(texts) / 4:
        yield (
            "tokenized-text",
            "many translations end in a space and a full stop, so they seem to be tokenized. "
            "Published BLEU scores are of plain text, so detokenize them first.",
        )
    if differ := sum(_is_composed(wanted) != _is_composed(text) for wanted, text in pairs):
        yield (
            "unicode-forms",
            f"in {plural(differ, 'segment')}, only one of the translation and the reference is in "
            "Unicode's NFC form, so letters that look the same may not match. Text is scored as "
            "it is, as in sacreBLEU.",
        )


def _is_composed(text: str) -> bool:
    return unicodedata.is_normalized("NFC", text)

"""The report on translations."""

import unicodedata
from collections.abc import Iterator
from typing import Unpack

import numpy as np

from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.normalization import Normalizer
from steelyard.inputs.translations import DEFAULT_TOKENIZER, References, Tokenizer, tokenizer
from steelyard.metrics.declaration import measure
from steelyard.metrics.sequences import as_utterances
from steelyard.metrics.translations import bleu, chrf
from steelyard.render.content import Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line, counted
from steelyard.reports.report import Report
from steelyard.reports.shared import Shared, by_argument, named_models, with_shared_keywords
from steelyard.reports.transcript_findings import lacks_spaces
from steelyard.summaries.ngrams import NgramCounts, character_ngrams, texts_of, word_ngrams
from steelyard.support.arrays import Column
from steelyard.support.display import percent, plural

# The tokenizers that find words only between spaces and punctuation.
_NEED_SPACES = "13a", "intl", "none"
# From here on, the brevity penalty takes a tenth of the score.
_SHORT = 0.9


@with_shared_keywords
def translation_report(
    y_true: Column, y_pred: Column, *, tokenize: str = DEFAULT_TOKENIZER, **shared: Unpack[Shared]
) -> Report:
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
    models = named_models(y_pred, "y_pred")
    columns = {"y_true": y_true, **by_argument(models)}
    for argument, values in columns.items():
        refuse_chunked(values, argument)
    columns = {argument: as_utterances(texts) for argument, texts in columns.items()}
    names = [name for name, _, _ in models]
    draft = Draft("bleu", names, columns, shared)
    references, systems = texts_of(draft.source, list(by_argument(models)))
    splitter = tokenizer(tokenize)
    words, characters = (
        dict(zip(names, samples, strict=True))
        for samples in (
            word_ngrams(draft.source, references, systems, splitter),
            character_ngrams(draft.source, references, systems),
        )
    )
    lines = [Line(measure(bleu, tokenize=tokenize), words), Line(measure(chrf), characters)]
    draft.estimate([], compared=lines)
    results = draft.results(lines)
    for label, name, key in (
        ("words", "hypothesis_length", "proposed"),
        ("reference words", "reference_length", "expected"),
    ):
        results += [(label, counted(m, name, s.summary.scalar(key))) for m, s in words.items()]
    of_bleu, of_chrf = _signatures(references, splitter)
    draft.settings |= {"tokenize": tokenize, "signature": of_bleu, "chrf_signature": of_chrf}
    draft.blocks.append(Section("Scores", results))
    draft.compare(lines, announce=True)
    groups.add_groups(draft, lines)
    draft.offer(NgramCounts, models, tokenize=tokenize)
    for code, sentence in _reference_findings(references, tokenize):
        draft.find(code, None, sentence)
    for (model, sample), texts in zip(words.items(), systems, strict=True):
        for code, sentence in _system_findings(references.texts[0], texts, sample.summary):
            draft.find(code, model, sentence)
    draft.conventions += [
        "BLEU and chrF are pooled over segments, and run from 0 to 100.",
        f"The signature of BLEU is {of_bleu} and that of chrF is {of_chrf}.",
    ]
    return draft.finish(f"Translations of {plural(draft.source.observations, 'segment')}")


def _signatures(references: References, splitter: Tokenizer) -> tuple[str, str]:
    """The settings of BLEU and of chrF, in the form that sacreBLEU gives them."""
    count = len(references.texts) if references.present.all() else "var"
    start, end = f"nrefs:{count}|case:mixed", f"version:{splitter.version}"
    return (
        f"{start}|eff:no|tok:{splitter.name}|smooth:exp|{end}",
        f"{start}|eff:yes|nc:6|nw:0|space:no|{end}",
    )


def _reference_findings(references: References, tokenize: str) -> Iterator[tuple[str, str]]:
    if tokenize in _NEED_SPACES and lacks_spaces(references.texts[0], Normalizer()):
        yield (
            "unspaced-script",
            "the references are in a script that has no spaces between words, so BLEU counts a "
            "whole phrase as one word. Pass --tokenize zh for Chinese, ja-mecab for Japanese, or "
            "char (tokenize= in Python). chrF is not affected.",
        )
    blank = np.array([[not text.strip() for text in own] for own in references.texts])
    if empty := int((blank & references.present).any(axis=0).sum()):
        yield (
            "empty-references",
            f"a reference is empty for {plural(empty, 'segment')}. It counts as a reference of no "
            "words, as in sacreBLEU.",
        )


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

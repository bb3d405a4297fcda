"""What a report on transcripts points out, and how it describes the normalisation.

`settings` are the keywords of `count_edits`.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from steelyard.alignment.edits import count_edits
from steelyard.analysis.models import Model, columns_of
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.normalization import Normalizer
from steelyard.metrics.sequences import as_utterances
from steelyard.support.arrays import Array, Column
from steelyard.support.display import percent, plural
from steelyard.support.errors import listing

# So many utterances are enough to see how the texts are written.
_SAMPLE = 2000
_NORMALIZED = {
    None: "Text was not normalised beyond Unicode NFC and white space.",
    "case": "Letter case was ignored.",
    "basic": "Letter case and punctuation were ignored.",
    "nfkc": "Text was put in Unicode's NFKC form, which makes wide and narrow characters equal.",
    "whisper": "Text was normalised with Whisper's rules for English.",
}
# A search is quick only for a pattern that starts with a fixed character.
_MARKS = {
    "<": re.compile(r"</?[^\s<>]{1,40}>"),
    "[": re.compile(r"\[[^\[\]\n]{1,40}\]"),
    "{": re.compile(r"\{[^\s{}/]{1,40}\}"),
    "(": re.compile(r"\([^\s()]{1,40}\)"),
}


def text_columns(y_true: Column, models: Sequence[Model]) -> dict[str, Column]:
    """The references and each run's texts, by argument, with an entry for each utterance."""
    columns = {"y_true": y_true, **columns_of(models)}
    for argument, values in columns.items():
        refuse_chunked(values, argument)
    return {argument: as_utterances(texts) for argument, texts in columns.items()}


def normalization_sentence(settings: Mapping[str, Any]) -> str:
    """How the texts were made alike, in full sentences."""
    normalizer = _normalizer(settings)
    name = normalizer.name
    sentences = [_NORMALIZED.get(name, f"Text was normalised by the {name}.")]
    if normalizer.language:
        sentences.append(f"Case followed the rules of the language {normalizer.language!r}.")
    if normalizer.ignore_spaces:
        sentences.append("Spaces were not counted.")
    return " ".join(sentences)


def model_findings(
    references: list[Any], hypotheses: list[Any], counts: Array, settings: Mapping[str, Any]
) -> Iterator[tuple[str, str]]:
    """Each finding's code and lower-case sentence. `counts` is what `count_edits` returns."""
    substituted, deleted, inserted, length = counts
    if silent := int(((deleted == length) & (length > 0)).sum()):
        yield (
            "empty-hypotheses",
            f"the hypothesis is empty for {plural(silent, 'utterance')}, which counts as "
            "deletions.",
        )
    if settings["unit"] == "token":
        return
    errors = int((substituted + deleted + inserted)[:_SAMPLE].sum())
    if errors and settings["normalize"] is None:
        basic: dict[str, Any] = {**settings, "normalize": "basic"}
        plain = count_edits(references[:_SAMPLE], hypotheses[:_SAMPLE], **basic)[:-1].sum()
        if plain < 0.9 * errors:
            yield (
                "style-errors",
                f"about {percent(round(1 - plain / errors, 2))} of the errors are only case or "
                "punctuation, which normalize 'basic' would ignore.",
            )
    if marks := _scored_marks([*references, *hypotheses], _normalizer(settings)):
        yield (
            "bracketed-marks",
            f"marks in brackets were scored as text, {plural(marks.total(), 'time')} in the "
            f"references and hypotheses: {listing([mark for mark, _ in marks.most_common()], 3)}. "
            "If they are not speech, remove them first.",
        )


def _normalizer(settings: Mapping[str, Any]) -> Normalizer:
    return Normalizer(
        settings["normalize"], settings.get("ignore_spaces", False), settings.get("language")
    )


def _scored_marks(texts: list[str], normalizer: Normalizer) -> Counter[str]:
    """Marks such as <unk> and [noise] that the normalisation does not remove."""
    text = "\n".join(texts)
    marks = Counter(
        mark for start, pattern in _MARKS.items() if start in text for mark in pattern.findall(text)
    )
    forms = zip(marks, normalizer(marks), strict=True)
    return Counter({mark: marks[mark] for mark, form in forms if form.strip()})

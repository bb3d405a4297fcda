"""The report on transcripts."""

from typing import Any, Literal, Unpack

import numpy as np

from steelyard.alignment.edits import align, commonest_substitutions
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.normalization import Normalize
from steelyard.inputs.text import as_transcripts
from steelyard.metrics.declaration import measure
from steelyard.metrics.sequences import RATES, as_utterances
from steelyard.render.content import Listing, Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line, counted
from steelyard.reports.report import Report
from steelyard.reports.shared import (
    Shared,
    by_argument,
    named_models,
    row_name,
    with_shared_keywords,
)
from steelyard.reports.transcript_findings import (
    model_findings,
    normalization_sentence,
    reference_findings,
)
from steelyard.summaries.edits import COUNTS, EDITS, EditCounts, EditRows, edits_of, plain_settings
from steelyard.support.arrays import Column
from steelyard.support.display import plural

_WORST = 5
_LONGEST_SHOWN = 200
_COSTS = {
    "unit": "Every edit costs 1 in the alignment.",
    "nist": "Alignments use NIST's costs: substitution 4, insertion 3, deletion 3.",
}


@with_shared_keywords
def sequence_report(
    y_true: Column,
    y_pred: Column,
    *,
    unit: Literal["word", "character", "token"] = "word",
    normalize: Normalize = None,
    costs: Literal["unit", "nist"] = "unit",
    ignore_spaces: bool = False,
    language: str | None = None,
    row_names: Column = None,
    **shared: Unpack[Shared],
) -> Report:
    """The error rate of transcripts, its S, D, I and N, and the worst utterances.

    `y_pred` is one system's transcripts or a mapping from names to transcripts. Intervals
    are by utterance; pass the speakers as `clusters` if they have several each. Utterances are
    named by `row_names`, or else by their position from 0.

    >>> sequence_report(["go left", "stop"], ["go lift", "stop"]).check("wer < 0.34")
    []
    """
    models = named_models(y_pred, "y_pred")
    columns = {"y_true": y_true, **by_argument(models)}
    for argument, values in columns.items():
        refuse_chunked(values, argument)
    columns = {argument: as_utterances(texts) for argument, texts in columns.items()}
    draft = Draft(
        "wer", [name for name, _, _ in models], {**columns, "row_names": row_names}, shared
    )
    settings: dict[str, Any] = {"unit": unit, "normalize": normalize, "costs": costs}
    settings |= {"ignore_spaces": ignore_spaces, "language": language}
    said = as_transcripts(columns["y_true"], "y_true", unit)
    heard = {
        name: as_transcripts(columns[argument], argument, unit) for name, argument, _ in models
    }
    samples = {name: edits_of(draft.source, argument, settings) for name, argument, _ in models}
    draft.settings |= plain_settings(settings)
    draft.keep_rows("edits", samples)
    draft.evidence["alignments"] = {}

    rate = Line(measure(RATES[unit]), samples)
    draft.estimate([], [rate], [rate])
    results = draft.results([rate])
    labels = [*(f"{name} ({name[0].upper()})" for name in EDITS), f"reference {unit}s (N)"]
    for label, name in zip(labels, (*EDITS, "reference_length"), strict=True):
        results += [(label, counted(m, name, getattr(s.summary, name))) for m, s in samples.items()]
    draft.blocks.append(Section("Errors", results, normalization_sentence(settings)))
    draft.compare([rate], announce=True)
    draft.compare_with_nothing(rate, "an empty transcript")
    groups.add_groups(draft, [rate])
    draft.offer(EditCounts, models, **settings)
    for code, sentence in reference_findings(said, settings):
        draft.find(code, None, sentence)
    for model, sample in draft.evidence["edits"].items():
        _add_cases(draft, model, sample, said, heard[model], row_names, settings)
        counts = np.array([sample.columns[name] for name in COUNTS])
        for code, sentence in model_findings(said, heard[model], counts, settings):
            draft.find(code, model, sentence)
    draft.conventions += [
        "Errors are pooled over utterances.",
        normalization_sentence(settings),
        _COSTS[costs],
    ]
    return draft.finish(f"Transcripts of {plural(draft.source.observations, 'utterance')}")


def _excerpt(transcript: Any) -> str:
    text = " ".join(transcript.split() if isinstance(transcript, str) else map(str, transcript))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _add_cases(
    draft: Draft,
    model: str,
    sample: EditRows,
    said: list[Any],
    heard: list[Any],
    row_names: Column,
    settings: dict[str, Any],
) -> None:
    errors, length = (
        np.sum([sample.columns[n] for n in EDITS], axis=0),
        sample.columns["reference_length"],
    )
    worst = [row for row in np.lexsort((length, -errors))[:_WORST].tolist() if errors[row]]
    if not worst:
        return
    names = [row_name(row_names, row) for row in worst]
    rows = [
        [name, int(errors[row]), int(length[row]), _excerpt(said[row]), _excerpt(heard[row])]
        for name, row in zip(names, worst, strict=True)
    ]
    columns, title = (
        ["utterance", "errors", "N", "reference", "hypothesis"],
        draft.of("Worst utterances", model),
    )
    draft.blocks.append(Listing("worst_utterances", title, model, columns, rows))
    draft.evidence["alignments"][model] = [
        (name, align(said[row], heard[row], **settings))
        for name, row in zip(names, worst, strict=True)
    ]
    swaps = [[str(a), str(b), n] for a, b, n in commonest_substitutions(said, heard, **settings)]
    if swaps:
        title, columns = (
            draft.of("Commonest substitutions", model),
            ["reference", "hypothesis", "times"],
        )
        draft.blocks.append(Listing("substitutions", title, model, columns, swaps))

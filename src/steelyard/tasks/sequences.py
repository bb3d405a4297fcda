"""The report on transcripts."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any, Literal

import numpy as np

from steelyard.alignment.edits import align, commonest_substitutions
from steelyard.analysis.data import Data, by_run, first_runs, row_name
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import models_of
from steelyard.analysis.plan import Case, Part, Piece, Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.content.rows import Listing
from steelyard.inputs.frames import as_models
from steelyard.inputs.normalization import Normalize
from steelyard.inputs.text import as_transcripts
from steelyard.metrics.registry import measure
from steelyard.metrics.sequences import RATES
from steelyard.summaries.edits import COUNTS, EDITS, EditCounts, edits_of, plain_settings
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.tasks.parts.transcript_findings import (
    model_findings,
    normalization_sentence,
    text_columns,
)

_WORST = 5
_LONGEST_SHOWN = 200
_COSTS = {
    "unit": "Every edit costs 1 in the alignment.",
    "nist": "Alignments use NIST's costs: substitution 4, insertion 3, deletion 3.",
}


@task("wer")
def sequence_report(
    y_true: Column,
    y_pred: Column,
    *,
    unit: Literal["word", "character", "token"] = "word",
    normalize: Normalize = None,
    costs: Literal["unit", "nist"] = "unit",
    ignore_spaces: bool = False,
    language: str | None = None,
    **options: Any,
) -> Plan:
    """The error rate of transcripts, its S, D, I and N, and the worst utterances.

    `y_pred` is one system's transcripts or a mapping from names to transcripts. Intervals
    are by utterance; pass the speakers as `clusters` if they have several each. Utterances are
    named by `row_names`, or else by their position from 0.

    >>> sequence_report(["go left", "stop"], ["go lift", "stop"]).check("wer < 0.34")
    []
    """
    models = models_of(as_models(y_pred), "y_pred")
    columns = text_columns(y_true, models)
    data = Data.of(options, models, columns)
    settings: dict[str, Any] = {"unit": unit, "normalize": normalize, "costs": costs}
    settings |= {"ignore_spaces": ignore_spaces, "language": language}
    said = as_transcripts(columns["y_true"], "y_true", unit)
    heard = data.each(lambda argument: as_transcripts(columns[argument], argument, unit))
    samples = data.each(lambda argument: edits_of(data.source, argument, settings))
    edits = {model: sample.kept_rows() for model, sample in first_runs(samples).items()}
    rate = Estimand(measure(RATES[unit]), samples)
    labels = [*(f"{name} ({name[0].upper()})" for name in EDITS), f"reference {unit}s (N)"]
    summaries = by_run(lambda run: run.summary, samples)
    totals = [
        counts(label, name, by_run(attrgetter(name), summaries))
        for label, name in zip(labels, (*EDITS, "reference_length"), strict=True)
    ]
    cases = [p for m in heard for p in _cases(data, m, edits[m], said, heard[m][0], settings)]
    return Plan(
        data,
        f"Transcripts of {plural(data.source.observations, 'utterance')}",
        rate,
        sections=[
            Section("Errors", [rate, *totals], normalization_sentence(settings)),
            *by_group(data, [rate]),
        ],
        against_baseline={rate: "an empty transcript"},
        resolvers=[MetricResolver(EditCounts, models, settings)],
        settings=plain_settings(settings),
        method_notes=[
            "Errors are pooled over utterances.",
            normalization_sentence(settings),
            _COSTS[costs],
        ],
        plot_data={"edits": edits},
    ).plus(*cases)


def _excerpt(transcript: Any) -> str:
    text = " ".join(transcript.split() if isinstance(transcript, str) else map(str, transcript))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _cases(
    data: Data, model: str, edits: Any, said: list[Any], heard: list[Any], settings: dict[str, Any]
) -> Iterator[Piece]:
    """One model's remarks, worst utterances and commonest substitutions."""
    each = np.array([edits.columns[name] for name in COUNTS])
    for code, sentence in model_findings(said, heard, each, settings):
        yield Remark(code, model, sentence)
    errors, length = each[:-1].sum(axis=0), each[-1]
    order = np.lexsort((length, -errors))[:_WORST].tolist()
    worst = [(row_name(data.options.row_names, row), row) for row in order if errors[row]]
    if not worst:
        return
    rows = [
        [name, int(errors[row]), int(length[row]), _excerpt(said[row]), _excerpt(heard[row])]
        for name, row in worst
    ]
    columns = ["utterance", "errors", "N", "reference", "hypothesis"]
    yield Case("Worst utterances", Listing("worst_utterances", model, columns, rows))
    if commonest := commonest_substitutions(said, heard, **settings):
        rows = [[str(reference), str(hypothesis), n] for reference, hypothesis, n in commonest]
        listing = Listing("substitutions", model, ["reference", "hypothesis", "times"], rows)
        yield Case("Commonest substitutions", listing)
    aligned = [(name, align(said[row], heard[row], **settings)) for name, row in worst]
    yield Part(plot_data={"alignments": {model: aligned}})

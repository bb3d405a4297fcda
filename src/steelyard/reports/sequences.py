"""The report on transcripts."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from steelyard.alignment.edits import align, commonest_substitutions, count_edits
from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.inputs.text import as_transcripts
from steelyard.metrics.declaration import measure
from steelyard.metrics.sequences import character_error_rate, token_error_rate, word_error_rate
from steelyard.render.content import Listing, Section
from steelyard.reports.draft import Draft, Line, counted, named_models, row_name
from steelyard.reports.report import Report
from steelyard.summaries.edits import EDITS, EditSample
from steelyard.support.arrays import Column
from steelyard.support.display import percent, plural

_RATES = {"word": word_error_rate, "character": character_error_rate, "token": token_error_rate}
_WORST = 5
_LONGEST_SHOWN = 200
# So many utterances are enough to see whether spelling style makes many of the errors.
_STYLE_CHECK = 2000
_NORMALIZED = {
    None: "Text was not normalised beyond Unicode NFC and white space.",
    "case": "Letter case was ignored.",
    "basic": "Letter case and punctuation were ignored.",
}
_COSTS = {
    "unit": "Every edit costs 1 in the alignment.",
    "nist": "Alignments use NIST's costs: substitution 4, insertion 3, deletion 3.",
}


def sequence_report(
    y_true: Column,
    y_pred: Column,
    *,
    unit: Literal["word", "character", "token"] = "word",
    normalize: Literal["case", "basic"] | None = None,
    costs: Literal["unit", "nist"] = "unit",
    row_names: Column = None,
    groups: Column = None,
    clusters: Column = None,
    sample_weight: Column = None,
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    require: str | Iterable[str] = (),
) -> Report:
    """The error rate of transcripts, its S, D, I and N, and the worst utterances.

    `y_pred` is one system's transcripts or a mapping from names to transcripts. Intervals
    are by utterance; pass the speakers as `clusters` if they have several each. Utterances are
    named by `row_names`, or else by their position from 0.

    >>> sequence_report(["go left", "stop"], ["go lift", "stop"]).check("wer < 0.34")
    []
    """
    models = named_models(y_pred, "y_pred")
    given = {"y_true": y_true, **{argument: texts for _, argument, texts in models}}
    columns = {name: [texts] if isinstance(texts, str) else texts for name, texts in given.items()}
    columns |= {"sample_weight": sample_weight, "row_names": row_names}
    draft = Draft.start("wer", columns, groups, clusters, Settings(reps, seed, level), require)
    settings: dict[str, Any] = {"unit": unit, "normalize": normalize, "costs": costs}
    said = as_transcripts(y_true, "y_true", unit)
    heard = {name: as_transcripts(texts, argument, unit) for name, argument, texts in models}
    samples = {
        m: EditSample.read(said, texts, sample_weight, **settings) for m, texts in heard.items()
    }
    draft.models = list(samples)
    draft.settings |= settings
    draft.evidence |= {"edits": samples, "alignments": {}}

    rate = Line(measure(_RATES[unit]))
    results = draft.measured(samples, [rate])
    labels = [*(f"{name} ({name[0].upper()})" for name in EDITS), f"reference {unit}s (N)"]
    for label, name in zip(labels, (*EDITS, "reference_length"), strict=True):
        results += [(label, counted(m, name, getattr(s.summary, name))) for m, s in samples.items()]
    draft.blocks.append(Section("Errors", results, _NORMALIZED[normalize]))
    draft.compare(samples, [rate], announce=True)
    draft.compare_with_nothing(samples, rate, "an empty transcript")
    draft.add_groups(samples, [rate])
    for model, sample in samples.items():
        _add_cases(draft, model, sample, said, heard[model], row_names)
        _add_findings(draft, model, sample, said, heard[model])
    draft.conventions += [
        "Errors are pooled over utterances.",
        _NORMALIZED[normalize],
        _COSTS[costs],
    ]
    return draft.finish(
        f"Transcripts of {plural(len(said), 'utterance')}", next(iter(samples.values()))
    )


def _excerpt(transcript: Any) -> str:
    text = " ".join(transcript.split() if isinstance(transcript, str) else map(str, transcript))
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}…"


def _add_cases(
    draft: Draft,
    model: str,
    sample: EditSample,
    said: list[Any],
    heard: list[Any],
    row_names: Column,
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
        (name, align(said[row], heard[row], **sample.settings))
        for name, row in zip(names, worst, strict=True)
    ]
    swaps = [
        [str(a), str(b), n] for a, b, n in commonest_substitutions(said, heard, **sample.settings)
    ]
    if swaps:
        title, columns = (
            draft.of("Commonest substitutions", model),
            ["reference", "hypothesis", "times"],
        )
        draft.blocks.append(Listing("substitutions", title, model, columns, swaps))


def _add_findings(
    draft: Draft, model: str, sample: EditSample, said: list[Any], heard: list[Any]
) -> None:
    length, deleted = sample.columns["reference_length"], sample.columns["deletions"]
    if silent := np.count_nonzero((deleted == length) & (length > 0)):
        message = (
            f"the hypothesis is empty for {plural(silent, 'utterance')}, which counts as deletions."
        )
        draft.find("empty-hypotheses", model, message)
    errors = sum(int(sample.columns[name][:_STYLE_CHECK].sum()) for name in EDITS)
    if errors and sample.settings["normalize"] is None and sample.settings["unit"] != "token":
        settings = {**sample.settings, "normalize": "basic"}
        plain = count_edits(said[:_STYLE_CHECK], heard[:_STYLE_CHECK], **settings)[
            : len(EDITS)
        ].sum()
        if plain < 0.9 * errors:
            share = percent(round(1 - plain / errors, 2))
            message = (
                f"about {share} of the errors are only case or punctuation, which normalize "
                "'basic' would ignore."
            )
            draft.find("style-errors", model, message)

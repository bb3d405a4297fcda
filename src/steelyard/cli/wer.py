"""steelyard wer"""

from dataclasses import replace
from enum import StrEnum
from typing import Annotated, Any

import typer

from steelyard.cli.options import Shared, option, switch
from steelyard.data.tables.request import Kind, Wanted
from steelyard.support.errors import InputError

SPEAKER = "speaker"


class Unit(StrEnum):
    WORD = "word"
    CHARACTER = "character"


class Normalize(StrEnum):
    CASE = "case"
    BASIC = "basic"


class Costs(StrEnum):
    UNIT = "unit"
    NIST = "nist"


class Missing(StrEnum):
    ERROR = "error"
    EMPTY = "empty"


def wer(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE",
            help="The reference and then each hypothesis file; or a table, with --truth.",
        ),
    ],
    shared: Shared,
    truth: Annotated[str | None, option("--truth", "COL", "A table's references.")] = None,
    pred: Annotated[
        list[str] | None, option("--pred", "COL", "A table's hypotheses. Repeat to compare models.")
    ] = None,
    unit: Annotated[Unit, switch("--unit", "What to count.")] = Unit.WORD,
    normalize: Annotated[
        Normalize | None, switch("--normalize", "Ignore case, or (basic) case and punctuation.")
    ] = None,
    costs: Annotated[Costs, switch("--costs", "nist splits errors as sclite does.")] = Costs.UNIT,
    ids: Annotated[bool, switch("--ids", "Each line starts with an utterance id.")] = False,
    missing: Annotated[
        Missing, switch("--missing", "empty scores a missing transcript as one of no words.")
    ] = Missing.ERROR,
    utt2spk: Annotated[
        str | None, option("--utt2spk", "FILE", "Lines of `id speaker`. Speakers are clusters.")
    ] = None,
    speaker_pattern: Annotated[
        str | None, option("--speaker-pattern", "REGEX", "Find the speaker in the id: '^[^-]+'.")
    ] = None,
) -> None:
    """How many words or characters a transcript gets wrong.

    With --utt2spk or --speaker-pattern, `--group speaker` reports each speaker.

    \b
    Examples:
      steelyard wer reference.txt system_a.txt system_b.txt --normalize basic
      steelyard wer results.csv --truth sentence --pred transcript
    """
    from steelyard.cli.evaluation import Evaluation, one_column_each
    from steelyard.data.tables.files import expand
    from steelyard.data.transcripts.reading import (
        read_transcripts,
        speakers_from_file,
        speakers_from_pattern,
    )
    from steelyard.reports.sequences import sequence_report

    has_speakers = _check_speakers(shared, utt2spk, speaker_pattern)
    by_speaker = has_speakers and shared.group == SPEAKER
    if has_speakers:
        shared = replace(shared, cluster=None, group=None if by_speaker else shared.group)
    run = Evaluation(shared, [*files, utt2spk])
    names: Any
    if truth is None and not pred:
        _check_transcript_options(shared)
        first, *others = [path for pattern in files for path in expand([pattern])]
        if not others:
            raise InputError(
                "name a hypothesis file after the reference, or a table's --truth and --pred."
            )
        read = read_transcripts(
            first, others, ids=ids, missing=missing.value, encoding=shared.encoding
        )
        names, reference, hypotheses = read.ids, read.reference, read.hypotheses
    else:
        if truth is None or not pred:
            raise InputError("a table needs both --truth and --pred.")
        if (ids or has_speakers) and shared.id_column is None:
            raise InputError("name the table's column of utterance ids with --id.")
        said = Wanted(truth, Kind.REFERENCE, "--truth")
        models = one_column_each(pred, Kind.HYPOTHESIS, "--pred")
        found = run.read(files, [said], models, missing_is_empty=missing is Missing.EMPTY)
        names = found.row_names()
        reference = run.argument("y_true", found.shared[said]).to_list()
        hypotheses = {m: text.to_list() for m, text in run.by_model("y_pred", found).items()}
    keywords = {}
    if utt2spk is not None:
        keywords["clusters"] = speakers_from_file(utt2spk, names, shared.encoding)
    elif speaker_pattern is not None:
        keywords["clusters"] = speakers_from_pattern(speaker_pattern, names)
    if by_speaker:
        keywords["groups"] = keywords["clusters"]
    run.report(
        sequence_report,
        reference,
        hypotheses,
        unit=unit.value,
        normalize=normalize and normalize.value,
        costs=costs.value,
        row_names=names,
        **keywords,
    )


def _check_speakers(shared: Shared, utt2spk: str | None, pattern: str | None) -> bool:
    """Whether speakers are given, and in one way only."""
    if utt2spk is not None and pattern is not None:
        raise InputError("--utt2spk and --speaker-pattern both give the speakers. Pass one.")
    given = utt2spk is not None or pattern is not None
    if given and shared.cluster not in (None, SPEAKER):
        raise InputError("--cluster: the speakers are already the clusters. Leave it out.")
    return given


def _check_transcript_options(shared: Shared) -> None:
    for flag, value in (
        ("--group", shared.group),
        ("--cluster", shared.cluster),
        ("--weight", shared.weight),
        ("--id", shared.id_column),
        ("--model", shared.model_column),
        ("--sheet", shared.sheet),
        ("--drop-missing", shared.drop_missing),
    ):
        if value:
            raise InputError(
                f"{flag} is for a table, which takes --truth and --pred. Transcript files take "
                "--ids, --missing, and --utt2spk or --speaker-pattern with --group speaker."
            )

"""steelyard wer"""

from enum import StrEnum
from typing import Annotated

from steelyard.cli.options import CommandOptions, option, switch
from steelyard.cli.texts import (
    Clusters,
    Ids,
    MissingOption,
    MissingText,
    Pred,
    TextFiles,
    Texts,
    Truth,
)


class Unit(StrEnum):
    WORD = "word"
    CHARACTER = "character"


class Normalize(StrEnum):
    CASE = "case"
    BASIC = "basic"
    NFKC = "nfkc"
    WHISPER = "whisper"


class Costs(StrEnum):
    UNIT = "unit"
    NIST = "nist"


def wer(
    files: TextFiles,
    shared: CommandOptions,
    truth: Truth = None,
    pred: Pred = None,
    unit: Annotated[Unit, switch("--unit", "What to count.")] = Unit.WORD,
    normalize: Annotated[
        Normalize | None,
        switch(
            "--normalize",
            "Ignore case; case and punctuation (basic); the width of characters (nfkc); "
            "or what Whisper's rules for English ignore.",
        ),
    ] = None,
    language: Annotated[
        str | None, option("--language", "CODE", "Ignore case by this language's rules: tr.")
    ] = None,
    ignore_spaces: Annotated[
        bool, switch("--ignore-spaces", "Do not count spaces, with --unit character.")
    ] = False,
    costs: Annotated[Costs, switch("--costs", "nist splits errors as sclite does.")] = Costs.UNIT,
    ids: Ids = False,
    missing: MissingOption = MissingText.ERROR,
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
      steelyard wer reference.trn old=a/words.ctm new=b/words.ctm --costs nist
      steelyard wer results.csv --truth sentence --pred transcript
    """
    from steelyard.tasks.sequences import sequence_report

    speakers = Clusters("speaker", ("--utt2spk", "--speaker-pattern"), utt2spk, speaker_pattern)
    texts = Texts.read(files, shared, truth, pred, speakers, ids=ids, missing=missing)
    texts.run.report(
        sequence_report,
        texts.reference,
        texts.hypotheses,
        unit=unit.value,
        normalize=normalize and normalize.value,
        costs=costs.value,
        ignore_spaces=ignore_spaces,
        language=language,
        row_names=texts.names,
        **texts.keywords,
    )

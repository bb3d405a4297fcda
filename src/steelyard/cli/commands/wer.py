"""steelyard wer"""

from functools import partial
from typing import Annotated, Literal

from steelyard.cli.options import CommandOptions, option, switch
from steelyard.cli.texts import Clusters, TextFiles, TextOptions, report_on_texts


def wer(
    files: TextFiles,
    texts: TextOptions,
    shared: CommandOptions,
    unit: Annotated[Literal["word", "character"], switch("--unit", "What to count.")] = "word",
    normalize: Annotated[
        Literal["case", "basic", "nfkc", "whisper"] | None,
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
    costs: Annotated[
        Literal["unit", "nist"], switch("--costs", "nist splits errors as sclite does.")
    ] = "unit",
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
    make_report = partial(
        sequence_report,
        unit=unit,
        normalize=normalize,
        costs=costs,
        ignore_spaces=ignore_spaces,
        language=language,
    )
    report_on_texts(make_report, files, shared, texts, speakers)

"""steelyard wer"""

from functools import partial
from typing import Literal

from steelyard.cli.options import CommandOptions, choice, option, switch
from steelyard.cli.texts import Clusters, TextFiles, TextOptions, report_on_texts


def wer(
    files: TextFiles,
    texts: TextOptions,
    shared: CommandOptions,
    unit: Literal["word", "character"] = choice("--unit", "What to count.", default="word"),
    normalize: Literal["case", "basic", "nfkc", "whisper"] | None = choice(
        "--normalize",
        "Ignore case; case and punctuation (basic); the width of characters (nfkc); "
        "or what Whisper's rules for English ignore.",
    ),
    language: str | None = option(
        "--language", "CODE", "Ignore case by this language's rules: tr."
    ),
    ignore_spaces: bool = switch("--ignore-spaces", "Do not count spaces, with --unit character."),
    costs: Literal["unit", "nist"] = choice(
        "--costs", "nist splits errors as sclite does.", default="unit"
    ),
    utt2spk: str | None = option(
        "--utt2spk", "FILE", "Lines of `id speaker`. Speakers are clusters."
    ),
    speaker_pattern: str | None = option(
        "--speaker-pattern", "REGEX", "Find the speaker in the id: '^[^-]+'."
    ),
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

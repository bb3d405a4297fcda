"""A reference file paired with hypothesis files, by id or by line."""

from collections.abc import Sequence

from steelyard.data.tables.paths import file_arguments, model_names, refuse_same_file
from steelyard.data.transcripts.bundles import from_bundles
from steelyard.data.transcripts.fairseq import fairseq_bundle
from steelyard.data.transcripts.file import TranscriptFile
from steelyard.data.transcripts.forms import carry_ids, keyed_entries, nist_form, refuse_ids
from steelyard.data.transcripts.pairing import Transcripts, filled_in, joined
from steelyard.data.transcripts.subtitles import is_subtitles, subtitle_columns
from steelyard.data.transcripts.wmt import wmt_bundle
from steelyard.support.display import plural
from steelyard.support.errors import InputError


def read_transcripts(
    patterns: Sequence[str],
    ids: bool = False,
    missing: str = "error",
    encoding: str = "utf-8",
    more_references: Sequence[str] = (),
    verbatim: bool = False,
) -> Transcripts:
    """Pair the first file, the reference, with the others: by id if they have ids, else by line.

    `ids` says that lines start with an id; the other forms are recognised without it. With
    `missing="empty"`, an id that a hypothesis file lacks is a transcript of no words. `verbatim`
    text is not put in NFC, and the tags, marks and alternatives of NIST's formats stay in it.
    """
    arguments = [argument for pattern in patterns for argument in file_arguments([pattern])]
    for argument in arguments:
        if argument.files != (argument.path,):
            raise InputError(
                f"{argument.path}: this is a folder or several files, but the reference and each "
                "hypothesis must be one file."
            )
    refuse_same_file(arguments[1:])
    paths = *(argument.path for argument in arguments), *more_references
    files = [TranscriptFile(path, encoding, verbatim=verbatim) for path in paths]
    if not files[0].lines:
        raise files[0].error("the file is empty.")
    bundles = {
        file: bundle
        for index, file in enumerate(files)
        if (bundle := wmt_bundle(file, not 0 < index < len(arguments)) or fairseq_bundle(file))
    }
    if not arguments[1:] and not (bundles.get(files[0]) and bundles[files[0]].systems):
        raise InputError(
            "name a hypothesis file after the reference, or a table's --truth and --pred."
        )
    if bundles:
        return from_bundles(arguments, files, bundles, ids, missing)
    forms, is_uncut, utterances = list(map(nist_form, files)), False, None
    columns: Sequence[Sequence[str | None]]
    if any(map(is_subtitles, files)):
        refuse_ids([file for file in files if not is_subtitles(file)], ids, "subtitles")
        columns, is_uncut = subtitle_columns(files)
    elif ids or carry_ids(files):
        sides = list(zip(files, keyed_entries(files, forms, not verbatim), strict=True))
        utterances, columns = joined(sides, str.casefold if any(forms) else str, missing)
    else:
        columns = _paired_by_line(files)
    return Transcripts(
        utterances or [str(n) for n in range(1, len(columns[0]) + 1)],
        filled_in(columns[0]),
        dict(zip(model_names(arguments[1:]), columns[1:], strict=False)),
        columns[len(arguments) :],
        has_ids=utterances is not None,
        is_uncut=is_uncut,
    )


def _paired_by_line(files: list[TranscriptFile]) -> list[list[str]]:
    # Blank lines past the end of the shortest file pair with nothing.
    shortest = min(files, key=lambda file: len(file.lines))
    count = len(shortest.lines)
    for file in files:
        if not count or (file.filled and file.filled[-1][0] > count):
            longer = file if count else files[0]
            raise shortest.error(
                f"it has {plural(count, 'line')}, but {longer.path} has {len(longer.lines):,}. "
                "Files without ids pair line by line; write an empty transcript as a blank line."
            )
    return [file.lines[:count] for file in files]

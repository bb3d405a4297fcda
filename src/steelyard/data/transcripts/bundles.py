"""Files that hold references and hypotheses together, paired with each other or plain files."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from steelyard.data.tables.paths import Argument, model_names
from steelyard.data.transcripts.file import Entry, TranscriptBundle, TranscriptFile
from steelyard.data.transcripts.forms import refuse_ids
from steelyard.data.transcripts.leading_ids import leading_id_entries
from steelyard.data.transcripts.pairing import Side, Transcripts, filled_in, join_entries, joined
from steelyard.data.transcripts.subtitles import is_subtitles
from steelyard.support.display import plural


def from_bundles(
    arguments: Sequence[Argument],
    files: list[TranscriptFile],
    bundles: Mapping[TranscriptFile, TranscriptBundle],
    ids: bool,
    missing: str,
) -> Transcripts:
    """Every system in any file is a model. Plain files follow the order of the first bundle."""
    leader, order = next(iter(bundles.items()))
    for file in filter(is_subtitles, files):
        raise file.error(f"subtitles cannot be paired with {leader.path}.")
    if not ids:
        refuse_ids([file for file in files if file not in bundles], ids, leader.path)
    every = {file: bundles.get(file) or _in_order(file, ids, leader, order) for file in files}
    further = files[len(arguments) :]
    references = [_merged(file, every[file].references) for file in (files[0], *further)]
    scored = {entry.id for entry in references[0][0][1]}
    # A test set has segments, such as those of its test suites, that no one has translated.
    untranslated = set(every[files[0]].ids) - scored if every[files[0]].documents else set()
    models: dict[str, Side] = {}
    is_named_again = arguments[0].path in (argument.path for argument in arguments[1:])
    start = 0 if files[0] in bundles and bundles[files[0]].systems and not is_named_again else 1
    for file, name in zip(files[start:], model_names(arguments[start:]), strict=False):
        if not every[file].systems:
            raise file.error("it holds no system's output. Name the reference first.")
        for system, entries in every[file].systems.items():
            label = name if len(every[file].systems) == 1 else system
            label = f"{name}:{system}" if label in models else label
            models[label] = file, [entry for entry in entries if entry.id not in untranslated]
        if file in bundles and files[0] in bundles and bundles[file].references:
            _refuse_other_reference(references[0][0], _merged(file, bundles[file].references)[0])
    (reference, *alternatives), *others = references
    sides = [reference, *models.values(), *(sides[0] for sides in others)]
    utterances, (said, *heard) = joined(sides, str, missing)
    more = [*alternatives, *(side for sides in others for side in sides[1:])]
    documents = [order.documents.get(utterance, "") for utterance in utterances]
    return Transcripts(
        utterances,
        filled_in(said),
        dict(zip(models, heard, strict=False)),
        [*joined([reference, *more], str, "empty")[1][1:], *heard[len(models) :]],
        ids,
        documents if all(documents) else None,
    )


def _in_order(
    file: TranscriptFile, ids: bool, leader: TranscriptFile, order: TranscriptBundle
) -> TranscriptBundle:
    """A plain file, with a line for each segment or for each that has a reference."""
    if ids:
        entries = leading_id_entries(file)
        return TranscriptBundle([entries], {"": entries}, [], {})
    translated = {entry.id for entries in order.references for entry in entries}
    filled = file.filled[-1][0] if file.filled else 0
    choices = [name for name in order.ids if name in translated], order.ids
    fitting = [names for names in choices if names and filled <= len(names) <= len(file.lines)]
    # Blank lines at the end may make both fit, which matters unless they start alike.
    if fitting and fitting[0] == fitting[-1][: len(fitting[0])]:
        entries = [Entry(name, file.lines[n], n + 1) for n, name in enumerate(fitting[-1])]
        return TranscriptBundle([entries], {"": entries}, [], {})
    raise file.error(
        f"it has {plural(len(file.lines), 'line')}, but {leader.path} has "
        f"{plural(len(order.ids), 'segment')}. Give a line for each, in the same order."
    )


def _merged(file: TranscriptFile, references: Sequence[list[Entry]]) -> list[Side]:
    """Each segment's first reference, its second and so on, whoever translated it."""
    by_id: dict[str, list[Entry]] = {}
    for entries in references:
        join_entries([(file, entries)])
        for entry in entries:
            by_id.setdefault(entry.id, []).append(entry)
    if not by_id:
        raise file.error("it holds no references. Name the reference's file first.")
    return [(file, [entry for entry in rank if entry]) for rank in zip_longest(*by_id.values())]


def _refuse_other_reference(reference: Side, other: Side) -> None:
    texts = {entry.id: entry for entry in reference[1]}
    for entry in other[1]:
        if texts.get(entry.id, entry).text != entry.text:
            raise other[0].error(
                f"this reference differs from that in {reference[0].path}, line "
                f"{texts[entry.id].line}. If the test set is the same, name its plain file first.",
                entry.line,
            )

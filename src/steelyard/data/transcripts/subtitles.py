"""SRT and WebVTT subtitles, as the texts of their cues."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from steelyard.data.transcripts.file import TranscriptFile

_TIMES = re.compile(r'["\[\s]*(\d+:)?\d+:\d+([.,]\d+)?\W*--?>')
_NOT_A_CUE = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
# SRT borrows marks such as {\an8} from SubStation.
_POSITION = re.compile(r"\{\\[^{}]*\}")
_OPENING_LINES = 5


def is_subtitles(file: TranscriptFile) -> bool:
    opening = [line for _, line in file.filled[:_OPENING_LINES]]
    return bool(opening) and (opening[0].startswith("WEBVTT") or any(map(_TIMES.match, opening)))


def subtitle_columns(files: list[TranscriptFile]) -> tuple[list[list[str]], bool]:
    """Each file's texts, and whether it is one text since the files have different cues."""
    cues = {file: sorted(_cues(file), key=itemgetter(0)) for file in files if is_subtitles(file)}
    texts = [[text for _, text in cues[file]] if file in cues else file.lines for file in files]
    if not any(map(str.strip, texts[0])):
        raise files[0].error("the file holds no transcripts.")
    same_times = len({tuple(times for times, _ in listed) for listed in cues.values()}) == 1
    if same_times and len(cues) == len(files):
        return texts, False
    if not files[0].verbatim:
        return [[" ".join(lines)] for lines in texts], True
    # As one segment, a translation would be credited with words from anywhere in the film.
    if not same_times or len(set(map(len, texts))) > 1:
        raise next(iter(cues)).error(
            "translations pair cue by cue, so all subtitles need the same times, and a plain file "
            "needs a line for each cue. Split the text of all files at the same places."
        )
    return texts, False


def _cues(file: TranscriptFile) -> Iterator[tuple[tuple[str, str], str]]:
    """Each cue's start and end, and its text."""
    import webvtt
    from webvtt.errors import MalformedCaptionError

    numbered = enumerate(map(str.strip, file.lines), 1)
    # A block at a time, since the library passes over what it cannot read.
    for is_filled, block in groupby(numbered, key=lambda line: bool(line[1])):
        numbers, lines = zip(*block, strict=True)
        if not is_filled or (_NOT_A_CUE.match(lines[0]) and not any(map(_TIMES.match, lines))):
            continue
        # An SRT cue is a WebVTT cue but for the comma in its times.
        cue = [line.replace(",", ".") if _TIMES.match(line) else line for line in lines]
        try:
            (caption,) = webvtt.WebVTT.from_buffer(["WEBVTT", "", *cue]).captions
        except (MalformedCaptionError, ValueError):
            caption = None
        if caption is None or len(cue) != len(caption.lines) + 1 + bool(caption.identifier):
            raise file.error(
                "this is not one whole cue. A cue has a line such as 00:00:01,000 --> "
                "00:00:02,500, then its text, and then a blank line.",
                numbers[0],
            )
        text = html.unescape(_POSITION.sub("", caption.text))
        yield (caption.start, caption.end), " ".join(text.split())

"""NIST's timed formats: CTM has a word on each line, and STM a segment of a recording."""

import bisect
import itertools
import re
from collections import Counter, defaultdict
from typing import NamedTuple

from steelyard.data.transcripts.file import SAMPLE, Entry, TranscriptFile, most
from steelyard.data.transcripts.trn import uncommented
from steelyard.support.errors import quoted

_NUMBER = r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_CTM_LINE = re.compile(rf"\s*(\S+)\s+(\S+)\s+({_NUMBER}|\*)\s+({_NUMBER}|\*)\s+(\S+)(.*)")
# After a word may come its confidence, and then its type and its speaker.
_AFTER_A_WORD = re.compile(rf"(?:\s+(?:{_NUMBER}|NA|<NA>|nan)(?:\s+\S+){{0,2}})?\s*")
_STM_LINE = re.compile(rf"\s*(\S+)\s+(\S+)\s+(\S+)\s+({_NUMBER})\s+({_NUMBER})(?!\S)\s*(.*)")
_STM_LABELS = re.compile(r"^<[^\s<>]*>(?!\S)")
_CHANNEL = re.compile(r"[A-Za-z]|[A-Za-z_]*\d+|<?NA>?|mono|left|right")
_NOT_SCORED = "IGNORE_TIME_SEGMENT_IN_SCORING"
_ALTERNATIVE_MARKS = {"<ALT_BEGIN>": "{", "<ALT>": "/", "<ALT_END>": "}"}

# A recording's name and one of its channels, both case-folded.
_Channel = tuple[str, str]


class _Word(NamedTuple):
    """A word, or a whole group of alternatives. `names` are its recording and channel."""

    start: float
    end: float
    text: str
    line: int
    names: tuple[str, str]


class _Segment(NamedTuple):
    start: float
    end: float
    entry: Entry


def timed_form(file: TranscriptFile) -> str | None:
    """The file's form if it is "ctm" or "stm", by its name or else by its lines."""
    sample = [line for _, line in uncommented(file)[:SAMPLE]]
    for form in ("ctm", "stm"):
        if f".{form}" in file.suffixes[-1:]:
            return form
    for form, pattern, time, name in (("ctm", _CTM_LINE, 3, 5), ("stm", _STM_LINE, 4, 3)):
        lines = [match for match in map(pattern.fullmatch, sample) if match]
        # A transcript may be all numbers too, but it repeats no id.
        has_times = any("." in match[time] + match[time + 1] for match in lines) and (
            len({match[1] for match in lines}) < len(lines)
            or not all(re.fullmatch(_NUMBER, match[name]) for match in lines)
        )
        fits = (
            _CHANNEL.fullmatch(match[2]) and (form == "stm" or _AFTER_A_WORD.fullmatch(match[6]))
            for match in lines
        )
        if has_times and most(fits, len(sample)):
            return form
    return None


def timed_entries(
    files: list[TranscriptFile], forms: list[str | None]
) -> dict[TranscriptFile, list[Entry]]:
    """The utterances of those files that are CTM or STM. The first file is the reference."""
    reference = files[0]
    for file, form in zip(files[1:], forms[1:], strict=True):
        if form == "stm":
            raise file.error("this is an STM file, which can only be the reference. Name it first.")
        if forms[0] == "stm" and form != "ctm" and file.filled:
            raise file.error(
                f"{reference.path} is an STM file, so the hypotheses must be CTM files, whose "
                "words have times. Otherwise give the reference as `id<TAB>text`."
            )
    words = {file: _words(file) for file, form in zip(files, forms, strict=True) if form == "ctm"}
    if forms[0] == "stm":
        segments = _segments(reference)
        said = [segment.entry for channel in segments.values() for segment in channel]
        heard = {
            file: _by_segment(file, by_channel, segments) for file, by_channel in words.items()
        }
        return {reference: [entry for entry in said if _is_scored(entry)], **heard}
    channels = Counter(recording for recording, _ in set().union(*words.values()))
    return {
        file: [
            _whole_channel(spoken, channels[name] > 1) for (name, _), spoken in by_channel.items()
        ]
        for file, by_channel in words.items()
    }


def _words(file: TranscriptFile) -> dict[_Channel, list[_Word]]:
    """Each channel's words in time order."""
    channels: dict[_Channel, list[_Word]] = defaultdict(list)
    group: list[_Word] = []
    depth = 0
    for number, line in uncommented(file):
        match = _CTM_LINE.fullmatch(line)
        mark = match and _ALTERNATIVE_MARKS.get(match[5].upper())
        is_timed = match and "*" not in (match[3], match[4])
        if not match or not _AFTER_A_WORD.fullmatch(match[6]) or not (is_timed or mark or depth):
            problem = "a line of a CTM file has a recording, a channel, a start time, a duration "
            raise file.error(f"{problem}and one word, as in: u1 A 0.10 0.25 go", number)
        start, duration = (float(match[3]), float(match[4])) if is_timed else (0.0, -1.0)
        group.append(_Word(start, start + duration, mark or match[5], number, (match[1], match[2])))
        depth += (mark == "{") - (mark == "}")
        if depth < 0 or (mark == "/" and not depth):
            raise file.error(f"{match[5]} has no <ALT_BEGIN> before it.", number)
        if not depth:
            channels[match[1].casefold(), match[2].casefold()].append(_as_one(group))
            group = []
    if group:
        raise file.error("<ALT_BEGIN> has no <ALT_END> after it.", group[0].line)
    return {name: sorted(words, key=lambda word: word.start) for name, words in channels.items()}


def _as_one(group: list[_Word]) -> _Word:
    if len(group) == 1:
        return group[0]
    timed = [word for word in group if word.end >= word.start] or group
    start, end = min(word.start for word in timed), max(word.end for word in timed)
    return group[0]._replace(start=start, end=end, text=_text(group))


def _text(words: list[_Word]) -> str:
    return " ".join(word.text for word in words)


def _whole_channel(words: list[_Word], is_one_of_several: bool) -> Entry:
    recording, channel = words[0].names
    utterance = f"{recording}-{channel}" if is_one_of_several else recording
    return Entry(utterance, _text(words), words[0].line)


def _segments(file: TranscriptFile) -> dict[_Channel, list[_Segment]]:
    """Each channel's segments in time order. Their ids count each speaker's, as in sclite."""
    channels: dict[_Channel, list[_Segment]] = defaultdict(list)
    turns: Counter[str] = Counter()
    for number, line in uncommented(file):
        match = _STM_LINE.fullmatch(line)
        if not match or float(match[5]) < float(match[4]):
            problem = "a line of an STM file has a recording, a channel, a speaker, a start time, "
            raise file.error(f"{problem}an end time and words: talk A ann 0.0 2.5 go left", number)
        speaker = match[3].casefold()
        text = _STM_LABELS.sub("", match[6]).strip()
        entry = Entry(f"{speaker}-{turns[speaker]:03}", text, number)
        turns[speaker] += _is_scored(entry)
        segment = _Segment(float(match[4]), float(match[5]), entry)
        channels[match[1].casefold(), match[2].casefold()].append(segment)
    return {
        name: sorted(segments, key=lambda segment: segment.start)
        for name, segments in channels.items()
    }


def _is_scored(entry: Entry) -> bool:
    return _NOT_SCORED not in entry.text.upper()


def _by_segment(
    file: TranscriptFile,
    channels: dict[_Channel, list[_Word]],
    segments: dict[_Channel, list[_Segment]],
) -> list[Entry]:
    """A word belongs to the first segment that ends after its middle, or else to the last."""
    entries = []
    for name, words in channels.items():
        if name not in segments:
            recording, channel = map(quoted, words[0].names)
            problem = f"the reference has no recording {recording} with a channel {channel}."
            raise file.error(f"{problem} Correct the name or remove its lines.", words[0].line)
        ends = list(itertools.accumulate((segment.end for segment in segments[name]), max))
        heard: list[list[_Word]] = [[] for _ in ends]
        for word in words:
            middle = (word.start + word.end) / 2
            heard[bisect.bisect_right(ends, middle, hi=len(ends) - 1)].append(word)
        entries += [
            Entry(segment.entry.id, _text(within), (within or words)[0].line)
            for segment, within in zip(segments[name], heard, strict=True)
            if _is_scored(segment.entry)
        ]
    return entries

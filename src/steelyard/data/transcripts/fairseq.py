"""The output of fairseq-generate, whose lines such as T-7 and D-7 lie among those of its log."""

import re

from steelyard.data.transcripts.file import Entry, TranscriptBundle, TranscriptFile

_TARGET = re.compile(r"T-(\d{1,9})(?:\t(.*)|\s*)")
_SCORE = r"(?:[-+]?[\d.,]+(?:[eE][-+]?\d+)?|-?inf|nan)"
_HYPOTHESIS = re.compile(rf"([HD])-(\d{{1,9}})\t{_SCORE}(?:\t(.*)|\s*)")
_TAGGED = re.compile(r"[THD]-\d+(\s|$)")
_SUBWORD = re.compile("@@ |▁")
_FINISHED = re.compile(r"Generate \S+ with beam=|Translated [\d,]+ sentences")


def fairseq_bundle(file: TranscriptFile) -> TranscriptBundle | None:
    """The targets, and each one's best hypothesis: detokenized (D) if the file has such lines."""
    matches = (_HYPOTHESIS.fullmatch(line) for line in file.lines if line[:2] in ("H-", "D-"))
    if not any(match and match[3] for match in matches):
        return None
    targets: list[Entry] = []
    best: dict[str, dict[str, Entry]] = {"H": {}, "D": {}}
    # A spreadsheet pads each line to the same number of cells, and quotes some of them.
    is_padded = all("\t" in line for _, line in file.filled) and any(
        line.startswith(("S-", "T-")) and line.count("\t") > 1 for line in file.lines
    )
    for number, line in file.filled:
        if match := _TARGET.fullmatch(line):
            targets.append(Entry(match[1], _text(match[2], is_padded), number))
        elif match := _HYPOTHESIS.fullmatch(line):
            best[match[1]].setdefault(match[2], Entry(match[2], _text(match[3], is_padded), number))
        elif _TAGGED.match(line):
            raise file.error("this line is cut short, or has lost its tabs. Correct it.", number)
    hypotheses = list((best["D"] or best["H"]).values())
    subwords = [entry for entry in hypotheses if _SUBWORD.search(entry.text)]
    if 10 * len(subwords) > len(hypotheses):
        problem = "the text is split into subwords. Run fairseq-generate with --post-process."
        raise file.error(problem, subwords[0].line)
    ids = sorted({entry.id for entry in (*targets, *hypotheses)}, key=int)
    gap = next((n for n, written in enumerate(ids) if int(written) != n), None)
    # A finished run may have skipped sentences that were too long.
    if gap is not None and not any(map(_FINISHED.search, file.lines)):
        raise file.error(
            f"sentence {gap} is missing, and the log does not say that the run finished. "
            "Give the whole output of fairseq-generate."
        )
    targets.sort(key=lambda entry: int(entry.id))
    return TranscriptBundle([targets] if targets else [], {"": hypotheses}, ids, {})


def _text(cell: str | None, is_padded: bool) -> str:
    text = (cell or "").strip()
    if is_padded and len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1].replace('""', '"')
    return text

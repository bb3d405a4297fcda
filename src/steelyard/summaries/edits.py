"""Substitutions, deletions and insertions, summed over utterances."""

from collections.abc import Mapping
from typing import Any

from steelyard.alignment.edits import count_edits
from steelyard.inputs.normalization import Normalizer
from steelyard.inputs.scripts import UNSPACED, lacks_spaces
from steelyard.inputs.text import as_transcripts
from steelyard.sources.source import Source
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.support.arrays import Numbers
from steelyard.support.display import count
from steelyard.support.errors import InputError

EDITS = "substitutions", "deletions", "insertions"
COUNTS = *EDITS, "reference_length"
DEFAULTS = {"normalize": None, "costs": "unit", "ignore_spaces": False, "language": None}


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting, as data that can be compared, pickled and written as JSON."""
    return {**DEFAULTS, **settings, "normalize": Normalizer(settings.get("normalize")).name}


class EditCounts(Sums):
    """The edits that turn references into hypotheses. Make them with `edit_counts`."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle of release 0.1.0 lacks the later settings.
        self.__dict__.update(state, _settings=DEFAULTS | state["_settings"])

    def _count(self, name: str) -> Any:
        total = float(self.scalar(name))
        return int(total) if total.is_integer() else total

    @property
    def substitutions(self) -> Any:
        return self._count("substitutions")

    @property
    def deletions(self) -> Any:
        return self._count("deletions")

    @property
    def insertions(self) -> Any:
        return self._count("insertions")

    @property
    def reference_length(self) -> Any:
        return self._count("reference_length")

    @property
    def errors(self) -> Numbers:
        return sum(self.scalar(name) for name in EDITS)

    def __repr__(self) -> str:
        counts = ", ".join(f"{name}={count(self._count(name))}" for name in COUNTS)
        return f"EditCounts({counts})"


class EditRows(TermRows[EditCounts]):
    summary_type = EditCounts


Edits = Terms[EditRows, EditCounts]


def edits_of(source: Source, argument: str, settings: Mapping[str, Any]) -> Edits:
    """The settings are the keywords of `count_edits`."""
    chunk = source.in_one_chunk("aligning transcripts", argument)
    try:
        counts = count_edits(chunk["y_true"], chunk[argument], **settings)
    except InputError as error:
        named = argument if error.argument == "y_pred" else error.argument
        raise InputError(error.problem, named, error.row) from None
    if settings["unit"] == "word":
        _refuse_unspaced(as_transcripts(chunk["y_true"], "y_true"), settings)
    rows = EditRows(plain_settings(settings), **dict(zip(COUNTS, counts, strict=True)))
    return Terms(source, chunk.hold(rows), ())


def _refuse_unspaced(references: list[str], settings: Mapping[str, Any]) -> None:
    if lacks_spaces(references, Normalizer(settings["normalize"], False, settings["language"])):
        raise InputError(
            f"{UNSPACED}, so a whole phrase would count as one word. Score characters, with "
            "--unit character --ignore-spaces. In Python, use character_error_rate or the unit "
            "'character', or token_error_rate on lists of words."
        )

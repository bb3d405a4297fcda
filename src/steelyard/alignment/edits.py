"""References aligned with hypotheses: edit counts, steps and commonest substitutions."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from steelyard.alignment.choices import best_readings
from steelyard.alignment.codes import TokenCodes, encode
from steelyard.alignment.effort import Effort, interruptible, stop_flag
from steelyard.alignment.kinds import COSTS, DELETION, INSERTION, SUBSTITUTION
from steelyard.alignment.search import find_edits
from steelyard.alignment.steps import Alignment, Step
from steelyard.inputs.normalization import Normalize, Normalizer
from steelyard.inputs.text import as_transcript_pairs, rows_with_alternatives
from steelyard.support.arrays import Array, Column
from steelyard.support.errors import InputError, check_choice
from steelyard.support.parallel import in_threads
from steelyard.support.progress import tracked

__all__ = ["Alignment", "Step", "align", "commonest_substitutions", "count_edits"]

T = TypeVar("T")

# In characters, or in tokens for token lists. A batch fits the processor's cache.
_BATCH_SIZE = 250_000
_BATCHES_WORTH_COMPILING = 4
# A batch of shorter pairs ends soon enough after Ctrl-C.
_LONG_PAIR = 2000


def count_edits(
    reference: Column,
    hypothesis: Column,
    *,
    unit: str = "word",
    normalize: Normalize = None,
    costs: str = "unit",
    ignore_spaces: bool = False,
    language: str | None = None,
) -> NDArray[np.int64]:
    """Rows of substitutions, deletions, insertions and reference length; a column per utterance.

    >>> count_edits(["the cat sat on the mat", ""], ["the cat sit on mat", "um"]).T.tolist()
    [[1, 1, 0, 6], [0, 0, 1, 0]]
    """
    normalizer = Normalizer(normalize, ignore_spaces, language)
    return np.hstack(list(_aligned(reference, hypothesis, unit, normalizer, costs, _counts)))


def align(
    reference: Column,
    hypothesis: Column,
    *,
    normalize: Normalize = None,
    costs: str = "unit",
    unit: str = "word",
    ignore_spaces: bool = False,
    language: str | None = None,
) -> Alignment:
    """Line up a hypothesis with its reference: two strings, or two lists of tokens.

    Of equally cheap alignments, the one taken prefers at each step, reading from the end, a
    match or substitution, then an insertion, then a deletion.

    Parameters
    ----------
    reference, hypothesis : str or list of tokens
        What was said, and what the model wrote.
    normalize : {None, "case", "basic", "nfkc", "whisper"} or function
        What to ignore: case, case and punctuation, the width of characters, or what Whisper's
        rules for English ignore. A function takes a string and returns a string.
    costs : {"unit", "nist"}
        "nist" gives sclite's costs: substitution 4, insertion 3, deletion 3.
    unit : {"word", "character"}
        What strings are split into.
    ignore_spaces : bool
        Leave out the spaces when characters are aligned.
    language : str, optional
        A language code whose rules for case apply. With "tr", "I" matches "ı".

    Returns
    -------
    Alignment
        The steps and their counts. It prints the two texts with the errors marked.

    Examples
    --------
    >>> alignment = align("the cat sat on the mat", "the cat sit on mat")
    >>> alignment
    REF  the cat sat on the mat
    HYP  the cat sit on *** mat
                 S      D
    >>> alignment.errors, alignment.reference_length
    (2, 6)
    >>> alignment.steps[2]
    Step(kind='substitution', reference='sat', hypothesis='sit')
    """
    if isinstance(reference, str) != isinstance(hypothesis, str):
        raise InputError("align takes two strings or two token lists, not one of each.")
    if unit == "word" and not isinstance(reference, str):
        unit = "token"
    normalizer = Normalizer(normalize, ignore_spaces, language)
    try:
        (steps,) = _aligned([reference], [hypothesis], unit, normalizer, costs, _steps)
    except InputError as error:
        names: dict[str | None, str] = {"y_true": "reference", "y_pred": "hypothesis"}
        raise InputError(error.problem, names.get(error.argument, error.argument)) from None
    return Alignment(steps, unit)


def commonest_substitutions(
    reference: Column,
    hypothesis: Column,
    *,
    unit: str = "word",
    normalize: Normalize = None,
    costs: str = "unit",
    ignore_spaces: bool = False,
    language: str | None = None,
    most: int = 10,
) -> list[tuple[Hashable, Hashable, int]]:
    """Reference token, hypothesis token and count. Equal counts are in order of appearance."""
    normalizer = Normalizer(normalize, ignore_spaces, language)
    counts: Counter[tuple[Hashable, Hashable]] = Counter()
    for pairs in _aligned(reference, hypothesis, unit, normalizer, costs, _substituted):
        counts.update(pairs)
    return [(said, heard, count) for (said, heard), count in counts.most_common(most)]


def _aligned(
    reference: Column,
    hypothesis: Column,
    unit: str,
    normalizer: Normalizer,
    costs: str,
    read: Callable[[TokenCodes, Array], T],
) -> Iterator[T]:
    """What `read` makes of each batch of utterances, given their tokens and each token's edit."""
    if normalizer.ignore_spaces and unit != "character":
        problem = "spaces can be ignored only when characters are scored. Add unit='character'."
        raise InputError(problem, "ignore_spaces")
    check_choice(costs, tuple(COSTS), "costs")
    references, hypotheses = as_transcript_pairs(reference, hypothesis, unit)
    sizes = np.add(*(np.fromiter(map(len, side), np.int64) for side in (references, hypotheses)))
    batch_of_row = np.cumsum(sizes) // _BATCH_SIZE
    is_large = bool(batch_of_row[-1] >= _BATCHES_WORTH_COMPILING)
    cuts = [0, *(np.flatnonzero(np.diff(batch_of_row)) + 1).tolist(), len(references)]
    stop = stop_flag()

    def align_batch(rows: slice) -> T:
        said, heard = references[rows], hypotheses[rows]
        effort = Effort(stop, is_large=is_large)
        for row in sorted({*rows_with_alternatives(said), *rows_with_alternatives(heard)}):
            try:
                said[row], heard[row] = best_readings(
                    said[row], heard[row], unit, normalizer, costs, effort
                )
            except InputError as error:
                if error.argument:
                    raise
                raise InputError(error.problem, "y_pred", rows.start + row) from None
        coded = encode(said + heard, unit, normalizer, compiled=effort.is_large)
        return read(coded, find_edits(coded.codes, coded.bounds, costs, effort))

    batches = list(map(slice, cuts, cuts[1:]))
    results = in_threads(align_batch, batches)
    if sizes.max() > _LONG_PAIR:
        results = interruptible(results, stop)
    return tracked(results, "Aligning", len(batches))


def _counts(coded: TokenCodes, edits: Array) -> NDArray[np.int64]:
    pairs = len(coded.bounds) // 2
    substituted, deleted, inserted = (
        np.diff(np.searchsorted(np.flatnonzero(edits == kind), coded.bounds))
        for kind in (SUBSTITUTION, DELETION, INSERTION)
    )
    rows = substituted[:pairs], deleted[:pairs], inserted[pairs:], np.diff(coded.bounds)[:pairs]
    return np.array(rows, np.int64)


def _substituted(coded: TokenCodes, edits: Array) -> list[tuple[Hashable, Hashable]]:
    # Both sides hold as many substituted tokens, in the same order.
    tokens = list(map(cache(coded.token), coded.codes[edits == SUBSTITUTION].tolist()))
    return list(zip(tokens[: len(tokens) // 2], tokens[len(tokens) // 2 :], strict=True))


def _steps(coded: TokenCodes, edits: Array) -> tuple[Step, ...]:
    tokens, kinds = list(map(coded.token, coded.codes.tolist())), edits.tolist()
    reference_end = int(coded.bounds[1])
    i, j = 0, reference_end
    steps = []
    while i < reference_end or j < len(tokens):
        if i < reference_end and kinds[i] == DELETION:
            steps.append(Step("deletion", tokens[i], None))
            i += 1
        elif kinds[j] == INSERTION:
            steps.append(Step("insertion", None, tokens[j]))
            j += 1
        else:
            substituted = kinds[i] == SUBSTITUTION
            steps.append(Step("substitution" if substituted else "match", tokens[i], tokens[j]))
            i, j = i + 1, j + 1
    return tuple(steps)

"""Who met whom and who won, from the spellings that arenas use."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from steelyard.inputs.columns import first_row
from steelyard.inputs.labels import Coded, check_limit, positions
from steelyard.support.arrays import Ints
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_BENCHMARK_MODELS

# An outcome is twice what the first model scores.
B_WINS, TIE, A_WINS, _UNKNOWN = 0, 1, 2, -1
# Without case, spaces or punctuation.
_SPELLINGS = {
    **dict.fromkeys(("a", "modela", "left", "leftvote"), A_WINS),
    **dict.fromkeys(("b", "modelb", "right", "rightvote"), B_WINS),
    **dict.fromkeys(("tie", "tievote", "tiebothbad", "tiebothgood", "tieinconsistent"), TIE),
    **dict.fromkeys(
        ("draw", "equal", "both", "neither", "bothbad", "bothbadvote", "bothgood"), TIE
    ),
}


class Meetings(NamedTuple):
    """`a` and `b` are positions in `names`."""

    names: Sequence[str]
    a: Ints
    b: Ints
    outcome: Ints


def meetings(a: Coded, b: Coded, winner: Coded) -> Meetings:
    names = list(dict.fromkeys(map(str, (*a.values, *b.values))))
    for argument, side in (("a", a), ("b", b)):
        check_limit(len(side.values), MAX_BENCHMARK_MODELS, "models", argument)
        if "" in side.values:
            raise InputError("a model has no name.", argument, first_row(side.rows_of("")))
    check_limit(len(names), MAX_BENCHMARK_MODELS, "models", "b")
    if len(names) < 2:
        raise InputError(f"there is only one model, {names[0]!r}. A battle needs two.", "b")
    first, second = (
        positions(map(str, side.values), names).astype(np.int32)[side.codes] for side in (a, b)
    )
    return Meetings(names, first, second, _outcomes(names, first, second, winner))


def _outcomes(names: Sequence[str], a: Ints, b: Ints, winner: Coded) -> Ints:
    texts, number = [str(value) for value in winner.values], {n: k for k, n in enumerate(names)}
    spelled = (_SPELLINGS.get(re.sub(r"[\W_]", "", text.lower()), _UNKNOWN) for text in texts)
    outcome = np.fromiter(spelled, np.int8)[winner.codes]
    if not number.keys().isdisjoint(texts):
        named = np.array([number.get(text, -1) for text in texts])[winner.codes]
        by_name = np.select([named == a, named == b, outcome == TIE], [A_WINS, B_WINS, TIE], -1)
        # Models may be called A and B. A reading that suits every row is then the one meant.
        suits = [(reading != _UNKNOWN).all() for reading in (by_name, outcome)]
        differ = (by_name != outcome) & (by_name != _UNKNOWN) & (outcome != _UNKNOWN) & (a != b)
        if suits[0] == suits[1] and differ.any():
            row = first_row(differ)
            problem = f"{texts[winner.codes[row]]!r} may be a model's name or its side."
            raise InputError(f"{problem} Write model_a or model_b.", "winner", row)
        if not suits[1]:
            outcome = np.where(by_name == _UNKNOWN, outcome, by_name).astype(np.int8)
    if (unknown := outcome == _UNKNOWN).any():
        row = first_row(unknown)
        raise InputError(
            f"{texts[winner.codes[row]]!r} is no winner of {names[a[row]]!r} against "
            f"{names[b[row]]!r}. Write the model's name, a, b, model_a, model_b or tie.",
            "winner",
            row,
        )
    return outcome

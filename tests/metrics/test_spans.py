"""Span metrics against seqeval and against counts by hand."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from seqeval import metrics as seqeval
from seqeval.scheme import BILOU, IOB1, IOB2, IOBES

import steelyard as sy

PAIRS = (
    (sy.span_precision, seqeval.precision_score),
    (sy.span_recall, seqeval.recall_score),
    (sy.span_f1, seqeval.f1_score),
)
# The prefix of a span's only, first, inner and last token.
PREFIXES = {IOB1: "IIII", IOB2: "BBII", IOBES: "SBIE", BILOU: "UBIL"}
TYPES = ["PER", "creative-work", "LOC"]


def tagged(rng, scheme):
    """Well-formed tags, and a copy with a fifth of them drawn at random."""
    only, first, inner, last = PREFIXES[scheme]
    every = ["O", *(f"{p}-{kind}" for p in sorted({"B", *PREFIXES[scheme]}) for kind in TYPES)]
    truth = []
    for _ in range(40):
        tags = []
        for size in rng.integers(4, size=rng.integers(7)):
            kind = rng.choice(TYPES)
            prefixes = [only] if size == 1 else [first, *[inner] * (size - 2), last]
            if scheme is IOB1 and tags and tags[-1][2:] == kind:
                prefixes[0] = "B"
            tags += [f"{prefix}-{kind}" for prefix in prefixes] if size else ["O"]
        truth.append(tags)
    return truth, [[str(rng.choice(every)) if rng.random() < 0.2 else t for t in s] for s in truth]


@pytest.mark.parametrize("scheme", PREFIXES)
@pytest.mark.parametrize("seed", range(6))
def test_equals_seqeval(scheme, seed):
    sides = tagged(np.random.default_rng(seed), scheme)
    # Outside its strict mode seqeval knows only the letters of IOBES.
    letters = str.maketrans("LU", "ES")
    plain = [[[tag[0].translate(letters) + tag[1:] for tag in s] for s in side] for side in sides]
    for ours, theirs in PAIRS:
        assert ours(*sides) == pytest.approx(theirs(*plain))
        assert ours(*sides[::-1]) == pytest.approx(theirs(*plain[::-1]))
        assert ours(*sides, strict=True) == pytest.approx(
            theirs(*sides, mode="strict", scheme=scheme)
        )


def test_each_type_equals_seqeval():
    sides = tagged(np.random.default_rng(0), IOB2)
    report, theirs = sy.span_report(*sides), seqeval.classification_report(*sides, output_dict=True)
    for kind in TYPES:
        for name, key in (("precision", "precision"), ("recall", "recall"), ("f1", "f1-score")):
            assert report[f"span_{name}[class={kind}]"].value == pytest.approx(theirs[kind][key])
        alone = sy.interval(sy.span_f1, *sides, labels=[kind])
        row = report[f"span_f1[class={kind}]"]
        assert (row.low, row.high) == pytest.approx((alone.low, alone.high))
        assert report[f"span_recall[class={kind}]"].n == theirs[kind]["support"]
    strict = seqeval.f1_score(*sides, mode="strict", scheme=IOB2)
    both = sy.span_report(*sides, metrics="span_f1[strict=true]")
    assert both["span_f1[strict=true]"].value == pytest.approx(strict)


def test_errors_are_split_and_add_up():
    truth = [[(0, 2, "A"), (3, 4, "A"), (5, 8, "B")], [(0, 1, "B"), (0, 4, "A")], []]
    guess = [[(0, 2, "A"), (3, 4, "B"), (5, 6, "B"), (7, 9, "A")], [(0, 4, "A")], [(0, 1, "B")]]
    report = sy.span_report(truth, guess)
    names = "true_spans", "right_spans", "wrong_type", "wrong_boundary", "missed", "spurious"
    assert [report[name].value for name in names] == [5, 2, 1, 1, 1, 1]
    # With two types, the plain name is still the pooled score alone.
    assert report["span_f1"].value == pytest.approx(4 / 11)
    assert sy.span_report(truth, guess, counts=[1, 3, 2])["missed"].value == 3


def test_forms_of_input():
    truth, guess = [["B-X", "I-X"], ["I-X", "O"]], [["B-X", "I-X"], ["O", "O"]]
    for form in (list, np.array, pd.Series, pl.Series):
        assert sy.span_recall(form(truth), form(guess)) == 0.5
    assert sy.span_recall(truth, [[(0, 2, "X")], []]) == 0.5
    assert sy.span_f1([["B", "I", "O"]], [["B", "B", "O"]]) == 0
    with pytest.warns(sy.UndefinedMetricWarning, match="no spans"):
        assert np.isnan(sy.span_f1([["O"]], [["O"]]))
    assert sy.span_report([["O"], []], [["O"], []])["true_spans"].value == 0


@pytest.mark.parametrize(
    ("guess", "message"),
    [
        (["O", "O"], "row 0: 'O' is not a list"),
        ([["O"], ["O"]], "row 1: it has 1 tags, and the truth has 2"),
        ([["O"], ["O", "PER"]], "row 1: 'PER' is not a tag"),
        ([[0], [1, 2]], "Replace the ids"),
        ([["O"], ["O", None]], "row 1: the value is missing"),
        ([["O"], ["O", ["O"]]], r"row 1: \['O'\] is not a tag"),
        ([[], [(1, 1, "X")]], "row 1: .* start < end"),
        ([[], [(0, 1, "X"), (0, 1, "X")]], "listed twice"),
    ],
)
def test_bad_input_is_refused(guess, message):
    with pytest.raises(sy.InputError, match=message):
        sy.span_f1([["O"], ["B-X", "O"]], guess)


def test_classify_names_the_right_command_first():
    truth, guess = ["O"] * 30 + ["B-PER", "I-PER"], ["B-LOC"] * 32
    first = sy.classification_report(truth, guess, reps=20).findings[0]
    assert (first.code, first.severity) == ("tags-are-spans", "problem")
    assert "steelyard spans" in first.message
    for labels in (["O", "B", "A"], ["O", "B"], ["B-cell", "T-cell"]):
        findings = sy.classification_report(labels, labels, reps=20).findings
        assert "tags-are-spans" not in {finding.code for finding in findings}

"""Verdicts at thresholds from a validation set: whether a budget held, and who wins under it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from steelyard.metrics.declaration import named
from steelyard.metrics.thresholds import rows_needed
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line
from steelyard.results import Result, Undefined
from steelyard.summaries.scores import Scores
from steelyard.support.display import count, percent_beside


def verdicts(
    name: str, budget: float, fpr: Result, level: float, confidence: float | None
) -> Iterator[tuple[str, str]]:
    """The code and sentence of each finding on the budget called `name`."""
    if fpr.low is None or fpr.high is None or isinstance(fpr.low, Undefined):
        yield "budget-unclear", f"too few negatives to tell if {name} held."
        return
    value, low, high = (percent_beside(rate, budget) for rate in (fpr.value, fpr.low, fpr.high))
    actual = f"the false positive rate is {value} ({low} to {high})"
    if fpr.low > budget:
        yield "budget-broken", f"{name} broke: {actual}."
        if confidence is not None:
            message = (
                f"even a guaranteed threshold broke {name}, so the validation and test sets differ."
            )
            yield "sets-differ", message
    elif fpr.high <= budget:
        yield "budget-held", f"{name} held: {actual}."
    else:
        least = rows_needed(budget, (1 + level) / 2) if budget else 0
        rows = fpr.observations or 0
        needed = f", and it takes {least:,} at least" if least > rows else ""
        yield (
            "budget-unclear",
            f"too few negatives to tell if {name} held: {actual} among {count(rows)}{needed}.",
        )


def equal_rate_line(
    flagged_rates: Sequence[float], budget: float, samples: Mapping[str, Scores]
) -> Line:
    """Recall with every model's threshold moved to one false positive rate, near those they have."""
    known = [rate for rate in flagged_rates if rate == rate]
    rate = max(budget, sum(known) / len(known)) if known else budget
    line = Line(named("recall_at_fpr", max_fpr=rate), samples)
    for sample in samples.values():
        line.measure.expect(sample)
    return line


def compare_fairly(draft: Draft, lines: Sequence[Line], equal_rate: Line) -> None:
    """Compare on recall and FPR. One bought with the other is no win, so a winner must also win
    at an equal false positive rate."""
    winners = {(c.a, c.b): c.winner for c in draft.tested(equal_rate)}
    for line in lines:
        for contrast in draft.tested(line):
            if contrast.winner not in (None, winners[contrast.a, contrast.b]):
                contrast = replace(contrast, winner=None)
                sentence = (
                    "Under a budget, a model wins on recall or FPR only if it also has the better "
                    "recall at an equal false positive rate."
                )
                draft.conventions += [sentence] * (sentence not in draft.conventions)
            draft.contrasts.append((line.long_label, contrast))

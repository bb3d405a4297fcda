"""The sentences that every task's report may need."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from steelyard.inference.readings import Reading
from steelyard.metrics.declaration import Measure
from steelyard.results import Contrast, Finding, Result, p_text, reason_of
from steelyard.summaries.sample import Sample
from steelyard.support.arrays import Label
from steelyard.support.display import number, percent, plural

# Past these points benchmarks/coverage.py finds intervals that cover too seldom.
FEW_ROWS = 10
FEW_CLUSTERS = 30
LONG_TAIL = 0.4
_MOST_UNUSABLE = 0.05
_MOST_VERDICTS = 6


def some(names: Sequence[object], most: int = 4, last: str = "and") -> str:
    """The names as a phrase (a, b and c), or the first few and how many more."""
    shown = [str(name) for name in names[: most if len(names) > most + 1 else None]]
    shown += [f"{len(names) - len(shown):,} more"] if len(shown) < len(names) else []
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def _evidence(contrast: Contrast, adjusted: bool = False) -> str:
    test, flip = contrast.comparison, contrast.comparison.difference < 0
    low, high = (-test.high, -test.low) if flip else (test.low, test.high)
    holm = " after Holm's adjustment" if adjusted else ""
    bounds = f"{number(low)} to {number(high)}, {p_text(contrast.p_adjusted)}{holm}"
    return f"{number(abs(test.difference))} ({bounds})"


def verdicts(label: str, contrasts: Sequence[Contrast]) -> Iterator[Finding]:
    """Who wins each pair or, among many models, each pair with the one that wins most."""
    adjusted = len(contrasts) > 1
    if len(contrasts) > _MOST_VERDICTS:
        wins = Counter(c.b if c.winner == "b" else c.a for c in contrasts if c.winner)
        leader = wins.most_common(1)[0][0] if wins else contrasts[0].a
        contrasts = [contrast for contrast in contrasts if leader in (contrast.a, contrast.b)]
    for contrast in contrasts:
        a, b = contrast.a, contrast.b
        if reason := reason_of(contrast.p_adjusted):
            yield Finding(
                "cannot-tell", None, f"{a} and {b} cannot be compared on {label}: {reason}."
            )
        elif contrast.winner is None:
            gap = _evidence(contrast, adjusted)
            message = f"The data cannot tell {a} from {b}: they differ in {label} by {gap}."
            yield Finding("cannot-tell", None, message)
        else:
            winner, loser = (a, b) if contrast.winner == "a" else (b, a)
            message = f"{winner} beats {loser} on {label} by {_evidence(contrast, adjusted)}."
            yield Finding("better-model", winner, message)


def against_nothing(label: str, contrast: Contrast, nothing: str) -> tuple[str, str] | None:
    if math.isnan(contrast.p_adjusted):
        return None
    gap = _evidence(contrast)
    if contrast.winner == "a":
        return "beats-baseline", f"the model beats {nothing} on {label} by {gap}."
    if contrast.winner == "b":
        return "worse-than-baseline", f"the model is worse than {nothing} on {label} by {gap}."
    message = f"the model does not clearly beat {nothing}: they differ in {label} by {gap}."
    return "no-better-than-baseline", message


def weak_groups(label: str, measure: Measure, groups: Sequence[Result], overall: Reading) -> str:
    """Name the groups, given worst first, whose interval is clear of the whole sample's."""
    whole, higher = overall.estimate, measure.metric.better == "higher"
    weak = [
        f"{group.group} ({number(group.value)})"
        for group in groups
        if group.low is not None
        and group.high is not None
        and (group.high < whole.low if higher else group.low > whole.high)
    ]
    # Among many groups, a few stand out by chance.
    if len(weak) <= (len(groups) - 20) * (1 - whole.level) / 2 or not weak:
        return ""
    which = "group" if len(weak) == 1 else "groups"
    return (
        f"against {number(whole.value)} overall, {label} is clearly worse in {which} {some(weak)}."
    )


def rare_classes(labels: Sample) -> list[Label]:
    matrix = labels.summary
    sizes = matrix._by_class.positives / labels.mean_weight
    return [
        label for label, size in zip(matrix._classes, sizes, strict=True) if 0 < size < FEW_ROWS
    ]


def is_thin_budget(max_fpr: float, scores: Sample) -> bool:
    """Whether so few false alarms fit that resamples understate how much the threshold varies."""
    return bool(max_fpr * scores.summary.negatives / scores.mean_weight < FEW_ROWS)


def cautions(
    readings: Sequence[tuple[str, str, Reading]], clusters: int | None
) -> Iterator[tuple[str, str | None, str]]:
    """Where the intervals themselves are less sure than they look."""
    few_clusters = clusters is not None and clusters < FEW_CLUSTERS
    if clusters is not None and few_clusters:
        message = f"with only {plural(clusters, 'cluster')}, intervals and p-values are rough."
        yield "few-clusters", None, message
    units = "rows" if clusters is None else "clusters"
    checks: list[tuple[str, Callable[[Reading], bool], str]] = [
        (
            "few-rows",
            lambda reading: reading.units < FEW_ROWS - 0.5 and not few_clusters,
            f"only a handful of {units}, under {FEW_ROWS}, stand behind {{}}.",
        ),
        (
            "long-tail",
            lambda reading: abs(reading.skew) > LONG_TAIL,
            f"a few {units} weigh so much in {{}} that the interval may be too narrow.",
        ),
        (
            "unusable-resamples",
            lambda r: r.estimate.reps_used < r.estimate.reps * (1 - _MOST_UNUSABLE),
            (
                f"over {percent(_MOST_UNUSABLE)} of the resamples gave no value for {{}} and were "
                "left out."
            ),
        ),
    ]
    for model in dict.fromkeys(model for model, _, _ in readings):
        own = [
            (label, r) for m, label, r in readings if m == model and math.isfinite(r.estimate.value)
        ]
        for code, applies, message in checks:
            if labels := list(dict.fromkeys(label for label, reading in own if applies(reading))):
                yield code, model, message.format(some(labels))

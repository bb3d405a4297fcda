"""Findings, and how much each kind matters."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

# A problem calls for action, a result answers the question that was asked, a caution limits the
# trust in a number, and a note says what was done.
Severity = Literal["problem", "result", "caution", "note"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

UNMET = "requirement-unmet"
# The whole report answers the wrong question.
SPAN_TAGS = "tags-are-spans"
VERDICTS = "better-model", "cannot-tell"
# The evidence on the finding's model, or on all if it names none, is not fit to pass a gate.
BLOCKING = "unfinished-run", "result-not-reproduced", "incomplete-results", "labels-not-random"

_LIMITS = "budget", "alert-limit", "recall-floor", "saving"
_CODES: dict[Severity, tuple[str, ...]] = {
    "problem": (
        *(UNMET, *BLOCKING, "different-tasks", "got-worse", "worse-than-baseline"),
        *(f"{limit}-broken" for limit in _LIMITS),
        *("sets-differ", "reversed-score", "one-class", "no-threshold", "nothing-fits"),
        *(
            "padding-scored",
            "filters-as-samples",
            "padded-log-probs",
            "sums-as-tokens",
            "unspaced-script",
        ),
        *("worse-in-group", "group-missed", "weak-group", "no-seen-groups"),
        *("no-rating", "position-bias"),
        *("worse-in-slice", "weak-slice"),
        *("class-never-predicted", "class-not-in-truth", "infinite-cross-entropy"),
        *("changed-over-time", "miscalibrated", "biased", SPAN_TAGS),
    ),
    "result": (
        *(*VERDICTS, "metrics-disagree", "no-better-than-baseline", "beats-baseline"),
        *(f"{limit}-{outcome}" for outcome in ("unclear", "held") for limit in _LIMITS),
        *("got-better", "changed", "no-change", "unseen-groups"),
        *("biased-judge", "judge-bias-differs"),
        *("mix-and-within", "no-weak-slice"),
    ),
    "caution": (
        "different-rivals",
        *("not-compared", "settings-differ", "different-tokenizers", "threshold-on-same-rows"),
        *("few-rows", "few-clusters", "few-negatives", "few-positives", "few-rows-dominate"),
        *("rare-classes", "long-tail", "unusable-resamples", "unsteady-metric", "one-run"),
        *(
            "tokens-not-clustered",
            "folds-assumed",
            "empty-references",
            "empty-hypotheses",
            "short-translations",
        ),
        *("no-four-words", "tokenized-text", "unicode-forms", "style-errors", "bracketed-marks"),
        *("few-periods", "persistent-series", "correlated-rows"),
        *("items-dropped", "items-scored-zero", "tasks-left-out", "tasks-not-averaged"),
        *("no-relevant-documents", "unjudged-results", "invalid-tags"),
        *("few-labels", "few-battles", "few-resamples"),
    ),
    "note": (
        "rows-dropped",
        "rows-filtered",
        "left-out",
        "unjudged-queries",
        "span-errors",
        "slices-sampled",
        "same-tokenizer",
        "first-scorer",
        *("labels-needed", "label-rates-differ", "self-battles"),
        "earlier-runs-unused",
    ),
}
SEVERITY_OF = {code: severity for severity, codes in _CODES.items() for code in codes}

_MOST_NAMES = 4


@dataclass(frozen=True)
class Finding:
    """One plain sentence about something that the reader might otherwise miss."""

    code: str
    model: str | None
    message: str
    # The whole list, where the message names only the first few.
    names: tuple[str, ...] = ()

    @property
    def severity(self) -> Severity:
        """One of "problem", "result", "caution" and "note"."""
        return SEVERITY_OF.get(self.code, "note")


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    """By severity, with failed gates at the very top. Otherwise the order stays."""
    return sorted(
        findings, key=lambda f: (f.code != UNMET, f.code != SPAN_TAGS, SEVERITIES.index(f.severity))
    )


def some(names: Sequence[object], most: int = _MOST_NAMES, last: str = "and") -> str:
    """The names as a phrase (a, b and c), or the first few and how many more."""
    shown = [str(name) for name in names[: most if len(names) > most + 1 else None]]
    shown += [f"{len(names) - len(shown):,} more"] if len(shown) < len(names) else []
    return f" {last} ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def if_cut_short(names: Sequence[object]) -> tuple[str, ...]:
    """`Finding.names` for a message that holds `some` of these."""
    return tuple(map(str, names)) if len(names) > _MOST_NAMES + 1 else ()

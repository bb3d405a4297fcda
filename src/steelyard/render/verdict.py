"""What a report comes to, in plain words. It reads findings and comparisons, and knows no task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from steelyard.content.content import Content
from steelyard.content.findings import BLOCKING, UNMET, VERDICTS, Finding, some
from steelyard.content.rows import ComparisonRow
from steelyard.results import Undefined, reason_of
from steelyard.support.display import number, percent, plural

Tone = Literal["good", "bad", "open"]

_MOST_NAMED = 4
# By the code of a finding, in order of importance. A problem that is not here is named by its code.
_SENTENCES: dict[str, tuple[Tone, str]] = {
    UNMET: ("bad", "{Models} did not meet the requirements."),
    "unfinished-run": ("bad", "The run of {models} did not finish."),
    "incomplete-results": ("bad", "The results of {models} are incomplete."),
    "result-not-reproduced": ("bad", "The logged result of {models} could not be reproduced."),
    "got-worse": ("bad", "{Models} did worse than in the stored report."),
    "worse-than-baseline": ("bad", "{Models} did worse than the baseline."),
    "budget-broken": ("bad", "{Models} broke {the} false-alarm budget."),
    "alert-limit-broken": ("bad", "{Models} broke a limit on alerts."),
    "recall-floor-broken": ("bad", "{Models} found fewer of the positives than required."),
    "saving-broken": ("bad", "{Models} cost more than flagging everything or nothing."),
    "changed-over-time": ("bad", "The results of {models} changed over time."),
    "worse-in-group": ("bad", "{Models} did worse than another model in a group."),
    "weak-group": ("bad", "{Models} did clearly worse in some groups than in the others."),
    "group-missed": ("bad", "{Models} found almost none of the positives in a group."),
    "miscalibrated": ("bad", "The predictions of {models} are not calibrated."),
    "biased": ("bad", "The predictions of {models} are biased."),
    "position-bias": ("bad", "The votes depend on which answer was shown first."),
    "worse-in-slice": ("bad", "{Models} did worse than another model in a slice of the rows."),
    "weak-slice": ("bad", "{Models} did badly in a slice of the rows."),
    "budget-unclear": ("open", "It is not clear if {models} kept within {the} false-alarm budget."),
    "alert-limit-unclear": ("open", "It is not clear if {models} kept within a limit on alerts."),
    "recall-floor-unclear": ("open", "It is not clear if {models} found enough of the positives."),
    "saving-unclear": ("open", "It is not clear if {models} lowered the cost."),
    "budget-held": ("good", "{Models} kept within {the} false-alarm budget."),
    "alert-limit-held": ("good", "{Models} kept within a limit on alerts."),
    "recall-floor-held": ("good", "{Models} found as many of the positives as required."),
    "saving-held": ("good", "{Models} cost less than flagging everything or nothing."),
    "got-better": ("good", "{Models} did better than in the stored report."),
    "no-better-than-baseline": ("open", "{Models} did not clearly beat the baseline."),
    "beats-baseline": ("good", "{Models} did better than the baseline."),
}


class Statement(NamedTuple):
    """One sentence of the verdict, and the findings that give its numbers."""

    tone: Tone
    sentence: str
    findings: Sequence[Finding] = ()


def verdict(content: Content) -> list[Statement]:
    """The worst news first: failed gates and other problems. Then who wins, or else a score."""
    judgements, winner = list(_judgements(content)), comparison(content)
    bad = [*(each for each in judgements if each.tone == "bad"), *_other_problems(content)]
    rest = [*winner, *(each for each in judgements if each.tone != "bad")]
    codes = {finding.code for finding in content.findings}
    if not codes.isdisjoint(BLOCKING):
        # Nothing is good news on such evidence.
        rest = [each._replace(tone="open") for each in rest]
    passed = [Statement("good", "Every gate passed.")] * bool(content.gates and UNMET not in codes)
    return [*bad, *passed, *rest, *([] if winner else _score(content))]


def _other_problems(content: Content) -> list[Statement]:
    problems = [f for f in content.findings if f.severity == "problem" and f.code not in _SENTENCES]
    if not problems:
        return []
    kinds = list(dict.fromkeys(finding.code.replace("-", " ") for finding in problems))
    needs = f"{plural(len(problems), 'problem')} need{'s' * (len(problems) == 1)} attention"
    return [Statement("bad", f"{needs}: {some(kinds)}.", problems)]


def adjustment_note(content: Content) -> str:
    """Which p-values are adjusted for the number of tests."""
    pairs = {(row.a, row.b) for row in content.results.comparisons}
    if len(pairs) > 1:
        return (
            f"In the comparisons, the p-values of each metric are adjusted for the {len(pairs):,} "
            "pairs of models by Holm's method. They are not adjusted for the number of metrics."
        )
    if pairs:
        return "The p-values of the comparison are not adjusted: each metric is tested once."
    return ""


def _named(models: Sequence[str]) -> str:
    return f"{len(models)} models" if len(models) > _MOST_NAMED else some(models)


def _judgements(content: Content) -> Iterator[Statement]:
    budgets = {key.at["max_fpr"] for key in content.results.definitions if "max_fpr" in key.at}
    for code, (tone, sentence) in _SENTENCES.items():
        if not (findings := [finding for finding in content.findings if finding.code == code]):
            continue
        models = list(dict.fromkeys(each.model for each in findings if each.model is not None))
        if models and len(content.models) > 1:
            inside = first = _named(models)
        else:
            inside = "the models" if len(content.models) > 1 else "the model"
            first = inside.capitalize()
        the = "a" if len(budgets) > 1 else "the"
        yield Statement(tone, sentence.format(models=inside, Models=first, the=the), findings)


def comparison(content: Content) -> list[Statement]:
    """Who wins on the first metric that the models are compared on."""
    between = [row for row in content.results.comparisons if row.b is not None]
    findings = [finding for finding in content.findings if finding.code in VERDICTS]
    if not between:
        return []
    rows = [row for row in between if row.key.estimand == between[0].key.estimand]
    tone, sentence = _ranking(content.results.label(rows[0].key), rows)
    if (best := content.results.best) and best.low is not None and best.high is not None:
        sentence += (
            f" Allowing for the luck of coming first, {best.model} scores {number(best.value)} "
            f"({number(best.low)} to {number(best.high)})."
        )
    return [Statement(tone, sentence, findings)]


def _ranking(label: str, contrasts: Sequence[ComparisonRow]) -> tuple[Tone, str]:
    models = list(dict.fromkeys(str(model) for c in contrasts for model in (c.a, c.b)))
    wins = [row.winner_and_loser for row in contrasts if row.winner]
    losers = {loser for _, loser in wins}
    unbeaten = [model for model in models if model not in losers]
    if all(reason_of(contrast.p_adjusted) for contrast in contrasts):
        return "open", f"The models cannot be compared on {label}."
    if not wins:
        return "open", f"The data cannot tell which model is better on {label}."
    if len(models) == 2:
        return "good", f"{wins[0][0]} is better than {wins[0][1]} on {label}."
    ((leader, beaten),) = Counter(winner for winner, _ in wins).most_common(1)
    if beaten == len(models) - 1:
        return "good", f"{leader} is the best of the {len(models)} models on {label}."
    rest = f": {_named(unbeaten)} lost to no other" if unbeaten else ""
    return "open", f"No model is clearly the best on {label}{rest}."


def _score(content: Content) -> list[Statement]:
    """A lone model's headline. Of models that are not compared, none is put forward."""
    estimates = (
        (label, result)
        for block in content.layout
        if block.by is None
        for label, result in content.labelled(block)
        if result.model is not None and result.method != "count"
    )
    if (first := next(estimates, None)) is None:
        return []
    label, result = first
    headline = content.headline and content.headline._replace(model=result.model)
    if headline and (leading := content.results.get(headline)):
        label, result = content.results.label(headline), leading
    if len(content.models) > 1:
        why = [finding for finding in content.findings if finding.code == "different-tokenizers"]
        return [Statement("open", f"The models are not compared on {label}.", why)]
    value = repr(result.value) if isinstance(result.value, Undefined) else number(result.value)
    if bounds := " to ".join(map(number, result.bounds)):
        value += f" ({percent(content.settings['level'])} interval {bounds})"
    return [Statement("open", f"The model's {label} is {value}.")]

"""What a report comes to, in plain words. It reads findings and comparisons, and knows no task."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from steelyard.render.content import Content, Section
from steelyard.results import Contrast, Finding, Undefined, reason_of
from steelyard.support.display import number, percent

Tone = Literal["good", "bad", "open"]

COMPARISON_CODES = "better-model", "cannot-tell"
_MOST_NAMED = 4
# By the code of a finding, in order of importance.
_SENTENCES: dict[str, tuple[Tone, str]] = {
    "requirement-unmet": ("bad", "{Models} did not meet the requirements."),
    "worse-than-baseline": ("bad", "{Models} did worse than the baseline."),
    "budget-broken": ("bad", "{Models} broke {the} false-alarm budget."),
    "alert-limit-broken": ("bad", "{Models} broke a limit on alerts."),
    "recall-floor-broken": ("bad", "{Models} found fewer of the positives than required."),
    "saving-broken": ("bad", "{Models} cost more than flagging everything or nothing."),
    "budget-unclear": ("open", "It is not clear if {models} kept within {the} false-alarm budget."),
    "alert-limit-unclear": ("open", "It is not clear if {models} kept within a limit on alerts."),
    "recall-floor-unclear": ("open", "It is not clear if {models} found enough of the positives."),
    "saving-unclear": ("open", "It is not clear if {models} lowered the cost."),
    "budget-held": ("good", "{Models} kept within {the} false-alarm budget."),
    "alert-limit-held": ("good", "{Models} kept within a limit on alerts."),
    "recall-floor-held": ("good", "{Models} found as many of the positives as required."),
    "saving-held": ("good", "{Models} cost less than flagging everything or nothing."),
    "no-better-than-baseline": ("open", "{Models} did not clearly beat the baseline."),
    "beats-baseline": ("good", "{Models} did better than the baseline."),
}


class Statement(NamedTuple):
    """One sentence of the verdict, and the findings that give its numbers."""

    tone: Tone
    sentence: str
    findings: Sequence[Finding] = ()


def verdict(content: Content) -> list[Statement]:
    """A failed requirement comes first, then who wins. Without a comparison, a score comes last."""
    judgements, winner = list(_judgements(content)), comparison(content)
    if not winner:
        return [*judgements, *_score(content)]
    place = sum(each.findings[0].code == "requirement-unmet" for each in judgements)
    return [*judgements[:place], *winner, *judgements[place:]]


def adjustment_note(content: Content) -> str:
    """Which p-values are adjusted for the number of tests."""
    pairs = {(contrast.a, contrast.b) for _, contrast in content.contrasts}
    if len(pairs) > 1:
        return (
            f"In the comparisons, the p-values of each metric are adjusted for the {len(pairs):,} "
            "pairs of models by Holm's method. They are not adjusted for the number of metrics."
        )
    if pairs:
        return "The p-values of the comparison are not adjusted: each metric is tested once."
    return ""


def _named(models: Sequence[str]) -> str:
    if len(models) > _MOST_NAMED:
        return f"{len(models)} models"
    return " and ".join(filter(None, [", ".join(models[:-1]), models[-1]]))


def _judgements(content: Content) -> Iterator[Statement]:
    budgets = {result.at["max_fpr"] for result in content.results if "max_fpr" in result.at}
    for code, (tone, sentence) in _SENTENCES.items():
        if not (findings := [finding for finding in content.findings if finding.code == code]):
            continue
        models = list(dict.fromkeys(found.model for found in findings if found.model is not None))
        if models and len(content.models) > 1:
            inside = first = _named(models)
        else:
            inside = "the models" if len(content.models) > 1 else "the model"
            first = inside.capitalize()
        the = "a" if len(budgets) > 1 else "the"
        yield Statement(tone, sentence.format(models=inside, Models=first, the=the), findings)


def comparison(content: Content) -> list[Statement]:
    """Who wins on the first metric that the models are compared on."""
    between = [pair for pair in content.contrasts if pair[1].b is not None]
    findings = [finding for finding in content.findings if finding.code in COMPARISON_CODES]
    if not between:
        return []
    label = between[0][0]
    contrasts = [contrast for other, contrast in between if other == label]
    return [Statement(*_ranking(label, contrasts), findings)]


def _ranking(label: str, contrasts: Sequence[Contrast]) -> tuple[Tone, str]:
    models = list(dict.fromkeys(str(model) for c in contrasts for model in (c.a, c.b)))
    wins = [(c.a, c.b) if c.winner == "a" else (c.b, c.a) for c in contrasts if c.winner]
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
    """A lone model's first estimate. Of models that are not compared, none is put forward."""
    estimates = (
        (label, result)
        for block in content.blocks
        if isinstance(block, Section) and block.by is None
        for label, result in block.results
        if result.model is not None and result.method != "count"
    )
    if (first := next(estimates, None)) is None:
        return []
    label, result = first
    if len(content.models) > 1:
        why = [finding for finding in content.findings if finding.code == "different-tokenizers"]
        return [Statement("open", f"The models are not compared on {label}.", why)]
    value = repr(result.value) if isinstance(result.value, Undefined) else number(result.value)
    if result.low is not None and result.high is not None and not reason_of(result.low):
        level = percent(content.settings["level"])
        value += f" ({level} interval {number(result.low)} to {number(result.high)})"
    return [Statement("open", f"The model's {label} is {value}.")]

"""Whether a number of a stored report has the same definition as today's."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from steelyard.content.content import Content
from steelyard.content.findings import BLOCKING, Finding, some
from steelyard.content.keys import THRESHOLD_FROM, Key
from steelyard.content.rows import COUNT, Result
from steelyard.data.tables.conditions import parse_conditions
from steelyard.metrics.lookup import declared
from steelyard.support.errors import InputError
from steelyard.support.lazy import cached_property

# A setting defines every number of a report, unless it is listed here. These change nothing:
_HARMLESS = {"version", "reps", "seed", "level", "clusters", "dropped_rows", "filtered_rows"}
_HARMLESS |= {"runs", "folds", "repeats", "ignored_rows", "period", "periods", "validation_rows"}
# These say which rows were measured, or how a threshold was found:
_OF_THE_SAMPLE = {"where", "weighted", "chosen_on", "confidence", "missing"}
# And these define only one metric or, with None, only what is pooled over all rows:
_OF_ONE_METRIC = {
    "tokenize": "bleu",
    "signature": "bleu",
    "chrf_signature": "chrf",
    "cost_fp": "expected_cost",
    "cost_fn": "expected_cost",
    # And whatever else `_follows_base_rate`.
    "base_rate": "expected_cost",
    "unit": "cross_entropy",
    "labels": "hamming_loss",
    # Each task can still be compared by itself.
    "tasks": None,
}
_WORDS = {
    "positive": "the positive class",
    "truth": "the truth column",
    "better": "the better direction",
    "base": "the base of the logarithms",
    "tokenize": "the tokenizer",
    "signature": "the signature of BLEU",
    "chrf_signature": "the signature of chrF",
    "cost_fp": "one of the prices",
    "cost_fn": "one of the prices",
    "tasks": "the set of tasks",
    "base_rate": "the base rate",
    "outputs": "the number of outputs",
    "labels": "the number of labels",
    "rated": "the set of rated models",
    "ignore_index": "the ignored label",
}
PER_TOKEN = "perplexity_from_log_probs", "cross_entropy"
# Every release records these only when they are given.
_UNLESS_GIVEN = {"ignore_index": None}
_ABOUT_THE_SAME = 0.1
_VERSION = re.compile(r"\|version:.*")


def _settings(content: Content) -> dict[str, Any]:
    """With each task's score as a setting of its own, since the tasks may differ."""
    settings: dict[str, Any] = {**_UNLESS_GIVEN, **content.settings}
    scores = settings.pop("scores", {}).items()
    return settings | {f"the score of {task or 'the task'}": score for task, score in scores}


def _differing(content: Content, stored: Content) -> dict[str, str]:
    """Then and now, of each setting that both reports record and that is not harmless."""
    now, then = (
        {name: _VERSION.sub("", _text(value)) for name, value in _settings(side).items()}
        for side in (content, stored)
    )
    shared = [name for name in now if name in then and name not in _HARMLESS]
    return {
        name: f"{then[name]} then, {now[name]} now" for name in shared if then[name] != now[name]
    }


def _text(value: Any) -> str:
    """The same for True, 1 and 1.0, as a label or a price may be spelled."""
    return f"{value:.15g}" if isinstance(value, int | float) else str(value)


def _filtered_by(content: Content) -> str:
    """Another value in these columns selects another sample, and another column a part of one."""
    conditions = parse_conditions(content.settings.get("where", ()))
    return ", ".join(sorted({condition.column.name for condition in conditions})) or "none"


def _follows_base_rate(key: Key) -> bool:
    """Whether it is measured at the base rate, or at a threshold that was chosen for it."""
    metric = declared(key.metric)
    is_measured = metric is not None and "base_rate" in metric.defaults.keys() - key.at.keys()
    return is_measured or "cost_fp" in key.at or key.at.get("max_alerts", 1) < 1


def _true_classes(content: Content) -> set[str]:
    """A class that was only predicted has no recall."""
    return {
        str(result.key.at["class"])
        for result in content.results.estimates
        if result.metric == "recall" and "class" in result.key.at and result.value >= 0
    }


def other_settings(content: Content, stored: Content) -> Iterator[Finding]:
    then, now = _settings(stored), _settings(content)
    if names := [f"{k} ({then[k]} then, {now[k]} now)" for k in _differing(content, stored)]:
        message = f"The stored report was made with other settings: {some(names)}."
        yield Finding("settings-differ", None, message)


class Comparability:
    """A report of an earlier release records less, and is compared on what it has."""

    def __init__(self, content: Content, stored: Content) -> None:
        self._content, self._stored = content, stored
        differing = _differing(content, stored).items()
        self._changed = {
            name: f"{_WORDS.get(name, name)} has changed ({values})"
            for name, values in differing
            if name not in _OF_THE_SAMPLE
        }
        self._filters = _filtered_by(stored), _filtered_by(content)
        # Zeros for missing results lower the stored numbers, and so flatter today's.
        unsound = *BLOCKING, "items-scored-zero"
        self._incomplete = {f.model for f in stored.findings if f.code in unsound}
        self._counts = [
            {(r.metric, r.model): r.value for r in side.results.estimates if r.method == COUNT}
            for side in (content, stored)
        ]

    def refuse_if_unlike(self) -> None:
        if whole := [why for name, why in self._changed.items() if name not in _OF_ONE_METRIC]:
            raise _refusal(whole)

    def reasons(self, pairs: Sequence[tuple[Result, Result]]) -> list[str | None]:
        """Why each pair cannot be compared, or None if it can."""
        self.refuse_if_unlike()
        reasons = [self._why_unlike(new, old) for new, old in pairs]
        if "tasks" in self._changed and all(reasons):
            raise _refusal([self._changed["tasks"]])
        return reasons

    def _why_unlike(self, new: Result, old: Result) -> str | None:
        if not self._incomplete.isdisjoint((None, old.model)):
            return "the stored results are incomplete, so no change can be judged"
        if len(set(self._filters)) > 1:
            change = "{} then, {} now".format(*self._filters)
            return f"--where filters by other columns ({change}), so no change can be judged"
        for name, why in self._changed.items():
            metric = _OF_ONE_METRIC[name]
            defines = (
                new.metric == metric and name not in new.key.at if metric else new.group is None
            )
            if defines or (name == "base_rate" and _follows_base_rate(new.key)):
                return f"{why}, so {self._content.results.label(new.key)} names no winner"
        now = self._content.results.definition(new.key)
        then = self._stored.results.definition(old.key)
        if now.better and then.better and (now.better, now.best) != (then.better, then.best):
            change = f"from {then.better} to {now.better}"
            return f"the better direction of {now.label} has changed {change}"
        if now.function and then.function and now.function != then.function:
            return f"{now.label} was {then.function} then, and is {now.function} now"
        if difference := self._other_sample(new):
            return f"{difference}, so {now.label} names no winner"
        if new.metric in PER_TOKEN and self._has_other_tokens(new.model, old.model):
            return "the tokenizer seems to have changed, so only bits per byte can name a winner"
        return None

    def _other_sample(self, new: Result) -> str | None:
        """What differs, where the number's meaning depends on what the sample holds."""
        key, rows = new.key, (self._stored.rows, self._content.rows)
        is_number_of_alerts = key.at.get("max_alerts", 0) >= 1 and THRESHOLD_FROM not in key.at
        if is_number_of_alerts and not math.isclose(*rows, rel_tol=_ABOUT_THE_SAME):
            return "as many alerts are another share of the rows ({:,} then, {:,} now)".format(
                *rows
            )
        if "over" in key.at:
            now, then = (groups.get(key.at["over"]) for groups in self._groups)
            return None if now == then else "the set of groups has changed"
        is_over_classes = key.at.get("average") == "macro" or key.metric == "balanced_accuracy"
        if is_over_classes and "labels" not in key.at and self._unshared_classes:
            return f"only one of the reports has rows of class {some(self._unshared_classes)}"
        if key.metric == "rating" and key.group is not None:
            now, then = (rated.get(str(key.group)) for rated in self._rated)
            return None if now == then else "a group has other rated models"
        return None

    @cached_property
    def _groups(self) -> list[dict[Any, set[Any]]]:
        """Now and then, the groups of each column."""
        return self._sets(lambda result: (result.key.breakdown, str(result.group)))

    @cached_property
    def _rated(self) -> list[dict[Any, set[Any]]]:
        """Now and then, the models that have a value in each group."""
        return self._sets(lambda result: (str(result.group), result.model))

    @cached_property
    def _unshared_classes(self) -> list[str]:
        """However rare a class is, it weighs as much as any other in a mean over classes."""
        now, then = _true_classes(self._content), _true_classes(self._stored)
        return sorted(now ^ then) if now and then else []

    def _sets(self, entry: Callable[[Result], tuple[Any, Any]]) -> list[dict[Any, set[Any]]]:
        sides: list[dict[Any, set[Any]]] = [{}, {}]
        for sets, side in zip(sides, (self._content, self._stored), strict=True):
            known = (result for result in side.results.estimates if not math.isnan(result.value))
            for name, member in map(entry, known):
                sets.setdefault(name, set()).add(member)
        return sides

    def _has_other_tokens(self, model: str | None, stored_model: str | None) -> bool:
        """Whether as much text has another number of tokens."""
        now, then = (
            counts.get(("tokens", whose), counts.get(("tokens", None), 0))
            for counts, whose in zip(self._counts, (model, stored_model), strict=True)
        )
        size, stored_size = (counts.get(("bytes", None)) for counts in self._counts)
        if not (size and stored_size):
            return self._content.rows == self._stored.rows and now != then
        # Other text has a few more or fewer tokens for each byte by chance.
        room = 0 if size == stored_size else _ABOUT_THE_SAME
        return not math.isclose(now / size, then / stored_size, rel_tol=room)


def _refusal(reasons: Sequence[str]) -> InputError:
    problem = f"{some(reasons)}, so the stored numbers mean something else."
    return InputError(f"{problem} Make both reports with the same settings.", "against")

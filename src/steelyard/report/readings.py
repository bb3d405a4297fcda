"""The numbers that a selector names: results, or their differences from something else."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from steelyard.content.content import Content
from steelyard.content.keys import THRESHOLD_FROM, UNNAMED, Key
from steelyard.content.rows import Change, ComparisonRow, Result
from steelyard.inference.independent import difference_from_bounds
from steelyard.report.comparability import PER_TOKEN
from steelyard.report.selectors import BASELINE, REST, STORED, NotInReport, Selector, place_of
from steelyard.results import Comparison, Undefined
from steelyard.support.errors import listing, suggestion
from steelyard.support.lazy import cached_property


class Reading(NamedTuple):
    """A result, and its difference if one was asked for."""

    result: Result
    row: ComparisonRow | None = None
    # False where the report holds the two values, and no test of their difference.
    is_tested: bool = True


class Reader:
    """Finds what selectors name among all that a report holds."""

    def __init__(self, content: Content) -> None:
        self._content, self._results = content, content.results
        self._level: float = content.settings["level"]

    def resolved(self, selector: Selector) -> Selector:
        return selector.resolved(self._results.metric_names, self._content.models)

    def read(self, selector: Selector) -> list[Reading]:
        """Of a resolved selector."""
        covered = selector.covered([*self._results.estimates, *self._only_in_changes(selector)])
        if selector.against is None:
            return [Reading(result) for result in covered]
        each = (self._difference(result, selector.against) for result in covered)
        if not (readings := [reading for reading in each if reading]):
            raise NotInReport(f"no {selector.name} is left to compare with {selector.against!r}.")
        return readings

    def where(self, result: Result, *, beside_label: bool = False) -> str:
        """Such as " for model new, group small". A label already tells most settings."""
        hidden = {"pooled", "seen", *self._alike, *["threshold"] * result.has_chosen_threshold}
        hidden.update(result.key.at.without("class", THRESHOLD_FROM) if beside_label else ())
        place = ", ".join(f"{k} {v}" for k, v in place_of(result).items() if k not in hidden)
        return f" for {place}" if place else ""

    @cached_property
    def _alike(self) -> list[str]:
        """What a sentence need not say, since it is the same for every result."""
        breakdowns = {result.key.breakdown for result in self._results.estimates} - {None}
        return ["group_by"] * (len(breakdowns) < 2) + ["model"] * (len(self._content.models) < 2)

    @cached_property
    def _changes(self) -> dict[Key, Change]:
        return {change.row.key.versus(None): change for change in self._results.changes or ()}

    def _only_in_changes(self, selector: Selector) -> Sequence[Result]:
        """Groups that have vanished since the stored report, and results at its thresholds."""
        of_stored = selector.against == STORED and STORED not in self._content.models
        return [
            Result(key, change.value, observations=change.vanished, tags=change.row.tags)
            for key, change in self._changes.items()
            if change.vanished is not None or (of_stored and THRESHOLD_FROM in key.at)
        ]

    def _difference(self, result: Result, against: str) -> Reading | None:
        """None where the result is itself the other side."""
        key, name, is_model = result.key, result.metric, against in self._content.models
        if result.model == against or (not is_model and str(key.group) == against):
            return None
        if key in self._changes and self._changes[key].vanished is not None:
            return Reading(result, self._changes[key].row)
        if is_model:
            return self._from_model(result, against)
        if against == BASELINE:
            return self._from_baseline(result)
        if against == STORED:
            if self._results.changes is None:
                problem = (
                    "it needs a stored report. Pass one as --against, or in Python as against=."
                )
                raise NotInReport(problem)
            if key not in self._changes:
                lacking = f"{name}{self.where(result)}"
                raise NotInReport(f"the stored report has no {lacking} to compare with.")
            return Reading(result, self._changes[key].row)
        if gap := self._results.gap(key.versus(None if against == REST else against)):
            return Reading(result, gap)
        if against == REST:
            lacking = f"{name}{self.where(result)}"
            raise NotInReport(f"this report holds no gap to the other rows in {lacking}.")
        raise NotInReport(self._why_no_gap(result, against))

    def _why_no_gap(self, result: Result, against: str) -> str:
        gaps = (gap for gap in self._results.gaps if gap.b is not None)
        if columns := dict.fromkeys(gap.key.breakdown for gap in gaps if str(gap.b) == against):
            which = "".join(f"group_by={name}, " for name in columns if name != UNNAMED)
            return (
                f"only the groups beside {against!r} have a gap to it. "
                f"Choose them with {which}group=*."
            )
        known = [*self._content.models, BASELINE, REST, STORED]
        advice = " For a gap between groups, add group=*." * (result.group is None)
        return (
            f"against takes the reference group or one of {listing(known)}, not {against!r}."
            f"{suggestion(against, known)}{advice}"
        )

    def _from_model(self, result: Result, other: str) -> Reading | None:
        key = result.key.versus(other)
        if row := self._results.comparison(key):
            return Reading(result, row)
        if row := self._results.comparison(key.reversed()):
            return Reading(result, _reversed(row))
        if result.model is None:
            return None
        codes = {finding.code for finding in self._content.findings}
        if result.metric in PER_TOKEN and "different-tokenizers" in codes:
            return self._untested(result, other, Undefined("the models' tokens differ"))
        second = self._results.get(result.key._replace(model=other))
        lacking = Undefined(f"{other} has no {result.metric}")
        return self._untested(result, other, lacking if second is None else second.value)

    def _from_baseline(self, result: Result) -> Reading:
        key = result.key
        if key.group is None and (row := self._results.comparison(key)):
            return Reading(result, row)
        if result.baseline is None and not math.isnan(result.value):
            raise NotInReport(f"{result.metric} has no baseline in this report.")
        baseline = result.baseline or 0
        # Elsewhere the baseline was measured on the same rows, so it varies with the value.
        is_fixed = not key.is_whole or result.has_chosen_threshold or key.metric == "roc_auc"
        if not (is_fixed or "max_fpr" in key.at) or result.low is None or result.high is None:
            return self._untested(result, None, baseline)
        ends = result.value, result.low, result.high
        test = difference_from_bounds(ends, (baseline,) * 3, self._level, self._level)
        return Reading(result, ComparisonRow(key, test, test.p_value))

    def _untested(self, result: Result, against: str | None, other: float) -> Reading:
        unknown = [value for value in (result.value, other) if math.isnan(value)]
        gap = unknown[0] if unknown else result.value - other
        why = gap if unknown else Undefined("the report holds no test of this difference")
        test = Comparison(gap, why, why, why, self._level, "none", standard_error=why)
        return Reading(result, ComparisonRow(result.key.versus(against), test, why), bool(unknown))


def _reversed(row: ComparisonRow) -> ComparisonRow:
    test = row.test
    gap, low, high = (
        end if math.isnan(end) else 0.0 - end for end in (test.difference, test.high, test.low)
    )
    return row._replace(
        key=row.key.reversed(),
        test=replace(test, difference=gap, low=low, high=high),
        winner=row.winner and ("b" if row.winner == "a" else "a"),
    )

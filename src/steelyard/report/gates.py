"""Gates such as `recall.low >= 0.6`. They are parsed, never run as code.

A gate passes only on complete, comparable evidence.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial

import numpy as np

from steelyard.content.content import Content
from steelyard.content.findings import BLOCKING, UNMET, Finding, worst_first
from steelyard.content.keys import At, Key
from steelyard.content.points import NOT_ALLOWED_FOR
from steelyard.content.rows import COUNT, Definition, GateRow, Result
from steelyard.inference.bounds import normal_quantile
from steelyard.inference.compare import holm
from steelyard.report.readings import Reader, Reading
from steelyard.report.selectors import STORED, Selector
from steelyard.results import AtMost, Comparison, Undefined, p_text
from steelyard.support.display import count, number
from steelyard.support.errors import InputError, listing, suggestion

BETTER, NOT_WORSE = "better", "not worse"
_OPERATORS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
}
_FIELDS = {"value": "", "low": "the lower bound of ", "high": "the upper bound of "}
_FORM = re.compile(
    r"\s*(?P<selector>[\w@/%+. -]+?\s*(?:\[.*\])?)(?:"
    r"\s+(?P<claim>better|not\s+worse)|"
    r"(?:\.(?P<field>[a-zA-Z]\w*))?\s*(?P<operator>>=|<=|==|>|<)\s*"
    r"(?P<limit>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?)(?P<percent>%?))\s*"
)
_ADVICE = (
    "write a requirement like 'recall.low >= 0.6', 'recall[group=*] >= 0.5' or "
    "'roc_auc[model=new, against=old] not worse'."
)
_FLATTERED = (
    "which is too close for a threshold that was chosen on these same rows. Choose it on others, "
    "with --validation (validation= in Python)"
)
_FEW_RESAMPLES = "but the resamples are too few to rule out a loss. Draw more with --reps (reps=)"
# By the keyword of a rule: the rates that it holds to its limit, the one that it makes the best of,
# and whether a lower threshold moves that the same way as the first.
_RULES = {
    "max_fpr": (("false_positive_rate", "specificity"), "recall", 1),
    "max_alerts": (("share_flagged",), "recall", 1),
    "min_recall": (("recall",), "specificity", -1),
}


@dataclass(frozen=True)
class Gate:
    text: str
    selector: Selector
    # BETTER, NOT_WORSE, or an operator between the field and the limit.
    claim: str
    field: str = "value"
    limit: Decimal = Decimal(0)
    is_percent: bool = False


@contextmanager
def refusing(text: str) -> Iterator[None]:
    """An error within this block is one of the gate with this text."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{text!r}: {error.problem}", "require") from None


def parse(require: str | Iterable[str]) -> list[Gate]:
    return [_parse(text) for text in ([require] if isinstance(require, str) else require or ())]


def _parse(text: str) -> Gate:
    with refusing(text):
        if not isinstance(text, str) or (form := _FORM.fullmatch(text)) is None:
            raise InputError(_ADVICE)
        selector = Selector.parse(form["selector"], _ADVICE)
        if form["claim"]:
            if selector.against is None:
                raise InputError("say than what, as in 'roc_auc[model=new, against=old] better'.")
            return Gate(text.strip(), selector, " ".join(form["claim"].split()))
        if (field := form["field"] or "value") not in _FIELDS:
            hint = suggestion(field, _FIELDS)
            raise InputError(f"{field!r} is not one of {listing(list(_FIELDS))}.{hint}")
    limit = Decimal(form["limit"])
    return Gate(text.strip(), selector, form["operator"], field, limit, bool(form["percent"]))


def judged(gates: Sequence[Gate], content: Content) -> list[GateRow]:
    """A row for each gate and each model or group that it covers."""
    reader, rows = Reader(content), list[GateRow]()
    for given in gates:
        with refusing(given.text):
            gate = replace(given, selector=reader.resolved(given.selector))
            readings = reader.read(gate.selector)
            judge = _tested if gate.claim in (BETTER, NOT_WORSE) else _compared
            for reading, row in zip(readings, judge(gate, readings, content), strict=True):
                where = reader.where(reading.result, beside_label=True)
                row = row._replace(message=row.message + where)
                if row.passed and _is_flattered(gate, reading, content):
                    row = row._replace(passed=False, message=f"{row.message}, {_FLATTERED}")
                rows.append(_on_sound_evidence(row, gate, content))
            rows += _of_models_without_it(gate, readings[0].result, content)
    return rows


def with_gates(content: Content, rows: Sequence[GateRow]) -> Content:
    """The content with these gates too, and a finding for each row that fails."""
    texts = {row.gate for row in rows}
    unmet = [Finding(UNMET, row.key.model, row.sentence) for row in rows if not row.passed]
    return replace(
        content,
        gates=[*rows, *(row for row in content.gates if row.gate not in texts)],
        findings=worst_first(dict.fromkeys([*unmet, *content.findings])),
    )


def without_stored(content: Content) -> Content:
    """The content without its gates against a stored report, as another takes that one's place."""
    stale = [row for row in content.gates if _parse(row.gate).selector.against == STORED]
    if STORED in content.models or not stale:
        return content
    told = {row.sentence for row in stale}
    findings = [finding for finding in content.findings if finding.message not in told]
    kept = [row for row in content.gates if row.sentence not in told]
    return replace(content, gates=kept, findings=findings)


def _of_models_without_it(gate: Gate, result: Result, content: Content) -> Iterator[GateRow]:
    """A gate on every model fails for one that lacks the metric, as it may lack probabilities."""
    is_of_every_model = gate.selector.keys.get("model", "*") == "*"
    if not is_of_every_model or result.model is None or result.method == COUNT:
        return
    having = {each.model for each in content.results.estimates if each.metric == result.metric}
    for model in content.models:
        if model not in having and model != gate.selector.against:
            key = Key(result.metric, result.key.at, model)
            why = f"{model} has no {content.results.label(key)}"
            yield GateRow(gate.text, key, Undefined(why), False, why)


def _is_flattered(gate: Gate, reading: Reading, content: Content) -> bool:
    """Whether a pass may be owed to the threshold that is cheapest on the rows that judge it.

    Bounds twice as far out hold for all thresholds at once: at level 0.95 that takes 2.7 standard
    errors (the Dvoretzky-Kiefer-Wolfowitz band), where one threshold takes 1.96.
    """
    result, row, _ = reading
    is_cheapest = "cost_fp" in result.key.at and NOT_ALLOWED_FOR in (result.caveat or "")
    if not is_cheapest or gate.selector.against in content.models:
        return False
    ends, middle = (row.test, row.test.difference) if row else (result, result.value)
    if ends.low is None or ends.high is None:
        return False
    wider = {"low": 2 * ends.low - middle, "high": 2 * ends.high - middle}
    if gate.claim == BETTER:
        return wider["low"] <= 0 <= wider["high"]
    limit = _limit(gate, content.results.definition(result.key))
    return gate.field in wider and not _OPERATORS[gate.claim](wider[gate.field], limit)


def _on_sound_evidence(row: GateRow, gate: Gate, content: Content) -> GateRow:
    involved = None, row.key.model, gate.selector.against
    # Zeros for missing results flatter a rival. They also widen their own model's interval, which
    # can hide a loss.
    helped_by_zeros = [gate.selector.against]
    if gate.claim == NOT_WORSE or gate.field == "high":
        helped_by_zeros += [row.key.model]
    for finding in content.findings if row.passed else ():
        flatters = finding.code == "items-scored-zero" and finding.model in helped_by_zeros
        if flatters or (finding.code in BLOCKING and finding.model in involved):
            why = f"{row.message}, but no gate passes on such evidence. {finding.message}"
            return row._replace(passed=False, message=why.removesuffix("."))
    return row


def _compared(gate: Gate, readings: Sequence[Reading], content: Content) -> Iterator[GateRow]:
    """A number of each reading against the gate's limit."""
    name, holds = gate.selector.name, _OPERATORS[gate.claim]
    for reading in readings:
        result, row, _ = reading
        limit = _limit(gate, content.results.definition(result.key))
        if row is not None:
            each = _in_each_run(reading, content)
            if gate.field != "value":
                each = [getattr(_test_of(gate, reading), gate.field)]
        elif gate.field == "value" or math.isnan(result.value):
            each = _in_each_run(reading, content)
        elif (bound := getattr(result, gate.field)) is None:
            raise InputError(f"{name} has no interval. Check its value.")
        else:
            each = [bound]
        run = next((k for k, value in enumerate(each) if not holds(value, limit)), 0)
        shown = partial(_beside_limit, result, holds, limit)
        if row is None:
            said = f"{_FIELDS[gate.field]}{content.results.label(result.key)} is {shown(each[run])}"
        else:
            test = replace(row.test, difference=each[run]) if len(each) > 1 else row.test
            said = _difference(gate, content.results.label(result.key), test, shown)
        if len(each) > 1:
            said += f" in run {run + 1}"
        yield GateRow(gate.text, result.key, each[run], holds(each[run], limit), said)


def _limit(gate: Gate, definition: Definition) -> float:
    if not gate.is_percent:
        return float(gate.limit)
    if definition.full_scale is None:
        problem = f"{gate.selector.name} has no scale on which a percent means something."
        raise InputError(f"{problem} Write the limit as a plain number.")
    return float(gate.limit.scaleb(-2) * Decimal(definition.full_scale))


def _in_each_run(reading: Reading, content: Content) -> list[float]:
    """An estimate is the mean over the training runs. A count must pass in every one of them."""
    result, row, _ = reading
    runs, is_count = content.settings.get("runs", {}).get(result.model, 1), result.method == COUNT
    if (is_count or result.metric == "threshold") and len(result.runs) < 2 <= runs:
        raise InputError(
            f"this report holds {result.metric} only for the first training run. Make it again."
        )
    if row is None:
        return [*result.runs] or [result.value]
    other = content.results.get(row.key.reversed().versus(None)) if is_count else None
    if other is None or not (result.runs or other.runs):
        return [row.test.difference]
    mean = np.mean(other.runs or other.value)
    return [float(value - mean) for value in result.runs or [result.value]]


def _test_of(gate: Gate, reading: Reading) -> Comparison:
    if reading.row is None or not reading.is_tested:
        raise InputError(
            f"this report holds no interval for the difference in {gate.selector.name} from "
            f"{gate.selector.against!r}. Check its value, or give the requirement when the report "
            "is made."
        )
    return reading.row.test


def _number(value: float) -> str:
    return repr(value) if math.isnan(value) else number(value)


def _beside_limit(
    result: Result, holds: Callable[[float, float], bool], limit: float, value: float
) -> str:
    """Four digits, or as many more as show on which side of the limit the value lies."""
    if result.metric == "threshold" or not math.isfinite(value):
        return str(value) if math.isfinite(value) else _number(value)
    texts = [count(value) if result.method == COUNT else number(value)]
    texts += [f"{value:.{digits}g}" for digits in range(5, 18)]
    return next(t for t in texts if holds(float(t.replace(",", "")), limit) == holds(value, limit))


def _difference(
    gate: Gate, label: str, test: Comparison, shown: Callable[[float], str], more: str = ""
) -> str:
    said = f"the difference in {label} from {gate.selector.against} is {shown(test.difference)}"
    if math.isnan(test.difference) or test.method == "none":
        return said
    if math.isnan(test.low):
        return f"{said}, and its interval is {test.low!r}{more}"
    return f"{said} ({shown(test.low)} to {shown(test.high)}{more})"


def _tested(gate: Gate, readings: Sequence[Reading], content: Content) -> Iterator[GateRow]:
    """Each difference by its p-value, which is adjusted for all that the gate covers."""
    tests = [_test_of(gate, reading) for reading in readings]
    adjusted = holm(np.array([test.p_value for test in tests], np.float64)).tolist()
    for (result, row, _), test, p_value in zip(readings, tests, adjusted, strict=True):
        assert row is not None
        definition = content.results.definition(result.key)
        if definition.better is None and not math.isnan(result.value):
            raise InputError(f"no direction of {result.metric} is better. Check it by a limit.")
        is_clear = p_value < 1 - test.level
        is_ahead = definition.prefers(result.value, result.value - test.difference)
        adjustment = f" adjusted for {len(tests):,} tests" if len(tests) > 1 else ""
        p_said = "" if math.isnan(p_value) else f", {p_text(p_value)}{adjustment}"
        said = _difference(gate, definition.label, test, _number, p_said)
        is_paired = gate.selector.against in content.models and gate.selector.against != STORED
        best, other = definition.best, result.value - test.difference
        # Across the best value, a clear difference does not show which side is nearer to it.
        is_across = best is not None and (result.value - best) * (other - best) < 0
        if gate.claim == NOT_WORSE:
            # The report judges nearness on the metric's own scale, such as that of a ratio.
            is_ahead &= not (is_across and is_paired and row.winner == "b")
            is_excused = is_paired and row.winner != "b" and _is_of_thresholds(row.key, content)
            # An infinite difference has no test, and still a direction.
            is_known = not math.isnan(p_value) or (math.isinf(test.difference) and is_ahead)
            passed = is_known and (is_ahead or is_excused or not is_clear)
            if passed and not (is_ahead or is_excused) and _is_at_floor(test, content):
                passed, said = False, f"{said}, {_FEW_RESAMPLES}"
        else:
            # A lead that a lucky threshold explains is no win.
            is_guarded = is_paired and (best is not None or result.has_chosen_threshold)
            passed = is_clear and (row.winner == "a" if is_guarded else is_ahead and not is_across)
            if is_clear and is_ahead and not passed:
                said += ", which names no winner"
        yield GateRow(gate.text, result.key, test.difference, passed, said, p_value)


def _is_of_thresholds(key: Key, content: Content) -> bool:
    """Whether two models may differ at a limit only by where their thresholds happened to fall.

    On the rows that chose them, both keep the limited rate within the limit. Thresholds from
    validation rows are unlucky if they trade one rate for the other, and by no more than that
    sample's noise, which is the noise of these rows scaled to its size.
    """
    if (rule := next((keyword for keyword in _RULES if keyword in key.at), None)) is None:
        return False
    limited, best, sign = _RULES[rule]
    if content.settings.get("chosen_on") == "same rows":
        # At a base rate, only the report's winner allows for the choice of a share of alerts.
        is_for_base_rate = key.at.get("max_alerts", 1) < 1 and content.settings.get("base_rate")
        return bool(is_for_base_rate) or key.metric in limited
    pair = sorted([str(key.model), key.against], key=content.models.index)
    at, rows = At({rule: key.at[rule]}), content.settings.get("validation_rows")
    held, gain = (content.results.comparison(Key(rate, at, *pair)) for rate in (limited[0], best))
    if held is None or gain is None or not rows:
        return False
    noise = held.test.standard_error * math.sqrt(1 + content.rows / rows)
    is_luck = abs(held.test.difference) <= noise * normal_quantile((1 - held.test.level) / 2)
    return bool(is_luck and sign * held.test.difference * gain.test.difference >= 0)


def _is_at_floor(test: Comparison, content: Content) -> bool:
    """Whether more resamples might give a far smaller p-value. JSON does not mark such a one."""
    is_lowest = test.method == "bootstrap" and test.p_value < 4 / (content.settings["reps"] + 1)
    return is_lowest or isinstance(test.p_value, AtMost)

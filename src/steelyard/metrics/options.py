"""Checks on the keywords of metrics. A keyword means the same wherever it appears."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

from steelyard.inputs.columns import check_between, check_whole
from steelyard.summaries.sample import Summary
from steelyard.support.arrays import Column
from steelyard.support.errors import InputError, check_choice


def _one_of(*choices: object) -> Callable[[Any, str], None]:
    return lambda value, name: check_choice(value, choices, name)


def _optional(check: Callable[[Any, str], None]) -> Callable[[Any, str], None]:
    return lambda value, name: None if value is None else check(value, name)


def _any_float(value: Any, name: str) -> None:
    if value == value:
        check_between(value, name, -math.inf, math.inf)


def _count_or_share(value: Any, name: str) -> None:
    check_between(value, name, high=1e300)
    if value > 1 and value % 1:
        problem = f"{value!r} is neither a whole number of rows nor a share below 1."
        raise InputError(f"{problem} Write 1.5% as 0.015.", name)


def _kappa_weights(value: Any, name: str) -> None:
    if not isinstance(value, str | None):
        raise InputError("pass 'linear' or 'quadratic'. Weights of rows are sample_weight.", name)
    check_choice(value, ("linear", "quadratic", None), name)


_CHECKS: dict[str, Callable[[Any, str], None]] = {
    "alpha": partial(check_between, ends=False),
    "average": _one_of("binary", "macro", "micro", "weighted", "samples", None),
    "base_rate": _optional(check_between),
    "beta": partial(check_between, high=math.inf, ends=False),
    "confidence": _optional(partial(check_between, ends=False)),
    "cost_fn": partial(check_between, high=1e300),
    "cost_fp": partial(check_between, high=1e300),
    "eps": _optional(partial(check_between, high=0.5, ends=False)),
    "if_undefined": _optional(_any_float),
    "k": partial(check_whole, low=1),
    "max_alerts": _count_or_share,
    "max_fpr": check_between,
    "min_precision": check_between,
    "min_recall": check_between,
    "multioutput": _one_of("sum", "uniform_average", "raw_values"),
    "n_bins": partial(check_whole, low=1, high=1000),
    "reduction": _one_of("mean", "sum"),
    "relevant_from": partial(check_between, high=math.inf, ends=False),
    "share": partial(check_between, ends=False),
    "strategy": _one_of("uniform", "quantile"),
    "strict": _one_of(False, True),
    "threshold": partial(check_between, low=-math.inf, high=math.inf),
    "weights": _kappa_weights,
}


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if name in _CHECKS:
            _CHECKS[name](value, name)


def refuse_summary(summary: object, options: Mapping[str, Any]) -> NoReturn:
    problem = "this metric needs each row's prediction, which a summary does not hold."
    raise InputError(f"{problem} Pass the two arrays.", "y_true")


def is_summary(y_true: Column, y_pred: Column, kind: type, **design: Column) -> bool:
    """Whether a summary of the right kind stands in for the two arrays."""
    if not isinstance(y_true, Summary):
        if y_pred is None:
            raise InputError(f"it is missing. Pass two arrays, or one {kind.__name__}.", "y_pred")
        return False
    if not isinstance(y_true, kind):
        problem = f"this reads {kind.__name__}, not {type(y_true).__name__}."
        raise InputError(f"{problem} Pass that summary or the two arrays.", "y_true")
    for name, verb in (("clusters", "cluster"), ("time", "put in order")):
        if design.get(name) is not None:
            raise InputError(f"a summary has no rows to {verb}. Pass the two arrays.", name)
    for name, value in {"y_pred": y_pred, **design}.items():
        if value is not None:
            raise InputError("a summary already holds it. Pass it when you summarise.", name)
    return True

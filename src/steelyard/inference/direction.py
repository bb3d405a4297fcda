"""Which way is better for a plain function."""

import inspect
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from steelyard.metrics.declaration import Measure
from steelyard.sources.source import Source
from steelyard.support.errors import InputError


def directed(
    function: Callable[..., Any],
    measure: Measure,
    source: Source,
    argument: str,
    options: Mapping[str, Any],
) -> Measure:
    """The function's measure, with lower as better if perfect predictions score lower.

    `argument` holds some model's predictions, and `options` say how to read them.
    """
    if source.in_memory and "y_true" not in source.chunk.columns:
        problem = "a plain function takes the truth and the predictions, and this task has no"
        raise InputError(f"{problem} truth. Use one of steelyard's metrics.", "metrics")
    if source.weighted and not _takes_weights(function):
        problem = f"the rows have weights, so {measure.metric.name} must take sample_weight."
        raise InputError(problem, "metrics")
    rows = measure.samples_in(source, [argument])[0].summary.columns
    if (higher := getattr(function, "greater_is_better", None)) is None:
        direction = _direction(function, rows["y_true"], rows["y_pred"], options)
    else:
        direction = {"better": "higher" if higher else "lower"}
    return measure.redeclared(**direction)


def _direction(
    function: Callable[..., Any], truth: Any, guess: Any, options: Mapping[str, Any]
) -> dict[str, Any]:
    """`better` and perhaps `best`, from the first worse predictions that the function notices."""

    def shuffled(values: Any) -> list[Any]:
        return [np.random.default_rng(0).permutation(values)]

    def extremes(values: Any) -> list[Any]:
        return [np.full_like(values, end) for end in np.unique(values)[[0, -1]]]

    # A bias does not notice shuffling, and a logarithm has no value at perfect probabilities.
    for is_perfect, worse in ((True, shuffled), (True, extremes), (False, shuffled)):
        # The function need not accept what it was never written for.
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            start = _perfect(truth, guess, options) if is_perfect else guess
            good, *bad = (float(function(truth, value)) for value in (start, *worse(start)))
            sides = {value > good for value in bad if abs(value - good) > 1e-9 * (1 + abs(good))}
            if len(sides) == 2:
                return {"better": "nearer", "best": round(good, 9) + 0.0}
            if sides:
                return {"better": "lower" if True in sides else "higher"}
    return {"better": "higher"}


def _takes_weights(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind_partial(sample_weight=None)
    except TypeError:
        return False
    except ValueError:
        pass  # A compiled function may have no signature.
    return True


def _perfect(truth: Any, guess: Any, options: Mapping[str, Any]) -> Any:
    """The truth in the form of the predictions."""
    if guess.ndim > truth.ndim:
        labels = np.unique(truth) if options.get("labels") is None else options["labels"]
        return 1.0 * (truth[:, None] == np.asarray(labels))
    is_scores = options.get("pos_label") is not None and guess.dtype.kind in "fiu"
    return 1.0 * (truth == options["pos_label"]) if is_scores else truth

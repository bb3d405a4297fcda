"""What a report says of training runs and folds."""

import math
from collections.abc import Iterator
from typing import Any

from steelyard.analysis.data import Data
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Case, Plan, Remark
from steelyard.content.rows import Listing
from steelyard.inference.compare import between

_MOST_PAIRS = 6


def _shares_of_runs(estimand: Estimand, evaluator: Evaluator) -> Iterator[list[Any]]:
    if (estimates := evaluator.estimates(estimand)).share_of_runs is None:
        return
    shares = dict(zip(estimand.models, estimates.share_of_runs[:, 0].tolist(), strict=True))
    if 0 < len(estimand.pairs) <= _MOST_PAIRS:
        pairs = (f"{key.model} − {key.against}" for key in estimand.pair_keys)
        shares |= zip(pairs, between(estimates, estimand.pairs).share_of_runs.tolist(), strict=True)
    for whose, share in shares.items():
        if not math.isnan(share):
            yield [estimand.long_label, whose, min(share, 1.0), max(1 - share, 0.0)]


def uncertainty_case(plan: Plan, evaluator: Evaluator) -> Iterator[Case]:
    """The share of the variance that is between runs, for each model and pair."""
    main = dict.fromkeys(filter(None, [plan.headline, *plan.asked_for]))
    if rows := [row for estimand in main for row in _shares_of_runs(estimand, evaluator)]:
        yield Case(
            "Where the uncertainty comes from",
            Listing("uncertainty", "", ["metric", "model", "training runs", "test rows"], rows),
            "Each is a share of the variance. More runs shrink the first, more rows the second.",
        )


def training_settings(data: Data) -> dict[str, Any]:
    runs, splits = {model.name: len(model.runs) for model in data.models}, data.source.splits
    settings: dict[str, Any] = {"runs": runs} if max(runs.values()) > 1 else {}
    if splits is not None:
        settings |= {"folds": splits.folds, "repeats": len(splits.names) // splits.folds}
    return settings


def assumed_folds(data: Data) -> Iterator[Remark]:
    if (splits := data.source.splits) is not None and splits.is_assumed:
        sentence = (
            f"the {splits.folds:,} folds were taken for one cross-validation, which tests each row "
            "once. If it was repeated, the intervals are too narrow: pass the rows' ids (--id, "
            "row_names=) or the repeats (--repeat, repeats=)."
        )
        yield Remark("folds-assumed", None, sentence)


def training_notes(data: Data) -> Iterator[str]:
    settings = training_settings(data)
    if runs := settings.get("runs"):
        each = ", ".join(f"{model}: {count}" for model, count in runs.items())
        count = each if len(set(runs.values())) > 1 else max(runs.values())
        yield (
            f"Each value is the mean over the training runs ({count}), and its interval covers "
            "runs and rows. Thresholds, counts, lists of cases and curves are those of the first "
            "run."
        )
    if "folds" in settings:
        yield (
            f"Each value is the mean over {settings['folds']} × {settings['repeats']} test folds, "
            "with Nadeau and Bengio's corrected t. Thresholds, counts, lists of cases and curves "
            "are those of all the stacked rows."
        )

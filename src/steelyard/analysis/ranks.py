"""Each model's place among the others, and the places that the data allows it."""

import math
from collections import Counter

from steelyard.analysis.estimand import Estimand
from steelyard.analysis.evaluator import Evaluator
from steelyard.content.rows import Rank, Result
from steelyard.inference.best import FEWEST_MODELS, best_of


def ranks_of(estimand: Estimand, evaluator: Evaluator) -> list[Rank]:
    """Best first. A model ranks below all that beat it, and above all that it beats.

    A range misses the true rank only if some pair has the wrong winner. Holm's adjustment bounds
    the chance of that, so the ranges hold together.
    """
    if len(estimand.models) < FEWEST_MODELS:
        return []
    results = evaluator.results(estimand)
    decided = [row.winner_and_loser for row in evaluator.comparisons(estimand) if row.winner]
    wins, losses = (Counter(pair[side] for pair in decided) for side in (0, 1))
    merit = estimand.measure.metric.merit(evaluator.estimates(estimand).spread.value[:, 0])
    known = [k for k, result in enumerate(results) if not math.isnan(result.value)]
    ranks: list[Rank] = []
    for place, index in enumerate(sorted(known, key=lambda k: -merit[k]), 1):
        result = results[index]
        # The same terms added in another order may differ by rounding.
        tied = ranks and math.isclose(result.value, ranks[-1].result.value, rel_tol=1e-12)
        span = 1 + losses[result.model], len(known) - wins[result.model]
        ranks.append(Rank(result, ranks[-1].rank if tied else place, *span))
    return ranks + [Rank(result) for result in results if math.isnan(result.value)]


def best_result(estimand: Estimand, evaluator: Evaluator) -> Result | None:
    """The top model's estimate, which allows for its having been chosen for being high."""
    if (best := best_of(evaluator.estimates(estimand))) is None:
        return None
    key = estimand.key_of(estimand.models[best.model])
    return Result(key, best.value, best.low, best.high, "hybrid")

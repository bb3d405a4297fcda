"""Each model's place among the others, and the places that the data allows it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from steelyard.results import Contrast, Result

FEWEST_RANKED = 3


@dataclass(frozen=True)
class Rank:
    """1 is the best, and equal values share a rank. A model without a value has none."""

    label: str
    result: Result
    rank: int | None = None
    low: int | None = None
    high: int | None = None

    @property
    def model(self) -> str:
        return str(self.result.model)

    @property
    def places(self) -> str:
        """The range as people read it: 2–5, or 2 if there is no doubt."""
        return "–".join(str(end) for end in dict.fromkeys((self.low, self.high)) if end)

    def record(self) -> dict[str, Any]:
        places = {"rank": self.rank, "low": self.low, "high": self.high}
        return {"model": self.model, "metric": self.result.metric, **places, "at": self.result.at}


def ranked(
    label: str, results: Sequence[Result], contrasts: Sequence[Contrast], merit: Callable[..., Any]
) -> list[Rank]:
    """Best first, by `merit`. A model ranks below all that beat it, and above all that it beats.

    A range misses the true rank only if some pair has the wrong winner. Holm's adjustment bounds
    the chance of that, so the ranges hold together.
    """
    if len(results) < FEWEST_RANKED:
        return []
    decided = [(c.a, c.b) if c.winner == "a" else (c.b, c.a) for c in contrasts if c.winner]
    wins, losses = (Counter(pair[side] for pair in decided) for side in (0, 1))
    known = [result for result in results if not math.isnan(result.value)]
    known.sort(key=lambda result: -merit(result.value))
    ranks: list[Rank] = []
    for place, own in enumerate(known, 1):
        # The same terms added in another order may differ by rounding.
        tied = ranks and math.isclose(own.value, ranks[-1].result.value, rel_tol=1e-12)
        span = 1 + losses[own.model], len(known) - wins[own.model]
        ranks.append(Rank(label, own, ranks[-1].rank if tied else place, *span))
    return ranks + [Rank(label, result) for result in results if math.isnan(result.value)]

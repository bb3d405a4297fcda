"""The difference between two independent estimates of which only the intervals are known."""

import math
from collections.abc import Sequence

from steelyard.inference.bounds import normal_quantile, normal_tail
from steelyard.results import Comparison, Undefined


def difference_from_bounds(
    first: Sequence[float], second: Sequence[float], level: float, second_level: float
) -> Comparison:
    """Each is a value and its bounds. The intervals are joined as Zou and Donner (2008) do."""
    (a, a_low, a_high), (b, b_low, b_high) = first, second
    ends = a, b, a_low, a_high, b_low, b_high
    unknown = [end for end in ends if isinstance(end, Undefined)]
    if not all(map(math.isfinite, ends)):
        why = unknown[0] if unknown else Undefined("a value or a bound is infinite")
        return no_difference(why, level, a - b)
    z, second_z = (float(normal_quantile((1 - each) / 2)) for each in (level, second_level))
    down = math.hypot(a - a_low, (b_high - b) * z / second_z)
    up = math.hypot(a_high - a, (b - b_low) * z / second_z)
    gap, margin = a - b, down if a > b else up
    p_value = 2 * float(normal_tail(z * abs(gap) / margin)) if margin else float(gap == 0)
    return Comparison(gap, gap - down, gap + up, p_value, level, "mover")


def no_difference(why: Undefined, level: float, gap: float = math.nan) -> Comparison:
    gap = why if math.isnan(gap) else gap
    return Comparison(gap, why, why, why, level, "mover", standard_error=why)

"""How much of a mean's change since a stored report came from the mix of its groups."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from steelyard.content.content import Content
from steelyard.content.findings import Finding
from steelyard.content.keys import UNNAMED, Key
from steelyard.content.rows import MixEffect, Result
from steelyard.support.arrays import Floats
from steelyard.support.display import number

CODE = "mix-and-within"


def mix_effects(pairs: Sequence[tuple[Result, Result]]) -> Iterator[MixEffect]:
    """Kitagawa's split of each result, now and stored, that is the mean of its groups' results.

    The groups' shares change at their mean values, and their values at their mean shares, so the
    two parts add up to the whole change.
    """
    wholes = {new.key: (new, old) for new, old in pairs if new.group is None}
    tables: dict[Key, list[tuple[Result, Result]]] = {}
    for new, old in pairs:
        if new.group is not None:
            tables.setdefault(new.key._replace(group=None), []).append((new, old))
    for key, groups in tables.items():
        if len(groups) < 2 or (whole := wholes.get(key._replace(breakdown=None))) is None:
            continue
        now, then = map(_shares_and_values, whole, zip(*groups, strict=True))
        if now is None or then is None:
            continue
        # A group that has no rows on one side, such as no positives, changes only the mix.
        values = [np.where(a[0] > 0, a[1], b[1]) for a, b in ((now, then), (then, now))]
        mix = (now[0] - then[0]) @ (values[0] + values[1]) / 2
        within = (now[0] + then[0]) @ (values[0] - values[1]) / 2
        yield MixEffect(key, whole[0].value - whole[1].value, float(mix), float(within))


def _shares_and_values(whole: Result, groups: Sequence[Result]) -> tuple[Floats, Floats] | None:
    """None unless these groups hold all its rows and it is their mean, as an RMSE is not."""
    shares = np.array([group.n or 0 for group in groups]) / (whole.n or math.nan)
    values = np.array([group.value if group.n else 0 for group in groups], np.float64)
    if not (np.isfinite(values).all() and math.isclose(shares.sum(), 1)):
        return None
    is_mean = math.isclose(shares @ values, whole.value, abs_tol=1e-12 * np.abs(values).max())
    return (shares, values) if is_mean else None


def mix_findings(content: Content) -> Iterator[Finding]:
    """For each model and column of groups, of the first result that clearly moved."""
    risk, said = 1 - content.settings["level"], set()
    moved = {
        c.row.key.versus(None) for c in content.results.changes or () if c.row.p_adjusted < risk
    }
    for key, difference, mix, within in content.results.mix_effects:
        whole = key._replace(breakdown=None)
        if whole in moved and (key.model, key.breakdown) not in said:
            said.add((key.model, key.breakdown))
            whose = f"{key.model}'s " if key.model and len(content.models) > 1 else ""
            label = whose + content.results.full_label(whole)
            groups = "groups" if key.breakdown == UNNAMED else f"{key.breakdown} groups"
            message = (
                f"Of the change of {number(difference)} in {label}, "
                f"{number(mix)} comes from the mix of the {groups} and {number(within)} from "
                "within them."
            )
            yield Finding(CODE, key.model, message)

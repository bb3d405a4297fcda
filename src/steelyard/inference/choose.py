"""The one table that chooses a method, from facts about the sample."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from steelyard.inference.spread import Form
from steelyard.metrics.declaration import Shape
from steelyard.support.arrays import Array, Bools, Floats

# Wilson's interval dips below its level when this few rows fall on one side.
EXACT_BELOW = 10
# From these effective sizes on, influence covers as well as resampling does.
INFLUENCE_FROM, UNBOUNDED_FROM, RAREST_CLASS_FROM = 100, 2000, 30
# Each class of an even average is biased by about 1 / its rows. Past this sum, that shows.
MOST_RARITY = 4
# The logit scale needs so many units, and so many rows' worth of distance from each end.
LOGIT_FROM, LOGIT_DISTANCE = 30, 3


@dataclass(frozen=True)
class Facts:
    """About a measure on a sample. Arrays have an entry for each model and group."""

    shape: Shape
    is_function: bool
    # The threshold was chosen on these rows.
    is_chosen: bool
    # The value is a quotient of two sums over the rows, or even so many rows out of so many.
    is_ratio: bool
    is_share: bool
    is_share_ratio: bool
    is_two_sample: bool
    is_bounded: bool
    # The metric takes scores of any unit and origin, on which no test may then depend.
    has_any_unit: bool
    independent: bool
    can_resample: bool
    units: Floats
    # For a share, or the two of a ratio, the rows on the smallest side.
    smaller_side: Floats
    # For an even average, the rows of its rarest class and the sum of 1 / rows over the classes.
    rarest: Floats
    rarity: Floats
    # Resamples of a few stretches of time tell less than influence does, wherever that is smooth.
    timed: bool = False

    @property
    def needs_resamples(self) -> bool:
        return self.shape in (Shape.ROUGH, Shape.ABSOLUTE)

    @property
    def is_mean_without_range(self) -> bool:
        return self.has_any_unit and self.is_ratio and not self.is_bounded

    @property
    def suits_influence(self) -> Bools:
        large = self.timed | (self.units >= (INFLUENCE_FROM if self.is_bounded else UNBOUNDED_FROM))
        even = (self.rarest >= RAREST_CLASS_FROM) & (self.rarity <= MOST_RARITY)
        smooth = not (self.needs_resamples or self.is_function)
        known = self.is_ratio or self.is_share_ratio or self.is_two_sample
        return np.asarray(known | (smooth & large & even))


def choose(facts: Facts) -> Array:
    """The method of each entry: that of the first line whose condition holds."""
    counted = facts.is_share and facts.independent
    table: list[tuple[str, Any]] = [
        # Percentiles would not allow for how few stretches of time there are.
        ("bootstrap" if facts.timed else "percentile", facts.is_function),
        ("order-statistic", facts.is_chosen),
        ("exact", counted & (facts.smaller_side < EXACT_BELOW)),
        ("wilson", counted),
        # Models are compared on shared resamples, so one that needs them takes the others along.
        ("bootstrap", facts.can_resample & ~facts.suits_influence.all(axis=0)),
    ]
    conditions = [np.broadcast_to(condition, facts.units.shape) for _, condition in table]
    return np.select(conditions, [np.array(name, object) for name, _ in table], "influence")


_NAMED_FORMS = {
    "wilson": Form.WILSON,
    "exact": Form.EXACT,
    "wald": Form.WALD,
    "delong": Form.NORMAL,
    "t": Form.T,
    "percentile": Form.PERCENTILE,
}
_FORM_NAMES = {Form.LOGIT: "logit", Form.BETA: "beta", Form.SKEW_T: "skew-t", Form.FLAT: "skew-t"}


def forms(facts: Facts, methods: Array, flat: Bools, distance: Floats) -> Array:
    """How each method's bounds are made. `distance` is in rows, from the range's nearer end."""
    far_from_ends = (facts.units >= LOGIT_FROM) & (distance >= LOGIT_DISTANCE) & ~flat
    if facts.is_bounded:
        form = np.where(facts.is_two_sample & far_from_ends, Form.LOGIT, Form.BETA)
    else:
        form = np.where(flat, Form.FLAT, Form.SKEW_T)
    if facts.is_share_ratio:
        on_log_scale = np.where(facts.smaller_side < EXACT_BELOW, Form.MOVER, Form.T)
        form = np.where(methods == "influence", on_log_scale, form)
    for name, named in _NAMED_FORMS.items():
        form[methods == name] = named
    return form


def basis(facts: Facts, method: str) -> str:
    """Where the spread of a method that `choose` gave came from, as its name says."""
    if method == "influence" and facts.timed:
        return "cosine"
    if method == "influence" and facts.independent:
        return "delong" if facts.is_two_sample else "" if facts.is_ratio else method
    return method


def names(facts: Facts, methods: Array, form: Array) -> Array:
    """What users see of each method: the source of its spread, and the form of its bounds."""
    shown = methods.copy()
    shown[(methods == "influence") & (form == Form.T)] = (
        "cosine-log" if facts.timed else "influence-log"
    )
    shown[form == Form.MOVER] = "mover"
    for method in ("influence", "bootstrap"):
        for named_form, name in _FORM_NAMES.items():
            full_name = f"{basis(facts, method)}-{name}".lstrip("-")
            shown[(methods == method) & (form == named_form)] = full_name
    return shown

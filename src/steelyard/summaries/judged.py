"""A judge's score of every item, beside human labels of some."""

from functools import reduce
from typing import Any

import numpy as np

from steelyard.inputs.columns import check_finite, converted, is_missing, library_of, raw_numbers
from steelyard.summaries.sums import Sums, TermRows, Terms
from steelyard.summaries.terms import Key
from steelyard.support.arrays import Array, Column, Floats, Numbers
from steelyard.support.traced import untraced

# The bounds allow for so many times their usual half row. Without that, a judge that errs on 1 item
# in 20 is covered 90% of the time by 50 labels. The allowance fades as the labels show mistakes.
_UNSEEN_MISTAKES, _MANY_MISTAKES = 1.6, 15


class JudgedSums(Sums):
    """Sums of products of the columns of `JudgedRows`."""

    def of(self, *columns: str) -> Numbers:
        return self.scalar("product", *sorted(columns))

    @property
    def labels(self) -> int:
        return round(float(self.of("row", "labelled")))

    def overall(self, *columns: str) -> Numbers:
        """The mean of a product over all items."""
        return self.of(*columns) / self.weight

    def labelled(self, *columns: str) -> Numbers:
        """The same, as the labelled items alone estimate it."""
        return self.of("drawn", *columns) / self.of("drawn")

    def per_label(self, *among: str) -> Any:
        """What turns a sum of `drawn` into Kish's effective number of labels."""
        once, twice = (untraced(self.of(*["drawn"] * power, *among)) for power in (1, 2))
        return np.where(twice > 0, once / twice, 0.0)


class JudgedRows(TermRows[JudgedSums]):
    """`drawn` is how many items a labelled one stands for. It and `human` are 0 without a label.

    `row` adds up to the number of observations whatever their weights, and `unusual` is the squared
    distance of the judge's score from its mean, from 0 to 1.
    """

    summary_type = JudgedSums

    def product(self, *names: str) -> Array:
        return reduce(np.multiply, (self.columns[name] for name in names))

    def agrees(self) -> Array:
        return np.asarray(self.columns["drawn"] * (self.columns["judge"] == self.columns["human"]))


class Judged(Terms[JudgedRows, JudgedSums]):
    # The labels are few, so resamples would be drawn, and each would go through all the items.
    slow_to_resample = True


class PassOrFail(Judged):
    """For the corrected score of labels that are all 0 or 1."""

    @np.errstate(all="ignore")
    def unseen_pull(self, gradient: dict[Key, Floats], share: Floats) -> tuple[Floats, Floats]:
        """A mistake of the judge that no label caught would move the score by a whole label."""
        sums = self.summary
        human, judge = sums.labelled("human"), sums.labelled("judge")
        covariance = np.maximum(sums.labelled("human", "judge") - human * judge, 0)
        variance = sums.labelled("judge", "judge") - judge**2
        left = human * (1 - human) - np.where(variance > 1e-12, covariance**2 / variance, 0)
        weight = sums.of("drawn") * sums.per_label()
        mistakes = left * weight * sums.overall("row")
        pull = _UNSEEN_MISTAKES * np.maximum(1 - mistakes / _MANY_MISTAKES, 0) / weight
        return (pull / share)[:, None], (pull / (1 - share))[:, None]


def human_labels(values: Column, argument: str) -> Floats:
    """NaN wherever nobody looked."""
    if library_of(values) == "pyarrow":
        values = values.to_pylist()
    elif isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    array = converted(values, argument)
    if array.dtype.kind == "O" and array.ndim == 1:
        array = np.array([np.nan if is_missing(value) else value for value in array], object)
        absent = np.array([value != value for value in array], bool)
    else:
        absent = array != array
    labels = raw_numbers(np.where(absent, 0, array) if absent.any() else array, argument)
    check_finite(labels, argument)
    return np.where(absent.reshape(labels.shape), np.nan, labels).astype(np.float64)

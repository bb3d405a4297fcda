"""Moments of many influences from those of the few totals that they all read.

A report asks for dozens of influences at a threshold, and each is a combination of the same four
counts. So the products of the counts are summed over the rows, once, and then combined.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from steelyard.inference.influence import Influence
from steelyard.metrics.declaration import AnySample
from steelyard.summaries.terms import Key, weighed
from steelyard.support.arrays import Floats, Ints, starts_of_runs

# A term with no more totals than this is narrow.
NARROW = 8
_MOST_COLUMNS, _MOST_PRODUCTS = 48, 1 << 23
_SMALL_PRODUCT = 1 << 17


class Basis:
    """Narrow terms side by side, as columns. A last column of ones gives the plain sums."""

    def __init__(self, groups: int) -> None:
        self.groups, self.width = groups, 1
        self.terms: list[tuple[AnySample, Key]] = []
        self._columns: dict[tuple[object, Key], range] = {}

    def admits(self, influences: Sequence[Influence]) -> bool:
        """Take in the terms that these influences read, if all are narrow and there is room."""
        read = {
            (influence.sample.read, key): (influence.sample, gradient.shape[-1])
            for influence in influences
            for key, gradient in influence.gradient.items()
        }
        new = {place: term for place, term in read.items() if place not in self._columns}
        width = self.width + sum(size for _, size in new.values())
        fits = width <= _MOST_COLUMNS and self.groups * width * width <= _MOST_PRODUCTS
        if not (read and fits and all(size <= NARROW for _, size in new.values())):
            return False
        for place, (sample, size) in new.items():
            self._columns[place] = range(self.width - 1, self.width - 1 + size)
            self.terms.append((sample, place[1]))
            self.width += size
        return True

    def moments(self, influences: Sequence[Influence], products: Floats) -> tuple[Floats, Floats]:
        """ΣU and Σ U_a U_b, from the columns' products (groups × columns × columns)."""
        places = dict.fromkeys(
            (influence.sample.read, key) for influence in influences for key in influence.gradient
        )
        columns = np.array([column for place in places for column in self._columns[place]])
        slopes = np.zeros((self.groups, len(influences), len(columns)))
        for index, influence in enumerate(influences):
            for key, gradient in influence.gradient.items():
                slopes[:, index, np.isin(columns, self._columns[influence.sample.read, key])] = (
                    gradient
                )
        shared = products[:, columns[:, None], columns]
        # A total to which no row adds may have no derivative.
        sizes = np.sqrt(np.einsum("gkk->gk", shared))
        slopes = np.where(sizes[:, None] > 0, slopes, 0)
        second = slopes @ shared @ slopes.swapaxes(1, 2)
        # Where the columns cancel, what is left is rounding.
        scale = np.einsum("gak,gk->ga", np.abs(slopes), sizes)
        second[np.abs(second) < 1e-14 * scale[:, :, None] * scale[:, None]] = 0
        first = np.einsum("gak,gk->ag", slopes, products[:, columns, -1])
        return first, np.moveaxis(second, 0, -1)


def column_products(
    table: Floats, groups: Ints | None, times: Floats | None
) -> tuple[Ints, Floats]:
    """The groups present, and in each the products of a table's columns (columns × units)."""
    table = table if times is None else weighed(table, np.sqrt(times))
    starts = np.zeros(1, np.intp) if groups is None else np.flatnonzero(starts_of_runs(groups))
    runs = (table[:, start:stop] for start, stop in pairwise([*starts.tolist(), table.shape[1]]))
    return starts if groups is None else groups[starts], np.array(list(map(_products, runs)))


def _products(table: Floats) -> Floats:
    """In pieces so small that BLAS starts no threads of its own, which would crowd out ours."""
    if table.shape[1] <= (size := _SMALL_PRODUCT // len(table) ** 2):
        return table @ table.T
    whole, rest = np.split(table, [table.shape[1] // size * size], axis=1)
    pieces = whole.reshape(len(table), -1, size).swapaxes(0, 1)
    return np.asarray((pieces @ pieces.swapaxes(1, 2)).sum(axis=0) + rest @ rest.T)

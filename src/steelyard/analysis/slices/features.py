"""Feature columns in bins, so that each condition of a slice is a run of neighbouring bins."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from steelyard.data.tables.cells import ISO_DAY, as_names, equal_names
from steelyard.data.tables.conditions import parse_conditions
from steelyard.data.tables.stored_types import without_fixed_offset
from steelyard.inputs.columns import converted, library_of
from steelyard.support.arrays import Array, Bools, Column, Floats, Ints
from steelyard.support.errors import InputError

# With the bin of the other values, a code still fits one byte.
MOST_BINS = 120
_QUANTILES = np.linspace(0, 1, 51)
_ROWS_FOR_QUANTILES = 20_000
# A rarer category is too small to be tested.
_FEWEST_ROWS = 10


@dataclass(frozen=True, eq=False)
class Feature:
    """Bin k holds the values from `edges[k - 1]` to under `edges[k]`. A last bin holds NaN.

    Categories are numbered, with NaN for those that are too rare.
    """

    name: str
    values: Array
    edges: Array
    # Each edge as `--where` takes it, or each category.
    texts: list[str]
    is_ordered: bool
    # Whether all are whole numbers, of which a bin seldom holds two.
    is_discrete: bool = False

    @property
    def bins(self) -> int:
        return len(self.edges) + 2

    def codes(self, rows: Ints) -> Ints:
        values = self.values[rows]
        codes = np.zeros(len(values), np.uint8)
        # For so few edges, this is quicker than a binary search.
        for start in range(0, len(values), 1 << 15):
            block, counted = values[start : start + (1 << 15)], codes[start : start + (1 << 15)]
            for edge in self.edges:
                counted += (block >= edge).view(np.uint8)
        codes[values != values] = self.bins - 1
        return codes

    def rows(self, start: int, stop: int) -> Bools:
        values, last = self.values, self.bins - 1
        if start == last:
            return np.asarray(values != values)
        above = values >= self.edges[start - 1] if start else values == values
        return np.asarray(above if stop == last else above & (values < self.edges[stop - 1]))

    def condition(self, start: int, stop: int) -> str:
        """The bins from `start` to before `stop`, as `--where` takes them."""
        if not self.is_ordered:
            return f"{self.name}={self.texts[start]}"
        if start == self.bins - 1:
            return f"{self.name}="
        if self.is_discrete and np.ptp(held := self.values[self.rows(start, stop)]) == 0:
            return f"{self.name}={int(held[0])}"
        limits = [f"{self.name}>={self.texts[start - 1]}"] if start else []
        limits += [f"{self.name}<{self.texts[stop - 1]}"] if stop < self.bins - 1 else []
        return " & ".join(limits) or f"{self.name}!="


def as_series(values: Column, argument: str) -> pl.Series:
    """A column of any library, which may have missing values."""
    if library_of(values) in ("polars", "pyarrow"):
        return pl.Series(values)
    if library_of(values) == "pandas" and values.ndim == 1:
        values = values.infer_objects()
        if values.dtype.kind not in "iuf":
            codes, distinct = values.factorize()
            return pl.Series([*map(str, distinct), None], dtype=pl.String).gather(codes)
        if not isinstance(values.dtype, np.dtype):
            values = values.to_numpy(np.float64, na_value=np.nan)
    if not isinstance(values, list | tuple):
        values = converted(values, argument)
        if values.ndim != 1:
            raise InputError("it must hold one number, name or date a row.", argument)
        if values.dtype.kind in "biufU":
            return pl.Series(values.astype(np.float32) if values.dtype == np.float16 else values)
        if values.dtype.kind == "M":
            return pl.Series(np.datetime_as_string(values)).replace("NaT", None)
    plain = (value.item() if isinstance(value, np.generic) else value for value in values)
    return pl.Series([None if isinstance(v, float) and v != v else v for v in plain], strict=False)


def feature_of(name: str, values: pl.Series, counts: Floats | None) -> Feature | None:
    """None for a column that cannot divide the rows, such as one of ids."""
    kind = values.dtype
    if kind.is_nested() or kind in (pl.Duration, pl.Object, pl.Binary) or not _is_legible(name, ""):
        return None
    if kind.is_numeric():
        is_plain = not (kind.is_decimal() or str(kind).endswith("Int128"))
        return _ordered(name, (values if is_plain else values.cast(pl.Float64)).to_numpy())
    texts = as_names(without_fixed_offset(values), has_nulls=True)
    if len(first := texts.drop_nulls().head(1)) and first.str.contains(ISO_DAY).all():
        days = texts.str.head(10).str.to_date("%Y-%m-%d", strict=False)
        if days.null_count() == texts.null_count():
            return _ordered(name, days.to_physical().to_numpy(), are_days=True)
    return _categories(name, texts.fill_null(""), counts)


def _is_legible(name: str, value: str) -> bool:
    """Whether `--where` would read the condition as it is meant, also beside another."""
    try:
        read = parse_conditions([f"{name}={value} & {name}={value}"])
    except InputError:
        return False
    return [(c.column.name, c.operator, c.value) for c in read] == [(name.strip(), "=", value)] * 2


def _categories(name: str, texts: pl.Series, counts: Floats | None) -> Feature | None:
    rows = pl.DataFrame({"text": texts, "count": np.ones(len(texts)) if counts is None else counts})
    counted = rows.group_by("text").sum()
    counted = counted.with_columns(name=equal_names(counted["text"]))
    sizes = counted.group_by("name").agg(pl.col("count").sum())
    common = sizes.filter(pl.col("count") >= _FEWEST_ROWS).sort(
        "count", "name", descending=[True, False]
    )
    names = [text for text in common["name"][:MOST_BINS] if _is_legible(name, text)]
    if not names or len(sizes) < 2:
        return None
    known = counted.filter(pl.col("name").is_in(names))
    numbers = known["name"].replace_strict(names, range(len(names)), return_dtype=pl.Float32)
    values = texts.replace_strict(known["text"], numbers, default=None).to_numpy()
    return Feature(name, values, np.arange(1, len(names), dtype=np.float32), names, False)


def _ordered(name: str, values: Array, are_days: bool = False) -> Feature | None:
    some = values
    if len(values) > _ROWS_FOR_QUANTILES:
        some = values[np.random.default_rng(0).integers(len(values), size=_ROWS_FOR_QUANTILES)]
    finite = np.sort(some[np.isfinite(some)])
    points = np.unique(finite)
    is_few = len(points) <= MOST_BINS
    if not is_few:
        points = np.unique(finite[(_QUANTILES * (len(finite) - 1)).astype(np.intp)])
    if len(points) + (len(finite) < len(some)) < 2:
        return None
    # By way of text, so that 0.7 in single precision is 0.7.
    read: Any = float if values.dtype.kind == "f" else int
    edges = [_roundest(*pair) for pair in pairwise(map(read, points.astype(str)))]
    texts = [str(np.datetime64(int(edge), "D")) if are_days else str(edge) for edge in edges]
    is_discrete = is_few and not are_days and bool((points == np.rint(points)).all())
    return Feature(name, values, np.array(edges, values.dtype), texts, True, is_discrete)


def _roundest(above: float, most: float) -> float:
    """The number of fewest digits that is over `above` and no more than `most`.

    >>> _roundest(61, 67), _roundest(0.481, 0.503), _roundest(-0.02, 0.3)
    (65, 0.5, 0)
    """
    first = math.floor(math.log10(max(abs(above), abs(most)))) + 1
    for digits in range(first, first - 15, -1):
        for step in (10**digits, 5 * 10 ** (digits - 1)):
            for steps in (most // step + 1, most // step) if step else ():
                if above < (edge := round(steps * step, 1 - digits)) <= most:
                    return int(edge) if edge == int(edge) and abs(edge) < 2**53 else edge
    return most

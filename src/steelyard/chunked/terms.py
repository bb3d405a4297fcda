"""Sums of per-row terms in chunks: regression, probabilities and log-probabilities."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from steelyard.chunked.ranges import Range, Ranges
from steelyard.chunked.rows import Chunk, Rows, added
from steelyard.chunked.sample import Bins, Part, PooledSample, Read
from steelyard.inputs.labels import check_listed, label_list, positive_rows
from steelyard.summaries.probabilities import LOG_PROB_SUMS, LogProbSample, ProbabilitySample
from steelyard.summaries.regression import FROM_MEDIAN, HELD, RegressionSample
from steelyard.summaries.sample import Drawing, Pools, Tally, bin_sums
from steelyard.summaries.score_sample import ScoreSample
from steelyard.summaries.sums import WEIGHT, Binned, Key, Sums, TermSample, UnitTable
from steelyard.support.arrays import Array, Floats
from steelyard.support.lazy import cached_property

_ROWS: Key = ("rows",)


class ChunkedTerms(PooledSample):
    """The sums under `keys` are found in one pass, and any other in a pass of its own."""

    def __init__(self, source: Rows, read: Read, names: Sequence[str], keys: Sequence[Key]) -> None:
        super().__init__(source, read, names)
        self.keys_held = keys
        self._tables: dict[Any, dict[Key, Floats]] = {}

    @cached_property
    def _held(self) -> Sums:
        held: Sums = added(self.each(partial(_holding, self.keys_held)))
        return held

    def _shared(self, keys: Sequence[Key]) -> dict[str, Any]:
        """What every chunk's sample must agree on for these sums to add."""
        return {"settings": self._held._settings}

    def _sums(self, total: Callable[[Key], Floats]) -> Sums:
        return type(self._held)(total, self._held._settings)

    def _summarise(self) -> Sums:
        held, whole = self._held._totals, Bins(self.source, None)
        return self._sums(lambda k: held[k] if k in held else self._by_bin([k], whole)[k][:, 0])

    def _by_bin(self, keys: Sequence[Key], bins: Bins) -> dict[Key, Floats]:
        """Each key's totals (outputs × bins)."""
        totals: dict[Key, Any] = dict.fromkeys([_ROWS, *keys], 0)
        of_chunk = partial(_totals_by_bin, keys, bins, self._shared(keys))
        for tables in self.each(of_chunk, more=bins.names):
            totals = {key: total + tables[key] for key, total in totals.items()}
        return totals

    def _width(self) -> int:
        return sum(total.size for total in self._held._totals.values())

    def _keys(self) -> list[Key]:
        return list({**self._held._totals, **self.summary._totals})

    def _tally(self, tables: Mapping[Key, Floats], filled: Array) -> Tally:
        units = {key: UnitTable(table[:, filled]) for key, table in tables.items()}

        def tally(drawn: Array) -> Sums:
            times = drawn.astype(np.float64)
            return self._sums(lambda key: units[key].resampled(times))

        return tally

    def _pooled(self, pools: Pools) -> dict[Key, Floats]:
        key = pools.count, *self._keys()
        if key not in self._tables:
            self._tables = {key: self._by_bin(self._keys(), Bins(self.source, pools))}
        return self._tables[key]

    def drawing(self, others: Sequence[Self], pools: Pools | None) -> Drawing:
        pools = self._fitting(pools, self._width())
        tables = [model._pooled(pools) for model in (self, *others)]
        filled = np.flatnonzero(tables[0][_ROWS][0])
        tallies = [m._tally(own, filled) for m, own in zip((self, *others), tables, strict=True)]
        return Drawing(np.ones(len(filled), np.int64), tallies, len(filled))

    def _parts(self, bins: Bins) -> list[Part]:
        tables = self._by_bin([key for key in self._keys() if key != FROM_MEDIAN], bins)
        # Each group's own median would take a ranking of its own, so MAE has no baseline there.
        tables[FROM_MEDIAN] = np.full_like(tables.get(("absolute",), tables[_ROWS]), np.nan)
        parts = []
        for start in range(0, bins.count * bins.units, bins.units):
            filled = start + np.flatnonzero(tables[_ROWS][0, start : start + bins.units])
            totals = {key: table[:, filled].sum(axis=1) for key, table in tables.items()}
            drawn = Drawing(
                np.ones(len(filled), np.int64), [self._tally(tables, filled)], len(filled)
            )
            weight = float(totals[WEIGHT][0]) if self.weighted else None
            parts.append(Part(self._sums(totals.__getitem__), totals[_ROWS][0], weight, drawn))
        return parts


def _holding(keys: Sequence[Key], chunk: Chunk, sample: TermSample) -> Sums | None:
    sums: Sums = sample.summary._holding(keys)
    return sums if sums._weight else None


def _totals_by_bin(
    keys: Sequence[Key], bins: Bins, shared: Mapping[str, Any], chunk: Chunk, sample: TermSample
) -> dict[Key, Floats]:
    bin_of_row, rows = bins.of(chunk)
    sample, size = sample if rows is None else sample.take(rows), bins.count * bins.units
    vars(sample).update(shared)
    totals = {_ROWS: np.bincount(bin_of_row, minlength=size)[None].astype(np.float64)}
    for key in keys:
        term = sample.weighted_term(key)
        if isinstance(term, Binned):
            cells = term.bins.astype(np.intp) * size + bin_of_row
            totals[key] = bin_sums(term.values, cells, term.width * size).reshape(-1, size)
        else:
            totals[key] = bin_sums(term, bin_of_row, size)
    return totals


class ChunkedRegression(ChunkedTerms):
    def __init__(self, source: Rows, argument: str, same_truth: Self | None) -> None:
        def read(chunk: Chunk, weights: Floats | None) -> RegressionSample:
            sample = RegressionSample.read(chunk["y_true"], chunk[argument], weights, argument)
            sample.check_values()
            return sample

        super().__init__(source, read, ["y_true", argument], HELD)
        self.same_truth = same_truth

    def _shared(self, keys: Sequence[Key]) -> dict[str, Any]:
        median = {"_median": (self.same_truth or self).median} if FROM_MEDIAN in keys else {}
        return super()._shared(keys) | median

    @cached_property
    def median(self) -> Floats:
        return np.array([self._median_of(i) for i in range(len(self._held._settings["truth"]))])

    def _median_of(self, output: int) -> float:
        read = self.read

        def as_scores(chunk: Chunk) -> ScoreSample:
            truth = read(chunk).columns["truth"][:, output]
            return ScoreSample(np.ones(len(truth), bool), truth, chunk.weights)

        ranges = Ranges(self.source, as_scores, self.names)
        past_half = int(np.argmax(ranges.through[:, 0] > ranges.totals[0] / 2))
        return ranges.each(_score_past_half, past_half)[0]


def _score_past_half(part: Range) -> float:
    steps = part.steps()
    assert steps.scores is not None
    step = np.searchsorted(part.above[0] + steps.tp[1:-1], part.totals[0] / 2, "right")
    return float(steps.scores[step])


def chunked_regression(source: Rows, arguments: Sequence[str]) -> list[ChunkedRegression]:
    """A sample for each model. They share the work of finding the truth's median."""
    first = ChunkedRegression(source, arguments[0], None)
    return [first, *(ChunkedRegression(source, argument, first) for argument in arguments[1:])]


def chunked_probabilities(
    source: Rows, argument: str, keys: Sequence[Key], **settings: Any
) -> ChunkedTerms:
    """The settings are those of `ProbabilitySample.read`."""
    if settings.get("labels") is not None:
        names = label_list(settings["labels"])
        source.check_labels("y_true", lambda truth: check_listed(truth, names, "y_true"))
    elif source.columns[argument].ndim == 1:
        source.check_labels("y_true", lambda truth: positive_rows(truth, settings.get("pos_label")))

    def read(chunk: Chunk, weights: Floats | None) -> ProbabilitySample:
        columns = chunk["y_true"], chunk[argument], weights
        return ProbabilitySample.read(*columns, argument=argument, **settings)

    return ChunkedTerms(source, read, ["y_true", argument], keys)


def chunked_log_probs(source: Rows, argument: str, base: float | None) -> ChunkedTerms:
    def read(chunk: Chunk, weights: Floats | None) -> LogProbSample:
        return LogProbSample.read(chunk[argument], weights, base, argument)

    return ChunkedTerms(source, read, [argument], LOG_PROB_SUMS)

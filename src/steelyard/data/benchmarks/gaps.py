"""What becomes of items and samples that a model has no score for."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from steelyard.content.findings import Finding
from steelyard.data.benchmarks.items import Scored, different_items
from steelyard.data.benchmarks.request import Missing, ScoreOptions
from steelyard.summaries.item_scores import planned_samples
from steelyard.support.arrays import Bools, Ints
from steelyard.support.display import plural
from steelyard.support.errors import InputError

_NOT_THE_WORST = "lower is better or the metric is not a mean of scores"


def lined_up(
    scored: Mapping[str, Scored],
    model_of: Mapping[str, str],
    ids: pl.Series,
    asked: ScoreOptions,
    higher_is_better: Bools,
) -> tuple[dict[str, Scored], Bools, list[Finding]]:
    """The scores, the items on which they have no gap, and what was done to them.

    `scored` is by training run. `higher_is_better` marks the items of a mean that is so.
    """
    count = len(ids)
    sizes = {run: rows.sizes(count) for run, rows in scored.items()}
    present = {run: of_run > 0 for run, of_run in sizes.items()}
    shared = np.logical_and.reduce(list(present.values()))
    if not (shared.all() if asked.missing is Missing.ERROR else shared.any()):
        raise different_items(present, shared, ids)
    planned = dict(zip(sizes, planned_samples(list(sizes.values())), strict=True))
    if asked.missing is Missing.ERROR:
        # Items may have any number of samples. The report says if a model seems to lack some.
        planned = sizes
    known = {run: rows.where(~np.isnan(rows.scores)) for run, rows in scored.items()}
    lacking = {run: planned[run] - rows.sizes(count) for run, rows in known.items()}
    if asked.missing is Missing.ZERO:
        _check_zero_is_worst(known, lacking, ids, higher_is_better)
        filled = {run: rows.with_zeros(lacking[run]) for run, rows in known.items()}
        is_pass_or_fail = all(
            len(rows.items) == count and np.isin(rows.scores, (0, 1)).all()
            for rows in filled.values()
        )
        notes = list(_zeros(lacking, present, model_of, is_pass_or_fail))
        return filled, np.ones(count, bool), notes
    # An item goes whole: the samples that are left of it are those that did not fail.
    kept = np.logical_and.reduce([gaps == 0 for gaps in lacking.values()])
    notes = [_incomplete(run, model_of[run], gaps) for run, gaps in lacking.items() if gaps.any()]
    message = (
        f"Kept the {kept.sum():,} of {plural(count, 'item')} that every model has all its "
        f"scores for, and dropped {(~kept).sum():,}."
    )
    return known, kept, notes + [Finding("items-dropped", None, message)] * (not kept.all())


def _check_zero_is_worst(
    known: Mapping[str, Scored], lacking: Mapping[str, Ints], ids: pl.Series, is_higher: Bools
) -> None:
    is_negative = any((rows.scores[is_higher[rows.items]] < 0).any() for rows in known.values())
    for run, gaps in lacking.items():
        if (unsafe := (gaps > 0) & (is_negative | ~is_higher)).any():
            item = int(unsafe.argmax())
            cause = "some scores are negative" if is_higher[item] else _NOT_THE_WORST
            raise InputError(
                f"--missing zero: {run!r} has no score for id {ids[item]!r}, and a zero could "
                f"reward it for failing, since {cause}. Write the score that a failure deserves "
                "into the file, or pass --missing drop to compare the other items."
            )


def _zeros(
    lacking: Mapping[str, Ints],
    present: Mapping[str, Bools],
    model_of: Mapping[str, str],
    is_pass_or_fail: bool,
) -> Iterator[Finding]:
    for run, gaps in lacking.items():
        amounts = {"absent item": (~present[run]).sum(), "missing score": gaps[present[run]].sum()}
        if counts := " and ".join(plural(n, noun) for noun, n in amounts.items() if n):
            yield Finding("items-scored-zero", model_of[run], f"{run}: {counts} scored zero.")
            # Unless each item just passes or fails, a zero can narrow an interval so much that its
            # lower end rises.
            if not is_pass_or_fail:
                yield _incomplete(run, model_of[run], gaps)


def _incomplete(run: str, model: str, gaps: Ints) -> Finding:
    message = (
        f"{run} lacks scores on {np.count_nonzero(gaps):,} of {plural(len(gaps), 'item')}. They "
        "may be those that it does worst on."
    )
    return Finding("incomplete-results", model, message)

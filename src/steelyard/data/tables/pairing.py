"""Tables split into models and runs, and their rows in one order, by id or by position."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from steelyard.data.join import ABSENT, Join
from steelyard.data.tables.columns import Column, Table, first_row, stack, take
from steelyard.data.tables.request import Field, Kind
from steelyard.support.arrays import Ints
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_MODELS, MAX_RUNS

# What pairs the rows: their ids as one column, or their positions.
KEY = Field("", Kind.KEY, "--id")
# Tables by their file or model, and then by their training run, which is "" without --run.
ByRun = dict[str, dict[str, Table]]


def compound_key(columns: Sequence[Column]) -> Column:
    """One id from several columns, such as "algebra/7"."""
    for column in columns:
        refuse_missing(column, "id")
    if len(columns) == 1:
        return columns[0]
    # Escaped, so that a/b with c is not a with b/c.
    texts = (column.values.cast(pl.String) for column in columns)
    parts = [text.str.replace_many(["\\", "/"], ["\\\\", "\\/"]) for text in texts]
    values = pl.select(pl.concat_str(parts, separator="/")).to_series()
    return Column("/".join(column.name for column in columns), values, columns[0].places)


def split_by_model(
    sources: Mapping[str, Table], by: Field, most: int = MAX_MODELS
) -> dict[str, Table]:
    solution = next(iter(sources.values()))
    long = [table for table in sources.values() if by in table]
    common = [want for want in long[0] if all(want in table for table in long)]
    table = stack([{want: part[want] for want in common} for part in long])
    return ({} if by in solution else {"": solution}) | _split(table, by, "model", most)


def split_by_run(sources: Mapping[str, Table], run: Sequence[Field]) -> ByRun:
    """A table without the column of --run is one run."""
    split = {}
    for source, table in sources.items():
        runs = _split(table, run[0], "run", MAX_RUNS) if run and run[0] in table else {"": table}
        # Files pair their runs by name, whatever their order. Shorter first, so 2 is before 10.
        split[source] = {name: runs[name] for name in sorted(runs, key=lambda n: (len(n), n))}
    return split


def run_name(model: str, index: int) -> str:
    """The name of one run's table."""
    return f"{model}, run {index + 1}" if index else model


def name_models(
    sources: ByRun,
    models: Mapping[str, Sequence[Field]],
    by_source: bool,
    along: Sequence[Field] = (),
) -> ByRun:
    """A model is called after its column, or after its file or --model value if need be.

    Its tables have its own columns, and those that go `along` with each.
    """
    candidates = {
        (source, model): {run: {w: runs[run][w] for w in (*wants, *along)} for run in runs}
        for source, runs in sources.items()
        for model, wants in models.items()
        if all(want in table for table in runs.values() for want in wants)
    }
    sources_of = Counter(model for _, model in candidates)
    models_of = Counter(source for source, _ in candidates)

    def name(source: str, model: str) -> str:
        if sources_of[model] == 1 and not by_source:
            return model
        return source if models_of[source] == 1 else f"{source}:{model}"

    named = {name(*origin): runs for origin, runs in candidates.items()}
    if len(named) < len(candidates):
        return {":".join(origin): runs for origin, runs in candidates.items()}
    return named


def _split(table: Table, by: Field, noun: str, most: int) -> dict[str, Table]:
    column = table[by]
    refuse_missing(column, noun)
    names = column.values.unique(maintain_order=True)
    if len(names) > most:
        raise column.error(
            f"it has {len(names):,} different values, and the limit is {most} {noun}s. "
            f"Name the column that says which {noun} made each row."
        )
    return {name: take(table, column.rows_holding(name)) for name in names}


def refuse_missing(column: Column, noun: str) -> None:
    if column.values.has_nulls():
        row = first_row(column.values.is_null())
        raise column.error(f"the {noun} is missing. Fill it in, or delete the row.", row)


def _called(sources: ByRun) -> list[tuple[str, Table]]:
    return [
        (f"run {run} of {source}" if run else source, table)
        for source, runs in sources.items()
        for run, table in runs.items()
    ]


def pair(sources: ByRun, allow_absent: bool) -> None:
    """Put every table's rows in the order of the first table's ids."""
    (first_name, first), *others = _called(sources)
    keys = [first[KEY], *(table[KEY] for _, table in others)]
    join = Join([ids.values for ids in keys])
    for index, ids in enumerate(keys):
        if repeat := join.repeat(index):
            row, earlier = repeat
            raise ids.error(
                f"id {ids.values[row]!r} is repeated from "
                f"{ids.places.of(earlier, with_file=False)}. Keep one row for each id, "
                "pass --model if the rows come from different models, or name the column that "
                "tells them apart in --where or in a second --id.",
                row,
            )
    for index, (name, table) in enumerate(others, 1):
        if not allow_absent:
            _refuse_unmatched(join.unmatched(0, index), keys[0], keys[index], name)
        _refuse_unmatched(join.unmatched(index, 0), keys[index], keys[0], first_name)
        partners = join.partners(0, index)
        rows = pl.Series(partners).set(pl.Series(partners == ABSENT), None)
        table |= {
            want: Column(c.name, c.values.gather(rows), c.places.take(np.maximum(partners, 0)))
            for want, c in table.items()
        }


def refuse_uneven_runs(sources: ByRun) -> None:
    """Without ids, the rows of runs pair by their order."""
    (first_name, first), *others = ((n, [*table.values()][-1]) for n, table in _called(sources))
    for name, column in others:
        if len(column.values) != len(first.values):
            raise InputError(
                f"{column.places.files}: {name} has {len(column.values):,} rows and {first_name} "
                f"has {len(first.values):,}. Every run must predict the same rows; for the test "
                "folds of a cross-validation, use --fold."
            )


def _refuse_unmatched(rows: Ints, ids: Column, among: Column, source: str) -> None:
    if len(rows):
        files, row = among.places.files, int(rows[0])
        lacking = files if among.places.rows is None else f"the rows of {source!r} in {files}"
        raise ids.error(
            f"id {ids.values[row]!r} is not in {lacking} ({len(rows):,} of {len(ids.values):,} "
            "ids are not). Add the row there, or delete it here.",
            row,
        )


def agreed(tables: Sequence[Table], want: Field) -> Column:
    """A column that several models' rows repeat, which must say the same each time."""
    first, *others = (table[want] for table in tables if want in table)
    for other in others:
        ours, theirs = first.values, other.values
        if want.kind is not Kind.NUMBER:
            ours, theirs = ours.cast(pl.String), theirs.cast(pl.String)
        differs = ours != theirs
        if want.kind is Kind.LABEL and differs.any():
            one, two = (side.cast(pl.Float64, strict=False) for side in (ours, theirs))
            differs &= ~(one == two).fill_null(False)
        row = first_row(differs)
        if row is not None:
            raise other.error(
                f"it is {theirs[row]!r} here and {ours[row]!r} in the row paired with it, "
                f"{first.places.of(row)}. Make them agree.",
                row,
            )
    return first

"""The truth and each model's predictions, row for row, from one file or from many."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from steelyard.data.tables.cells import complete_rows
from steelyard.data.tables.columns import Column, RowNames, Table, first_row, locate, stack
from steelyard.data.tables.files import OpenFile, expand, open_file
from steelyard.data.tables.request import Kind, ReadOptions, Wanted
from steelyard.data.text import file_name
from steelyard.support.errors import InputError
from steelyard.support.limits import MAX_MODELS
from steelyard.support.progress import tracked


@dataclass(frozen=True)
class Predictions:
    """Columns of equal length without missing values. `shared` is the same for every model."""

    shared: Table
    models: dict[str, Table]
    ids: Column | None
    dropped: int
    # Files were read as one table although each holds the same truth, as models' files would.
    stacked_alike: bool = field(default=False, kw_only=True)

    def row_names(self) -> Any:
        """Each row's id, or else its line."""
        if self.ids:
            return self.ids.values
        column = next(iter(self.shared.values()))
        return RowNames(column.places, len(column.values))


def read_predictions(
    patterns: Sequence[str],
    truth: Sequence[Wanted],
    models: Mapping[str, Sequence[Wanted]],
    extras: Sequence[Wanted],
    options: ReadOptions,
) -> Predictions:
    """Read the truth, each model's columns, and extras such as groups and weights."""
    key = None if options.id_column is None else Wanted(options.id_column, Kind.KEY, "--id")
    by = (
        None
        if options.model_column is None
        else Wanted(options.model_column, Kind.LABEL, "--model")
    )
    if by and not key:
        raise InputError("--model: also pass --id, the column that pairs the models' rows.")
    predicted = [want for wants in models.values() for want in wants]
    wanted = list(dict.fromkeys([*truth, *predicted, *extras, *filter(None, (key, by))]))
    files = [open_file(path, wanted, options) for path in expand(patterns)]
    clash = also_the_truth(files[0], truth, predicted)
    if clash and not (key and len(files) > 1):
        raise is_the_truth(clash)
    stacked_alike = False
    if key is None or len(files) == 1 or (not clash and all(f.holds(wanted) for f in files)):
        tables = [file.read(wanted) for file in tracked(files, "Reading", len(files))]
        stacked_alike = key is None and _share_truth(tables, truth)
        same_rows = key and not by and len(files) > 1 and _share_ids(tables, key)
        sources = (
            dict(zip(_stems(files), tables, strict=True)) if same_rows else {"": stack(tables)}
        )
    else:
        sources = _read_apart(files, truth, models, extras, [key, *filter(None, [by])], bool(clash))
    if by:
        sources = _split_by_model(sources, by)
    if key:
        sources = _pair(sources, key, options.missing_is_empty)
    shared = {want: _agreed(sources, want) for want in [*truth, *extras]}
    ids = next(iter(sources.values()))[key] if key else None
    found = _name_models(sources, models, by_source=bool(by or clash))
    return replace(_without_missing(shared, found, ids, options), stacked_alike=stacked_alike)


def also_the_truth(
    file: OpenFile, truth: Sequence[Wanted], predicted: Sequence[Wanted]
) -> Wanted | None:
    """A prediction whose name leads to a column of the truth."""
    positions = locate(file.names, [*truth, *predicted], file.header_place)
    taken = {positions[want] for want in truth if want in positions}
    return next((want for want in predicted if positions.get(want) in taken), None)


def is_the_truth(clash: Wanted) -> InputError:
    return InputError(
        f"{clash.flag}: {clash.name!r} is also the truth. Name another column, or give the "
        "truth's file, then the predictions' file, and --id."
    )


def _share_ids(tables: Sequence[Table], key: Wanted) -> bool:
    """Whether files of one form are models on the same rows, not parts of one table."""
    repeated = tables[1][key].values.is_in(tables[0][key].values.implode())
    return 2 * repeated.sum() > len(repeated)


def _share_truth(tables: Sequence[Table], truth: Sequence[Wanted]) -> bool:
    if len(tables) < 2 or not truth:
        return False
    first, *others = (table[truth[0]].values for table in tables)
    if any(len(other) != len(first) for other in others):
        return False
    text = first.cast(pl.String)
    return all(text.equals(other.cast(pl.String)) for other in others) and first.n_unique() > 1


def _stems(files: Sequence[OpenFile]) -> list[str]:
    paths = [file_name(file.path) for file in files]
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    return stems if len(set(stems)) == len(stems) else paths


def _read_apart(
    files: Sequence[OpenFile],
    truth: Sequence[Wanted],
    models: Mapping[str, Sequence[Wanted]],
    extras: Sequence[Wanted],
    keys: Sequence[Wanted],
    same_names: bool,
) -> dict[str, Table]:
    """From each file, the id and whatever else it holds. The truth's file comes first."""
    first_model, *_ = models.values()
    solution = next((file for file in files if file.holds(truth)), files[0])
    plans: dict[str, tuple[OpenFile, list[Wanted]]] = {}
    for stem, file in sorted(
        zip(_stems(files), files, strict=True), key=lambda pair: pair[1] is not solution
    ):
        held = [want for wants in models.values() if file.holds(wants) for want in wants]
        if file is solution:
            wanted = [*truth, *([] if same_names or len(keys) > 1 else held), keys[0]]
        else:
            # Asking a file with no model for the first one's columns names what it lacks.
            wanted = [*(held or first_model), *keys]
            wanted += truth if file.holds(truth) and not same_names else []
        plans[stem] = file, wanted + [want for want in extras if file.holds([want])]
    planned = {want for _, wanted in plans.values() for want in wanted}
    solution.positions([want for want in extras if want not in planned])
    for wants in models.values():
        files[-1].positions([want for want in wants if want not in planned])
    return {stem: file.read(wanted) for stem, (file, wanted) in plans.items()}


def _split_by_model(sources: Mapping[str, Table], by: Wanted) -> dict[str, Table]:
    solution = next(iter(sources.values()))
    split = {} if by in solution else {"": solution}
    long = [table for table in sources.values() if by in table]
    common = [want for want in long[0] if all(want in table for table in long)]
    table = stack([{want: part[want] for want in common} for part in long])
    column = table[by]
    _refuse_missing(column, "model")
    names = column.values.unique(maintain_order=True)
    if len(names) > MAX_MODELS:
        raise column.error(
            f"it has {len(names):,} different values, and the limit is {MAX_MODELS} models. "
            "Name the column that says which model made each row."
        )
    for name in names:
        rows = column.rows_holding(name)
        split[name] = {want: cells.take(rows) for want, cells in table.items()}
    return split


def _refuse_missing(column: Column, noun: str) -> None:
    if column.values.has_nulls():
        row = first_row(column.values.is_null())
        raise column.error(f"the {noun} is missing. Fill it in, or delete the row.", row)


def _pair(sources: Mapping[str, Table], key: Wanted, allow_absent: bool) -> dict[str, Table]:
    """Put every table's rows in the order of the first table's ids."""
    for table in sources.values():
        ids = table[key]
        _refuse_missing(ids, "id")
        row = first_row(~ids.values.is_first_distinct())
        if row is not None:
            earlier = ids.places.of(first_row(ids.values == ids.values[row]) or 0, with_file=False)
            raise ids.error(
                f"id {ids.values[row]!r} is repeated from {earlier}. Keep one row for each id, "
                "or pass --model if the rows come from different models.",
                row,
            )
    (first_name, first), *others = sources.items()
    paired = {first_name: first}
    for name, table in others:
        rows = _rows_of(first[key], table[key])
        if not allow_absent:
            _refuse_absent(rows, first[key], table[key], name)
        if len(table[key].values) > rows.count():
            _refuse_absent(_rows_of(table[key], first[key]), table[key], first[key], first_name)
        found = rows.fill_null(0).to_numpy()
        paired[name] = {
            want: Column(column.name, column.values.gather(rows), column.places.take(found))
            for want, column in table.items()
        }
    return paired


def _rows_of(ids: Column, among: Column) -> pl.Series:
    """The row of `among` that holds each id, or null."""
    index = among.values.to_frame("id").with_row_index("row")
    return ids.values.to_frame("id").join(index, on="id", how="left", maintain_order="left")["row"]


def _refuse_absent(rows: pl.Series, ids: Column, among: Column, source: str) -> None:
    row = first_row(rows.is_null())
    if row is not None:
        files = among.places.files
        lacking = files if among.places.rows is None else f"the rows of {source!r} in {files}"
        raise ids.error(
            f"id {ids.values[row]!r} is not in {lacking} ({rows.null_count():,} of {len(rows):,} "
            "ids are not). Add the row there, or delete it here.",
            row,
        )


def _agreed(sources: Mapping[str, Table], want: Wanted) -> Column:
    """A column that several models' rows repeat, which must say the same each time."""
    first, *others = (table[want] for table in sources.values() if want in table)
    for other in others:
        ours, theirs = first.values, other.values
        if want.kind is not Kind.NUMBER:
            ours, theirs = ours.cast(pl.String), theirs.cast(pl.String)
        differs = ours != theirs
        if want.kind is Kind.LABEL and differs.any():
            as_numbers = ours.cast(pl.Float64, strict=False) == theirs.cast(
                pl.Float64, strict=False
            )
            differs &= ~as_numbers.fill_null(False)
        row = first_row(differs)
        if row is not None:
            raise other.error(
                f"it is {theirs[row]!r} here and {ours[row]!r} for the same id at "
                f"{first.places.of(row)}. Make them agree.",
                row,
            )
    return first


def _name_models(
    sources: Mapping[str, Table], models: Mapping[str, Sequence[Wanted]], by_source: bool
) -> dict[str, Table]:
    """A model is called after its column, or after its file or --model value if need be."""
    found = [
        (source, model, {want: table[want] for want in wants})
        for source, table in sources.items()
        for model, wants in models.items()
        if all(want in table for want in wants)
    ]
    sources_of = Counter(model for _, model, _ in found)
    models_of = Counter(source for source, _, _ in found)

    def name(source: str, model: str) -> str:
        if sources_of[model] == 1 and not by_source:
            return model
        return source if models_of[source] == 1 else f"{source}:{model}"

    named = {name(source, model): table for source, model, table in found}
    if len(named) < len(found):
        return {f"{source}:{model}": table for source, model, table in found}
    return named


def _without_missing(
    shared: Table, models: dict[str, Table], ids: Column | None, options: ReadOptions
) -> Predictions:
    tables = [shared, *models.values()]
    for table in tables:
        for want, column in table.items():
            if options.missing_is_empty and want.kind in (Kind.REFERENCE, Kind.HYPOTHESIS):
                table[want] = column.holding(column.values.fill_null(""))
    columns = [column for table in tables for column in table.values()]
    rows = complete_rows(columns, options.drop_missing)
    if rows is None:
        return Predictions(shared, models, ids, 0)
    shared, *kept = [{want: c.take(rows) for want, c in table.items()} for table in tables]
    return Predictions(
        shared,
        dict(zip(models, kept, strict=True)),
        ids.take(rows) if ids else None,
        len(columns[0].values) - len(rows),
    )

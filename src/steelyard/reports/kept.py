"""A report's arguments at the rows that are scored."""

from collections.abc import Mapping
from typing import Any, cast

from steelyard.inputs.runs import Runs, each_run
from steelyard.reports.groupings import group_columns
from steelyard.reports.shared import Models, Shared, by_argument
from steelyard.sources.kept import Kept
from steelyard.support.arrays import Column, Label

_BY_ROW = "sample_weight", "counts", "clusters", "folds", "repeats", "groups"


class KeptArguments(Kept):
    def __init__(self, y_true: Column, models: Models, shared: Shared, ignore_index: Label) -> None:
        given: dict[str, Any] = dict(shared)
        groups, (runs, _) = group_columns(given.get("groups")), each_run(by_argument(models))
        design = {name: given.get(name) for name in _BY_ROW[:-1]} | dict(groups.values())
        super().__init__({"y_true": y_true, **runs, **design}, runs, ignore_index)
        given |= {name: self.columns[name] for name in _BY_ROW if name in self.columns}
        if isinstance(given.get("groups"), Mapping):
            own = zip(given["groups"], groups.values(), strict=True)
            given["groups"] = {name: self.columns[argument] for name, (argument, _) in own}
        self.y_true, self.shared = self.columns["y_true"], cast(Shared, given)

    def models(self, models: Models) -> Models:
        def kept(argument: str, values: Column) -> Column:
            runs = [self.columns[run] for run in each_run({argument: values})[0]]
            return Runs(runs) if isinstance(values, Runs) else runs[0]

        return [(name, argument, kept(argument, values)) for name, argument, values in models]

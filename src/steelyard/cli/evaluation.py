"""The steps that every evaluating command takes: read, call the report, deliver it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.cli.delivery import check_outputs, deliver
from steelyard.cli.options import Shared
from steelyard.cli.scale import Scale
from steelyard.cli.terminal import complain, progress_bar
from steelyard.cli.translation import in_command_terms
from steelyard.data.tables.columns import Column
from steelyard.data.tables.files import TooLarge, can_stream
from steelyard.data.tables.labels import group_names
from steelyard.data.tables.paths import file_arguments
from steelyard.data.tables.predictions import Predictions, read_predictions
from steelyard.data.tables.request import Kind, ReadOptions, Wanted
from steelyard.data.tables.stacked_runs import read_runs
from steelyard.data.tables.stream import stream_predictions, streamed
from steelyard.data.text import file_name
from steelyard.reports.report import Report, with_notes
from steelyard.reports.training import run_name
from steelyard.results import Finding
from steelyard.support.errors import InputError, listing


class Evaluation:
    """One run of a command. It remembers which columns stand behind each argument."""

    def __init__(
        self, shared: Shared, inputs: Sequence[str | None], scale: Scale | None = None
    ) -> None:
        self.shared = shared
        self.scale = scale
        self.streaming = False
        self.dropped = 0
        self.groups: list[str] = []
        self._origins: dict[str, Sequence[Column]] = {}
        self._keywords: dict[str, Any] = {}
        self._matched = self._filtered = 0
        arguments = (found for pattern in inputs if pattern for found in file_arguments([pattern]))
        paths = [path for argument in arguments for path in argument.files]
        self._files = paths
        refuse_repeats(shared.group or (), "--group")
        if shared.repeat is not None and shared.fold is None:
            raise InputError("--repeat: it counts the repeats of a cross-validation. Add --fold.")
        check_outputs(shared.output, [*paths, *filter(None, [shared.against])])

    def read(
        self,
        files: Sequence[str],
        truth: Sequence[Wanted],
        models: Mapping[str, Sequence[Wanted]],
        more: Mapping[str, Wanted] | None = None,
        **reading: Any,
    ) -> Predictions:
        """Read the command's own columns, and those that describe the sample.

        `more` holds columns that, like those, go to keywords of the report.
        """
        extras = {**self.shared.extra_columns(), **(more or {})}
        options = replace(self.shared.reading(), **reading)
        found = self.table(files, truth, models, list(extras.values()), options)
        self.dropped, self._matched, self._filtered = found.dropped, found.matched, found.filtered
        if found.stacked_alike:
            complain(
                "the files hold the same truth, and are read as one table. If each is a model's, "
                "compare them with --id COL or --by-row."
            )
        if found.paired_by_row:
            complain("the files have no --id, so their rows are paired in the order given.")
        for keyword, want in extras.items():
            column = found.shared[want]
            self._keywords[keyword] = self.argument(keyword, self._settled(want, column))
        if self.shared.group:
            groups = {name: self._keywords.pop(f"groups[{name!r}]") for name in self.shared.group}
            self._keywords["groups"] = groups
        return found

    def _settled(self, want: Wanted, column: Column) -> Column:
        if want.flag != "--group":
            return column
        column = group_names(column, self.shared.letter_case)
        self.groups = self.groups or column.values.unique().to_list()
        return column

    def table(
        self,
        files: Sequence[str],
        truth: Sequence[Wanted],
        models: Mapping[str, Sequence[Wanted]],
        extras: Sequence[Wanted],
        options: ReadOptions,
    ) -> Predictions:
        """The rows in memory if they fit there, and otherwise a stream of them."""
        scale, asked = self.scale, (files, truth, models, extras)
        with progress_bar():
            if self.shared.run is not None:
                return self._runs(asked, options)
            if scale is None:
                return read_predictions(*asked, options)
            paths = (path for argument in file_arguments(files) for path in argument.files)
            whole = next((path for path in paths if not can_stream(path, options)), None)
            mend = "leave out --scheduler and --workers"
            # Validation rows follow the test rows, so that the two share the memory.
            if not (whole is None if self.streaming else scale.on_cluster):
                try:
                    return read_predictions(*asked, replace(options, memory=scale.bytes))
                except TooLarge as large:
                    size = (
                        f"{large.needed // 10**6 + 1}MB" if large.needed else "with a larger size"
                    )
                    mend = f"pass --memory {size} if there is that much"
            _refuse_unless_streamable(whole, options, mend)
            self.streaming = True
            return stream_predictions(*asked, options, scale.runner)

    def _runs(self, asked: tuple[Any, Any, Any, Any], options: ReadOptions) -> Predictions:
        scale, run = self.scale, Wanted(str(self.shared.run), Kind.LABEL, "--run")
        refusal = InputError(
            "--run pairs rows in memory, and cannot do so in chunks. Raise --memory, and leave out "
            "--scheduler and --workers."
        )
        if scale is not None and scale.on_cluster:
            raise refusal
        try:
            options = replace(options, memory=None if scale is None else scale.bytes)
            return read_runs(*asked, options, run, run_name)
        except TooLarge:
            raise refusal from None

    def argument(self, name: str, *columns: Column, model: str | None = None) -> Any:
        """The values to pass as an argument: NumPy for numbers, a matrix for several columns."""
        chunked, origin = streamed(columns) or (None, columns)
        self._origins[name if model is None else f"{name}[{model!r}]"] = origin
        self._origins.setdefault(name, origin)
        if chunked is not None:
            return chunked
        arrays = [c.to_numpy() if c.values.dtype.is_numeric() else c.values for c in columns]
        return arrays[0] if len(arrays) == 1 else np.column_stack(arrays)

    def by_model(self, name: str, found: Predictions) -> dict[str, Any]:
        return {
            model: self.argument(name, *table.values(), model=model)
            for model, table in found.models.items()
        }

    def report(self, make_report: Callable[..., Report], *arguments: Any, **keywords: Any) -> None:
        """Make the report, print and save it, and exit 1 if a requirement is not met."""
        shared = self.shared
        # A command may know groups of its own, such as speakers, beside those in columns.
        groups = {**keywords.get("groups", {}), **self._keywords.get("groups", {})}
        try:
            with progress_bar():
                report = make_report(
                    *arguments,
                    **(self._keywords | keywords | ({"groups": groups} if groups else {})),
                    metrics=shared.metric,
                    cross=shared.cross,
                    reference_group=shared.reference_group,
                    against=shared.against,
                    reps=shared.reps,
                    seed=shared.seed,
                    level=shared.level,
                    require=shared.require or (),
                )
        except InputError as error:
            raise in_command_terms(error, self._origins) from None
        if self.dropped:
            report = report.with_dropped_rows(self.dropped)
        if shared.where:
            report = _with_filter(report, shared.where, self._matched, self._filtered)
        deliver(report, report.unmet, self._files, as_json=shared.json, outputs=shared.output)


def _refuse_unless_streamable(whole: str | None, options: ReadOptions, mend: str) -> None:
    if whole is not None:
        raise InputError(
            f"{file_name(whole)}: only files of Parquet, Arrow or plain UTF-8 CSV can be read in "
            f"chunks. Save it as one of those, or {mend}."
        )
    if options.id_columns or options.model_column or options.by_row:
        flags = "--by-row pairs" if options.by_row else "--id and --model pair"
        raise InputError(
            f"{flags} rows in memory, and cannot do so in chunks. Save one table with a column "
            f"for each model, or {mend}."
        )


def _with_filter(report: Report, where: Sequence[str], matched: int, filtered: int) -> Report:
    message = (
        f"--where {listing(where)} kept {matched:,} of the {matched + filtered:,} rows that were "
        f"read, and left out {filtered:,}."
    )
    settings = {"where": list(where), "filtered_rows": filtered}
    return with_notes(report, [Finding("rows-filtered", None, message)], settings)


def one_column_each(names: Sequence[str], kind: Kind, flag: str) -> dict[str, list[Wanted]]:
    """A model for each column."""
    refuse_repeats(names, flag)
    return {name: [Wanted(name, kind, flag)] for name in names}


def refuse_repeats(names: Sequence[object], flag: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{flag}: {name!r} is named twice. Name it once.")
        seen.add(name)

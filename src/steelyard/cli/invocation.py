"""The steps that every evaluating command takes: read, call the report, deliver it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from steelyard.analysis.options import FLAGS, Provenance
from steelyard.cli.bins import binned
from steelyard.cli.delivery import check_outputs, deliver
from steelyard.cli.error_messages import in_command_terms
from steelyard.cli.options import CommandOptions
from steelyard.cli.scale import Scale
from steelyard.cli.terminal import complain, progress_bar
from steelyard.content.findings import Finding, if_cut_short, some
from steelyard.data.tables.columns import Column, Table
from steelyard.data.tables.files import TooLarge, can_stream
from steelyard.data.tables.labels import group_names
from steelyard.data.tables.pairing import compound_key, run_name
from steelyard.data.tables.paths import file_arguments
from steelyard.data.tables.predictions import Predictions, read_predictions
from steelyard.data.tables.request import Field, Kind, ReadOptions, ReadRequest
from steelyard.data.tables.stream import stream_predictions, streamed
from steelyard.data.text import file_name
from steelyard.inputs.runs import gathered
from steelyard.report.report import Report
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing


class Invocation:
    """One run of a command. It remembers which columns stand behind each argument."""

    def __init__(
        self, shared: CommandOptions, inputs: Sequence[str | None], scale: Scale | None = None
    ) -> None:
        self.shared = shared
        self.scale = scale
        self.streaming = False
        # What the report tells of the rows, and of what was done to them.
        self.settings: dict[str, Any] = {}
        self.findings: list[Finding] = []
        self.groups: list[str] = []
        self._origins: dict[str, Sequence[Column]] = {}
        self._keywords: dict[str, Any] = {}
        # The model of each run's table, and the run's number.
        self._runs_of: dict[str, tuple[str, int]] = {}
        arguments = (each for pattern in inputs if pattern for each in file_arguments([pattern]))
        self._files = [path for argument in arguments for path in argument.files]
        refuse_repeats(shared.groups, "--group")
        refuse_repeats(shared.report["slices"] or (), "--slice")
        if shared.report["repeats"] is not None and shared.report["folds"] is None:
            raise InputError("--repeat: it counts the repeats of a cross-validation. Add --fold.")
        read = [*self._files, *filter(None, [shared.report["against"]])]
        check_outputs(shared.output, read, shared.report["flips"])

    def read(
        self,
        files: Sequence[str],
        truth: Sequence[Field],
        models: Mapping[str, Sequence[Field]],
        more: Mapping[str, Field] | None = None,
        **reading: Any,
    ) -> Predictions:
        """Read the command's own columns, and those that describe the sample.

        `more` holds columns that, like those, go to keywords of the report.
        """
        extras = [*self.shared.extras(), *(more or {}).values()]
        options = replace(self.shared.reading(), **reading)
        request = ReadRequest(files, truth, models, extras, options)
        return self.noted(self.table(request), request, more)

    def noted(
        self,
        predictions: Predictions,
        request: ReadRequest,
        more: Mapping[str, Field] | None = None,
    ) -> Predictions:
        """Keep what the report needs of rows that were read: their names, design and gaps."""
        ids = [predictions.shared[want] for want in request.extras if want.flag == "--id"]
        self.name_rows(compound_key(ids).values if ids else predictions.row_names())
        self._record(predictions, request.truth)
        if predictions.stacked_alike:
            complain(
                "the files hold the same truth, and are read as one table. If each is a model's, "
                "compare them with --id COL or --by-row."
            )
        if predictions.paired_by_row:
            complain("the files have no --id, so their rows are paired in the order given.")
        self.describe(predictions.shared, more)
        return predictions

    def name_rows(self, names: Any) -> None:
        """Where a row of the report is not one of the table, as a sentence is not a token."""
        self._keywords["row_names"] = names

    def describe(self, table: Table, more: Mapping[str, Field] | None = None) -> None:
        """Take the groups, clusters, weights and so on of the report's rows from this table."""
        for argument, want in {**self.shared.extra_columns(), **(more or {})}.items():
            values = self.argument(argument, self._settled(want, table[want]))
            if want.flag == "--bins":
                values = binned(values, self.shared.binned[want.name])
            # An argument such as groups['age'] is one of several columns.
            keyword, bracket, _ = argument.partition("[")
            if bracket:
                values = {**self._keywords.get(keyword, {}), want.name: values}
            self._keywords[keyword] = values

    def _record(self, read: Predictions, truth: Sequence[Field]) -> None:
        if names := [want.name for want in truth if want.flag == "--truth"]:
            self.settings["truth"] = ", ".join(names)
        self.settings["dropped_rows"] = read.dropped
        if read.dropped:
            rows = f"{plural(read.dropped, 'row')} with a missing value"
            message = f"{rows} went unused, for all models alike."
            self.findings.append(Finding("rows-dropped", None, message))
        self.record_lacking(read.lacking)
        self.record_filled(read.filled)
        if where := self.shared.where:
            message = (
                f"--where {listing(where)} kept {read.matched:,} of the "
                f"{read.matched + read.filtered:,} rows that were read, and left out "
                f"{read.filtered:,}."
            )
            self.settings |= {"where": list(where), "filtered_rows": read.filtered}
            self.findings.append(Finding("rows-filtered", None, message))

    def record_lacking(self, lacking: Mapping[str, int], noun: str = "row") -> None:
        """Rows are dropped for all models, so the finding holds for all."""
        if gaps := [f"{model} for {plural(n, noun)}" for model, n in lacking.items() if n]:
            message = (
                f"Predictions are missing: those of {some(gaps)}. These rows were left out for "
                "every model, and may be the hardest ones."
            )
            self.findings.append(Finding("incomplete-results", None, message, if_cut_short(gaps)))

    def record_filled(self, filled: Mapping[str, int]) -> None:
        for name, count in filled.items():
            if count:
                message = (
                    f"{name} lacks {plural(count, 'text')}. An empty text was scored instead, "
                    "which can score better than a bad one."
                )
                model, _ = self._runs_of.get(name, (name, 0))
                self.findings.append(Finding("incomplete-results", model, message))

    def _settled(self, want: Field, column: Column) -> Column:
        if want.flag != "--group":
            return column
        (column,) = group_names([column], self.shared.letter_case)
        self.groups = self.groups or column.values.unique().to_list()
        return column

    def table(self, request: ReadRequest) -> Predictions:
        """The rows in memory if they fit there, and otherwise a stream of them."""
        scale, options = self.scale, request.options
        with progress_bar():
            if self.shared.run is not None:
                return self._runs(request)
            if scale is None:
                return read_predictions(request)
            paths = (
                path for argument in file_arguments(request.patterns) for path in argument.files
            )
            whole = next((path for path in paths if not can_stream(path, options)), None)
            mend = "leave out --scheduler and --workers"
            # Validation rows follow the test rows, so that the two share the memory.
            if not (whole is None if self.streaming else scale.on_cluster):
                try:
                    return read_predictions(_within(request, scale))
                except TooLarge as large:
                    size = large.needed and f"{large.needed // 10**6 + 1}MB"
                    mend = f"pass --memory {size or 'with a larger size'} if there is that much"
            _refuse_unless_streamable(whole, options, mend)
            self.streaming = True
            return stream_predictions(request, scale.runner)

    def _runs(self, request: ReadRequest) -> Predictions:
        scale = self.scale
        refusal = InputError(
            "--run pairs rows in memory, and cannot do so in chunks. Raise --memory, and leave out "
            "--scheduler and --workers."
        )
        if scale is not None and scale.on_cluster:
            raise refusal
        try:
            read = read_predictions(_within(request, scale) if scale else request)
        except TooLarge:
            raise refusal from None
        for model, runs in read.runs.items():
            if len(runs) > 1:
                self._runs_of |= {run_name(model, k): (model, k) for k in range(len(runs))}
        return read

    def argument(self, name: str, *columns: Column, model: str | None = None) -> Any:
        """The values to pass as an argument: NumPy for numbers, a matrix for several columns."""
        chunked, origin = streamed(columns) or (None, columns)
        if model in self._runs_of:
            self._origins["{}[{!r}].runs[{}]".format(name, *self._runs_of[model])] = origin
        self._origins[name if model is None else f"{name}[{model!r}]"] = origin
        self._origins.setdefault(name, origin)
        if chunked is not None:
            return chunked
        arrays = [c.to_numpy() if c.values.dtype.is_numeric() else c.values for c in columns]
        return arrays[0] if len(arrays) == 1 else np.column_stack(arrays)

    def by_model(self, name: str, predictions: Predictions) -> dict[str, Any]:
        return {
            model: self.argument(name, *table.values(), model=model)
            for model, table in predictions.models.items()
        }

    def report(self, make_report: Callable[..., Report], *arguments: Any, **keywords: Any) -> None:
        """Make the report, print and save it, and exit 1 if a requirement is not met."""
        shared = self.shared
        # A command may know groups of its own, such as speakers, beside those in columns.
        groups = {**keywords.get("groups", {}), **self._keywords.get("groups", {})}
        plain = {k: v for k, v in shared.report.items() if not FLAGS[k].column and v is not None}
        keywords = {k: self._with_runs(v) for k, v in keywords.items()} | self._keywords | plain
        try:
            with progress_bar():
                report = make_report(
                    *map(self._with_runs, arguments),
                    **(keywords | ({"groups": groups} if groups else {})),
                    provenance=Provenance(self.settings, self.findings),
                )
        except InputError as error:
            raise in_command_terms(error, self._origins) from None
        deliver(report, report.unmet, self._files, shared.output, shared.json, shared.full)

    def _with_runs(self, given: Any) -> Any:
        """An argument in which the tables of each model's runs have become one entry."""
        if type(given) is tuple:
            return tuple(map(self._with_runs, given))
        if not (self._runs_of and isinstance(given, dict)):
            return given
        return gathered(given, {table: model for table, (model, _) in self._runs_of.items()})


def _within(request: ReadRequest, scale: Scale) -> ReadRequest:
    return replace(request, options=replace(request.options, memory=scale.bytes))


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


def one_column_each(names: Sequence[str], kind: Kind, flag: str) -> dict[str, list[Field]]:
    """A model for each column."""
    refuse_repeats(names, flag)
    return {name: [Field(name, kind, flag)] for name in names}


def refuse_repeats(names: Sequence[object], flag: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{flag}: {name!r} is named twice. Name it once.")
        seen.add(name)

"""A run of `steelyard benchmark`, whose rows are lined up by item and not one to one."""

from collections.abc import Mapping, Sequence
from typing import Any

from steelyard.cli.evaluation import Evaluation
from steelyard.cli.options import Shared
from steelyard.cli.terminal import progress_bar
from steelyard.data.benchmarks.request import ScoreOptions
from steelyard.data.benchmarks.scores import Benchmark, read_benchmark
from steelyard.data.tables.request import ReadOptions, Wanted
from steelyard.reports.benchmark import suite_report
from steelyard.reports.report import Report, with_notes
from steelyard.reports.training import run_name


class BenchmarkRun(Evaluation):
    def __init__(self, shared: Shared, files: Sequence[str], asked: ScoreOptions) -> None:
        super().__init__(shared, files)
        self._asked = asked

    def table(
        self,
        files: Sequence[str],
        truth: Sequence[Wanted],
        models: Mapping[str, Sequence[Wanted]],
        extras: Sequence[Wanted],
        options: ReadOptions,
    ) -> Benchmark:
        with progress_bar():
            self._benchmark = read_benchmark(files, self._asked, extras, options, run_name)
        return self._benchmark

    def make_report(self, **keywords: Any) -> Report:
        report = suite_report(
            self._benchmark.main, self._benchmark.apart, self._asked.pass_at, **keywords
        )
        return with_notes(report, self._benchmark.findings, {"missing": self._asked.missing.value})

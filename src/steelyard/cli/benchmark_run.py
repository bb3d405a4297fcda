"""A run of `steelyard benchmark`, whose rows are lined up by item and not one to one."""

from collections.abc import Mapping, Sequence

from steelyard.cli.invocation import Invocation
from steelyard.cli.options import CommandOptions
from steelyard.cli.terminal import progress_bar
from steelyard.data.benchmarks.request import ScoreOptions
from steelyard.data.benchmarks.scores import Benchmark, read_benchmark
from steelyard.data.tables.request import ReadOptions, Wanted


class BenchmarkRun(Invocation):
    benchmark: Benchmark

    def __init__(self, shared: CommandOptions, files: Sequence[str], asked: ScoreOptions) -> None:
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
            self.benchmark = read_benchmark(files, self._asked, extras, options)
        self.findings += self.benchmark.findings
        self.settings["missing"] = self._asked.missing.value
        return self.benchmark

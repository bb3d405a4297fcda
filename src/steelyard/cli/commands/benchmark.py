"""steelyard benchmark"""

from steelyard.cli.options import CommandOptions, Files, choice, option, switch
from steelyard.cli.terminal import progress_bar
from steelyard.data.benchmarks.request import Missing, ScoreOptions
from steelyard.data.tables.request import ReadRequest
from steelyard.inputs.columns import check_whole


def benchmark(
    files: Files,
    shared: CommandOptions,
    score: list[str] | None = option(
        "--score", "COL", "Each item's score. Repeat if each model has a column."
    ),
    samples: bool = switch("--samples", "Rows with the same --id are samples of one item."),
    pass_at: list[int] | None = option(
        "--pass-at", "K", "Report pass@K, and rank by the first K. Implies --samples."
    ),
    missing: Missing = choice(
        "--missing",
        "For items that some models lack: drop them, or score zero.",
        default=Missing.ERROR,
    ),
    lower_is_better: bool = switch("--lower-is-better", "The scores are losses or errors."),
    human: list[str] | None = option(
        "--human", "COL", "People's scores of some items, to correct a model judge's."
    ),
    width: float | None = option(
        "--width", "W", "Say how many more human labels reach this width."
    ),
) -> None:
    """How well models score on a benchmark, from a row for each item or sample.

    Each file or folder is a model. What lm-evaluation-harness, Inspect, EvalPlus and HELM write
    needs no options, and a folder of their tasks is compared task by task.

    \b
    Examples:
      steelyard benchmark runs/old runs/new
      steelyard benchmark results/*.jsonl --id id --score is_correct
      steelyard benchmark samples.csv --id task --score passed --pass-at 5
      steelyard benchmark old=logs/a.eval new=logs/b.eval
      steelyard benchmark graded.csv --score judge --human human
    """
    from steelyard.cli.invocation import Invocation, refuse_repeats
    from steelyard.data.benchmarks.scores import read_benchmark
    from steelyard.tasks.suite import suite_report

    refuse_repeats(score or (), "--score")
    refuse_repeats(human or (), "--human")
    for k in pass_at or ():
        check_whole(k, "--pass-at", 1)
    asked = ScoreOptions(score or (), samples, pass_at or (), missing, lower_is_better, human or ())
    run = Invocation(shared, files)
    request = ReadRequest(files, [], {}, shared.extras(), shared.reading())
    with progress_bar():
        read = read_benchmark(request, asked)
    run.findings += read.findings
    run.settings["missing"] = missing.value
    if read.scorings:
        run.settings["scores"] = read.scorings
    run.noted(read, request)
    run.report(suite_report, read.main, read.apart, asked.pass_at, read.human, width)

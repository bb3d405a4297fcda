"""The plan of a classification report in which a row may have several labels."""

from steelyard.analysis.data import Data, any_run
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.plan import Plan, Section, by_group
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.metrics.declaration import Measure
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.label_sets import LabelSets
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError
from steelyard.tasks.parts.classes import averages_of, by_class, rare_classes

_EXACT = "Accuracy is the exact match: every label of a row must be right."
_AVERAGES = (
    "A samples average is the mean over rows. Its baseline, like accuracy's, always guesses the "
    "commonest set of labels. The others average the labels' own baselines."
)


def multilabel_plan(data: Data, labels: Column) -> Plan:
    """`labels` names the columns."""

    def read(chosen: Column = None) -> dict[str, list[LabelSets]]:
        return data.each(lambda argument: LabelSets.of(data.source, argument, chosen, labels))

    def measured(measure: Measure) -> list[Estimand]:
        chosen = measure.options.get("labels")
        return [Estimand(measure, samples if chosen is None else read(chosen))]

    samples = read()
    truth = any_run(samples)
    sizes = truth.total(("found",), 0) + truth.total(("missed",), 0)
    if not sizes.any():
        raise InputError("no row has a label, so there is nothing to find.", "y_true")
    exact, hamming = overall = estimands_of(["accuracy", "hamming_loss"], samples)
    averages = averages_of(("macro", "weighted", "micro", "samples"), samples)
    micro_f1, rows = averages["f1", "micro"], plural(data.source.observations, "row")
    labelled = (p for m, runs in samples.items() for p in by_class(data, m, runs, "By label"))
    return Plan(
        data,
        f"Multilabel classification of {rows} with {plural(len(sizes), 'label')}",
        micro_f1,
        sections=[
            Section("Overall", overall, _EXACT),
            Section("Averages", list(averages.values()), _AVERAGES),
        ],
        by_row=exact,
        compared=[averages["f1", "macro"], exact, hamming],
        against_baseline={hamming: "always giving the commoner answer for each label"},
        remarks=list(rare_classes(truth.labels, sizes)),
        resolvers=[MetricResolver(ConfusionMatrix, measured), MetricResolver((), data.models)],
        settings={"multilabel": True, "labels": len(sizes)},
        method_notes=["A row, with all of its labels, is the unit of every interval."],
    ).plus(*labelled, *by_group(data, [hamming, micro_f1], slow=[micro_f1]))

"""The tables of a classification report in which a row may have several labels."""

from steelyard.render.content import Section
from steelyard.reports import groups
from steelyard.reports.classes import add_classes, averaged, find_rare
from steelyard.reports.draft import Draft
from steelyard.reports.lines import lines_of
from steelyard.reports.shared import Models
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.label_sets import LabelSets
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError


def add_multilabel(draft: Draft, models: Models, labels: Column) -> str:
    """Add every table, and give the report's title. `labels` names the columns."""
    samples = {name: LabelSets.of(draft.source, own, names=labels) for name, own, _ in models}
    first = samples[draft.models[0]]
    sizes = first.total(("found",), 0) + first.total(("missed",), 0)
    if not sizes.any():
        raise InputError("no row has a label, so there is nothing to find.", "y_true")
    exact, hamming = overall = lines_of(["accuracy", "hamming_loss"], samples)
    averages = {
        (name, how): averaged(name, how, samples)
        for how in ("macro", "weighted", "micro", "samples")
        for name in ("precision", "recall", "f1")
    }
    micro_f1 = averages["f1", "micro"]
    compared = [micro_f1, averages["f1", "macro"], exact, hamming]
    draft.estimate([*overall, *averages.values()], compared, [hamming])
    draft.blocks += [
        Section(
            "Overall",
            draft.results(overall),
            "Accuracy is the exact match: every label of a row must be right.",
        ),
        Section(
            "Averages",
            draft.results(list(averages.values())),
            "A samples average is the mean over rows. Its baseline, like accuracy's, always "
            "guesses the commonest set of labels. The others average the labels' own baselines.",
        ),
    ]
    draft.compare(compared, announce=True)
    draft.compare_with_nothing(hamming, "always giving the commoner answer for each label")
    for model, sample in samples.items():
        add_classes(draft, model, sample, "By label")
    groups.add_groups(draft, [hamming, micro_f1], [micro_f1])
    draft.offer(ConfusionMatrix, samples)
    draft.offer((), models)
    find_rare(draft, first.labels, sizes)
    draft.settings["multilabel"] = True
    draft.conventions.append("A row, with all of its labels, is the unit of every interval.")
    rows, count = plural(draft.source.observations, "row"), plural(len(sizes), "label")
    return f"Multilabel classification of {rows} with {count}"

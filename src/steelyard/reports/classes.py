"""The parts of a classification report that are about each class or label."""

from collections.abc import Sequence
from dataclasses import replace

from steelyard.inference.caveats import FEW_ROWS
from steelyard.inference.estimation import estimate
from steelyard.metrics.declaration import named
from steelyard.render.content import Section
from steelyard.reports.draft import Draft
from steelyard.reports.findings import some
from steelyard.reports.lines import Line, Samples, lines_of, worst_first
from steelyard.summaries.label_sets import LabelSets
from steelyard.summaries.labels import Labels
from steelyard.support.arrays import Floats, Label

BY_CLASS = "recall", "precision", "f1"


def averaged(name: str, how: str, samples: Samples) -> Line:
    measure = named(name, average=how)
    return Line(measure, samples, {"average": how}, f"{how} {measure.metric.title}")


def add_classes(draft: Draft, model: str, sample: Labels | LabelSets, title: str) -> None:
    classes, against_rest = sample.summary.scored_classes, sample.by_class()
    lines = lines_of(BY_CLASS, {model: against_rest.on(against_rest.source, by_group=True)})
    found = estimate([line.request() for line in lines], draft.inference)
    columns = []
    for line, estimates in zip(lines, found, strict=True):
        # Only the baselines read the true negatives.
        baseline = line.measure.but(average=None).baseline(sample.summary)[None]
        columns.append(line.results(replace(estimates, baseline=baseline), 0, classes))
    places = [{"class": label} for label in classes]
    for column in columns:
        for result, at in zip(column, places, strict=True):
            result.at, result.group = at, None
    recalls, precisions, scores = columns
    labelled = [(line.label, column) for line, column in zip(lines, columns, strict=True)]
    order = worst_first(scores, lines[2].measure)
    results = [(label, column[index]) for index in order for label, column in labelled]
    draft.blocks.append(Section(draft.of(f"{title}, worst F1 first", model), results, by="class"))
    sizes = [(c, r.n, p.n) for c, r, p in zip(classes, recalls, precisions, strict=True)]
    if never := [c for c, true, predicted in sizes if true and not predicted]:
        draft.find(
            "class-never-predicted", model, f"the model never predicts {some(never)}.", never
        )
    if invented := [c for c, true, predicted in sizes if predicted and not true]:
        message = f"the model predicts {some(invented)}, which the truth never has."
        draft.find("class-not-in-truth", model, message, invented)


def find_rare(draft: Draft, classes: Sequence[Label], sizes: Floats) -> None:
    if rare := [c for c, size in zip(classes, sizes.tolist(), strict=True) if 0 < size < FEW_ROWS]:
        few = f"fewer than {FEW_ROWS} rows are of class {some(rare)}"
        draft.find("rare-classes", None, f"{few}, so class averages are rough.", rare)

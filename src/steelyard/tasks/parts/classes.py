"""The parts of a classification report that are about each class or label."""

from collections.abc import Iterator, Sequence

import numpy as np

from steelyard.analysis.breakdowns import ClassBreakdown
from steelyard.analysis.data import Data, Samples
from steelyard.analysis.estimand import Estimand, estimands_of
from steelyard.analysis.plan import Case, Piece, Remark, Section
from steelyard.content.findings import some
from steelyard.content.rows import Listing
from steelyard.inference.caveats import FEW_ROWS
from steelyard.metrics.declaration import AnySample
from steelyard.metrics.lookup import named
from steelyard.summaries.confusion import cells_of
from steelyard.summaries.labels import Labels
from steelyard.support.arrays import Floats, Label

_MOST_CLASSES_IN_MATRIX = 20
_MOST_CONFUSIONS = 10


def averaged(name: str, how: str, samples: Samples) -> Estimand:
    measure = named(name, average=how)
    return Estimand(measure, samples, {"average": how}, f"{how} {measure.metric.title}")


def averages_of(kinds: Sequence[str], samples: Samples) -> dict[tuple[str, str], Estimand]:
    """Precision, recall and F1 under each kind of average."""
    names = "precision", "recall", "f1"
    return {(name, how): averaged(name, how, samples) for how in kinds for name in names}


def by_class(data: Data, model: str, runs: Sequence[AnySample], title: str) -> Iterator[Piece]:
    """One model's table by class. A class that only some runs invent is left to the remark."""
    never, invented = dict[Label, None](), dict[Label, None]()
    for summary in (run.summary for run in runs):
        counts = summary.for_classes(summary.scored_classes)
        is_true, is_predicted = counts.positives > 0, counts.flagged > 0
        for index in np.flatnonzero(is_true != is_predicted):
            (never if is_true[index] else invented)[summary.scored_classes[index]] = None
    shared = set.intersection(*(set(run.summary.scored_classes) for run in runs))
    classes = [label for label in runs[0].summary.scored_classes if label in shared]
    estimands = estimands_of(["recall", "precision", "f1"], {model: runs})
    by = ClassBreakdown("class", data.source, classes)
    yield Section(f"{title}, worst F1 first", estimands, by=by, sorted_by=estimands[2])
    yield from unmatched_classes(model, "predicts", list(never), list(invented))


def unmatched_classes(
    model: str, verb: str, never: Sequence[Label], invented: Sequence[Label]
) -> Iterator[Remark]:
    if never:
        sentence = f"the model never {verb} {some(never)}."
        yield Remark("class-never-predicted", model, sentence, never)
    if invented:
        sentence = f"the model predicts {some(invented)}, which the truth never has."
        yield Remark("class-not-in-truth", model, sentence, invented)


def confusions(model: str, sample: Labels) -> Iterator[Case]:
    matrix = sample.matrix
    if len(sample.classes) <= _MOST_CLASSES_IN_MATRIX:
        names = [str(label) for label in matrix.labels]
        rows = [[name, *line] for name, line in zip(names, matrix.matrix.tolist(), strict=True)]
        listing = Listing("confusion_matrix", model, ["truth", *names], rows)
        yield Case("Confusion matrix", listing, "Rows are the truth, columns the prediction.")
    classes, true, predicted, counts, *_ = cells_of(matrix)
    wrong = np.flatnonzero(true != predicted)
    if len(wrong) and len(classes) > 2:
        most = wrong[np.argsort(-counts[wrong], kind="stable")[:_MOST_CONFUSIONS]]
        rows = [[str(classes[true[i]]), str(classes[predicted[i]]), counts[i].item()] for i in most]
        listing = Listing("confusions", model, ["truth", "predicted", "rows"], rows)
        yield Case("Most frequent confusions", listing)


def rare_classes(classes: Sequence[Label], sizes: Floats) -> Iterator[Remark]:
    if rare := [c for c, size in zip(classes, sizes.tolist(), strict=True) if 0 < size < FEW_ROWS]:
        few = f"fewer than {FEW_ROWS} rows are of class {some(rare)}"
        yield Remark("rare-classes", None, f"{few}, so class averages are rough.", rare)

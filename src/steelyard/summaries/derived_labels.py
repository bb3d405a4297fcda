"""Labels and rankings that are read beside, or from, a model's probabilities."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from steelyard.inputs.labels import Coded, in_order
from steelyard.sources.chunk import Chunk
from steelyard.sources.source import Source
from steelyard.summaries.class_scores import ClassScoreRows, ClassScores
from steelyard.summaries.labels import LabelRows, Labels, no_label_in_common
from steelyard.summaries.probabilities import Probabilities, ProbabilityRows, VocabularyRows
from steelyard.summaries.scores import ScoreRows, Scores
from steelyard.support.arrays import Ints, Label, distinct

ReadProbabilities = Callable[[Chunk], ProbabilityRows]


def guessed_labels(source: Source, argument: str, stated: Probabilities | None) -> Labels:
    """The labels in a column. The truth is read as the probabilities read it, if there are any."""
    guesses = source.check_labels(argument, lambda coded: coded.values)
    truth = stated.classes if stated else source.check_labels("y_true", lambda coded: coded.values)
    if min(len(truth), len(guesses)) > 1 and set(truth).isdisjoint(guesses):
        raise no_label_in_common(truth, guesses, argument)
    if stated is None:
        return Labels.of(source, argument)
    classes = in_order(_classes_of(stated) + guesses)
    return Labels(
        source, partial(_beside, stated.read, argument, classes), [*stated.names, argument], classes
    )


def _beside(
    read: ReadProbabilities, argument: str, classes: tuple[Label, ...], chunk: Chunk
) -> LabelRows:
    rows = chunk.read(read)
    return LabelRows.of(_coded(rows, rows.columns["true"]), chunk.coded(argument), classes)


def is_vocabulary(sample: Probabilities) -> bool:
    return sample.source.first(partial(_has_vocabulary, sample.read), sample.names)


def _has_vocabulary(read: ReadProbabilities, chunk: Chunk) -> bool:
    return isinstance(chunk.read(read), VocabularyRows)


def _classes_of(sample: Probabilities, *, likeliest: bool = False) -> tuple[Label, ...]:
    """Every column's class or, of a vocabulary, those that are ever true or `likeliest`."""
    if not is_vocabulary(sample):
        return in_order(sample.classes)
    held = reduce(np.union1d, sample.each(partial(_held_columns, likeliest)))
    return in_order(sample.classes[column] for column in held.tolist())


def _held_columns(likeliest: bool, chunk: Chunk, rows: ProbabilityRows) -> Ints:
    return np.union1d(rows.columns["true"], rows.likeliest() if likeliest else np.zeros(0, np.intp))


def _coded(rows: ProbabilityRows, columns: Ints) -> Coded:
    held, codes = distinct(columns)
    return Coded(codes, tuple(rows.labels[column] for column in held.tolist()))


def likeliest_labels(sample: Probabilities) -> Labels:
    classes = _classes_of(sample, likeliest=True)
    read = partial(_read_likeliest, sample.read, classes)
    return Labels(sample.source, read, sample.names, classes)


def _read_likeliest(read: ReadProbabilities, classes: tuple[Label, ...], chunk: Chunk) -> LabelRows:
    rows = chunk.read(read)
    return LabelRows.of(_coded(rows, rows.columns["true"]), _coded(rows, rows.likeliest()), classes)


def _class_scores(read: ReadProbabilities, chunk: Chunk) -> ClassScoreRows:
    rows = chunk.read(read)
    return ClassScoreRows(rows.labels, rows.columns["true"], rows.class_scores())


def _one_class(read: Callable[[Chunk], ClassScoreRows], code: int, chunk: Chunk) -> ScoreRows:
    columns = chunk.read(read).columns
    return ScoreRows(columns["true"] == code, columns["scores"][:, code])


def class_rankings(sample: Probabilities) -> ClassScores:
    """Each class against the rest, ranked by its probability."""
    return ClassScores(sample.source, partial(_class_scores, sample.read))


def ranking_of_class(code: int, sample: ClassScores) -> Scores:
    return Scores(sample.source, partial(_one_class, sample.read, code), ())

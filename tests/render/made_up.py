"""Reports written by hand, of a task that the renderers know nothing about."""

import steelyard as sy
from steelyard.content.content import Block, Content
from steelyard.content.keys import At, Key
from steelyard.content.results import Results
from steelyard.content.rows import ComparisonRow, Result


def result(model, metric, *numbers, at=(), **more):
    return Result(Key(metric, At(at), model), *numbers, **more)


def report_of(results, findings=(), comparisons=(), **more):
    """Each result's label is the name of its metric."""
    models = list(dict.fromkeys(each.model for each in results))
    settings = {"version": "0", "level": 0.95, "clusters": None, "weighted": False}
    settings |= {"reps": 100, "seed": 0}
    layout = [Block("Scores", [(each.metric, each.key) for each in results])]
    numbers = Results(results, comparisons=comparisons)
    parts = settings, numbers, layout, results[0].key.estimand, findings
    return sy.Report(Content("new task", "A new task", 100, models, *parts, **more))


def contrast(a, b, winner, p_value=0.01):
    test = sy.Comparison(1, 0, 2, p_value, 0.95, "t")
    return ComparisonRow(Key("BLEU", At(), a, b), test, p_value, winner)

"""Reports written by hand, of a task that the renderers know nothing about."""

import steelyard as sy
from steelyard.render.content import Content, Section
from steelyard.results import Contrast


def report_of(results, findings=(), contrasts=(), **more):
    """Each result's label is the name of its metric."""
    models = list(dict.fromkeys(result.model for result in results))
    settings = {"version": "0", "level": 0.95, "clusters": None, "weighted": False}
    settings |= {"reps": 100, "seed": 0}
    blocks = [Section("Scores", [(result.metric, result) for result in results])]
    contrasts = [(contrast.metric, contrast) for contrast in contrasts]
    parts = settings, findings, blocks, contrasts, []
    return sy.Report(Content("new task", "A new task", 100, models, *parts, **more))


def contrast(a, b, winner, p_value=0.01):
    return Contrast("BLEU", {}, a, b, sy.Comparison(1, 0, 2, p_value, 0.95, "t"), p_value, winner)

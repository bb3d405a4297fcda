"""Plots, which need the `plot` extra.

Each takes a report, or the truth and one model's predictions or a mapping from names to
predictions. It draws on `ax`, or else on a new pyplot figure, and returns the axes.
"""

from steelyard.plot._decisions import decision_curve
from steelyard.plot._estimates import comparison, groups
from steelyard.plot._predictions import calibration, confusion, predicted_vs_true, residuals
from steelyard.plot._scores import det, pr, roc, thresholds
from steelyard.support.docstrings import complete_all as _complete_docstrings

__all__ = [
    "calibration",
    "comparison",
    "confusion",
    "decision_curve",
    "det",
    "groups",
    "pr",
    "predicted_vs_true",
    "residuals",
    "roc",
    "thresholds",
]

_complete_docstrings((globals()[name] for name in __all__), "plot")

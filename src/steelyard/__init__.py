"""Is this model good, and is it better than that one?

The public interface is the names in `__all__`. The subpackages are private.
"""

import importlib as _importlib
import typing as _typing

from steelyard.alignment.edits import Alignment, align
from steelyard.inference.api import (
    bootstrap,
    compare,
    influence,
    interval,
    percentile,
    proportion_interval,
    shuffle_labels,
)
from steelyard.inputs.runs import Runs
from steelyard.metrics.correlations import pearson, spearman
from steelyard.metrics.curves import det_curve, operating_points, pr_curve, roc_curve
from steelyard.metrics.decisions import (
    expected_cost,
    negative_likelihood_ratio,
    positive_likelihood_ratio,
)
from steelyard.metrics.groups import recall_by_group, unseen_groups
from steelyard.metrics.item_scores import mean_score, pass_at_k
from steelyard.metrics.labels import (
    accuracy,
    balanced_accuracy,
    cohen_kappa,
    confusion_matrix,
    dice,
    error_rate,
    f1,
    f_beta,
    false_positive_rate,
    hamming_loss,
    jaccard,
    mcc,
    negative_predictive_value,
    precision,
    recall,
    specificity,
)
from steelyard.metrics.limits import precision_at_alerts, recall_at_alerts, specificity_at_recall
from steelyard.metrics.log_probs import bits_per_byte, log_prob_sums, perplexity_from_log_probs
from steelyard.metrics.prediction_intervals import interval_coverage, interval_width
from steelyard.metrics.probabilities import (
    brier_score,
    calibration_curve,
    cross_entropy,
    expected_calibration_error,
    perplexity,
    probability_sums,
    top_k_accuracy,
)
from steelyard.metrics.regression import (
    explained_variance,
    mae,
    mape,
    mse,
    pinball_loss,
    r2,
    regression_sums,
    rmse,
    sse,
    wape,
)
from steelyard.metrics.retrieval import (
    hit_rate,
    mean_average_precision,
    mrr,
    ndcg,
    precision_at_k,
    recall_at_k,
)
from steelyard.metrics.risks import (
    calibration_intercept,
    calibration_slope,
    net_benefit,
    observed_expected_ratio,
)
from steelyard.metrics.scorecards import gini, ks_statistic, lift
from steelyard.metrics.scorers import scorer
from steelyard.metrics.scores import (
    average_precision,
    equal_error_rate,
    partial_roc_auc,
    precision_at_recall,
    recall_at_fpr,
    recall_at_precision,
    roc_auc,
)
from steelyard.metrics.sequences import (
    character_error_rate,
    edit_counts,
    token_error_rate,
    word_error_rate,
)
from steelyard.metrics.spans import span_f1, span_precision, span_recall
from steelyard.metrics.thresholds import (
    OperatingPoint,
    at_threshold,
    best_threshold,
    precision_at_base_rate,
    threshold_at_fpr,
    threshold_at_recall,
)
from steelyard.metrics.translations import bleu, chrf
from steelyard.results import Comparison, Estimate, Undefined
from steelyard.summaries.confusion import ConfusionMatrix
from steelyard.summaries.operating_points import OperatingPoints
from steelyard.support.docstrings import complete_all as _complete_docstrings
from steelyard.support.errors import GateError, InputError, UndefinedMetricWarning
from steelyard.support.version import VERSION as __version__

if _typing.TYPE_CHECKING:
    from steelyard import plot
    from steelyard.inference.control import shuffled_label_control
    from steelyard.report.report import Report
    from steelyard.tasks.battles import battle_report
    from steelyard.tasks.benchmark import benchmark_report
    from steelyard.tasks.classification import classification_report
    from steelyard.tasks.detection import detection_report
    from steelyard.tasks.perplexity import perplexity_report
    from steelyard.tasks.regression import regression_report
    from steelyard.tasks.retrieval import retrieval_report
    from steelyard.tasks.sequences import sequence_report
    from steelyard.tasks.spans import span_report
    from steelyard.tasks.translations import translation_report
else:
    # Reports and plots are half of the package, so they load on first use.
    _LAZY = {
        "Report": "report.report",
        "battle_report": "tasks.battles",
        "benchmark_report": "tasks.benchmark",
        "classification_report": "tasks.classification",
        "detection_report": "tasks.detection",
        "perplexity_report": "tasks.perplexity",
        "regression_report": "tasks.regression",
        "retrieval_report": "tasks.retrieval",
        "sequence_report": "tasks.sequences",
        "span_report": "tasks.spans",
        "shuffled_label_control": "inference.control",
        "translation_report": "tasks.translations",
    }

    def __getattr__(name):
        if name == "plot":
            return _importlib.import_module("steelyard.plot")
        if name not in _LAZY:
            raise AttributeError(f"module 'steelyard' has no attribute {name!r}")
        module = _importlib.import_module(f"steelyard.{_LAZY[name]}")
        _complete_docstrings([getattr(module, name)])
        return getattr(module, name)

    def __dir__():
        return __all__


__all__ = [
    "Alignment",
    "Comparison",
    "ConfusionMatrix",
    "Estimate",
    "GateError",
    "InputError",
    "OperatingPoint",
    "OperatingPoints",
    "Report",
    "Runs",
    "Undefined",
    "UndefinedMetricWarning",
    "__version__",
    "accuracy",
    "align",
    "at_threshold",
    "average_precision",
    "balanced_accuracy",
    "battle_report",
    "benchmark_report",
    "best_threshold",
    "bits_per_byte",
    "bleu",
    "bootstrap",
    "brier_score",
    "calibration_curve",
    "calibration_intercept",
    "calibration_slope",
    "character_error_rate",
    "chrf",
    "classification_report",
    "cohen_kappa",
    "compare",
    "confusion_matrix",
    "cross_entropy",
    "det_curve",
    "detection_report",
    "dice",
    "edit_counts",
    "equal_error_rate",
    "error_rate",
    "expected_calibration_error",
    "expected_cost",
    "explained_variance",
    "f1",
    "f_beta",
    "false_positive_rate",
    "gini",
    "hamming_loss",
    "hit_rate",
    "influence",
    "interval",
    "interval_coverage",
    "interval_width",
    "jaccard",
    "ks_statistic",
    "lift",
    "log_prob_sums",
    "mae",
    "mape",
    "mcc",
    "mean_average_precision",
    "mean_score",
    "mrr",
    "mse",
    "ndcg",
    "negative_likelihood_ratio",
    "negative_predictive_value",
    "net_benefit",
    "observed_expected_ratio",
    "operating_points",
    "partial_roc_auc",
    "pass_at_k",
    "pearson",
    "percentile",
    "perplexity",
    "perplexity_from_log_probs",
    "perplexity_report",
    "pinball_loss",
    "plot",
    "positive_likelihood_ratio",
    "pr_curve",
    "precision",
    "precision_at_alerts",
    "precision_at_base_rate",
    "precision_at_k",
    "precision_at_recall",
    "probability_sums",
    "proportion_interval",
    "r2",
    "recall",
    "recall_at_alerts",
    "recall_at_fpr",
    "recall_at_k",
    "recall_at_precision",
    "recall_by_group",
    "regression_report",
    "regression_sums",
    "retrieval_report",
    "rmse",
    "roc_auc",
    "roc_curve",
    "scorer",
    "sequence_report",
    "shuffle_labels",
    "shuffled_label_control",
    "span_f1",
    "span_precision",
    "span_recall",
    "span_report",
    "spearman",
    "specificity",
    "specificity_at_recall",
    "sse",
    "threshold_at_fpr",
    "threshold_at_recall",
    "token_error_rate",
    "top_k_accuracy",
    "translation_report",
    "unseen_groups",
    "wape",
    "word_error_rate",
]

_complete_docstrings(globals().get(name) for name in __all__)

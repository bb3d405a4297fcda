"""Is this model good, and is it better than that one?

The public interface is the names imported here, which make up `__all__`. `name as name` tells type
checkers so. The subpackages are private.
"""

# Ruff would give each `name as name` a statement of its own.
# ruff: noqa: I001
import importlib as _importlib
import inspect as _inspect
import typing as _typing

from steelyard.alignment.edits import Alignment as Alignment, align as align
from steelyard.inference.api import (
    bootstrap as bootstrap,
    compare as compare,
    influence as influence,
    interval as interval,
    percentile as percentile,
    proportion_interval as proportion_interval,
    shuffle_labels as shuffle_labels,
)
from steelyard.inputs.runs import Runs as Runs
from steelyard.metrics.correlations import pearson as pearson, spearman as spearman
from steelyard.metrics.curves import (
    det_curve as det_curve,
    operating_points as operating_points,
    pr_curve as pr_curve,
    roc_curve as roc_curve,
)
from steelyard.metrics.decisions import (
    expected_cost as expected_cost,
    negative_likelihood_ratio as negative_likelihood_ratio,
    positive_likelihood_ratio as positive_likelihood_ratio,
)
from steelyard.metrics.groups import (
    recall_by_group as recall_by_group,
    unseen_groups as unseen_groups,
)
from steelyard.metrics.item_scores import mean_score as mean_score, pass_at_k as pass_at_k
from steelyard.metrics.labels import (
    accuracy as accuracy,
    balanced_accuracy as balanced_accuracy,
    cohen_kappa as cohen_kappa,
    confusion_matrix as confusion_matrix,
    dice as dice,
    error_rate as error_rate,
    f1 as f1,
    f_beta as f_beta,
    false_positive_rate as false_positive_rate,
    hamming_loss as hamming_loss,
    jaccard as jaccard,
    mcc as mcc,
    negative_predictive_value as negative_predictive_value,
    precision as precision,
    recall as recall,
    specificity as specificity,
)
from steelyard.metrics.limits import (
    precision_at_alerts as precision_at_alerts,
    recall_at_alerts as recall_at_alerts,
    specificity_at_recall as specificity_at_recall,
)
from steelyard.metrics.log_probs import (
    bits_per_byte as bits_per_byte,
    log_prob_sums as log_prob_sums,
    perplexity_from_log_probs as perplexity_from_log_probs,
)
from steelyard.metrics.prediction_intervals import (
    interval_coverage as interval_coverage,
    interval_width as interval_width,
)
from steelyard.metrics.probabilities import (
    brier_score as brier_score,
    calibration_curve as calibration_curve,
    cross_entropy as cross_entropy,
    expected_calibration_error as expected_calibration_error,
    perplexity as perplexity,
    probability_sums as probability_sums,
    top_k_accuracy as top_k_accuracy,
)
from steelyard.metrics.regression import (
    explained_variance as explained_variance,
    mae as mae,
    mape as mape,
    mse as mse,
    pinball_loss as pinball_loss,
    r2 as r2,
    regression_sums as regression_sums,
    rmse as rmse,
    sse as sse,
    wape as wape,
)
from steelyard.metrics.retrieval import (
    hit_rate as hit_rate,
    mean_average_precision as mean_average_precision,
    mrr as mrr,
    ndcg as ndcg,
    precision_at_k as precision_at_k,
    recall_at_k as recall_at_k,
)
from steelyard.metrics.risks import (
    calibration_intercept as calibration_intercept,
    calibration_slope as calibration_slope,
    net_benefit as net_benefit,
    observed_expected_ratio as observed_expected_ratio,
)
from steelyard.metrics.scorecards import gini as gini, ks_statistic as ks_statistic, lift as lift
from steelyard.metrics.scorers import scorer as scorer
from steelyard.metrics.scores import (
    average_precision as average_precision,
    equal_error_rate as equal_error_rate,
    partial_roc_auc as partial_roc_auc,
    precision_at_recall as precision_at_recall,
    recall_at_fpr as recall_at_fpr,
    recall_at_precision as recall_at_precision,
    roc_auc as roc_auc,
)
from steelyard.metrics.sequences import (
    character_error_rate as character_error_rate,
    edit_counts as edit_counts,
    token_error_rate as token_error_rate,
    word_error_rate as word_error_rate,
)
from steelyard.metrics.spans import (
    span_f1 as span_f1,
    span_precision as span_precision,
    span_recall as span_recall,
)
from steelyard.metrics.thresholds import (
    OperatingPoint as OperatingPoint,
    at_threshold as at_threshold,
    best_threshold as best_threshold,
    precision_at_base_rate as precision_at_base_rate,
    threshold_at_fpr as threshold_at_fpr,
    threshold_at_recall as threshold_at_recall,
)
from steelyard.metrics.translations import bleu as bleu, chrf as chrf
from steelyard.results import Comparison as Comparison, Estimate as Estimate, Undefined as Undefined
from steelyard.summaries.confusion import ConfusionMatrix as ConfusionMatrix
from steelyard.summaries.operating_points import OperatingPoints as OperatingPoints
from steelyard.support.docstrings import complete_all as _complete_docstrings
from steelyard.support.errors import (
    GateError as GateError,
    InputError as InputError,
    UndefinedMetricWarning as UndefinedMetricWarning,
)
from steelyard.support.version import VERSION as _VERSION

__version__ = _VERSION

if _typing.TYPE_CHECKING:
    from steelyard import plot as plot
    from steelyard.inference.control import shuffled_label_control as shuffled_label_control
    from steelyard.report.report import Report as Report
    from steelyard.tasks.battles import battle_report as battle_report
    from steelyard.tasks.benchmark import benchmark_report as benchmark_report
    from steelyard.tasks.classification import classification_report as classification_report
    from steelyard.tasks.detection import detection_report as detection_report
    from steelyard.tasks.perplexity import perplexity_report as perplexity_report
    from steelyard.tasks.regression import regression_report as regression_report
    from steelyard.tasks.retrieval import retrieval_report as retrieval_report
    from steelyard.tasks.sequences import sequence_report as sequence_report
    from steelyard.tasks.spans import span_report as span_report
    from steelyard.tasks.translations import translation_report as translation_report
else:
    _EAGER = {
        name: value
        for name, value in globals().items()
        if not (name.startswith("_") or _inspect.ismodule(value))
    }
    _complete_docstrings(_EAGER.values())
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
    __all__ = sorted([*_EAGER, *_LAZY, "plot", "__version__"])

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

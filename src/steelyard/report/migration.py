"""The headings, labels and definitions of reports from before 0.3.0, which stored none."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from steelyard.content.content import Block
from steelyard.content.keys import Key
from steelyard.content.points import at_point, point_names
from steelyard.content.rows import Definition, Listing, Result
from steelyard.metrics.lookup import declared
from steelyard.report.definitions import definition_of
from steelyard.support.display import exact_percent, percent

_POINT = "max_fpr", "max_alerts", "min_recall", "cost_fp", "cost_fn", "thresholds", "threshold"
_PROBABILITIES = "cross_entropy perplexity brier_score expected_calibration_error top_k_accuracy"
# The metrics of each table that a task had. Any other was added by the user or by a gate.
_HEADINGS = {
    "detect": {
        "Ranking": "rows positive_rows positives prevalence roc_auc average_precision",
        "Probabilities": f"{_PROBABILITIES} impossible_rows",
        "Calibration and net benefit": "calibration_slope calibration_intercept "
        "observed_expected_ratio net_benefit",
    },
    "classify": {
        "Overall": "accuracy balanced_accuracy mcc cohen_kappa hamming_loss",
        "Class averages": "precision recall f1",
        "Probabilities": f"{_PROBABILITIES} impossible_rows roc_auc average_precision",
    },
    "regress": {
        "Errors": "rmse mae r2 explained_variance mape mse sse mean_error",
        "Quantile forecasts": "pinball_loss share_covered",
    },
    "perplexity": {
        "Per byte": "bits_per_byte bytes",
        "Per token": "perplexity_from_log_probs cross_entropy impossible_rows tokens",
    },
    "wer": {
        "Errors": "word_error_rate character_error_rate token_error_rate substitutions deletions "
        "insertions reference_length"
    },
    "bleu": {"Scores": "bleu chrf hypothesis_length reference_length"},
    "benchmark": {
        "Scores": "mean_score pass_at_k mean_score_over_groups pass_at_k_over_groups samples"
    },
}
_TITLES = {
    "tp": "found (TP)",
    "fn": "missed (FN)",
    "fp": "false alarms (FP)",
    "tn": "passed (TN)",
    "perplexity_from_log_probs": "perplexity",
    "precision_at_base_rate": "precision",
    "alerts_per_find_at_base_rate": "alerts per find",
}
_CASES = {
    "worst_rows": "Largest errors",
    "confusions": "Most frequent confusions",
    "substitutions": "Commonest substitutions",
    "uncertainty": "Where the uncertainty comes from",
}


def described(
    task: str, settings: Mapping[str, Any], results: Sequence[Result], cases: Sequence[Listing]
) -> tuple[dict[Key, Definition], list[Block]]:
    by_estimand: dict[Key, list[Result]] = {}
    for result in results:
        key = Key(result.metric, result.key.at.without("class"))
        by_estimand.setdefault(key, []).append(result)
    definitions = {}
    for key, rows in by_estimand.items():
        label, point = _label(rows[0]), _point(rows[0])
        definition = definition_of(at_point(label, point) if point else label, None, rows)
        if settings.get("better") == "lower" and definition.better:
            definition = definition._replace(better="lower")
        definitions[key] = definition
    blocks = list(_blocks(task, results))
    for index, case in enumerate(cases):
        if case.rows:
            title = _CASES.get(case.name) or _title(case.name).capitalize()
            blocks.append(Block(_titled(title, case.model), case=index))
    return definitions, blocks


def _titled(title: str, model: str | None) -> str:
    return f"{title}: {model}" if model else title


def _title(name: str) -> str:
    metric = declared(name)
    return _TITLES.get(name) or (metric.title if metric else name.replace("_", " "))


def _point(result: Result) -> dict[str, Any]:
    """The settings that name a result's operating point, if it has one."""
    at = result.key.at
    if "threshold" not in result.at or result.metric == "net_benefit":
        return {}
    names = ("threshold",) if "threshold" in at else _POINT
    point = {name: at[name] for name in names if name in at}
    return point if point.keys() - {"cost_fp", "cost_fn"} or len(point) == 2 else {}


def _label(result: Result) -> str:
    at, title = result.key.at.without("class", "n_bins", *_point(result)), _title(result.metric)
    title = f"{at['average']} {title}" if "average" in at else title
    if result.metric == "net_benefit" and "threshold" in at:
        return f"{title} at {exact_percent(at['threshold'])}"
    if isinstance(at.get("base_rate"), float):
        return f"{title} at {percent(at['base_rate'])}"
    more = [f"{v}" if k == "unit" else f"{k} {v}" for k, v in at.without("average").items()]
    return f"{title} ({', '.join(more)})" if more else title


def _blocks(task: str, results: Sequence[Result]) -> Iterator[Block]:
    """The JSON lists results table by table, so a table ends where the heading changes."""
    tables = _HEADINGS.get(task, {}).items()
    headings = {name: title for title, names in tables for name in names.split()}
    several = len({result.model for result in results} - {None}) > 1
    model = None

    def table_of(result: Result) -> tuple[str, str | None]:
        nonlocal model
        # A fact about a group goes with the model before it.
        model = result.model or model
        point, whose, by = _point(result), several and model, result.key.breakdown
        if by is not None and point:
            title = f"By {by} at {point_names(point).phrase}, worst recall first"
            return _titled(title, whose or None), "group"
        if by is not None:
            order = "without a threshold" if task == "detect" else "worst first"
            return _titled(f"By {by}, {order}", whose or None), "group"
        if "class" in result.key.at and result.metric != "average_precision":
            return _titled("By class, worst F1 first", whose or None), "class"
        if point:
            return f"At {point_names(point).title}", None
        return headings.get(result.metric, "Your metrics"), None

    for (title, by), rows in groupby(results, table_of):
        cells = [(_label(result), result.key) for result in rows]
        if by is None:
            cells = [
                (f"{label}, class {key.at['class']}" if "class" in key.at else label, key)
                for label, key in cells
            ]
        yield from _with_like_lines(title, by, cells) if by else [Block(title, cells)]


def _with_like_lines(title: str, by: str, cells: Sequence[tuple[str, Key]]) -> Iterator[Block]:
    """By group or class, a table holds the lines that have the same columns."""
    lines: list[dict[str, Key]] = []
    for _, same in groupby(cells, lambda cell: (cell[1].group, cell[1].at.get("class"))):
        lines.append({})
        for label, key in same:
            if label in lines[-1]:
                lines += [{}]
            lines[-1][label] = key
    for _, alike in groupby(lines, list):
        yield Block(title, [cell for line in alike for cell in line.items()], by=by)

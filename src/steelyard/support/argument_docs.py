"""What each shared argument and result means, written once for every docstring."""

_ARRAY, _OPTIONAL_ARRAY = "array-like", "array-like, optional"
_LABELS = _ARRAY, "The true labels. A summary may stand in for both arrays."

# By name: the type and the meaning.
ARGUMENTS: dict[str, tuple[str, str]] = {
    "y_true": (_ARRAY, "The truth."),
    "y_pred": (_ARRAY, "The model's predictions, in the form that the metric takes."),
    "a": (_ARRAY, "The first model's predictions, or its `Runs`."),
    "alpha": ("float", "The quantile that is forecast, between 0 and 1."),
    "average": (
        "str or None",
        'How classes combine: "binary", "macro", "micro", "weighted" or, for several labels a '
        'row, "samples". None gives a value for each class.',
    ),
    "ax": ("matplotlib Axes, optional", "Where to draw. The default is a new figure."),
    "b": (_ARRAY, "The second model's predictions, on the same rows."),
    "band": ("bool", "Whether to draw the band of uncertainty."),
    "base": ("float", "The base of the logarithm. 2 gives bits."),
    "base_rate": ("float", "The share of rows that are positive where the model is used."),
    "beta": ("float", "How many times as much recall counts as precision does."),
    "clusters": (
        _OPTIONAL_ARRAY,
        "Each row's patient, customer or speaker, where one has several rows. Intervals and tests "
        "then allow for it.",
    ),
    "confidence": ("float, optional", "Keep the limit on new rows with this probability."),
    "cost_fn": ("float, optional", "The price of a miss."),
    "cost_fp": ("float, optional", "The price of a false alarm."),
    "costs": ('{"unit", "nist"}', '"nist" aligns with the costs of sclite.'),
    "counts": (_OPTIONAL_ARRAY, "How many identical rows each row stands for."),
    "earlier": (_ARRAY, "The groups seen before, as in training."),
    "eps": ("float, optional", "Keep probabilities this far from 0 and 1."),
    "fit_predict": ("function", "Trains on the labels it is given, and returns test predictions."),
    "folds": (_OPTIONAL_ARRAY, "Each row's test fold, in stacked cross-validation predictions."),
    "fpr": ("float", "The false positive rate."),
    "from_logits": ("bool", "Whether the predictions are logits."),
    "groups": (
        _ARRAY,
        "Each row's group, for results by group. A report also takes a mapping from names to such "
        "columns.",
    ),
    "if_undefined": ("float, optional", "The value to return in place of `Undefined`."),
    "ignore_index": (
        "label, optional",
        "Leave out the rows with this true label, such as -100. It is no class of an average.",
    ),
    "ignore_spaces": ("bool", "Whether to leave out spaces when characters are aligned."),
    "k": ("int", "How many of the most probable classes count as a hit."),
    "labels": (_OPTIONAL_ARRAY, "Every class, in order. The default is the sorted classes."),
    "language": ("str, optional", 'A code such as "tr", whose rules for case apply.'),
    "relevant_from": ("float, default 1", "The lowest grade that counts as relevant."),
    "strict": ("bool, default False", "Leave out spans whose tags break their scheme."),
    "later": (_ARRAY, "The groups seen now, as in testing."),
    "level": ("float", "The confidence level of intervals. Tests are at 1 − `level`."),
    "log_fpr": ("bool", "Whether the false positive rate has a logarithmic axis."),
    "max_fpr": ("float", "The highest false positive rate allowed."),
    "method": ("str", "How the bounds are found, as described above."),
    "metric": ("function", "One of steelyard's metrics, or any function of two arrays."),
    "metric_args": ("", "The metric's own keywords, `sample_weight` among them."),
    "min_precision": ("float", "The lowest precision allowed."),
    "min_recall": ("float", "The share of the positives that must be found."),
    "multioutput": (
        '{"sum", "uniform_average", "raw_values"}',
        "How the errors of a vector's outputs combine.",
    ),
    "n_bins": ("int", "The number of bins."),
    "normalize": (
        '{None, "case", "basic", "nfkc", "whisper"} or function',
        "What to ignore in the text. See `align`.",
    ),
    "options": ("", "`sample_weight`, `clusters`, `level` and the like, as in the reports."),
    "output": ("int, optional", "The column of a vector target."),
    "period": (
        "str, optional",
        'The step of `time`: "hour", "day", "week" or "month". By default its span decides.',
    ),
    "pos_label": (
        "label, optional",
        "The positive class. Needed unless the labels are booleans, 0 and 1, or −1 and 1.",
    ),
    "recall": ("float", "The share of the positives that are found."),
    "reduction": ('{"mean", "sum"}', "Whether the rows' losses are averaged or added."),
    "repeats": (_OPTIONAL_ARRAY, "Each row's repeat of the cross-validation."),
    "reps": ("int", "The number of resamples, where any are drawn."),
    "rounds": ("int", "How many times to shuffle and train."),
    "sample_weight": (_OPTIONAL_ARRAY, "Each row's weight."),
    "seed": ("int", "The seed of whatever is drawn at random."),
    "seen_groups": ("iterable, optional", "The groups that training saw."),
    "standardized": ("bool", "Whether to rescale so that chance is 0.5 and perfection 1."),
    "strategy": ('{"uniform", "quantile"}', "Bins of equal width, or of about as many rows."),
    "stratified": ("bool", "Whether every resample keeps the size of each class."),
    "threshold": ("float", "Scores from this up are flagged."),
    "time": (
        _OPTIONAL_ARRAY,
        "Each row's date, time or number in time. Intervals and tests then allow for serial "
        "correlation. The default is a pandas DatetimeIndex, if the rows have one.",
    ),
    "unit": ("str", 'What the text is split into, such as "word" or "character".'),
    "weights": ('{None, "linear", "quadratic"}', "How mistakes between ordered classes count."),
    "y_test": (_ARRAY, "The true labels of the test rows."),
    "y_train": (_ARRAY, "The true labels of the training rows."),
}

# Where an argument means something narrower, by the family of a metric or the name of a function.
_SCORES = {
    "y_true": _LABELS,
    "y_pred": (_ARRAY, "The scores, higher if positive, or the two columns of `predict_proba`."),
}
_NUMBERS = {"y_true": (_ARRAY, "The true numbers."), "y_pred": (_ARRAY, "The predicted numbers.")}
_TEXTS = {
    "y_true": ("list of str", "The reference of each utterance."),
    "y_pred": ("list of str", "The model's transcript of each utterance."),
}
_PLOTS = {
    "y_true": ("array-like or Report", "The truth, or a report to draw from."),
    "y_pred": ("array-like or mapping", "One model's predictions, or each model's by name."),
}
NARROWER: dict[str, dict[str, tuple[str, str]]] = {
    "Labels": {"y_true": _LABELS, "y_pred": (_ARRAY, "The predicted labels.")},
    "Probabilities": {
        "y_true": _LABELS,
        "y_pred": (_ARRAY, "The probability of the positive class, or a column for each class."),
    },
    **dict.fromkeys(("Scores", "thresholds", "curves", "groups"), _SCORES),
    **dict.fromkeys(("Regression", "regression"), _NUMBERS),
    **dict.fromkeys(("Sequences", "sequences"), _TEXTS),
    "Retrieval": {
        "y_true": (
            "mapping or data frame",
            "The judgments: `{query: {document: grade}}`, `{query: [relevant documents]}`, or a "
            "frame with the columns query, document and relevance.",
        ),
        "y_pred": (
            "mapping or data frame",
            "The run: `{query: {document: score}}`, `{query: [documents, best first]}`, or a "
            "frame with the columns query, document and score.",
        ),
        "k": ("int, optional", "How many of the top results count. The default is all."),
        "sample_weight": ("mapping or array-like, optional", "The weight of each query."),
    },
    "Spans": {
        "y_true": ("list of lists", "Each sentence's tags, or its spans as (start, end, type)."),
        "y_pred": ("list of lists", "Each sentence's predicted tags or spans."),
        "labels": ("list of str, optional", "The types of span that count. The default is all."),
    },
    "plot": _PLOTS | {"normalize": ('{None, "true"}', '"true" shows shares of each true class.')},
    "percentile": {"values": (_ARRAY, "The numbers."), "p": ("float", "From 0 to 1.")},
    "proportion_interval": {"k": ("float", "The successes."), "n": ("float", "The trials.")},
    "shuffle_labels": {"labels": (_ARRAY, "The labels, which are left as they are.")},
}

# By the name of the type, or of the function where that says more.
RESULTS = {
    "Axes": "The axes that were drawn on.",
    "Comparison": "With `difference`, `low`, `high`, `p_value`, `standard_error` and `caveat`.",
    "ControlResult": "With `leak`, `p_value`, `mean`, `chance` and each round's value and seed.",
    "DetCurve": "The arrays `thresholds`, `fpr` and `fnr`.",
    "EditCounts": "With `substitutions`, `deletions`, `insertions` and `reference_length`.",
    "Estimate": "With `value`, `low`, `high`, `method`, `standard_error` and `caveat`.",
    "OperatingPoint": "With `threshold`, the four counts, `recall`, `fpr` and `precision`.",
    "OperatingPoints": "The arrays `thresholds`, `tp` and `fp`. Those of batches add up.",
    "PrCurve": "The arrays `thresholds`, `recall` and `precision`.",
    "RegressionSums": "The sums of these rows.",
    "Report": "Print it, save it or check it.",
    "RocCurve": "The arrays `thresholds`, `fpr` and `tpr`.",
    "float": "The value, or `Undefined` with the reason why there is none.",
    "percentile": "The interpolated value.",
    "recall_by_group": "Each group's positives, finds and recall.",
    "shuffle_labels": "A shuffled copy.",
    "unseen_groups": "The groups that are new.",
}

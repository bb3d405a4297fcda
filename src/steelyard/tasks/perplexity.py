"""The report on a language model's log-probabilities."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from steelyard.analysis.data import ByRun, Data, any_run, by_run, first_runs
from steelyard.analysis.estimand import Estimand
from steelyard.analysis.models import Model, columns_of, models_of
from steelyard.analysis.plan import Part, Plan, Remark, Section, by_group, counts
from steelyard.analysis.task import task
from steelyard.analysis.user_metrics import MetricResolver
from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.frames import as_models
from steelyard.inputs.log_probs import BYTES, MASK, TOKENS
from steelyard.metrics.declaration import Measure
from steelyard.metrics.formula import PLAIN
from steelyard.metrics.log_probs import overflows, padding_problem, why_no_tokens
from steelyard.metrics.lookup import named
from steelyard.summaries.log_probs import BYTE_COUNTS, LogProbSample, log_probs_of, share_tokens
from steelyard.summaries.probabilities import LogProbSums
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError, listing
from steelyard.tasks.parts.probabilities import impossible_rows

_NOT_CLUSTERED = (
    "tokens were taken as independent; for honest intervals, give each one's document as its "
    "cluster."
)

LogProbs = ByRun[LogProbSample]


@task("perplexity")
def perplexity_report(
    log_probs: Column,
    *,
    base: float | None = None,
    mask: Column = None,
    n_tokens: Column = None,
    n_bytes: Column = None,
    **options: Any,
) -> Plan:
    """A language model's perplexity, pooled over tokens, and its bits per byte.

    Parameters
    ----------
    log_probs : array-like, or a mapping from the names of models to such arrays
        The log-probability of each token: one list, a list for each sequence, or a
        (batch, length) array or tensor.
    base : float, optional
        The base of the logarithms, if it is not e.
    mask : array-like, or a mapping with one for each model, optional
        Of the same shape as `log_probs`: 1 or True for a token, and 0 or False for padding.
    n_tokens : array-like, or a mapping with one for each model, optional
        Says that each of `log_probs` is the sum over a document of so many tokens.
    n_bytes : array-like, optional
        The length in bytes of each row's text. With it, models are compared on bits per byte.

    Returns
    -------
    Report
        Models with different numbers of tokens are not compared on perplexity.

    Examples
    --------
    >>> perplexity_report([-1, -2, -3], base=2).check("perplexity < 4.001")
    []
    """
    models = models_of(as_models(log_probs), "log_probs")
    columns = columns_of(models)
    beside: dict[str, dict[str, str]] = {argument: {} for argument in columns}
    for keyword, given in ((MASK, mask), (TOKENS, n_tokens), (BYTES, n_bytes)):
        for run, argument, values in _for_each_run(given, keyword, models):
            beside[run][keyword], columns[argument] = argument, values
    for argument, values in columns.items():
        refuse_chunked(values, argument)
    data = Data.of(options, models, columns)
    samples = data.each(lambda run: log_probs_of(data.source, run, base, beside[run]))
    first, *others = every = [run for runs in samples.values() for run in runs]
    alike = all(share_tokens(first, other) for other in others)
    are_tokens = n_tokens is None and all(map(_has_a_row_for_each_token, every))
    uncounted = [] if n_tokens is not None else list(_uncounted(models, samples))
    refusal = uncounted[0][1] if uncounted else None
    if n_bytes is None and all(map(overflows, every)):
        refusal = None
    if refusal and n_bytes is None:
        raise refusal
    # An estimand compares its models, so those with different tokens get one each.
    comparable = [samples] if alike else [{model: runs} for model, runs in samples.items()]
    per_byte = [] if n_bytes is None else [Estimand(named("bits_per_byte"), samples)]
    parts, losses, per_token = list(map(_per_byte, per_byte)), list[Estimand](), list[Estimand]()
    # Bits per byte need no count of tokens.
    if not refusal:
        part, losses, per_token = _per_token(samples, comparable)
        parts.append(part)
    compared = [*per_byte, *losses, *per_token] if alike else per_byte
    tables = [[*per_byte, *per_token]] if alike else [[each] for each in (*per_byte, *per_token)]
    remarks = list(_tokenizer_remarks(alike, bool(per_byte), bool(per_token)))
    remarks += [remark for remark, _ in uncounted]
    if are_tokens and not (refusal or data.source.clustered):
        remarks.append(Remark("tokens-not-clustered", None, _NOT_CLUSTERED))
    subject = "Perplexity" if per_token else "Bits per byte"
    is_by_token = alike and bool(per_token)
    size = _total(first, "tokens") if is_by_token else data.source.observations
    return Plan(
        data,
        f"{subject} over {plural(size, 'token' if is_by_token else 'row')}",
        compared[0] if compared else None,
        compared=compared,
        remarks=remarks,
        resolvers=[MetricResolver(LogProbSums, partial(_asked_for, comparable, per_byte, refusal))],
        settings={"unit": "nats", "base": math.e if base is None else base},
    ).plus(*parts, *(section for table in tables for section in by_group(data, table)))


def _for_each_run(
    given: Column, keyword: str, models: Sequence[Model]
) -> list[tuple[str, str, Column]]:
    """The argument of each run, and the argument and values of the column that goes with it."""
    if not isinstance(given, Mapping) or keyword == BYTES:
        return [] if given is None else [(run, keyword, given) for run in columns_of(models)]
    beside = {model.name: model.runs for model in models_of(given, keyword)}
    sizes = {name: sum(v is not None for v in runs.values()) for name, runs in beside.items()}
    if sizes != {model.name: len(model.runs) for model in models}:
        names = listing([model.name for model in models])
        problem = f"give it one entry for each of the models {names}, and each run."
        raise InputError(problem, keyword)
    return [
        (run, *column)
        for model in models
        for run, column in zip(model.runs, beside[model.name].items(), strict=True)
    ]


def _total(sample: LogProbSample, *key: str) -> int:
    return int(sample.total(key, power=0)[0])


def _has_a_row_for_each_token(sample: Any) -> bool:
    return bool(sample.kept_rows().columns["tokens"].max() == 1)


def _per_byte(bits: Estimand) -> Part:
    size = counts("bytes", "bytes", {None: [any_run(bits.samples).total(BYTE_COUNTS, 0)[0]]})
    return Part(
        sections=[Section("Per byte", [bits, size])],
        method_notes=["Bits per byte are the total loss in bits over the total of bytes."],
    )


def _per_token(
    samples: LogProbs, comparable: Sequence[LogProbs]
) -> tuple[Part, list[Estimand], list[Estimand]]:
    """Also give the cross-entropies, and the perplexities."""
    pooled = named("perplexity_from_log_probs")
    in_nats = pooled.redeclared(scale=PLAIN, bounds=(0, math.inf))
    perplexities = [Estimand(pooled, each, title="perplexity") for each in comparable]
    losses = [
        Estimand(in_nats, each, {"unit": "nats"}, "cross-entropy (nats)", "cross_entropy")
        for each in comparable
    ]
    impossible, remarks = impossible_rows(replace(losses[0], samples=samples))
    whose = samples if len(comparable) > 1 else {None: [any_run(samples)]}
    tokens = counts("tokens", "tokens", by_run(lambda run: _total(run, "tokens"), whose))
    advice = "Leave the padding out, or pass mask= in Python."
    for model, problems in by_run(padding_problem, samples).items():
        remarks += [Remark("padded-log-probs", model, f"{p} {advice}") for p in problems if p][:1]
    note = "A uniform guess would score a perplexity equal to the size of the vocabulary."
    part = Part(
        sections=[Section("Per token", [*perplexities, *losses, impossible, tokens], note)],
        remarks=remarks,
        method_notes=["Perplexity is the exponential of the mean loss over all tokens."],
        plot_data={
            "log_probs": {model: run.kept_rows() for model, run in first_runs(samples).items()}
        },
    )
    return part, losses, perplexities


def _asked_for(
    comparable: Sequence[LogProbs],
    per_byte: Sequence[Estimand],
    refusal: InputError | None,
    measure: Measure,
) -> list[Estimand]:
    """The estimands of a metric that the user names."""
    for name in measure.metric.family.defaults:
        if measure.options[name] is not None:
            raise InputError(f"`{name}` is the same for every metric. Give it once.", "metrics")
    if BYTES not in measure.options:
        if refusal:
            raise refusal
        return [Estimand(measure, each) for each in comparable]
    if not per_byte:
        raise InputError("bits per byte need the length of each text. Pass n_bytes.", "metrics")
    return [Estimand(measure, per_byte[0].samples)]


def _tokenizer_remarks(alike: bool, has_bytes: bool, has_perplexity: bool) -> Iterator[Remark]:
    if not alike:
        advice = "Compare them on bits per byte, with --bytes (n_bytes= in Python)."
        sentence = (
            "the models have different numbers of tokens for the same rows, so their perplexities "
            "cannot be compared and name no winner. "
        ) + ("They are compared on bits per byte." if has_bytes else advice)
        yield Remark("different-tokenizers", None, sentence)
    elif has_perplexity:
        sentence = "perplexity compares only models that share a tokenizer."
        yield Remark("same-tokenizer", None, sentence)


def _uncounted(models: Sequence[Model], samples: LogProbs) -> Iterator[tuple[Remark, InputError]]:
    """For each run whose tokens cannot be counted: why, as a remark and as a refusal."""
    for model in models:
        for argument, sample in zip(model.runs, samples[model.name], strict=True):
            if unknown := why_no_tokens(sample):
                code, sentence = unknown
                yield Remark(code, model.name, sentence), InputError(sentence, argument)

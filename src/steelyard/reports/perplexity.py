"""The report on a language model's log-probabilities."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Unpack

import numpy as np

from steelyard.inputs.columns import refuse_chunked
from steelyard.inputs.log_probs import BYTES, MASK, TOKENS
from steelyard.metrics.declaration import AnySample, Measure, named
from steelyard.metrics.formula import PLAIN
from steelyard.metrics.log_probs import padding_problem
from steelyard.render.content import Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line, Samples, counted
from steelyard.reports.probabilities import impossible_rows
from steelyard.reports.report import Report
from steelyard.reports.shared import Shared, by_argument, named_models, with_shared_keywords
from steelyard.reports.training import model_of
from steelyard.summaries.log_probs import BYTE_COUNTS, LogProbSample, log_probs_of, share_tokens
from steelyard.summaries.probabilities import LogProbSums
from steelyard.support.arrays import Column
from steelyard.support.display import number, plural
from steelyard.support.errors import InputError, listing

# The loss of a uniform guess among a million tokens. No model does worse on a typical token.
_WORST_LOSS = math.log(1e6)


@with_shared_keywords
def perplexity_report(
    log_probs: Column,
    *,
    base: float | None = None,
    mask: Column = None,
    n_tokens: Column = None,
    n_bytes: Column = None,
    **shared: Unpack[Shared],
) -> Report:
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
    models = named_models(log_probs, "log_probs")
    columns = by_argument(models)
    beside: dict[str, dict[str, str]] = {name: {} for name, _, _ in models}
    for keyword, given in ((MASK, mask), (TOKENS, n_tokens), (BYTES, n_bytes)):
        for model, argument, values in _for_each_model(given, keyword, list(beside)):
            beside[model][keyword], columns[argument] = argument, values
    for argument, values in columns.items():
        refuse_chunked(values, argument)
    draft = Draft("perplexity", list(beside), columns, shared)
    samples = {
        m: log_probs_of(draft.source, argument, base, beside[m]) for m, argument, _ in models
    }
    summed = [m for m, sample in samples.items() if n_tokens is None and _seem_summed(sample)]
    first, *others = samples.values()
    alike = all(share_tokens(first, other) for other in others)
    draft.settings["unit"] = "nats"

    # A line compares its models, so those with different tokens get a line each.
    apart = [{k: s for k, s in samples.items() if model_of(k) == model} for model in draft.names]
    comparable = [samples] if alike else apart
    per_byte = [] if n_bytes is None else [_add_bytes(draft, samples)]
    # Bits per byte need no count of tokens, and a perplexity that takes sums for tokens is absurd.
    losses, per_token = ([], []) if per_byte and summed else _add_tokens(draft, comparable)
    if compared := [*per_byte, *losses, *per_token] if alike and not summed else per_byte:
        draft.compare(compared, announce=True)
    for lines in [[*per_byte, *per_token]] if alike else [[own] for own in per_byte + per_token]:
        groups.add_groups(draft, lines)
    draft.offer(LogProbSums, partial(_asked_for, comparable, per_byte))
    if not alike:
        _find_other_tokenizers(draft, has_bytes=bool(per_byte))
    elif per_token:
        draft.find(
            "same-tokenizer", None, "perplexity compares only models that share a tokenizer."
        )
    for model in summed:
        _find_sums(draft, model, samples[model], has_perplexity=bool(per_token))
    single = n_tokens is None and all(map(_is_one_token_a_row, samples.values()))
    if single and not (summed or draft.source.clustered):
        message = (
            "tokens were taken as independent; for honest intervals, give each one's document as "
            "its cluster."
        )
        draft.find("tokens-not-clustered", None, message)
    if alike and per_token:
        return draft.finish(f"Perplexity over {plural(_total(first, 'tokens'), 'token')}")
    subject = "Perplexity" if per_token else "Bits per byte"
    return draft.finish(f"{subject} over {plural(draft.source.observations, 'row')}")


def _for_each_model(
    given: Column, keyword: str, models: list[str]
) -> list[tuple[str, str, Column]]:
    """Each model, the name of its argument, and its column."""
    if not isinstance(given, Mapping) or keyword == BYTES:
        return [] if given is None else [(model, keyword, given) for model in models]
    own = named_models(given, keyword)
    if {name for name, _, values in own if values is not None} != set(models):
        raise InputError(f"give it one entry for each of the models {listing(models)}.", keyword)
    return own


def _total(sample: AnySample, *key: str) -> int:
    return int(sample.total(key, power=0)[0])


def _add_bytes(draft: Draft, samples: Mapping[str, LogProbSample]) -> Line:
    line = Line(named("bits_per_byte"), samples)
    draft.estimate([], compared=[line])
    size = counted(None, "bytes", _total(samples[draft.models[0]], *BYTE_COUNTS))
    draft.blocks.append(Section("Per byte", [*draft.results([line]), ("bytes", size)]))
    draft.conventions.append("Bits per byte are the total loss in bits over the total of bytes.")
    return line


def _add_tokens(draft: Draft, comparable: Sequence[Samples]) -> tuple[list[Line], list[Line]]:
    """Add the table. Give the lines of the cross-entropy, and those of the perplexity."""
    samples = {model: sample for own in comparable for model, sample in own.items()}
    draft.keep_rows("log_probs", samples)
    pooled = named("perplexity_from_log_probs")
    in_nats = replace(pooled, metric=replace(pooled.metric, scale=PLAIN, bounds=(0, math.inf)))
    perplexities = [Line(pooled, own, title="perplexity") for own in comparable]
    losses = [
        Line(in_nats, own, {"unit": "nats"}, "cross-entropy (nats)", "cross_entropy")
        for own in comparable
    ]
    draft.estimate([], compared=[*losses, *perplexities])
    results = draft.results([*perplexities, *losses])
    results += [row for loss in losses for row in impossible_rows(draft, loss, "row")]
    totals = samples.items() if len(comparable) > 1 else [(None, samples[draft.models[0]])]
    results += [("tokens", counted(model, "tokens", _total(s, "tokens"))) for model, s in totals]
    note = "A uniform guess would score a perplexity equal to the size of the vocabulary."
    draft.blocks.append(Section("Per token", results, note))
    draft.conventions.append("Perplexity is the exponential of the mean loss over all tokens.")
    for model, sample in samples.items():
        if problem := padding_problem(sample):
            advice = "Leave the padding out, or pass mask= in Python."
            draft.find("padded-log-probs", model, f"{problem} {advice}")
    return losses, perplexities


def _asked_for(comparable: Sequence[Samples], per_byte: list[Line], measure: Measure) -> list[Line]:
    """The lines of a metric that the user names."""
    for name in measure.metric.family.defaults:
        if measure.options[name] is not None:
            raise InputError(f"`{name}` is the same for every metric. Give it once.", "metrics")
    if BYTES not in measure.options:
        return [Line(measure, own) for own in comparable]
    if not per_byte:
        raise InputError("bits per byte need the length of each text. Pass n_bytes.", "metrics")
    return [Line(measure, per_byte[0].samples)]


def _find_other_tokenizers(draft: Draft, *, has_bytes: bool) -> None:
    advice = (
        "They are compared on bits per byte."
        if has_bytes
        else "Compare them on bits per byte, with --bytes (n_bytes= in Python)."
    )
    message = (
        "the models have different numbers of tokens for the same rows, so their perplexities "
        f"cannot be compared and name no winner. {advice}"
    )
    draft.find("different-tokenizers", None, message)


def _find_sums(draft: Draft, model: str, sample: LogProbSample, *, has_perplexity: bool) -> None:
    message = (
        f"a typical row has a loss of {number(_typical_loss(sample))} nats, too much for one "
        "token, so the rows seem to be sums over documents. "
        f"{'If so, this perplexity is wrong' if has_perplexity else 'Perplexity is left out'}: "
        "give each row's number of tokens with --tokens (n_tokens= in Python)."
    )
    draft.find("sums-as-tokens", model, message)


def _is_one_token_a_row(sample: LogProbSample) -> bool:
    rows = sample.rows_in_memory
    return rows is not None and bool(rows.tokens().max() == 1)


def _typical_loss(sample: LogProbSample) -> float:
    """The median of the finite losses."""
    rows = sample.rows_in_memory
    assert rows is not None
    losses = rows.surprise()[(rows.tokens() > 0) & ~rows.impossible()]
    return float(np.median(losses)) if len(losses) else 0.0


def _seem_summed(sample: LogProbSample) -> bool:
    return _is_one_token_a_row(sample) and _typical_loss(sample) > _WORST_LOSS

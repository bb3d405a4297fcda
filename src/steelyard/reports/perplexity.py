"""The report on a language model's log-probabilities."""

import math
from dataclasses import replace
from typing import Unpack

import numpy as np

from steelyard.inputs.columns import refuse_chunked
from steelyard.metrics.declaration import named
from steelyard.metrics.formula import PLAIN
from steelyard.render.content import Section
from steelyard.reports import groups
from steelyard.reports.draft import Draft
from steelyard.reports.lines import Line, counted
from steelyard.reports.probabilities import impossible_rows
from steelyard.reports.report import Report
from steelyard.reports.shared import Shared, by_argument, named_models, with_shared_keywords
from steelyard.summaries.log_probs import log_probs_of
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError


@with_shared_keywords
def perplexity_report(
    log_probs: Column,
    *,
    base: float | None = None,
    **shared: Unpack[Shared],
) -> Report:
    """A language model's perplexity, pooled over tokens.

    `log_probs` is one model's log-probability of each token (natural logs, unless `base` says
    otherwise), a list of those for each sequence, or a mapping from names to either. Tokens of
    one document are not independent: pass sequences, or the document as `clusters`.

    >>> perplexity_report([-1, -2, -3], base=2).check("perplexity < 4.001")
    []
    """
    models = named_models(log_probs, "log_probs")
    for _, argument, values in models:
        refuse_chunked(values, argument)
    draft = Draft("perplexity", [name for name, _, _ in models], by_argument(models), shared)
    samples = {name: log_probs_of(draft.source, argument, base) for name, argument, _ in models}
    draft.keep_rows("log_probs", samples)
    tokens = draft.evidence["log_probs"][draft.models[0]].tokens()
    for name, argument, _ in models:
        if (differs := draft.evidence["log_probs"][name].tokens() != tokens).any():
            problem = "the count of tokens differs between models. They must share a tokenizer."
            raise InputError(problem, argument, int(np.argmax(differs)))
    draft.settings["unit"] = "nats"
    pooled = named("perplexity_from_log_probs")
    perplexity = Line(pooled, samples, title="perplexity")
    in_nats = replace(pooled, metric=replace(pooled.metric, scale=PLAIN, bounds=(0, math.inf)))
    loss = Line(in_nats, samples, {"unit": "nats"}, "cross-entropy (nats)", "cross_entropy")
    draft.estimate([], compared=[loss, perplexity])
    results = draft.results([perplexity, loss]) + impossible_rows(draft, loss, "row")
    total = int(samples[draft.models[0]].total(("tokens",), power=0)[0])
    note = "A uniform guess would score a perplexity equal to the size of the vocabulary."
    draft.blocks.append(
        Section("Per token", [*results, ("tokens", counted(None, "tokens", total))], note)
    )
    draft.compare([loss, perplexity], announce=True)
    groups.add_groups(draft, [perplexity])
    draft.find("same-tokenizer", None, "perplexity compares only models that share a tokenizer.")
    if not draft.source.clustered and tokens.max() == 1:
        message = (
            "tokens were taken as independent; for honest intervals, give each one's document as "
            "its cluster."
        )
        draft.find("tokens-not-clustered", None, message)
    draft.conventions.append("Perplexity is the exponential of the mean loss over all tokens.")
    return draft.finish(f"Perplexity over {plural(total, 'token')}")

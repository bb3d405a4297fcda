"""The report on a language model's log-probabilities."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from steelyard.inference.settings import LEVEL, REPS, SEED, Settings
from steelyard.metrics.declaration import measure
from steelyard.metrics.formula import PLAIN
from steelyard.metrics.probabilities import perplexity_from_log_probs
from steelyard.render.content import Section
from steelyard.reports.draft import Draft, Line, counted, named_models
from steelyard.reports.probabilities import impossible_rows
from steelyard.reports.report import Report
from steelyard.summaries.probabilities import LogProbSample
from steelyard.support.arrays import Column
from steelyard.support.display import plural
from steelyard.support.errors import InputError


def perplexity_report(
    log_probs: Column,
    *,
    base: float | None = None,
    groups: Column = None,
    clusters: Column = None,
    sample_weight: Column = None,
    reps: int = REPS,
    seed: int = SEED,
    level: float = LEVEL,
    require: str | Iterable[str] = (),
) -> Report:
    """A language model's perplexity, pooled over tokens.

    `log_probs` is one model's log-probability of each token (natural logs, unless `base` says
    otherwise), a list of those for each sequence, or a mapping from names to either. Tokens of
    one document are not independent: pass sequences, or the document as `clusters`.

    >>> perplexity_report([-1, -2, -3], base=2).check("perplexity < 4.001")
    []
    """
    models = named_models(log_probs, "log_probs")
    columns = {**{argument: logs for _, argument, logs in models}, "sample_weight": sample_weight}
    draft = Draft.start(
        "perplexity", columns, groups, clusters, Settings(reps, seed, level), require
    )
    samples = {
        name: LogProbSample.read(logs, sample_weight, base, arg) for name, arg, logs in models
    }
    first = next(iter(samples.values()))
    tokens = first.columns["tokens"]
    for name, argument, _ in models:
        if (differs := samples[name].columns["tokens"] != tokens).any():
            problem = "the count of tokens differs between models. They must share a tokenizer."
            raise InputError(problem, argument, int(np.argmax(differs)))
    draft.models = list(samples)
    draft.evidence["log_probs"] = samples
    draft.settings["unit"] = "nats"
    pooled = measure(perplexity_from_log_probs)
    perplexity = Line(pooled, title="perplexity")
    in_nats = replace(pooled.metric, scale=PLAIN, bounds=(0, math.inf))
    loss = Line(
        replace(pooled, metric=in_nats), {"unit": "nats"}, "cross-entropy (nats)", "cross_entropy"
    )
    results = draft.measured(samples, [perplexity, loss])
    results += impossible_rows(draft, samples, results[len(samples) :], "row")
    total = ("tokens", counted(None, "tokens", int(tokens.sum())))
    note = "A uniform guess would score a perplexity equal to the size of the vocabulary."
    draft.blocks.append(Section("Per token", [*results, total], note))
    draft.compare(samples, [loss, perplexity], announce=True)
    draft.add_groups(samples, [perplexity])
    draft.find("same-tokenizer", None, "perplexity compares only models that share a tokenizer.")
    if clusters is None and tokens.max() == 1:
        message = (
            "tokens were taken as independent; for honest intervals, give each one's document as "
            "its cluster."
        )
        draft.find("tokens-not-clustered", None, message)
    draft.conventions.append("Perplexity is the exponential of the mean loss over all tokens.")
    return draft.finish(f"Perplexity over {plural(int(tokens.sum()), 'token')}", first)

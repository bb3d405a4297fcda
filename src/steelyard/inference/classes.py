"""Estimates of each class against the rest."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from steelyard.inference.estimates import Estimates, Joint, Request, merged
from steelyard.inference.estimation import estimate
from steelyard.inference.runs import over_runs
from steelyard.inference.settings import Settings
from steelyard.support.arrays import Label


def estimate_classes(
    requests: Sequence[Request], classes: Sequence[Label], settings: Settings
) -> list[Estimates]:
    """The requests share their samples, which are the runs of one model."""
    runs = [_of_run(requests, sample, classes, settings) for sample in requests[0].samples]
    return [_mean(each) for each in zip(*runs, strict=True)]


def estimate_labels(request: Request, labels: Sequence[Label], settings: Settings) -> Estimates:
    """The measure with each label as its only one. The labels take the place of groups."""
    requests = [replace(request, measure=request.measure.but(labels=[label])) for label in labels]
    each = [replace(one, between=None, with_baseline=None) for one in estimate(requests, settings)]
    stacked: Estimates = merged(each, partial(np.concatenate, axis=-1))
    # A label's size is what its ratio is out of, and weight is never counted as observations.
    sizes = stacked.observations if request.samples[0].source.weighted else stacked.support
    return replace(stacked, n=stacked.support, observations=sizes)


def _of_run(
    requests: Sequence[Request], sample: Any, classes: Sequence[Label], settings: Settings
) -> list[Estimates]:
    against_rest, summary = sample.by_class(), sample.summary
    grouped = [against_rest.on(against_rest.source, by_group=True)]
    place = {label: index for index, label in enumerate(summary.scored_classes)}
    members = np.array([place[label] for label in classes])
    each = estimate([Request(request.measure, grouped) for request in requests], settings)
    return [
        # Only the baselines read the true negatives.
        replace(
            estimates, baseline=request.measure.but(average=None).baseline(summary)[None]
        ).of_groups(members)
        for request, estimates in zip(requests, each, strict=True)
    ]


def _mean(runs: Sequence[Estimates]) -> Estimates:
    """Each run puts its wrong rows in other classes, so their covariance is not at hand.

    The rows are taken to move all runs alike, which errs towards a wider interval.
    """
    if len(runs) == 1:
        return runs[0]
    stacked: Estimates = merged(runs, partial(np.concatenate, axis=-2))
    error = np.sqrt(np.nan_to_num(stacked.spread.variance))
    between = Joint.of_covariance(error[:, None] * error)
    with np.errstate(all="ignore"):
        return over_runs(replace(stacked, between=between, with_baseline=None), [len(runs)])

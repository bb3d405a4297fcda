"""`metrics=` for a task whose metrics are its plan's own, and no declared functions."""

from dataclasses import replace

from steelyard.analysis.evaluator import Evaluator
from steelyard.analysis.plan import Plan
from steelyard.analysis.requests import with_metrics
from steelyard.analysis.user_metrics import MetricSpec


def with_own_metrics(plan: Plan) -> Plan:
    """The first of them that the user names is the headline, as any other metric would be."""
    options = plan.data.options
    asked = [options.metrics] if isinstance(options.metrics, str) else options.metrics
    if not isinstance(asked, list | tuple):
        return plan
    own = {estimand.key.metric: estimand for estimand in plan.estimands}
    names = [name for name in asked if isinstance(name, str) and name in own]
    # A number that is of no model, such as the gain from going first, ranks none.
    ranking = (name for name in names if own[name].is_of_models)
    specs = [MetricSpec(name, replace(own[name].measure.metric, name=name)) for name in ranking]
    rest = replace(options, metrics=[metric for metric in asked if metric not in names])
    plan = replace(plan, data=replace(plan.data, options=rest))
    return with_metrics(plan, specs, Evaluator(plan.data.settings))

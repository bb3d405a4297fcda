"""Record the logs in this folder. It needs inspect-ai, and uses only its mock model.

Run it here: python record.py
"""

import shutil
import tempfile

import inspect_ai
from inspect_ai import Epochs
from inspect_ai.dataset import Sample
from inspect_ai.log import HeadlineMetric
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import (
    SampleScore,
    Score,
    accuracy,
    at_least,
    includes,
    mean_score,
    metric,
    pass_at,
    scorer,
    value_to_float,
)

# The grade of each item in its first and second epoch.
GRADES = {"add": "CC", "carry": "CI", "halve": "PN"}


@scorer(metrics=[accuracy()])
def grade():
    async def score(state, target):
        return Score(value=GRADES[state.sample_id][state.epoch - 1])

    return score


def answer(*_):
    output = ModelOutput.from_content("mockllm", "12")
    # Without this, the mock model downloads a tokenizer to count tokens.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


@metric
def squared():
    def compute(scores: list[SampleScore]) -> float:
        return sum(value_to_float()(s.score.value) ** 2 for s in scores) / len(scores)

    return compute


@scorer(metrics={"*": [accuracy()]})
def rubric():
    async def score(state, target):
        return Score(value={"neat": "I", "right": GRADES[state.sample_id][state.epoch - 1]})

    return score


def task(scorers, epochs=1, name="arithmetic", preamble="", **options):
    items = [
        Sample(item, id=item, target=target, metadata={"topic": preamble + topic})
        for item, target, topic in [
            ("add", "1", "sums"),
            ("carry", "12", "sums"),
            ("halve", "4", "ratios"),
        ]
    ]
    return inspect_ai.Task(items, scorer=scorers, epochs=epochs, name=name, **options)


def record(name, task):
    with tempfile.TemporaryDirectory() as folder:
        options = {"log_dir": folder, "log_format": name.rpartition(".")[2], "display": "none"}
        (log,) = inspect_ai.eval(task, model=MODEL, **options)
        values = [[m.value for m in score.metrics.values()] for score in log.results.scores]
        print(name, log.status, values)
        shutil.copy(log.location, name)


MODEL = get_model("mockllm/model", custom_outputs=answer)
record("graded.eval", task(grade(), 2))
record("two_scorers.json", task([includes(), grade()]))
record("max.eval", task(grade(), Epochs(2, "max")))
record("at_least.eval", task(grade(), Epochs(2, at_least(2))))
record("pass_at.eval", task(grade(), Epochs(2, pass_at(2))))
half_is_full = mean_score(value_to_float(correct="P", partial="C"))
record("value_to_float.eval", task(grade(), Epochs(2, half_is_full)))
record("squared.eval", task(grade(), 2, metrics=[squared()]))
headline = HeadlineMetric(scorer="rubric", score="right", reducer="max")
views = Epochs(2, ["mean", "max"])
record("headline.eval", task([includes(), rubric()], views, headline_metric=headline))
record("long_topics.eval", task(grade(), preamble="long " * 300))
shutil.rmtree("eval_set", ignore_errors=True)
suite = [task(grade(), name="graded"), task(includes(), name="matched")]
inspect_ai.eval_set(suite, log_dir="eval_set", model=MODEL, display="none")

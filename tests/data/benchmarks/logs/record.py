"""Record the logs in this folder. It needs inspect-ai, and uses only its mock model.

Run it here: python record.py
"""

import shutil
import tempfile

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import Score, accuracy, includes, scorer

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


def record(name, scorers, epochs):
    items = [
        Sample(item, id=item, target=target, metadata={"topic": topic})
        for item, target, topic in [
            ("add", "1", "sums"),
            ("carry", "12", "sums"),
            ("halve", "4", "ratios"),
        ]
    ]
    task = inspect_ai.Task(items, scorer=scorers, epochs=epochs, name="arithmetic")
    with tempfile.TemporaryDirectory() as folder:
        options = {"log_dir": folder, "log_format": name.rpartition(".")[2], "display": "none"}
        (log,) = inspect_ai.eval(
            task, model=get_model("mockllm/model", custom_outputs=answer), **options
        )
        print(name, log.status, [own.metrics["accuracy"].value for own in log.results.scores])
        shutil.copy(log.location, name)


record("graded.eval", grade(), 2)
record("two_scorers.json", [includes(), grade()], 1)

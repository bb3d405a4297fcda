"""Record lm_eval/ in this folder, with two made-up models. It needs lm-eval, and no network.

Run it here: python record_lm_eval.py
"""

import json
import random
import shutil
import tempfile
from pathlib import Path

import datasets
import lm_eval
from lm_eval.api.model import LM
from lm_eval.loggers import EvaluationTracker

FOLDER = Path(__file__).parent / "lm_eval"
# The rest of a results file describes the machine.
KEPT = "results", "group_subtasks", "higher_is_better", "n-samples", "lm_eval_version"
DOCS = [{"q": f"q{i}", "label": i % 2, "text": "ab " * (i + 1) + "c"} for i in range(8)]


class Guesser(LM):
    def __init__(self, seed, loss):
        super().__init__()
        self.random, self.loss = random.Random(seed), loss

    def loglikelihood(self, requests):
        draw = self.random.random
        return [(-round(self.loss * (0.5 + draw()), 2), draw() < 0.5) for _ in requests]

    def loglikelihood_rolling(self, requests):
        draw = self.random.random
        return [-round(self.loss * len(r.args[0]) * (0.3 + draw() / 9), 2) for r in requests]

    def generate_until(self, requests):
        return [self.random.choice(["1", "0", "so 1", "so 0"]) for _ in requests]


def instructions(doc, answers):
    met = [(len(answers[0]) + i * doc["label"]) % 3 > 0 for i in range(1 + int(doc["q"][1]) % 3)]
    return {"inst_level_acc": met}


def pooled(lists):
    return sum(map(sum, lists)) / sum(map(len, lists))


def distance(doc, answers):
    return {"mae": abs(3 * doc["label"] - len(answers[0]))}


def extraction(name, pattern):
    steps = [{"function": "regex", "regex_pattern": pattern}, {"function": "take_first"}]
    return {"name": name, "filter": steps}


def task(name, output_type, metrics, **more):
    return {
        "task": name,
        "custom_dataset": lambda **_: {"test": datasets.Dataset.from_list(DOCS)},
        "test_split": "test",
        "output_type": output_type,
        "doc_to_text": "q",
        "doc_to_target": "label",
        "metric_list": [{"metric": m} if isinstance(m, str) else m for m in metrics],
        **more,
    }


def tasks():
    choices = {"doc_to_choice": ["no", "yes"]}
    filters = [extraction("strict", r"^(\d)"), extraction("loose", r"(\d)")]
    mae = {"metric": "mae", "aggregation": "mean", "higher_is_better": False}
    level = {"metric": "inst_level_acc", "aggregation": pooled, "higher_is_better": True}
    rolling = ["word_perplexity", "byte_perplexity", "bits_per_byte"]
    return [
        task("choice", "multiple_choice", ["acc", "f1", "brier_score"], **choices),
        task("grammar", "multiple_choice", ["mcc"], **choices),
        task("sums", "generate_until", ["exact_match"], filter_list=filters),
        task("cloze", "loglikelihood", ["perplexity", "acc"], doc_to_target="text"),
        task("prose", "loglikelihood_rolling", rolling, doc_to_target="text"),
        task("rules", "generate_until", [level], process_results=instructions),
        task("sizes", "generate_until", [mae], process_results=distance),
        task("translate", "generate_until", ["bleu"], doc_to_target="text"),
    ]


def record(name, model):
    with tempfile.TemporaryDirectory() as folder:
        tracker = EvaluationTracker(output_path=f"{folder}/results.json")
        results = lm_eval.simple_evaluate(
            model, tasks=tasks(), evaluation_tracker=tracker, bootstrap_iters=0,
            torch_random_seed=None,
        )  # fmt: skip
        samples = results.pop("samples")
        tracker.save_results_aggregated(results=results, samples=samples)
        for task_name, records in samples.items():
            tracker.save_results_samples(task_name=task_name, samples=records)
        (file,) = Path(folder).glob("results_*.json")
        whole = json.loads(file.read_text())
        configs = {t: {"metric_list": c["metric_list"]} for t, c in whole["configs"].items()}
        file.write_text(json.dumps({key: whole[key] for key in KEPT} | {"configs": configs}))
        shutil.copytree(folder, FOLDER / name)


shutil.rmtree(FOLDER, ignore_errors=True)
record("old", Guesser(1, loss=3))
record("new", Guesser(2, loss=1))

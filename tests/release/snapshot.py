"""What a release offers and stores, taken from the files in examples/.

To pin a release, run this with that release installed: python tests/release/snapshot.py
"""

import dataclasses
import inspect
import json
import pickle
import shlex
from contextlib import chdir
from enum import Enum
from pathlib import Path
from typing import get_args, get_origin

import polars as pl
from typer.models import OptionInfo
from typer.testing import CliRunner

import steelyard as sy
from steelyard.cli.app import app

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
COMMANDS = {
    "detect": "detect tumours.csv --truth diagnosis --positive malignant --score logistic "
    "--score bayes --validation tumours_validation.csv --max-fpr 0.05 --threshold 0.5 "
    "--base-rate 0.01 --group size --probabilities",
    "detect-same-rows": "detect tumours.csv --truth diagnosis --positive malignant "
    "--score logistic --max-fpr 0.1",
    "classify": "classify wines.csv --truth cultivar --pred logistic --pred neighbour",
    "regress": "regress diabetes.csv --truth progression --pred linear --pred neighbours",
    "perplexity": "perplexity letters.csv --log-prob unigram --log-prob bigram --cluster sentence",
    "wer": "wer reference.tsv recogniser_a.tsv recogniser_b.tsv",
    "bleu": "bleu translation/reference.txt translation/fluent.txt translation/literal.txt",
    "benchmark": "benchmark benchmark/large.csv benchmark/medium.csv benchmark/small.csv "
    "--id task --score passed --pass-at 2",
    "detect-against": "detect tumours.csv --truth diagnosis --positive malignant --score bayes "
    "--threshold 0.5 --max-alerts 100 --cost-fp 1 --cost-fn 5 --group size "
    "--reference-group small --against last_release.json",
}


def parameters(function):
    return {
        p.name: {
            "kind": p.kind.name,
            "default": None
            if p.default is p.empty
            else getattr(p.default, "__name__", repr(p.default)),
        }
        for p in inspect.signature(function).parameters.values()
    }


def callables():
    """The parameters of each public function and method, and None for any other public name."""
    named = {name: getattr(sy, name) for name in sy.__all__}
    named |= {f"plot.{name}": getattr(sy.plot, name) for name in sy.plot.__all__}
    for name, kind in [pair for pair in named.items() if inspect.isclass(pair[1])]:
        fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
        named |= {f"{name}.{field.name}": None for field in fields}
        named |= {
            f"{name}.{attribute}": getattr(kind, attribute)
            for attribute in vars(kind)
            if attribute[0] != "_"
        }
    return {
        name: parameters(value)
        if callable(value) and (inspect.isroutine(value) or dataclasses.is_dataclass(value))
        else None
        for name, value in named.items()
    }


def flags():
    """Each command's options, from the parameters that Typer turns into them."""
    options = {}
    for command in app.registered_commands:
        for parameter in inspect.signature(command.callback).parameters.values():
            kind, declared = parameter.annotation, parameter.default
            kinds = [kind, *get_args(kind)]
            choices = [each for each in kinds if inspect.isclass(each) and issubclass(each, Enum)]
            if isinstance(declared, OptionInfo):
                options[f"{command.callback.__name__} {declared.param_decls[0]}"] = {
                    "default": None if declared.default is ... else f"{declared.default}",
                    "repeatable": list in map(get_origin, kinds),
                    "choices": [str(choice) for each in choices for choice in each],
                }
    return options


def report(line):
    with chdir(EXAMPLES):
        return json.loads(CliRunner().invoke(app, [*shlex.split(line), "--json"]).stdout)


def summarised():
    """For each public summary: its function, a metric that reads it, and the columns."""
    tumours, wines, diabetes, letters = (
        pl.read_csv(EXAMPLES / f"{name}.csv")
        for name in ("tumours", "wines", "diabetes", "letters")
    )
    detector = tumours["diagnosis"] == "malignant", tumours["logistic"]
    texts = [
        [line.partition("\t")[2] for line in sorted((EXAMPLES / name).read_text().splitlines())]
        for name in ("reference.tsv", "recogniser_a.tsv")
    ]
    return [
        (sy.confusion_matrix, sy.mcc, (wines["cultivar"], wines["neighbour"])),
        (sy.operating_points, sy.average_precision, detector),
        (sy.probability_sums, sy.cross_entropy, detector),
        (sy.regression_sums, sy.r2, (diabetes["progression"], diabetes["linear"])),
        (sy.log_prob_sums, sy.perplexity_from_log_probs, (letters["bigram"],)),
        (sy.edit_counts, sy.word_error_rate, texts),
    ]


if __name__ == "__main__":
    folder = Path(__file__).with_name(sy.__version__)
    files = {"callables": callables(), "flags": flags(), "values": {}}
    files |= {name: report(line) for name, line in COMMANDS.items()}
    for summarise, metric, columns in summarised():
        summary = summarise(*(column[:100] for column in columns))
        # Using a summary fills its caches, which are then stored with it.
        files["values"][summarise.__name__] = {"stored": metric(summary), "all": metric(*columns)}
        (folder / f"{summarise.__name__}.pickle").write_bytes(pickle.dumps(summary))
    for name, data in files.items():
        (folder / f"{name}.json").write_text(json.dumps(data) + "\n")

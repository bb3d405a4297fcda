"""Programs written against a release keep working, and what it stored still opens."""

import json
import pickle
from pathlib import Path

import pytest
import snapshot

RELEASE = Path(__file__).with_name("0.1.0")


def stored(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


def test_every_name_argument_and_default_stays():
    today = snapshot.callables()
    for name, released in stored("callables").items():
        own = today[name]
        if released is None:
            continue
        named = {key: each for key, each in released.items() if each["kind"] != "VAR_KEYWORD"}
        assert {key: own[key] for key in named} == named, name
        positional = [key for key, each in released.items() if each["kind"].startswith("POS")]
        assert list(own)[: len(positional)] == positional, name
        assert all(own[key]["default"] is not None for key in own.keys() - released.keys()), name


def test_every_flag_stays():
    today = snapshot.flags()
    for flag, released in stored("flags").items():
        own = today[flag]
        assert released["default"] in (own["default"], None), flag
        assert own["repeatable"] >= released["repeatable"], flag
        assert not own["choices"] or set(own["choices"]) >= set(released["choices"]), flag


@pytest.mark.parametrize("name", snapshot.COMMANDS)
def test_a_report_keeps_its_keys_rows_and_values(name):
    released, today = stored(name), snapshot.report(snapshot.COMMANDS[name])
    for key in ("format", "task", "rows", "details"):
        assert today[key] == released[key]
    del released["settings"]["version"]
    assert today["settings"].items() >= released["settings"].items()
    for key, place, values in [
        ("results", ("model", "metric", "at", "group"), ("value", "n", "undefined")),
        ("comparisons", ("metric", "at", "a", "b"), ("difference", "against_baseline")),
    ]:
        for row in released[key]:
            (same,) = [own for own in today[key] if all(own[k] == row[k] for k in place)]
            assert same.keys() >= row.keys()
            for k in values:
                exact = not isinstance(row[k], float)
                assert same[k] == (row[k] if exact else pytest.approx(row[k], rel=1e-12)), row


@pytest.mark.parametrize(("summarise", "metric", "columns"), snapshot.summarised())
def test_a_pickled_summary_loads_and_adds_to_a_fresh_one(summarise, metric, columns):
    old = pickle.loads((RELEASE / f"{summarise.__name__}.pickle").read_bytes())
    fresh = summarise(*(column[100:] for column in columns))
    values = stored("values")[summarise.__name__]
    assert metric(old) == pytest.approx(values["stored"], rel=1e-12)
    assert metric(old + fresh) == pytest.approx(values["all"], rel=1e-12)
    assert metric(fresh + old) == pytest.approx(values["all"], rel=1e-12)

"""Programs written against a release keep working, and what it stored still opens."""

import json
import pickle
from functools import cache
from pathlib import Path

import pytest
import snapshot

import steelyard as sy

RELEASES = sorted(folder.name for folder in Path(__file__).parent.glob("[0-9]*"))
REPORTS = [
    (release, name)
    for release in RELEASES
    for name in snapshot.COMMANDS
    if Path(__file__).with_name(release).joinpath(f"{name}.json").exists()
]
PLACE = "model", "metric", "at", "group", "a", "b"
# Under a base rate these were the sample's figures, which was wrong. They are now for that rate.
FOR_THE_BASE_RATE = {"calibration_slope", "calibration_intercept", "observed_expected_ratio"}
FOR_THE_BASE_RATE |= {"net_benefit"}


def path_of(release, name):
    return Path(__file__).with_name(release) / name


def stored(release, name):
    return json.loads(path_of(release, f"{name}.json").read_text())


@cache
def today(name):
    return snapshot.report(snapshot.COMMANDS[name])


@pytest.mark.parametrize("release", RELEASES)
def test_every_name_argument_and_default_stays(release):
    current = snapshot.callables()
    for name, released in stored(release, "callables").items():
        # No page showed this method, and the changelog lists its removal.
        if name == "Report.with_dropped_rows":
            continue
        now = current[name]
        if released is None:
            continue
        named = {key: each for key, each in released.items() if each["kind"] != "VAR_KEYWORD"}
        named = {key: each for key, each in named.items() if not key.startswith("_")}
        if name == "Report.to_text":
            # The default width grew, which the changelog lists.
            del named["width"]
        assert {key: now[key] for key in named} == named, name
        positional = [key for key in named if released[key]["kind"].startswith("POS")]
        assert list(now)[: len(positional)] == positional, name
        assert all(now[key]["default"] is not None for key in now.keys() - released.keys()), name


@pytest.mark.parametrize("release", RELEASES)
def test_every_flag_stays(release):
    current = snapshot.flags()
    for flag, released in stored(release, "flags").items():
        now = current[flag]
        assert released["default"] in (now["default"], None), flag
        assert now["repeatable"] >= released["repeatable"], flag
        assert not now["choices"] or set(now["choices"]) >= set(released["choices"]), flag


@pytest.mark.parametrize(("release", "name"), REPORTS)
def test_a_report_keeps_its_keys_rows_and_values(release, name):
    released, now = stored(release, name), today(name)
    for key in ("format", "task", "rows", "details"):
        assert now[key] == released[key]
    del released["settings"]["version"]
    for key, setting in released["settings"].items():
        # A signature ends in the version of sacreBLEU that is installed.
        assert str(now["settings"][key]).split("|version")[0] == str(setting).split("|version")[0]
    tables = dict.fromkeys(("comparisons", "gaps", "group_comparisons"), ("difference",))
    tables |= {"results": ("value", "n", "undefined"), "changes": ("value", "stored_value")}
    for key, values in (tables | {"ranks": ("rank",)}).items():
        for row in released.get(key, ()):
            if released["settings"].get("base_rate") and row["metric"] in FOR_THE_BASE_RATE:
                continue
            (same,) = [new for new in now[key] if all(new.get(k) == row.get(k) for k in PLACE)]
            assert same.keys() >= row.keys()
            for k in values:
                exact = not isinstance(row[k], float)
                assert same[k] == (row[k] if exact else pytest.approx(row[k], rel=1e-12)), row


def headings(data, tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(data))
    return [block.title for block in sy.Report.load(tmp_path / "r.json")._content.layout]


@pytest.mark.parametrize(("release", "name"), REPORTS)
def test_a_stored_report_opens_whole_and_with_its_headings(release, name, tmp_path):
    released = stored(release, name)
    assert sy.Report.load(path_of(release, f"{name}.json")).to_dict() == released
    now = [block["title"].removesuffix(" at a base rate of 1%") for block in today(name)["layout"]]
    several = len({row["model"] for row in released["results"]} - {None}) > 1
    for heading in headings(released, tmp_path):
        # The first release did not store the name of a column of groups.
        heading = heading.replace("By group", "By size")
        assert (heading if several else heading.partition(": ")[0]) in now


def test_a_report_reopens_as_it_printed(tmp_path):
    report = sy.detection_report(
        [1, 0, 1, 0] * 9,
        {"a": [0.9, 0.8, 0.7, 0.6] * 9, "b": [0.9, 0.1, 0.7, 0.8] * 9},
        max_fpr=0.01,
        groups=list("xyz") * 12,
        require="roc_auc > 0.9",
    )
    report.save(tmp_path / "r.json")
    reopened = sy.Report.load(tmp_path / "r.json")
    assert "At a false-alarm budget of 1%" in headings(report.to_dict(), tmp_path)
    reopened.save(tmp_path / "again.md")
    report.save(tmp_path / "first.md")
    assert (tmp_path / "again.md").read_bytes() == (tmp_path / "first.md").read_bytes()


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(("summarise", "metric", "columns"), snapshot.summarised())
def test_a_pickled_summary_loads_and_adds_to_a_fresh_one(release, summarise, metric, columns):
    old = pickle.loads(path_of(release, f"{summarise.__name__}.pickle").read_bytes())
    fresh = summarise(*(column[100:] for column in columns))
    values = stored(release, "values")[summarise.__name__]
    assert metric(old) == pytest.approx(values["stored"], rel=1e-12)
    assert metric(old + fresh) == pytest.approx(values["all"], rel=1e-12)
    assert metric(fresh + old) == pytest.approx(values["all"], rel=1e-12)

import re

import numpy as np
import pytest

import steelyard as sy

pytestmark = pytest.mark.slow


def solving(*counts):
    """Models that solve the first so many of 100 items."""
    return {f"m{count}": np.arange(100) < count for count in counts}


def ranks(report):
    return [(r["model"], r["rank"], r["low"], r["high"]) for r in report.to_dict()["ranks"]]


def test_a_range_spans_the_models_that_the_data_cannot_tell_apart():
    # 2 disputed items give p = 0.5, and 28 or more give p < 1e-8.
    report = sy.benchmark_report(solving(50, 90, 20, 52))
    assert ranks(report) == [("m90", 1, 1, 1), ("m52", 2, 2, 3), ("m50", 3, 2, 3), ("m20", 4, 4, 4)]
    assert {row["metric"] for row in report.to_dict()["ranks"]} == {"mean_score"}


def test_ranges_allow_for_the_number_of_pairs():
    # 4 disputed items give p = 0.046, which Holm's method doubles. 8 give 0.005.
    assert ranks(sy.benchmark_report(solving(50, 54, 58))) == [
        ("m58", 1, 1, 2),
        ("m54", 2, 1, 3),
        ("m50", 3, 2, 3),
    ]


def test_equal_models_share_a_rank_and_one_without_a_value_has_none():
    twice = [[1, 0]] * 20
    report = sy.benchmark_report({"once": [1] * 20, "a": twice, "b": twice}, k=2)
    assert ranks(report) == [("a", 1, 1, 2), ("b", 1, 1, 2), ("once", None, None, None)]
    assert "fewer than 2 samples" in report.to_text()


def test_two_models_have_no_leaderboard():
    report = sy.benchmark_report(solving(50, 90))
    assert ranks(report) == []
    assert "Leaderboard" not in report.to_text()


def many(task, count):
    """Models that get better from first to last."""
    rng = np.random.default_rng(0)
    truth, options = np.arange(300) % 2, {"groups": np.arange(300) % 3, "reps": 20}
    noise = rng.normal(size=300)
    scores = {f"model-{m}": truth + noise * (count - m) / count for m in range(count)}
    if task == "benchmark":
        return sy.benchmark_report({m: -abs(s - truth) for m, s in scores.items()}, **options)
    if task == "classification":
        return sy.classification_report(truth, {m: s > 0.5 for m, s in scores.items()}, **options)
    return getattr(sy, f"{task}_report")(truth, scores, **options)


@pytest.mark.parametrize(
    ("task", "count"),
    [("benchmark", 24), ("classification", 20), ("detection", 20), ("regression", 20)],
)
def test_many_models_fit_one_screen_and_the_json_keeps_every_pair(task, count):
    report = many(task, count)
    lines, data = report.to_text().splitlines(), report.to_dict()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert f"Allowing for the luck of coming first, {data['best']['model']}" in " ".join(
        " ".join(lines).split()
    )
    best = re.findall(r"model-\d+", "".join(lines).partition("Leaderboard")[2].split("Compar")[0])
    assert len(best) >= 4
    assert best == [row["model"] for row in data["ranks"]][: len(best)]
    ranking = report.to_text(full=True).partition("Leaderboard")[2].splitlines()
    listed = [line.split()[0] for line in ranking[2 : 2 + count]]
    assert listed == [row["model"] for row in data["ranks"]]
    assert listed[-1] == "model-0"
    assert len({(row["a"], row["b"]) for row in data["comparisons"]}) == count * (count - 1) // 2


def test_failed_requirements_are_shown_for_every_model():
    report = sy.benchmark_report(solving(*range(10, 20)), require="mean_score > 0.5")
    assert all(f"for model m{count}\n" in report.to_text() for count in range(10, 20))
    assert len(report.unmet) == 10


def test_every_form_shows_the_ranking(tmp_path):
    report = sy.benchmark_report(solving(*range(10, 100, 10)))
    forms = {"notebook": report._repr_html_()}
    for suffix in ("md", "html", "tex"):
        report.save(tmp_path / f"report.{suffix}")
        forms[suffix] = (tmp_path / f"report.{suffix}").read_text(encoding="utf-8")
    assert "| m90 | 0.9000 | 0.8256 to 0.9448 | 1 |" in forms["md"]
    assert "m90 & 1 & " in forms["tex"]
    assert 'alt="Plot: The ranking"' in forms["html"]
    assert forms["notebook"].index("m90") < forms["notebook"].index("m10")

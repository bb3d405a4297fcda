"""--time and --period."""

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.slow


SCORED = "--truth y --pred p --time when"


def table(days=60, rows=20):
    rng = np.random.default_rng(0)
    when = pd.date_range("2024-01-01", periods=days * rows, freq=pd.Timedelta(days=1) / rows)
    return pd.DataFrame({"when": when, "y": rng.normal(size=len(when)), "p": 0.0})


def test_every_way_to_save_the_times_gives_one_report(command):
    frame = table()
    frame.to_csv("iso.csv", index=False)
    frame.to_csv("us.csv", index=False, date_format="%m/%d/%Y %I:%M %p")
    frame.to_csv("de.csv", index=False, date_format="%d.%m.%Y", sep=";", decimal=",")
    frame.to_json(
        "epoch.jsonl", orient="records", lines=True, date_format="iso", double_precision=15
    )
    frame.to_parquet("naive.parquet")
    frame.assign(when=frame.when.dt.tz_localize("Asia/Kolkata")).to_parquet("zoned.parquet")
    frame.assign(when=frame.when.dt.date).to_parquet("dates.parquet")
    frame.to_excel("sheet.xlsx", index=False)
    expected = command.report(f"regress iso.csv {SCORED}")
    assert expected["settings"]["periods"] == 60
    names = "us.csv de.csv epoch.jsonl naive.parquet zoned.parquet dates.parquet sheet.xlsx"
    for name in names.split():
        report = command.report(f"regress {name} {SCORED}")
        assert [r["time"] for r in report["periods"]] == [r["time"] for r in expected["periods"]]
        assert report["results"][1]["low"] == pytest.approx(expected["results"][1]["low"])


def test_a_streamed_file_gives_the_same(command):
    table(rows=1000).to_csv("p.csv", index=False, date_format="%d/%m/%Y")
    whole, streamed = (
        command.report(f"regress p.csv {SCORED} --period week {more}")
        for more in ("", "--memory 2MB")
    )
    assert whole["settings"]["periods"] == 9
    for key in ("results", "periods"):
        ours, theirs = (
            [r["high"] for r in d[key] if r["metric"] == "mae"] for d in (streamed, whole)
        )
        assert ours == pytest.approx(theirs)


def test_refusals_name_the_place(command):
    table(days=10).to_csv("p.csv", index=False, date_format="%d/%m/%Y")
    assert "ambiguous" in command.refusal(f"regress p.csv {SCORED}")
    command.write(q_csv="y,p,when\n1,2,2024-01-30\n2,1,2024-02-30\n3,3,2024-02-20\n")
    assert "line 3" in command.refusal(f"regress q.csv {SCORED}")
    assert "--time" in command.refusal("regress q.csv --truth y --pred p --period day")

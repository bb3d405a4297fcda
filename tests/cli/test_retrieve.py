import gzip
import json
from pathlib import Path

import polars as pl
import pytest

from steelyard.data import queries

pytestmark = pytest.mark.slow


QRELS = "1 0 a 2\n1 0 b 0\n2 0 007 1\n"
RUN = "1 Q0 a 9 1.5 mine\n1 Q0 b 1 2.5 mine\n2 Q0 7 1 3 mine\n2 Q0 c 2 2 mine\n2 Q0 007 3 1 mine\n"
MRR = (1 / 2 + 1 / 3) / 2
ROWS = [line.split() for line in RUN.splitlines()]


@pytest.mark.parametrize(
    ("qrels", "run", "expected"),
    [
        ("qrels.test", "results.test", [0.3016, 0.4064, 0.4980, 0.1785, 0.3000]),
        ("qrels.rel_level", "results.test", [0.2656, 0.4064, 0.4897, 0.1774, 0.3000]),
        ("qrels.test", "results.trunc", [0.1717, 0.1667, 0.2162, 0.1016, 0.2000]),
    ],
)
def test_the_files_of_trec_eval(command, shared_data, qrels, run, expected):
    report = command.report(
        f"retrieve {shared_data}/retrieval/{qrels} {shared_data}/retrieval/{run}"
    )
    names = "ndcg", "mrr", "recall_at_k", "mean_average_precision", "precision_at_k"
    assert [report.value_of(name) for name in names] == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    "run",
    [
        RUN.replace(" ", "\t").replace("\n", "\r\n"),
        "\ufeff# made today\n\n  " + RUN.replace(" ", " \t ").replace("\n", " more\n\n   "),
        RUN.replace("\n", "\r"),
        "".join(RUN.splitlines(keepends=True)[line] for line in (1, 2, 0, 3, 4)),
        json.dumps({"1": {"a": 1.5, "b": 2.5}, "2": {"7": 3, "c": 2, "007": 1}}, indent=1),
        json.dumps({"1": ["b", "a"], "2": ["7", "c", "007"]}),
        "qid,docno,rank,score\n" + "".join(f"{q},{d},{r},{s}\n" for q, _, d, r, s, _ in ROWS),
        "query\tdoc\trank\n1\ta\t2\n1\tb\t1\n2\t7\t1\n2\tc\t2\n2\t007\t3\n",
        "".join(json.dumps({"query": r[0], "doc": r[2], "score": r[4]}) + "\n" for r in ROWS),
    ],
)
def test_forms_of_a_run(command, run, monkeypatch):
    monkeypatch.setattr(queries, "_BLOCK_BYTES", 20)
    command.write(qrels_txt=QRELS)
    Path("run.gz").write_bytes(gzip.compress(run.encode()))
    assert command.report("retrieve qrels.txt run.gz").value_of("mrr") == pytest.approx(MRR)


def test_beir_pipes_and_grades(command):
    command.write(test_tsv="query-id\tcorpus-id\tscore\n1\ta\t2\n2\t007\t1\n")
    assert command.report("retrieve test.tsv -", input=RUN).value_of("mrr") == pytest.approx(MRR)
    report = command.report("retrieve test.tsv - --relevant-from 2", input=RUN)
    assert report.value_of("mrr") == 0.25
    assert "no-relevant-documents" in {finding["code"] for finding in report["findings"]}


def test_one_table_holds_the_grades_two_models_and_a_group(command):
    columns = {"q": [1, 1, 2, 2], "url": list("abab"), "stars": [1, 0, 0, 1], "lang": list("eeff")}
    pl.DataFrame(columns | {"old": [1, 2, 1, 2], "new": [2, 1, 1, 2]}).write_parquet("t.parquet")
    flags = "--query q --document url --relevance stars --score old --score new --group lang"
    report = command.report(f"retrieve t.parquet t.parquet {flags}")
    assert report.values_of("mrr") == {"old": 0.75, "new": 1}
    assert report.values_of("mrr", "e") == {"old": 0.5, "new": 1}


def test_groups_gates_and_stored_reports(command):
    command.write(
        qrels_txt=QRELS, a_run=RUN, q_jsonl='{"_id": "2", "k": "x"}\n{"_id": "1", "k": "y"}'
    )
    line = "retrieve qrels.txt a.run"
    report = command.report(f"{line} --queries q.jsonl --group k --output old.json")
    assert (report.value_of("mrr", "x"), report.value_of("mrr", "y")) == (1 / 3, 1 / 2)
    assert command.run(f"{line} --require 'P@2 >= 0.25' --against old.json").exit_code == 0
    assert command.run(f"{line} --require 'P@2 > 0.25'").exit_code == 1
    assert command.run("show old.json --require 'ndcg@10 > 0.6'").exit_code == 1
    assert "has changed" in command.refusal(f"{line} --relevant-from 2 --against old.json")


@pytest.mark.parametrize(
    ("run", "flags", "message"),
    [
        (f"\n{RUN}\n1 Q0 a 3 0 mine\n", "", "a.run, line 8: document 'a' is listed twice"),
        (RUN + "2 Q0 d 4 0.", "", "a.run, line 6: '2 Q0 d 4 0.' is not of the form"),
        (RUN + "2 Q0 my doc 4 0.5 mine", "", "line 6"),
        (RUN.replace("2.5", "nan"), "", "a.run, line 2: the value is missing"),
        (RUN.replace("2.5", "2,5"), "", "line 2"),
        (QRELS, "", "The judgments come first"),
        ("1\ta\t1\n1\tb\t2\n", "", "Name it with --query, or add a header"),
        ('{"1": {"a": 1, "a": 2}}', "", "'a' is listed twice"),
        ("query,doc,score\n1,a,1\n1,b,\n", "", "a.run, line 3, column 'score'"),
        ("", "", "empty"),
        (RUN, "--where a=1", "--where: it does not apply"),
        (RUN, "--relevant-from 0", "--relevant-from"),
        (RUN, "--group kind", "--queries"),
        (RUN, "--score a --score b", "--score"),
    ],
)
def test_refusals_name_the_place(command, run, flags, message):
    command.write(qrels_txt=QRELS, a_run=run)
    assert message in " ".join(command.refusal(f"retrieve qrels.txt a.run {flags}").split())


def test_a_metric_is_explained_under_its_name_with_a_cutoff(command):
    assert command.run("metrics P@10").stdout.startswith("sy.precision_at_k")

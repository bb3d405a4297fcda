"""Each command, from flags to numbers worked out by hand."""

import math

import polars as pl
import pytest
from pytest import approx  # noqa: PT013

import steelyard as sy

pytestmark = pytest.mark.slow

SCORES = "y,s,t,site,w\n1,0.9,1,n,1\n0,0.8,2,n,3\n1,0.7,3,s,1\n0,0.6,4,s,1\n"
DETECT = "detect p.csv --truth y --score s"


def test_detect_compares_models(command):
    command.write(p_csv=SCORES)
    report = command.report(f"{DETECT} --score t --max-fpr 0.5")
    assert report.values_of("roc_auc") == {"s": 0.75, "t": 0.25}
    assert report.values_of("recall", max_fpr=0.5)["s"] == 1
    assert {(row["a"], row["b"]) for row in report["comparisons"]} >= {("s", "t")}


def test_detect_with_groups_weights_and_clusters(command):
    command.write(p_csv=SCORES)
    grouped = command.report(f"{DETECT} --threshold 0.8 --group site --cluster site")
    assert [grouped.value_of("recall", group) for group in "ns"] == [1, 0]
    assert command.report(f"{DETECT} --weight w").value_of("roc_auc") == approx(5 / 8)


@pytest.mark.parametrize(
    ("yes", "no", "flag"),
    [("1.0", "-1", ""), ("TRUE", "false", ""), ("Yes", "no", ""), ("007", "7", "--positive 007")],
)
def test_detect_spellings(command, yes, no, flag):
    command.write(p_csv=SCORES.replace("\n1,", f"\n{yes},").replace("\n0,", f"\n{no},"))
    assert command.report(f"{DETECT} {flag}").value_of("roc_auc") == 0.75


def test_detect_chooses_its_threshold_on_validation_rows(command):
    command.write(p_csv=SCORES, v_csv="s;y\n0,75;True\n0,1;False\n")
    report = command.report(f"{DETECT} --validation v.csv --max-fpr 0.1")
    assert report.value_of("recall", threshold=0.75) == 0.5
    assert report.value_of("false_positive_rate", threshold=0.75) == 0.5


def test_validation_rows_are_checked_and_counted_apart(command):
    command.write(p_csv=SCORES, v_csv="y,s,w\n1,,1\n1,0.75,1\n0,0.1,-1\n")
    line = f"{DETECT} --validation v.csv --drop-missing"
    assert "--validation: left out 1 row" in command.run(line).output
    assert "v.csv, line 4, column 'w'" in command.refusal(f"{line} --weight w")


LABELS = "y,a,b,p0,p1,h0,h1\n0,0.0,1,0.8,0.2,1,0\n1,1.0,1,0.5,0.5,0,1\n"
LOSS = -(math.log(0.8) + math.log(0.5)) / 2


def test_classify_labels(command):
    command.write(p_csv=LABELS)
    report = command.report("classify p.csv --truth y --pred a --pred b")
    assert report.values_of("accuracy") == {"a": 1, "b": 0.5}


@pytest.mark.parametrize(
    "flags",
    [
        "--truth y --prob 1=p1 --prob 0=p0",
        "--truth y --prob 1=p1",
        "--truth y --prob 0=p0",
        "--truth y --pred a --prob 1.0=p1",
        "--truth h0 --truth h1 --prob '<=50K=p0' --prob 2:rich=p1",
        "--truth dog=h1 --truth cat=h0 --prob cat=p0 --prob dog=p1",
        "--truth p1=h1 --truth p0=h0 --prob p0 --prob p1",
    ],
)
def test_classify_probabilities(command, flags):
    command.write(p_csv=LABELS)
    assert command.report(f"classify p.csv {flags}").value_of("cross_entropy") == approx(LOSS)


def test_classify_several_models_of_probabilities(command):
    command.write(p_csv=LABELS)
    report = command.report("classify p.csv --truth y --prob a::1=p1 --prob b::1=p0 --unit bits")
    expected = {"a": LOSS / math.log(2), "b": math.log2(10) / 2}
    assert report.values_of("cross_entropy") == approx(expected)


def test_classify_one_column_of_logits(command):
    command.write(p_csv=f"y,z\n0,{math.log(0.25)}\n1,0\n")
    report = command.report("classify p.csv --truth y --prob 1=z --from-logits")
    assert report.value_of("cross_entropy") == approx(LOSS)


def test_classify_a_submission(command):
    command.write(truth_csv="id,y\n1,a\n2,b\n3,b\n", entry_csv="id,y\n3,b\n1,a\n2,a\n")
    report = command.report("classify truth.csv entry.csv --id id --truth y --pred y")
    assert report.values_of("accuracy") == approx({"entry": 2 / 3})


def test_regress(command):
    command.write(p_csv="y,p\n1,10\n2,10\n3,10\n4,10\n,3\n")
    line = "regress p.csv --truth y --pred p --drop-missing"
    report = command.report(line)
    assert (report["rows"], report.value_of("sse"), report.value_of("r2")) == (4, 230, approx(-45))
    assert "1 row" in command.run(line).stdout


def test_regress_vectors(command):
    command.write(p_csv="x,y,a,b\n0,0,3,4\n1,5,4,9\n")
    line = "regress p.csv --truth x --truth y --pred a,b"
    assert command.report(line).value_of("mse") == 25
    assert command.report(f"{line} --multioutput uniform_average").value_of("mse") == 12.5


@pytest.mark.parametrize(("flags", "name"), [("", "line 42"), ("--id id", "odd-one")])
def test_regress_names_the_row_that_makes_the_error(command, flags, name):
    rows = "".join(f"r{i},{i},{i + (-1) ** i}\n" for i in range(40))
    command.write(p_csv=f"id,y,p\n{rows}odd-one,5,900\n")
    report = command.report(f"regress p.csv --truth y --pred p {flags}")
    assert any(name in finding["message"] for finding in report["findings"])


def test_perplexity_from_standard_input(command):
    report = command.report("perplexity - --log-prob lp --base 2", input="lp\n-1\n-3\n")
    assert report.value_of("perplexity_from_log_probs") == approx(4)


def test_wer_files(command):
    command.write(r_txt="the cat sat on the mat\n", h_txt="The cat sit on mat.\n")
    report = command.report("wer r.txt h.txt --normalize basic")
    assert report.values_of("word_error_rate") == approx({"h": 1 / 3})


@pytest.mark.parametrize("flags", ["--speaker-pattern ^.", "--utt2spk utt2spk.txt"])
@pytest.mark.parametrize("files", ["r.txt h.txt --ids", "r.csv h.csv --id id --truth t --pred t"])
def test_wer_by_speaker(command, files, flags):
    command.write(r_txt="a1 go left\nb1 stop\n", h_txt="a1 go right\n", utt2spk_txt="a1 a\nb1 b\n")
    command.write(r_csv="id,t\na1,go left\nb1,stop\n", h_csv="id,t\na1,go right\n")
    assert "'b1'" in command.refusal(f"wer {files}")
    report = command.report(f"wer {files} {flags} --missing empty --group speaker")
    assert [report.value_of("word_error_rate", group) for group in "ab"] == [0.5, 1]


def test_an_empty_hypothesis_has_no_words(command):
    command.write(p_csv="said,heard\ngo left,\nNone,None\n")
    line = "wer p.csv --truth said --pred heard"
    assert command.report(line).value_of("word_error_rate") == approx(2 / 3)
    assert command.report(f"{line} --unit character").value_of("character_error_rate") == 7 / 11


def test_a_hit_rate_is_that_of_the_task():
    detector = sy.detection_report([1, 0, 1, 0], [0.9, 0.2, 0.4, 0.1], threshold=0.5)
    search = sy.retrieval_report({"q": ["a"]}, {"q": ["b", "a"]}, metrics="hit rate@2")
    assert [detector[name].value for name in ("hit rate", "hit_rate")] == [0.5, 0.5]
    assert [search[name].value for name in ("hit rate", "hit_rate")] == [1, 1]


def test_metrics(command):
    assert "roc_auc" in command.run("metrics").stdout
    assert "recall" in command.run("metrics hit rate").stdout
    assert "recall" in command.refusal("metrics recal")


def test_metrics_has_those_of_battles_and_judges(command):
    battles = sy.battle_report(list("xy") * 20, list("yx") * 20, list("aabba") * 8)
    judged = sy.benchmark_report([0, 1, 1, 1] * 10, human=[0, 1, 0, 1] * 5 + [None] * 20)
    rows = [*battles.to_dict()["results"], *judged.to_dict()["results"]]
    for name in {row["metric"] for row in rows if row["low"] is not None}:
        assert command.run(f"metrics {name}").exit_code == 0, name
    listed = command.run("metrics").stdout
    assert "  rating  " in listed
    assert "  corrected_score  " in listed
    assert "Bradley-Terry" in command.run("metrics Rating").stdout
    assert "people" in command.run("metrics corrected score").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{DETECT} --weight bad", "p.csv, line 4, column 'bad': -1"),
        (f"{DETECT} --score bad --probabilities", "p.csv, line 4, column 'bad': -1"),
        (f"{DETECT} --max-fpr 5", "--max-fpr: 5"),
        (f"{DETECT} --reps 100000000", "--reps: "),
        (f"{DETECT} --level 95", "--level: 95"),
        (f"{DETECT} --require 'recal > 0'", "--require: "),
        (f"{DETECT} --score s", "--score: 's' is named twice"),
        ("detect p.csv --truth y --score Y", "'Y' is also the truth"),
        ("detect p.csv --truth bad --score s", "line 4, column 'bad': -1 is a third label"),
        ("classify p.csv --truth y", "--pred COL or --prob"),
        ("classify p.csv --truth y --pred s", "line 3, column 's'"),
        ("classify p.csv --truth y --prob 1=bad", "p.csv, line 4, column 'bad'"),
        ("classify p.csv --truth y --prob 0=s --prob 1=far", "p.csv, line 4, columns 's', 'far'"),
        ("classify p.csv --truth y --prob 0=s --prob 2=bad", "line 3, column 'y': the class 1"),
        ("classify p.csv --truth y --prob 1=s --prob 1=bad", "MODEL::CLASS=COL"),
        ("classify p.csv --truth y --prob yse=s", "'yse' is not one of its classes"),
        ("classify p.csv --truth bad --prob 1=s", "besides 1: -1, 0. One --prob serves for two"),
        ("regress p.csv --truth y --pred far", "p.csv, line 4, column 'far'"),
        ("regress p.csv --truth y --truth s --pred bad", "must name 2 different columns"),
        ("perplexity p.csv --log-prob s", "p.csv, line 3, column 's'"),
        ("wer p.csv", "name a hypothesis file"),
        ("wer p.csv --truth y", "both --truth and --pred"),
        ("wer p.csv p.csv --group site", "--group is for a table"),
    ],
)
def test_a_mistake_is_named_in_the_terms_of_the_command(command, line, message):
    command.write(
        p_csv="y,s,bad,far\n\n1,0.9,0,0.5\n0,0.8,-1,inf\n1,0.7,1,0.3\n0,0.6,1,0.4\n0,0.5,0,0.5\n"
    )
    assert message in command.refusal(line)


def test_files_with_the_same_truth_are_pooled_with_a_notice(command):
    command.write(a_csv="y,p\n1,1\n0,0\n", b_csv="y,p\n1,0\n0,0\n", c_csv="y,p\n0,0\n1,0\n")
    same, other = (command.run(f"classify a.csv {f}.csv --truth y --pred p") for f in "bc")
    assert "compare them with --id" in same.stderr
    assert "4 rows" in same.stdout
    assert not other.stderr


def test_a_probability_column_needs_its_class(command):
    command.write(p_csv=LABELS)
    assert "as in --prob 1=COLUMN" in command.refusal("classify p.csv --truth y --prob p1")


def test_one_probability_column_keeps_tiny_values_apart(command):
    command.write(p_csv="y,p\n0,1e-20\n1,2e-20\n0,3e-20\n1,4e-20\n")
    assert command.report("classify p.csv --truth y --prob 1=p").value_of("roc_auc") == 0.75


def test_one_validation_table_needs_no_ids(command):
    command.write(
        t_csv="id,y\na,1\nb,0\n", s_csv="id,s\nb,0.1\na,0.9\n", v_csv="y,s\n1,0.75\n0,0.1\n"
    )
    line = "detect t.csv s.csv --id id --truth y --score s --validation v.csv --max-fpr 0.1"
    assert command.report(line).value_of("recall", threshold=0.75) == 1


def test_totals_in_the_first_row(command):
    command.write(p_csv="name,y,p\nAll,12,18\n" + "a,2,3\n" * 6)
    assert "line 2" in command.refusal("regress p.csv --truth y --pred p")


def test_integers_of_128_bits(command):
    scores = pl.Series([2, 1], dtype=pl.Int128)
    pl.DataFrame({"y": [1, 0], "s": scores}).write_parquet("p.parquet")
    assert command.report("detect p.parquet --truth y --score s").value_of("roc_auc") == 1
    assert sy.roc_auc([0, 1], scores) == 0

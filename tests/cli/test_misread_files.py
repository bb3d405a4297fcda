"""Files that could be read as something else, with a plausible and wrong result."""

import json

import pandas as pd

FRAME = pd.DataFrame({"y": [1.5, 2.5, 4.0, 8.25], "p": [1.0, 2.0, 4.5, 8.75]})


def test_a_space_in_a_printed_frame_moves_no_column(command):
    command.write(
        plain_txt=FRAME.assign(weight=7.5).to_string(),
        name_txt=FRAME.assign(**{"row weight": 7.5}).to_string(),
        value_txt=FRAME.assign(model="a 1").to_string(index=False),
    )
    assert command.report("regress plain.txt --truth y --pred p").value_of("mae") == 0.5
    assert "do not lie under that name" in command.refusal("regress name.txt --truth y --pred p")
    assert "value.txt, line" in command.refusal("regress value.txt --truth y --pred p")


def test_measurements_are_not_taken_for_row_names(command):
    command.write(t_csv="y,p\n" + FRAME.assign(more=3.5).to_csv(index=False, header=False))
    assert "this row has 3" in command.refusal("regress t.csv --truth y --pred p")


def test_blank_lines_of_a_lone_column_keep_their_rows(command):
    command.write(y_csv="y\n1\n\n3\n4\n9\n", p_csv="p\n1\n2\n3\n\n9\n")
    line = "regress y.csv p.csv --truth y --pred p --by-row"
    assert "missing" in command.refusal(line)
    assert command.report(f"{line} --drop-missing").value_of("mae") == 0
    assert "line 3" in command.refusal("benchmark y.csv --score y")
    command.write(doubled_csv="y\n\n1\n\n0\n\n1\n\n1\n\n")
    assert command.report("benchmark doubled.csv --score y").value_of("mean_score") == 0.75


def test_years_at_the_ends_of_translations_are_words(command):
    films = [f"the film was shown in town ({year})\n" for year in (1957, 1962, 1971)]
    command.write(ref_txt="".join(films), hyp_txt="".join(films[::-1]))
    assert command.report("bleu ref.txt hyp.txt").value_of("bleu") < 95


def test_the_filters_of_a_harness_are_not_samples(command):
    rows = (
        {"doc_id": item, "filter": name, "metrics": ["acc"], "acc": score}
        for item in range(4)
        for name, score in (("strict", 0), ("flexible", 1))
    )
    text = "\n".join(map(json.dumps, rows))
    command.write(s_jsonl=text)
    assert command.report("benchmark s.jsonl --samples").value_of("mean_score") == 0
    piped = command.run("benchmark - --id doc_id --score acc --samples", input=text)
    assert (piped.exit_code, "--where 'filter=strict'" in piped.output) == (2, True)


def stacked(*runs):
    """Each run's scores are on a scale of its own, and rank the rows perfectly."""
    rows = (f"{run},{k >= 10:d},{100 * run + k}" for run in runs for k in range(20))
    return "\n".join(["run,y,s", *rows])


def test_runs_take_their_thresholds_by_name(command):
    command.write(t_csv=stacked(1, 2), v_csv=stacked(2, 1), other_csv=stacked(1, 3))
    line = "detect t.csv --truth y --score s --run run --max-fpr 0.01 --validation"
    report = command.report(f"{line} v.csv")
    assert (report.value_of("recall"), report.value_of("false_positive_rate")) == (1, 0)
    assert "'1', '3' here" in command.refusal(f"{line} other.csv")


def test_a_model_may_predict_no_label_at_all(command):
    command.write(t_csv="y,p\na;b,\nb,\n")
    report = command.report("classify t.csv --truth y --pred p --multilabel ';'")
    assert report.value_of("accuracy") == 0

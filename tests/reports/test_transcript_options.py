"""The options on text reach the rates, the summaries and the report."""

import json
import pickle

import pytest
from report_lookup import result, said

import steelyard as sy


def test_rates_take_them():
    assert sy.word_error_rate("IŞIK", "ışık", normalize="case", language="tr") == 0
    assert sy.character_error_rate("今天 好", "今 天好", ignore_spaces=True) == 0
    assert sy.word_error_rate("A b", "a c", normalize=str.lower) == 0.5


def test_summaries_remember_them():
    counts = pickle.loads(pickle.dumps(sy.edit_counts("A b", "a c", normalize=lambda t: t.lower())))
    assert sy.word_error_rate(counts + counts) == 0.5
    spaced = sy.edit_counts("a b", "ab", unit="character")
    with pytest.raises(sy.InputError, match="ignore_spaces"):
        spaced + sy.edit_counts("a b", "ab", unit="character", ignore_spaces=True)


def test_a_report_names_a_function_and_has_the_findings():
    report = sy.sequence_report(["sunny A"], ["[noise] a"], normalize=str.lower, reps=50)
    assert json.loads(report.to_json())["settings"]["normalize"] == "function str.lower"
    assert result(report, "word_error_rate")["value"] == 0.5
    assert "'[noise]'" in said(report, "bracketed-marks")

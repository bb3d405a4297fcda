"""The count over bits agrees with splitting each line."""

import csv

from hypothesis import given, settings
from hypothesis import strategies as st

from steelyard.data.tables.field_counts import count_whole_rows
from steelyard.data.tables.layout import Layout

FIELDS = st.sampled_from(["1", "0.25", '"a,b"', '"say ""a"","', "x" * 70, '"' + "," * 130 + '"'])
ROWS = st.sampled_from([3] * 12 + [1, 2, 4, 5]).flatmap(
    lambda width: st.lists(FIELDS, min_size=width, max_size=width)
)


@settings(max_examples=200)
@given(st.lists(ROWS, min_size=1, max_size=12), st.sampled_from(["", "\n", "\r\n\r\n"]))
def test_agrees_with_the_csv_module(rows, ending):
    lines = [",".join(row) for row in rows]
    whole = all(len(fields) == 3 for fields in csv.reader(lines))
    content = ("\n".join(lines) + ending).encode()
    layout = Layout("p.csv", ",", ("a", "b", "c"), start=0, first_line=2)
    assert count_whole_rows(content, layout) == (len(lines) if whole else 0, b'"' in content)

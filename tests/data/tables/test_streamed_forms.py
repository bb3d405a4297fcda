"""A file read in pieces gives the values or the error that it gives when read whole."""

import os
import random
import re
from collections import Counter

import polars as pl
import pytest
from table_forms import LABEL, REFUSED, SAME, SCORE, read, save

from steelyard.data.tables.files import can_stream
from steelyard.data.tables.request import ReadOptions, ReadRequest
from steelyard.data.tables.stream import stream_predictions
from steelyard.sources.runner import Runner
from steelyard.support.errors import InputError
from steelyard.support.parallel import thread_count

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_pieces(path):
    """A runner that cuts a file into three or so."""
    return Runner(os.path.getsize(path) * 25 * thread_count())


def outcome(path, runner=None):
    """The numbers and the count of each label, or the error."""
    asked = [path], [LABEL], {"m": [SCORE]}, [], ReadOptions()
    try:
        if runner is None:
            labels, scores = read(path)
            return Counter(labels), scores
        tables = [
            part.run()
            for part in stream_predictions(ReadRequest(*asked), runner).stream.parts([LABEL, SCORE])
        ]
    except InputError as error:
        # A piece knows neither how many rows lack a value nor which row is the file's last.
        return re.sub(r" \(\d+ of \d+\)|(?<=is not a number).*", "", str(error))
    labels, scores = (
        [x for table in tables for x in table[want].values] for want in (LABEL, SCORE)
    )
    return Counter(labels), scores


LATE = {
    "a mark": "label;score\n" + "a;1,100\n" * 40 + "b;999.5\n",
    "a comma": "label;score\n" + "a;1.100\n" * 40 + "b;999,5\n",
    "two marks": "label;score\na;0,5\n" + "a;1\n" * 40 + "b;999.5\n",
    "thousands": "label,score\n" + 'a,"1,100"\n' * 40 + "b,0.5\n",
    "quotes as text": "label\tscore\n" + '"a"\t1\n' * 40 + '"b" c\t2\n',
    "commas between tabs": "label\tscore\n" + "a\t1.100\n" * 40 + "b\t999,5\n",
    "thousands alone": "label\tscore\n" + "a\t1.100\n" * 40 + "b\t1.000.000\n",
    "a word": "label,score\n" + "1,1\nnan,2\n" * 40 + "de,2\n",
    "sums": "label,score\n" + "a,1.5\n" * 40 + "a,60\n",
    "totals": "id,label,score\n" + "1,a,1\n" * 40 + "mean,a,1\n",
    "a class called mean": "label,score\nmean,2\n" + "a,1\n" * 40 + "mean,1\n",
    "cr": "label,score\r" + "a,1\r" * 40 + "b,x\r",
}
FORMS = {f"late {name}": content for name, content in LATE.items()} | SAME
FORMS |= {f"bad {name}": content for name, (content, _) in REFUSED.items()}


def test_streaming_agrees_with_memory():
    paths = [save(content, form) for form, content in FORMS.items()]
    paths = [path for path in paths if can_stream(path, ReadOptions())]
    assert len(paths) > 100
    assert {p: outcome(p, in_pieces(p)) for p in paths} == {p: outcome(p) for p in paths}


def test_a_totals_row_in_a_streamed_parquet_file():
    pl.DataFrame({"label": "a", "score": [1.5] * 2000 + [3000]}).write_parquet("p.parquet")
    assert "row 2001, column 'score': this row holds the sums" in outcome(
        "p.parquet", Runner(10**6)
    )


def test_lines_that_end_in_cr_come_in_pieces():
    path = save("label,score\r" + "a,1\r" * 1000)
    table = stream_predictions(
        ReadRequest([path], [LABEL], {"m": [SCORE]}, [], ReadOptions()), Runner(32_000)
    )
    assert max(len(part.run()[SCORE].values) for part in table.stream.parts([SCORE])) < 200


@pytest.mark.parametrize("form", ["clean", "parquet"])
def test_a_file_that_is_replaced_between_passes(form):
    path = save(SAME[form])
    table = stream_predictions(
        ReadRequest([path], [LABEL], {"m": [SCORE]}, [], ReadOptions()), Runner()
    )
    before = os.stat(path)
    with open(path, "rb") as file:
        os.replace(save(file.read().replace(b"0.93", b"0.39"), "new"), path)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="changed while it was being read"):
        table.stream.parts([SCORE])[0].run()


def mangled(content, rng):
    content = bytearray(content.encode() if isinstance(content, str) else content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(content))
        piece = rng.choice([b"", b"", *(bytes([c]) for c in b"\"'\n\r\t ,;|#.{}[]\\0x\0\xff")])
        content[at : at + rng.choice([0, 0, 1, 5, 10**6])] = piece
    return bytes(content)


def test_damaged_files_are_read_or_refused():
    """FUZZ_CASES=5000 makes a longer search."""
    rng = random.Random(0)
    for _ in range(int(os.environ.get("FUZZ_CASES", 150))):
        path = save(mangled(rng.choice([*SAME.values()]), rng))
        actual = outcome(path)
        assert len(actual) < 600 if isinstance(actual, str) else actual[0].total() == len(actual[1])
        if can_stream(path, ReadOptions()) and not isinstance(actual, str):
            assert outcome(path, in_pieces(path)) == actual

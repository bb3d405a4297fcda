"""Forms of one small table: those that read as the clean file, and those that are refused."""

import bz2
import gzip
import io
import json
import lzma

import polars as pl
import pytest

from steelyard.data.tables.predictions import read_predictions
from steelyard.data.tables.request import Field, Kind, ReadOptions, ReadRequest
from steelyard.support.errors import InputError

LABEL = Field("label", Kind.LABEL, "--truth")
SCORE = Field("score", Kind.NUMBER, "--score")
CLEAN = "id,label,score\n1,a,0.93\n2,b,0.25\n3,a,0.007\n"
EXPECTED = (["a", "b", "a"], [0.93, 0.25, 0.007])
FRAME = pl.DataFrame({"id": [1, 2, 3], "label": EXPECTED[0], "score": EXPECTED[1]})


def save(content, name="p.csv"):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def read(*paths, **options):
    table = read_predictions(
        ReadRequest(paths, [LABEL], {"m": [SCORE]}, [], ReadOptions(**options))
    )
    return table.shared[LABEL].values.to_list(), table.models["m"][SCORE].values.to_list()


def refusal(*paths, **options):
    with pytest.raises(InputError) as caught:
        read(*paths, **options)
    return str(caught.value)


def with_scores(*cells, separator=","):
    return save(f"label{separator}score\n" + "".join(f"a{separator}{cell}\n" for cell in cells))


def written(method, **keywords):
    buffer = io.BytesIO()
    getattr(FRAME, method)(buffer, **keywords)
    return buffer.getvalue()


SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "all quoted": FRAME.write_csv(quote_style="always"),
    "quoted separator": CLEAN.replace("2,b", '"x,""y"";z",b'),
    "quoted line end": CLEAN.replace("2,b", '"x\ny",b'),
    "stray quote": CLEAN.replace("2,b", '5" disk,b'),
    "unquoted tabs": CLEAN.replace(",", "\t").replace("\n1", '\n"Well').replace("\n3", '\nso"'),
    "spaces": CLEAN.replace(",", " , ").replace("\n", " \n"),
    "space before quotes": CLEAN.replace(",a", ', "a"'),
    "spaces around quotes": FRAME.write_csv(quote_style="always").replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in header": CLEAN.replace("score", "score,"),
    "trailing separator in rows": CLEAN.replace("\n", ",\n").replace("score,", "score"),
    "byte-order mark": "\ufefflabel,score\na,0.93\nb,0.25\na,0.007\n",
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "crcrlf": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "blank last lines": CLEAN + "\n\n",
    "lines of spaces": CLEAN.replace("\n", "\n  \n"),
    "bare separators": CLEAN.replace("\n", "\n,,\n"),
    "title": 'Results; 5" run\n' + CLEAN,
    "export details": "Exported,2024-05-01,\nScore,boosting,\n,,\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "sep line with another character": "sep=^\r\n" + CLEAN.replace(",", "^"),
    "names in another case": CLEAN.replace("label,score", "Label,SCORE"),
    "unnamed index": CLEAN.removeprefix("id"),
    "repeated unused names": "x,label,x,score\n1,a,1,0.93\n2,b,2,0.25\n3,a,3,0.007\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'label,score\na,"0,93"\nb,"0,25"\na,"0,007"\n',
    "exponents": "label,score\na,9.3E-01\nb,2.5e-1\na,+7e-3\n",
    "percentages": "label,score\na,93%\nb,25 %\na,0.7%\n",
    "tensors": "label,score\na,tensor(0.93)\nb,\"tensor([0.25], device='cuda:0')\"\na,[0.007]\n",
    "numpy scalars": "label,score\na,np.float64(0.93)\nb,array([0.25])\na,[[0.007]]\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "bz2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "single spaces": CLEAN.replace(",", " "),
    "printed by pandas": FRAME.to_pandas().to_string(),
    "printed without the index": FRAME.to_pandas().to_string(index=False),
    "printed with a rule": "label    score\n-----  -------\na  0.93\nb  0.25\na\t 0.007\n",
    "markdown": "| label | score |\n|:--|---:|\n| a | 0.93 |\n| b | 0.25 |\n| a | 0.007 |\n",
    "write.table": '"label" "score"\n"1" "a" 0.93\n"x y" "b" 0.25\n"3" "a" 0.007\n',
    "row names and tabs": CLEAN.removeprefix("id,").replace(",", "\t"),
    "row names and commas": CLEAN.removeprefix("id,"),
    "savetxt": "# label,score\na,9.3e-01\n# b,1\nb,2.5e-01\na,7e-03\n# the end\n",
    "savetxt with spaces": "# run 5\n# label score\na 0.93\nb 0.25\na 0.007\n# a 1\n",
    "savetxt, commas above spaces": "# label,score\na 0.93\nb 0.25\na 0.007\n",
    "savetxt, spaces above commas": "# label score\na,0.93\nb,0.25\na,0.007\n",
    "printed with a named index": FRAME.to_pandas().set_index("id").to_string(),
    "hash without a space": "#label\tscore\na\t0.93\nb\t0.25\na\t0.007\n",
    "comments": "# has id, label, score\n" + CLEAN.replace("2,b", '# a 5" disk\n2,b') + "#end",
    "rows that start with a hash": "#,label,score\n#1,a,0.93\n# 2,b,0.25\n#N/A,a,0.007\n",
    "a hash within quotes": CLEAN.replace("2,b", '"x\n# y",b'),
    "a title with the names": "The label and score\n" + CLEAN,
    "starred": CLEAN.replace("0.93", "*0.93"),
    "one column twice": "label,score,score\na,0.93,0.93\nb,0.25,0.25\na,0.007,0.007\n",
    "a header like zlib": CLEAN.replace("id", "x^2"),
    "a row like zlib": gzip.compress(CLEAN.replace("1,a", "x^2,a").encode()),
    "parquet": written("write_parquet"),
    "feather": written("write_ipc"),
    "arrow stream": written("write_ipc_stream"),
    "json lines": FRAME.write_ndjson(),
    "json lines with gaps": "\ufeff" + FRAME.write_ndjson().replace("\n", "\r\n\r\n"),
    "gzipped json lines": gzip.compress(FRAME.write_ndjson().encode()),
    "json records": json.dumps(FRAME.to_dicts(), indent=2),
    "xlsx": written("write_excel"),
    "xlsx away from the corner": written("write_excel", position="C4"),
}


REFUSED = {
    "unknown column": (
        CLEAN.replace("score", "scores"),
        "p.csv, line 1: there is no column 'score' for --score. "
        "The columns are 'id', 'label', 'scores'. Did you mean 'scores'?",
    ),
    "no column known": ("Title\na;b\n1;2\n", "line 2: there is no column 'label'"),
    "used name twice": (CLEAN.replace("id", "score"), "line 2: columns 1, 3 are all called"),
    "not a number": (
        "Title\n\n" + CLEAN.replace("1,a", '"1\n1",a').replace("0.25", "0.2S"),
        "p.csv, line 6, column 'score': '0.2S' is not a number. Correct it",
    ),
    "a list of numbers": (CLEAN.replace("0.25", '"[0.1, 0.9]"'), "line 3, column 'score'"),
    "a tensor of two": (CLEAN.replace("0.25", '"tensor([1, 9])"'), "line 3, column 'score'"),
    "totals": (CLEAN + "Total,a,1.187\n", "line 5, column 'id': 'Total' marks a totals row"),
    "statistics": (CLEAN + "mean,a,0.4\nstd,a,0.5\n", "line 5, column 'id': 'mean' marks a totals"),
    "unnamed totals": ("label,score\n" + "a,1.5\n" * 6 + "a,9\n", "line 8, column 'score': this"),
    "units": (CLEAN.replace("score\n", "score\n,,(%)\n"), "line 2, column 'score': '(%)' is not"),
    "short row": ("label,score,x\na,1,1\nb,2\n", "line 3, column 'x': the header has 3 fields"),
    "long row": (CLEAN.replace("0.25", "0,25"), "line 3, after column 'score'"),
    "short and long": ("label,score,x\na,1\nb,2,3,4\n", "line 2, column 'x'"),
    "shift into an empty cell": ("label,score,x\na,1,\nb,0,25,\n", "line 3, after column 'x'"),
    "open quote": (CLEAN.replace("2,b", '"2,b'), "line 3: a quote opens a field"),
    "cut after a quote": ('label,score\n"a",1\n"b","', "line 3: a quote opens a field"),
    "decimal commas in every row": ("label,score\na,0,93\nb,0,25\n", "line 2, after column"),
    "the same, numbered": ("id,label,score\n1,a,0,9\n2,b,0,2\n3,a,0,1\n", "line 2, after column"),
    "an unnamed last column": ("label score\na 1 5\na 2 6\n", "line 2, after column 'score'"),
    "a shortened print": ("label score\na 1\n... ...\nb 2\n", "line 3: '...' stands for"),
    "no header": ("a,0.93\nb,0.25\n", "pass --no-header"),
    "zstd": (b"\x28\xb5\x2f\xfd\x00\x01", "this zstd file is cut short"),
    "cut xz": (lzma.compress(CLEAN.encode())[:-10], "this xz file is cut short"),
    "cut bz2": (bz2.compress(CLEAN.encode())[:-10], "this bz2 file is cut short"),
    "an unknown class of Weka's": (
        "label,score\n1:a,1\n1:?,2\n",
        "line 3, column 'label': the value",
    ),
    "no prediction of Weka's": ("label,score\n1:a,1\n?,2\n", "line 3, column 'label': the value"),
    "an error as a label": (CLEAN.replace(",b", ",#REF!"), "line 3, column 'label': '#REF!' is a"),
    "a long cell": (CLEAN.replace("0.25", "x" * 4000), "xxx...xxx"),
    "empty": ("", "p.csv: the file is empty"),
    "blank": ("\n \n", "p.csv: the file is empty"),
    "header alone": ("label,score\n", "p.csv, line 1: there is a header and no rows"),
    "cut parquet": (written("write_parquet")[:-30], "p.csv: this Parquet file is cut short"),
    "cut feather": (written("write_ipc")[:-30], "p.csv: this Arrow file is cut short"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-10], "p.csv: this gzip file is cut short"),
    "cut xlsx": (written("write_excel")[:-30], "p.csv: this is not a workbook"),
    "cut json lines": (FRAME.write_ndjson()[:-9], "line 3: this record is not valid JSON"),
    "cut json": (FRAME.write_json()[:-1], "does not end with the file"),
    "json columns": (json.dumps(FRAME.to_dict(as_series=False)), "a list or an object"),
    "two records on a line": (
        '{"label": "a", "score": 1} {"label": "b"}',
        "line 1, column 'score'",
    ),
    "json list of numbers": (
        '{"label": [1, 2], "score": 1}',
        "line 1, column 'label': this is a list",
    ),
    "absent key": ('{"label": "a", "score": 1}\n\n{"label": "b"}', "line 3, column 'score': the"),
    "empty cell": (
        CLEAN.replace("0.25", ""),
        "p.csv, line 3, column 'score': the value is missing. Fill it in, or pass --drop-missing",
    ),
    "all used cells empty": (CLEAN.replace("b,0.25", ","), "line 3, column 'label': the value is"),
    "NA score": (CLEAN.replace("0.25", "NA"), "line 3, column 'score': the value is missing"),
    "NaN score": (CLEAN.replace("0.25", "NaN"), "line 3, column 'score': the value is missing"),
    "NA label": (CLEAN.replace("2,b", "2,NA"), "line 3, column 'label': the value is missing"),
    "nan among numbers": ("label,score\n1,1\nnan,2\n", "line 3, column 'label': the value is"),
    "two decimal marks": ("label;score\na;0,5\nb;0.5\n", "line 3, column 'score': '0.5' and '0,5'"),
    "thousands or decimals": ('label,score\na,12\nb,"1,234"\n', "--decimal point"),
    "point in a semicolon file": ("label;score\na;987\nb;1.234\n", "line 3, column 'score': the"),
    "cp1252": (CLEAN.replace("2,b", "2,é").encode("cp1252"), "line 3: this is not utf-8 text"),
    "late cp1252": ((CLEAN + "4,a,1\n" * 300 + "5,é,1").encode("cp1252"), "line 305: this is not"),
    "utf-16": (CLEAN.encode("utf-16"), "--encoding"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "--encoding"),
}

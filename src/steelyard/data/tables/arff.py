"""Raw cells from ARFF, in which Weka and OpenML store tables."""

import io
import re
from collections.abc import Iterator

import polars as pl

from steelyard.data.tables.columns import numbered
from steelyard.data.tables.records import Records
from steelyard.support.errors import InputError

_COMMENTS = rb"(\xef\xbb\xbf)?(\s*%[^\r\n]*)*+\s*"
ARFF_START = re.compile(_COMMENTS + rb'"?@relation\s', re.IGNORECASE)
ONLY_COMMENTS = re.compile(_COMMENTS)
_TYPED = re.compile(r"""(@attribute +('.*?'|".*?"|\S+) +)(numeric|real|integer|date\b.*)""", re.I)


def read_arff(text: str, file: str) -> Records:
    import arff

    number, rows = 0, {}

    def lines() -> Iterator[str]:
        nonlocal number
        for line in io.StringIO(text, newline=None):
            number += 1
            if line.lstrip().startswith("@"):
                # Numbers stay as they were written, so that one parser reads them for every format.
                line = _TYPED.sub(r"\1string", line.replace("\t", " "))
            yield line.strip()

    try:
        document = arff.load(lines(), return_type=arff.DENSE_GEN)
        for row in document["data"]:
            rows[number] = row
    except (arff.ArffException, ValueError, NameError) as error:
        problem = {
            arff.BadDataFormat: "the row does not have one value for each attribute",
            arff.BadNominalValue: "a value is not among those that its @attribute line lists",
        }.get(type(error), "this is not valid ARFF")
        raise InputError(
            f"{file}, line {number}: {problem}. Correct it, or save the file again if it was cut "
            "short or a spreadsheet changed it."
        ) from None
    names = [name for name, _ in document["attributes"]]
    values = {
        name: pl.Series([row[i] for row in rows.values()], dtype=pl.String)
        for i, name in enumerate(names)
    }
    return Records(names, values, numbered(file, list(rows)))

"""What fastexcel does not tell of an xlsx sheet: its error cells, and how far it reaches."""

import contextlib
import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from xml.etree import ElementTree

from steelyard.support.errors import InputError

# A cell that is not written as empty: its column, its row, its other attributes and its content.
_CELL = rb'<(?:\w+:)?c (?=[^>]*?\br="([A-Z]{1,3})(\d{1,9})")'
_FILLED_CELL = re.compile(_CELL + rb"[^>]*+(?<!/)>(?!</)")
_ERROR_CELL = re.compile(_CELL + rb'[^>]*?\bt="e"[^>]*+(?<!/)>(?:[^#]*?[<:]v>(#[^<]*))?')
# fastexcel holds every cell up to the farthest one, in about 60 bytes each.
_MOST_EMPTY_CELLS = 2_000_000
_MOST_EMPTY_SHARE = 20
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    ElementTree.ParseError,
    LookupError,
    EOFError,
    RuntimeError,
    ValueError,
)


def unpacked_size(content: bytes) -> int:
    with contextlib.suppress(*_DAMAGE):
        return sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
    return len(content)


def survey_sheet(content: bytes, sheet: str, where: str) -> Iterator[tuple[int, int, str]]:
    """Refuse a sheet that is nearly all gaps. Gives the row, column and text of each error cell."""
    cells = _sheet_xml(content, sheet)
    count, last_row, letters = 0, (0, b""), {}
    for cell in _FILLED_CELL.finditer(cells):
        column, row = cell.groups()
        count, letters[column] = count + 1, row
        last_row = max(last_row, (int(row), column))
    if count:
        numbers = {_column_number(column): column + row for column, row in letters.items()}
        area = last_row[0] * (max(numbers) - min(numbers) + 1)
        if area > _MOST_EMPTY_CELLS + _MOST_EMPTY_SHARE * count:
            ends = {numbers[max(numbers)].decode(), f"{last_row[1].decode()}{last_row[0]}"}
            raise InputError(
                f"{where}: the sheet reaches as far as {' and '.join(sorted(ends))}, and is nearly "
                "all empty. Delete the stray cell, or name another sheet with --sheet."
            )
    return (
        (int(row) - 1, _column_number(column), text.decode(errors="replace") or "#VALUE!")
        for column, row, text in (_ERROR_CELL.findall(cells) if b't="e"' in cells else ())
    )


def _sheet_xml(content: bytes, sheet: str) -> bytes:
    """Nothing for a workbook that is not xlsx. If it is damaged, fastexcel says so."""
    with contextlib.suppress(*_DAMAGE):
        book = zipfile.ZipFile(io.BytesIO(content))
        sheets = ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind("{*}sheets/*")
        attributes = {element.get("name"): element.attrib for element in sheets}[sheet]
        (link,) = (value for key, value in attributes.items() if key.endswith("}id"))
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        target = {element.get("Id"): element.attrib["Target"] for element in links}[link]
        return book.read(posixpath.normpath(posixpath.join("/xl", target)).lstrip("/"))
    return b""


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number - 1

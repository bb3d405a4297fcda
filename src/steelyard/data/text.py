"""The bytes and the text of a file, of a gzipped file or of standard input."""

import gzip
import sys
import zlib
from pathlib import Path

from steelyard.support.errors import InputError

STANDARD_INPUT = "-"
GZIP_START = b"\x1f\x8b"


def file_name(path: str) -> str:
    """What messages call this path."""
    return "standard input" if path == STANDARD_INPUT else path


def read_bytes(path: str, most: int = -1) -> bytes:
    """The stored bytes, or the first `most` of them."""
    if path == STANDARD_INPUT:
        return sys.stdin.buffer.read(most)
    try:
        with Path(path).open("rb") as file:
            return file.read(most)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def unzipped(content: bytes, path: str) -> bytes:
    if not content.startswith(GZIP_START):
        return content
    try:
        return gzip.decompress(content)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(
            f"{file_name(path)}: this gzip file is cut short or damaged. Copy or save it again."
        ) from None


def decoded(content: bytes, path: str, encoding: str, first_line: int = 1) -> str:
    """Text without its byte-order mark."""
    try:
        return content.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(
            f"--encoding: {encoding!r} is not a text encoding. Try cp1252 or utf-16."
        ) from None
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + first_line
        raise InputError(
            f"{file_name(path)}, line {line}: this is not {encoding} text. Name the file's "
            "encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None


def read_text(path: str, encoding: str = "utf-8") -> str:
    """The text of a path or of "-", standard input. Line ends stay as they are."""
    return decoded(unzipped(read_bytes(path), path), path, encoding)

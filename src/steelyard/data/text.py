"""The bytes and the text of a file, of a compressed file or of standard input."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import IO, Any

from steelyard.support.errors import InputError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STANDARD_INPUT = "-"

_PACKED_START = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh[1-9](1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ)"
    rb"|(?P<zstd>\(\xb5/\xfd)|(?P<lz4>\x04\x22M\x18)"
)
_UNPACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    "gzip": gzip.open,
    "bz2": bz2.open,
    "xz": lzma.open,
    "zstd": zstd.open,
}
_BLOCK_BYTES = 1 << 24


def file_name(path: str) -> str:
    """What messages call this path."""
    return "standard input" if path == STANDARD_INPUT else path


def unpacked_name(name: str) -> str:
    return re.sub(r"\.(gz|bz2|xz|zstd?)$", "", name)


def _opened(path: str) -> AbstractContextManager[IO[bytes]]:
    try:
        return nullcontext(sys.stdin.buffer) if path == STANDARD_INPUT else open(path, "rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_bytes(path: str, most: int = -1) -> bytes:
    """The stored bytes, or the first `most` of them."""
    with _opened(path) as file:
        return file.read(most)


def is_packed(start: bytes) -> bool:
    return _PACKED_START.match(start) is not None


def read_unpacked(path: str, most: int | None = None) -> bytes:
    """A file's content, decompressed. Reading stops soon after `most` bytes."""
    with _opened(path) as file:
        content = _read_past(file, most)
    packed = _PACKED_START.match(content)
    if packed is None or (most is not None and len(content) > most):
        return content
    kind = str(packed.lastgroup)
    if kind not in _UNPACKERS:
        raise InputError(
            f"{file_name(path)}: this file is compressed with {kind}, which steelyard does not "
            f"read. Unpack it with `{kind} -d`, or pipe it in: {kind} -dc FILE | steelyard ... -"
        )
    try:
        return _read_past(_UNPACKERS[kind](io.BytesIO(content)), most)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError):
        raise InputError(
            f"{file_name(path)}: this {kind} file is cut short or damaged. Copy or save it again."
        ) from None


def _read_past(file: IO[bytes], most: int | None) -> bytes:
    if most is None:
        return file.read()
    content = io.BytesIO()
    while content.tell() <= most and content.write(file.read(min(_BLOCK_BYTES, most + 1))):
        pass
    return content.getvalue()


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


def as_utf8(content: bytes, path: str, encoding: str) -> bytes:
    if encoding == "utf-8":
        return content
    return decoded(content, path, encoding).encode(errors="backslashreplace")


def read_text(path: str, encoding: str = "utf-8") -> str:
    """The text of a path or of "-", standard input. Line ends stay as they are."""
    return decoded(read_unpacked(path), path, encoding)

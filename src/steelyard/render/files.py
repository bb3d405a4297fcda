"""Writing a report to a file."""

import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from steelyard.content.content import Content
from steelyard.render.data import report_data
from steelyard.render.latex import report_latex
from steelyard.render.markdown import report_markdown
from steelyard.render.page import report_page
from steelyard.render.plots.canvas import check_installed
from steelyard.render.spreadsheet import report_csv
from steelyard.support.errors import InputError, listing


def report_json(content: Content) -> str:
    return json.dumps(report_data(content), indent=2, allow_nan=False)


FORMATS = {
    ".html": report_page,
    ".md": report_markdown,
    ".csv": report_csv,
    ".json": report_json,
    ".tex": report_latex,
}


def check_target(path: str | os.PathLike[str], suffixes: Collection[str] = FORMATS) -> None:
    """Refuse a path that `save` could not write. It is quick, so call it before any long work."""
    name, suffix = os.fspath(path), Path(path).suffix.lower()
    target = Path(os.path.realpath(path))
    if suffix not in suffixes:
        which = "one of " * (len(suffixes) > 1) + listing(list(suffixes))
        raise InputError(f"{name} must end in {which}.")
    if os.path.exists(target) and not os.path.isfile(target):
        kind = "a folder" if os.path.isdir(target) else "not an ordinary file"
        raise InputError(f"{name} is {kind}. Name a file.")
    if not os.path.isdir(target.parent):
        raise InputError(f"there is no folder {Path(path).parent}. Create it first.")
    if any(os.path.exists(p) and not os.access(p, os.W_OK) for p in (target, target.parent)):
        raise InputError(f"cannot write {name}: it or its folder is read-only.")
    if suffix == ".html":
        check_installed("an HTML page", "matplotlib", "jinja2")


def check_table_target(path: object, argument: str) -> None:
    if not isinstance(path, str | os.PathLike):
        raise InputError("pass the path of a .csv file.", argument)
    try:
        check_target(path, [".csv"])
    except InputError as error:
        raise InputError(error.problem, argument) from None


def save(content: Content, path: str | os.PathLike[str]) -> None:
    check_target(path)
    text = FORMATS[Path(path).suffix.lower()](content)
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Write the whole file and then put it in place, so that no reader sees part of it."""
    target = Path(os.path.realpath(path))
    # Not in a temporary folder: on Windows, a file keeps that folder's private access when moved.
    draft = target.with_name(f".steelyard-{secrets.token_hex(8)}")
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise InputError(f"cannot write {os.fspath(path)}: {error.strerror}.") from None
    finally:
        with suppress(OSError):
            draft.unlink()

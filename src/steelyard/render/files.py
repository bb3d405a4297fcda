"""Writing a report to a file."""

import json
import os
from pathlib import Path

from steelyard.render.content import Content
from steelyard.render.data import report_data
from steelyard.support.errors import InputError, listing


def report_json(content: Content) -> str:
    return json.dumps(report_data(content), indent=2, allow_nan=False)


FORMATS = {".json": report_json}


def save(content: Content, path: str | os.PathLike[str]) -> None:
    target = Path(path)
    if target.suffix.lower() not in FORMATS:
        raise InputError(f"{target.name!r} must end in one of {listing(list(FORMATS))}.", "path")
    target.write_text(FORMATS[target.suffix.lower()](content), encoding="utf-8")

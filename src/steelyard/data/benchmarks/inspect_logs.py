"""A log of Inspect, .json or .eval, as a table with a row for each sample and epoch."""

import io
import json
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from steelyard.data.tables.cells import Notation
from steelyard.data.tables.files import OpenFile
from steelyard.data.tables.records import read_decoded
from steelyard.data.tables.request import ReadOptions, Wanted
from steelyard.data.text import decoded, read_bytes, read_unpacked
from steelyard.support.errors import InputError

_ZIP_START = b"PK\x03\x04"
_FIRST_MEMBERS = b"_journal/", b"header.json", b"samples/", b"summaries.json"
_JSON_KEYS = re.compile(rb'"eval"\s*:\s*\{'), re.compile(rb'"(run|eval|task)_id"\s*:')
# As Inspect turns grades into numbers.
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_WORDS = {"yes": 1, "no": 0}


@dataclass(frozen=True)
class Log:
    path: str
    model: str
    task: str
    status: str
    # The columns that hold scores, in the order of the task's scorers.
    scores: Sequence[str]
    records: Sequence[dict[str, Any]]

    def opened(self, wanted: Sequence[Wanted], options: ReadOptions) -> OpenFile:
        found = read_decoded(enumerate(self.records, 1), self.path, wanted, "sample")
        notation = Notation(has_nulls=True, missing=options.missing)
        return OpenFile(self.path, found.names, self.path, found.read, notation, lambda: 0)


def read_log(path: str, start: bytes, encoding: str) -> Log | None:
    """None if the file, whose first bytes are `start`, is no log of Inspect."""
    is_archive = start.startswith(_ZIP_START) and (
        path.endswith(".eval") or start[30:].startswith(_FIRST_MEMBERS)
    )
    # Without its zero bytes, UTF-16 spells these keys as UTF-8 does.
    if not (is_archive or all(key.search(start.replace(b"\0", b"")) for key in _JSON_KEYS)):
        return None
    try:
        if is_archive:
            return _log(path, _unzipped(path))
        document = json.loads(decoded(read_unpacked(path), path, encoding))
        return _log(path, document) if "status" in document else None
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        # JSON Lines may have such keys too.
        if isinstance(error, json.JSONDecodeError) and error.msg == "Extra data":
            return None
        raise _damaged(path) from None


def _damaged(path: str) -> InputError:
    return InputError(f"{path}: this Inspect log is cut short or damaged. Copy or save it again.")


def _unzipped(path: str) -> dict[str, Any]:
    # Inspect compresses with Zstandard.
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path))) as archive:
            names = archive.namelist()
            if "header.json" not in names:
                raise InputError(
                    f"{path}: this Inspect run has not ended. Wait for it, or finish it with "
                    "`inspect eval-retry`."
                )
            # The summaries have every score, without the transcripts.
            samples = (
                json.loads(archive.read("summaries.json")) if "summaries.json" in names else []
            )
            return {**json.loads(archive.read("header.json")), "samples": samples}
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, RuntimeError):
        raise _damaged(path) from None


def _log(path: str, document: dict[str, Any]) -> Log:
    # A sample that was run again is logged again.
    samples = {(own["id"], own["epoch"]): own for own in document.get("samples") or ()}.values()
    scores = [dict(_scores(sample)) for sample in samples]
    names = list(dict.fromkeys(name for own in scores for name in own))
    if not names:
        raise InputError(
            f"{path}: this Inspect log has no scored samples. Run it without --no-log-samples, "
            "or score it with `inspect score`."
        )
    records = [
        {**(sample.get("metadata") or {}), **own}
        | {key: sample.get(key) for key in ("id", "epoch", "target", "metadata")}
        | {f"scores.{name}.value": value for name, value in own.items()}
        for sample, own in zip(samples, scores, strict=True)
    ]
    run = document["eval"]
    return Log(path, str(run["model"]), str(run["task"]), document["status"], names, records)


def _scores(sample: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for scorer, score in (sample.get("scores") or {}).items():
        if isinstance(value := score["value"], dict):
            yield from ((f"{scorer}.{key}", _number(own)) for key, own in value.items())
        else:
            yield scorer, _number(value)


def _number(value: Any) -> Any:
    return _GRADES.get(value, _WORDS.get(value.lower(), value)) if isinstance(value, str) else value

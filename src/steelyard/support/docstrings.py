"""Fills in the Parameters and Returns that a public function's own docstring leaves unsaid."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from steelyard.support.argument_docs import ARGUMENTS, NARROWER, RESULTS

_HEADING = re.compile(r"^(Parameters|Returns|Examples)\n-+\n", re.M)
_ENTRY = re.compile(r"^(\S.*)\n((?: .*\n)*)", re.M)


def _sections(text: str) -> dict[str, str]:
    if "Examples\n---" not in text:
        text = text.replace(">>>", "Examples\n--------\n>>>", 1)
    prose, *rest = _HEADING.split(text + "\n")
    return {"": prose, **dict(zip(rest[::2], rest[1::2], strict=True))}


def _parameters(signature: inspect.Signature, written: str, meanings: dict[str, Any]) -> str:
    described: dict[str, tuple[str, str]] = {}
    for entry in _ENTRY.finditer(written):
        names, _, kind = entry[1].partition(" : ")
        described |= {name: (kind, entry[2].strip()) for name in names.split(", ")}
    lines = []
    for name, parameter in signature.parameters.items():
        shown = "**" * (parameter.kind is parameter.VAR_KEYWORD) + name
        if meaning := described.get(shown) or meanings.get(name):
            lines.append(f"{shown} : {meaning[0]}".rstrip(" :") + f"\n    {meaning[1]}")
    return "\n".join(lines)


def complete(
    function: Callable[..., Any], subject: str = "", more: Mapping[str, Any] | None = None
) -> None:
    """`subject` picks among the narrower meanings. The default is the function's module."""
    if not function.__doc__ or hasattr(function, "_documented"):
        return
    sections, signature = _sections(inspect.cleandoc(function.__doc__)), inspect.signature(function)
    name, subject = function.__name__, subject or function.__module__.rpartition(".")[2]
    meanings = ARGUMENTS | dict(more or {}) | NARROWER.get(subject, {}) | NARROWER.get(name, {})
    sections["Parameters"] = _parameters(signature, sections.get("Parameters", ""), meanings)
    kind = getattr(signature.return_annotation, "__name__", signature.return_annotation)
    if "Returns" not in sections and (result := RESULTS.get(name) or RESULTS.get(kind)):
        sections["Returns"] = f"{kind}\n    {result}"
    parts = [sections[""].strip()]
    for heading in ("Parameters", "Returns", "Examples"):
        if sections.get(heading):
            parts.append(f"{heading}\n{'-' * len(heading)}\n{sections[heading].strip()}")
    function.__doc__ = "\n\n".join(parts) + "\n"
    vars(function)["_documented"] = True


def complete_all(public: Iterable[object], subject: str = "") -> None:
    for function in filter(inspect.isfunction, public):
        complete(function, subject)

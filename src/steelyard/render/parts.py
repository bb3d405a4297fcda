"""The parts of a report that are sentences, for text, Markdown and notebooks to lay out."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from steelyard.content.content import Content
from steelyard.content.findings import UNMET, Finding, some
from steelyard.render.layout import aligned, table_lines, wrapped
from steelyard.render.tables import Table
from steelyard.render.verdict import Tone, verdict
from steelyard.support.display import literal

_STYLES: dict[Tone, str] = {"bad": "bold red", "good": "green", "open": ""}


class Item(NamedTuple):
    """Control characters are already spelled out."""

    label: str
    text: str
    tone: Tone = "open"
    details: tuple[str, ...] = ()


class Items(NamedTuple):
    title: str
    items: Sequence[Item]


# Plain text is a closing paragraph.
Part = Table | Items | str


def verdict_part(content: Content) -> list[Part]:
    items = [Item("", literal(each.sentence), each.tone) for each in verdict(content)]
    return [Items("Verdict", items)] if items else []


def gate_items(content: Content, full: bool = False, most: int | None = None) -> list[Item]:
    """Failed gates first, with every row that fails, or else with the names of `most` of them."""
    # Early versions stored a failure only as a finding.
    told = {row.sentence for row in content.gates}
    early = [f for f in content.findings if f.code == UNMET and f.message not in told]
    items = [Item("FAILED", literal(finding.message), "bad") for finding in early]
    for gate, rows in content.by_gate.items():
        failed = [row for row in rows if not row.passed]
        details = [f"{'holds' if r.passed else 'fails'}: {r.message}" for r in rows] * full
        if len(rows) == 1:
            said, details = rows[0].message, []
        elif not failed:
            said = f"it holds for {'both' if len(rows) == 2 else f'all {len(rows):,}'} results"
        elif len(failed) == 1:
            said = failed[0].message
        else:
            said = f"it fails for {len(failed):,} of {len(rows):,} results"
            details = details or [row.message for row in failed]
        if most is not None and details:
            keys = (row.key for row in failed)
            names = ((k.model, k.at.get("class", k.group)) for k in keys)
            details = [some([" ".join(str(n) for n in ns if n is not None) for ns in names], most)]
        label, text = "FAILED" if failed else "passed", literal(f"{gate}: {said}.")
        items.append(Item(label, text, "bad" if failed else "good", tuple(map(literal, details))))
    return items


def gates_part(content: Content, full: bool = False, most: int | None = None) -> list[Part]:
    items = gate_items(content, full, most)
    return [Items("Gates", items)] if items else []


def findings_part(findings: Iterable[Finding]) -> list[Part]:
    items = [
        Item(each.severity, literal(each.message), "bad" if each.severity == "problem" else "open")
        for each in findings
        if each.code != UNMET
    ]
    return [Items("Findings", items)] if items else []


def part_lines(part: Part, columns: int, color: bool = False) -> Iterator[str]:
    """For a terminal, after an empty line."""
    yield ""
    if isinstance(part, str):
        yield from wrapped(part, columns, "dim" * color)
        return
    yield from wrapped(part.title, columns, "bold" * color)
    room = columns - 2
    if isinstance(part, Table):
        notes = wrapped(" ".join(part.notes), room, "dim" * color) if part.notes else []
        lines = [*table_lines(part, room), *notes]
    elif margin := max(len(item.label) for item in part.items):
        rows = [
            ((item.label, _STYLES[item.tone]), "\n- ".join([item.text, *item.details]))
            for item in part.items
        ]
        lines = aligned(rows, room, [margin, None], color=color)
    else:
        styled = (wrapped(item.text, room, _STYLES[item.tone] * color) for item in part.items)
        lines = [line for item in styled for line in item]
    yield from (f"  {line}".rstrip() for line in lines)

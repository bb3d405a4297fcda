"""What a report holds. Every rendering is drawn from this."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from steelyard.content.findings import Finding
from steelyard.content.keys import Key
from steelyard.content.results import Results
from steelyard.content.rows import GateRow, Listing, Result


@dataclass(frozen=True)
class Block:
    """Where one table goes: the label and key of each result, or the position of one of the cases.

    With `by` ("group" or "class") the table has a line for each of those, and a column for each
    label. Otherwise it has a line for each result.
    """

    title: str
    cells: Sequence[tuple[str, Key]] = ()
    note: str = ""
    by: str | None = None
    case: int | None = None


@dataclass(frozen=True)
class Content:
    task: str
    title: str
    rows: int
    models: Sequence[str]
    settings: Mapping[str, Any]
    results: Results
    layout: Sequence[Block]
    # The estimand on which a winner is named.
    headline: Key | None = None
    findings: Sequence[Finding] = ()
    gates: Sequence[GateRow] = ()
    # The conventions that the numbers follow, a sentence each.
    method_notes: Sequence[str] = ()
    # What the plots are drawn from, by kind and then by model. Empty where the rows are gone.
    plot_data: Mapping[str, Any] = field(default_factory=dict)
    # The data files and the command line, if the command made the report.
    files: Sequence[str] = ()
    command: str = ""
    # The JSON of a report that was loaded, which may hold more than this version reads.
    stored: Mapping[str, Any] | None = None
    # The estimands that matter most: those that models are compared on, with each other or not.
    featured: Sequence[Key] = ()

    @property
    def by_gate(self) -> dict[str, list[GateRow]]:
        """Each gate's rows. Failed gates come first, and so do their failed rows."""
        gates: dict[str, list[GateRow]] = {}
        for row in sorted(self.gates, key=lambda row: row.passed):
            gates.setdefault(row.gate, []).append(row)
        return gates

    def labelled(self, block: Block) -> list[tuple[str, Result]]:
        return [(label, self.results[key]) for label, key in block.cells]

    def listing(self, block: Block) -> Listing | None:
        return None if block.case is None else self.results.cases[block.case]

    def models_in(self, block: Block) -> set[str]:
        listing = self.listing(block)
        each = [listing.model] if listing else [key.model for _, key in block.cells]
        return {model for model in each if model}

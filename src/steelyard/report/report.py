"""The report that users hold."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steelyard.content.content import Content
from steelyard.content.findings import UNMET, Finding
from steelyard.render import data, files
from steelyard.render.flat import flat_numbers
from steelyard.render.markup import notebook_html
from steelyard.render.summary import COLUMNS, report_text
from steelyard.report import changes, gates, stored
from steelyard.report.plot_data import with_plots
from steelyard.report.readings import Reader
from steelyard.report.selectors import NotInReport, Selector
from steelyard.sources.source import NeedsRows
from steelyard.support.display import for_console
from steelyard.support.errors import GateError, InputError

if TYPE_CHECKING:
    import polars as pl

# While the rows are at hand, gives the content with whatever some selectors read.
Extend = Callable[[Sequence[gates.Gate]], Content]


class Report:
    """Results with intervals and baselines, comparisons and findings. Print it to read it."""

    _extend: Extend | None = None

    def __init__(self, content: Content, extend: Extend | None = None) -> None:
        self._content, self._extend = content, extend

    def __getstate__(self) -> dict[str, Any]:
        return {"_content": self._content}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Report":
        """Open a report that was saved as JSON, by this version or an earlier one.

        Parameters
        ----------
        path : str or path
            The file.

        Returns
        -------
        Report
            Its `to_dict` gives back all that the file holds. It has no rows to plot.
        """
        return cls(stored.load(path))

    @property
    def findings(self) -> list[Finding]:
        """The worst come first. Each has a `code`, a `severity`, a `model` and a `message`."""
        return list(self._content.findings)

    @property
    def unmet(self) -> list[str]:
        """A sentence for each result that fails the `require=` this report was made with."""
        return [finding.message for finding in self._content.findings if finding.code == UNMET]

    def require(self, require: str | Iterable[str], *more: str | Iterable[str]) -> None:
        """Raise `GateError`, an `AssertionError`, unless these gates hold.

        Parameters
        ----------
        require, *more : str or list of str
            Gates such as "recall.low >= 0.6" or "roc_auc[model=new, against=old] not worse".
        """
        __tracebackhide__ = True
        asked = [gate for given in (require, *more) for gate in gates.parse(given)]
        if failures := self._failures(asked):
            raise GateError(failures)

    def check(self, require: str | Iterable[str]) -> list[str]:
        """A sentence for each result that fails these gates. In a test, use `require`."""
        return self._failures(gates.parse(require))

    def _failures(self, asked: Sequence[gates.Gate]) -> list[str]:
        rows = gates.judged(asked, self._with_all_for(asked))
        return [row.sentence for row in rows if not row.passed]

    def _with_all_for(self, asked: Sequence[gates.Gate]) -> Content:
        if self._extend is not None:
            # Rows that were read in chunks are gone, and the numbers at hand must do.
            with suppress(NeedsRows):
                return replace(self._content, results=self._extend(asked).results)
        return self._content

    def __getitem__(self, selector: str) -> data.Row:
        """The one result that a selector names or, with `against=`, the one comparison.

        Parameters
        ----------
        selector : str
            As in a gate: "roc_auc[model=new]" or "recall[model=new, against=old, group=small]".

        Returns
        -------
        dict
            The row as it is in the JSON, with `sy.Undefined` for a missing number. Its keys can
            also be read as attributes.
        """
        if not isinstance(selector, str):
            raise TypeError("a report is indexed by text, such as 'roc_auc[model=new]'.")
        try:
            parsed = Selector.parse(selector, "write a selector like 'roc_auc[model=new]'.")
            reader = Reader(self._with_all_for([gates.Gate(selector, parsed, ">")]))
            readings = reader.read(reader.resolved(parsed))
        except InputError as error:
            problem = error.problem.removeprefix(f"{selector!r}: ")
            raise NotInReport(f"{selector!r}: {problem}") from None
        if len(readings) > 1:
            first, second = (reader.where(each.result).strip() for each in readings[:2])
            problem = f"it names {len(readings):,} rows: one {first}, one {second}"
            raise NotInReport(f"{selector!r}: {problem}{', and so on' * (len(readings) > 2)}.")
        result, row, _ = readings[0]
        if row is None:
            return data.Row(data.result_record(result))
        return data.Row(data.difference_record(row, str(parsed.against)))

    def to_text(self, color: bool = False, width: int = COLUMNS, *, full: bool = False) -> str:
        """The report as it prints: the verdict, the gates and the main results.

        Parameters
        ----------
        color : bool
            Whether to add a terminal's colour codes.
        width : int
            The longest line.
        full : bool
            Give every finding and table, and the method.
        """
        return for_console(report_text(self._content, color, max(width, 40), full))

    def to_dict(self) -> dict[str, Any]:
        """The data of the JSON form."""
        return data.report_data(self._content)

    def to_json(self) -> str:
        """The text that `save` writes to a .json file."""
        return files.report_json(self._content)

    def to_flat(self) -> dict[str, float]:
        """The results and comparisons as plain numbers, for a trainer or an experiment tracker.

        Returns
        -------
        dict
            A number for each name such as "recall/max_fpr_0.01", with the bounds under the name
            plus ".low" and ".high". Among several models, a name starts with the model's. An
            undefined value is NaN.
        """
        return flat_numbers(self._content)

    def to_frame(self, table: str = "results") -> "pl.DataFrame":
        """A table of the JSON as a Polars frame, with a column `at_<name>` for each setting.

        Parameters
        ----------
        table : str
            Its key in the JSON, such as "results", "comparisons", "gaps" or "gates".
        """
        import polars as pl

        return pl.DataFrame(data.table_columns(self._content, table), strict=False).fill_nan(None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the form that the extension names: .html, .md, .csv, .json or .tex.

        An existing file is replaced only once the new one is whole. HTML needs the `plot` extra.
        """
        files.check_target(path)
        is_page = Path(path).suffix.lower() == ".html"
        files.save(with_plots(self._content) if is_page else self._content, path)

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return notebook_html(self._content)


def content_of(report: Report) -> Content:
    return report._content


def stored_content(against: Any) -> Content:
    """That of a report, or of its JSON file."""
    if isinstance(against, Report):
        return against._content
    if not isinstance(against, str | os.PathLike):
        raise InputError("pass a Report, or the path of one that was saved as JSON.", "against")
    try:
        return stored.load(against)
    except InputError as error:
        raise InputError(error.problem, "against") from None


def reopened(path: str, against: str | None, require: Iterable[str]) -> tuple[Report, list[str]]:
    """A stored report, with its changes since another one, and the failures of these gates."""
    asked, content = gates.parse(require), stored.load(path)
    if against is not None:
        content = changes.with_changes(gates.without_stored(content), stored_content(against))
    rows = gates.judged(asked, content)
    return Report(gates.with_gates(content, rows)), [r.sentence for r in rows if not r.passed]


def made_by_command(report: Report, files: Sequence[str], command: str) -> Report:
    """A copy whose page names the data files and the command line."""
    return Report(replace(report._content, files=files, command=command))

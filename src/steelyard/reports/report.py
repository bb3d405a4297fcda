"""The report that users hold."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steelyard.render import files
from steelyard.render.content import Content
from steelyard.render.data import report_data, result_columns
from steelyard.render.markup import notebook_html
from steelyard.render.text import report_text
from steelyard.reports import gates
from steelyard.reports.plotted import with_plots
from steelyard.results import Finding
from steelyard.support.display import plural

if TYPE_CHECKING:
    import polars as pl


class Report:
    """Results with intervals and baselines, comparisons and findings. Print it to read it."""

    def __init__(self, content: Content) -> None:
        self._content = content

    @property
    def findings(self) -> list[Finding]:
        """Each has a `code`, a `model` and a `message`."""
        return list(self._content.findings)

    @property
    def unmet(self) -> list[str]:
        """A sentence for each result that fails the `require=` this report was made with."""
        return [found.message for found in self._content.findings if found.code == gates.UNMET]

    def check(self, require: str | Iterable[str]) -> list[str]:
        """A sentence for each result that fails a requirement such as "recall.low >= 0.6"."""
        return [found.message for found in gates.unmet(gates.parse(require), self._content.results)]

    def with_dropped_rows(self, count: int) -> "Report":
        """A copy that says how many rows were left out beforehand for missing values."""
        message = f"{plural(count, 'row')} with a missing value went unused, for all models alike."
        said = [Finding("rows-dropped", None, message)] if count else []
        return self._with_notes(said, {"dropped_rows": count})

    def _with_notes(self, findings: list[Finding], settings: dict[str, Any]) -> "Report":
        content = self._content
        findings, settings = [*findings, *content.findings], {**content.settings, **settings}
        return Report(replace(content, findings=findings, settings=settings))

    def to_text(self, color: bool = False, width: int = 80) -> str:
        return report_text(self._content, color, max(width, 40))

    def to_dict(self) -> dict[str, Any]:
        """The data of the JSON form."""
        return report_data(self._content)

    def to_json(self) -> str:
        return files.report_json(self._content)

    def to_frame(self) -> "pl.DataFrame":
        """The results as a Polars frame, with a column `at_<name>` for each setting in `at`."""
        import polars as pl

        return pl.DataFrame(result_columns(self._content), strict=False).fill_nan(None)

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

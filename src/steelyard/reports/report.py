"""The report that users hold."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from steelyard.render import files
from steelyard.render.content import Content
from steelyard.render.data import report_data, result_columns
from steelyard.render.flat import flat_numbers
from steelyard.render.markup import notebook_html
from steelyard.render.text import report_text
from steelyard.reports import changes, gates, stored
from steelyard.reports.places import Places
from steelyard.reports.plotted import with_plots
from steelyard.results import Finding
from steelyard.support.display import plural
from steelyard.support.errors import InputError

if TYPE_CHECKING:
    import polars as pl


class Report:
    """Results with intervals and baselines, comparisons and findings. Print it to read it."""

    # While the rows are at hand, gives the content with whatever some gates read.
    _for_gates: Callable[[Sequence[gates.Requirement]], Content] | None = None

    def __init__(
        self,
        content: Content,
        for_gates: Callable[[Sequence[gates.Requirement]], Content] | None = None,
    ) -> None:
        self._content, self._for_gates = content, for_gates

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
        """Each has a `code`, a `model` and a `message`."""
        return list(self._content.findings)

    @property
    def unmet(self) -> list[str]:
        """A sentence for each result that fails the `require=` this report was made with."""
        return [found.message for found in self._content.findings if found.code == gates.UNMET]

    def check(self, require: str | Iterable[str]) -> list[str]:
        """A sentence for each result that fails a requirement such as "recall.low >= 0.6"."""
        requirements = gates.parse(require)
        content = self._for_gates(requirements) if self._for_gates else self._content
        return [found.message for found in gates.unmet(requirements, content)]

    def with_dropped_rows(self, count: int) -> "Report":
        """A copy that says how many rows were left out beforehand for missing values."""
        message = f"{plural(count, 'row')} with a missing value went unused, for all models alike."
        said = [Finding("rows-dropped", None, message)] if count else []
        return with_notes(self, said, {"dropped_rows": count})

    def _with(self, **fields: Any) -> "Report":
        return Report(replace(self._content, **fields), self._for_gates)

    def to_text(self, color: bool = False, width: int = 80) -> str:
        """The report as it prints, in lines of at most `width`, perhaps with colours."""
        return report_text(self._content, color, max(width, 40))

    def to_dict(self) -> dict[str, Any]:
        """The data of the JSON form."""
        return report_data(self._content)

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
        return flat_numbers(self._content, Places(self._content.results).settings)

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
    """A stored report, with its changes since another one, and the requirements that it fails."""
    requirements, content = gates.parse(require), stored.load(path)
    if against is not None:
        content = changes.with_changes(content, stored_content(against), {})
    unmet = gates.unmet(requirements, content)
    findings = [*unmet, *(found for found in content.findings if found not in unmet)]
    return Report(replace(content, findings=findings)), [found.message for found in unmet]


def with_notes(report: Report, findings: list[Finding], settings: dict[str, Any]) -> Report:
    """A copy that also tells what was done to the rows before they were scored."""
    content = report._content
    findings, settings = [*findings, *content.findings], {**content.settings, **settings}
    return report._with(findings=findings, settings=settings)


def made_by_command(report: Report, files: Sequence[str], command: str) -> Report:
    """A copy whose page names the data files and the command line."""
    return report._with(files=files, command=command)

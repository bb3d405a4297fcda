"""A report as one HTML page that needs no other file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from steelyard.content.content import Content
from steelyard.render import figures
from steelyard.render.explorer import Stops
from steelyard.render.figures import MOST_MODELS
from steelyard.render.flips import flip_list
from steelyard.render.leaderboard import among_best
from steelyard.render.markup import finding_html, least_width, table_html
from steelyard.render.pictures import picture
from steelyard.render.tables import Table, method_paragraph, ranking, tables
from steelyard.render.utterances import alignment_html
from steelyard.render.verdict import adjustment_note, verdict
from steelyard.support.display import literal, plural, width

if TYPE_CHECKING:
    import jinja2

_MOST_ROWS = 50
# A page shows fewer lines of each table by group or class where there are many such tables.
_MOST_ROWS_IN_ALL = 500
# In characters. A wider table takes both columns of the page.
_HALF_PAGE = 76
# Letters are wider than digits in some fonts.
_SPARE_WIDTH = 1.03


@dataclass(frozen=True)
class _Card:
    table: Table

    @property
    def wide(self) -> bool:
        columns = zip(self.table.header, *self.table.rows, strict=True)
        return sum(max(map(width, column)) + 2 for column in columns) > _HALF_PAGE

    @property
    def needs(self) -> int:
        """The width in characters below which the table's rows are stacked."""
        return math.ceil(_SPARE_WIDTH * least_width(self.table)) + len(self.table.header) - 1


def _cards(content: Content, aligned: Sequence[str]) -> list[_Card]:
    """Every table, except for lists of utterances whose alignments are shown."""
    cases = content.results.cases
    hidden = [k for k, c in enumerate(cases) if c.name == "worst_utterances" and c.model in aligned]
    blocks = [block for block in content.layout if block.case not in hidden]
    long_tables = sum(bool(block.by) for block in blocks)
    most_rows = min(_MOST_ROWS, _MOST_ROWS_IN_ALL // (long_tables + 1) + 1)
    return [_Card(table) for table in tables(replace(content, layout=blocks), most_rows)]


def _plots(content: Content) -> dict[str, Any]:
    curves = content.plot_data.get("curves", [])
    stops = [Stops.of(curve) for curve in curves]
    budgets = sorted(
        {float(r.at["max_fpr"]) for r in content.results.estimates if "max_fpr" in r.at}
    )
    on_curves = [picture(figure, stops, budgets) for figure in figures.curve_figures(curves)]
    by_model = [picture(figure) for figure in figures.model_figures(content, curves)]
    summaries = [picture(figure) for figure in figures.summary_figures(content)]
    if len(by_model) % 2:
        # It would otherwise leave half a row empty.
        summaries.insert(0, by_model.pop())
    explorer = {
        "models": [each.data(index) for index, each in enumerate(stops)],
        "tracks": [each.track for each in on_curves],
        "budgets": budgets,
        "baseRate": content.settings.get("base_rate"),
    }
    pictures = {"on_curves": on_curves, "by_model": by_model, "summaries": summaries}
    return {**pictures, "explorer": explorer, "models_drawn": MOST_MODELS}


def _template() -> "jinja2.Template":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("steelyard.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    for helper in (literal, plural, alignment_html, finding_html, table_html):
        environment.filters[helper.__name__] = helper
    return environment.get_template("page.html")


def report_page(content: Content) -> str:
    statements = verdict(content)
    in_verdict = {id(finding) for statement in statements for finding in statement.findings}
    others = [finding for finding in content.findings if id(finding) not in in_verdict]
    shown = among_best(replace(content, findings=others), MOST_MODELS)
    alignments = figures.drawn_data(content, "alignments")
    return _template().render(
        content=content,
        verdict=statements,
        adjustment=adjustment_note(content),
        findings=shown.findings,
        ranking=[_Card(table) for table in ranking(content, shown)],
        ranking_plots=[picture(figure) for figure in figures.ranking_figures(content)],
        cards=_cards(shown, list(alignments)),
        alignments=alignments,
        flips=flip_list(content),
        method=method_paragraph(content),
        **_plots(content),
    )

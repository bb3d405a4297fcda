"""A report as one HTML page that needs no other file."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from steelyard.content.content import Block, Content
from steelyard.content.findings import SEVERITIES
from steelyard.render import figures
from steelyard.render.explorer import slider_data
from steelyard.render.figures import MOST_MODELS
from steelyard.render.flips import flip_list
from steelyard.render.leaderboard import among_best
from steelyard.render.markup import finding_html, least_width, table_html
from steelyard.render.pictures import picture
from steelyard.render.sparse import condensed
from steelyard.render.tables import Table, method_paragraph, ranking, tables
from steelyard.render.utterances import alignment_html
from steelyard.render.verdict import Statement, adjustment_note, verdict
from steelyard.support.display import literal, plural, width

if TYPE_CHECKING:
    import jinja2

# A longer list of files, findings or passed gates does not stand open at the top of the page.
_SHORT_LIST = 4
_MOST_ROWS = 50
# A page shows fewer lines of each table by group or class where there are many such tables.
_MOST_ROWS_IN_ALL = 500
# In characters. A wider table takes both columns of the page.
_HALF_PAGE = 76
# Letters are wider than digits in some fonts.
_SPARE_WIDTH = 1.03


def is_wide(table: Table) -> bool:
    columns = zip(table.header, *table.rows, strict=True)
    return sum(max(map(width, column)) + 2 for column in columns) > _HALF_PAGE


def needs(table: Table) -> int:
    """The width in characters below which the table's rows are stacked."""
    return math.ceil(_SPARE_WIDTH * least_width(table)) + len(table.header) - 1


def _blocks(content: Content, aligned: Sequence[str]) -> list[Block]:
    """Every table, except for lists of utterances whose alignments are shown."""
    cases = content.results.cases
    hidden = [k for k, c in enumerate(cases) if c.name == "worst_utterances" and c.model in aligned]
    return [condensed(content, b) for b in content.layout if b.case not in hidden]


def _placed(statement: Statement, of_gates: set[str]) -> tuple[Statement, str | None]:
    """Bad news is never folded. Where its findings stand in a section below, that is named."""
    if not statement.findings or statement.tone != "bad":
        return statement, None
    if any(finding.message in of_gates for finding in statement.findings):
        return statement._replace(findings=()), "gates"
    if len(statement.findings) > _SHORT_LIST:
        return statement._replace(findings=()), "findings"
    return statement, None


def _plots(content: Content) -> dict[str, Any]:
    curves = content.plot_data.get("curves", [])
    budgets = sorted(
        {float(r.at["max_fpr"]) for r in content.results.estimates if "max_fpr" in r.at}
    )
    on_curves = [picture(figure) for figure in figures.curve_figures(curves, budgets)]
    by_model = [picture(figure) for figure in figures.model_figures(content, curves)]
    # Where each model has plots of its rows, one of its headline number would add little.
    headline = [] if on_curves or by_model else figures.headline_figures(content)
    summaries = [picture(figure) for figure in (*headline, *figures.summary_figures(content))]
    if len(by_model) % 2:
        # It would otherwise leave half a row empty.
        summaries.insert(0, by_model.pop())
    explorer = {
        "models": [slider_data(index, curve) for index, curve in enumerate(curves)],
        "tracks": [each.track for each in on_curves],
        "budgets": budgets,
        "baseRate": content.settings.get("base_rate"),
    }
    pictures = {"on_curves": on_curves, "by_model": by_model, "summaries": summaries}
    rows_are_gone = not all(content.plot_data.values())
    return {**pictures, "explorer": explorer, "rows_are_gone": rows_are_gone}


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
    for helper in (literal, plural, alignment_html, finding_html, table_html, is_wide, needs):
        environment.filters[helper.__name__] = helper
    return environment.get_template("page.html")


def report_page(content: Content) -> str:
    # A failed gate is told of once, among the gates.
    of_gates = {row.sentence for row in content.gates}
    statements = [_placed(statement, of_gates) for statement in verdict(content)]
    in_verdict = {finding for statement, _ in statements for finding in statement.findings}
    others = [f for f in content.findings if f not in in_verdict and f.message not in of_gates]
    alignments = figures.drawn_data(content, "alignments")
    content = replace(content, layout=_blocks(content, list(alignments)))
    shown = among_best(replace(content, findings=others), MOST_MODELS)
    long_tables = sum(bool(block.by) for block in shown.layout)
    return _template().render(
        content=content,
        verdict=statements,
        adjustment=adjustment_note(content),
        findings=shown.findings,
        severities=SEVERITIES,
        ranking=ranking(content, shown),
        ranking_plots=[picture(figure) for figure in figures.ranking_figures(content)],
        tables=tables(shown, min(_MOST_ROWS, _MOST_ROWS_IN_ALL // (long_tables + 1) + 1)),
        short_list=_SHORT_LIST,
        alignments=alignments,
        flips=flip_list(content),
        method=method_paragraph(content),
        models_drawn=MOST_MODELS,
        **_plots(content),
    )

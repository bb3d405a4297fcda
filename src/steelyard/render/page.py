"""A report as one HTML page that needs no other file."""

import base64
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steelyard.alignment.edits import Alignment
from steelyard.render import figures
from steelyard.render.content import Content, Listing, Section
from steelyard.render.explorer import Stops, marker_track
from steelyard.render.figures import MOST_MODELS, Figure
from steelyard.render.markup import table_html
from steelyard.render.plots.canvas import SIZE
from steelyard.render.plots.curves import report_curves
from steelyard.render.tables import Table, method_paragraph, tables
from steelyard.support.display import literal, plural, width

_MOST_ROWS = 50
# A page shows fewer lines of each table by group or class where there are many such tables.
_MOST_ROWS_IN_ALL = 500
_MOST_STEPS = 150
_STEPS_BEFORE_ERROR = 10
# In characters. A wider table takes both columns of the page.
_HALF_PAGE = 76
_NEEDLESS_DIGITS = re.compile(rb"(?<=\.\d\d)\d+|\n")
_STYLE = {"svg.fonttype": "none", "svg.hashsalt": "steelyard", "font.sans-serif": ["DejaVu Sans"]}


@dataclass(frozen=True)
class Picture:
    figure: Figure
    source: str
    track: dict[str, Any] | None

    @property
    def wide(self) -> bool:
        return self.figure.size[0] > 1.3 * SIZE[0]


def _compact(svg: bytes) -> bytes:
    """Cut the coordinates of paths to a hundredth of a point, which saves a third of their size."""
    return re.sub(rb'<path d="[^"]*', lambda path: _NEEDLESS_DIGITS.sub(b"", path[0]), svg)


def _picture(figure: Figure, stops: Sequence[Stops] = ()) -> Picture:
    from matplotlib import style
    from matplotlib.figure import Figure as Sheet

    svg = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        # The browser draws the text, with fonts that Matplotlib need not have.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        ax = (sheet := Sheet(figure.size, layout="constrained")).add_subplot()
        figure.draw(ax)
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        sheet.savefig(svg, format="svg", dpi=130, metadata=no_metadata)
    source = f"data:image/svg+xml;base64,{base64.b64encode(_compact(svg.getvalue())).decode()}"
    return Picture(figure, source, marker_track(ax, figure.place, stops) if figure.place else None)


def _is_wide(table: Table) -> bool:
    columns = zip(table.header, *table.rows, strict=True)
    return sum(max(map(width, column)) + 2 for column in columns) > _HALF_PAGE


def _alignments(cases: Sequence[tuple[str, Alignment]]) -> Iterator[tuple[str, str, str]]:
    """Each utterance's name, its counts, and its steps from just before the first error."""
    for name, whole in cases:
        steps, length = whole.steps, plural(whole.reference_length, whole.unit)
        counts = f"{plural(whole.errors, 'error')} in {length}"
        if len(steps) > _MOST_STEPS:
            first_error = next(i for i, step in enumerate(steps) if step.kind != "match")
            start = min(max(first_error - _STEPS_BEFORE_ERROR, 0), len(steps) - _MOST_STEPS)
            counts += f"; steps {start + 1:,} to {start + _MOST_STEPS:,} of {len(steps):,} shown"
            steps = steps[start : start + _MOST_STEPS]
        yield literal(name), counts, replace(whole, steps=steps)._repr_html_()


def report_page(content: Content) -> str:
    import jinja2

    models = content.models[:MOST_MODELS]
    aligned = figures.drawn_evidence(content, "alignments")
    blocks = [
        block
        for block in content.blocks
        if not (
            isinstance(block, Listing)
            and block.name == "worst_utterances"
            and block.model in aligned
        )
    ]
    long_tables = sum(isinstance(block, Section) and bool(block.by) for block in blocks)
    most_rows = min(_MOST_ROWS, _MOST_ROWS_IN_ALL // (long_tables + 1) + 1)
    curves = report_curves(content, models)
    stops = [Stops.of(curve) for curve in curves]
    on_curves = [_picture(figure, stops) for figure in figures.curve_figures(curves)]
    by_model = [_picture(figure) for figure in figures.model_figures(content, curves)]
    summaries = [_picture(figure) for figure in figures.summary_figures(content)]
    if len(by_model) % 2:
        # It would otherwise leave half a row empty.
        summaries.insert(0, by_model.pop())
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("steelyard.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.get_template("page.html").render(
        title=literal(content.title),
        models=[literal(model) for model in content.models],
        models_drawn=len(models),
        findings=[literal(finding.message) for finding in content.findings],
        tables=[
            (table, table_html(table), _is_wide(table))
            for table in tables(replace(content, blocks=blocks), most_rows)
        ],
        alignments=[(literal(m), list(_alignments(cases))) for m, cases in aligned.items()],
        on_curves=on_curves,
        by_model=by_model,
        summaries=summaries,
        explorer={
            "models": [each.data(index) for index, each in enumerate(stops)],
            "tracks": [picture.track for picture in on_curves],
            "baseRate": content.settings.get("base_rate"),
        },
        method=method_paragraph(content),
    )

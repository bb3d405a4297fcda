"""What a report shows by default, on one screen, and what it shows in full."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from steelyard.content.content import Content
from steelyard.content.findings import UNMET, VERDICTS, Finding
from steelyard.content.keys import Key
from steelyard.content.rows import COUNT
from steelyard.render import tables
from steelyard.render.layout import wrapped
from steelyard.render.leaderboard import among_best
from steelyard.render.main_tables import main_tables
from steelyard.render.parts import Part, findings_part, gates_part, part_lines, verdict_part
from steelyard.support.display import literal, plural

LINES, COLUMNS = 40, 100
_POINTER = "More with --full or to_text(full=True): {}."
# Among more models there is room only for the headline metric.
_FEW_MODELS, _MOST_MODELS = 4, 12
_FEW_METRICS, _MOST_METRICS = 4, 8
_FOLDED_MODELS, _FOLDED_ROWS = 5, 25
# A longer table is for a program to read, and says that the JSON has the rest.
_MOST_ROWS = 1000
# Gates that leave fewer lines than this for the findings come on top of the screenful.
_LEAST_SPARE = 4
# A blank line, the title, the header and a note.
_TABLE_FRAME = 4


@dataclass(frozen=True)
class _OnScreen:
    """What is on the screen besides the verdict and the gates."""

    models: int
    metrics: tuple[Key, ...]
    findings: frozenset[Finding] = frozenset()
    groups: int = 0

    def plus(self, more: Key | Finding | int) -> "_OnScreen":
        if isinstance(more, Finding):
            return replace(self, findings=self.findings | {more})
        if isinstance(more, Key):
            return replace(self, metrics=(*self.metrics, more))
        return replace(self, models=more)


class ShortReport:
    """The verdict, the gates, and as much else as fits in 40 lines, the most important first."""

    def __init__(self, content: Content) -> None:
        self._content, self._heights = content, dict[str, int]()
        results = content.results
        estimates = (r for r in results.estimates if r.model is not None and r.key.is_whole)
        measured = (r.key.estimand for r in estimates if r.method not in (COUNT, None))
        self._metrics = list(dict.fromkeys(measured))
        leading = [content.headline, *(row.key.estimand for row in results.comparisons)]
        leading += [key for key in self._metrics if key in content.featured]
        self._featured = [key for key in dict.fromkeys(leading) if key and key in self._metrics]
        self._in_order = list(dict.fromkeys([*self._featured, *self._metrics]))
        # The comparison and the ranks already say who beats whom.
        told = (UNMET, *VERDICTS) if results.ranks else (UNMET, "better-model")
        self._findings = [each for each in content.findings if each.code not in told]
        self._verdict, self._gates = verdict_part(content), gates_part(content)
        self._selection = self._fitted()
        self.parts, self.rest = self._parts(self._selection), self._rest(self._selection)

    def _fitted(self) -> _OnScreen:
        selection = _OnScreen(_FEW_MODELS, tuple(self._in_order[:1]))
        room = LINES - len(wrapped(literal(self._content.title), COLUMNS))
        if self._height(selection) > room - _LEAST_SPARE:
            room += sum(map(self._lines, self._gates))
        for candidate in self._candidates():
            if self._height(larger := selection.plus(candidate)) <= room:
                selection = larger
            elif isinstance(candidate, Finding) and candidate.severity == "problem":
                # Nothing less important may take its place.
                return selection
        return self._with_groups(selection, room) if len(self._content.models) == 2 else selection

    def _with_groups(self, selection: _OnScreen, room: int) -> _OnScreen:
        """The lines that are left go to the clearest differences by group."""
        most = room - self._height(selection) - _TABLE_FRAME
        larger = (replace(selection, groups=rows) for rows in range(most, 1, -1))
        return next((each for each in larger if self._height(each) <= room), selection)

    def _candidates(self) -> Iterator[Key | Finding | int]:
        """One finding of each kind and one metric at each setting come before any second one."""
        seen, firsts, seconds = Counter[object](), list[Finding](), list[Finding]()
        for finding in self._findings:
            seen[finding.code] += 1
            (firsts if seen[finding.code] == 1 else seconds).append(finding)
        count = len(self._content.models)
        metrics = self._in_order[: min(max(len(self._featured), _FEW_METRICS), _MOST_METRICS)]
        metrics = metrics if count <= _FEW_MODELS else metrics[:1]
        leading = list({key.at: key for key in reversed(metrics)}.values())
        yield from (each for each in firsts if each.severity == "problem")
        yield from (key for key in metrics[1:] if key in leading)
        yield from (each for each in firsts if each.severity in ("result", "caution"))
        yield from range(_FEW_MODELS + 1, min(count, _MOST_MODELS) + 1)
        yield from (each for each in seconds[:_FEW_MODELS] if each.severity == "problem")
        yield from (each for each in firsts if each.severity == "note")
        yield from (key for key in metrics[1:] if key not in leading)
        yield from seconds[:LINES]

    def _lines(self, part: Part) -> int:
        if (text := repr(part)) not in self._heights:
            self._heights[text] = len(list(part_lines(part, COLUMNS)))
        return self._heights[text]

    def _height(self, selection: _OnScreen) -> int:
        pointer = _POINTER.format(self._rest(selection))
        return sum(map(self._lines, [*self._parts(selection), pointer]))

    def _parts(self, selection: _OnScreen) -> list[Part]:
        metrics = [key for key in self._in_order if key in selection.metrics]
        return [
            *self._verdict,
            *self._gates,
            *findings_part(each for each in self._findings if each in selection.findings),
            *main_tables(self._content, metrics, selection.models, selection.groups),
        ]

    def _rest(self, selection: _OnScreen) -> str:
        """What else there is, as a phrase."""
        content = self._content
        hidden = [each for each in self._findings if each not in selection.findings]
        problems = sum(each.severity == "problem" for each in hidden)
        amounts = {
            "problem": problems,
            "finding": len(hidden) - problems,
            "model": max(len(content.models) - selection.models, 0),
            "metric": len(self._metrics) - len(selection.metrics),
            "table": sum(bool(block.by) or block.case is not None for block in content.layout),
        }
        kinds = dict.fromkeys(block.by for block in content.layout if block.by)
        if "period" in content.settings:
            amounts["table"] += len(content.models)
            kinds[str(content.settings["period"])] = None
        rest = ", ".join(plural(amount, noun) for noun, amount in amounts.items() if amount)
        longer = f"{rest} (by {', '.join(kinds)})"
        fits = len(_POINTER.format(longer)) <= COLUMNS
        return longer if kinds and fits else rest or "details and the method"

    @property
    def folded(self) -> Sequence[Part]:
        """The details that a comment or a notebook folds away below the summary."""
        rest = [each for each in self._content.findings if each not in self._selection.findings]
        shown = among_best(replace(self._content, findings=rest), _FOLDED_MODELS)
        return _details(self._content, shown, _FOLDED_ROWS)


def report_text(content: Content, color: bool, columns: int, full: bool) -> str:
    if full:
        parts = [*verdict_part(content), *gates_part(content, full=True)]
        parts += _details(content, content, _MOST_ROWS)
    else:
        summary = ShortReport(content)
        parts = [*summary.parts, _POINTER.format(summary.rest)]
    title = wrapped(literal(content.title), columns, "bold" * color)
    return "\n".join([*title, *(row for part in parts for row in part_lines(part, columns, color))])


def _details(content: Content, shown: Content, most_rows: int) -> Sequence[Part]:
    """The findings and tables of `shown`, which is the content or its best models."""
    return [
        *findings_part(shown.findings),
        *tables.ranking(content, shown),
        *tables.tables(shown, most_rows),
        tables.method_paragraph(content),
    ]

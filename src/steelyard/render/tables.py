"""A report's content as tables of strings, for text, Markdown and HTML to lay out."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steelyard.render.content import Content, Listing, Section
from steelyard.render.leaderboard import models_in, other_metrics
from steelyard.results import Contrast, Result, Undefined, p_number
from steelyard.support.display import count, digits_beside, literal, number, percent

# A longer reason would wrap in its cell, so it goes below the table.
_LONGEST_REASON = 26
# Pairs grow with the square of the models.
_MOST_COMPARISONS = 200
_NUMBER = r"<?-?(?:inf|\d[\d.,]*(?:e[+-]\d+)?)"
_NUMBERS = re.compile(rf"{_NUMBER}(?: to {_NUMBER}| {_NUMBER}–{_NUMBER})?\*?")
_MOST_UNDEFINED_LINES = 10
# Follows bounds that carry a caveat.
_MARK = "*"
_SHORT = {"false positive rate": "FPR", "share flagged": "flagged"}


@dataclass(frozen=True)
class Table:
    """Control characters are already spelled out. Markup is the renderer's to escape."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    # Whether each column holds words, which are set flush left and may wrap.
    wordy: Sequence[bool]
    notes: Sequence[str] = ()
    # So many of the last columns may be left out for lack of room.
    optional: int = 0


def tables(content: Content, most_rows: int) -> list[Table]:
    """Every table in reading order. One by group or class shows its first `most_rows` lines."""
    level = percent(content.settings["level"])
    several = len(content.models) > 1
    made = [
        _listing(block)
        if isinstance(block, Listing)
        else _pivot(block, level, most_rows)
        if block.by
        else _lines(block, level, several)
        for block in content.blocks
    ]
    if content.contrasts:
        made.insert(1 if several else len(made), _contrasts(content.contrasts, level))
    return [_literal(table) for table in made]


def ranking(content: Content, shown: Content) -> list[Table]:
    """The table that opens a report on three or more models, of which `shown` is what follows."""
    if not content.ranks:
        return []
    level, first = percent(content.settings["level"]), content.ranks[0]
    detailed = {model for block in shown.blocks for model in models_in(block)}
    others = other_metrics(content) if len(detailed) < len(content.models) else {}
    rows = [
        [
            *(rank.model, value_text(rank.result), _interval_text(rank.result), rank.places),
            *(value_text(own[rank.model]) if rank.model in own else "" for own in others.values()),
        ]
        for rank in content.ranks
    ]
    note = f"With {level} confidence, every model's true rank is within its range."
    if first.result.baseline is not None:
        note += f" The baseline is {number(first.result.baseline)}."
    if 0 < len(detailed) < len(content.models):
        best = "model" if len(detailed) == 1 else f"{len(detailed)} models"
        note += f" The other tables show only the best {best}."
    if len(shown.contrasts) < len(content.contrasts):
        note += " The JSON has every result and every pair of models."
    table = Table(
        f"Leaderboard: {first.label}, best first",
        ["model", "value", f"{level} interval", "ranks", *others],
        rows,
        [True, False, True, True, *[False] * len(others)],
        [note, *_caveat_notes(rank.result.caveat for rank in content.ranks)],
        len(others),
    )
    return [_literal(_with_long_reasons_below(table, 2))]


def is_numbers(cell: str) -> bool:
    """Whether a cell holds a number, an interval or both, which read badly when broken."""
    return len(cell) < 40 and _NUMBERS.fullmatch(cell) is not None


def _with_long_reasons_below(table: Table, column: int) -> Table:
    """The column holds intervals, and in brackets the reasons why there are none."""
    cells = (row[column] for row in table.rows)
    long = dict.fromkeys(c for c in cells if c.startswith("(") and len(c) > _LONGEST_REASON)
    pointers = {reason: f"(note {index})" for index, reason in enumerate(long, 1)}
    rows = [
        [*row[:column], pointers.get(row[column], row[column]), *row[column + 1 :]]
        for row in table.rows
    ]
    notes = [f"Note {index}: {reason[1:-1]}." for index, reason in enumerate(long, 1)]
    return replace(table, rows=rows, notes=[*notes, *table.notes])


def _literal(table: Table) -> Table:
    return Table(
        literal(table.title),
        [literal(cell) for cell in table.header],
        [[literal(cell) for cell in row] for row in table.rows],
        table.wordy,
        [literal(note) for note in table.notes if note],
        table.optional,
    )


def value_text(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return "undefined"
    if result.metric == "threshold":
        return repr(result.value)
    if result.metric == "false_positive_rate" and "max_fpr" in result.at:
        digits = digits_beside(result.value, result.at["max_fpr"], 4)
        return number(result.value) if digits == 4 else f"{result.value:.{digits}g}"
    return count(result.value) if result.method == "count" else number(result.value)


def _bounds_text(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return ""
    return f"({low.reason})" if isinstance(low, Undefined) else f"{number(low)} to {number(high)}"


def _interval_text(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return f"({result.value.reason})"
    return _bounds_text(result.low, result.high) + _MARK * bool(result.caveat)


def _caveat_notes(caveats: Iterable[str | None]) -> list[str]:
    return [
        f"{_MARK.strip()} These bounds may be too narrow. The findings or the JSON say why."
    ] * any(caveats)


def _without_empty_columns(table: Table) -> Table:
    kept = [i for i in range(len(table.header)) if any(row[i] for row in table.rows)]
    return Table(
        table.title,
        [table.header[i] for i in kept],
        [[row[i] for i in kept] for row in table.rows],
        [table.wordy[i] for i in kept],
        table.notes,
    )


def _lines(section: Section, level: str, several: bool) -> Table:
    rows, previous = [], None
    for label, result in section.results:
        rows.append(
            [
                "" if label == previous else label,
                result.model or "" if several else "",
                value_text(result),
                _interval_text(result),
                "" if result.baseline is None else number(result.baseline),
            ]
        )
        previous = label
    header = ["metric", "model", "value", f"{level} interval", "baseline"]
    wordy = [True, True, False, True, False]
    table = Table(
        section.title,
        header,
        rows,
        wordy,
        [section.note, *_caveat_notes(r.caveat for _, r in section.results)],
    )
    return _without_empty_columns(_with_long_reasons_below(table, 3))


def _short(value: float) -> str:
    if value in (0, 1) or 0.01 <= abs(value) < 0.9995:
        return f"{value:.3f}"
    return f"{value:#.2g}" if 1e-4 <= abs(value) < 0.01 else number(value)


def _compact(result: Result) -> str:
    if isinstance(result.value, Undefined):
        return "undefined"
    if result.low is None or result.high is None or math.isnan(result.low):
        return _short(result.value)
    bounds = f"{_short(result.low)}–{_short(result.high)}{_MARK * bool(result.caveat)}"
    return f"{_short(result.value)} {bounds}"


def _pivot(section: Section, level: str, most_rows: int) -> Table:
    own = [(label, result) for label, result in section.results if result.model is not None]
    if len(own) > _MOST_UNDEFINED_LINES and all(math.isnan(result.value) for _, result in own):
        # As with ROC AUC, where each group holds one class.
        reasons = dict.fromkeys((label, _interval_text(result)[1:-1]) for label, result in own)
        note = "The JSON and CSV forms have every line."
        header = ["metric", f"undefined in every {section.by}, because of"]
        return Table(
            section.title, header, [*reasons][:_MOST_UNDEFINED_LINES], [True, True], [note]
        )
    every = list(dict.fromkeys(label for label, _ in section.results))
    columns = {
        label: [r for _, r in section.results[i :: len(every)]] for i, label in enumerate(every)
    }
    lines = columns[every[0]]
    # The first column stays, so that there is a table.
    labels = [k for k in every if k == every[0] or not all(math.isnan(r.value) for r in columns[k])]
    shown = [list(line) for line in zip(*(columns[k][:most_rows] for k in labels), strict=True)]
    notes = [section.note, *_caveat_notes(result.caveat for line in shown for result in line)]
    if len(labels) == 1:
        header, wordy = [labels[0], f"{level} interval"], [False, True]
        cells = [[value_text(result), _interval_text(result)] for (result,) in shown]
    else:
        header, wordy = [_SHORT.get(label, label) for label in labels], [True] * len(labels)
        cells = [[_compact(result) for result in line] for line in shown]
        notes += [f"Each value is followed by its {level} interval.", *_reasons(labels, shown)]
    if len(lines) > most_rows:
        notes.append(f"The other {len(lines) - most_rows:,} are in the JSON and CSV forms.")
    rows = [
        [_line_name(line[0]), count(line[0].observations or 0), *values]
        for line, values in zip(shown, cells, strict=True)
    ]
    header = [str(section.by), "n", *header]
    table = Table(section.title, header, rows, [True, False, *wordy], notes)
    return _with_long_reasons_below(table, 3) if len(labels) == 1 else table


def _line_name(result: Result) -> str:
    name = str(result.at.get("class", result.group))
    return (
        f"{name} (unseen)" if result.at.get("seen") is False and "pooled" not in result.at else name
    )


def _reasons(labels: list[str], lines: list[list[Result]]) -> Iterator[str]:
    for label, column in zip(labels, zip(*lines, strict=True), strict=True):
        reasons = {r.value.reason: None for r in column if isinstance(r.value, Undefined)}
        if reasons:
            yield f"Undefined {label}: {'; '.join(reasons)}."


def _listing(listing: Listing) -> Table:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else "" if value is None else count(value)

    wordy = [isinstance(value, str) for value in listing.rows[0]]
    rows = [[cell(value) for value in row] for row in listing.rows]
    return Table(listing.title, listing.columns, rows, wordy, [listing.note])


def _contrasts(contrasts: Sequence[tuple[str, Contrast]], level: str) -> Table:
    pairs = dict.fromkeys((contrast.a, contrast.b or "doing nothing") for _, contrast in contrasts)
    rows, previous = [], None
    for label, contrast in contrasts[:_MOST_COMPARISONS]:
        test, p_value = contrast.comparison, contrast.p_adjusted
        names = {"a": contrast.a, "b": contrast.b or "doing nothing", None: "cannot tell"}
        known = not isinstance(test.difference, Undefined)
        rows.append(
            [
                "" if label == previous else label,
                f"{names['a']} − {names['b']}" if len(pairs) > 1 else "",
                number(test.difference) if known else "undefined",
                _bounds_text(test.low, test.high) + _MARK * bool(test.caveat),
                "" if math.isnan(p_value) else p_number(p_value),
                names[contrast.winner],
            ]
        )
        previous = label
    methods = ", ".join(dict.fromkeys(contrast.comparison.method for _, contrast in contrasts))
    note = f"Paired on the same rows. Method: {methods}."
    title = "Comparison: " + " − ".join(next(iter(pairs)))
    if len(pairs) > 1:
        title, note = "Comparisons", f"{note} Each metric's p-values are adjusted by Holm's method."
    if len(contrasts) > len(rows):
        note += f" The other {len(contrasts) - len(rows):,} are in the JSON form."
    header = ["metric", "a − b", "difference", f"{level} interval", "p", "better"]
    wordy = [True, True, False, True, False, True]
    table = Table(
        title,
        header,
        rows,
        wordy,
        [note, *_caveat_notes(c.comparison.caveat for _, c in contrasts)],
    )
    return _without_empty_columns(_with_long_reasons_below(table, 3))


def method_paragraph(content: Content) -> str:
    """How the numbers were made, fit to paste into a paper."""
    settings = content.settings
    bounded = (result for result in content.results if result.low is not None)
    methods = sorted({str(result.method) for result in bounded if result.method})
    tests = {contrast.comparison.method for _, contrast in content.contrasts}
    sentences = [
        f"Computed with steelyard {settings['version']}.",
        f"Intervals are {percent(settings['level'])} confidence intervals ({', '.join(methods)}).",
    ]
    if any("bootstrap" in method for method in (*methods, *tests)):
        units = "clusters" if settings["clusters"] else "rows"
        sentences.append(
            f"Bootstraps drew {settings['reps']:,} resamples of the {units} "
            f"with seed {settings['seed']}."
        )
    if content.ranks:
        sentences.append("Ranges of ranks follow from paired tests, adjusted by Holm's method.")
    if settings["clusters"]:
        sentences.append(f"Intervals allow for the {settings['clusters']:,} clusters of rows.")
    if settings["weighted"]:
        sentences.append(
            "Rows carry case weights. Counts such as TP are sums of them, and n is in rows."
        )
    return literal(" ".join([*sentences, *content.conventions]))
